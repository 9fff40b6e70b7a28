package task

import (
	"context"

	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

// hasMeasure reports whether the parameter is a random measure, whose posterior is conjugate.
func (p *point) hasMeasure() bool { return false }

// measurePosterior is the posterior task for such a model.
func (p *point) measurePosterior(context.Context, int, float64) (*result.Posterior, error) {
	return nil, nil
}

// measureTrial returns the number of units, the true value of each quantity, and a function, safe for
// concurrent use, that simulates one data set and returns draws of the quantities.
func (p *point) measureTrial(context.Context) (units int, truth [][]float64, trial func(key uint64, draws int) ([]posterior.Quantity, error), err error) {
	return 0, nil, nil, nil
}

// addEmpirical adds the classical estimates that the curves of a sampled posterior are set beside.
func (q *fitRequest) addEmpirical(context.Context, *posterior.Fit, *result.Posterior) error {
	return nil
}
