// Package fisher finds the information that one unit holds about the parameters: V, J and G for the
// Gaussian surrogate, the true Fisher information I, and the efficient information where some parameters
// are functions.
//
// Where the score is explicit, I is its variance, and a few scalar latents are integrated out by quadrature.
// Otherwise the score is projected on features φ(X), which
// needs only draws: I ≥ bᵀC⁻¹b, where C = Cov φ and b = ∂E[φ]/∂θ. The bound is taken for I only
// where richer features no longer raise it, or where the information of the complete data comes down to it.
package fisher

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

const (
	// maxEntries bounds the observed values of a unit whose score is projected.
	maxEntries = 512
	// meeting is the gap between the bounds, as a share of the lower, at which they count as one.
	meeting = 0.02
	// doubtful is the share of a bound that may come from groups whose own bounds did not converge.
	doubtful = 0.1
	// scorePoints is the number of Sobol points for the inputs in each design, where only scores are needed.
	scorePoints = 2048
)

// Truth is what is known of the true information. A figure that is not known has no Value.
type Truth struct {
	Exact, Lower, Upper surrogate.Figure
	// Method says in a few words how it was found.
	Method string
	// Settled is false if the errors did not meet their target.
	Settled bool
}

// Truth returns I. It follows Surrogate, and takes what that returned, which is nil if it failed.
func (p *Population) Truth(ctx context.Context, theta []float64, info *surrogate.Information) (*Truth, error) {
	first := p.designs[0]
	scored, err := hasCompleteScore(first)
	switch {
	case err != nil:
		return nil, err
	case info != nil && surrogate.IsExact(first):
		return &Truth{Exact: info.V, Lower: info.V, Method: "equal to V, since the observations are normal", Settled: info.Settled}, nil
	case scored && len(first.Cohorts[0].Unit.Latents) == 0:
		i, settled, err := p.completeInformation(ctx, theta, maxDraws)
		return &Truth{Exact: i, Lower: i, Method: "the variance of the explicit score", Settled: settled}, err
	case p.sets == nil:
		return nil, plan.Unreliablef("the true information cannot be bounded without the moments")
	case slices.ContainsFunc(first.Cohorts, func(c *design.Cohort) bool { return c.Unit.Entry.Len > maxEntries }):
		if info == nil {
			return nil, plan.Unreliablef("the true information cannot be bounded for units of more than %d values", maxEntries)
		}
		return &Truth{Lower: info.G, Method: "at least G; the units have too many values for a closer bound", Settled: info.Settled}, nil
	}
	// Projecting is quickest where all units are alike and have few values. Otherwise quadrature is.
	var bounded *Truth
	if len(p.members()) == 1 && first.Cohorts[0].Unit.Entry.Len <= 2*maxNarrow {
		if bounded, err = p.bounds(ctx, theta, scored); err != nil || bounded.Exact.Value != nil {
			return bounded, err
		}
	}
	if t, err := p.integrated(ctx, theta); t != nil || err != nil {
		return t, err
	}
	if bounded != nil {
		return bounded, nil
	}
	return p.bounds(ctx, theta, scored)
}

// integrated returns I by quadrature over the latents, or nil if that does not suit or does not converge.
func (p *Population) integrated(ctx context.Context, theta []float64) (*Truth, error) {
	v, err := p.curvature(theta)
	if err != nil {
		return nil, err
	}
	m, err := p.newMarginal(theta, v.Value)
	if m == nil {
		return nil, err
	}
	i, settled, err := m.information(ctx)
	if i.Value == nil || err != nil {
		return nil, err
	}
	return &Truth{Exact: i, Lower: i, Method: "the curvature of the exact likelihood, by quadrature over the latents", Settled: settled}, nil
}

func hasCompleteScore(d *design.Design) (bool, error) {
	for _, c := range d.Cohorts {
		if score, err := completeScore(c.Unit); score == nil {
			return false, err
		}
	}
	return true, nil
}

// bounds projects the score. If that does not converge it tries the upper bound, where there is one.
func (p *Population) bounds(ctx context.Context, theta []float64, scored bool) (*Truth, error) {
	found, err := p.lowerBound(ctx, theta)
	if err != nil {
		return nil, err
	}
	// The replicates share the features and much of the fit, so their spread shows neither the fit's noise nor
	// what other features, or further levels, would give.
	lower := found.figure()
	lower = widened(lower, found.loss, surrogate.Scaled(flat/2, lower.Value))
	t := &Truth{Lower: lower, Method: "a lower bound, by projecting the score", Settled: found.settled}
	if found.converged || shareOf(found.doubt, t.Lower.Value) <= doubtful && shareOf(found.gain, t.Lower.Value) <= flat && slices.Max(t.Lower.Value) > 0 {
		t.Exact, t.Method = widened(t.Lower, found.gain), "the score projected on features, until richer ones added nothing"
		t.Exact.Value = floats.AddTo(found.loss, t.Lower.Value, found.loss)
		return t, nil
	}
	if !scored {
		return t, nil
	}
	upper, settled, err := p.completeInformation(ctx, theta, 32*firstDraws)
	if err != nil && !errors.Is(err, plan.ErrUnreliable) {
		return nil, err
	}
	if !settled {
		return t, nil
	}
	t.Upper = upper
	if gap := difference(upper.Value, t.Lower.Value); shareOf(gap, t.Lower.Value) <= meeting {
		floats.Scale(0.5, gap)
		t.Exact, t.Method = widened(t.Lower, gap), "the score projected on features, which met the information of the complete data"
	}
	return t, nil
}

// completeInformation returns the variance of the complete score.
func (p *Population) completeInformation(ctx context.Context, theta []float64, most int) (i surrogate.Figure, settled bool, err error) {
	tally, err := p.newScoreTally(theta, completeScore)
	if err != nil {
		return i, false, err
	}
	settled, err = refine(p.engine.Pool, firstDraws, min(affordable(tally.cost), most), func(draws int) (float64, error) {
		grams, err := tally.grams(ctx, draws)
		if err != nil {
			return 0, err
		}
		i = grams.figure()
		return i.Shortfall(draws), nil
	})
	return i, settled, err
}
