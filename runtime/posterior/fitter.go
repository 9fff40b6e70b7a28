// Package posterior fits a model to one data set: it finds the modes, brings the Monte Carlo error of
// the likelihood under control, calibrates it if asked, and draws.
package posterior

import (
	"context"
	"errors"
	"fmt"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/surrogate"
	"github.com/hbm-lang/hbm/runtime/work"
)

// The likelihoods.
const (
	Auto       = "auto"
	Surrogate  = "surrogate"
	BvM        = "bvm"
	Calibrated = "calibrated"
	Exact      = "exact"
)

// Fitter fits one data set. Fits with different likelihoods share their work. It serves one goroutine.
type Fitter struct {
	Design *design.Design
	Space  *prior.Space
	Engine *moments.Engine
	Pool   *work.Pool
	Seed   uint64

	surrogate *surrogate.Surrogate
	// The landscapes of the surrogate and of the exact likelihood, once they have been explored.
	approximate, exact *landscape
}

// Surrogate returns the data's surrogate likelihood.
func (f *Fitter) Surrogate() (*surrogate.Surrogate, error) {
	if f.surrogate == nil {
		set, err := f.Engine.For(f.Design)
		if err != nil {
			return nil, err
		}
		f.surrogate = surrogate.New(set)
	}
	return f.surrogate, nil
}

// Resolve returns the likelihood that a name stands for: for Auto, the exact one where that is cheap.
func (f *Fitter) Resolve(name string) string {
	if name != Auto {
		return name
	}
	if unit := f.Design.Cohorts[0].Unit; likelihood.IsExplicit(unit) || f.isGaussian() {
		return Exact
	}
	return Calibrated
}

func (f *Fitter) isGaussian() bool { return surrogate.IsExact(f.Design) }

// explore returns the landscape of the likelihood that a fit is built on.
func (f *Fitter) explore(ctx context.Context, name string) (*landscape, error) {
	unit, slot, source := f.Design.Cohorts[0].Unit, &f.approximate, source(nil)
	switch explicit := likelihood.IsExplicit(unit); {
	case name != Exact || (!explicit || allNormal(unit)) && f.isGaussian():
		s, err := f.Surrogate()
		if err != nil {
			return nil, err
		}
		source = surrogateSource{s}
	case explicit:
		slot, source = &f.exact, explicitSource{f.Design}
	default:
		return nil, errors.New(`the exact likelihood of this model is not available; use likelihood = "calibrated"`)
	}
	if *slot == nil {
		l := &landscape{Fitter: f, source: source}
		if err := l.explore(ctx); err != nil {
			return nil, err
		}
		*slot = l
	}
	return *slot, nil
}

// Estimate returns the maximiser of a likelihood, which may be Auto.
func (f *Fitter) Estimate(ctx context.Context, name string) ([]float64, error) {
	l, err := f.explore(ctx, f.Resolve(name))
	if err != nil {
		return nil, err
	}
	return l.best().theta, nil
}

// target returns the posterior for a likelihood, as the samplers see it.
func (f *Fitter) target(like likelihood.Func, label string) sampler.Target {
	density := prior.Posterior{Space: f.Space, Likelihood: like}
	return sampler.Target{
		Dim: f.Space.Dim,
		New: func() sampler.Density { return density },
		Each: func(ctx context.Context, step string, n int, job func(int) ([]float64, error)) ([][]float64, error) {
			return f.Pool.Each(ctx, fmt.Sprintf("%s: %s", label, step), n, job)
		},
	}
}

func (f *Fitter) key(purpose string) uint64 { return random.Key(f.Seed, purpose) }
