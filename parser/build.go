package parser

import (
	"strconv"

	"github.com/alecthomas/participle/v2/lexer"
	"golang.org/x/text/unicode/norm"

	"github.com/hbm-lang/hbm/lang/syntax"
)

// build turns what the grammar captured into a statement of the syntax tree.
func (p *parser) build(s *statement, head syntax.Statement, body []syntax.Stmt) syntax.Stmt {
	switch {
	case s.Import != nil:
		return &syntax.Import{Statement: head, Path: p.text(s.Import)}
	case s.Define != nil:
		return &syntax.Define{Statement: head, Name: p.ident(s.Define.Name), Value: p.expression(s.Define.Value)}
	case s.Draw != nil:
		return &syntax.Draw{Statement: head, Variable: p.variable(s.Draw.Variable), Law: p.expression(s.Draw.Law)}
	case s.Fn != nil:
		return p.function(s.Fn, head, body)
	case s.Return != nil:
		return &syntax.Return{Statement: head, Value: p.expression(s.Return)}
	case s.Unit != nil:
		return &syntax.Unit{Statement: head, By: p.text(s.Unit.By), Body: body}
	case s.Input != nil:
		return p.input(s.Input, head)
	case s.Observe != nil:
		return p.observe(s.Observe, head)
	case s.Data != nil:
		return &syntax.Data{Statement: head, Path: p.text(s.Data.Path), Simulate: p.task(s.Data.Simulate)}
	}
	return &syntax.Run{Statement: head, Task: p.task(s.Run)}
}

func (p *parser) function(f *function, head syntax.Statement, body []syntax.Stmt) *syntax.Fn {
	fn := &syntax.Fn{Statement: head, Name: p.ident(f.Name), Body: body}
	for _, param := range f.Params {
		fn.Params = append(fn.Params, syntax.Param{Name: p.ident(param.Name), Default: p.expression(param.Default)})
	}
	if value := p.expression(f.Value); value != nil {
		fn.Body = []syntax.Stmt{&syntax.Return{Statement: syntax.Statement{Span: value.Where(), Keyword: "return"}, Value: value}}
	}
	return fn
}

func (p *parser) input(in *input, head syntax.Statement) *syntax.Input {
	if in.From != nil {
		if in.Column.From != nil {
			p.fail(p.span(*in.From), "", "an input is read from one column only")
		}
		in.Column.From = in.From
	}
	return &syntax.Input{Statement: head, Column: p.column(in.Column), Default: p.expression(in.Default)}
}

func (p *parser) observe(o *observation, head syntax.Statement) *syntax.Observe {
	stmt := &syntax.Observe{Statement: head, Exact: o.Exact, Value: p.expression(o.Value), If: p.expression(o.If)}
	for _, c := range o.Outcomes {
		stmt.Outcomes = append(stmt.Outcomes, p.column(c))
	}
	return stmt
}

func (p *parser) column(c *column) syntax.Column {
	return syntax.Column{Variable: p.variable(c.Variable), From: p.text(c.From)}
}

func (p *parser) variable(v *variable) syntax.Variable {
	return syntax.Variable{Name: p.ident(v.Name), PerRow: v.Brackets && len(v.Shape) == 0, Shape: p.expressions(v.Shape)}
}

func (p *parser) task(t *task) *syntax.Task {
	if t == nil {
		return nil
	}
	out := &syntax.Task{Span: p.spanOf(t.Tokens), Name: p.ident(t.Name), Args: p.arguments(t.Args, false)}
	for _, s := range t.At {
		out.At = append(out.At, syntax.Setting{Name: p.ident(s.Name), Drawn: s.Drawn, Value: p.expression(s.Value)})
	}
	return out
}

func (p *parser) ident(t lexer.Token) *syntax.Ident {
	return &syntax.Ident{Span: p.span(t), Name: norm.NFC.String(t.Value)}
}

// text returns a string or a bare name as text, and nil for no token.
func (p *parser) text(t *lexer.Token) *syntax.String {
	if t == nil {
		return nil
	}
	value := t.Value
	if t.Type == stringToken {
		value = value[1 : len(value)-1]
	}
	return &syntax.String{Span: p.span(*t), Value: value}
}

func (p *parser) atom(t lexer.Token) syntax.Expr {
	switch t.Type {
	case nameToken:
		return p.ident(t)
	case stringToken:
		return p.text(&t)
	}
	value, err := strconv.ParseFloat(t.Value, 64)
	if err != nil {
		p.fail(p.span(t), "", "the number is too large; the largest is about 1.8e308")
	}
	return &syntax.Number{Span: p.span(t), Value: value}
}

// operand builds an operand that has no prefix.
func (p *parser) operand(o *operand) (x syntax.Expr) {
	if o.Atom != nil {
		x = p.atom(*o.Atom)
	} else {
		x = p.bracketed(o.Brackets)
	}
	for _, b := range o.Suffixes {
		span := x.Where().To(p.span(b.Close))
		if b.Open.Value == "(" {
			x = &syntax.Call{Span: span, Fn: x, Args: p.arguments(b.Args, false)}
			continue
		}
		if len(b.Args) == 0 {
			p.fail(p.span(b.Open), "write a position, as in v[1], or drop the brackets", "the index is empty")
		}
		x = &syntax.Index{Span: span, X: x, Args: p.arguments(b.Args, true)}
	}
	return x
}

// bracketed builds a parenthesis or a list.
func (p *parser) bracketed(b *brackets) syntax.Expr {
	list := &syntax.List{Span: p.span(b.Open).To(p.span(b.Close))}
	for _, arg := range p.arguments(b.Args, false) {
		if arg.Name != nil {
			p.fail(arg.Name.Span, "write == to compare", "only the arguments of a call or an index have names")
		}
		list.Items = append(list.Items, arg.Value)
	}
	switch {
	case b.Open.Value == "[":
		return list
	case len(list.Items) != 1:
		p.fail(list.Span, "a list is written in square brackets: [a, b]", "parentheses hold exactly one value")
		return list
	}
	return &syntax.Paren{Span: list.Span, X: list.Items[0]}
}

func (p *parser) arguments(args []*argument, inIndex bool) (out []syntax.Arg) {
	for _, a := range args {
		arg := syntax.Arg{Value: p.expression(a.Value)}
		if a.Name != nil {
			arg.Name = p.ident(*a.Name)
		}
		if a.Range != nil {
			arg.Value = p.positions(arg.Value, a.Range)
			if !inIndex {
				p.fail(p.span(a.Range.Colon), "for a list of numbers write linspace(a, b, n)", "a range stands only in an index")
			}
		}
		out = append(out, arg)
	}
	return out
}

func (p *parser) positions(from syntax.Expr, end *rangeEnd) *syntax.Range {
	r := &syntax.Range{Span: p.span(end.Colon), From: from, To: p.expression(end.To)}
	if r.From != nil {
		r.Start = r.From.Where().Start
	}
	if r.To != nil {
		r.End = r.To.Where().End
	}
	return r
}

func (p *parser) expressions(list []*expression) (out []syntax.Expr) {
	for _, e := range list {
		out = append(out, p.expression(e))
	}
	return out
}
