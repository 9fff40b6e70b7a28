// Package parser turns the text of a model into a syntax tree.
//
// The text is scanned into tokens and cut into statements, and each statement
// goes through the participle grammar on its own. An error therefore costs one
// statement, and all the errors of a file come out in one pass.
package parser

import (
	"fmt"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/hbm-lang/hbm/lang/syntax"
)

// Limits on a source. Both are checked before the grammar runs.
const (
	MaxSourceBytes = 1 << 20
	maxNesting     = 1000 // brackets and chained operators around any one operand
	maxNameBytes   = 200
)

// File parses a model file. The tree is never nil: on an error, which is a
// syntax.Diagnostics, it holds the statements that could be read.
func File(name string, text []byte) (*syntax.File, error) {
	p := newParser(name, string(text))
	file := &syntax.File{Source: p.source, Comments: p.comments}
	for _, t := range p.tokens {
		if t.Type != newlineToken {
			file.Tokens = append(file.Tokens, p.span(t))
		}
	}
	file.Stmts = p.block(0)
	return file, p.errors.Err()
}

// Expr parses one expression. The name stands for the file in diagnostics.
func Expr(name, text string) (syntax.Expr, error) {
	p := newParser(name, text)
	var e syntax.Expr
	if tree := parse[expression](p, p.fragment(), ""); tree != nil {
		e = p.expression(tree)
	}
	return e, p.errors.Err()
}

// Task parses what follows the keyword of a run statement.
func Task(name, text string) (*syntax.Task, error) {
	p := newParser(name, text)
	var t *syntax.Task
	if tree := parse[task](p, p.fragment(), "task(option = value) at name = value"); tree != nil {
		t = p.task(tree)
	}
	return t, p.errors.Err()
}

type parser struct {
	source   *syntax.Source
	tokens   []lexer.Token // those not yet taken into a statement
	comments []syntax.Span
	errors   syntax.Diagnostics
	whole    bool // the source is one expression or task, not statements
}

func newParser(name, text string) *parser {
	p := &parser{source: syntax.NewSource(name, text[:min(len(text), MaxSourceBytes)])}
	if len(text) > MaxSourceBytes {
		p.fail(p.between(0, 0), `keep large tables in a file of their own, and load them with read("table.csv")`,
			"the source is larger than the limit of %d bytes", MaxSourceBytes)
		return p
	}
	p.scan()
	return p
}

// fragment returns all the tokens as one statement.
func (p *parser) fragment() (tokens []lexer.Token) {
	p.whole = true
	for _, t := range p.tokens {
		if t.Type != newlineToken {
			tokens = append(tokens, t)
		}
	}
	return tokens
}

func (p *parser) fail(at syntax.Span, mend, format string, args ...any) {
	p.errors.Add(syntax.Diagnostic{Span: at, Message: fmt.Sprintf(format, args...), Mend: mend})
}

func (p *parser) between(start, end int) syntax.Span {
	return syntax.Span{Source: p.source, Start: start, End: end}
}

// span returns a token's bytes. The scanner keeps their end in Pos.Column,
// since a mended token's Value is not what the source holds.
func (p *parser) span(t lexer.Token) syntax.Span { return p.between(t.Pos.Offset, t.Pos.Column) }

func (p *parser) spanOf(tokens []lexer.Token) syntax.Span {
	return p.span(tokens[0]).To(p.span(tokens[len(tokens)-1]))
}

// doc returns the comment lines directly above a statement, or else the
// comment that follows its first line.
func (p *parser) doc(statement syntax.Span) string {
	line := p.source.LineOf(statement.Start)
	if strings.Trim(p.source.Text[p.source.LineStart(line):statement.Start], " \t") != "" {
		return ""
	}
	first := line
	for first > 1 && strings.HasPrefix(strings.TrimSpace(p.source.Line(first-1)), "#") {
		first--
	}
	var lines []string
	for i := first; i < line; i++ {
		lines = append(lines, commentText(p.source.Line(i)))
	}
	if len(lines) == 0 {
		return commentText(p.commentOn(line))
	}
	return strings.Join(lines, "\n")
}

func (p *parser) commentOn(line int) string {
	i, found := slices.BinarySearchFunc(p.comments, line, func(c syntax.Span, line int) int {
		return p.source.LineOf(c.Start) - line
	})
	if !found {
		return ""
	}
	return p.comments[i].Text()
}

func commentText(comment string) string {
	return strings.TrimPrefix(strings.TrimLeft(strings.TrimSpace(comment), "#"), " ")
}
