// Package examples holds the example models and their data, for "hbm new".
package examples

import (
	"embed"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

//go:embed *.hbm */*
var embedded embed.FS

// Example is one model.
type Example struct {
	Name    string // its path in this folder, without the extension
	Summary string // the first sentence of its opening comment
}

// File is one file of a copy of an example.
type File struct {
	Path string // relative to the copy's folder, and inside it
	Text []byte
}

// All returns the examples: those at the top of the folder, then those of each subfolder.
func All() []Example {
	// None of these calls can fail: the patterns are well formed, and the files are in the binary.
	top, _ := fs.Glob(embedded, "*.hbm")
	nested, _ := fs.Glob(embedded, "*/*.hbm")
	var all []Example
	for _, name := range slices.Concat(top, nested) {
		text, _ := embedded.ReadFile(name)
		comment, _, _ := strings.Cut(strings.ReplaceAll(string(text), "\n#", ""), "\n")
		sentence, _, _ := strings.Cut(comment, ". ")
		all = append(all, Example{strings.TrimSuffix(name, ".hbm"), strings.Trim(sentence, "# .")})
	}
	return all
}

// Files returns the model, followed by the files that it names. In the copy, models lie side by side
// and all else is in the folder "data".
func (e Example) Files() []File { return collect(nil, e.Name+".hbm") }

// collect adds an embedded file to files, with those that it names.
func collect(files []File, name string) []File {
	if slices.ContainsFunc(files, func(f File) bool { return f.Path == destination(name) }) {
		return files
	}
	text, _ := embedded.ReadFile(name)
	var named []string
	if path.Ext(name) == ".hbm" {
		text, named = relocate(name, text)
	}
	files = append(files, File{destination(name), text})
	for _, other := range named {
		files = collect(files, other)
	}
	return files
}

func destination(name string) string {
	if path.Ext(name) == ".hbm" {
		return path.Base(name)
	}
	return path.Join("data", path.Base(name))
}

// relocate points a model's paths at the copies of the embedded files, and returns those files' names.
func relocate(name string, text []byte) (moved []byte, named []string) {
	tree, _ := parser.File(name, text)
	copied := 0
	for _, stmt := range tree.Stmts {
		syntax.Walk(stmt, func(n syntax.Node) {
			literal, ok := n.(*syntax.String)
			if !ok {
				return
			}
			target := path.Join(path.Dir(name), literal.Value)
			if info, err := fs.Stat(embedded, target); err == nil && !info.IsDir() {
				moved = append(append(moved, text[copied:literal.Start]...), `"`+destination(target)+`"`...)
				copied, named = literal.End, append(named, target)
			}
		})
	}
	return append(moved, text[copied:]...), named
}
