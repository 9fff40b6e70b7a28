package fields

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

func buildAutocovariance(c *ir.Call) ir.Value {
	u, lags := c.Node("u"), c.Node("lags")
	if len(lags.Shape) > 1 || len(lags.Shape.OfKind(ir.Listed)) != len(lags.Shape) {
		ir.Failf("lags must be a number or a list, not %v", lags.Shape)
	}
	lags = guard.NonNegative(lags, "lags")
	if len(u.Shape) == 0 {
		ir.Failf("u must be a field, a list or a value for each row, not a number")
	}
	axes := u.Axes()
	if len(axes) == 0 {
		return seriesAutocovariance(u, lags)
	}
	if len(lags.Shape) > 0 {
		u = u.Deepened(1)
	}
	u = u.Sub(linear.Average(u, axes...))
	var sum *ir.Node
	for i, axis := range axes {
		others := append(axes[:i:i], axes[i+1:]...)
		sum = ir.Accumulate(sum, linear.Average(axisAutocovariance(u, axis, lags), others...))
	}
	return sum.Times(1 / float64(len(axes)))
}

// seriesAutocovariance works down the rows, or along the innermost list.
func seriesAutocovariance(u, lags *ir.Node) *ir.Node {
	g, d := u.Graph, u.Shape[len(u.Shape)-1]
	lags = lags.Require(lags.Floor().Equal(lags), "lags must be whole numbers")
	if d.Kind == ir.Listed { // units differ in their rows, and a short one has no pairs at a long lag
		lags = lags.Require(lags.Less(g.Number(float64(d.Len))), "lags must be less than the length of the list")
	}
	series := d.Twin()
	u = u.Rename(d, series)
	switch {
	case d.Kind == ir.Listed && len(lags.Shape) == 0:
		for _, outer := range slices.Backward(u.Shape.OfKind(ir.Listed)) {
			u = u.Rename(outer, ir.NestedList(outer.Depth()-1, outer.Len))
		}
	case d.Kind != ir.Listed && len(lags.Shape) > 0:
		u = u.Deepened(1)
	}
	share := 1 / float64(d.Len)
	return laggedProducts(u.Sub(u.Sum(series).Times(share)), series, lags, open).Times(share)
}

// axisAutocovariance interpolates between whole numbers of cells.
func axisAutocovariance(u *ir.Node, axis *ir.Axis, lags *ir.Node) *ir.Node {
	const rounding = 1e-9
	cells, position := float64(axis.Cells()), lags.Div(axis.Step())
	position = position.Require(between(position, 0, cells+rounding), "lags must be at most the length of the axis "+axis.Dim.Name)
	ends := halved
	if axis.Periodic {
		ends = wrapped
	}
	whole := position.Plus(rounding).Floor().Hold()
	fraction := position.Sub(whole)
	at := func(lags *ir.Node) *ir.Node { return laggedProducts(u, axis.Dim, lags, ends).Times(1 / cells) }
	if fraction.IsConstant() && fraction.Abs().Sum(fraction.Shape...).Fold()[0] < rounding {
		return at(whole)
	}
	return at(whole).Mul(fraction.Neg().Plus(1)).Add(at(whole.Plus(1)).Mul(fraction))
}

// ends says how a sum over pairs treats the ends of a series.
type ends uint8

const (
	open    ends = iota // pairs that reach past the end are left out
	halved              // and the first and last pairs count half, as in the trapezoid rule
	wrapped             // the series repeats
)

// laggedProducts returns Σⱼ u[j]·u[j + lag] along d, for whole lags.
func laggedProducts(u *ir.Node, d *ir.Dim, lags *ir.Node, e ends) *ir.Node {
	g, n := u.Graph, float64(d.Len)
	j := counting(g, d, 0)
	later, weight := j.Add(lags), g.Number(1)
	if e == wrapped {
		later = later.Sub(later.Div(g.Number(n)).Floor().Hold().Times(n))
	} else {
		weight = later.Less(g.Number(n)).Hold()
		if e == halved {
			weight = weight.Mul(j.Not().Add(later.Equal(g.Number(n - 1)).Hold()).Times(-0.5).Plus(1))
		}
		later = later.Min(g.Number(n - 1))
	}
	if !lags.IsConstant() {
		return ir.Contract(u, u.Take(d, later.Hold()).Mul(weight), d)
	}
	// Constant shifts are a sparse map, which runs across the lanes.
	pairs := later.Shape
	flat, sources, weights := inner("pair", pairs.Size()), later.Fold(), weight.Expand(pairs...).Fold()
	entries := make([]linear.Entry, flat.Len)
	for i := range entries {
		entries[i] = linear.Entry{Row: i, Col: int(sources[i]), Weight: weights[i]}
	}
	return ir.Contract(u, linear.NewSparse("shift", d, flat, entries).Of(u).Split(flat, pairs), d).Expand(lags.Shape...)
}
