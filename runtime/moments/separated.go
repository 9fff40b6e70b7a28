package moments

import (
	"context"
	"errors"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

// separated serves a signal that is linear in a bank's features: their mean and covariance, estimated
// once, give the moments at every θ and for every input.
type separated struct {
	engine     *Engine
	tally      *tally
	graph      *Graph
	mean, root *ir.Node
	draws      int
	// tables is by draws, and then by the replicate left out. The tally may be ahead of this source.
	tables map[int]map[int]ir.Values
}

func separates(bank *simulate.Bank) bool {
	f := bank.Features
	return f != nil && f.Entry.Len <= maxFeatures &&
		ir.Degree(ir.Random, f.Of(bank.Forward.Signal), f.Of(bank.Forward.NoiseVariance)) <= 1
}

func newSeparated(e *Engine, bank *simulate.Bank) (*separated, error) {
	f, g := bank.Features, bank.Unit.Model.Graph
	s := &separated{engine: e, mean: g.Leaf(ir.Estimated, "mean", f.Entry), root: g.Leaf(ir.Estimated, "root", f.Pair, f.Entry)}
	s.tables = map[int]map[int]ir.Values{}
	s.graph = &Graph{
		Moments: f.Through(f.Of(bank.Forward.Signal), bank.Unit.Index, closedform.Spread{Mean: s.mean, Root: s.root}),
		Noise:   f.Unstack(s.mean).Of(bank.Forward.NoiseVariance),
	}
	centre := g.Leaf(ir.Estimated, "centre", f.Entry)
	d := bank.Wide(f.Join(f.Nodes))[0].Sub(centre)
	cost := simulate.Cost(f.Nodes...) + float64(f.Entry.Len*f.Entry.Len)
	var err error
	if s.tally, err = newTally(bank, centre, cost, d.Sum(ir.Batch), products(f.Index, d, d)); err != nil {
		return nil, err
	}
	return s, nil
}

func (s *separated) Method() (string, string) {
	method, description := s.engine.sampling()
	return method, description + ", one pass for all parameter values"
}

func (s *separated) Graph() *Graph { return s.graph }
func (s *separated) Draws() int    { return s.draws }
func (*separated) Global() bool    { return true }

func (s *separated) Focus(ctx context.Context, theta []float64) error {
	if s.tally.draws == 0 {
		if err := s.tally.start(ctx, nil, theta, nil); err != nil {
			return err
		}
	}
	return s.Extend(ctx, 1)
}

// Extend goes by doublings, so that every use of the tally stops at sizes that the others have tables for.
func (s *separated) Extend(ctx context.Context, draws int) (err error) {
	for s.draws < draws && err == nil {
		before := s.draws
		s.draws = max(2*before, s.engine.firstDraws(s.tally.bank.Unit.Entry.Len, 1, s.tally.cost))
		err = s.engine.Pool.Aside(func() error { return s.tabulate(ctx) }, s.draws)
		// A shard that has done its share counts the doubling, and goes on to the next.
		if err != nil && !errors.Is(err, work.ErrShareDone) {
			s.draws, s.tally.draws = before, before
		}
	}
	return err
}

// tabulate finds the tables for the present draws, unless an earlier use of the tally has.
func (s *separated) tabulate(ctx context.Context) error {
	if s.tables[s.draws] != nil {
		return nil
	}
	if err := s.tally.extend(ctx, s.engine.Pool, s.draws); err != nil {
		return err
	}
	s.tables[s.draws] = map[int]ir.Values{}
	for without := simulate.All; without < simulate.Replicates; without++ {
		averages := s.tally.averages(s.tally.sums.Without(without))[0]
		root := closedform.Root(centred(averages[1], averages[0]), len(averages[0]))
		floats.Add(averages[0], s.tally.centres[0])
		s.tables[s.draws][without] = ir.Values{s.mean: averages[0], s.root: root}
	}
	return nil
}

func (s *separated) Tables(without int) ir.Values { return s.tables[s.draws][without] }

// Rewind keeps the draws that the engine has made, but its later sets are those that a new engine would give.
func (e *Engine) Rewind() {
	for unit, source := range e.shared {
		again := *source
		again.draws, e.shared[unit] = 0, &again
	}
}
