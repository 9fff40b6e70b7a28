// Package adequacy checks a fitted model against its data.
//
// The model's observations are not normal, so there is no table to look a residual up in. Each unit's
// statistics are ranked among those of units that are simulated from the fit, on the same design.
package adequacy

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

const (
	// MinUnits is the fewest units that are checked.
	MinUnits = 20
	// Larger data sets are thinned evenly to maxUnits, and up to referenceUnits are simulated.
	maxUnits, referenceUnits, minReferenceUnits = 4096, 2048, 400
	// affordable is the operations that the simulated units may take.
	affordable = 4e9
	// falseAlarm is how often the rank tests, and again the search for outliers, fire on a right model.
	falseAlarm = 0.001
)

// Check compares the data of s with the model at θ. It returns nil if there are too few units, or if that
// would cost too much.
func Check(ctx context.Context, s *surrogate.Surrogate, theta []float64, key uint64) (*result.Check, error) {
	if s.Units() < MinUnits {
		return nil, nil
	}
	cost, err := s.ResidualCost()
	if err != nil {
		return nil, err
	}
	forward, _ := s.Cohorts[len(s.Cohorts)-1].Unit.Forward()
	cost += simulate.Cost(forward.Sample)
	if cost*minReferenceUnits > 10*affordable {
		return nil, nil
	}
	// Past a few simulated units for each real one, the rank tests gain little power.
	wanted := min(max(affordable/cost, minReferenceUnits), referenceUnits, max(referenceUnits/2, 4*float64(s.Units())))
	units := make([]int, min(s.Units(), maxUnits, 2*int(wanted)))
	for i := range units {
		units[i] = i * s.Units() / len(units)
	}
	seen, err := residuals(s, units, theta, func(d *design.Design) (*design.Design, error) { return d, nil })
	if seen == nil {
		return nil, err
	}
	reference := func(units []int) ([]surrogate.Residual, error) {
		return residuals(s, slices.Repeat(units, int(max(math.Round(wanted/float64(len(units))), 1))), theta,
			func(d *design.Design) (*design.Design, error) {
				return simulate.Observe(ctx, s.Engine.Pool, d, theta, key)
			})
	}
	simulated, err := reference(units)
	if simulated == nil {
		return nil, err
	}
	// A unit's inputs may give it heavier tails than the others have, so suspects are also compared with their like.
	suspects := outlying(seen, len(seen), simulated)
	if len(suspects) > 0 {
		own := make([]int, len(suspects))
		for i, r := range suspects {
			own[i] = units[r.Unit]
		}
		alike, err := reference(own)
		if err != nil {
			return nil, err
		}
		suspects = outlying(suspects, len(seen), alike)
	}
	outliers := []result.Outlier{}
	for _, r := range suspects {
		outliers = append(outliers, result.Outlier{Unit: s.Set.Set.Describe(units[r.Unit]), Distance: result.Number(math.Sqrt(distance(r)))})
	}
	curvature, err := s.PlainCurvature(theta)
	if err != nil {
		return nil, err
	}
	c := comparison{seen, simulated, s.Model.Names, s.Cohorts[len(s.Cohorts)-1].Unit.EntryNames()}
	return c.judge(curvature, outliers), nil
}

// residuals returns those of some units, with the observations that observe gives them. It returns nil if
// the moments do not apply to that choice of units.
func residuals(s *surrogate.Surrogate, units []int, theta []float64, observe func(*design.Design) (*design.Design, error)) ([]surrogate.Residual, error) {
	d, err := design.New(s.Model, s.Set.Set.Pick(units))
	if err != nil {
		return nil, err
	}
	if d, err = observe(d); err != nil {
		return nil, err
	}
	set, applies := s.For(d)
	if !applies {
		return nil, nil
	}
	return surrogate.New(set).Residuals(theta)
}

type comparison struct {
	seen, simulated []surrogate.Residual
	params, entries []string
}

func (c comparison) judge(curvature []float64, outliers []result.Outlier) *result.Check {
	seen, simulated := pooled(c.seen), pooled(c.simulated)
	mean, sd := stat.MeanStdDev(seen, nil)
	out := &result.Check{
		Units: len(c.seen), ResidualMean: result.Number(mean), ResidualSD: result.Number(sd),
		Residuals: quantiles(seen, len(seen)), Expected: quantiles(simulated, len(seen)),
		ScoreRatio: map[string]result.Number{}, Outliers: outliers,
	}
	// An estimate that is less precise than the surrogate claims moves the statistics more than chance.
	inflation := 1.0
	for k, name := range c.params {
		j := stat.Mean(valuesOf(c.simulated, squaredScore(k)), nil)
		if claimed := curvature[k*len(c.params)+k]; claimed > 0 && j > 0 {
			out.ScoreRatio[name] = result.Number(stat.Mean(valuesOf(c.seen, squaredScore(k)), nil) / j)
			inflation = max(inflation, j/claimed)
		}
	}
	tests, worst := c.tests(), 0.0
	for _, t := range tests {
		if z := c.rankTest(t.statistic) / math.Sqrt(inflation); math.Abs(z) >= math.Abs(worst) {
			if worst, out.Finding = z, t.low; z > 0 {
				out.Finding = t.high
			}
		}
	}
	out.PValue = result.Number(min(float64(len(tests))*math.Erfc(math.Abs(worst)/math.Sqrt2), 1))
	out.Contradicted = out.PValue < falseAlarm || len(out.Outliers) > 0
	if len(out.Outliers) > 0 {
		finding := fmt.Sprintf("%s lies far outside what the model produces", out.Outliers[0].Unit)
		if more := len(out.Outliers) - 1; more > 0 {
			finding = fmt.Sprintf("%s and %d more lie far outside what the model produces", out.Outliers[0].Unit, more)
		}
		if out.PValue < falseAlarm {
			finding += ", and " + out.Finding
		}
		out.Finding = finding
	}
	return out
}

// pooled returns all the whitened residuals that are present, in order.
func pooled(residuals []surrogate.Residual) (values []float64) {
	const most = 1 << 14
	stride := 1 + len(residuals)*len(residuals[0].Whitened)/most
	for i := 0; i < len(residuals); i += stride {
		for e, w := range residuals[i].Whitened {
			if residuals[i].Present[e] != 0 {
				values = append(values, w)
			}
		}
	}
	slices.Sort(values)
	return values
}

// quantiles returns evenly spaced quantiles of sorted values, as many as a sample of that size supports.
func quantiles(sorted []float64, size int) result.Vector {
	const most = 100
	points := make(result.Vector, min(size, most, len(sorted)))
	for i := range points {
		points[i] = result.Number(sorted[(2*i+1)*len(sorted)/(2*len(points))])
	}
	return points
}
