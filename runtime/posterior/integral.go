package posterior

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/sampler"
)

// integralSource is the likelihood with the latents integrated out: by quadrature while that converges, and
// otherwise by simulation.
type integralSource struct {
	*exact.Integral
	fitter  *Fitter
	insists bool
	// Once it is prepared, exactly one of these is set.
	quadrature *exact.Quadrature
	sampled    *exact.Sampled
	regions    []exact.Region
}

func (s *integralSource) Method() string {
	if s.sampled != nil {
		return "likelihood: " + s.sampled.Describe()
	}
	return fmt.Sprintf("likelihood: adaptive Gauss–Hermite quadrature, about %.0f nodes a unit", s.quadrature.Nodes())
}

func (s *integralSource) Trace(theta []float64) error {
	return likelihood.Trace(s.fitter.Design, theta)
}

func (s *integralSource) Draws() int {
	if s.sampled == nil {
		return 0
	}
	return s.sampled.Draws()
}

func (s *integralSource) Everywhere() bool { return s.quadrature != nil }

func (s *integralSource) Likelihood(without int) (likelihood.Func, error) {
	if s.sampled == nil {
		return s.quadrature, nil
	}
	return s.sampled.Likelihood(without), nil
}

func (s *integralSource) Settle(ctx context.Context, shortfall func() (float64, error)) (bool, error) {
	return s.sampled.Settle(ctx, shortfall)
}

// Prepare leaves the search to quadrature, which holds everywhere. Simulation holds only near where it was
// focused, so it starts from the modes of the surrogate, or walks from the prior's centre if there is none.
func (s *integralSource) Prepare(ctx context.Context, starts [][]float64) ([][]float64, error) {
	if s.quadrature != nil {
		return starts[:(len(starts)+1)/2], nil
	}
	guide, err := s.fitter.roughSurrogate(ctx)
	if ctx.Err() != nil {
		return nil, ctx.Err()
	} else if err != nil {
		return s.walk(ctx, starts[0])
	}
	if s.regions, err = s.fitter.regionsAround(guide.peaks); err != nil {
		return nil, err
	}
	return guide.modePoints(), s.simulate(ctx)
}

// roughSurrogate returns the surrogate's landscape. Its moments are made accurate, for the check of the model, only if
// the units are short; a large covariance would take far longer than the fit that it guides.
func (f *Fitter) roughSurrogate(ctx context.Context) (l *landscape, err error) {
	const short = 32
	if f.approximate != nil || f.Design.Values() <= short*f.Design.Units() {
		l, _, err = f.explore(ctx, Surrogate)
	} else if l, err = f.newLandscape(false); err == nil {
		err = l.locate(ctx)
	}
	return l, err
}

// walk focuses and climbs in turn, as Monte Carlo EM does, and returns where that ends.
func (s *integralSource) walk(ctx context.Context, start []float64) (points [][]float64, err error) {
	const maxRounds, variance = 50, 0.01
	p := &peak{Mode: sampler.Mode{X: start, Covariance: mat.NewSymDense(len(start), nil)}}
	for i := range start {
		p.Covariance.SetSym(i, i, variance)
	}
	if p.centre, err = s.fitter.Space.Theta(start); err != nil {
		return nil, err
	}
	l := &landscape{Fitter: s.fitter, source: s, peaks: []*peak{p}}
	if s.regions, err = s.fitter.regionsAround(l.peaks); err == nil {
		err = s.simulate(ctx)
	}
	for round, moved := 0, true; err == nil && moved && round < maxRounds; round++ {
		if err = l.climb(ctx, l.modePoints()); err == nil {
			moved, err = s.Focus(ctx, l.peaks)
		}
	}
	if errors.Is(err, sampler.ErrNoSupport) {
		err = l.explain(p.centre)
	}
	return l.modePoints(), err
}

// simulate turns to simulation in the regions.
func (s *integralSource) simulate(ctx context.Context) (err error) {
	if !s.insists {
		return errNotCheap
	}
	s.quadrature = nil
	if s.sampled, err = s.Sampled(s.fitter.Pool, s.fitter.key("exact")); err == nil {
		_, err = s.sampled.Focus(ctx, s.regions)
	}
	return err
}

