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
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// shiftTarget is the error, in posterior standard deviations, that a simulated likelihood may put into a
	// mean. With the sampler's own it stays under 0.05.
	shiftTarget = 0.035
	// negligibleMode is how far below the best, in log mass, a mode is dropped. It leaves room for
	// calibration and for Laplace's error.
	negligibleMode = 25
	// maxRefocus bounds how often a likelihood is rebuilt around a mode that keeps moving.
	maxRefocus = 8
	// maxUnmeasured is how often draws are added while the likelihood's error is not finite. That mends a
	// covariance which rests on a rare outcome, and is singular without one replicate.
	maxUnmeasured = 3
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

// peak is a mode of the posterior, with the maximum of the likelihood that lies near it.
type peak struct {
	sampler.Mode
	// centre and spread are the mode and its covariance in θ; slope is ∂θ/∂x there.
	centre []float64
	spread *mat.SymDense
	slope  *mat.Dense
	// theta maximises the likelihood, and logLik is the maximum.
	theta  []float64
	logLik float64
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
		if err := l.climb(ctx, l.follow(guides, share)); !errors.Is(err, sampler.ErrNoSupport) {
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

func (l *landscape) explain(theta []float64) error {
	if !ir.Finite(theta...) {
		return errors.New("the prior cannot be evaluated at its own centre; check the arguments of the parameters' laws")
	}
	if err := l.source.Trace(theta); err != nil {
		return err
	}
	return plan.Unreliablef("the likelihood is zero or undefined at every start that was drawn from the prior, such as %s", l.Design.Model.Describe(theta))
}

func (l *landscape) modes() []sampler.Mode {
	modes := make([]sampler.Mode, len(l.peaks))
	for i, p := range l.peaks {
		modes[i] = p.Mode
	}
	return modes
}

func (l *landscape) modePoints() [][]float64 {
	points := make([][]float64, len(l.peaks))
	for i, p := range l.peaks {
		points[i] = p.X
	}
	return points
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

func (p *peak) linearise(space *prior.Space) error {
	slope, err := space.Jacobian(p.X)
	if err != nil {
		return err
	}
	p.slope = mat.NewDense(len(p.centre), len(p.X), slope)
	var product mat.Dense
	product.Product(p.slope, p.Covariance, p.slope.T())
	p.spread = mat.NewSymDense(len(p.centre), product.RawMatrix().Data)
	return nil
}

// masses returns the peaks' shares of the posterior, by Laplace's approximation.
func (l *landscape) masses() []float64 {
	masses := make([]float64, len(l.peaks))
	for i, p := range l.peaks {
		masses[i] = math.Exp(p.LogMass - l.peaks[0].LogMass)
	}
	floats.Scale(1/floats.Sum(masses), masses)
	return masses
}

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

// best returns the peak with the highest likelihood; of equals, the one with most mass.
func (l *landscape) best() *peak {
	const tie = 1e-6
	best := l.peaks[0]
	for _, p := range l.peaks {
		if p.logLik > best.logLik+tie {
			best = p
		}
	}
	return best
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
