package posterior

import (
	"context"
	"errors"
	"slices"

	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/emulate"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// replicateESS is the effective draws that a replicate needs. Their error lowers the coverage of a 95% interval by
// about 0.002.
const replicateESS = 400

// Study fits many data sets that are drawn at one truth. A pilot fit brings the moments to their accuracy
// once, and the replicates share them. It is safe for concurrent use.
type Study struct {
	pilot  *Fitter
	charts []*chart
	// Warnings holds what the sharing could not do to full accuracy.
	Warnings []string
}

// NewStudy returns the study that follows the pilot fits, which must be those of one Fitter.
func NewStudy(ctx context.Context, pilots []*Fit, truth []float64) (*Study, error) {
	f := pilots[0].landscape.Fitter
	s := &Study{pilot: f}
	if f.approximate == nil {
		return s, nil
	}
	err := s.widen(ctx, pilots, truth)
	if err != nil {
		return nil, err
	}
	if i := slices.IndexFunc(pilots, func(fit *Fit) bool { return fit.Likelihood == Calibrated }); i >= 0 && !surrogate.IsExact(f.Design) {
		err = s.chart(ctx, pilots[i], truth)
	}
	return s, err
}

// widen makes the moments accurate wherever a replicate's posterior may reach: around the truth, twice as
// far as the pilot's draws lie from their estimate.
func (s *Study) widen(ctx context.Context, pilots []*Fit, truth []float64) error {
	f := s.pilot
	lower, upper := f.Design.Model.Bounds()
	var reach [][]float64
	for _, fit := range pilots {
		if fit.landscape != f.approximate || fit.Likelihood == BvM || f.surrogate.Draws() == 0 {
			continue
		}
		for _, x := range emulate.Extremes(slices.Collect(slices.Chunk(fit.points(), f.Space.Dim))) {
			theta, err := f.Space.Theta(x)
			if err != nil {
				return err
			}
			for i, t := range theta {
				// Stop short of a bound, where the model may fail.
				theta[i] = min(max(truth[i]+2*(t-fit.Estimate[i]), (t+3*lower[i])/4), (t+3*upper[i])/4)
			}
			reach = append(reach, theta)
		}
	}
	if len(reach) == 0 {
		return nil
	}
	return f.widenTo(ctx, reach)
}

// Replicate returns a function that fits one data set, like [Fitter.Fit]. It serves one goroutine. A data set
// that the shared moments do not hold for is fitted on its own.
func (s *Study) Replicate(d *design.Design, seed uint64) func(ctx context.Context, name string, draws int) (*Fit, error) {
	pool := s.pilot.Pool.Inner()
	alone := &Fitter{Design: d, Space: s.pilot.Space, Pool: pool, Seed: seed, Engine: &moments.Engine{Pool: pool, Seed: seed, Method: moments.Auto}, study: s}
	if s.pilot.approximate == nil || alone.surrogateIsExact() {
		return alone.FitEach()
	}
	set, applies := s.pilot.surrogate.For(d)
	if !applies {
		return alone.Fit
	}
	// Fixed draws keep the shared moments from being refined.
	set.Engine = &moments.Engine{Pool: pool, Seed: seed, Method: moments.Auto, Draws: max(set.Draws(), 1)}
	sharing := *alone
	sharing.shares, sharing.surrogate = true, surrogate.New(set)
	return func(ctx context.Context, name string, draws int) (*Fit, error) {
		fit, err := sharing.Fit(ctx, name, draws)
		if errors.Is(err, errBeyondStudy) {
			return alone.Fit(ctx, name, draws)
		}
		return fit, err
	}
}

// FitEach returns Fit for a study's several likelihoods. Where the surrogate is exact, all but the limit give one
// posterior, which is fitted once.
func (f *Fitter) FitEach() func(ctx context.Context, name string, draws int) (*Fit, error) {
	if !f.surrogateIsExact() {
		return f.Fit
	}
	var fit *Fit
	return func(ctx context.Context, name string, draws int) (_ *Fit, err error) {
		if name == BvM {
			return f.Fit(ctx, name, draws)
		} else if fit == nil {
			if fit, err = f.Fit(ctx, Exact, draws); err != nil {
				return nil, err
			}
		}
		named := *fit
		named.Likelihood = f.Resolve(name)
		return &named, nil
	}
}

var errBeyondStudy = errors.New("the posterior reaches beyond the shared moments")

// sharedSource is a surrogate whose moments a study has settled.
type sharedSource struct {
	source
	fitter *Fitter
}

func (sharedSource) Focus(context.Context, []*peak) (bool, error) { return false, nil }
func (sharedSource) Draws() int                                   { return 0 }

func (sharedSource) Prepare(_ context.Context, starts [][]float64) ([][]float64, error) {
	return starts, nil
}

func (s sharedSource) Cover(ctx context.Context, draws []float64) (bool, error) {
	if !s.fitter.study.pilot.surrogate.Emulated() {
		return false, nil
	}
	for _, x := range emulate.Extremes(slices.Collect(slices.Chunk(draws, s.fitter.Space.Dim))) {
		theta, err := s.fitter.Space.Theta(x)
		if err != nil {
			return false, err
		}
		if s.fitter.surrogate.Holds(ctx, theta) != nil {
			return false, errBeyondStudy
		}
	}
	return false, nil
}