// orSimulate passes on what quadrature reported, unless that was a failure to converge.
func (s *integralSource) orSimulate(ctx context.Context, changed bool, err error) (bool, error) {
	if errors.Is(err, exact.ErrNoConvergence) {
		return true, s.simulate(ctx)
	}
	return changed, err
}

// anticipate refines the quadrature of many units where a mode is expected. Over so many, the value and the gradient of a
// coarse rule disagree by more than the posterior's width, and climbers would stall as if at separate modes.
func (s *integralSource) anticipate(ctx context.Context, expected []*peak) error {
	const many, apart = 1000, 12 // units, and standard deviations
	if s.quadrature.Units() < many {
		return nil
	}
	// The sample's climbers may have stalled too. Modes that truly lie apart wait for regions of their own.
	regions, err := s.fitter.regionsAround(expected)
	if err != nil || slices.ContainsFunc(regions, func(r exact.Region) bool { return regions[0].Distance(r.Centre) > apart }) {
		return err
	}
	refined := s.Quadrature(s.fitter.Pool)
	if _, err := refined.Focus(ctx, regions[:1]); err == nil { // a failure counts only at the true mode
		s.quadrature = refined
	}
	return ctx.Err()
}

func (s *integralSource) Focus(ctx context.Context, peaks []*peak) (changed bool, err error) {
	if s.regions, err = s.fitter.regionsAround(peaks); err != nil {
		return false, err
	}
	if s.sampled != nil {
		return s.sampled.Focus(ctx, s.regions)
	}
	changed, err = s.quadrature.Focus(ctx, s.regions)
	return s.orSimulate(ctx, changed, err)
}

func (s *integralSource) Cover(ctx context.Context, draws []float64) (changed bool, err error) {
	const tail = 0.02
	points := slices.Collect(slices.Chunk(draws, s.fitter.Space.Dim))
	var tails [][]float64
	for i := range min(s.fitter.Space.Dim, probedDirections) {
		slices.SortStableFunc(points, func(a, b []float64) int { return cmp.Compare(a[i], b[i]) })
		at := int(tail * float64(len(points)))
		tails = append(tails, points[at], points[len(points)-1-at])
	}
	if tails, err = s.fitter.thetas(tails); err != nil {
		return false, err
	}
	if s.sampled != nil {
		return s.sampled.Cover(ctx, tails)
	}
	changed, err = s.quadrature.Cover(ctx, tails)
	return s.orSimulate(ctx, changed, err)
}

// thetas maps points from free coordinates to θ.
func (f *Fitter) thetas(points [][]float64) (thetas [][]float64, err error) {
	thetas = make([][]float64, len(points))
	for i, x := range points {
		if thetas[i], err = f.Space.Theta(x); err != nil {
			return nil, err
		}
	}
	return thetas, nil
}

// probedDirections bounds the directions in which a likelihood's accuracy is checked.
const probedDirections = 8

// regionsAround returns a region for each peak of some mass.
func (f *Fitter) regionsAround(peaks []*peak) (regions []exact.Region, err error) {
	const depth = 12 // in log mass
	for _, p := range peaks {
		if p.LogMass < peaks[0].LogMass-depth {
			break
		}
		if err := p.linearise(f.Space); err != nil {
			return nil, err
		}
		r := exact.Region{Centre: p.centre, Scale: p.mode().SD}
		if r.Probes, err = f.thetas(p.probes()); err != nil {
			return nil, err
		}
		regions = append(regions, r)
	}
	return regions, nil
}

// probes returns points two standard deviations from the mode, in free coordinates. Where there are too many
// directions, each probe takes several at once.
func (p *peak) probes() (points [][]float64) {
	const deviations = 2
	var factor mat.Cholesky
	var root mat.TriDense
	if !factor.Factorize(p.Covariance) {
		return nil
	}
	factor.LTo(&root)
	dim := len(p.X)
	for first := range min(dim, probedDirections) {
		step := make([]float64, dim)
		for j := first; j < dim; j += probedDirections {
			floats.Add(step, mat.Col(nil, j, &root))
		}
		for _, signed := range []float64{deviations, -deviations} {
			points = append(points, floats.AddScaledTo(make([]float64, dim), p.X, signed, step))
		}
	}
	return points
}
