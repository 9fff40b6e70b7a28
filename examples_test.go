package hbm_test

import (
	"bytes"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/report"
)

// filesUnder returns the files below the roots that have the extension.
func filesUnder(t *testing.T, extension string, roots ...string) (paths []string) {
	t.Helper()
	for _, root := range roots {
		err := filepath.WalkDir(root, func(path string, _ fs.DirEntry, err error) error {
			if filepath.Ext(path) == extension {
				paths = append(paths, path)
			}
			return err
		})
		if err != nil {
			t.Fatal(err)
		}
	}
	return paths
}

// runsCleanly runs a model, and requires results that can be printed both ways and hold no NaN.
func runsCleanly(t *testing.T, name string, source []byte) {
	t.Helper()
	model, err := hbm.Parse(name, source, hbm.Config{})
	if err != nil {
		t.Fatal(err)
	}
	run, err := model.Run(t.Context(), hbm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	if err := report.Text(&text, run); err != nil {
		t.Fatal(err)
	}
	if len(run.Results) == 0 || strings.Contains(text.String(), "NaN") || strings.Contains(text.String(), "not finite") {
		t.Errorf("the summary is\n%s", &text)
	}
	if _, err := json.Marshal(run); err != nil {
		t.Error(err)
	}
}

// slowMark is in the opening comment of the examples that -short leaves out.
var slowMark = []byte("# This example is slow")

func TestExamplesRun(t *testing.T) {
	for _, path := range filesUnder(t, ".hbm", "examples") {
		t.Run(path, func(t *testing.T) {
			source, err := os.ReadFile(path)
			if err != nil {
				t.Fatal(err)
			}
			if testing.Short() && bytes.Contains(source, slowMark) {
				t.Skip("a slow example")
			}
			runsCleanly(t, path, source)
		})
	}
}

var modelBlock = regexp.MustCompile("(?ms)^```hbm\n(.*?)^```")

// testedElsewhere lists the pages whose blocks need other files or programs, and have tests of their own.
var testedElsewhere = map[string]bool{"extending.md": true, "library.md": true}

// The paths in a block are relative to the examples folder.
func TestModelsInTheDocsRun(t *testing.T) {
	for _, path := range filesUnder(t, ".md", "README.md", "docs") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		if testedElsewhere[filepath.Base(path)] {
			continue
		}
		for i, block := range modelBlock.FindAllSubmatch(page, -1) {
			t.Run(path+"#"+strconv.Itoa(i+1), func(t *testing.T) {
				runsCleanly(t, filepath.Join("examples", filepath.Base(path)+".hbm"), block[1])
			})
		}
	}
}

var link = regexp.MustCompile(`\]\(([^)#:]+)[)#]`)

func TestLinksInTheDocsLeadToFiles(t *testing.T) {
	for _, path := range filesUnder(t, ".md", "README.md", "docs", "bench") {
		page, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		prose := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`").ReplaceAll(page, nil)
		for _, match := range link.FindAllSubmatch(prose, -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(path), string(match[1]))); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}
