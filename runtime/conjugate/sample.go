package conjugate

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
)

// Sample is the observations, tallied by their distinct values in rising order.
type Sample struct {
	values []float64
	counts []float64 // of the observations that are not censored
	atRisk []float64 // the summed risk of the observations at the value or beyond
	size   int
}

// Size returns the number of observations.
func (s Sample) Size() int { return s.size }

// Distinct returns the number of distinct values that are not censored.
func (s Sample) Distinct() int {
	return floats.Count(func(count float64) bool { return count > 0 }, s.counts)
}

// LogLik returns the greatest log-likelihood that any measure reaches.
func (s Sample) LogLik() (sum float64) {
	term := func(count, of float64) float64 { return count * math.Log(max(count, 1)/of) }
	for i, count := range s.counts {
		sum += term(count, s.atRisk[i]) + term(s.atRisk[i]-count, s.atRisk[i])
	}
	return sum
}

// Curves returns the Nelson–Aalen and Kaplan–Meier estimates at rising times. With unequal risks they are
// Breslow's.
func (s Sample) Curves(times []float64) (cumulative, survival []float64) {
	sum, product, i := 0.0, 1.0, 0
	for _, t := range times {
		for ; i < len(s.values) && s.values[i] <= t; i++ {
			if s.counts[i] > 0 {
				jump := s.counts[i] / s.atRisk[i]
				sum, product = sum+jump, product*max(1-jump, 0)
			}
		}
		cumulative, survival = append(cumulative, sum), append(survival, product)
	}
	return cumulative, survival
}

type record struct{ value, status, risk float64 }

// Tally gathers the observations of the statements that keep accepts. Their laws are all lifetimes or all
// not, and a lifetime's risk is taken at θ.
func Tally(d *design.Design, theta []float64, keep func(statement int) bool) (Sample, error) {
	var records []record
	for _, c := range d.Cohorts {
		for i := range c.Unit.Observations {
			if !keep(i) {
				continue
			}
			columns, err := c.Each(c.Inputs, theta, recordOf(c, i)...)
			if err != nil {
				return Sample{}, err
			}
			for k, present := range columns[0] {
				if present != 0 {
					records = append(records, record{columns[1][k], columns[2][k], columns[3][k]})
				}
			}
		}
	}
	return tally(records), nil
}

// recordOf returns, for each record of a statement, whether it is present, and its value, status and risk.
func recordOf(c *design.Cohort, statement int) []*ir.Node {
	u, one := c.Unit, c.Unit.Model.Graph.Number(1)
	o, x, present := u.Observations[statement], u.Parts(u.X)[statement], u.Parts(u.Present)[statement]
	columns := []*ir.Node{present, x, one, one}
	if life := o.Law.Lifetime; life != nil {
		pair := o.Law.Event[0]
		columns = []*ir.Node{present.Pick(pair, 0).Mul(present.Pick(pair, 1)), x.Pick(pair, 0), x.Pick(pair, 1), u.Model.InTheta(life.Risk)}
	}
	for i, column := range columns {
		columns[i] = column.Expand(o.Shape.Without(o.Law.Event...)...)
	}
	return columns
}

func tally(records []record) Sample {
	slices.SortFunc(records, func(a, b record) int { return cmp.Compare(a.value, b.value) })
	s := Sample{size: len(records)}
	for i, r := range records {
		if i == 0 || r.value != records[i-1].value {
			s.values, s.counts, s.atRisk = append(s.values, r.value), append(s.counts, 0), append(s.atRisk, 0)
		}
		s.counts[len(s.counts)-1] += r.status
		s.atRisk[len(s.atRisk)-1] += r.risk
	}
	for i := len(s.atRisk) - 2; i >= 0; i-- {
		s.atRisk[i] += s.atRisk[i+1]
	}
	return s
}

func (m *Model) sampleOf(d *design.Design) (Sample, error) {
	theta := make([]float64, len(m.Names))
	if axis := m.Measure.Axis; axis != nil {
		// Under a constant hazard, only a record that makes no sense has no density.
		theta = axis.Node().Fold()
		if err := likelihood.Trace(d, theta); err != nil {
			return Sample{}, err
		}
	}
	s, err := Tally(d, theta, func(int) bool { return true })
	if err == nil && s.size == 0 {
		err = errors.New("the data hold no observation that is present and counts; a random measure needs at least one")
	}
	return s, err
}
