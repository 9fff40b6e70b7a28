package linear

import "github.com/hbm-lang/hbm/ir"

func calculusFunctions() []*ir.Function {
	along := []ir.Param{{Name: "u"}, {Name: "t", Type: ir.AxisType}}
	return []*ir.Function{{
		Name: "integral", Group: group,
		Doc:     "The integral of `u` over the axes, or over all of its axes if none is given.",
		Example: example("integral(u, t)"),
		Params:  []ir.Param{{Name: "u"}, {Name: "axes", Type: ir.AxisType, Variadic: true, Optional: true}},
		Build: func(c *ir.Call) ir.Value {
			u, axes := c.Node("u"), c.Axes("axes")
			if len(axes) == 0 {
				axes = u.Axes()
			}
			if len(axes) == 0 {
				ir.Failf("integral needs a field or an axis, and has %v; sum adds up a list", u.Shape)
			}
			return Integral(u, axes...)
		},
	}, {
		Name: "cumint", Group: group,
		Doc:     "The integral of `u` from the start of the axis to each of its points.",
		Example: example("cumint(u, t)[t = [0.5, 1]]"),
		Params:  along,
		Build:   func(c *ir.Call) ir.Value { return Cumint(c.Node("u"), c.Axis("t")) },
	}, {
		Name: "derivative", Group: group,
		Doc: "The slope of `u` along the axis. At a grid point it is the mean of the slopes on both sides; " +
			"at an end of an interval it is the slope of the last cell.",
		Example: example("derivative(u, t)[t = 0.5]"),
		Params:  along,
		Build:   func(c *ir.Call) ir.Value { return derivative(c.Node("u"), c.Axis("t")) },
	}}
}

// Average returns the mean of u over the axes, weighted by length, area or volume.
func Average(u *ir.Node, axes ...*ir.Axis) *ir.Node {
	for _, a := range axes {
		if !u.Shape.Has(a.Dim) {
			continue
		}
		weights := u.Graph.Tabulate(a.Dim, func(i int) float64 {
			if !a.Periodic && (i == 0 || i == a.Cells()) {
				return 0.5 / float64(a.Cells())
			}
			return 1 / float64(a.Cells())
		})
		u = ir.Contract(weights, u, a.Dim)
	}
	return u
}

// Integral returns the integral of u over the axes.
func Integral(u *ir.Node, axes ...*ir.Axis) *ir.Node {
	u = Average(u, axes...)
	for _, a := range axes {
		u = u.Mul(a.Length())
	}
	return u
}

// Cumint returns the integral of u from the start of the axis to each of its points.
func Cumint(u *ir.Node, t *ir.Axis) *ir.Node {
	var entries []Entry
	for i := 1; i < t.Dim.Len; i++ {
		entries = append(entries, Entry{i, i - 1, 0.5}, Entry{i, i, 0.5})
	}
	areas := NewSparse("trapezoids", t.Dim, t.Dim, entries).Of(u)
	return Scan(areas, u.Graph.Number(1), t.Dim).Mul(t.Step())
}

func derivative(u *ir.Node, t *ir.Axis) *ir.Node {
	n := t.Dim.Len
	var entries []Entry
	for i := range n {
		before, after := i-1, i+1
		if !t.Periodic {
			before, after = max(before, 0), min(after, n-1)
		}
		weight := 1 / float64(after-before)
		entries = append(entries, Entry{i, (before + n) % n, -weight}, Entry{i, after % n, weight})
	}
	return NewSparse("differences", t.Dim, t.Dim, entries).Of(u).Mul(t.Step().Reciprocal())
}
