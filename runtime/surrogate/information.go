package surrogate

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Tolerance is the relative standard error that an information is brought to. It leaves room under
// 1% for the error of the error.
const Tolerance = 0.007

// Information is what the surrogate claims to know for each unit (V), the variance of its score under
// the true model (J), and what its estimate really knows (G = V·J⁻¹·V).
type Information struct {
	V, J, G Figure
	// Settled is false if the budget ran out before the errors met their target.
	Settled bool
}

// settledCurvature returns V, after adding draws to the moments until it is accurate.
func (s *Surrogate) settledCurvature(ctx context.Context, theta []float64) (v simulate.Jackknife, settled bool, err error) {
	settled, err = s.Settle(ctx, func() (float64, error) {
		if v, err = s.Curvature(theta); err != nil {
			return 0, err
		}
		return Figure{v.Value, v.Error()}.Shortfall(s.Draws()), nil
	})
	if err == nil && !ir.Finite(v.Value...) {
		if err = s.Trace(theta); err == nil {
			err = plan.Unreliablef("the surrogate's curvature is not finite%s", s.Model.Circumstances(theta, ""))
		}
	}
	return v, settled, err
}

// IsExact reports whether the observations are exactly normal, so that the surrogate is the likelihood.
func IsExact(d *design.Design) bool {
	for _, c := range d.Cohorts {
		if f, err := c.Unit.Forward(); err != nil || !f.Gaussian {
			return false
		}
	}
	return true
}

// Information returns V, J and G at θ, where the moments must hold.
func (s *Surrogate) Information(ctx context.Context, theta []float64) (*Information, error) {
	return s.information(ctx, theta, math.Inf(1))
}

// Calibration is Information for setting the width of a posterior, which takes half of J's relative error.
// Where heavy tails and a costly model would make 1% slow, it accepts up to 3%, and in the end stops unsettled.
func (s *Surrogate) Calibration(ctx context.Context, theta []float64) (*Information, error) {
	const someSeconds = 3e10 // operations
	return s.information(ctx, theta, someSeconds)
}

func (s *Surrogate) information(ctx context.Context, theta []float64, patience float64) (*Information, error) {
	v, settled, err := s.settledCurvature(ctx, theta)
	if err != nil {
		return nil, err
	}
	info := &Information{V: Figure{v.Corrected(), v.Error()}, Settled: settled}
	if IsExact(s.Design) {
		info.J, info.G = info.V, info.V
		return info, nil
	}
	tallies, cost := make([]*scoreTally, len(s.Cohorts)), 0.0
	for k := range tallies {
		if tallies[k], err = s.newScoreTally(k, theta); err != nil {
			return nil, err
		}
		cost += tallies[k].share() * tallies[k].cost
	}
	ofMoments, err := s.Jackknife(func(without int) ([]float64, error) {
		j := make([]float64, len(v.Value))
		for _, t := range tallies[:min(s.Draws(), len(tallies))] {
			if err := t.probe(j, without); err != nil {
				return nil, err
			}
		}
		return j, nil
	})
	if err != nil {
		return nil, err
	}
	scoring := scoring{Surrogate: s, tallies: tallies, v: info.V.Value, first: simulate.CeilPower(min(max(1e8/cost, 2048), 32768)), patience: patience / cost}
	ofDraws, settled, err := scoring.estimate(ctx)
	if err != nil {
		return nil, err
	}
	info.Settled = info.Settled && settled
	info.combine(v, ofMoments, ofDraws)
	return info, nil
}

// combine sets J and G, whose errors come from the moments and from the draws that were scored.
func (info *Information) combine(v, ofMoments, ofDraws simulate.Jackknife) {
	j := ofDraws.Value
	fromDraws := godambeOf(ofDraws, func(_ int, j []float64) ([]float64, []float64) { return info.V.Value, j })
	fromMoments := godambeOf(ofMoments, func(without int, probed []float64) ([]float64, []float64) {
		if without == simulate.All {
			return v.Value, j
		}
		moved := floats.SubTo(slices.Clone(j), probed, ofMoments.Value)
		floats.Add(moved, j)
		return v.Variants[without], moved
	})
	info.J = Figure{j, hypot(ofDraws.Error(), ofMoments.Error())}
	info.G = Figure{fromDraws.Value, hypot(fromDraws.Error(), fromMoments.Error())}
}

func hypot(a, b []float64) []float64 {
	for i := range a {
		a[i] = math.Hypot(a[i], b[i])
	}
	return a
}

// godambeOf returns G for each version of a statistic, from the V and J that parts makes of it.
func godambeOf(of simulate.Jackknife, parts func(without int, statistic []float64) (v, j []float64)) simulate.Jackknife {
	g := simulate.Jackknife{Value: Godambe(parts(simulate.All, of.Value))}
	for without, variant := range of.Variants {
		g.Variants = append(g.Variants, Godambe(parts(without, variant)))
	}
	return g
}

// Godambe returns V·J⁺·V. The pseudo-inverse gives 0 in the directions that the score does not see.
func Godambe(v, j []float64) []float64 {
	const negligible = 1e-11
	n := Side(v)
	scale, scaled := make([]float64, n), mat.NewSymDense(n, nil)
	for a := range n {
		if j[a*n+a] > 0 {
			scale[a] = 1 / math.Sqrt(j[a*n+a])
		}
		for b := range a + 1 {
			scaled.SetSym(a, b, j[a*n+b]*scale[a]*scale[b])
		}
	}
	var eigen mat.EigenSym
	var vectors, root mat.Dense
	if !eigen.Factorize(scaled, true) {
		return slices.Repeat([]float64{math.NaN()}, n*n)
	}
	eigen.VectorsTo(&vectors)
	values := eigen.Values(nil)
	vectors.Apply(func(a, k int, x float64) float64 {
		if values[k] <= negligible {
			return 0
		}
		return x * scale[a] / math.Sqrt(values[k])
	}, &vectors)
	root.Mul(mat.NewDense(n, n, v), &vectors)
	g := make([]float64, n*n)
	mat.NewDense(n, n, g).Mul(&root, root.T())
	return g
}
