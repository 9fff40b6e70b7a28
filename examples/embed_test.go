package examples_test

import (
	"os"
	"path"
	"path/filepath"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/examples"
)

func TestEachCopyStandsAlone(t *testing.T) {
	names := map[string]bool{}
	for _, e := range examples.All() {
		t.Run(e.Name, func(t *testing.T) {
			if names[path.Base(e.Name)] {
				t.Error("another example has that name")
			}
			names[path.Base(e.Name)] = true
			folder, files := t.TempDir(), e.Files()
			if err := os.Mkdir(filepath.Join(folder, "data"), 0o777); err != nil {
				t.Fatal(err)
			}
			for _, f := range files {
				if err := os.WriteFile(filepath.Join(folder, f.Path), f.Text, 0o666); err != nil {
					t.Fatal(err)
				}
			}
			model, err := hbm.Load(filepath.Join(folder, files[0].Path), hbm.Config{})
			if err == nil {
				_, err = model.Plan(hbm.Options{})
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
}
