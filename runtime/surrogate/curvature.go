package surrogate

import (
	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// slopes is a unit's surrogate with the derivatives of its moments.
type slopes struct {
	normal
	meanSlope, covSlope *ir.Node
	// along runs over θ, and across is the second index of an information.
	along, across *ir.Dim
	curvature     *ir.Node
}

type slopesKey struct{ graph *moments.Graph }

func slopesOf(u *plan.Unit, graph *moments.Graph) (*slopes, error) {
	return plan.Keep(u, slopesKey{graph}, func() (*slopes, error) {
		n := newNormal(u, graph)
		values, d, along := u.Model.Differentiate(n.mean, n.cov)
		s := &slopes{withCovariance(u, values[0], values[1]), d[0], d[1], along, ir.NewDim("parameter", along.Len, ir.Direction), nil}

		if n.lowRank != nil && u.Entry.Len > 8*n.lowRank.factor.Entry.Len {
			s.curvature = s.lowRankCurvature(*n.lowRank, n.mean)
			return s, nil
		}
		// V = ∂μᵀ·Σ⁻¹·∂μ + ½ tr(Σ⁻¹·∂Σ·Σ⁻¹·∂Σ)
		ratio := s.solve(s.covSlope)
		transposed, entries := ratio, ir.Shape{u.Entry}
		if !s.independent() {
			transposed, entries = ratio.Swap(u.Entry, u.Pair), ir.Shape{u.Entry, u.Pair}
		}
		s.curvature = s.outer(s.meanSlope, s.solve(s.meanSlope), u.Entry).Add(s.outer(ratio, transposed, entries...).Times(0.5))
		return s, nil
	})
}

// outer returns Σ a[along]·b[across] over dims.
func (s *slopes) outer(a, b *ir.Node, dims ...*ir.Dim) *ir.Node {
	return ir.Contract(a, b.Expand(s.along).Rename(s.along, s.across), dims...).Expand(s.along, s.across)
}

// score returns ∂μᵀ·w + ½ wᵀ·∂Σ·w − ½ tr(Σ⁻¹·∂Σ), where w = Σ⁻¹·(x − μ).
func (s *slopes) score(x *ir.Node) *ir.Node {
	u, w := s.unit, s.solve(s.residual(x))
	// Only the entries of θ that move Σ need a product with a matrix.
	covSlope, moving := s.covSlope, s.along
	var positions *ir.Node
	if entries := u.Model.EntriesBehind(s.cov); len(entries) > 0 && 2*len(entries) <= s.along.Len {
		moving = ir.NewDim("parameter", len(entries), ir.Direction)
		positions = x.Graph.Tabulate(moving, func(k int) float64 { return float64(entries[k]) })
		covSlope = covSlope.Take(s.along, positions)
	}
	pulled := covSlope.Mul(w)
	if !s.independent() {
		pulled = ir.Contract(covSlope, w.Rename(u.Entry, u.Pair), u.Pair)
	}
	ofSpread := ir.Contract(pulled, w, u.Entry).Sub(s.trace(covSlope)).Times(0.5)
	if positions != nil {
		ofSpread = ofSpread.Put(s.along, positions, moving)
	}
	return ir.Contract(s.meanSlope, w, u.Entry).Add(ofSpread).Expand(s.along)
}

type curvatureKey struct{ total *ir.Node }

// Curvature returns V, averaged over the units, with its error. The moments must hold at θ.
func (s *Surrogate) Curvature(theta []float64) (simulate.Jackknife, error) {
	return s.Jackknife(func(without int) ([]float64, error) { return s.curvature(theta, without) })
}

// PlainCurvature is Curvature without the error, which takes most of its time.
func (s *Surrogate) PlainCurvature(theta []float64) ([]float64, error) {
	return s.curvature(theta, simulate.All)
}

func (s *Surrogate) curvature(theta []float64, without int) ([]float64, error) {
	v := make([]float64, len(theta)*len(theta))
	for k, c := range s.Cohorts {
		sl, err := slopesOf(c.Unit, s.Sources[k].Graph())
		if err != nil {
			return nil, err
		}
		wide, table := c.ByGroup().Table(s.ByCase(k, without))
		table.Values[c.Unit.Weight] = c.Sizes()
		total := ir.Contract(wide.Of(sl.curvature), c.Unit.Weight, ir.Batch)
		program, err := plan.Keep(c.Unit, curvatureKey{total}, func() (*lanes.Program, error) { return lanes.Compile(total) })
		if err != nil {
			return nil, err
		}
		m := program.Borrow()
		m.Load(table)
		s.Model.Bind(m, theta)
		if err := m.Run(table.Count, nil); err != nil {
			return nil, err
		}
		floats.AddScaled(v, 1/float64(s.Units()), m.Output(0))
		m.Release()
	}
	return v, nil
}
