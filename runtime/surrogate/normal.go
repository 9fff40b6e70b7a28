// Package surrogate is the Gaussian likelihood with the model's own mean and covariance, and the
// informations V, J and G that say what it is worth. See Koers, Szabó and van der Vaart.
package surrogate

import (
	"math"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// normal is the surrogate law of one unit. An absent entry gets mean 0 and variance 1, and is independent
// of the rest, which is the same as leaving it out.
type normal struct {
	unit *plan.Unit
	mean *ir.Node
	// cov is a vector if the entries are independent, and otherwise a matrix.
	cov    *ir.Node
	solve  func(b *ir.Node) *ir.Node
	logDet *ir.Node
	// lowRank is the same covariance in a form that is quicker to work with, or nil.
	lowRank *lowRank
}

// masked returns x where the unit's entries are present, and otherwise fill.
func masked(u *plan.Unit, x *ir.Node, fill float64) *ir.Node {
	return ir.Select(u.Present, x, x.Graph.Number(fill))
}

func newNormal(u *plan.Unit, graph *moments.Graph) normal {
	g, mean, noise := u.Model.Graph, masked(u, graph.Mean, 0), masked(u, graph.Noise, 1)
	if graph.Cov.IsZero() {
		return withCovariance(u, mean, noise)
	}
	both := u.Outer(u.Present, u.Present)
	whole := moments.Graph{Moments: closedform.Moments{Mean: mean, Cov: ir.Select(both, graph.Cov, g.Number(0))}, Noise: noise}
	n := withCovariance(u, mean, whole.Total(u.Index))
	if f, _ := u.Forward(); f.Noisy && graph.Loadings != nil && 2*graph.Factor.Len <= u.Entry.Len {
		n.lowRank = newLowRank(u.Entry, noise, masked(u, graph.Loadings, 0), graph.Factor)
		n.solve, n.logDet = n.lowRank.factorise()
	}
	return n
}

func withCovariance(u *plan.Unit, mean, cov *ir.Node) normal {
	n := normal{unit: u, mean: mean, cov: cov}
	if n.independent() {
		n.solve, n.logDet = func(b *ir.Node) *ir.Node { return b.Div(cov) }, cov.Log().Sum(u.Entry)
	} else {
		factored := ir.Factor(cov, u.Entry, u.Pair)
		n.solve, n.logDet = factored.Solve, factored.LogDet()
	}
	return n
}

func (n *normal) independent() bool { return !n.cov.Shape.Has(n.unit.Pair) }

// residual returns x − μ.
func (n *normal) residual(x *ir.Node) *ir.Node { return masked(n.unit, x, 0).Sub(n.mean) }

// logDensity is that of the unit's X.
func (n *normal) logDensity() *ir.Node {
	u, r := n.unit, n.residual(n.unit.X)
	constant := u.Present.Sum(u.Entry).Times(math.Log(2 * math.Pi))
	return ir.Contract(r, n.solve(r), u.Entry).Add(n.logDet).Add(constant).Times(-0.5)
}

// trace returns tr(Σ⁻¹·A), for an A that is laid out like the covariance.
func (n *normal) trace(a *ir.Node) *ir.Node {
	u := n.unit
	if n.independent() {
		return n.solve(a).Sum(u.Entry)
	}
	return ir.Contract(n.solve(a.Graph.Identity(u.Entry, u.Pair)), a, u.Entry, u.Pair)
}
