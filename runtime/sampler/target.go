// Package sampler finds the modes of a log density on ℝⁿ and draws from it.
//
// FindModes climbs from many starts and measures the curvature at each summit.
// Sample then integrates by adaptive quadrature in one or two dimensions, and
// runs the No-U-Turn sampler beyond. Where warm-up shows the target to be close
// to normal, most trajectories give way to shorter ones of fixed length and to
// independence proposals, which need no gradient. A costly density is sampled
// through a polynomial, if one is seen to match it.
//
// Results depend on Options.Key alone, never on the order in which jobs are run.
package sampler

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// Density is an unnormalised log density, for use by one goroutine.
type Density interface {
	// LogDensity returns the value at x, and fills grad unless it is nil.
	// −Inf or NaN means that x is outside the model's domain; an error ends the run.
	LogDensity(x, grad []float64) (float64, error)
}

// Target is a distribution on ℝ^Dim.
type Target struct {
	Dim int
	// New returns a fresh Density. Each job calls it once.
	New func() Density
	// Cost is the rough number of operations in one value of the density, or 0 if that is not known.
	Cost float64
	// InTime reports whether there is time left to improve on an answer. Nil says that there always is.
	InTime func() bool
	// Each runs job(0), …, job(n−1), perhaps in parallel, and returns their results in order.
	// A job has no effect but its result, which may hold infinities and NaNs. No label
	// occurs twice within one call of FindModes or Sample. Nil runs the jobs in turn.
	Each func(ctx context.Context, label string, n int, job func(i int) ([]float64, error)) ([][]float64, error)
}

// each runs n jobs, each with an evaluator of its own.
func (t Target) each(ctx context.Context, label string, n int, job func(i int, e *evaluator) []float64) ([][]float64, error) {
	run := func(i int) ([]float64, error) {
		e := newEvaluator(ctx, t.New())
		result := job(i, e)
		return result, e.err
	}
	if t.Each != nil && n > 0 {
		return t.Each(ctx, label, n, run)
	}
	results := make([][]float64, n)
	for i := range results {
		var err error
		if results[i], err = run(i); err != nil {
			return nil, err
		}
	}
	return results, nil
}

// evaluator turns every failure of a density into −Inf and keeps the first fatal
// one, so that algorithms need only stop when err is set.
type evaluator struct {
	ctx     context.Context
	density Density
	calls   int
	err     error
}

func newEvaluator(ctx context.Context, d Density) *evaluator {
	return &evaluator{ctx: ctx, density: d}
}

var negInf = math.Inf(-1)

// at returns the log density, or −Inf if it or its gradient is not finite.
func (e *evaluator) at(x, grad []float64) float64 {
	e.calls++
	if e.err == nil {
		e.err = e.ctx.Err()
	}
	if e.err != nil || !allFinite(x) {
		return negInf
	}
	var value float64
	value, e.err = e.density.LogDensity(x, grad)
	if e.err != nil || !finite(value) || !allFinite(grad) {
		return negInf
	}
	return value
}

func finite(v float64) bool { return math.Abs(v) <= math.MaxFloat64 }

func allFinite(values []float64) bool {
	for _, v := range values {
		if !finite(v) {
			return false
		}
	}
	return true
}

func clamp(v, low, high float64) float64 { return min(max(v, low), high) }

func filled(n int, v float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = v
	}
	return values
}

// allocate gives each vector n zeros.
func allocate(n int, vectors ...*[]float64) {
	all := make([]float64, n*len(vectors))
	for i, v := range vectors {
		*v = all[i*n : (i+1)*n : (i+1)*n]
	}
}

// normalise turns log weights into probabilities, and returns the log of their sum.
func normalise(weights []float64) float64 {
	total := floats.LogSumExp(weights)
	for i, w := range weights {
		weights[i] = math.Exp(w - total)
	}
	return total
}

// pick returns the index on which u ∈ [0, 1) falls among the probabilities, and how far into it.
func pick(probabilities []float64, u float64) (index int, within float64) {
	for index < len(probabilities)-1 && u >= probabilities[index] {
		u -= probabilities[index]
		index++
	}
	return index, min(u/probabilities[index], 1)
}
