package posterior

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// minESS keeps the sampler's error in a mean under 0.03 standard deviations.
const minESS = 1250

// Fit is a posterior.
type Fit struct {
	Likelihood string
	// Estimate maximises the likelihood, and LogLik is the maximum, with its Monte Carlo error.
	Estimate            []float64
	LogLik, LogLikError float64
	// Draws are in free coordinates, except that those of BvM are in θ.
	Draws *sampler.Draws
	// Limit is the covariance of the normal limit around the estimate, or nil if there is none.
	Limit *mat.SymDense
	// Information and SpreadRatios are set by calibration. A ratio is a parameter's real standard deviation
	// over the one that the surrogate claims.
	Information  *surrogate.Information
	SpreadRatios []float64
	Warnings     []string

	landscape *landscape
	shifts    [][]float64
}

// Fit draws from the posterior for a likelihood, which may be Auto.
func (f *Fitter) Fit(ctx context.Context, name string, draws int) (*Fit, error) {
	expected := f.Resolve(name)
	if expected != Exact && expected != Surrogate && f.Design.Model.HasFunction() {
		return nil, errors.New(`a parameter that is a function has no estimate to calibrate around; use likelihood = "exact" or "surrogate"`)
	}
	fit, err := f.fitUntilCovered(ctx, name, draws)
	if expected != Exact && errors.Is(err, plan.ErrUnreliable) && !strings.Contains(err.Error(), Exact) {
		return nil, fmt.Errorf("%w%s", err, f.otherwise())
	}
	if err == nil && fit.Likelihood != expected {
		fit.warnf(`quadrature over the latents did not converge cheaply, so the likelihood is calibrated; likelihood = "exact" takes longer, and may give shorter intervals`)
	}
	return fit, err
}

// fitUntilCovered fits again for as long as the draws reach where the likelihood was not accurate.
func (f *Fitter) fitUntilCovered(ctx context.Context, name string, draws int) (*Fit, error) {
	l, name, err := f.explore(ctx, name)
	for round := 0; err == nil && round < maxRefocus; round++ {
		var fit *Fit
		if fit, err = l.fit(ctx, name, draws); err != nil || name == BvM {
			return fit, err
		}
		var changed bool
		if changed, err = l.source.Cover(ctx, fit.points()); err != nil {
			break
		} else if !changed {
			return fit, nil
		}
		if err = l.climb(ctx, l.modePoints()); err == nil {
			err = l.focus(ctx)
		}
	}
	if errors.Is(err, errNotCheap) {
		f.exact = nil
		return f.Fit(ctx, Calibrated, draws)
	}
	return nil, cmp.Or(err, errRestless)
}

// points returns the draws of all the chains, as [draw][coordinate].
func (fit *Fit) points() []float64 {
	parts := make([][]float64, len(fit.Draws.Chains))
	for i, chain := range fit.Draws.Chains {
		parts[i] = chain.X
	}
	return slices.Concat(parts...)
}

func (l *landscape) fit(ctx context.Context, name string, draws int) (fit *Fit, err error) {
	fit, like := &Fit{Likelihood: name, landscape: l}, l.likelihood
	var information []float64
	switch {
	case name == Calibrated:
		like, information, err = fit.calibrate(ctx)
	case l.Design.Model.HasFunction():
	case name == Exact:
		information, err = observedInformation(like, l.best())
	default:
		v, failure := l.surrogate.PlainCurvature(l.best().theta)
		information, err = surrogate.Scaled(float64(l.Design.Units()), v), failure
	}
	if err != nil {
		return nil, err
	}
	fit.Estimate, fit.LogLik, fit.shifts = l.best().theta, l.best().logLik, l.shifts
	fit.findLimit(information)
	if err := fit.measureLogLik(); err != nil {
		return nil, err
	}
	if name == BvM {
		return fit, fit.drawLimit(draws)
	}
	if err := fit.draw(ctx, like, draws); err != nil {
		return nil, err
	}
	if err := fit.addEmulatorShifts(); err != nil {
		return nil, err
	}
	if !l.settled {
		fit.widen()
	}
	return fit, nil
}

// Method says in a few words how the likelihood was computed.
func (fit *Fit) Method() string { return fit.landscape.source.Method() }

func (fit *Fit) warnf(format string, args ...any) {
	fit.Warnings = append(fit.Warnings, fmt.Sprintf(format, args...))
}

func (fit *Fit) calibrate(ctx context.Context) (like likelihood.Func, information []float64, err error) {
	l := fit.landscape
	like, best, err := l.calibrate(ctx, l.surrogate)
	if err != nil {
		return nil, nil, err
	}
	fit.Information, fit.SpreadRatios = best.info, spreadRatios(best.v, best.g)
	if !best.info.Settled {
		fit.warnf("the informations behind the calibration did not reach their accuracy; the error that is left has widened the intervals%s", l.otherwise())
	}
	if l.Design.Units() == 1 {
		fit.warnf("with one unit, calibration has no asymptotic warrant; check the intervals with \"run coverage\"")
	}
	v, err := l.surrogate.PlainCurvature(best.theta)
	if err != nil {
		return nil, nil, err
	}
	if information = surrogate.Scaled(float64(l.Design.Units()), v); best.flatDirection(information) == nil {
		information = surrogate.Scaled(float64(l.Design.Units()), best.info.G.Value)
	}
	return like, information, nil
}

func (fit *Fit) draw(ctx context.Context, like likelihood.Func, draws int) (err error) {
	l := fit.landscape
	target, modes := l.target(like, fit.Likelihood), l.modes()
	if fit.Likelihood == Calibrated {
		if modes, err = sampler.FindModes(ctx, target, l.modePoints(), modes...); err != nil {
			return err
		}
	}
	options := sampler.Options{Draws: draws, Key: l.key(fit.Likelihood), MinESS: minESS}
	if l.study != nil {
		options.MinESS = replicateESS
	}
	fit.Draws, err = sampler.Sample(ctx, target, modes, options)
	if errors.Is(err, sampler.ErrStuck) {
		return plan.Unreliablef("%v", err)
	}
	return err
}

// observedInformation returns minus the Hessian at the maximum, from differences of the gradient. It is
// zero if the maximum is too near the edge of the likelihood's domain.
func observedInformation(like likelihood.Func, p *peak) ([]float64, error) {
	n := len(p.theta)
	information, grad := make([]float64, n*n), make([]float64, n)
	precision := inverse(p.spread.RawSymmetric().Data)
	for i := 0; i < n && precision != nil; i++ {
		step := 0.01 / math.Sqrt(precision.At(i, i))
		for _, h := range []float64{step, -step} {
			at := slices.Clone(p.theta)
			at[i] += h
			value, err := like.LogDensity(at, grad)
			if err != nil || !ir.Finite(value) {
				return make([]float64, n*n), err
			}
			for k, g := range grad {
				information[i*n+k] -= g / (4 * h)
				information[k*n+i] -= g / (4 * h)
			}
		}
	}
	return information, nil
}
