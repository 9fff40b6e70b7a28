package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

const nextLedgerFile = readyDir + "/ledger.json"

// ledger lists the results in a folder.
type ledger struct {
	versioned
	Files map[string]string `json:"files"` // SHA-256, by path
}

// ledgers lists the results that are in place, and those that are moving in.
func (f *Folder) ledgers() (earlier, next ledger, err error) {
	if earlier, err = f.ledger(ledgerFile); err == nil {
		next, err = f.ledger(nextLedgerFile)
	}
	return earlier, next, err
}

// ledger reads a ledger, which is empty if the file is absent.
func (f *Folder) ledger(name string) (l ledger, err error) {
	if err = readJSON(f.path(name), &l); errors.Is(err, fs.ErrNotExist) {
		return l, nil
	}
	for file := range l.Files {
		if !filepath.IsLocal(file) {
			return l, fmt.Errorf("%s is damaged: it lists %q, which is outside the folder", f.path(name), file)
		}
	}
	return l, err
}

func (l ledger) hasDir(dir string) bool {
	for name := range l.Files {
		if strings.HasPrefix(name, dir+"/") {
			return true
		}
	}
	return false
}

// Publish replaces the folder's results with these files, by path. If it fails or is cut short, either the
// earlier results are untouched, or the new ones are whole on disk and the next Open moves them in.
func (f *Folder) Publish(files map[string][]byte) error {
	if err := f.stage(files); err != nil {
		return errors.Join(err, os.RemoveAll(f.path(tempDir)))
	}
	return f.moveIn()
}

// stage writes the files and their ledger. One rename then makes them the results.
func (f *Folder) stage(files map[string][]byte) error {
	const staged = tempDir + "/results"
	next := ledger{current, map[string]string{}}
	for name, contents := range files {
		if !filepath.IsLocal(name) {
			return fmt.Errorf("%q is not a path within the folder", name)
		}
		next.Files[name] = Hash(contents)
		if err := f.write(path.Join(staged, "files", name), contents); err != nil {
			return err
		}
	}
	if err := f.writeJSON(staged+"/ledger.json", next); err != nil {
		return err
	}
	if err := f.check(); err != nil {
		return err
	}
	return os.Rename(f.path(staged), f.path(readyDir))
}

// moveIn puts staged results in the place of the earlier ones. It can be repeated from any point.
func (f *Folder) moveIn() error {
	earlier, next, err := f.ledgers()
	if err != nil {
		return err
	}
	if next.Files == nil {
		return os.RemoveAll(f.path(readyDir))
	}
	for name := range next.Files {
		if err := move(f.path(readyDir, "files", name), f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	for name := range earlier.Files {
		if next.Files[name] == "" {
			if err := f.remove(name); err != nil {
				return err
			}
		}
	}
	if err := move(f.path(nextLedgerFile), f.path(ledgerFile)); err != nil {
		return err
	}
	return os.RemoveAll(f.path(readyDir))
}

// remove deletes a file, and the folders that this leaves empty.
func (f *Folder) remove(name string) error {
	if err := os.Remove(f.path(name)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
		_ = os.Remove(f.path(dir)) // it fails if the folder is not empty
	}
	return nil
}
