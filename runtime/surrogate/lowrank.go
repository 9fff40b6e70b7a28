package surrogate

import (
	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
)

// lowRank is the covariance Σ = D + L·Lᵀ, for a diagonal D and an L with few columns.
type lowRank struct {
	entry           *ir.Dim
	factor          closedform.Index
	noise, loadings *ir.Node
}

func newLowRank(entry *ir.Dim, noise, loadings *ir.Node, factor *ir.Dim) *lowRank {
	// The factors go outermost, so that kernels run along the entries.
	pair := ir.NewDim("factor'", factor.Len, ir.Direction)
	small := closedform.Index{Entry: ir.NewDim("factor", factor.Len, ir.Direction), Pair: pair}
	return &lowRank{entry, small, noise, loadings.Expand(factor).Rename(factor, small.Entry)}
}

// factorise solves with Σ through the small matrix M = I + Lᵀ·D⁻¹·L (Woodbury's identity).
func (c lowRank) factorise() (solve func(b *ir.Node) *ir.Node, logDet *ir.Node) {
	small, precision := c.factor, c.noise.Reciprocal()
	scaled := c.loadings.Mul(precision)
	m := ir.Factor(small.Outer(scaled, c.loadings, c.entry).Add(c.noise.Graph.Identity(small.Entry, small.Pair)), small.Entry, small.Pair)
	return func(b *ir.Node) *ir.Node {
		return b.Sub(ir.Contract(c.loadings, m.Solve(ir.Contract(scaled, b, c.entry)), small.Entry)).Mul(precision)
	}, m.LogDet().Add(c.noise.Log().Sum(c.entry))
}

// lowRankCurvature returns V without forming Σ. If D and L move along straight lines, the second derivative of
// log det Σ is 2 tr(∂Lᵀ·Σ⁻¹·∂L) − tr(Σ⁻¹·∂Σ·Σ⁻¹·∂Σ), which gives the last term.
func (s *slopes) lowRankCurvature(c lowRank, mean *ir.Node) *ir.Node {
	g := mean.Graph
	values, d, along := s.unit.Model.Differentiate(mean, c.noise, c.loadings)
	for i := range d {
		d[i] = d[i].Rename(along, s.along)
	}
	free := c
	free.noise, free.loadings = g.Leaf(ir.Bound, "noise", c.noise.Shape...), g.Leaf(ir.Bound, "loadings", c.loadings.Shape...)
	_, logDet := free.factorise()
	_, first := ir.Forward(ir.Substitution{free.noise: d[1], free.loadings: d[2]}, logDet)
	_, second := ir.Forward(ir.Substitution{free.noise: d[1].Rename(s.along, s.across), free.loadings: d[2].Rename(s.along, s.across)}, first[0])

	c.noise, c.loadings = values[1], values[2]
	solve, _ := c.factorise()
	column := ir.NewDim("factor", c.factor.Entry.Len, ir.Direction)
	moved := d[2].Rename(c.factor.Entry, column)
	return s.outer(d[0], solve(d[0]), c.entry).Add(s.outer(moved, solve(moved), c.entry, column)).
		Sub(ir.Substitution{free.noise: c.noise, free.loadings: c.loadings}.Of(second[0]).Times(0.5))
}
