package lsp

import (
	"errors"
	"fmt"
	"os"
	"slices"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

// document is a file that is open in the editor.
type document struct {
	path, text string
	version    protocol.Integer
	analysis   *analysis // nil until it is needed
}

// analysis is what the parser and the checker found in a document.
type analysis struct {
	tree              *syntax.File
	info              check.Info
	errors, unchecked syntax.Diagnostics
}

// analyse checks a document. One that is not open counts as empty.
func (s *server) analyse(uri string) *analysis {
	d := s.documents[uri]
	if d == nil {
		d = &document{}
	}
	if d.analysis != nil {
		return d.analysis
	}
	tree, err := parser.File(d.path, []byte(d.text))
	a := &analysis{tree: tree}
	a.errors, _ = errors.AsType[syntax.Diagnostics](err)
	_, err = check.Model(tree, check.Config{
		Library: s.library, Tasks: s.tasks, Info: &a.info,
		Loader: check.Loader{ReadFile: s.read, ParseFile: parser.File, ParseExpr: parser.Expr},
	})
	found, _ := errors.AsType[syntax.Diagnostics](err)
	if !slices.ContainsFunc(tree.Stmts, makesModel) {
		// A file of definitions is no model, and what is said against it as a whole does not apply.
		found = slices.DeleteFunc(found, func(d syntax.Diagnostic) bool { return d.Span == syntax.Span{Source: tree.Source} })
	}
	if unchecked, ok := errors.AsType[*check.UncheckedError](err); ok {
		a.unchecked = unchecked.Calls
	}
	a.errors, d.analysis = append(a.errors, found...), a
	return a
}

func makesModel(stmt syntax.Stmt) bool {
	return !slices.Contains([]string{"fn", "const", "import"}, stmt.Head().Keyword)
}

// maxFileBytes bounds a file that is read anew after each edit.
const maxFileBytes = 256 << 20

// read prefers the editor's text to the file. It opens no pipe or device, which could block the server
// or take its input.
func (s *server) read(path string) ([]byte, error) {
	if uri := s.uriOf(path); s.documents[uri] != nil {
		return []byte(s.documents[uri].text), nil
	}
	info, err := os.Stat(path)
	if err == nil && (!info.Mode().IsRegular() || info.Size() > maxFileBytes) {
		return nil, fmt.Errorf("it is not an ordinary file of at most %d MB", maxFileBytes>>20)
	}
	return os.ReadFile(path)
}

func (s *server) diagnostics(a *analysis) []protocol.Diagnostic {
	all := []protocol.Diagnostic{}
	for _, d := range a.errors {
		all = append(all, s.diagnostic(a, d, protocol.DiagnosticSeverityError))
	}
	for _, d := range a.unchecked {
		all = append(all, s.diagnostic(a, d, protocol.DiagnosticSeverityInformation))
	}
	return all
}

func (s *server) diagnostic(a *analysis, d syntax.Diagnostic, severity protocol.DiagnosticSeverity) protocol.Diagnostic {
	at, message, notes := d.Span, d.Message, d.Notes
	if at.Source != a.tree.Source {
		at, message = a.blame(d), d.Span.Location()+": "+message
		notes = append([]syntax.Note{{Span: d.Span, Message: d.Message}}, notes...)
	}
	if d.Mend != "" {
		message += "\n" + d.Mend
	}
	out := protocol.Diagnostic{Range: rangeOf(at), Severity: &severity, Source: new("hbm"), Message: message}
	for _, note := range notes {
		if place, ok := s.locate(note.Span); ok {
			out.RelatedInformation = append(out.RelatedInformation, protocol.DiagnosticRelatedInformation{Location: place, Message: note.Message})
		}
	}
	return out
}

// blame returns the place in the document that led to an error in another file: a call, or else the import
// of that file, or else the first import.
func (a *analysis) blame(d syntax.Diagnostic) syntax.Span {
	for _, note := range d.Notes {
		if note.Span.Source == a.tree.Source {
			return note.Span
		}
	}
	at := syntax.Span{Source: a.tree.Source}
	for _, stmt := range slices.Backward(a.tree.Stmts) {
		if imported, ok := stmt.(*syntax.Import); ok {
			if at = imported.Span; a.resolve(imported) == d.Span.Source.Name {
				break
			}
		}
	}
	return at
}
