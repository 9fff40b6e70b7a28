package moments

import (
	"context"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// local simulates each case at the focus, and gives the moments to first order around it.
type local struct {
	engine *Engine
	cohort *design.Cohort
	graph  *Graph
	estimator
	// plain returns the tally of the moments without their slopes, and byDifferences an estimator that is not in use.
	plain         func() (*tally, error)
	byDifferences func() (estimator, error)

	focus, mean, cov, meanSlope, covSlope *ir.Node
}

func newLocal(e *Engine, c *design.Cohort, bank *simulate.Bank) (_ Source, err error) {
	u, g, d := c.Unit, c.Unit.Model.Graph, newDraw(bank)
	l, entry := &local{engine: e, cohort: c}, ir.NewDim("parameter", len(u.Model.Names), ir.Inner)
	l.focus = g.Leaf(ir.Estimated, "focus", entry)
	table := func(dims ...*ir.Dim) *ir.Node { return g.Leaf(ir.Estimated, "moment", dims...) }
	l.mean, l.cov, l.meanSlope, l.covSlope = table(u.Entry), table(u.Pair, u.Entry), table(u.Entry, entry), table(u.Pair, u.Entry, entry)
	step := u.Model.Stacked(entry).Sub(l.focus)
	l.graph = &Graph{Noise: g.Zeros(u.Entry), Moments: closedform.Moments{
		Mean: l.mean.Add(ir.Contract(l.meanSlope, step, entry)),
		Cov:  l.cov.Add(ir.Contract(l.covSlope, step, entry)),
	}}
	l.plain, l.byDifferences = sync.OnceValues(d.withoutSlopes), sync.OnceValues(d.byDifferences)
	if ir.HasJump([]ir.Role{ir.Parameter, ir.Random}, d.signal, d.noise) {
		l.estimator, err = d.byDifferences()
	} else {
		l.estimator, err = d.pathwise()
	}
	return l, err
}

func (l *local) Method() (string, string) {
	method, description := l.engine.sampling()
	if l.above != nil {
		return method, description + " at each parameter value, with differences for the slopes"
	}
	return method, description + " at each parameter value"
}

func (l *local) Graph() *Graph { return l.graph }
func (l *local) Draws() int    { return l.tally.draws }
func (*local) Global() bool    { return false }

func (l *local) Extend(ctx context.Context, draws int) error {
	return l.tally.extend(ctx, l.engine.Pool, draws)
}

// fork returns a source for the same cohort, which may have a focus of its own.
func (l *local) fork() *local {
	other := *l
	other.estimator = l.fresh()
	return &other
}

func (l *local) Focus(ctx context.Context, theta []float64) error {
	if l.tally.draws > 0 && slices.Equal(theta, l.tally.theta) {
		return nil
	}
	if err := l.begin(ctx, theta); err != nil {
		return err
	}
	return l.steadySlopes(ctx)
}

// begin makes the first draws at θ.
func (l *local) begin(ctx context.Context, theta []float64) (err error) {
	draws := l.engine.firstDraws(l.cohort.Unit.Entry.Len, l.cohort.Cases, l.tally.cost)
	if l.above != nil {
		_, err = l.glance(ctx, theta, simulate.Span{To: min(draws, 4096)})
	} else {
		err = l.tally.start(ctx, l.cohort, theta, nil)
	}
	if err != nil {
		return err
	}
	return l.Extend(ctx, draws)
}

// moments turns the sums of a local source's functions, or of the first three, into each case's moments. It
// works in place.
func (t *tally) moments(sums []float64) []Numbers {
	p, cases := t.sizes[ofSignal], make([]Numbers, t.cases())
	for c, a := range t.averages(sums) {
		d, n := a[ofSignal], &cases[c]
		n.Cov = centred(a[ofProducts], d)
		if len(a) > ofSignalSlope {
			n.MeanSlope, n.CovSlope = slices.Collect(slices.Chunk(a[ofSignalSlope], p)), slices.Collect(slices.Chunk(a[ofProductSlope], p*p))
		}
		for k, slope := range n.MeanSlope {
			half := n.CovSlope[k]
			for i := range p {
				for j := range i + 1 {
					whole := half[i*p+j] + half[j*p+i] - slope[i]*d[j] - d[i]*slope[j]
					half[i*p+j], half[j*p+i] = whole, whole
				}
				half[i*p+i] += a[ofNoiseSlope][k*p+i]
			}
		}
		for i := range p {
			n.Cov[i*p+i] += a[ofNoise][i]
			d[i] += t.centres[c][i]
		}
		n.Mean = d
	}
	return cases
}

func (l *local) Tables(without int) ir.Values { return l.tablesOf(l.tally.sums.Without(without)) }

func (l *local) tablesOf(sums []float64) ir.Values {
	count, cases := len(l.tally.theta), l.cohort.Cases
	tables := ir.Values{l.focus: l.tally.theta}
	for _, leaf := range []*ir.Node{l.mean, l.cov, l.meanSlope, l.covSlope} {
		tables[leaf] = make([]float64, leaf.Shape.Size()*cases)
	}
	scatter := func(leaf *ir.Node, first, stride int, values []float64) {
		table := tables[leaf]
		for i, v := range values {
			table[first+i*stride] = v
		}
	}
	for c, n := range l.tally.moments(sums) {
		scatter(l.mean, c, cases, n.Mean)
		scatter(l.cov, c, cases, n.Cov)
		for k := range count {
			scatter(l.meanSlope, k*cases+c, count*cases, n.MeanSlope[k])
			scatter(l.covSlope, k*cases+c, count*cases, n.CovSlope[k])
		}
	}
	return tables
}
