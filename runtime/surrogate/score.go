package surrogate

import (
	"context"
	"maps"
	"math"
	"math/bits"
	"sort"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// scoreTally sums the squared surrogate score of one cohort over draws from the true model. Runs of
// draws visit the groups in proportion to their sizes.
type scoreTally struct {
	*Surrogate
	index  int
	cohort *design.Cohort
	theta  []float64
	bank   *simulate.Bank
	*scorer
	cost float64
	// cumulative holds the running total of the groups' sizes, and longVisit the most draws in a run.
	cumulative []float64
	longVisit  int

	// prepared holds what the scorer's set-up gives for each group, if that is worth keeping.
	prepared []func() ([][]float64, error)

	// sums holds the number of draws, the products of the scores, and the squares of those with little weight.
	sums  simulate.Sums
	draws int
}

const (
	// When there are groups to visit, a run has at least shortVisit draws. Runs lengthen while a replicate
	// makes visitsInDoubling of them each time that its draws double.
	shortVisit, visitsInDoubling = 32, 64
	// visitCost is what beginning a run costs, beyond the group's moments.
	visitCost = 3e4
)

func (s *Surrogate) newScoreTally(k int, theta []float64) (*scoreTally, error) {
	c := s.Cohorts[k]
	bank, err := s.Engine.Bank(c.Unit)
	if err != nil {
		return nil, err
	}
	t := &scoreTally{Surrogate: s, index: k, cohort: c, theta: theta, cumulative: floats.CumSum(c.Sizes(), c.Sizes())}
	t.cost = simulate.Cost(bank.Forward.Sample) + float64(len(theta)*c.Unit.Entry.Len*c.Unit.Entry.Len)
	return t, t.drawFrom(bank)
}

// drawFrom starts the tally afresh on the draws of a bank.
func (t *scoreTally) drawFrom(bank *simulate.Bank) (err error) {
	t.bank, t.sums, t.draws = bank, simulate.Sums{}, 0
	if t.scorer, err = scorerOf(t.Sources[t.index].Graph(), bank); err != nil {
		return err
	}
	const maxKept = 1 << 22
	beginning := visitCost + 2*float64(t.size)
	if t.size*len(t.cohort.Groups) > maxKept {
		beginning += t.setUpCost
	} else if t.prepared == nil {
		byCase := t.ByCase(t.index, simulate.All)
		for group := range t.cohort.Groups {
			t.prepared = append(t.prepared, sync.OnceValues(func() ([][]float64, error) { return t.prepare(t.leavesOf(group, byCase)) }))
		}
	}
	t.longVisit = simulate.CeilPower(4 * beginning / t.cost)
	return nil
}

// leavesOf returns θ, and a group's inputs, tables and mask.
func (t *scoreTally) leavesOf(group int, byCase ir.Values) ir.Values {
	leaves := design.At(byCase, t.cohort.Groups[group].Case)
	maps.Copy(leaves, t.Model.Values(t.theta))
	leaves[t.cohort.Unit.Present] = t.cohort.Mask(group)
	return leaves
}

// visit returns the group that a draw belongs to, and where its run ends. Runs of one length follow a shifted van
// der Corput sequence, so that any stretch of them is spread evenly.
func (t *scoreTally) visit(replicate, draw int) (group, end int) {
	if len(t.cumulative) == 1 {
		return 0, math.MaxInt
	}
	length := max(min(simulate.CeilPower(float64(draw%partStride+1))/(2*visitsInDoubling), t.longVisit), shortVisit)
	position := bits.Reverse64(uint64(draw/length)) + random.Key(t.Engine.Seed, "groups", uint64(replicate), uint64(length))
	share := math.Ldexp(float64(position>>11), -53)
	group = sort.Search(len(t.cumulative)-1, func(g int) bool { return t.cumulative[g] > share*float64(len(t.cohort.Units)) })
	return group, (draw/length + 1) * length
}

// run returns the sums over a span, for the moments without one replicate or with [simulate.All]. It shows each
// block of draws to look, unless that is nil.
func (t *scoreTally) run(span simulate.Span, without int, byCase ir.Values, look func(scores, coordinates, weights []float64)) ([]float64, error) {
	m, d := t.program.Borrow(), len(t.theta)
	defer m.Release()
	reader, failure := t.bank.Feed(m, span)
	m.Feed(t.cohort.Unit.Weight, reader.Weights)
	sums := make([]float64, 1+d*d+d)
	sums[0] = float64(span.To - span.From)
	for part := span; part.From < span.To; part.From = part.To {
		group, end := t.visit(span.Replicate, part.From)
		leaves := t.leavesOf(group, byCase)
		prepare := func() ([][]float64, error) { return t.prepare(leaves) }
		if without == simulate.All && t.prepared != nil {
			prepare = t.prepared[group]
		}
		prepared, err := prepare()
		if err != nil {
			return nil, err
		}
		m.BindAll(leaves)
		for i, leaf := range t.given {
			m.Bind(leaf, prepared[i])
		}
		part.To = min(end, span.To)
		err = m.RunRange(part.From, part.To, func(first, width int) {
			if look != nil {
				coordinates, weights := reader.Leading(first, width)
				look(m.Output(ofEachDraw), coordinates, weights)
			}
		})
		if err != nil {
			return nil, err
		}
		if !ir.Finite(m.Output(ofProducts)...) {
			return nil, t.bank.Trace(part, t.theta, leaves, t.cohort.DescribeCase(t.cohort.Groups[group].Case), "the surrogate's score")
		}
		floats.Add(sums[1:][:d*d], m.Output(ofProducts))
		floats.Add(sums[1+d*d:], m.Output(ofFarSquares))
	}
	return sums, failure()
}

// partStride keeps apart the draws that a replicate has in different parts.
const partStride = simulate.MaxDraws / simulate.Replicates

// share returns the cohort's share of the units.
func (t *scoreTally) share() float64 { return float64(len(t.cohort.Units)) / float64(t.Units()) }

// extend gives the cohort its share of the draws.
func (t *scoreTally) extend(ctx context.Context, draws int) error {
	draws = simulate.Replicates * simulate.CeilPower(max(t.share()*float64(draws)/simulate.Replicates, shortVisit))
	first := t.Part * simulate.MaxDraws
	spans, byCase := simulate.Spans(first+t.draws, first+draws, t.cost, len(t.theta)*len(t.theta)), t.ByCase(t.index, simulate.All)
	t.draws = draws
	if err := t.bank.Extend(ctx, t.Engine.Pool, draws); err != nil {
		return err
	}
	return t.sums.Add(ctx, t.Engine.Pool, "score variance", spans, func(span simulate.Span) ([]float64, error) { return t.run(span, simulate.All, byCase, nil) })
}

// average adds the cohort's share of J, from sums that run returned, to total.
func (t *scoreTally) average(total, sums []float64) {
	floats.AddScaled(total, t.share()/sums[0], sums[1:][:len(total)])
}

// probe adds the cohort's share of a rough J to total, on the same few draws for any version of the moments.
func (t *scoreTally) probe(total []float64, without int) error {
	sums, err := t.run(simulate.Span{To: simulate.CeilPower(min(max(1e8/t.cost, 32), 1024))}, without, t.ByCase(t.index, without), nil)
	if err == nil {
		t.average(total, sums)
	}
	return err
}
