package maths

import (
	"math/bits"

	"github.com/hbm-lang/hbm/ir"
)

func tableFunctions() []*ir.Function {
	params := []ir.Param{{Name: "xs"}, {Name: "ys"}, {Name: "x"}}
	return []*ir.Function{{
		Name: "interp", Group: group, Params: params,
		Doc: "The broken line through the points (xs, ys), at `x`; beyond them it keeps the first or last value. " +
			"The xs are a list or a unit's rows, in rising order.",
		Example: example("", "interp([0, 0.5, 1], [0, 2, 3], theta)"),
		Build:   func(c *ir.Call) ir.Value { return tableOf(c, 0).interp(c.Node("x")) },
	}, {
		Name: "step", Group: group, Params: params,
		Doc: "The entry of `ys` at the last of the rising `xs` that is at most `x`, and the first entry before them all. " +
			"If the list ys is one longer than xs, its first entry holds before them, and the others from each on.",
		Example: example("", "step([0, 1, 2], [1, theta, 0], [0.5, 1.5])"),
		Build: func(c *ir.Call) ir.Value {
			lists, ys := c.Node("xs").Shape.OfKind(ir.Listed), c.Node("ys")
			if len(lists) == 1 && ys.Shape.Has(ir.List(lists[0].Len+1)) {
				return tableOf(c, 1).step(c.Node("x"))
			}
			return tableOf(c, 0).step(c.Node("x"))
		},
	}}
}

// table holds knots and their values over dimensions of its own, so that x may run over the originals.
type table struct {
	xs, ys        *ir.Node
	knots, levels *ir.Dim
}

// tableOf expects ys to have extra entries more than xs.
func tableOf(c *ir.Call, extra int) table {
	xs, ys := c.Node("xs"), c.Node("ys")
	if len(xs.Shape) != 1 {
		ir.Failf("xs must be a list, a unit's rows or a field over one axis, not %v", xs.Shape)
	}
	along, n := xs.Shape[0], xs.Shape[0].Len
	t := table{knots: ir.NewDim("knot", n, ir.Inner), levels: ir.NewDim("level", n+extra, ir.Inner)}
	t.xs = xs.Rename(along, t.knots)
	if extra > 0 {
		along = ir.List(n + extra)
	}
	if !ys.Shape.Has(along) {
		ir.Failf("ys must have a value for each of xs, which is %v, but is %v", xs.Shape, ys.Shape)
	}
	t.ys = ys.Rename(along, t.levels)
	// A matrix of ys has a row for each curve, and gives a list.
	for _, d := range t.ys.Shape.OfKind(ir.Listed) {
		if along.Kind == ir.Listed {
			t.ys = t.ys.Rename(d, ir.NestedList(d.Depth()-1, d.Len))
		}
	}
	ir.Joined(t.ys, c.Node("x"))
	if n > 1 {
		gaps := ir.NewDim("gap", n-1, ir.Inner)
		falls := t.xs.Slice(t.knots, 1, gaps).Less(t.xs.Slice(t.knots, 0, gaps)).Sum(gaps)
		t.ys = t.ys.Require(falls.Not(), "xs must be in rising order")
	}
	return t
}

// step is built from comparisons of x with the knots, where an ODE solver can find its breaks.
func (t table) step(x *ir.Node) *ir.Node {
	if t.levels.Len == 1 {
		return t.ys.Pick(t.levels, 0).Expand(x.Shape...)
	}
	g, breaks := x.Graph, ir.NewDim("break", t.levels.Len-1, ir.Inner)
	passed := t.xs.Slice(t.knots, t.knots.Len-breaks.Len, breaks).LessEqual(x)
	begun := ir.Concat(t.levels, ir.Shape{nil, breaks}, []*ir.Node{g.Number(1), passed})
	ended := ir.Concat(t.levels, ir.Shape{breaks, nil}, []*ir.Node{passed, g.Number(0)})
	return ir.Contract(begun.Sub(ended), t.ys, t.levels)
}

func (t table) interp(x *ir.Node) *ir.Node {
	if t.knots.Len == 1 {
		return t.step(x)
	}
	g, cell := x.Graph, t.cellOf(x).Hold()
	left, right := t.xs.Take(t.knots, cell), t.xs.Take(t.knots, cell.Plus(1))
	across := ir.Select(x.Less(left).Hold(), g.Number(0), x.Sub(left).Div(right.Sub(left)))
	across = ir.Select(right.LessEqual(x).Hold(), g.Number(1), across)
	return t.ys.Take(t.levels, cell).Mul(across.Neg().Plus(1)).Add(t.ys.Take(t.levels, cell.Plus(1)).Mul(across))
}

// maxCompared is the most knots for which comparing with all is quicker than bisection.
const maxCompared = 64

// cellOf returns the last knot that is at most x, kept among those that begin a cell.
func (t table) cellOf(x *ir.Node) *ir.Node {
	g := x.Graph
	last := g.Number(float64(t.knots.Len - 2))
	if t.knots.Len <= maxCompared {
		return t.xs.LessEqual(x).Sum(t.knots).Plus(-1).Max(g.Number(0)).Min(last)
	}
	cell := g.Number(0)
	for stride := 1 << (bits.Len(uint(t.knots.Len)) - 1); stride > 0; stride /= 2 {
		probe := cell.Plus(float64(stride)).Min(last)
		cell = ir.Select(t.xs.Take(t.knots, probe).LessEqual(x), probe, cell)
	}
	return cell
}
