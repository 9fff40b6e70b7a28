package task

import (
	"context"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

// maxCurvePoints is the size past which the draws of a curve are too many to write out.
const maxCurvePoints = 1024

// addChains adds what the files of draws need.
func (q *fitRequest) addChains(_ context.Context, fit *posterior.Fit, out *result.Posterior) error {
	for _, c := range fit.Draws.Chains {
		out.Records = append(out.Records, result.Record{
			LogDensity: c.LogDensity, AcceptStat: c.AcceptStat, StepSize: c.StepSize, Energy: c.Energy,
			TreeDepth: c.TreeDepth, Leapfrogs: c.Leapfrogs, Divergent: c.Divergent,
			Warmup: c.Warmup, InverseMetric: c.InverseMetric,
		})
	}
	if fit.Likelihood != posterior.BvM { // the normal limit knows no bounds
		lower, upper := q.Bounds()
		out.Support = map[string][2]float64{}
		for i, name := range q.Names {
			out.Support[name] = [2]float64{lower[i], upper[i]}
		}
	}
	if !q.runner.Figures || len(out.Curves) == 0 {
		return nil
	}
	quantities, err := fit.Quantities()
	out.CurveDraws = map[string][][]float64{}
	for _, quantity := range quantities {
		if shape := quantity.Value.Shape; len(shape.OfKind(ir.Grid)) > 0 && shape.Size() <= maxCurvePoints {
			for k, name := range plan.EntryNames(quantity.Name, shape) {
				out.CurveDraws[name] = fit.ByChain(quantity.Draws[k])
			}
		}
	}
	return err
}
