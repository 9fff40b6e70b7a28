package parser

import (
	"slices"

	"github.com/alecthomas/participle/v2/lexer"

	"github.com/hbm-lang/hbm/lang/syntax"
)

// maxBlockDepth bounds blocks inside blocks.
const maxBlockDepth = 20

// forms shows how each statement is written.
var forms = map[string]string{
	"import":  `import "file.hbm"`,
	"const":   "const name = value",
	"axis":    "axis name = interval(a, b, points = n)",
	"let":     "let name = value",
	"report":  "report name = value",
	"param":   "param name ~ law",
	"latent":  "latent name ~ law",
	"fn":      "fn name(a, b) = value",
	"return":  "return value",
	"unit":    "unit { … }` or `unit by column { … }",
	"input":   "input name` or `input name[] from \"Column\" default 0",
	"observe": "observe name ~ law` or `observe name = value",
	"data":    "data \"file.csv\"` or `data simulate(units = n) at name = value",
	"run":     "run task(option = value) at name = value",
}

// block reads statements up to the brace that closes it, which it leaves, or
// to the end of the file.
func (p *parser) block(depth int) (stmts []syntax.Stmt) {
	for len(p.tokens) > 0 {
		switch next := p.tokens[0]; {
		case next.Type == newlineToken || next.Value == ";":
			p.tokens = p.tokens[1:]
		case next.Value == "}" && depth > 0:
			return stmts
		case next.Value == "}":
			p.fail(p.span(next), "", "this } closes nothing")
			p.tokens = p.tokens[1:]
		case p.errors.Full():
			p.tokens = nil
		default:
			stmts = append(stmts, p.statement(depth))
		}
	}
	return stmts
}

// statement reads one statement with its block, if it has one.
func (p *parser) statement(depth int) syntax.Stmt {
	tokens := p.takeStatement()
	head := syntax.Statement{Span: p.spanOf(tokens), Keyword: tokens[0].Value}
	head.Doc = p.doc(head.Span)
	tree := parse[statement](p, tokens, forms[head.Keyword])
	var body []syntax.Stmt
	if last := tokens[len(tokens)-1]; last.Value == "{" {
		body, head.End = p.body(last, depth+1)
	}
	if tree != nil {
		before := len(p.errors)
		if stmt := p.build(tree, head, body); len(p.errors) == before {
			return stmt
		}
	}
	if head.Keyword == "unit" {
		return &syntax.Unit{Statement: head, Body: append([]syntax.Stmt{&syntax.Bad{Statement: head}}, body...)}
	}
	return &syntax.Bad{Statement: head, Names: p.seemsToDefine(tokens)}
}

// body reads the block that follows an opening brace, and returns where it ends.
func (p *parser) body(open lexer.Token, depth int) (stmts []syntax.Stmt, end int) {
	if depth > maxBlockDepth {
		p.fail(p.span(open), "", "blocks are nested deeper than the limit of %d", maxBlockDepth)
		p.tokens = nil
		return nil, len(p.source.Text)
	}
	stmts = p.block(depth)
	if len(p.tokens) == 0 {
		p.fail(p.span(open), "add } after the block's last statement", "this { is never closed")
		return stmts, len(p.source.Text)
	}
	end = p.span(p.tokens[0]).End
	p.tokens = p.tokens[1:]
	return stmts, end
}

// takeStatement removes and returns the tokens of the next statement, up to
// and with the brace that opens its block. It takes at least one.
func (p *parser) takeStatement() (taken []lexer.Token) {
	open := 0
	for ; len(p.tokens) > 0; p.tokens = p.tokens[1:] {
		t := p.tokens[0]
		switch t.Value {
		case "\n":
			p.skipBlankLines()
			if !continues(taken, open, p.tokens[1:]) {
				return taken
			}
			continue
		case "{":
			p.tokens = p.tokens[1:]
			return append(taken, t)
		case "}":
			return taken
		case ";":
			if open <= 0 || startsStatement(p.tokens[1:]) {
				return taken
			}
		case "(", "[":
			open++
		case ")", "]":
			open--
		}
		taken = append(taken, t)
	}
	return taken
}

// skipBlankLines leaves the last of a run of line ends.
func (p *parser) skipBlankLines() {
	for len(p.tokens) > 1 && p.tokens[1].Type == newlineToken {
		p.tokens = p.tokens[1:]
	}
}

// continues reports whether a statement goes on past the end of a line. One
// that is left unfinished stops where the next one plainly starts.
func continues(taken []lexer.Token, open int, next []lexer.Token) bool {
	last := len(taken) - 1
	switch {
	case len(next) == 0 || startsStatement(next):
		return false
	case open > 0 || next[0].Value == "{":
		return true
	case taken[last].Type == signToken:
		return !endsOperand(taken[last])
	}
	return isLogical(taken[last]) && last > 1 && endsOperand(taken[last-1]) && taken[last-1].Value != "return"
}

// startsStatement reports whether tokens begin with a keyword that cannot be
// a mere name in an expression, because no operator follows it.
func startsStatement(tokens []lexer.Token) bool {
	if len(tokens) < 2 || forms[tokens[0].Value] == "" {
		return false
	}
	switch second := tokens[1]; second.Type {
	case nameToken:
		return !isLogical(second) && !slices.Contains([]string{"if", "from"}, second.Value)
	case signToken:
		return second.Value == "{"
	default:
		return second.Type != newlineToken
	}
}

func isLogical(t lexer.Token) bool { return t.Value == "and" || t.Value == "or" }

func endsOperand(t lexer.Token) bool {
	return t.Type != signToken || t.Value == ")" || t.Value == "]"
}

// seemsToDefine guesses the names of a broken statement, so that their uses
// are not reported as well.
func (p *parser) seemsToDefine(tokens []lexer.Token) (names []*syntax.Ident) {
	for i, t := range tokens {
		switch {
		case t.Type == nameToken && (i > 0 || forms[t.Value] == ""):
			names = append(names, p.ident(t))
		case t.Type != nameToken && t.Value != ",":
			return names
		}
	}
	return names
}
