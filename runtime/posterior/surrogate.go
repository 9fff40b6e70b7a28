package posterior

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/runtime/emulate"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// surrogateSource is the Gaussian surrogate.
type surrogateSource struct {
	*surrogate.Surrogate
	fitter *Fitter

	peaks []*peak // of the last Focus
	// drawn holds points in free coordinates that posteriors have reached, and widened the θ given to widenTo.
	drawn, widened [][]float64
	gridMoves      *GridMoves
}

func (f *Fitter) newSurrogateSource() (source, error) {
	s, err := f.ensureSurrogate()
	return &surrogateSource{Surrogate: s, fitter: f}, err
}

func (s *surrogateSource) Method() string {
	_, description := s.Set.Method()
	return "moments: " + description
}

func (s *surrogateSource) Prepare(ctx context.Context, starts [][]float64) ([][]float64, error) {
	centre, err := s.fitter.Space.Theta(starts[0])
	if err == nil {
		err = s.Begin(ctx, centre)
	}
	if err != nil || s.Global() {
		return starts, err
	}
	starts, modes, err := s.search(ctx, starts)
	if err != nil {
		return nil, err
	}
	if len(modes) == 0 {
		return nil, s.explain(ctx, centre)
	}
	_, err = s.Emulate(ctx, modes)
	return starts, err
}

// explain says why the search found no mode.
func (s *surrogateSource) explain(ctx context.Context, theta []float64) (err error) {
	if _, err = s.Set.Focus(ctx, theta); err == nil {
		err = s.Trace(theta)
	}
	if err == nil {
		err = plan.Unreliablef("the simulated likelihood is undefined at every start that was drawn from the prior, such as %s", s.Model.Describe(theta))
	}
	return err
}

func (s *surrogateSource) Likelihood(without int) (likelihood.Func, error) {
	return s.Surrogate.Likelihood(without)
}

func (s *surrogateSource) Everywhere() bool { return s.Global() && !s.Emulated() }

func (s *surrogateSource) Focus(ctx context.Context, peaks []*peak) (changed bool, err error) {
	s.peaks = peaks
	if changed, err = s.CheckRules(ctx, append([][]float64{peaks[0].centre}, emulate.Extremes(s.widened)...)); err != nil || s.Everywhere() {
		return changed, err
	}
	if s.Model.HasFunction() && peaks[0].spread == nil {
		return false, plan.Unreliablef("quadrature over the latents does not converge, and the moments cannot be emulated over a function")
	}
	modes := make([]moments.Mode, len(peaks))
	for i, p := range peaks {
		modes[i] = p.mode()
	}
	if !s.Global() {
		return s.Emulate(ctx, modes)
	}
	sites, err := s.sites(ctx)
	if err != nil {
		return false, err
	}
	moved, err := s.Emulate(ctx, modes)
	if err != nil {
		return false, err
	}
	refined, err := s.Set.Cover(ctx, sites)
	return changed || moved || refined, err
}

func (s *surrogateSource) Cover(ctx context.Context, draws []float64) (bool, error) {
	const kept = 256
	if !s.Emulated() {
		return false, nil
	}
	points := slices.Collect(slices.Chunk(draws, s.fitter.Space.Dim))
	for i := 0; i < len(points); i += max(len(points)/kept, 1) {
		s.drawn = append(s.drawn, points[i])
	}
	s.drawn = append(s.drawn, emulate.Extremes(points)...)
	sites, err := s.sites(ctx)
	if err != nil {
		return false, err
	}
	return s.Set.Cover(ctx, sites)
}

// Settle also asks that simulation leave the posterior's width alone. The inverse of an estimated covariance is
// too large, and noise in the slopes passes for information; neither need move the mode.
func (s *surrogateSource) Settle(ctx context.Context, shortfall func() (float64, error)) (bool, error) {
	reached, err := s.Set.Settle(ctx, func() (float64, error) {
		ofMean, err := shortfall()
		if err != nil || ofMean > 1 {
			return ofMean, err
		}
		return s.widthShortfall()
	})
	return reached && !s.Rough(), err
}

// widthError is the relative error that simulation may put into a posterior standard deviation.
const widthError = 0.015

// widthShortfall returns the largest bias or error of a posterior standard deviation, over its target.
func (s *surrogateSource) widthShortfall() (float64, error) {
	const biasTarget = 0.01
	if s.Draws() == 0 || s.Model.HasFunction() {
		return 0, nil
	}
	p, n := s.peaks[0], len(s.peaks[0].centre)
	v, err := s.Curvature(p.centre)
	if err != nil {
		return 0, err
	}
	// A change δV moves the covariance S by −S·N·δV·S.
	widths, _ := simulate.NewJackknife(len(v.Variants), func(without int) ([]float64, error) {
		curvature, changes := v.Value, make([]float64, n)
		if without != simulate.All {
			curvature = v.Variants[without]
		}
		var moved mat.Dense
		moved.Product(p.spread, mat.NewDense(n, n, curvature), p.spread)
		for i := range changes {
			changes[i] = float64(s.Units()) * moved.At(i, i) / (2 * p.spread.At(i, i))
		}
		return changes, nil
	})
	worst, errs := 0.0, widths.Error()
	for i, bias := range widths.Bias() {
		// The bias falls as 1/draws, and Settle expects an error that falls more slowly.
		if ratio := max(math.Sqrt(math.Abs(bias)/biasTarget), errs[i]/widthError); ratio > worst {
			worst = ratio
		}
	}
	return worst, nil
}
