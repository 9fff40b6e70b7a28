package store

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// formatVersion is the version of every file that this package defines.
const formatVersion = 1

// versioned opens each JSON file.
type versioned struct {
	Format int `json:"format"`
}

var current = versioned{formatVersion}

func (v versioned) format() int { return v.Format }

// Hash returns the SHA-256 of the contents, in hexadecimal.
func Hash(contents []byte) string {
	sum := sha256.Sum256(contents)
	return hex.EncodeToString(sum[:])
}

// HashFile returns the [Hash] of a file.
func HashFile(path string) (string, error) {
	file, err := os.Open(path)
	if err != nil {
		return "", err
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return hex.EncodeToString(hash.Sum(nil)), err
}

// write makes a file appear whole or not at all.
func (f *Folder) write(name string, contents []byte) error {
	temp := f.path(tempDir, rand.Text())
	file, err := create(temp)
	if err != nil {
		return err
	}
	_, err = file.Write(contents)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return errors.Join(err, os.Remove(temp))
	}
	return move(temp, f.path(name))
}

// create makes a new file, and its folder if need be.
func create(path string) (*os.File, error) {
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return nil, err
	}
	return os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_EXCL, 0o666)
}

func move(from, to string) error {
	if err := os.MkdirAll(filepath.Dir(to), 0o777); err != nil {
		return err
	}
	return os.Rename(from, to)
}

type document interface{ format() int }

func encode(d document) []byte {
	text, _ := json.MarshalIndent(d, "", "  ") // documents hold only strings and integers
	return append(text, '\n')
}

func (f *Folder) writeJSON(name string, d document) error { return f.write(name, encode(d)) }

func readJSON(path string, d document) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, d); err != nil {
		return fmt.Errorf("%s is damaged: %w", path, err)
	}
	if d.format() != formatVersion {
		return fmt.Errorf("%s has format %d, and this hbm reads format %d", path, d.format(), formatVersion)
	}
	return nil
}
