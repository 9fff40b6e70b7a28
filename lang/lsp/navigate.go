package lsp

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/format"
	"github.com/hbm-lang/hbm/lang/reference"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// cursor returns the analysis of a document, and the offset of a place in it.
func (s *server) cursor(p protocol.TextDocumentPositionParams) (*analysis, int) {
	a := s.analyse(p.TextDocument.URI)
	return a, offsetOf(a.tree.Source, p.Position)
}

// symbolAt returns the name under the cursor, and what it stands for, if anything.
func (a *analysis) symbolAt(offset int) (syntax.Span, *check.Symbol) {
	for _, token := range a.tree.Tokens {
		if symbol := a.info.Uses[token]; symbol != nil && touches(token, offset) {
			return token, symbol
		}
	}
	return syntax.Span{}, nil
}

// walk visits the nodes that the cursor touches, the outer ones first.
func (a *analysis) walk(offset int, visit func(syntax.Node)) {
	for _, stmt := range a.tree.Stmts {
		syntax.Walk(stmt, func(n syntax.Node) {
			if touches(n.Where(), offset) {
				visit(n)
			}
		})
	}
}

func (s *server) hover(_ *glsp.Context, p *protocol.HoverParams) (*protocol.Hover, error) {
	a, offset := s.cursor(p.TextDocumentPositionParams)
	at, symbol := a.symbolAt(offset)
	text := ""
	if symbol != nil {
		text = s.describe(symbol)
	} else {
		a.walk(offset, func(n syntax.Node) {
			if stmt, ok := n.(syntax.Stmt); ok && offset <= stmt.Where().Start+len(stmt.Head().Keyword) {
				at = stmt.Where()
				at.End, text = at.Start+len(stmt.Head().Keyword), s.documented(stmt.Head().Keyword, reference.Statement)
			}
		})
	}
	if text == "" {
		return nil, nil
	}
	return &protocol.Hover{Contents: markdown(text), Range: new(rangeOf(at))}, nil
}

func markdown(text string) protocol.MarkupContent {
	return protocol.MarkupContent{Kind: protocol.MarkupKindMarkdown, Value: text}
}

// documented returns the reference's entry of a name, if it is of one of the kinds.
func (s *server) documented(name string, kinds ...reference.Kind) string {
	for _, entry := range s.reference.Find(name) {
		if slices.Contains(kinds, entry.Kind) {
			return entry.Markdown()
		}
	}
	return ""
}

// describe returns a symbol's shape or signature, and its documentation.
func (s *server) describe(symbol *check.Symbol) string {
	if _, own := s.locate(symbol.Definition); !own {
		kinds := []reference.Kind{reference.Function, reference.Constant}
		if symbol.Kind == "task" {
			kinds = []reference.Kind{reference.Task}
		}
		if text := s.documented(symbol.Name, kinds...); text != "" {
			return text
		}
	}
	// A comment is plain text: as Markdown, it could make the editor fetch an image.
	text := heading(symbol)
	for line := range strings.Lines(symbol.Doc) {
		text += "\n# " + strings.TrimSuffix(line, "\n")
	}
	return reference.Code(text)
}

func heading(symbol *check.Symbol) string {
	switch {
	case symbol.Type == "":
		return symbol.Kind + " " + symbol.Name
	case symbol.Kind == "fn":
		return "fn " + symbol.Type
	}
	return symbol.Kind + " " + symbol.Name + ": " + symbol.Type
}

func (s *server) definition(_ *glsp.Context, p *protocol.DefinitionParams) (result any, _ error) {
	a, offset := s.cursor(p.TextDocumentPositionParams)
	if _, symbol := a.symbolAt(offset); symbol != nil {
		if place, ok := s.locate(symbol.Definition); ok {
			return place, nil
		}
	}
	a.walk(offset, func(n syntax.Node) {
		if imported, ok := n.(*syntax.Import); ok && s.uriOf(a.resolve(imported)) != "" {
			result = protocol.Location{URI: s.uriOf(a.resolve(imported))}
		}
	})
	return result, nil
}

// resolve returns the path of the file that the document imports.
func (a *analysis) resolve(stmt *syntax.Import) string {
	if filepath.IsAbs(stmt.Path.Value) {
		return filepath.Clean(stmt.Path.Value)
	}
	return filepath.Join(filepath.Dir(a.tree.Source.Name), stmt.Path.Value)
}

// format leaves a document with syntax errors as it is; its diagnostics say why.
func (s *server) format(_ *glsp.Context, p *protocol.DocumentFormattingParams) (edits []protocol.TextEdit, _ error) {
	source := s.analyse(p.TextDocument.URI).tree.Source
	if tidy, err := format.Source(source.Name, []byte(source.Text)); err == nil && string(tidy) != source.Text {
		edits = append(edits, protocol.TextEdit{Range: rangeOf(syntax.Span{Source: source, End: len(source.Text)}), NewText: string(tidy)})
	}
	return edits, nil
}
