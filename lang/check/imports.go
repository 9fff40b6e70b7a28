package check

import (
	"errors"
	"io/fs"
	"path/filepath"

	"github.com/hbm-lang/hbm/lang/syntax"
)

// importFile adds the definitions of another file to a scope. Depth counts the imports under way.
func (ev *evaluator) importFile(s *scope, stmt *syntax.Import, depth int) {
	imported := ev.load(stmt, s.resolve(stmt.Path.Value), depth)
	if imported == nil {
		s.unsure = true
		return
	}
	s.unsure = s.unsure || imported.unsure
	for _, b := range imported.bindings {
		ev.declare(s, stmt.Path, b)
	}
}

// load evaluates a file once, however often it is imported.
func (ev *evaluator) load(stmt *syntax.Import, path string, depth int) *scope {
	imported, known := ev.imports[path]
	switch {
	case imported != nil:
		return imported
	case known || path == filepath.Clean(ev.main.Source.Name):
		ev.fail(stmt.Path, "move what the files share to a third one", "%s is imported in a circle", path)
		return nil
	case depth >= maxImportDepth:
		ev.giveUp(stmt.Path, "", "imports are nested deeper than the limit of %d", maxImportDepth)
		return nil
	}
	tree, err := ev.trees.get(path, func() (*syntax.File, error) {
		text, err := ev.read(path)
		if err != nil {
			return nil, err
		}
		return ev.Loader.ParseFile(path, text)
	})
	if tree == nil {
		if cause := new(*fs.PathError); errors.As(err, cause) {
			err = (*cause).Err
		}
		ev.fail(stmt.Path, "the path is relative to the importing file", "cannot import %s: %v", path, err)
		return nil
	}
	ev.adopt(err)
	ev.imports[path] = nil
	ev.imports[path] = ev.definitions(&origin{tree: tree, sources: len(ev.Library.Sources)}, depth+1)
	return ev.imports[path]
}

// adopt takes over the diagnostics of another pass.
func (ev *evaluator) adopt(err error) {
	var found syntax.Diagnostics
	errors.As(err, &found)
	for _, d := range found {
		ev.report(d)
	}
}

// definitions evaluates the fn, const and import statements of a file, and passes over the rest.
func (ev *evaluator) definitions(o *origin, depth int) *scope {
	s := fileScope(o)
	for _, stmt := range o.tree.Stmts {
		ev.uses = nil
		switch stmt := stmt.(type) {
		case *syntax.Import:
			ev.importFile(s, stmt, depth)
		case *syntax.Fn:
			ev.defineFn(s, stmt)
		case *syntax.Bad:
			ev.skip(s, stmt)
		case *syntax.Define:
			if stmt.Keyword == "const" {
				ev.define(s, stmt.Name, stmt.Head(), ev.constant(s, stmt))
			}
		}
	}
	return s
}

// librarySource returns the definitions of one of the library's files.
func (ev *evaluator) librarySource(i int) *scope {
	source := ev.Library.Sources[i]
	s, err := ev.sources.get(source.Name, func() (*scope, error) {
		tree, err := ev.trees.get("\x00"+source.Name, func() (*syntax.File, error) { // no path holds that byte
			return ev.Loader.ParseFile(source.Name, []byte(source.Text))
		})
		own := &evaluator{checker: ev.checker}
		own.adopt(err)
		s := own.definitions(&origin{tree: tree, library: true, sources: i}, 0)
		return s, own.errors.Err()
	})
	ev.adopt(err)
	return s
}
