package posterior

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

const (
	// chartStep is how far apart the nodes of a chart lie, and chartReach how far it is used, in the
	// estimate's standard deviations.
	chartStep, chartReach = 2, 6
	// chartTolerance is the error allowed in log J, which is twice that in an interval's width.
	chartTolerance = 0.06
	// cheapDraw is the cost of a draw up to which each replicate can afford to simulate J for itself.
	cheapDraw = 2e4
)

// chart interpolates J around a point, so that replicates need not simulate it. What it interpolates is
// log(V^(−½)·J·V^(−½)), which moves slowly, by a parabola in each parameter.
type chart struct {
	centre, scale []float64
	middle        []float64
	// steps and changes hold two nodes for each parameter.
	steps   [][2]float64
	changes [][2][]float64
}

// chart sets up a chart around the truth, and one around each other mode of the pilot.
func (s *Study) chart(ctx context.Context, pilot *Fit, truth []float64) error {
	l := pilot.landscape
	forward, _ := l.Design.Cohorts[0].Unit.Forward()
	for _, p := range l.peaks {
		c := &chart{centre: p.theta, scale: make([]float64, len(truth))}
		for i := range truth {
			c.scale[i] = math.Sqrt(p.spread.At(i, i)) * pilot.SpreadRatios[i]
		}
		if c.reaches(truth) {
			c.centre = truth
		}
		miss, err := c.fit(ctx, l.surrogate)
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case err != nil || math.IsNaN(miss) || miss > chartTolerance && simulate.Cost(forward.Sample) < cheapDraw:
			continue
		case miss > chartTolerance:
			s.Warnings = append(s.Warnings, "the replicates' calibration is interpolated over a wide range of the parameters, and may differ by some percent from that of a single fit")
		}
		s.charts = append(s.charts, c)
	}
	return nil
}

func (c *chart) reaches(theta []float64) bool {
	for i, t := range theta {
		if !(math.Abs(t-c.centre[i]) <= chartReach*c.scale[i]) {
			return false
		}
	}
	return true
}

// fit computes the nodes, and returns the largest error at a point between them. That is NaN if V or J
// is singular somewhere.
func (c *chart) fit(ctx context.Context, s *surrogate.Surrogate) (miss float64, err error) {
	at := func(theta []float64) ([]float64, error) {
		info, err := s.Calibration(ctx, theta)
		if err != nil {
			return nil, err
		}
		return c.mapped(c.sandwich(info.V.Value, -0.5, c.scaled(info.J.Value, 1)), math.Log), nil
	}
	if c.middle, err = at(c.centre); err != nil {
		return 0, err
	}
	lower, upper := s.Model.Bounds()
	between := slices.Clone(c.centre)
	for i, t := range c.centre {
		// Where a bound is near, both nodes go to the other side.
		step := min(chartStep*c.scale[i], max(upper[i]-t, t-lower[i])/2)
		steps, changes := [2]float64{-step, step}, [2][]float64{}
		if t-1.1*step < lower[i] {
			steps[0] = step / 2
		} else if t+1.1*step > upper[i] {
			steps[1] = -step / 2
		}
		for k, step := range steps {
			theta := slices.Clone(c.centre)
			theta[i] += step
			if changes[k], err = at(theta); err != nil {
				return 0, err
			}
			floats.Sub(changes[k], c.middle)
		}
		c.steps, c.changes = append(c.steps, steps), append(c.changes, changes)
		between[i] += steps[i%2] / 2
	}
	found, err := at(between)
	if err != nil || !ir.Finite(slices.Concat(found, c.logRatio(between))...) {
		return math.NaN(), err
	}
	return floats.Distance(found, c.logRatio(between), math.Inf(1)), nil
}

func (c *chart) logRatio(theta []float64) []float64 {
	const extrapolation = 1.5
	ratio := slices.Clone(c.middle)
	for i, steps := range c.steps {
		a, b := steps[0], steps[1]
		x := min(max(theta[i]-c.centre[i], extrapolation*min(a, b, 0)), extrapolation*max(a, b, 0))
		floats.AddScaled(ratio, x*(x-b)/(a*(a-b)), c.changes[i][0])
		floats.AddScaled(ratio, x*(x-a)/(b*(b-a)), c.changes[i][1])
	}
	return ratio
}

// scaled returns an information in units of the chart's scale, or back from them for power −1.
func (c *chart) scaled(information []float64, power float64) []float64 {
	n, out := len(c.scale), make([]float64, len(information))
	for at, x := range information {
		out[at] = x * math.Pow(c.scale[at/n]*c.scale[at%n], power)
	}
	return out
}

// sandwich returns V^power·middle·V^power, in units of the chart's scale.
func (c *chart) sandwich(v []float64, power float64, middle []float64) []float64 {
	n, out := len(c.scale), make([]float64, len(v))
	side := mat.NewDense(n, n, c.mapped(c.scaled(v, 1), func(x float64) float64 { return math.Pow(x, power) }))
	mat.NewDense(n, n, out).Product(side, mat.NewDense(n, n, middle), side)
	return out
}

// mapped applies f to the eigenvalues of a symmetric matrix.
func (c *chart) mapped(symmetric []float64, f func(float64) float64) []float64 {
	n, out := len(c.scale), slices.Repeat([]float64{math.NaN()}, len(symmetric))
	var eigen mat.EigenSym
	var vectors mat.Dense
	if ir.Finite(symmetric...) && eigen.Factorize(mat.NewSymDense(n, symmetric), true) {
		values := eigen.Values(nil)
		for i, x := range values {
			values[i] = f(x)
		}
		eigen.VectorsTo(&vectors)
		mat.NewDense(n, n, out).Product(&vectors, mat.NewDiagDense(n, values), vectors.T())
	}
	return out
}

// information returns V, J and G at θ: from a chart if the fit belongs to a study that has one there.
func (f *Fitter) information(ctx context.Context, theta []float64) (*surrogate.Information, error) {
	var charts []*chart
	if f.shares {
		charts = f.study.charts
	}
	for _, c := range charts {
		if !c.reaches(theta) {
			continue
		}
		v, err := f.surrogate.PlainCurvature(theta)
		if err != nil {
			return nil, err
		}
		if j := c.scaled(c.sandwich(v, 0.5, c.mapped(c.logRatio(theta), math.Exp)), -1); ir.Finite(j...) {
			figure := func(value []float64) surrogate.Figure { return surrogate.Figure{Value: value} }
			return &surrogate.Information{V: figure(v), J: figure(j), G: figure(surrogate.Godambe(v, j)), Settled: true}, nil
		}
	}
	return f.surrogate.Calibration(ctx, theta)
}
