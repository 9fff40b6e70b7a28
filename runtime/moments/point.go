package moments

import (
	"context"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// tolerance is the standard error that a moment may have, as a share of its scale.
const tolerance = 0.005

// Numbers holds moments, or their errors, flattened. The slopes have one part for each entry of θ.
type Numbers struct {
	Mean, Cov           []float64
	MeanSlope, CovSlope [][]float64
}

// Point is the moments of one unit at one θ.
type Point struct {
	Value, Error Numbers
	// Settled is false if the budget ran out before the errors met their targets.
	Settled bool
}

// At returns the moments of the first unit of the first cohort.
func (s *Set) At(ctx context.Context, theta []float64) (*Point, error) {
	if _, err := s.Focus(ctx, theta); err != nil {
		return nil, err
	}
	u, graph := s.Cohorts[0].Unit, s.Sources[0].Graph()
	values, slopes, _ := s.Model.Differentiate(graph.Mean.Expand(u.Entry), graph.Total(u.Index))
	program, err := lanes.Compile(slices.Concat(values, slopes)...)
	if err != nil {
		return nil, err
	}
	m, point := program.Borrow(), &Point{}
	s.Model.Bind(m, theta)
	point.Settled, err = s.Settle(ctx, func() (float64, error) {
		j, err := s.Jackknife(func(without int) ([]float64, error) {
			m.BindAll(design.At(s.ByCase(0, without), 0))
			err := m.Run(0, nil)
			return slices.Concat(m.Outputs()...), err
		})
		if err != nil {
			return 0, err
		}
		point.Value, point.Error = cut(j.Corrected(), u.Entry.Len), cut(j.Error(), u.Entry.Len)
		return point.shortfall(s.Draws()), nil
	})
	if err == nil && !ir.Finite(slices.Concat(point.Value.Mean, point.Value.Cov)...) {
		err = s.Trace(theta)
	}
	return point, err
}

func cut(flat []float64, p int) Numbers {
	slopes := flat[p+p*p:]
	means := len(slopes) / (1 + p)
	return Numbers{flat[:p], flat[p:][:p*p], slices.Collect(slices.Chunk(slopes[:means], p)), slices.Collect(slices.Chunk(slopes[means:], p*p))}
}

// shortfall measures means in standard deviations and covariances in their products. The slopes in each
// parameter are measured against the largest of them.
func (pt *Point) shortfall(draws int) float64 {
	p := len(pt.Value.Mean)
	largest := func(mean, cov []float64) float64 {
		size := 0.0
		for at, c := range cov {
			i, j := at/p, at%p
			if si, sj := math.Sqrt(pt.Value.Cov[i*p+i]), math.Sqrt(pt.Value.Cov[j*p+j]); si*sj > 0 {
				size = max(size, math.Abs(mean[i])/si, math.Abs(c)/(si*sj))
			}
		}
		return size
	}
	worst := largest(pt.Error.Mean, pt.Error.Cov) / tolerance
	for k := range pt.Value.MeanSlope {
		err, scale := largest(pt.Error.MeanSlope[k], pt.Error.CovSlope[k]), largest(pt.Value.MeanSlope[k], pt.Value.CovSlope[k])
		worst = max(worst, simulate.Shortfall(err, scale, tolerance, draws))
	}
	return worst
}

// Trace returns an error that names the statement at which simulating the design fails at θ, if it does.
func (s *Set) Trace(theta []float64) error {
	_, err := simulate.Observe(context.Background(), s.Engine.Pool.Inner(), s.Design, theta, s.Engine.Seed)
	return err
}
