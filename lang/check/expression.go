package check

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// texts is a list of strings, which only a task's option takes.
type texts []string

func (texts) Describe() string { return "a list of texts" }

// eval returns the value of an expression, or nil after an error.
func (ev *evaluator) eval(s *scope, e syntax.Expr) ir.Value {
	if len(ev.calls) > 0 {
		if ev.expanded++; ev.expanded > maxExpansion {
			ev.giveUp(e, "", "the calls of functions expand to more than the limit of %d expressions", maxExpansion)
		}
	}
	if ev.stopped {
		return nil
	}
	switch e := e.(type) {
	case *syntax.Number:
		return ev.graph.Number(e.Value)
	case *syntax.String:
		return ir.Text(e.Value)
	case *syntax.Ident:
		return ev.use(s, e, anything)
	case *syntax.Paren:
		return ev.eval(s, e.X)
	case *syntax.List:
		return ev.list(s, e)
	case *syntax.Unary:
		return ev.unary(s, e)
	case *syntax.Binary:
		return ev.binary(s, e)
	case *syntax.Call:
		return ev.call(s, e)
	case *syntax.Index:
		return ev.index(s, e)
	}
	return ev.fail(e, "give a number or a list of numbers", "a range selects positions, not coordinates")
}

func (ev *evaluator) unary(s *scope, e *syntax.Unary) ir.Value {
	x := ev.numbers(s, e.X)
	if x == nil {
		return nil
	}
	return ev.try(e, func() ir.Value {
		switch e.Op {
		case "-":
			return x.Neg()
		case "not":
			return x.Not()
		}
		return x
	})
}

// pointwise holds the operators that work entry by entry.
var pointwise = map[string]func(x, y *ir.Node) *ir.Node{
	"+": (*ir.Node).Add, "-": (*ir.Node).Sub, "*": (*ir.Node).Mul, "/": (*ir.Node).Div, "^": (*ir.Node).Pow,
	"<": (*ir.Node).Less, "<=": (*ir.Node).LessEqual, "==": (*ir.Node).Equal,
	">":   func(x, y *ir.Node) *ir.Node { return y.Less(x) },
	">=":  func(x, y *ir.Node) *ir.Node { return y.LessEqual(x) },
	"!=":  func(x, y *ir.Node) *ir.Node { return x.Equal(y).Not() },
	"and": func(x, y *ir.Node) *ir.Node { return x.Not().Add(y.Not()).Not() },
	"or":  func(x, y *ir.Node) *ir.Node { return x.Not().Mul(y.Not()).Not() },
}

func (ev *evaluator) binary(s *scope, e *syntax.Binary) ir.Value {
	x, y := ev.numbers(s, e.X), ev.numbers(s, e.Y)
	if x == nil || y == nil {
		return nil
	}
	return ev.try(e.OpSpan, func() ir.Value {
		if e.Op == "@" {
			return matrixProduct(x, y)
		}
		ir.Joined(x, y)
		return pointwise[e.Op](x, y)
	})
}

// lists returns the list dimensions of n, outermost first. Their depths always
// count down to 0, so that the innermost lists of two values pair.
func lists(n *ir.Node) ir.Shape { return n.Shape.OfKind(ir.Listed) }

// matrixProduct sums over the columns of x and the rows of y. A list serves as either.
func matrixProduct(x, y *ir.Node) *ir.Node {
	left, right := lists(x), lists(y)
	if len(left) == 0 || len(right) == 0 || len(left) > 2 || len(right) > 2 {
		ir.Failf("@ multiplies lists and matrices, not %v and %v; * works entry by entry", x.Shape, y.Shape)
	}
	columns, rows := left[len(left)-1], right[0]
	if columns.Len != rows.Len {
		ir.Failf("the shapes disagree: %v @ %v needs %d = %d", x.Shape, y.Shape, columns.Len, rows.Len)
	}
	switch {
	case len(left) == 1:
		return ir.Contract(x.Rename(columns, rows), y, rows)
	case len(right) == 1:
		return ir.Contract(x, y, rows).Rename(left[0], ir.List(left[0].Len))
	}
	inner := rows.Twin()
	return ir.Contract(x.Rename(columns, inner), y.Rename(rows, inner), inner)
}

func (ev *evaluator) list(s *scope, e *syntax.List) ir.Value {
	if len(e.Items) == 0 {
		return ev.fail(e, "", "a list needs at least one entry")
	}
	var words texts
	var items []*ir.Node
	for i, item := range e.Items {
		v := ev.eval(s, item)
		if word, ok := v.(ir.Text); ok && len(words) == i {
			words = append(words, string(word))
		} else {
			items = append(items, ev.numeric(item, v))
		}
	}
	switch {
	case len(items) == 0:
		return words
	case slices.Contains(items, nil):
		return nil
	case len(words) > 0:
		return ev.fail(e, "", "a list holds either numbers or texts, not both")
	}
	for i, item := range items {
		if !slices.Equal(lists(item), lists(items[0])) {
			return ev.fail(e.Items[i], "concat(a, b) joins lists end to end",
				"the entries of a list disagree: %v and %v", items[0].Shape, item.Shape)
		}
	}
	return ev.try(e, func() ir.Value { return stack(items) })
}

// stack makes a list of values that have the same list dimensions.
func stack(items []*ir.Node) *ir.Node {
	outer := ir.NestedList(len(lists(items[0])), len(items))
	values := make([]float64, len(items))
	for i, item := range items {
		var known bool
		if values[i], known = item.Literal(); !known || len(item.Shape) > 0 {
			return ir.Stack(outer, items...)
		}
	}
	return items[0].Graph.Constant(values, outer)
}
