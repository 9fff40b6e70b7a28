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

	// insists says that the exact likelihood may be costly: it was asked for by name, or a function leaves no other.
	insists bool
	// study is set if the fit is a replicate, and shares says that it takes its moments from there.
	study     *Study
	shares    bool
	surrogate *surrogate.Surrogate
	// The landscapes of the surrogate and of the exact likelihood, once they have been explored.
	approximate, exact *landscape
}

// ensureSurrogate returns the data's surrogate likelihood, which it builds on first use.
func (f *Fitter) ensureSurrogate() (*surrogate.Surrogate, error) {
	if f.surrogate == nil {
		set, err := f.Engine.For(f.Design)
		if err != nil {
			return nil, err
		}
		f.surrogate = surrogate.New(set)
	}
	return f.surrogate, nil
}

// SurrogateAt returns the surrogate with moments that hold at θ, or nil if they would have to be simulated
// for the purpose, or cannot be found.
func (f *Fitter) SurrogateAt(ctx context.Context, theta []float64) *surrogate.Surrogate {
	if f.approximate != nil {
		return f.surrogate
	}
	s, err := f.ensureSurrogate()
	if err != nil {
		return nil
	}
	if method, _ := s.Method(); method != moments.Exact && method != moments.Quadrature {
		return nil
	}
	if _, err := s.Focus(ctx, theta); err != nil {
		return nil
	}
	return s
}

// errNotCheap is how an exact likelihood that Auto chose says that it turned out to be costly.
var errNotCheap = errors.New("the exact likelihood is not cheap")

// explore returns the landscape that a fit is built on, and the likelihood that the name stands for.
func (f *Fitter) explore(ctx context.Context, asked string) (l *landscape, name string, err error) {
	name, f.insists = f.Resolve(asked), asked == Exact || f.Design.Model.HasFunction()
	slot := f.landscapeOf(name == Exact && !f.surrogateIsExact())
	if *slot != nil {
		return *slot, name, nil
	}
	if l, err = f.newLandscape(slot == &f.exact); err == nil {
		err = l.explore(ctx)
	}
	if errors.Is(err, errNotCheap) {
		return f.explore(ctx, Calibrated)
	} else if err == nil {
		*slot = l
	}
	return l, name, err
}

func (f *Fitter) landscapeOf(isExact bool) **landscape {
	if isExact {
		return &f.exact
	}
	return &f.approximate
}

func (f *Fitter) newLandscape(isExact bool) (l *landscape, err error) {
	l = &landscape{Fitter: f, isExact: isExact}
	if isExact {
		l.source, err = f.newExactSource()
	} else if l.source, err = f.newSurrogateSource(); f.shares {
		l.source = sharedSource{l.source, f}
	}
	return l, err
}

// Estimate returns the maximiser of a likelihood, which may be Auto.
func (f *Fitter) Estimate(ctx context.Context, name string) ([]float64, error) {
	l, _, err := f.explore(ctx, name)
	if err != nil {
		return nil, err
	}
	return l.best().theta, nil
}

// target returns the posterior for a likelihood, as the samplers see it.
func (f *Fitter) target(like likelihood.Func, label string) sampler.Target {
	density := prior.Posterior{Space: f.Space, Likelihood: like}
	return sampler.Target{
		Dim:    f.Space.Dim,
		Cost:   like.Cost(),
		InTime: func() bool { return f.Pool.Affords(0) },
		New:    func() sampler.Density { return density },
		Each: func(ctx context.Context, step string, n int, job func(int) ([]float64, error)) ([][]float64, error) {
			return f.Pool.Each(ctx, fmt.Sprintf("%s: %s", label, step), n, job)
		},
	}
}

func (f *Fitter) key(purpose string) uint64 { return random.Key(f.Seed, purpose) }
