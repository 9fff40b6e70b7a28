package parser

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/hbm-lang/hbm/lang/syntax"
)

var closers = map[string]string{"(": ")", "[": "]"}

// level is an open bracket, with a bound on the height of the tree inside it.
type level struct {
	open      lexer.Token
	operators int // in the current item
	inner     int // the tallest bracket of the current item
	height    int // the tallest item so far
}

// wellNested checks that brackets pair and that the tree will stay within
// maxNesting, so that nothing which walks it can run out of stack.
func (p *parser) wellNested(tokens []lexer.Token) bool {
	if slices.ContainsFunc(tokens, func(t lexer.Token) bool { return t.Type == brokenToken }) {
		return false
	}
	stack := []level{{}}
	for _, t := range tokens {
		top := &stack[len(stack)-1]
		switch {
		case closers[t.Value] != "":
			stack = append(stack, level{open: t})
		case t.Value == ")" || t.Value == "]":
			if closers[top.open.Value] != t.Value {
				p.unpaired(top.open, t)
				return false
			}
			height := top.height
			stack = stack[:len(stack)-1]
			top = &stack[len(stack)-1]
			top.operators, top.inner = top.operators+1, max(top.inner, height)
		case t.Value == ",":
			top.operators, top.inner = 0, 0
		case t.Type == signToken || isLogical(t) || t.Value == "not":
			top.operators++
		}
		top.height = max(top.height, top.operators+top.inner)
		if len(stack)+top.height > maxNesting {
			p.fail(p.span(t), "name some of its parts with let",
				"the expression is nested deeper than the limit of %d brackets and operators", maxNesting)
			return false
		}
	}
	if open := stack[len(stack)-1].open; len(stack) > 1 {
		p.fail(p.span(open), "add the missing "+closers[open.Value], "this %s is never closed", open.Value)
	}
	return len(stack) == 1
}

func (p *parser) unpaired(open, closing lexer.Token) {
	if open.Value == "" {
		p.fail(p.span(closing), "", "this %s closes nothing", closing.Value)
		return
	}
	p.errors.Add(syntax.Diagnostic{
		Span:    p.span(closing),
		Message: fmt.Sprintf("expected %s, found %s", closers[open.Value], closing.Value),
		Notes:   []syntax.Note{{Span: p.span(open), Message: "the bracket opens here"}},
	})
}

// explain words the error of a statement whose grammar stopped at an offset.
func (p *parser) explain(tokens []lexer.Token, offset int, form string) {
	if form != "" {
		form = "write `" + form + "`"
	}
	if len(tokens) == 0 {
		if len(p.errors) == 0 {
			p.fail(p.between(0, 0), form, "expected something here, found nothing")
		}
		return
	}
	i := slices.IndexFunc(tokens, func(t lexer.Token) bool { return t.Pos.Offset >= offset })
	switch {
	case i == 0:
		p.explainStart(tokens, form)
	case i < 0:
		last := tokens[len(tokens)-1]
		at := p.between(p.span(last).End, p.span(last).End)
		if wantsValue(tokens) {
			p.fail(at, "", "expected a value after %s", last.Value)
		} else {
			p.fail(at, form, "the statement ends too soon")
		}
	default:
		message, mend := explainToken(tokens[:i], tokens[i:], form)
		p.fail(p.span(tokens[i]), mend, "%s", message)
	}
}

// explainStart words an error at the very first token.
func (p *parser) explainStart(tokens []lexer.Token, form string) {
	first, keywords := tokens[0], slices.Sorted(maps.Keys(forms))
	if p.whole {
		p.fail(p.span(first), form, "unexpected %s", describe(first))
		return
	}
	mend := "a statement starts with one of: " + strings.Join(keywords, ", ")
	switch near := syntax.Nearest(first.Value, keywords); {
	case precedence[first.Value] > 0 || first.Value == "at":
		mend = "to continue a statement, end the line above with an operator or a comma"
	case len(tokens) > 1 && (tokens[1].Value == "=" || tokens[1].Value == "<"):
		mend = fmt.Sprintf("write `let %s = …`, or `const %[1]s = …`", first.Value)
	case len(tokens) > 1 && tokens[1].Value == "~":
		mend = "put param, latent or observe before the name"
	case near != "":
		mend = "did you mean `" + near + "`?"
	}
	p.fail(p.span(first), mend, "a statement cannot start with %s", describe(first))
}

// explainToken words an error at rest[0], after the tokens that were read.
func explainToken(read, rest []lexer.Token, form string) (message, mend string) {
	previous, t := read[len(read)-1], rest[0]
	unexpected := "unexpected " + describe(t)
	startsOperand := t.Type != signToken && !slices.Contains([]string{"at", "if", "from", "default"}, t.Value)
	switch {
	case t.Value == ";":
		return unexpected, "separate items with commas; a matrix is written [[1, 0], [0, 1]]"
	case t.Value == ":":
		return unexpected, "a range stands only in an index; for a list of numbers write linspace(a, b, n)"
	case wantsValue(read):
		return fmt.Sprintf("expected a value after %s, found %s", previous.Value, describe(t)), ""
	case len(read) == 1 && forms[previous.Value] != "" || !inExpression(read):
		return unexpected, form
	case t.Value == "=":
		return unexpected, "write == to compare"
	case t.Value == "if":
		return unexpected, "write where(condition, a, b) to choose between two values"
	case endsOperand(previous) && startsStatement(rest):
		return unexpected, "start each statement on a line of its own"
	case endsOperand(previous) && startsOperand:
		return "expected an operator or a comma before " + describe(t), "multiplication is written with *"
	}
	return unexpected, form
}

// inExpression reports whether tokens stop inside a value, and not in the
// part of a statement that leads up to one.
func inExpression(tokens []lexer.Token) bool {
	keyword := tokens[0].Value
	return forms[keyword] == "" || keyword == "return" || slices.ContainsFunc(tokens, func(t lexer.Token) bool {
		return t.Value == "=" || t.Value == "~" || t.Value == "(" && keyword != "fn"
	})
}

// wantsValue reports whether the last token is an operator.
func wantsValue(tokens []lexer.Token) bool {
	last := tokens[len(tokens)-1].Value
	return inExpression(tokens) && (precedence[last] > 0 || last == "=" || last == "~")
}

func describe(t lexer.Token) string {
	if t.Type == stringToken {
		return "text in quotes"
	}
	return fmt.Sprintf("`%.40s`", t.Value)
}
