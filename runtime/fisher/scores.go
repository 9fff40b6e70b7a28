package fisher

import (
	"context"
	"math/bits"
	"slices"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	// chunk is the number of draws whose rows are held at once.
	chunk = 256
	// gatherCost weighs work that depends on the inputs, much of which reads tables one lane at a time.
	gatherCost = 16
	// firstDraws is where a simulation starts. Below fewDraws one outlier can swell its error, so it only doubles.
	firstDraws, fewDraws = 1 << 13, 1 << 15
	// A simulation stops growing at maxDraws, or at maxWork operations: about a minute.
	maxDraws, maxWork = 1 << 23, 2e12
)

// refine calls try with ever more draws, until the error that it returns, over its target, is at most 1.
// It reports whether that was reached within the budget and within most draws.
func refine(pool *work.Pool, draws, most int, try func(draws int) (shortfall float64, err error)) (settled bool, err error) {
	growth := simulate.Growth{Pool: pool}
	for factor := 2; ; draws *= factor {
		start := time.Now()
		shortfall, err := try(draws)
		if err != nil || shortfall <= 1 {
			return err == nil, err
		}
		growth.Took(factor, time.Since(start))
		if factor = min(growth.Next(draws, shortfall), most/draws); factor <= 1 {
			return false, nil
		}
		if draws < fewDraws {
			factor = 2
		}
	}
}

// affordable returns the most draws to make at a cost for each.
func affordable(cost float64) int { return min(simulate.CeilPower(maxWork/cost), maxDraws) }

// collect runs the draws from…to−1, and sets rows to the machine's output, as [row][draw].
func collect(m *lanes.Machine, rows []float64, from, to int) error {
	return m.RunRange(from, to, func(first, width int) {
		for i, block := 0, m.Output(0); i*width < len(block); i++ {
			copy(rows[i*(to-from)+first-from:], block[i*width:][:width])
		}
	})
}

type programKey struct{ output *ir.Node }

func compile(u *plan.Unit, output *ir.Node) (*lanes.Program, error) {
	return plan.Keep(u, programKey{output}, func() (*lanes.Program, error) { return lanes.Compile(output) })
}

// scoreTally averages the outer product of a vector of scores, over the population and over draws.
type scoreTally struct {
	*Population
	theta   []float64
	length  int
	cohorts []*cohortScores
	cost    float64
}

// cohortScores is one cohort's part of a tally.
type cohortScores struct {
	share    float64
	bank     *simulate.Bank
	programs []*lanes.Program // by design
	tables   []*lanes.Table
	sums     simulate.Sums
	draws    int
}

// newScoreTally takes the scores of each unit as a function of its noise, inputs and Present.
func (p *Population) newScoreTally(theta []float64, scoresOf func(*plan.Unit) (*ir.Node, error)) (*scoreTally, error) {
	if len(p.designs) > 1 && p.points < scorePoints {
		p = &Population{engine: p.engine, layout: p.layout, model: p.model}
		if err := p.spread(scorePoints); err != nil {
			return nil, err
		}
	}
	t := &scoreTally{Population: p, theta: theta}
	for k, c := range p.designs[0].Cohorts {
		scores, err := scoresOf(c.Unit)
		if err != nil {
			return nil, err
		}
		s := &cohortScores{share: float64(len(c.Units)) / float64(c.Set.Units())}
		if s.bank, err = p.engine.Bank(c.Unit); err != nil {
			return nil, err
		}
		for _, d := range p.designs {
			wide, table := d.Cohorts[k].ByUnit().Table(d.Cohorts[k].Inputs)
			program, err := compile(c.Unit, s.bank.Wide(wide.Of(scores))[0])
			if err != nil {
				return nil, err
			}
			s.programs, s.tables = append(s.programs, program), append(s.tables, table)
		}
		t.length, t.cohorts = scores.Shape.Size(), append(t.cohorts, s)
		t.cost += s.share * (simulate.Cost(scores) + gatherCost*ir.Work(ir.Covariate, scores) + float64(t.length*t.length))
	}
	return t, nil
}

// grams extends the tally to about that many draws, and returns the average for each replicate.
func (t *scoreTally) grams(ctx context.Context, draws int) (repeats, error) {
	grams := newRepeats(simulate.Replicates, t.length*t.length)
	for _, s := range t.cohorts {
		each := simulate.CeilPower(max(s.share*float64(draws)/simulate.Replicates, chunk/8))
		spans := simulate.Spans(s.draws, each*simulate.Replicates, t.cost, t.length*t.length)
		s.draws = each * simulate.Replicates
		if err := s.bank.Extend(ctx, t.engine.Pool, s.draws); err != nil {
			return nil, err
		}
		if err := s.sums.Add(ctx, t.engine.Pool, "scores", spans, func(span simulate.Span) ([]float64, error) { return t.run(ctx, s, span) }); err != nil {
			return nil, err
		}
		for r, gram := range grams {
			floats.AddScaled(gram, s.share/float64(each), mirror(s.sums[r]))
		}
	}
	return grams, nil
}

func (t *scoreTally) run(ctx context.Context, s *cohortScores, span simulate.Span) ([]float64, error) {
	part := span.Replicate % len(t.designs)
	d, m, memory := t.designs[part], s.programs[part].Borrow(), borrowArena()
	defer m.Release()
	defer memory.release()
	d.Model.Bind(m, t.theta)
	visitUnits(m, s.tables[part], random.Key(t.engine.Seed, "units", uint64(span.Replicate)))
	_, failure := s.bank.Feed(m, span)
	gram, rows, scratch := make([]float64, t.length*t.length), memory.take(t.length*chunk), memory.take(band*t.length)
	for from := span.From; from < span.To; from += chunk {
		to := min(from+chunk, span.To)
		if err := collect(m, rows, from, to); err != nil {
			return nil, err
		}
		addGram(gram, rows[:t.length*(to-from)], scratch, t.length)
	}
	if err := failure(); err != nil || ir.Finite(gram...) {
		return gram, err
	}
	return nil, t.trace(ctx, d)
}

// trace says why a score is not finite.
func (t *scoreTally) trace(ctx context.Context, d *design.Design) error {
	if _, err := simulate.Observe(ctx, t.engine.Pool.Inner(), d, t.theta, t.engine.Seed); err != nil {
		return err
	}
	return plan.Unreliablef("the score is not finite%s", d.Model.Circumstances(t.theta, ""))
}

// visitUnits gives each draw the values of one member of the table. Steps of the golden ratio spread any
// run of draws evenly over the members, and out of step with Sobol points.
func visitUnits(m *lanes.Machine, table *lanes.Table, start uint64) {
	for leaf, values := range table.Values {
		if !leaf.Shape.Has(ir.Batch) {
			m.Bind(leaf, values)
			continue
		}
		entries := slices.Collect(slices.Chunk(values, table.Count))
		m.Feed(leaf, func(dst []float64, first, width int) {
			for lane := range width {
				member, _ := bits.Mul64(start+uint64(first+lane)*vec.Golden, uint64(table.Count))
				for e, entry := range entries {
					dst[e*width+lane] = entry[member]
				}
			}
		})
	}
}
