package maths

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

func listFunctions() []*ir.Function {
	spaced := []ir.Param{{Name: "start"}, {Name: "end"}, {Name: "n"}}
	return []*ir.Function{{
		Name: "linspace", Group: group, Params: spaced,
		Doc:     "A list of n evenly spaced numbers from `start` to `end`, both included.",
		Example: example("", "theta * linspace(0, 1, 3)"),
		Build:   func(c *ir.Call) ir.Value { return linspace(c) },
	}, {
		Name: "logspace", Group: group, Params: spaced,
		Doc:     "10 to the power of `linspace(start, end, n)`: logspace(-1, 1, 3) is [0.1, 1, 10].",
		Example: example("", "theta * logspace(-1, 1, 3)"),
		Build:   func(c *ir.Call) ir.Value { return ir.Apply(powerOfTen, linspace(c)) },
	}, {
		Name: "concat", Group: group,
		Doc:     "Numbers and lists joined into one list, or matrices joined one below another.",
		Example: example("", "concat(theta, [1, 2] * theta)"),
		Params:  []ir.Param{{Name: "parts", Variadic: true}},
		Build:   func(c *ir.Call) ir.Value { return concat(c.Args["parts"]) },
	}, {
		Name: "dot", Group: group,
		Doc:     "The sum of a·b along two lists, whose entries may be fields or vary by row.",
		Example: example("", "dot([1, 2], [theta, theta^2])"),
		Params:  []ir.Param{{Name: "a"}, {Name: "b"}},
		Build: func(c *ir.Call) ir.Value {
			a, b := c.Node("a"), c.Node("b")
			lists := ir.Joined(a, b).OfKind(ir.Listed)
			if len(lists) != 1 || !a.Shape.Covers(lists) || !b.Shape.Covers(lists) {
				ir.Failf("dot needs two lists, not %v and %v; for other shapes use sum(a * b) or a @ b", a.Shape, b.Shape)
			}
			return ir.Contract(a, b, lists...)
		},
	},
		ofOne("length", "The number of entries of a list, of rows of a matrix or a unit, or of points of an axis.",
			example("", "theta * length([4, 5, 6])"),
			func(x *ir.Node) *ir.Node { return x.Graph.Number(float64(outermost(x, "length").Len)) }),
		ofOne("cumsum", "The running sums along a list, down the rows of a matrix or a unit, or along an axis.",
			example("", "cumsum([1, theta, theta])"),
			func(x *ir.Node) *ir.Node { return linear.Scan(x, x.Graph.Number(1), outermost(x, "cumsum")) }),
	}
}

// outermost returns the dimension that a function of a sequence runs along.
func outermost(x *ir.Node, function string) *ir.Dim {
	if len(x.Shape) == 0 || x.Shape[0].Kind == ir.Grid && len(x.Shape) > 1 {
		ir.Failf("%s needs a list, a unit's rows or a field over one axis, not %v", function, x.Shape)
	}
	return x.Shape[0]
}

// powerOfTen is exact at whole powers, which exp(x·log 10) is not.
var powerOfTen = &ir.Pointwise{
	Label: "logspace", Arity: 1,
	Eval:    func(at []float64) float64 { return math.Pow(10, at[0]) },
	Partial: func(n *ir.Node, _ int) *ir.Node { return n.Times(math.Ln10) },
}

// linspace divides last, so that whole numbers and short decimals come out as they are written.
func linspace(c *ir.Call) *ir.Node {
	g, start, end, n := c.Graph, c.Scalar("start"), c.Scalar("end"), c.Count("n", 1, maxEntries)
	position, cells := g.Tabulate(ir.List(n), func(i int) float64 { return float64(i) }), g.Number(float64(max(n-1, 1)))
	return ir.Select(position.Equal(cells), end, end.Sub(start).Mul(position).Div(cells).Add(start))
}

func concat(values []ir.Value) *ir.Node {
	nodes, entries := make([]*ir.Node, len(values)), make([]*ir.Node, len(values))
	parts, depth, length := make(ir.Shape, len(values)), 0, 0
	for i, value := range values {
		nodes[i] = value.(ir.Numeric).Node()
		lists := nodes[i].Shape.OfKind(ir.Listed)
		if own := max(len(lists)-1, 0); i > 0 && own != depth {
			ir.Failf("concat cannot join %v and %v", nodes[0].Shape, nodes[i].Shape)
		}
		entries[i], length = nodes[i], length+1
		if len(lists) > 0 {
			parts[i], depth, length = lists[0], len(lists)-1, length+lists[0].Len-1
			entries[i] = nodes[i].Graph.Zeros(lists[1:]...)
		}
	}
	ir.Joined(entries...)
	if length > maxEntries {
		ir.Failf("a list may have at most %d entries", maxEntries)
	}
	return ir.Concat(ir.NestedList(depth, length), parts, nodes)
}
