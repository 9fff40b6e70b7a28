package lsp

import (
	"fmt"
	"slices"
	"strings"

	"github.com/tliron/glsp"
	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/reference"
	"github.com/hbm-lang/hbm/lang/syntax"
)

var itemKinds = map[reference.Kind]protocol.CompletionItemKind{
	reference.Function: protocol.CompletionItemKindFunction, reference.Constant: protocol.CompletionItemKindConstant,
	reference.Task: protocol.CompletionItemKindMethod, reference.Statement: protocol.CompletionItemKindKeyword,
}

// complete offers what may stand at the cursor. It goes by the tokens, since a statement that is being typed
// seldom parses. The editor picks out what fits the letters so far.
func (s *server) complete(_ *glsp.Context, p *protocol.CompletionParams) (any, error) {
	a, offset := s.cursor(p.TextDocumentPositionParams)
	items := []protocol.CompletionItem{}
	add := func(label, detail string, kind protocol.CompletionItemKind, doc string) {
		items = append(items, protocol.CompletionItem{
			Label: label, Detail: &detail, Kind: &kind, Documentation: markdown(doc), SortText: new(fmt.Sprintf("%04d", len(items))),
		})
	}
	before, callee := a.context(offset)
	kinds := []reference.Kind{reference.Function, reference.Constant}
	switch {
	case a.inText(offset):
		return items, nil
	case len(before) == 0:
		kinds = []reference.Kind{reference.Statement}
	case slices.Equal(before, []string{"run"}):
		kinds = []reference.Kind{reference.Task}
	default:
		if last := before[len(before)-1]; last == "(" || last == "," {
			for _, name := range s.parameters(callee) {
				add(name+" = ", "argument of "+callee, protocol.CompletionItemKindField, "")
			}
		}
		for _, symbol := range a.inScope(offset) {
			kind := protocol.CompletionItemKindVariable
			if symbol.Kind == "fn" {
				kind = protocol.CompletionItemKindFunction
			}
			add(symbol.Name, heading(symbol), kind, s.describe(symbol))
		}
	}
	for _, entry := range s.reference {
		if slices.Contains(kinds, entry.Kind) {
			add(entry.Name, entry.Signature, itemKinds[entry.Kind], entry.Doc)
		}
	}
	return items, nil
}

// inText reports whether the cursor is in a comment or between quotes.
func (a *analysis) inText(offset int) bool {
	return slices.ContainsFunc(a.tree.Comments, func(c syntax.Span) bool { return c.Start < offset && offset <= c.End }) ||
		slices.ContainsFunc(a.tree.Tokens, func(t syntax.Span) bool {
			return t.Start < offset && offset < t.End && strings.ContainsAny(t.Text()[:1], `"'`)
		})
}

// context returns the tokens of the statement that come before the word at the cursor, and the name in
// front of the innermost bracket that is open there.
func (a *analysis) context(offset int) (before []string, callee string) {
	var open []string
	end := 0
	breakLine := func(next int) {
		continued := len(open) > 0 || len(before) > 0 && strings.ContainsAny(before[len(before)-1], "+-*/^@=~<>,")
		if !continued && a.tree.Source.LineOf(next) > a.tree.Source.LineOf(end) {
			before = nil
		}
	}
	for _, token := range a.tree.Tokens {
		text := token.Text()
		if token.End > offset || token.End == offset && !strings.ContainsAny(text, "()[]{};+-*/^@=~<>,") {
			break
		}
		breakLine(token.Start)
		switch end = token.End; text {
		case "{", "}", ";":
			before, open = nil, nil
			continue
		case "(", "[":
			open = append(open, strings.Join(before[max(0, len(before)-1):], ""))
		case ")", "]":
			open = open[:max(0, len(open)-1)]
		}
		before = append(before, text)
	}
	breakLine(offset)
	return before, strings.Join(open[max(0, len(open)-1):], "")
}

// parameters returns the names that a library function or a task gives its arguments.
func (s *server) parameters(callee string) (names []string) {
	for _, f := range s.library.Functions {
		for _, p := range f.Params {
			if f.Name == callee && !p.Variadic {
				names = append(names, p.Name)
			}
		}
	}
	for _, t := range s.tasks {
		for _, option := range t.Options {
			if t.Name == callee {
				names = append(names, option.Name)
			}
		}
	}
	return names
}

// inScope returns the model's own names that are known at an offset, the latest first.
func (a *analysis) inScope(offset int) (symbols []*check.Symbol) {
	for _, symbol := range slices.Backward(a.info.Symbols) {
		scope := symbol.Scope
		known := touches(scope, offset) && symbol.Definition.End < offset
		if scope.Source != a.tree.Source {
			// Of an imported file, only the top level is known.
			known = symbol.Kind != "argument" && symbol.Kind != "let" && scope == syntax.Span{Source: scope.Source, End: len(scope.Source.Text)}
		}
		if known && !slices.ContainsFunc(symbols, func(inner *check.Symbol) bool { return inner.Name == symbol.Name }) {
			symbols = append(symbols, symbol)
		}
	}
	return symbols
}
