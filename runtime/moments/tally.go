package moments

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/memory"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

// caseStride separates the draws of different cases, so that their errors average out.
const caseStride = simulate.MaxDraws / simulate.Replicates

// tally averages functions of the draws of a bank, for each case. The first function is a vector less a
// centre, which is kept near its mean so that sums of products do not cancel.
type tally struct {
	bank    *simulate.Bank
	program *lanes.Program
	centre  *ir.Node
	sizes   []int
	cost    float64

	// The point that the sums belong to.
	cohort  *design.Cohort // nil if the functions take no inputs
	theta   []float64
	bound   ir.Values
	centres [][]float64 // by case
	sums    simulate.Sums
	draws   int
}

// newTally compiles the sums over the draws of the outputs, which are over the batch already.
func newTally(bank *simulate.Bank, centre *ir.Node, cost float64, sums ...*ir.Node) (*tally, error) {
	t := &tally{bank: bank, centre: centre, cost: cost}
	for _, sum := range sums {
		t.sizes = append(t.sizes, sum.Shape.Size())
	}
	var err error
	t.program, err = lanes.Compile(sums...)
	return t, err
}

// products returns the sum over the batch of a[entry]·b[pair].
func products(ix closedform.Index, a, b *ir.Node) *ir.Node { return ix.Outer(a, b, ir.Batch) }

func (t *tally) cases() int {
	if t.cohort == nil {
		return 1
	}
	return t.cohort.Cases
}

// pilotDraws is the number of draws that find the centre.
const pilotDraws = 8

// start forgets the sums, and finds the centres at θ. bound holds further leaves.
func (t *tally) start(ctx context.Context, cohort *design.Cohort, theta []float64, bound ir.Values) error {
	t.cohort, t.theta, t.bound, t.sums, t.draws = cohort, slices.Clone(theta), bound, simulate.Sums{}, 0
	// Each replicate holds its sums, and those of a job that has just ended.
	if err := memory.Reserve(2 * simulate.Replicates * 8 * float64(t.cases()) * float64(t.size())); err != nil {
		return err
	}
	t.centres = slices.Repeat([][]float64{make([]float64, t.sizes[0])}, t.cases())
	pilot, err := t.sum(ctx, simulate.Span{To: pilotDraws})
	if err != nil {
		return err
	}
	for k, averages := range t.averages(pilot) {
		if ir.Finite(averages[0]...) {
			t.centres[k] = slices.Clone(averages[0])
		}
	}
	return nil
}

// ofCase returns the draws that stand for a span in one case, and the case's inputs.
func (t *tally) ofCase(k int, span simulate.Span) (simulate.Span, ir.Values) {
	span.From, span.To = k*caseStride+span.From, k*caseStride+span.To
	if t.cohort == nil {
		return span, nil
	}
	return span, design.At(t.cohort.Inputs, k)
}

// sum returns the number of draws, and then each case's sums. Where the model fails they are not finite.
func (t *tally) sum(ctx context.Context, span simulate.Span) ([]float64, error) {
	m := t.program.Borrow()
	defer m.Release()
	t.bank.Unit.Model.Bind(m, t.theta)
	m.BindAll(t.bound)
	sums := append(make([]float64, 0, 1+t.cases()*t.size()), float64(span.To-span.From))
	for k := 0; k < t.cases() && ctx.Err() == nil; k++ {
		own, inputs := t.ofCase(k, span)
		m.BindAll(inputs)
		m.Bind(t.centre, t.centres[k])
		if err := t.bank.Run(m, own, nil); err != nil {
			return nil, err
		}
		for i := range t.sizes {
			sums = append(sums, m.Output(i)...)
		}
	}
	return sums, ctx.Err()
}

// size returns the number of sums in one case.
func (t *tally) size() (size int) {
	for _, own := range t.sizes {
		size += own
	}
	return size
}

// run is sum, with an error that names the statement where the model fails.
func (t *tally) run(ctx context.Context, span simulate.Span) ([]float64, error) {
	sums, err := t.sum(ctx, span)
	for k := 0; err == nil && k < t.cases(); k++ {
		if !ir.Finite(sums[1+k*t.size():][:t.size()]...) {
			own, inputs := t.ofCase(k, span)
			err = t.bank.Trace(own, t.theta, inputs, t.cohort.DescribeCase(k), "a moment, or its derivative,")
		}
	}
	return sums, err
}

// extend raises the number of draws for each case.
func (t *tally) extend(ctx context.Context, pool *work.Pool, draws int) error {
	if draws <= t.draws {
		return nil
	}
	spans := simulate.Spans(t.draws, draws, t.cost*float64(t.cases()), t.cases()*t.size())
	t.draws = draws // before any error, as a shard goes on to the next doubling
	if err := t.bank.Extend(ctx, pool, draws); err != nil {
		return err
	}
	return t.sums.Add(ctx, pool, "moments", spans, func(span simulate.Span) ([]float64, error) { return t.run(ctx, span) })
}

// averages divides sums by their count, and cuts them into [case][function].
func (t *tally) averages(sums []float64) [][][]float64 {
	floats.Scale(1/sums[0], sums)
	sums = sums[1:]
	averages := make([][][]float64, t.cases())
	for k := range averages {
		for _, size := range t.sizes {
			averages[k], sums = append(averages[k], sums[:size:size]), sums[size:]
		}
	}
	return averages
}

// firstDraws returns how many draws to begin with: enough for a covariance of that length, and more
// while they cost next to nothing.
func (e *Engine) firstDraws(length, cases int, cost float64) int {
	if e.Draws > 0 {
		return e.Draws
	}
	const negligible = 3e7
	least := max(float64(length)/2, 2, 16/float64(cases))
	return simulate.Replicates * simulate.CeilPower(max(least, min(negligible/simulate.Replicates/cost/float64(cases), 256)))
}

func (e *Engine) sampling() (method, description string) {
	if e.Method == MC {
		return MC, "plain Monte Carlo"
	}
	return QMC, "scrambled Sobol points"
}

// centred turns the averages of d and of d·dᵀ into a covariance, in place.
func centred(products, mean []float64) []float64 {
	for i, a := range mean {
		floats.AddScaled(products[i*len(mean):][:len(mean)], -a, mean)
	}
	return products
}
