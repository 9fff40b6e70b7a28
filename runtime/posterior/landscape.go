package posterior

import (
	"context"
	"errors"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// negligibleMode is how far below the best, in log mass, a mode is dropped. It leaves room for
	// calibration and for Laplace's error.
	negligibleMode = 25
	// maxRefocus bounds how often a likelihood is rebuilt around a mode that keeps moving.
	maxRefocus = 8
)

// landscape is what is known of a posterior before drawing from it.
type landscape struct {
	*Fitter
	// isExact says that the source integrates the latents out, and is not the surrogate.
	isExact    bool
	source     source
	likelihood likelihood.Func
	peaks      []*peak // by falling mass
	// shifts are moves in x whose outer products sum to the covariance of the error that simulation puts
	// into the posterior. settled says that they are small enough.
	shifts  [][]float64
	settled bool
}

// startCount returns how many starts the search for modes gets.
func (l *landscape) startCount() int {
	if l.Design.Model.HasFunction() || l.Space.Dim > 40 {
		return 4
	}
	return 16
}

// thinned keeps fewer starts where the likelihood is costly: half if they still reach each orthant of the prior
// twice over, and a quarter if every evaluation takes a noticeable time.
func (l *landscape) thinned(starts [][]float64) ([][]float64, error) {
	const costly, veryCostly, fewDims = 1e6, 1e8, 2
	like, err := l.source.Likelihood(simulate.All)
	switch {
	case err != nil || len(starts) < l.startCount():
	case like.Cost() > veryCostly:
		starts = starts[:1+len(starts)/4]
	case like.Cost() > costly && l.Space.Dim <= fewDims:
		starts = starts[:1+len(starts)/2]
	}
	return starts, err
}

// explore finds the peaks, and makes the likelihood accurate around them.
func (l *landscape) explore(ctx context.Context) error {
	for _, step := range []func(context.Context) error{l.locate, l.recentre, l.focus} {
		if err := step(ctx); err != nil {
			return err
		}
	}
	return nil
}

// locate finds the modes, before the likelihood is made accurate around them.
func (l *landscape) locate(ctx context.Context) error {
	starts, err := l.Space.Starts(l.key("starts"), l.startCount())
	if err != nil {
		return err
	}
	centre, err := l.Space.Theta(starts[0])
	if err != nil {
		return err
	}
	if starts, err = l.source.Prepare(ctx, starts); err != nil {
		return err
	}
	guides, share, err := l.guides(ctx)
	if err != nil {
		return err
	}
	if len(guides) > 0 {
		near := l.follow(guides, share)
		if s, ok := l.source.(*integralSource); ok && share < 1 {
			if err := s.anticipate(ctx, l.peaks); err != nil {
				return err
			}
		}
		if err := l.climb(ctx, near); !errors.Is(err, sampler.ErrNoSupport) {
			return err
		}
	}
	if starts, err = l.thinned(starts); err != nil {
		return err
	}
	if err := l.climb(ctx, starts); errors.Is(err, sampler.ErrNoSupport) {
		return l.explain(centre)
	} else if err != nil {
		return err
	}
	return l.search(ctx)
}

// recentre moves to coordinates that suit functions with unknown hyperparameters, unless something
// already relies on the present ones.
func (l *landscape) recentre(ctx context.Context) error {
	if l.source.Draws() > 0 || l.approximate != nil || l.exact != nil {
		return nil
	}
	space, start, err := l.Space.Centred(l.likelihood, l.Design.Values(), l.peaks[0].X)
	if space == nil || err != nil {
		return err
	}
	l.Space, l.peaks = space, nil
	starts, err := space.Starts(l.key("starts"), l.startCount())
	if err != nil {
		return err
	}
	return l.climb(ctx, append(starts, start))
}

// focus refines the likelihood around the modes until they stay put.
func (l *landscape) focus(ctx context.Context) error {
	for range maxRefocus {
		changed, err := l.source.Focus(ctx, l.peaks)
		if err != nil {
			return err
		}
		if !changed {
			return l.settle(ctx, shiftTarget)
		}
		if err := l.climb(ctx, l.modePoints()); err != nil {
			return err
		}
	}
	return errRestless
}

var errRestless = plan.Unreliablef("the posterior keeps moving as the likelihood is refined")

// explain says why no start had a finite density. θ is the centre of the prior.
func (l *landscape) explain(theta []float64) error {
	if !ir.Finite(theta...) {
		return errors.New("the prior cannot be evaluated at its own centre; check the arguments of the parameters' laws")
	}
	if err := l.source.Trace(theta); err != nil {
		return err
	}
	return plan.Unreliablef("the likelihood is zero or undefined at every start that was drawn from the prior, such as %s", l.Design.Model.Describe(theta))
}

// climb finds the modes of the likelihood as it now is.
func (l *landscape) climb(ctx context.Context, starts [][]float64) (err error) {
	if l.likelihood, err = l.source.Likelihood(simulate.All); err != nil {
		return err
	}
	modes, err := sampler.FindModes(ctx, l.target(l.likelihood, "modes"), starts, l.modes()...)
	if err != nil {
		return err
	}
	l.peaks = nil
	for _, mode := range modes {
		if mode.LogMass < modes[0].LogMass-negligibleMode {
			break
		}
		p := &peak{Mode: mode}
		if p.centre, err = l.Space.Theta(mode.X); err != nil {
			return err
		}
		if !l.Design.Model.HasFunction() || l.source.Draws() > 0 {
			if err := p.linearise(l.Space); err != nil {
				return err
			}
		}
		l.peaks = append(l.peaks, p)
	}
	return nil
}

// maximise finds the maximum of the likelihood near each mode. A function has none, so with one among the
// parameters the mode stands in.
func (l *landscape) maximise(ctx context.Context) (err error) {
	lower, upper := l.Design.Model.Bounds()
	confined := prior.Confined{Space: l.Space, Likelihood: l.likelihood}
	for _, p := range l.peaks {
		if l.Design.Model.HasFunction() {
			p.theta = p.centre
			p.logLik, err = l.likelihood.LogDensity(p.theta, nil)
		} else {
			p.theta, p.logLik, err = sampler.Maximize(ctx, confined, p.centre, lower, upper, p.spread)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
