package pde

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/pde/lattice"
)

// divergenceForm discretises −div(diffusion ∇u) + drift·∇u + potential u = source by finite volumes.
func divergenceForm(c *ir.Call, d *domain) *equation {
	g := c.Graph
	ir.Joined(c.Node("potential"), c.Node("source"), c.Node("boundary"), c.Node("flux"), c.Node("transfer"))
	e := &equation{domain: d, fixed: d.boundary(), boundary: c.Node("boundary"), volume: g.Number(1)}
	width, surface := func(*ir.Axis) *ir.Node { return g.Number(1) }, g.Number(0)
	switch {
	case c.Has("fixed"):
		ir.Joined(c.Node("fixed"), c.Node("potential"), c.Node("source"), c.Node("boundary"))
		e.fixed, e.volume, width = e.fixed.Scale(c.Node("fixed").Not().Not()), d.product(share), share
		for _, axis := range d.axes {
			surface = surface.Add(ends(axis).Times(2).Div(axis.Step()))
		}
	case !c.Node("flux").IsZero() || !c.Node("transfer").IsZero():
		ir.Failf("flux and transfer act where the boundary is not fixed; say where it is, as in fixed = %s == 0, or give fixed = 0", d.axes[0].Dim.Name)
	}
	e.sink = c.Node("potential").Add(surface.Scale(c.Node("transfer")))
	e.sources = []*ir.Node{c.Node("source"), surface.Scale(c.Node("flux"))}

	drifts := d.vector("drift", c.Node("drift"))
	for i, diffusion := range d.entries("diffusion", c.Node("diffusion")) {
		axis := d.axes[i]
		step, h := d.unit(axis), axis.Step()
		face := d.holds(step).Mul(e.volume).Div(width(axis))
		spread := d.harmonicMean(guard.NonNegative(diffusion, "diffusion"), step, face.Div(h.Square()))
		flow := drifts[i].Add(d.beyond(drifts[i], step)).Mul(face.Div(h.Times(4)))
		weight := fitted(spread, flow)
		e.links = append(e.links, link{step, weight.Sub(flow), weight.Add(flow)})
	}
	return e
}

// harmonicMean returns factor times the harmonic mean of k at each node and one step beyond it.
func (d *domain) harmonicMean(k *ir.Node, step lattice.Point, factor *ir.Node) *ir.Node {
	if d.beyond(k, step) == k {
		return k.Mul(factor)
	}
	resistance := k.Reciprocal()
	return factor.Times(2).Div(resistance.Add(d.beyond(resistance, step)))
}

// seriesLimit is the z up to which three terms give z·coth z to rounding.
const seriesLimit = 0.005

// fitted returns flow·coth(flow/spread): the weight of diffusion that makes central differences exact
// for exponential layers (Il'in, Scharfetter and Gummel). It is at least |flow|, so that no neighbour
// has a negative weight, and exceeds spread only by a term of second order.
func fitted(spread, flow *ir.Node) *ir.Node {
	if flow.IsZero() {
		return spread
	}
	z := flow.Scale(spread.Reciprocal())
	z2 := z.Square()
	series := z2.Times(-1.0 / 45).Plus(1.0 / 3).Mul(z2).Plus(1).Mul(spread)
	slow := z.Abs().Less(flow.Graph.Number(seriesLimit)).Hold()
	return ir.Select(slow, series, flow.Div(z.Tanh()))
}

// generatorForm discretises −½ tr(a D²u) − b·Du + c u = source by finite differences.
func generatorForm(c *ir.Call, d *domain) *equation {
	ir.Joined(c.Node("c"), c.Node("source"), c.Node("boundary"))
	e := &equation{
		domain: d, fixed: d.boundary(), boundary: c.Node("boundary"), volume: c.Graph.Number(1),
		sink: c.Node("c"), sources: []*ir.Node{c.Node("source")},
	}
	a, b := d.covariance(c.Node("a")), d.vector("b", c.Node("b"))
	for i, axis := range d.axes {
		h := axis.Step()
		flow := b[i].Div(h.Times(2))
		weight := fitted(a(i, i).Div(h.Square().Times(2)), flow)
		for j, other := range d.axes {
			if j == i || a(i, j).IsZero() {
				continue
			}
			// The mixed derivative leans on the diagonal that has its sign, and takes as much from the axes.
			mixed := a(i, j).Div(h.Mul(other.Step()).Times(2))
			rising := mixed.Max(c.Graph.Number(0))
			falling := rising.Sub(mixed)
			if weight = weight.Sub(rising).Sub(falling); i < j {
				e.linkNodes(d.unit(axis).Plus(d.unit(other)), rising, rising)
				e.linkNodes(d.unit(axis).Plus(d.unit(other).Neg()), falling, falling)
			}
		}
		e.linkNodes(d.unit(axis), weight.Add(flow), weight.Sub(flow))
	}
	return e
}

// linkNodes adds a link from the weights that each node gives to the neighbours ahead and behind.
func (e *equation) linkNodes(step lattice.Point, ahead, behind *ir.Node) {
	if ahead.IsZero() && behind.IsZero() {
		return
	}
	holds := e.holds(step)
	e.links = append(e.links, link{step, holds.Scale(ahead), holds.Scale(e.beyond(behind, step))})
}

// correlationSlack is how far rounding may carry a squared correlation past 1.
const correlationSlack = 1e-9

// covariance returns the entries of the symmetric part of a, which is a matrix or its diagonal.
func (d *domain) covariance(a *ir.Node) func(i, j int) *ir.Node {
	rows, columns := ir.NestedList(1, len(d.axes)), ir.List(len(d.axes))
	inside := d.boundary().Not() // on the sides a is not read, and rounding may have made it negative
	if !a.Shape.Has(rows) {
		diagonal := d.entries("a", a)
		return func(i, j int) *ir.Node {
			if i != j {
				return d.graph.Number(0)
			}
			return guard.NonNegative(inside.Scale(diagonal[i]), "a")
		}
	}
	if !a.Shape.Has(columns) || len(a.Shape.OfKind(ir.Listed)) != 2 {
		ir.Failf("a must be a %d×%d matrix, not %v", rows.Len, rows.Len, a.Shape)
	}
	entry := func(i, j int) *ir.Node { return inside.Scale(a.Pick(rows, i).Pick(columns, j)) }
	return func(i, j int) *ir.Node {
		if i == j {
			return guard.NonNegative(entry(i, i), "the diagonal of a")
		}
		mean, bound := entry(i, j).Add(entry(j, i)).Times(0.5), entry(i, i).Mul(entry(j, j)).Times(1+correlationSlack)
		if mean.IsZero() {
			return mean
		}
		return mean.Require(mean.Square().LessEqual(bound), "a must be positive semidefinite")
	}
}
