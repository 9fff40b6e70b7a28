package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/pde/lattice"
)

// maxNodes bounds a grid, whose solver takes about a kilobyte a node to plan.
const maxNodes = 2_200_000

// domain is the space that an equation is posed on.
type domain struct {
	graph *ir.Graph
	axes  []*ir.Axis // as the user gave them, which is the order of a list's entries
	dims  ir.Shape   // as arrays are laid out, which is the order of a lattice.Point
}

// newDomain reads the axes of a call, whose time axis is t or nil.
func newDomain(c *ir.Call, t *ir.Axis) *domain {
	d := &domain{graph: c.Graph}
	for _, v := range c.Args["axes"] {
		if list, ok := v.(*axisList); ok {
			d.axes = append(d.axes, list.axes...)
		} else {
			d.axes = append(d.axes, v.(*ir.Axis))
		}
	}
	nodes := 1.0
	for _, axis := range d.axes {
		if axis == t || d.dims.Has(axis.Dim) {
			ir.Failf("the axis %s is given twice", axis.Dim.Name)
		}
		d.dims, nodes = d.dims.With(axis.Dim), nodes*float64(axis.Dim.Len)
	}
	switch {
	case len(d.axes) > lattice.MaxAxes:
		ir.Failf("an equation takes at most %d axes of space, not %d", lattice.MaxAxes, len(d.axes))
	case nodes > maxNodes:
		ir.Failf("the grid has %.0f points, and the limit is %d; give the axes fewer", nodes, maxNodes)
	case t != nil && t.Periodic:
		ir.Failf("the time axis %s must be an interval, not a circle", t.Dim.Name)
	}
	return d
}

// unit returns the step to the next node along an axis.
func (d *domain) unit(axis *ir.Axis) (step lattice.Point) {
	step[slices.Index(d.dims, axis.Dim)] = 1
	return step
}

// share returns the width of each node's cell, in steps: ½ at the ends of an interval, else 1.
func share(axis *ir.Axis) *ir.Node { return ends(axis).Times(-0.5).Plus(1) }

// ends returns 1 at the ends of an interval, else 0.
func ends(axis *ir.Axis) *ir.Node { return marked(axis, 0, axis.Dim.Len-1) }

// marked returns 1 at the given nodes of an interval, and 0 elsewhere and on a circle.
func marked(axis *ir.Axis, nodes ...int) *ir.Node {
	g := axis.Start.Graph
	if axis.Periodic {
		return g.Number(0)
	}
	values := make([]float64, axis.Dim.Len)
	for _, node := range nodes {
		values[node] = 1
	}
	return g.Constant(values, axis.Dim)
}

// product multiplies one factor for each axis.
func (d *domain) product(factor func(*ir.Axis) *ir.Node) *ir.Node {
	product := d.graph.Number(1)
	for _, axis := range d.axes {
		product = product.Mul(factor(axis))
	}
	return product
}

// boundary returns 1 on the boundary, else 0.
func (d *domain) boundary() *ir.Node {
	return d.product(func(axis *ir.Axis) *ir.Node { return ends(axis).Not() }).Not()
}

// holds returns 1 at the nodes from which the step stays on the grid, else 0.
func (d *domain) holds(step lattice.Point) *ir.Node {
	return d.product(func(axis *ir.Axis) *ir.Node {
		switch step[slices.Index(d.dims, axis.Dim)] {
		case 1:
			return marked(axis, axis.Dim.Len-1).Not()
		case -1:
			return marked(axis, 0).Not()
		}
		return d.graph.Number(1)
	})
}

// entries splits a value into one entry for each axis. Anything but a list serves every axis.
func (d *domain) entries(name string, value *ir.Node) []*ir.Node {
	list := ir.List(len(d.axes))
	if lists := value.Shape.OfKind(ir.Listed); len(lists) > 0 && !slices.Equal(lists, ir.Shape{list}) {
		ir.Failf("%s must have one entry for each of the %d axes, but is %v", name, len(d.axes), value.Shape)
	}
	entries := make([]*ir.Node, len(d.axes))
	for i := range entries {
		entries[i] = value.Pick(list, i)
	}
	return entries
}

// vector is entries for a value that has a direction.
func (d *domain) vector(name string, value *ir.Node) []*ir.Node {
	if len(d.axes) > 1 && !value.IsZero() && len(value.Shape.OfKind(ir.Listed)) == 0 {
		ir.Failf("%s must be a list with one entry for each of the %d axes, not %v", name, len(d.axes), value.Shape)
	}
	return d.entries(name, value)
}

// pattern returns the pattern of a matrix without links, whose fixed nodes are isolated if they are known.
func (d *domain) pattern(fixed *ir.Node) *lattice.Pattern {
	p := &lattice.Pattern{Sizes: lattice.Point{1, 1, 1}}
	for _, axis := range d.axes {
		at := slices.Index(d.dims, axis.Dim)
		p.Sizes[at], p.Periodic[at] = axis.Dim.Len, axis.Periodic
	}
	if fixed.IsConstant() && d.dims.Covers(fixed.Shape) {
		for _, v := range fixed.Expand(d.dims...).Fold() {
			p.Isolated = append(p.Isolated, v != 0)
		}
	}
	return p
}
