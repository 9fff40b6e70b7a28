package posterior

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// calibrated is ℓ̂ + (ℓ(θ) − ℓ̂)·δᵀGδ/δᵀVδ, with δ = θ − θ̂ from the nearest maximum (Chandler and Bate,
// "Inference for clustered data using the independence loglikelihood").
type calibrated struct {
	likelihood.Func
	anchors []anchor
}

// anchor is one maximum. Its matrices are V and G for all the units, each with a trace of the posterior's
// precision added, so that their ratio tends to 1 in a direction that the data do not inform.
type anchor struct {
	*peak
	info *surrogate.Information
	v, g []float64
}

// form returns δᵀAδ for δ = θ − θ̂.
func (a *anchor) form(matrix, theta []float64) float64 {
	total := 0.0
	for i, x := range theta {
		total += (x - a.theta[i]) * a.row(matrix, theta, i)
	}
	return total
}

// row returns entry i of Aδ.
func (a *anchor) row(matrix, theta []float64, i int) float64 {
	total := 0.0
	for k, entry := range matrix[i*len(theta):][:len(theta)] {
		total += entry * (theta[k] - a.theta[k])
	}
	return total
}

func (c calibrated) LogDensity(theta, grad []float64) (float64, error) {
	value, err := c.Func.LogDensity(theta, grad)
	a := &c.anchors[0]
	claimed := a.form(a.v, theta)
	for i := 1; i < len(c.anchors); i++ {
		if other := c.anchors[i].form(c.anchors[i].v, theta); other < claimed {
			a, claimed = &c.anchors[i], other
		}
	}
	if claimed == 0 || err != nil {
		return value, err
	}
	ratio, drop := a.form(a.g, theta)/claimed, value-a.logLik
	for i := range grad {
		grad[i] = ratio*grad[i] + 2*drop*(a.row(a.g, theta, i)-ratio*a.row(a.v, theta, i))/claimed
	}
	return a.logLik + ratio*drop, nil
}

const (
	// uninformed is the share of the posterior's precision below which the data say nothing in a direction.
	uninformed = 1e-4
	// towardsMode is how far from the maximum to the mode V and J are taken, where they vanish at the maximum.
	towardsMode = 0.05
)

// anchorAt finds V and G at a peak. Where they vanish, as at a spread of 0, it takes the limit of their
// ratio on the way to the posterior's mode.
func (l *landscape) anchorAt(ctx context.Context, s *surrogate.Surrogate, p *peak) (anchor, error) {
	units, at := float64(s.Units()), p.theta
	v, err := s.PlainCurvature(at)
	if err != nil {
		return anchor{}, err
	}
	if p.flatDirection(surrogate.Scaled(units, v)) != nil {
		at = floats.ScaleTo(make([]float64, len(at)), 1-towardsMode, at)
		floats.AddScaled(at, towardsMode, p.centre)
	}
	a := anchor{peak: p}
	if a.info, err = l.information(ctx, at); err != nil {
		return a, err
	}
	a.v, a.g = surrogate.Scaled(units, a.info.V.Value), surrogate.Scaled(units, a.info.G.Value)
	if !a.info.Settled {
		// The error that is left goes into the intervals. With heavy tails J is more often too low than too high.
		floats.Scale(1/(1+2*min(a.info.J.Shortfall(0)*surrogate.Tolerance, 1)), a.g)
	}
	for i := range at {
		trace := uninformed * uninformed / p.spread.At(i, i)
		a.v[i*len(at)+i] += trace
		a.g[i*len(at)+i] += trace
	}
	return a, nil
}

// calibrate returns the calibrated likelihood, and the anchor of the best peak.
func (l *landscape) calibrate(ctx context.Context, s *surrogate.Surrogate) (c calibrated, best *anchor, err error) {
	draws, narrowest := l.source.Draws(), 1.0
	for _, p := range l.peaks {
		a, err := l.anchorAt(ctx, s, p)
		if err != nil {
			return c, nil, err
		}
		c.anchors = append(c.anchors, a)
	}
	for _, ratio := range spreadRatios(c.anchors[0].v, c.anchors[0].g) {
		narrowest = math.Min(narrowest, max(ratio, 0.1))
	}
	// More draws have moved the maxima, or a narrower posterior needs more.
	if draws > 0 && (draws != s.Draws() || narrowest < 0.9) {
		before := c.anchors
		if err := l.climb(ctx, l.modePoints()); err != nil {
			return c, nil, err
		}
		if err := l.settle(ctx, narrowest*shiftTarget); err != nil {
			return c, nil, err
		}
		c.anchors = nil
		for _, p := range l.peaks {
			nearest := before[0]
			for _, a := range before {
				if a.form(a.v, p.theta) < nearest.form(nearest.v, p.theta) {
					nearest = a
				}
			}
			c.anchors = append(c.anchors, anchor{p, nearest.info, nearest.v, nearest.g})
		}
	}
	c.Func = l.likelihood
	for i, a := range c.anchors {
		if a.peak == l.best() {
			best = &c.anchors[i]
		}
	}
	return c, best, nil
}

// spreadRatios returns each parameter's standard deviation under G over that under V, or 1 if there is none.
func spreadRatios(v, g []float64) []float64 {
	claimed, actual := inverse(v), inverse(g)
	ratios := make([]float64, surrogate.Side(v))
	for i := range ratios {
		if ratios[i] = 1; claimed != nil && actual != nil {
			ratios[i] = math.Sqrt(actual.At(i, i) / claimed.At(i, i))
		}
	}
	return ratios
}

// inverse returns nil for a matrix that is not positive definite.
func inverse(square []float64) *mat.SymDense {
	var factor mat.Cholesky
	var result mat.SymDense
	if !factor.Factorize(mat.NewSymDense(surrogate.Side(square), square)) {
		return nil
	}
	_ = factor.InverseTo(&result) // it objects to unequal scales, which do no harm
	return &result
}
