package sampler

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/runtime/summary"
)

// stuck reports whether some coordinate has one value in all of many draws, which no diagnostic would show.
func (r *run) stuck() bool {
	if r.Draws < fewDraws*r.Chains {
		return false
	}
	for i := traceHeader; i < traceHeader+r.Dim; i++ {
		differs := func(row []float64) bool { return row[i] != r.traces[0][0][i] }
		if !slices.ContainsFunc(r.traces, func(t trace) bool { return slices.ContainsFunc(t, differs) }) {
			return true
		}
	}
	return false
}

// shortfall estimates how many times longer the chains must be for the worst coordinate to pass.
func (r *run) shortfall(ctx context.Context) (float64, error) {
	if r.Draws < fewDraws*r.Chains {
		return 0, nil
	}
	// The least of many estimates of the effective size falls short by chance, even for independent draws.
	chance := 3 * (1 + math.Sqrt(2*math.Log(float64(r.Dim)))) / math.Sqrt(float64(r.Draws))
	wantedESS := min(r.MinESS, clamp(1-chance, 0.5, 0.8)*float64(r.Draws))
	// Even independent draws exceed an R̂ of 1.01 by chance if they are few.
	allowedExcess := max(0.0095, (6+4*math.Log(float64(r.Dim)))/float64(r.Draws))
	const coordinatesInAJob = 12
	checked := r.slowest()
	jobs := (len(checked) + coordinatesInAJob - 1) / coordinatesInAJob
	r.checks++
	worst, err := r.each(ctx, fmt.Sprintf("checking the chains, time %d", r.checks), jobs, func(job int, _ *evaluator) []float64 {
		worst, columns := 0.0, make([][]float64, r.Chains)
		for _, i := range checked[job*len(checked)/jobs : (job+1)*len(checked)/jobs] {
			for k, tr := range r.traces {
				columns[k] = tr.coordinate(columns[k][:0], i)
			}
			ess, rHat := summary.Mixing(columns)
			if math.IsNaN(ess) {
				return []float64{math.Inf(1)}
			}
			worst = max(worst, wantedESS/ess, (rHat-1)/allowedExcess)
		}
		return []float64{worst}
	})
	if err != nil {
		return 0, err
	}
	return slices.Max(slices.Concat(worst...)), nil
}

// slowest returns the coordinates that are worth diagnosing. Of many, they are those whose steps are shortest
// beside their spread over all the chains.
func (r *run) slowest() []int {
	const few = 24
	var steps, sums, squares, gap []float64
	allocate(r.Dim, &steps, &sums, &squares, &gap)
	add := func(total, a, b []float64) {
		vec.MulAdd(total, vec.Dense(a, 0), vec.Dense(b, 0), vec.Dense(total, 0), 1, r.Dim)
	}
	for _, tr := range r.traces {
		for k, row := range tr {
			add(steps, floats.SubTo(gap, row[traceHeader:], tr[max(k-1, 0)][traceHeader:]), gap)
			add(squares, floats.SubTo(gap, row[traceHeader:], r.traces[0][0][traceHeader:]), gap)
			floats.Add(sums, gap)
		}
	}
	for i, sum := range sums {
		steps[i] /= max(squares[i]-sum*sum/float64(r.Draws), math.SmallestNonzeroFloat64)
	}
	order := make([]int, r.Dim)
	floats.ArgsortStable(steps, order)
	return order[:min(r.Dim, max(few, r.Dim/8))]
}
