package check

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// closure is a function written in hbm, with the names that it sees.
type closure struct {
	definition *syntax.Fn
	sees       view
	header     *ir.Function
}

func (*closure) Describe() string { return "a function" }

func (c *closure) signature() *ir.Function { return c.header }

func (c *closure) apply(ev *evaluator, site callSite, args boundArguments) ir.Value {
	ev.expanded += len(c.definition.Params) + len(c.definition.Body)
	return ev.inside(frame{site.Span, c.header.Name, c.sees.scope.library}, func() ir.Value {
		return ev.body(c, func(s *scope, p syntax.Param) ir.Value {
			if given := args.byName[p.Name.Name]; len(given) > 0 {
				return given[0].value
			}
			return ev.eval(s, p.Default)
		})
	})
}

// defineFn defines a function. Its body is first evaluated on unknown
// arguments, which finds the errors that do not depend on a call.
func (ev *evaluator) defineFn(s *scope, stmt *syntax.Fn) {
	c := &closure{stmt, s.view(), &ir.Function{Name: stmt.Name.Name}}
	for _, p := range stmt.Params {
		param := ir.Param{Name: p.Name.Name, Type: ir.AnyType}
		if p.Default != nil {
			param.Default = p.Default.Where().Text()
		}
		c.header.Params = append(c.header.Params, param)
	}
	before := ev.failures
	if len(stmt.Params) > maxParams {
		ev.fail(stmt.Name, "pass a list", "%s has more than the limit of %d arguments", stmt.Name.Name, maxParams)
	} else if len(ev.calls) == 0 && !s.library {
		ev.body(c, func(s *scope, p syntax.Param) ir.Value {
			if p.Default != nil {
				ev.eval(s, p.Default)
			}
			return nil
		})
	}
	if ev.failures > before {
		ev.define(s, stmt.Name, stmt.Head(), nil)
		return
	}
	ev.define(s, stmt.Name, stmt.Head(), c)
}

// body evaluates a function, with the value that argument gives for each parameter.
func (ev *evaluator) body(c *closure, argument func(*scope, syntax.Param) ir.Value) ir.Value {
	fn := c.definition
	s := c.sees.inner(fn.Span)
	for _, p := range fn.Params {
		ev.define(s, p.Name, &syntax.Statement{Keyword: "argument"}, argument(s, p))
	}
	broken := false
	for i, stmt := range fn.Body {
		switch stmt := stmt.(type) {
		case *syntax.Return:
			if i+1 < len(fn.Body) {
				ev.fail(keyword(fn.Body[i+1]), "", "this statement comes after the function's return")
			}
			return ev.eval(s, stmt.Value)
		case *syntax.Fn:
			ev.defineFn(s, stmt)
		case *syntax.Bad:
			broken = true
			ev.skip(s, stmt)
		default:
			if let, ok := stmt.(*syntax.Define); ok && let.Keyword == "let" {
				ev.define(s, let.Name, let.Head(), named(let.Name, ev.eval(s, let.Value)))
			} else {
				ev.outOfPlace(s, stmt, "in a function", "a function holds let, fn and return")
			}
		}
	}
	if broken {
		return nil
	}
	return ev.fail(fn.Name, "end its block with `return value`", "%s returns nothing", fn.Name.Name)
}
