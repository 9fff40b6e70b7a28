package sampler

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// ErrNoSupport reports that the density is finite at none of the starts.
var ErrNoSupport = errors.New("the density is zero or undefined at every starting point")

// Mode is a local maximum with its Laplace approximation.
type Mode struct {
	X          []float64
	LogDensity float64
	LogMass    float64 // LogDensity + ½ log det(2π Covariance)
	// Covariance is the inverse curvature, and is positive definite. Along flat
	// directions it gives the width seen in the density. Past 600 dimensions it is diagonal.
	Covariance *mat.SymDense
}

const (
	searchRounds = 7    // each allows twice the evaluations of the last
	nearSummit   = 1e-4 // the gain left at which a scout hands over to Newton's method
)

// FindModes climbs from every start and returns the distinct modes, by falling
// mass. Starts that stall far below the best are dropped, so modes of no
// weight may be missing. A start that lies near one of the expected modes
// climbs with that mode's covariance.
func FindModes(ctx context.Context, t Target, starts [][]float64, expected ...Mode) ([]Mode, error) {
	if t.Dim < 1 {
		return nil, errors.New("there are no parameters to find a mode of")
	}
	s := modeSearch{Target: t}
	scale := spread(starts, t.Dim)
	for _, x := range starts {
		s.scouts = append(s.scouts, scout{x: x, scale: scale})
	}
	for _, m := range slices.Backward(expected) {
		s.expect(m)
	}
	for round := 0; round < searchRounds && len(s.scouts) > 0; round++ {
		if err := s.advance(ctx, round); err != nil {
			return nil, err
		}
		if err := s.settle(ctx, round); err != nil {
			return nil, err
		}
	}
	if len(s.summits) == 0 {
		return nil, ErrNoSupport
	}
	modes := make([]Mode, len(s.summits))
	for i, m := range s.summits {
		modes[i] = m.Mode
	}
	slices.SortStableFunc(modes, func(a, b Mode) int { return cmp.Compare(b.LogMass, a.LogMass) })
	return modes, nil
}

// expect gives a mode's covariance to the scouts that are near it.
func (s *modeSearch) expect(m Mode) {
	const near = 12 // standard deviations, in a typical direction
	metric, scale, gap := factorise(m.Covariance), standardDeviations(m.Covariance), make([]float64, s.Dim)
	for i, sc := range s.scouts {
		if metric.solve(floats.SubTo(gap, sc.x, m.X)); floats.Dot(gap, gap) < near*near*float64(s.Dim) {
			s.scouts[i].metric, s.scouts[i].scale = metric, scale
		}
	}
}

// spread returns a third of the interquartile range of each coordinate, or 1 where that is 0.
func spread(starts [][]float64, dim int) []float64 {
	scale, column := filled(dim, 1), make([]float64, len(starts))
	for i := 0; i < dim && len(starts) > 1; i++ {
		for k, x := range starts {
			column[k] = x[i]
		}
		slices.Sort(column)
		quarter := len(column) / 4
		if width := column[len(column)-1-quarter] - column[quarter]; width > 0 && finite(width) {
			scale[i] = width / 3
		}
	}
	return scale
}

// scout is one start on its way up.
type scout struct {
	x, scale []float64
	metric   *factor // for its first round, or nil
	value    float64
	pace     float64 // the gain in the second half of the last round; 0 once it has arrived
}

// summit is a mode with the factor of its covariance.
type summit struct {
	Mode
	factor *factor
}

// explains reports whether a point lies on the summit's own cap: within
// radius standard deviations, and about as high as the Laplace approximation says.
func (m summit) explains(x []float64, value, radius float64, work []float64) bool {
	m.factor.solve(floats.SubTo(work, x, m.X))
	expected := floats.Dot(work, work) / 2
	return expected < radius*radius/2 && math.Abs(m.LogDensity-value-expected) < 0.05+0.3*expected
}

// modeSearch works in rounds, so that what each scout knows of the others does not depend on timing.
type modeSearch struct {
	Target
	scouts  []scout
	summits []summit
}

func (s *modeSearch) known(x []float64, value, radius float64, work []float64) bool {
	return slices.ContainsFunc(s.summits, func(m summit) bool { return m.explains(x, value, radius, work) })
}

