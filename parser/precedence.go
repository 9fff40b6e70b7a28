package parser

import "github.com/hbm-lang/hbm/lang/syntax"

// How tightly operators bind, loosest first.
const (
	orLevel = iota + 1
	andLevel
	notLevel
	comparisonLevel
	sumLevel
	productLevel
	signLevel
	powerLevel
)

// precedence gives the level of each binary operator.
var precedence = map[string]int{
	"or": orLevel, "and": andLevel,
	"==": comparisonLevel, "!=": comparisonLevel,
	"<": comparisonLevel, "<=": comparisonLevel, ">": comparisonLevel, ">=": comparisonLevel,
	"+": sumLevel, "-": sumLevel,
	"*": productLevel, "/": productLevel, "@": productLevel,
	"^": powerLevel,
}

// expression builds the tree of a chain of operands, or nil of none.
func (p *parser) expression(e *expression) syntax.Expr {
	if e == nil {
		return nil
	}
	return p.climb(e.First, &e.Rest, orLevel)
}

// climb joins first with those of the links in rest that bind at least as
// tightly as level, and removes them.
func (p *parser) climb(first *operand, rest *[]*link, level int) (x syntax.Expr) {
	if prefix := first.Prefix; prefix != nil {
		own := signLevel
		if prefix.Op.Value == "not" {
			own = notLevel
		}
		inner := p.climb(prefix.Operand, rest, max(own, level))
		x = &syntax.Unary{Span: p.span(prefix.Op).To(inner.Where()), Op: prefix.Op.Value, X: inner}
	} else {
		x = p.operand(first)
	}
	for len(*rest) > 0 && precedence[(*rest)[0].Op.Value] >= level {
		next := (*rest)[0]
		*rest = (*rest)[1:]
		own := precedence[next.Op.Value]
		if left, ok := x.(*syntax.Binary); ok && own == comparisonLevel && precedence[left.Op] == own {
			p.fail(p.span(next.Op), "join two comparisons, as in `a < x and x < b`", "comparisons do not chain")
		}
		y := p.climb(next.Operand, rest, min(own+1, powerLevel)) // ^ alone groups to the right
		x = &syntax.Binary{Span: x.Where().To(y.Where()), Op: next.Op.Value, OpSpan: p.span(next.Op), X: x, Y: y}
	}
	return x
}
