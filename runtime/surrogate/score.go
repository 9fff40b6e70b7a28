package surrogate

import (
	"context"
	"math"
	"math/bits"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// scoreTally sums the squared surrogate score of one cohort over draws from the true model. Runs of
// draws visit the groups in proportion to their sizes.
type scoreTally struct {
	*Surrogate
	index   int
	cohort  *design.Cohort
	theta   []float64
	bank    *simulate.Bank
	program *lanes.Program
	cost    float64
	// cumulative holds the running total of the groups' sizes, and visit the draws in a run.
	cumulative []float64
	visit      int

	sums  simulate.Sums
	draws int
}

type scoreKey struct {
	slopes *slopes
	bank   *simulate.Bank
}

// groupVisit is the draws in a run, when there are groups to visit.
const groupVisit = 32

func (s *Surrogate) newScoreTally(k int, theta []float64) (*scoreTally, error) {
	c := s.Cohorts[k]
	t := &scoreTally{Surrogate: s, index: k, cohort: c, theta: theta, visit: simulate.MaxDraws}
	if t.cumulative = floats.CumSum(c.Sizes(), c.Sizes()); len(c.Groups) > 1 {
		t.visit = groupVisit
	}
	sl, err := slopesOf(c.Unit, s.Sources[k].Graph())
	if err != nil {
		return nil, err
	}
	if t.bank, err = s.Engine.Bank(c.Unit); err != nil {
		return nil, err
	}
	t.cost = simulate.Cost(t.bank.Forward.Sample) + float64(len(theta)*c.Unit.Entry.Len*c.Unit.Entry.Len)
	t.program, err = plan.Keep(c.Unit, scoreKey{sl, t.bank}, func() (*lanes.Program, error) {
		score := sl.score(t.bank.Wide(t.bank.Forward.Sample)[0])
		return lanes.Compile(sl.outer(score, score, ir.Batch))
	})
	return t, err
}

// groupAt returns the group of a run. The runs follow a shifted van der Corput sequence, so that any
// stretch of them is spread evenly.
func (t *scoreTally) groupAt(replicate, run int) int {
	position := bits.Reverse64(uint64(run)) + random.Key(t.Engine.Seed, "groups", uint64(replicate))
	share := math.Ldexp(float64(position>>11), -53)
	return sort.Search(len(t.cumulative)-1, func(g int) bool { return t.cumulative[g] > share*float64(len(t.cohort.Units)) })
}

// run returns the number of draws, and then the sum of the squared scores.
func (t *scoreTally) run(span simulate.Span, byCase ir.Values) ([]float64, error) {
	m := t.program.Borrow()
	defer m.Release()
	t.Model.Bind(m, t.theta)
	sums, failure := make([]float64, 1+len(t.theta)*len(t.theta)), t.bank.Feed(m, span)
	sums[0] = float64(span.To - span.From)
	for part := span; part.From < span.To; part.From = part.To {
		part.To = min((part.From/t.visit+1)*t.visit, span.To)
		group := t.groupAt(span.Replicate, part.From/t.visit)
		leaves := design.At(byCase, t.cohort.Groups[group].Case)
		m.BindAll(leaves)
		m.Bind(t.cohort.Unit.Present, t.cohort.Mask(group))
		if err := m.RunRange(part.From, part.To, nil); err != nil {
			return nil, err
		}
		if !simulate.Finite(m.Output(0)) {
			return nil, t.bank.Trace(part, t.theta, leaves, t.cohort.DescribeCase(t.cohort.Groups[group].Case), "the surrogate's score")
		}
		floats.Add(sums[1:], m.Output(0))
	}
	return sums, failure()
}

// share returns the cohort's share of the units.
func (t *scoreTally) share() float64 { return float64(len(t.cohort.Units)) / float64(t.Units()) }

// extend gives the cohort its share of the draws.
func (t *scoreTally) extend(ctx context.Context, draws int) error {
	draws = simulate.Replicates * simulate.CeilPower(max(t.share()*float64(draws)/simulate.Replicates, groupVisit))
	first := t.Part * simulate.MaxDraws
	spans, byCase := simulate.Spans(first+t.draws, first+draws, t.cost), t.ByCase(t.index, simulate.All)
	t.draws = draws
	if err := t.bank.Extend(ctx, t.Engine.Pool, draws); err != nil {
		return err
	}
	return t.sums.Add(ctx, t.Engine.Pool, "score variance", spans, func(span simulate.Span) ([]float64, error) { return t.run(span, byCase) })
}

// average adds the cohort's share of J, from sums that run returned, to total.
func (t *scoreTally) average(total, sums []float64) {
	floats.AddScaled(total, t.share()/sums[0], sums[1:])
}

// probe adds the cohort's share of a rough J to total, on the same few draws for any version of the moments.
func (t *scoreTally) probe(total []float64, without int) error {
	sums, err := t.run(simulate.Span{To: simulate.CeilPower(min(max(1e8/t.cost, 32), 1024))}, t.ByCase(t.index, without))
	if err == nil {
		t.average(total, sums)
	}
	return err
}
