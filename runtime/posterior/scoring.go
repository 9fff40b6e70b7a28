package posterior

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// scoring finds the modes of a surrogate whose moments must be simulated at each θ. Scouts climb by Fisher
// scoring, all on the same few draws, in rounds so that none depends on the timing of another.
type scoring struct {
	*surrogateSource
	effort int
	// scale is the prior's spread in each coordinate.
	scale []float64
	// blur is the variance of the error that the few draws put into a mode, in the posterior's variances.
	blur float64
}

// scout is one start on its way up.
type scout struct {
	x          []float64
	value      float64
	covariance *mat.SymDense
	precision  *mat.SymDense
	// step is the scoring step, and gain the rise that it promises. reach bounds it, in the prior's spreads.
	step        []float64
	gain, reach float64
	failures    int
}

const (
	scoringRounds = 40
	// A scout has arrived when it expects to gain next to nothing, or after several steps in a row that lost.
	arrivedGain, arrivedFailures = 0.05, 4
)

func (sc *scout) arrived() bool { return sc.gain < arrivedGain || sc.failures >= arrivedFailures }

// search returns the modes, the highest first, in free coordinates and in θ. There are none if the model fails
// at every start.
func (s *surrogateSource) search(ctx context.Context, starts [][]float64) (points [][]float64, modes []moments.Mode, err error) {
	const maxEffort = 64
	var scouts []*scout
	for effort := 1; effort <= maxEffort && len(scouts) == 0; effort *= 8 {
		search := &scoring{surrogateSource: s, effort: effort, scale: spreadOf(starts)}
		if scouts, err = search.run(ctx, starts); err != nil {
			return nil, nil, err
		}
	}
	for _, sc := range scouts {
		p := &peak{}
		p.X, p.Covariance = sc.x, sc.covariance
		if p.centre, err = s.fitter.Space.Theta(sc.x); err == nil {
			err = p.linearise(s.fitter.Space)
		}
		if err != nil {
			return nil, nil, err
		}
		points, modes = append(points, sc.x), append(modes, p.mode())
	}
	return points, modes, nil
}

// spreadOf returns each coordinate's standard deviation, judged by its quartiles.
func spreadOf(points [][]float64) []float64 {
	spread, column := make([]float64, len(points[0])), make([]float64, len(points))
	for i := range spread {
		for k, x := range points {
			column[k] = x[i]
		}
		slices.Sort(column)
		spread[i] = cmp.Or((stat.Quantile(0.75, stat.Empirical, column, nil)-stat.Quantile(0.25, stat.Empirical, column, nil))/1.35, 1)
	}
	return spread
}

func (s *scoring) run(ctx context.Context, starts [][]float64) (scouts []*scout, err error) {
	if err := s.warm(ctx, starts[0]); err != nil {
		return nil, err
	}
	for _, x := range starts {
		// The first step is a nudge, since the centre of a symmetric model is a stationary point.
		scouts = append(scouts, &scout{x: x, value: math.Inf(-1), step: floats.ScaleTo(make([]float64, len(s.scale)), 0.01, s.scale), gain: math.Inf(1), reach: 1})
	}
	for round := range scoringRounds {
		climbing := slices.DeleteFunc(slices.Clone(scouts), (*scout).arrived)
		if len(climbing) == 0 {
			break
		}
		results, err := s.fitter.Pool.Each(ctx, "finding modes", len(climbing), func(i int) ([]float64, error) {
			return s.evaluate(ctx, s.trial(climbing[i]))
		})
		if err != nil {
			return nil, err
		}
		for i, sc := range climbing {
			s.advance(sc, results[i])
		}
		scouts = s.prune(scouts, round)
	}
	return scouts, nil
}

// warm sets the blur, and has the data summarised before several scouts need that at once.
func (s *scoring) warm(ctx context.Context, x []float64) error {
	theta, err := s.fitter.Space.Theta(x)
	if err != nil {
		return err
	}
	rough := *s.Surrogate
	var draws int
	if rough.Set, draws, err = s.Sketch(ctx, theta, s.effort); err != nil {
		return err
	}
	s.blur = float64(s.Units()) / float64(draws)
	_, err = rough.Likelihood(simulate.All)
	return err
}

