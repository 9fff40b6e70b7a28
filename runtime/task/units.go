package task

import (
	"context"

	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

func (q *fitRequest) addUnitReports(context.Context, *posterior.Fit, *result.Posterior) error {
	return nil
}
