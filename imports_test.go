package hbm_test

import (
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/hbm-lang/hbm/"

// mayImport lists what each part of the tree may import of the project, besides itself. The longest
// matching folder decides.
var mayImport = map[string][]string{
	"lang/syntax":     {},
	"parser":          {"lang/syntax"},
	"lang/check":      {"lang/syntax", "ir"},
	"lang/format":     {"lang/syntax", "parser"},
	"ir":              {"backends/vec", "backends/memory"},
	"backends/memory": {},
	"backends/vec":    {},
	"backends":        {"ir"},
	"stdlib":          {"ir", "backends", "runtime/data"},
	"runtime":         {"ir", "backends"},
	"runtime/data":    {},
	"runtime/result":  {},
	"runtime/sampler": {"backends/vec", "backends/random", "runtime/emulate", "runtime/summary"},
	"runtime/report":  {"runtime/result"},
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

func TestImportsGoOneWay(t *testing.T) {
	for _, path := range filesUnder(t, ".go", "lang", "parser", "ir", "backends", "stdlib", "runtime") {
		path = filepath.ToSlash(path)
		part := ""
		for folder := range mayImport {
			if within(path, folder) && len(folder) > len(part) {
				part = folder
			}
		}
		if part == "" || strings.HasSuffix(path, "_test.go") || strings.Contains(path, "test/") {
			continue
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.ImportsOnly)
		if err != nil {
			t.Fatal(err)
		}
		for _, spec := range file.Imports {
			name, _ := strconv.Unquote(spec.Path.Value)
			imported, ours := strings.CutPrefix(name, module)
			allows := func(folder string) bool { return within(imported, folder) }
			if ours && !allows(part) && !slices.ContainsFunc(mayImport[part], allows) {
				t.Errorf("%s imports %s", path, imported)
			}
		}
	}
}