// length returns that of a step, in the prior's spreads.
func (s *scoring) length(step []float64) float64 {
	return floats.Norm(floats.DivTo(make([]float64, len(step)), step, s.scale), math.Inf(1))
}

// trial returns the point that a scout tries next.
func (s *scoring) trial(sc *scout) []float64 {
	return floats.AddScaledTo(make([]float64, len(sc.x)), sc.x, min(1, sc.reach/s.length(sc.step)), sc.step)
}

// evaluate returns the log posterior at x, its gradient, and the information of the data in free coordinates.
func (s *scoring) evaluate(ctx context.Context, x []float64) ([]float64, error) {
	space, rough := s.fitter.Space, *s.Surrogate
	theta, err := space.Theta(x)
	if err != nil {
		return nil, err
	}
	if rough.Set, _, err = s.Sketch(ctx, theta, s.effort); err != nil {
		return nil, err
	}
	like, err := rough.Likelihood(simulate.All)
	if err != nil {
		return nil, err
	}
	result := make([]float64, 1+len(x))
	if result[0], err = (prior.Posterior{Space: space, Likelihood: like}).LogDensity(x, result[1:]); err != nil {
		return nil, err
	}
	v, err := rough.Curvature(theta)
	if err != nil {
		return nil, err
	}
	jacobian, err := space.Jacobian(x)
	if err != nil {
		return nil, err
	}
	var information mat.Dense
	slope := mat.NewDense(len(theta), len(x), jacobian)
	information.Product(slope.T(), mat.NewDense(len(theta), len(theta), surrogate.Scaled(float64(s.Units()), v.Value)), slope)
	return append(result, information.RawMatrix().Data...), nil
}

// advance moves a scout to its trial point if that is higher, and otherwise shortens its reach.
func (s *scoring) advance(sc *scout, result []float64) {
	n, taken := len(sc.x), min(sc.reach, s.length(sc.step))
	value, gradient, precision := result[0], mat.NewVecDense(n, result[1:][:n]), result[1+n:]
	for i, scale := range s.scale {
		precision[i*n+i] += 1 / (scale * scale)
	}
	covariance := inverse(precision)
	if !ir.Finite(result...) || value <= sc.value || covariance == nil {
		sc.reach, sc.failures = taken/3, sc.failures+1
		return
	}
	var step mat.VecDense
	step.MulVec(covariance, gradient)
	*sc = scout{
		x: s.trial(sc), value: value, covariance: covariance, precision: mat.NewSymDense(n, precision),
		step: step.RawVector().Data, gain: mat.Dot(&step, gradient) / 2, reach: max(sc.reach, 2*taken),
	}
}

// prune sorts the scouts, the highest first. It drops those that failed at their start, those that are at or
// about to reach a higher one, and those that stall too far below to matter even with more draws.
func (s *scoring) prune(scouts []*scout, round int) (kept []*scout) {
	const grace, optimism = 3, 10
	slices.SortStableFunc(scouts, func(a, b *scout) int { return cmp.Compare(b.value, a.value) })
	length := float64(s.Cohorts[len(s.Cohorts)-1].Unit.Entry.Len)
	margin := 2*negligibleMode + 2*s.blur*length*(length+3)
	for _, sc := range scouts {
		near := func(higher *scout) bool {
			return s.reaches(higher, sc.x) || !sc.arrived() && s.reaches(higher, s.trial(sc))
		}
		hope := sc.value
		if !sc.arrived() {
			hope += optimism * sc.gain
		}
		if sc.covariance != nil && !slices.ContainsFunc(kept, near) && (round < grace && !sc.arrived() || hope > scouts[0].value-margin) {
			kept = append(kept, sc)
		}
	}
	return kept
}

// reaches reports whether x is within the error of a scout's position, and near it as the prior sees things.
func (s *scoring) reaches(sc *scout, x []float64) bool {
	const near = 0.5
	gap := floats.SubTo(make([]float64, len(x)), x, sc.x)
	d := mat.NewVecDense(len(gap), gap)
	return mat.Inner(d, sc.precision, d) < float64(1+len(x))*(1+s.blur) && s.length(gap) < near
}
