package surrogate

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Residual is how one unit departs from the surrogate's mean.
type Residual struct {
	Unit int // its position in the data set
	// Whitened is L⁻¹·(x − μ) for Σ = L·Lᵀ, and 0 where Present is.
	Whitened, Present []float64
	Score             []float64
}

func (s *Surrogate) residualGraphs(cohort int) (whitened, score *ir.Node, err error) {
	u := s.Cohorts[cohort].Unit
	sl, err := slopesOf(u, s.Sources[cohort].Graph())
	if err != nil {
		return nil, nil, err
	}
	if whitened = sl.residual(u.X).Div(sl.cov.Sqrt()); !sl.independent() {
		whitened = ir.Factor(sl.cov, u.Entry, u.Pair).Whiten(sl.residual(u.X))
	}
	return whitened.Expand(u.Entry), sl.score(u.X), nil
}

// ResidualCost returns the rough number of operations that Residuals takes for a unit, at most.
func (s *Surrogate) ResidualCost() (float64, error) {
	whitened, score, err := s.residualGraphs(len(s.Cohorts) - 1)
	if err != nil {
		return 0, err
	}
	return ir.Work(ir.Covariate|ir.Observed, whitened, score), nil
}

// Residuals returns those of every unit at θ, cohort by cohort.
func (s *Surrogate) Residuals(theta []float64) ([]Residual, error) {
	residuals := make([]Residual, 0, s.Units())
	for k, c := range s.Cohorts {
		whitened, score, err := s.residualGraphs(k)
		if err != nil {
			return nil, err
		}
		values, err := c.Each(s.ByCase(k, simulate.All), theta, whitened, score)
		if err != nil {
			return nil, err
		}
		for member, unit := range c.Units {
			own := []int{member}
			residuals = append(residuals, Residual{
				unit, design.Gather(values[0], len(c.Units), own), c.Mask(int(c.GroupOf[member])), design.Gather(values[1], len(c.Units), own),
			})
		}
	}
	return residuals, nil
}
