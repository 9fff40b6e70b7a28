package fisher

import (
	"context"
	"errors"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	// maxNormals is the most normals behind the latents for which quadrature beats projecting.
	maxNormals = 3
	// setUnits is the size of a simulated data set. Their number runs from firstSets to maxSets.
	setUnits, firstSets, maxSets = 256, 32, 1 << 10
	// The steps in θ, in units of V^(−½), for differencing the gradient and for checking the quadrature.
	slopeStep, probeStep = 0.02, 0.6
	// ruleError is the share of I that the quadrature may miss. Its tolerance is for a whole data set, so
	// smaller sets would miss more.
	ruleError = 0.002
)

// marginal finds I as the mean curvature of the exact log-likelihood, on small simulated data sets whose
// latents are integrated out by adaptive quadrature.
type marginal struct {
	*Population
	theta, steps []float64
	region       exact.Region
	pilot        *exact.Quadrature
}

// newMarginal returns nil unless the latents are few and smooth, and θ is inside its bounds.
func (p *Population) newMarginal(theta, curvature []float64) (*marginal, error) {
	first, d := p.designs[0], len(theta)
	for _, c := range first.Cohorts {
		f, err := c.Unit.Forward()
		if err != nil || !allRegular(c.Unit, f.Latents) || !isSmooth(c.Unit, f, maxNormals) {
			return nil, err
		}
	}
	m := &marginal{Population: p, theta: theta, steps: make([]float64, d), region: exact.Region{Centre: theta}}
	lower, upper := p.model.Bounds()
	for k, x := range theta {
		if m.steps[k] = slopeStep * min(spreadOf(curvature, theta, k), x-lower[k], upper[k]-x); m.steps[k] <= 0 {
			return nil, nil
		}
		probe := slices.Clone(theta)
		probe[k] += m.steps[k] * probeStep / slopeStep
		m.region.Scale, m.region.Probes = append(m.region.Scale, probe[k]-x), append(m.region.Probes, probe)
	}
	return m, nil
}

// information adds data sets until I is accurate. The figure has no Value if quadrature fails.
func (m *marginal) information(ctx context.Context) (i surrogate.Figure, settled bool, err error) {
	var sets repeats
	first := max(firstSets, simulate.CeilPower(8*float64(len(m.theta))))
	settled, err = refine(m.engine.Pool, first, maxSets, func(count int) (float64, error) {
		if m.pilot == nil {
			if m.pilot, err = m.quadrature(ctx, -1, m.engine.Pool); err != nil {
				return 0, err
			}
			if _, err := m.pilot.Focus(ctx, []exact.Region{m.region}); err != nil {
				return 0, err
			}
		}
		done := len(sets)
		more, err := m.engine.Pool.Each(ctx, "true information", count-done, func(k int) ([]float64, error) { return m.differentiate(ctx, done+k) })
		if err != nil {
			return 0, err
		}
		sets = append(sets, more...)
		i = curvatureGivenScores(sets, len(m.theta))
		return i.Shortfall(count * setUnits), nil
	})
	if errors.Is(err, exact.ErrNoConvergence) {
		return surrogate.Figure{}, false, nil
	}
	if err != nil {
		return i, false, err
	}
	return widened(i, surrogate.Scaled(ruleError, i.Value)), settled, nil
}

// quadrature returns the likelihood of a simulated data set, not yet focused.
func (m *marginal) quadrature(ctx context.Context, set int, pool *work.Pool) (*exact.Quadrature, error) {
	units, err := m.simulated(ctx, random.Key(m.engine.Seed, "information", uint64(set)))
	if err != nil {
		return nil, err
	}
	integral, err := exact.New(units)
	if err != nil || !integral.SuitsQuadrature() {
		return nil, errors.Join(err, exact.ErrNoConvergence)
	}
	return integral.Quadrature(pool), nil
}

// differentiate returns the score of one data set, and then its curvature, both for each unit.
func (m *marginal) differentiate(ctx context.Context, set int) ([]float64, error) {
	rule, err := m.quadrature(ctx, set, m.engine.Pool.Inner())
	if err == nil {
		err = rule.Follow(ctx, m.pilot)
	}
	if err != nil {
		return nil, err
	}
	d := len(m.theta)
	out, gradient := make([]float64, d+d*d), make([]float64, d)
	for k, step := range m.steps {
		for _, move := range []float64{step, -step} {
			moved := slices.Clone(m.theta)
			moved[k] += move
			value, err := rule.LogDensity(moved, gradient)
			if err != nil {
				return nil, err
			}
			if !ir.Finite(value, floats.Sum(gradient)) {
				return nil, exact.ErrNoConvergence
			}
			floats.AddScaled(out[:d], 0.5/float64(d), gradient)
			for j, slope := range gradient {
				out[d+k*d+j] -= slope / (4 * move)
				out[d+j*d+k] -= slope / (4 * move)
			}
		}
	}
	floats.Scale(1/float64(rule.Units()), out)
	return out, nil
}

// simulated draws a data set from the population.
func (m *marginal) simulated(ctx context.Context, key uint64) (*design.Design, error) {
	layout := m.layout
	layout.Units = setUnits
	switch base := layout.Base; {
	case base == nil:
	case base.Units() <= setUnits:
		layout.Units -= setUnits % base.Units()
	default:
		layout.Base = base.Sample(setUnits, key)
	}
	d, err := layout.Design(m.model, key, true)
	if err != nil {
		return nil, err
	}
	return simulate.Observe(ctx, m.engine.Pool.Inner(), d, m.theta, key)
}

// curvatureGivenScores averages the curvatures, less what the scores explain of them: the intercept of a
// regression on the scores, whose mean is known to be 0. That removes most of the noise.
func curvatureGivenScores(sets repeats, d int) surrogate.Figure {
	n, mean := len(sets), sets.mean()
	scores := make([]float64, d*n)
	for i, set := range sets {
		for k := range d {
			scores[k*n+i] = set[k] - mean[k]
		}
	}
	root := factor(dots(scores, scores, n), d, nil)
	rest, pulled := newRepeats(n, d*d), make([]float64, d)
	for entry := range d * d {
		clear(pulled)
		for i, set := range sets {
			for k := range d {
				pulled[k] += scores[k*n+i] * set[d+entry]
			}
		}
		root.solve(pulled)
		root.solveTransposed(pulled)
		for i, set := range sets {
			rest[i][entry] = set[d+entry] - floats.Dot(pulled, set[:d])
		}
	}
	i := rest.figure()
	floats.Scale(float64(n)/float64(n-d), i.Error) // for the fitted slopes
	return i
}
