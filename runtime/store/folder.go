// Package store keeps a run on disk: its results, the work that it has finished, and its shards.
//
// A folder's ledger holds the hash of each file that hbm wrote there. Anything else is the user's, and
// stops hbm from writing to the folder. New results are written beside the old ones, and take their place
// only once they are whole.
package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/gofrs/flock"
)

// The paths within a folder.
const (
	privateDir = ".hbm"
	lockFile   = ".hbm/lock"
	ledgerFile = ".hbm/ledger.json"
	tempDir    = ".hbm/temp"  // files that are being written
	readyDir   = ".hbm/ready" // whole results that are moving into place
	workDir    = ".hbm/work"
	shardsDir  = "shards"
)

// workingFile matches the files that hbm writes and the ledger does not list.
var workingFile = regexp.MustCompile(`^(\.hbm/(lock|ledger\.json|(temp|ready|work)/.*)|` +
	`shards/(inputs/[0-9a-f]{64}|request\.json|slurm-[0-9_]+\.out|[^/]+/(shard\.json|[0-9]+\.jobs)))$`)

// litter matches the files that file managers and network file systems leave. They are let be.
var litter = regexp.MustCompile(`^(\.DS_Store|Thumbs\.db|desktop\.ini|\.nfs[0-9a-f]+)$`)

// Folder is a folder of results that holds nothing but what hbm wrote.
type Folder struct {
	dir  string
	lock *flock.Flock
}

// Open creates or checks a folder, and keeps other processes out of it until Close.
func Open(dir string) (*Folder, error) {
	f, err := open(dir, (*flock.Flock).TryLock)
	if err != nil {
		return nil, err
	}
	if err := errors.Join(f.moveIn(), os.RemoveAll(f.path(tempDir))); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// OpenShared is Open for a shard, which may work beside other shards and does not publish.
func OpenShared(dir string) (*Folder, error) { return open(dir, (*flock.Flock).TryRLock) }

func open(dir string, tryLock func(*flock.Flock) (bool, error)) (*Folder, error) {
	f := &Folder{dir: dir}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return nil, err
	}
	// Not even the lock goes into a folder that is the user's.
	if _, err := os.Lstat(f.path(lockFile)); err != nil {
		if err := f.check(); err != nil {
			return nil, err
		}
	}
	if err := os.MkdirAll(f.path(privateDir), 0o777); err != nil {
		return nil, err
	}
	f.lock = flock.New(f.path(lockFile), flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
	switch locked, err := tryLock(f.lock); {
	case errors.Is(err, errors.ErrUnsupported): // some cluster file systems have no locks
	case err != nil:
		return nil, err
	case !locked:
		return nil, fmt.Errorf("another hbm is at work in %s; wait for it, or choose another folder", dir)
	}
	if err := f.check(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Close lets other processes in.
func (f *Folder) Close() error { return f.lock.Close() }

func (f *Folder) path(parts ...string) string {
	return filepath.Join(f.dir, filepath.FromSlash(path.Join(parts...)))
}

// check returns an error if the folder holds anything that hbm did not write.
func (f *Folder) check() error {
	earlier, next, err := f.ledgers()
	if err != nil {
		return err
	}
	return fs.WalkDir(os.DirFS(f.dir), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case errors.Is(err, fs.ErrNotExist): // another shard has just moved it
			return nil
		case err != nil:
			return fmt.Errorf("%s: %w", f.dir, err)
		case entry.IsDir() && (isWorkingDir(name) || earlier.hasDir(name) || next.hasDir(name)):
			return nil
		case entry.Type().IsRegular() && (workingFile.MatchString(name) || litter.MatchString(entry.Name())):
			return nil
		case entry.IsDir() && holdsOnlyLitter(f.path(name)):
			return nil
		case !entry.Type().IsRegular() || earlier.Files[name] == "" && next.Files[name] == "":
			return fmt.Errorf("%s holds %q, which hbm did not write; move it, or choose another folder", f.dir, name)
		}
		hash, err := HashFile(f.path(name))
		if err == nil && hash != earlier.Files[name] && hash != next.Files[name] {
			return fmt.Errorf("%s holds %q, which has been changed since hbm wrote it; move it, or choose another folder", f.dir, name)
		}
		return err
	})
}

var workingDir = regexp.MustCompile(`^(\.|\.hbm(/(temp|ready|work)(/.*)?)?|shards(/[^/]+)?)$`)

func isWorkingDir(name string) bool { return workingDir.MatchString(name) }

// holdsOnlyLitter tells a folder of earlier results that litter kept from being removed.
func holdsOnlyLitter(dir string) bool {
	entries, _ := os.ReadDir(dir)
	return len(entries) > 0 && !slices.ContainsFunc(entries, func(e fs.DirEntry) bool {
		return !litter.MatchString(e.Name()) && !holdsOnlyLitter(filepath.Join(dir, e.Name()))
	})
}
