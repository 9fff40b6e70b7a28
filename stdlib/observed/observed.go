// Package observed holds the laws of observations that are governed by an unknown function: a hazard,
// or the shape of a density.
//
// Each is exact for the function's piecewise-linear interpolant. What depends on the function alone is
// tabulated by cell, and an observation looks up its own cell, so N of them cost O(N + grid).
package observed

import (
	"math/bits"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

const group = "Observation models"

// Functions returns the package's library functions.
func Functions() []*ir.Function { return []*ir.Function{survivalFunction, symmetricFunction} }

// cells numbers the intervals between the points of an axis.
type cells struct {
	axis *ir.Axis
	dim  *ir.Dim
}

// cellsOf returns the cells of an argument that must be a field over one interval.
func cellsOf(field *ir.Node, argument string) cells {
	axes := field.Axes()
	if len(axes) != 1 || axes[0].Periodic {
		ir.Failf("%s must be a field over one interval, not %v; for a constant c on the axis t, write c + 0 * t", argument, field.Shape)
	}
	return cells{axes[0], ir.NewDim("cell", axes[0].Cells(), ir.Inner)}
}

// left returns a field at the start of each cell.
func (c cells) left(field *ir.Node) *ir.Node { return field.Slice(c.axis.Dim, 0, c.dim) }

// rise returns a field's change across each cell.
func (c cells) rise(field *ir.Node) *ir.Node {
	return field.Slice(c.axis.Dim, 1, c.dim).Sub(c.left(field))
}

// before returns, for each cell, the sum of the amounts in the earlier cells.
func (c cells) before(amounts *ir.Node) *ir.Node {
	g, all := amounts.Graph, c.axis.Dim.Twin()
	running := linear.Scan(amounts, g.Number(1), c.dim)
	return ir.Concat(all, ir.Shape{nil, c.dim}, []*ir.Node{g.Number(0), running}).Slice(all, 0, c.dim)
}

// search returns the last cell whose entry of the rising table is at most x, by bisection.
func (c cells) search(table, x *ir.Node) *ir.Node {
	g := x.Graph
	cell, last := g.Number(0), g.Number(float64(c.dim.Len-1))
	for stride := 1 << (bits.Len(uint(c.dim.Len)) - 1); stride > 0; stride /= 2 {
		probe := cell.Plus(float64(stride)).Min(last)
		cell = ir.Select(table.Take(c.dim, probe).LessEqual(x).Hold(), probe, cell)
	}
	return cell.Hold()
}

// coordinate returns the place that lies a fraction of the way across a cell.
func (c cells) coordinate(cell, fraction *ir.Node) *ir.Node {
	return c.axis.Start.Add(cell.Add(fraction).Mul(c.axis.Step()))
}

// nonNegative guards an argument. An exponential needs no guard, and keeps its cheap logarithm.
func nonNegative(x *ir.Node, argument string) *ir.Node {
	if x.Exponent() != nil {
		return x
	}
	return guard.NonNegative(x, argument)
}
