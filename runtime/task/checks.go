package task

import (
	"context"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/adequacy"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

// addChecks compares the data with the fitted model.
func (q *fitRequest) addChecks(ctx context.Context, fit *posterior.Fit, out *result.Posterior) (err error) {
	if out.Units < adequacy.MinUnits || q.HasFunction() {
		return nil
	}
	if s := q.fitter.SurrogateAt(ctx, fit.Estimate); s != nil {
		out.Check, err = adequacy.Check(ctx, s, fit.Estimate, random.Key(q.runner.Seed, "check"))
	}
	if err != nil && ctx.Err() == nil {
		q.runner.warnf("the model could not be checked against the data: %v", err)
		return nil
	}
	return err
}