// advance lets every scout climb for one round, and sorts them from the highest down.
func (s *modeSearch) advance(ctx context.Context, round int) error {
	half := (8 + min(s.Dim, 30)) << round
	results, err := s.each(ctx, fmt.Sprintf("finding modes, round %d", round+1), len(s.scouts), func(i int, e *evaluator) []float64 {
		c := newClimber(e, s.scouts[i].x, s.scouts[i].scale)
		c.metric = s.scouts[i].metric
		leg := func() (arrived bool) {
			spent, home := c.after(half), false
			return c.climb(nearSummit, func() bool {
				home = s.known(c.x, c.value, 1, c.work)
				return home || spent()
			}) || home
		}
		pace := 0.0
		if c.value > negInf && !leg() {
			if midway := c.value; !leg() {
				pace = c.value - midway
			}
		}
		return slices.Concat([]float64{c.value, pace}, c.x, c.scale)
	})
	if err != nil {
		return err
	}
	s.scouts = s.scouts[:0]
	for _, r := range results {
		if r[0] > negInf {
			s.scouts = append(s.scouts, scout{value: r[0], pace: r[1], x: r[2:][:s.Dim], scale: r[2+s.Dim:]})
		}
	}
	slices.SortStableFunc(s.scouts, func(a, b scout) int { return cmp.Compare(b.value, a.value) })
	return nil
}

// settle makes modes of the leader and of the scouts that have arrived somewhere
// new, and keeps for the next round those that may yet do so.
func (s *modeSearch) settle(ctx context.Context, round int) error {
	var climbing []scout
	work := make([]float64, s.Dim)
	for i, sc := range s.scouts {
		switch {
		case s.known(sc.x, sc.value, 1, work) || s.hopeless(sc):
		case sc.pace > 0 && len(s.summits) > 0 && round < searchRounds-1:
			climbing = append(climbing, sc)
		default:
			if err := s.finish(ctx, fmt.Sprintf("measuring a mode, round %d, start %d", round+1, i+1), sc); err != nil {
				return err
			}
		}
	}
	s.scouts = climbing
	return nil
}

// hopeless reports whether a scout would hold no mass even after many more rounds at its present pace.
// The margin leaves room for a low mode that is much wider than the high ones.
func (s *modeSearch) hopeless(sc scout) bool {
	margin := 30 + 3*float64(s.Dim)
	return slices.ContainsFunc(s.summits, func(m summit) bool { return sc.value+30*sc.pace < m.LogDensity-margin })
}

// comesHome climbs with the curvature of the first summit, and reports whether that soon leads to a known one. A
// scout can stall on a long ridge well short of its top, and measuring the curvature there is costly.
func (s *modeSearch) comesHome(c *climber) (home bool) {
	c.metric = s.summits[0].factor
	spent := c.after(s.Dim)
	c.climb(nearSummit, func() bool {
		home = s.known(c.x, c.value, 1, c.work)
		return home || spent()
	})
	return home
}

// finish takes a scout to the top, and records the mode there if it is new.
func (s *modeSearch) finish(ctx context.Context, label string, sc scout) error {
	results, err := s.each(ctx, label, 1, func(_ int, e *evaluator) []float64 {
		c := newClimber(e, sc.x, sc.scale)
		if len(s.summits) > 0 && s.comesHome(newClimber(e, sc.x, sc.scale)) {
			return []float64{}
		}
		if sc.pace > 0 {
			c.climb(nearSummit, c.after(200+4*s.Dim))
		}
		if !c.polish(1e-10, true) && len(s.summits) > 0 && c.value < s.summits[0].LogDensity {
			return []float64{} // still on a slope, and below a true mode
		}
		return slices.Concat([]float64{c.value}, c.x, c.metric.entries)
	})
	if err != nil || len(results[0]) == 0 {
		return err
	}
	value, x, entries := results[0][0], results[0][1:][:s.Dim:s.Dim], results[0][1+s.Dim:]
	if s.known(x, value, 0.5, make([]float64, s.Dim)) {
		return nil
	}
	l := &factor{s.Dim, entries}
	logMass := value + l.logDet() + float64(s.Dim)/2*math.Log(2*math.Pi)
	s.summits = append(s.summits, summit{Mode{X: x, LogDensity: value, LogMass: logMass, Covariance: l.covariance()}, l})
	return nil
}
