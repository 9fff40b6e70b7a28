package main

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func TestCommittedAssemblyIsCurrent(t *testing.T) {
	for name, fill := range files {
		f, prefix := simd.NewFile(), filepath.Join(t.TempDir(), name)
		fill(f)
		if err := f.Write(prefix); err != nil {
			t.Fatal(err)
		}
		for _, suffix := range []string{"_amd64.s", "_amd64.go", "_other.go"} {
			if !bytes.Equal(read(t, prefix+suffix), read(t, "../"+name+suffix)) {
				t.Errorf("%s is stale: run go generate in package vec", name+suffix)
			}
		}
	}
}

func read(t *testing.T, path string) []byte {
	text, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return text
}
