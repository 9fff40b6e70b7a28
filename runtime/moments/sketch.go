package moments

import (
	"context"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// sketch is a local source's graph, with tables from a few draws whose error is not tracked.
type sketch struct {
	exact
	tables ir.Values
}

func (s sketch) Tables(int) ir.Values { return s.tables }

// Sketch returns the set with rough moments to first order at θ, in place of those that are not global. They
// rest on the same draws at every θ: effort times the fewest that give a covariance, which is also returned.
// Where the model fails they are NaN. Sketch may be called concurrently, once Begin has been.
func (s *Set) Sketch(ctx context.Context, theta []float64, effort int) (rough *Set, draws int, err error) {
	rough = &Set{Design: s.Design, Engine: s.Engine, Sources: slices.Clone(s.Sources)}
	for k, source := range s.Sources {
		l, ok := source.(*local)
		if !ok {
			continue
		}
		l = l.fork()
		span := simulate.Span{To: effort * l.fewDraws()}
		sums, err := l.glance(ctx, theta, span)
		if err != nil {
			return nil, 0, err
		}
		rough.Sources[k], draws = sketch{exact{graph: l.graph}, l.tablesOf(sums)}, draws+span.To*l.cohort.Cases
	}
	return rough, draws, nil
}

// fewDraws returns a number that gives a rough covariance, and more while they cost next to nothing.
func (l *local) fewDraws() int {
	const negligible = 3e6
	least := max(32, 2*float64(l.cohort.Unit.Entry.Len))
	return simulate.CeilPower(max(least, min(negligible/l.tally.cost/float64(l.cohort.Cases), 2048)))
}
