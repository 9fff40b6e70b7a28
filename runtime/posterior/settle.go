package posterior

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// shiftTarget is the error, in posterior standard deviations, that a simulated likelihood may put into a
	// mean. With the sampler's own it stays under 0.05.
	shiftTarget = 0.035
	// maxUnmeasured is how often draws are added while the likelihood's error is not finite. That mends a
	// covariance which rests on a rare outcome, and is singular without one replicate.
	maxUnmeasured = 3
)

// settle adds draws until simulation moves the posterior by less than target standard deviations, removes
// the bias that is left, and finds the maxima.
func (l *landscape) settle(ctx context.Context, target float64) (err error) {
	l.settled = true
	if l.source.Draws() > 0 {
		draws, bias, unmeasured := l.source.Draws(), []float64(nil), 0
		l.settled, err = l.source.Settle(ctx, func() (ratio float64, err error) {
			if draws != l.source.Draws() {
				draws = l.source.Draws()
				if err := l.climb(ctx, l.modePoints()); err != nil {
					return 0, err
				}
			}
			if ratio, bias, err = l.measureError(); errors.Is(err, errUnmeasured) && unmeasured < maxUnmeasured {
				unmeasured++
				return math.MaxFloat32, nil
			}
			return ratio / target, err
		})
		if err == nil && bias == nil {
			err = errUnmeasured
		}
		if err != nil {
			return err
		}
		if l.likelihood, err = l.source.Likelihood(simulate.All); err != nil {
			return err
		}
		l.likelihood = newDebiased(l.likelihood, l.peaks[0], bias)
	}
	return l.maximise(ctx)
}

var errUnmeasured = plan.Unreliablef("the simulated likelihood rests on so few of its draws that its error cannot be measured; " +
	"add noise to the observations, or raise --budget")

// measureError sets the shifts. It returns their largest size in standard deviations, with an allowance
// for the bias, and the bias of the likelihood's gradient at the main mode.
//
// A change δℓ moves the mean of a mixture by Σ mass·(covariance·∇δℓ + (mode − mean)·δℓ).
func (l *landscape) measureError() (size float64, gradientBias []float64, err error) {
	dim, masses := l.Space.Dim, l.masses()
	mean, variance := make([]float64, dim), make([]float64, dim)
	for m, p := range l.peaks {
		floats.AddScaled(mean, masses[m], p.X)
	}
	for m, p := range l.peaks {
		for i, x := range p.X {
			variance[i] += masses[m] * (p.Covariance.At(i, i) + (x-mean[i])*(x-mean[i]))
		}
	}
	j, err := simulate.NewJackknife(simulate.Replicates, func(without int) ([]float64, error) {
		like, err := l.source.Likelihood(without)
		if err != nil {
			return nil, err
		}
		shift, mainGradient := make([]float64, dim), []float64(nil)
		for m, p := range slices.Backward(l.peaks) {
			mainGradient = make([]float64, len(p.centre))
			value, err := like.LogDensity(p.centre, mainGradient)
			if err != nil {
				return nil, err
			}
			var step mat.Dense
			step.Product(p.Covariance, p.slope.T(), mat.NewVecDense(len(mainGradient), mainGradient))
			for i := range shift {
				shift[i] += masses[m] * (step.At(i, 0) + (p.X[i]-mean[i])*value)
			}
		}
		return append(shift, mainGradient...), nil
	})
	if err != nil {
		return 0, nil, err
	}
	l.shifts = j.Deviations()
	errs, bias := j.Error(), j.Bias()
	if !ir.Finite(errs...) {
		return 0, nil, errUnmeasured
	}
	for i := range dim {
		size = max(size, math.Hypot(errs[i], bias[i]/4)/math.Sqrt(variance[i]))
	}
	return size, bias[dim:], nil
}

// debiased tilts a likelihood to cancel the bias in its gradient. The tilt levels off a few standard
// deviations from the mode, so that it leaves other modes alone.
type debiased struct {
	likelihood.Func
	centre, bias []float64
	reach        float64
}

func newDebiased(like likelihood.Func, p *peak, bias []float64) likelihood.Func {
	const deviations = 8
	b := mat.NewVecDense(len(bias), bias)
	if reach := deviations * math.Sqrt(mat.Inner(b, p.spread, b)); reach > 0 {
		return debiased{like, p.centre, bias, reach}
	}
	return like
}

func (d debiased) LogDensity(theta, grad []float64) (float64, error) {
	value, err := d.Func.LogDensity(theta, grad)
	level := math.Tanh((floats.Dot(d.bias, theta) - floats.Dot(d.bias, d.centre)) / d.reach)
	if grad != nil {
		floats.AddScaled(grad, level*level-1, d.bias)
	}
	return value - d.reach*level, err
}
