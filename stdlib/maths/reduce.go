package maths

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

// averager is a value of another package that has a mean, such as a random measure.
type averager interface {
	ir.Value
	Mean() *ir.Node
}

func reductions() []*ir.Function {
	const scope = " It takes in all entries, rows and grid points of `x`, or only the axes given."
	mean := reduction("mean", "The mean. That of a field is weighted by length or area."+scope+
		" A law or a random distribution also has a mean.", entries.mean)
	mean.Params[0].Type = &ir.Type{Name: "numbers, a law or a random distribution", Accepts: func(v ir.Value) bool {
		_, averages := v.(averager)
		return averages || ir.LawType.Accepts(v) || ir.Numbers.Accepts(v)
	}}
	mean.Build = buildMean
	return []*ir.Function{
		reduction("sum", "The plain sum; `integral` weights a field by length or area."+scope, entries.sum),
		mean,
		reduction("var", "The variance: with the divisor n − 1 for lists and rows, and weighted by length or area for a field."+scope, entries.variance),
		reduction("sd", "The square root of `var`.", func(e entries) *ir.Node { return e.variance().Sqrt() }),
		extreme("min", "least", (*ir.Node).Min),
		extreme("max", "greatest", (*ir.Node).Max),
	}
}

// entries is a value with the dimensions to reduce it over.
type entries struct {
	x       *ir.Node
	axes    []*ir.Axis
	counted ir.Shape // lists and rows
}

func entriesOf(c *ir.Call) entries {
	x := c.Node("x")
	if c.Has("axes") {
		return entries{x: x, axes: c.Axes("axes")}
	}
	return entries{x, x.Axes(), x.Shape.Without(x.Shape.OfKind(ir.Grid)...)}
}

func reduction(name, doc string, reduce func(entries) *ir.Node) *ir.Function {
	return &ir.Function{
		Name: name, Group: group, Doc: doc,
		Example: example("", name+"([1, 2, 4] * theta)"),
		Params:  []ir.Param{{Name: "x"}, {Name: "axes", Type: ir.AxisType, Variadic: true, Optional: true}},
		Build:   func(c *ir.Call) ir.Value { return reduce(entriesOf(c)) },
	}
}

func buildMean(c *ir.Call) ir.Value {
	x := c.Value("x")
	var mean *ir.Node
	switch x := x.(type) {
	case averager:
		mean = x.Mean()
	case *ir.Law:
		if x.Mean == nil {
			ir.Failf("%s has no mean in closed form", x.Describe())
		}
		mean = x.Mean.Expand(x.Shape...)
	default:
		return entriesOf(c).mean()
	}
	if c.Has("axes") {
		ir.Failf("the mean of %s takes no axes", x.Describe())
	}
	return mean
}

func (e entries) sum() *ir.Node {
	dims := e.counted
	for _, a := range e.axes {
		dims = dims.With(a.Dim)
	}
	return e.x.Sum(dims...)
}

func (e entries) mean() *ir.Node {
	return linear.Average(e.x, e.axes...).Sum(e.counted...).Div(e.x.Graph.Number(float64(e.counted.Size())))
}

func (e entries) variance() *ir.Node {
	squares := entries{e.x.Sub(e.mean()).Square(), e.axes, e.counted}
	if len(e.axes) > 0 {
		return squares.mean()
	}
	if e.counted.Size() == 1 && len(e.counted.OfKind(ir.Rows)) == 0 {
		ir.Failf("a variance needs at least two values, not %v", e.x.Shape)
	}
	return squares.sum().Div(e.x.Graph.Number(float64(e.counted.Size() - 1)))
}

func extreme(name, adjective string, pick func(a, b *ir.Node) *ir.Node) *ir.Function {
	return &ir.Function{
		Name: name, Group: group,
		Doc: "The " + adjective + " of all the entries, rows and grid points of `a`, or only along the axis `over`. " +
			"With `b`, it compares the two entry by entry instead.",
		Example: example("", name+"([1, 2, 4] * theta)"),
		Params:  []ir.Param{{Name: "a"}, {Name: "b", Optional: true}, {Name: "over", Type: ir.AxisType, Optional: true}},
		Build: func(c *ir.Call) ir.Value {
			a, b := c.Node("a"), c.Node("b")
			dims := a.Shape
			switch {
			case b != nil && c.Has("over"):
				ir.Failf("%s takes b or over, but not both", name)
			case b != nil:
				ir.Joined(a, b)
				return pick(a, b)
			case c.Has("over"):
				dims = ir.Shape{c.Axis("over").Dim}
			}
			for _, d := range dims {
				a = tournament(a, d, pick)
			}
			return a
		},
	}
}

// tournament compares the two halves of x along d, which overlap if its length is odd, until one entry is left.
func tournament(x *ir.Node, d *ir.Dim, pick func(a, b *ir.Node) *ir.Node) *ir.Node {
	for d.Len > 1 {
		half := ir.NewDim("half", (d.Len+1)/2, ir.Inner)
		x, d = pick(x.Slice(d, 0, half), x.Slice(d, d.Len-half.Len, half)), half
	}
	return x.Pick(d, 0)
}
