package task

import (
	"context"
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

// addDisplay computes what only the figures need. A part that fails is noted, and costs the run nothing.
func (q *fitRequest) addDisplay(ctx context.Context, fit *posterior.Fit, out *result.Posterior) error {
	if !q.runner.Figures {
		return nil
	}
	try := func(what string, add func() error) {
		if err := guard(add); err != nil {
			out.Undrawn = append(out.Undrawn, fmt.Sprintf("%s: %v", what, err))
		}
	}
	try("the true values", func() error { return q.addTruth(out) })
	try("the data against the fitted model", func() error { return q.addPredictions(ctx, fit, out) })
	try("draws of the latents", func() error { return q.addFields(fit.Estimate, out) })
	return ctx.Err()
}

func (q *fitRequest) addTruth(out *result.Posterior) error {
	if q.truth == nil {
		return nil
	}
	out.Truth = map[string][]float64{}
	for _, s := range q.Summarised() {
		values, err := q.Over(q.truth, s.Value)
		if err != nil {
			return err
		}
		grid := s.Value.Shape.OfKind(ir.Grid)
		for k, name := range plan.EntryNames(s.Name, s.Value.Shape.Without(grid...)) {
			out.Truth[name] = values[0][k*grid.Size():][:grid.Size()]
		}
	}
	return nil
}

// spaced returns at most that many of 0, …, n−1, evenly spread.
func spaced(n, most int) []int {
	picks := make([]int, min(n, most))
	for i := range picks {
		picks[i] = (2*i + 1) * n / (2 * len(picks))
	}
	return picks
}

// someThetas returns at most that many draws of θ, from all parts of all chains. The normal limit may reach
// outside the prior's support, so its estimate stands for it.
func (q *fitRequest) someThetas(fit *posterior.Fit, most int) ([][]float64, error) {
	if fit.Likelihood == posterior.BvM {
		return slices.Repeat([][]float64{fit.Estimate}, most), nil
	}
	var all, points [][]float64
	for _, chain := range fit.Draws.Chains {
		all = slices.AppendSeq(all, slices.Chunk(chain.X, q.fitter.Space.Dim))
	}
	for _, i := range spaced(len(all), most) {
		points = append(points, all[i])
	}
	blocks, err := q.fitter.Space.Over(slices.Concat(points...), q.Leaves()...)
	thetas := make([][]float64, len(points))
	for i, value := range slices.Concat(blocks...) {
		thetas[i%len(points)] = append(thetas[i%len(points)], value)
	}
	return thetas, err
}
