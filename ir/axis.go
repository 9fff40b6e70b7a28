package ir

import (
	"fmt"
	"sync"
)

// edgeTolerance is how far, in cells, rounding may carry a coordinate past the end of its axis.
const edgeTolerance = 1e-9

// Axis gives coordinates to a grid dimension. The grid is even, and its ends are values, so they
// may depend on a unit's inputs.
type Axis struct {
	Dim        *Dim
	Start, End *Node
	Periodic   bool // End is the same place as Start, and is not a grid point

	fractions func() *Node // of the length, at each grid point
}

// NewAxis returns an axis with a new dimension. The statement that names it sets Dim.Name.
func (g *Graph) NewAxis(points int, start, end *Node, periodic bool) *Axis {
	a := &Axis{Dim: NewDim("axis", points, Grid), Start: start, End: end, Periodic: periodic}
	a.fractions = sync.OnceValue(func() *Node {
		return g.Tabulate(a.Dim, func(i int) float64 { return float64(i) / float64(a.Cells()) })
	})
	g.mu.Lock()
	defer g.mu.Unlock()
	g.axes[a.Dim] = a
	return a
}

// Axes returns the axes that n is a field over.
func (n *Node) Axes() []*Axis {
	n.Graph.mu.Lock()
	defer n.Graph.mu.Unlock()
	var axes []*Axis
	for _, d := range n.Shape {
		if a, ok := n.Graph.axes[d]; ok {
			axes = append(axes, a)
		}
	}
	return axes
}

// Describe returns "an axis".
func (*Axis) Describe() string { return "an axis" }

// Cells returns the number of intervals between grid points.
func (a *Axis) Cells() int {
	if a.Periodic {
		return a.Dim.Len
	}
	return a.Dim.Len - 1
}

// Length returns End − Start.
func (a *Axis) Length() *Node { return a.End.Sub(a.Start) }

// Step returns the distance between grid points.
func (a *Axis) Step() *Node { return a.Length().Times(1 / float64(a.Cells())) }

// Node returns the coordinates of the grid points.
func (a *Axis) Node() *Node {
	fraction := a.fractions()
	if a.Start.IsZero() {
		return fraction.Mul(a.End)
	}
	// This form gives both ends exactly, so that x == 1 finds the boundary.
	return fraction.Mul(a.End).Add(fraction.Neg().Plus(1).Mul(a.Start))
}

// Locate returns the cell that holds a coordinate, and how far across it the coordinate lies. Outside
// an interval the fraction is NaN; a circle wraps.
func (a *Axis) Locate(coordinate *Node) (cell, fraction *Node) {
	g, cells := coordinate.Graph, float64(a.Cells())
	position := coordinate.Sub(a.Start).Div(a.Length()).Times(cells)
	if a.Periodic {
		position = position.Sub(position.Times(1 / cells).Floor().Hold().Times(cells))
	} else {
		inside := g.Number(-edgeTolerance).LessEqual(position).Mul(position.LessEqual(g.Number(cells + edgeTolerance)))
		position = position.Require(inside, "a coordinate is outside "+a.extent())
	}
	cell = position.Floor().Max(g.Number(0)).Min(g.Number(cells - 1)).Hold()
	return cell, position.Sub(cell)
}

func (a *Axis) extent() string {
	start, knownStart := a.Start.Literal()
	end, knownEnd := a.End.Literal()
	if knownStart && knownEnd {
		return fmt.Sprintf("the axis %s, which runs from %g to %g", a.Dim.Name, start, end)
	}
	return "the axis " + a.Dim.Name
}

// At returns the piecewise-linear interpolant of the field u at a coordinate. The coordinate's
// dimensions take the place of the axis, and pair with those that u has too.
func (a *Axis) At(u, coordinate *Node) *Node {
	cell, fraction := a.Locate(coordinate)
	next := cell.Plus(1)
	if a.Periodic {
		next = Select(next.Less(u.Graph.Number(float64(a.Dim.Len))), next, u.Graph.Number(0)).Hold()
	}
	return u.Take(a.Dim, cell).Mul(fraction.Neg().Plus(1)).Add(u.Take(a.Dim, next).Mul(fraction))
}
