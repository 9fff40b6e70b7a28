package moments

import (
	"context"
	"math"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// local simulates each case at the focus, and gives the moments to first order around it. Derivatives
// are pathwise, unless a draw can jump as θ moves; then they are differences on the same draws.
type local struct {
	engine *Engine
	cohort *design.Cohort
	tally  *tally
	graph  *Graph
	// plain returns the tally of the moments without their slopes.
	plain func() (*tally, error)

	focus, mean, cov, meanSlope, covSlope *ir.Node
	// above and below are leaves for the steps of the differences, or nil.
	above, below *ir.Node
}

// The functions that a local source averages. d is the signal less its centre, and v the noise variance.
const (
	ofSignal       = iota // d
	ofProducts            // d·dᵀ
	ofNoise               // v
	ofSignalSlope         // ∂d
	ofProductSlope        // a matrix whose symmetric part is ½∂(d·dᵀ)
	ofNoiseSlope          // ∂v
)

func newLocal(e *Engine, c *design.Cohort, bank *simulate.Bank) (Source, error) {
	u, g := c.Unit, c.Unit.Model.Graph
	l, centre := &local{engine: e, cohort: c}, g.Leaf(ir.Estimated, "centre", u.Entry)
	// An entry that does not count is given a variance, so that the covariance has a factor.
	signal := ir.Select(u.Counted, bank.Forward.Signal, g.Number(0)).Sub(centre)
	noise := ir.Select(u.Counted, bank.Forward.NoiseVariance, g.Number(1))
	levels := func(w []*ir.Node) []*ir.Node {
		return []*ir.Node{w[0].Sum(ir.Batch), products(u.Index, w[0], w[0]), w[1].Sum(ir.Batch)}
	}
	l.plain = sync.OnceValues(func() (*tally, error) {
		return newTally(bank, centre, simulate.Cost(signal, noise), levels(bank.Wide(signal, noise))...)
	})

	var along *ir.Dim
	var draws, sums []*ir.Node
	if ir.HasJump([]ir.Role{ir.Parameter, ir.Random}, signal, noise) {
		along = ir.NewDim("parameter", len(u.Model.Names), ir.Direction)
		l.above, l.below = g.Leaf(ir.Estimated, "step", along), g.Leaf(ir.Estimated, "step", along)
		draws = slices.Concat([]*ir.Node{signal, noise}, l.moved(l.above, along, signal, noise), l.moved(l.below.Neg(), along, signal, noise))
		w, span := bank.Wide(draws...), l.above.Add(l.below)
		sums = append(levels(w),
			w[2].Sub(w[4]).Sum(ir.Batch).Div(span),
			products(u.Index, w[2], w[2]).Sub(products(u.Index, w[4], w[4])).Div(span.Times(2)),
			w[3].Sub(w[5]).Sum(ir.Batch).Div(span))
	} else {
		values, slopes, direction := u.Model.Differentiate(signal, noise)
		draws, along = slices.Concat(values, slopes), direction
		w := bank.Wide(draws...)
		sums = append(levels(w), w[2].Sum(ir.Batch), products(u.Index, w[2], w[0]), w[3].Sum(ir.Batch))
	}
	for i := ofSignalSlope; i <= ofNoiseSlope; i++ {
		sums[i] = sums[i].Expand(along)
	}

	// The graph has a dimension of its own for θ, since it will be differentiated in turn.
	entry := along.Twin()
	l.focus = g.Leaf(ir.Estimated, "focus", entry)
	table := func(dims ...*ir.Dim) *ir.Node { return g.Leaf(ir.Estimated, "moment", dims...) }
	l.mean, l.cov, l.meanSlope, l.covSlope = table(u.Entry), table(u.Pair, u.Entry), table(u.Entry, entry), table(u.Pair, u.Entry, entry)
	step := u.Model.Stacked(entry).Sub(l.focus)
	l.graph = &Graph{Noise: g.Zeros(u.Entry), Moments: closedform.Moments{
		Mean: l.mean.Add(ir.Contract(l.meanSlope, step, entry)),
		Cov:  l.cov.Add(ir.Contract(l.covSlope, step, entry)),
	}}
	var err error
	l.tally, err = newTally(bank, centre, simulate.Cost(draws...)+float64((along.Len+1)*u.Entry.Len*u.Entry.Len), sums...)
	return l, err
}

// moved returns the outputs with entry k of θ moved by step[k], for each k along the dimension.
func (l *local) moved(step *ir.Node, along *ir.Dim, outputs ...*ir.Node) []*ir.Node {
	model, entry := l.cohort.Unit.Model, along.Twin()
	return ir.Substitute(model.Unstack(model.Stacked(entry).Add(model.Graph.Identity(along, entry).Mul(step)), entry), outputs...)
}

func (l *local) Method() (string, string) {
	method, description := l.engine.sampling()
	if l.above != nil {
		return method, description + " at each parameter value, with differences across the jumps"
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
	other, t := *l, *l.tally
	other.tally, t.draws = &t, 0
	return &other
}

func (l *local) Focus(ctx context.Context, theta []float64) (err error) {
	if l.tally.draws > 0 && slices.Equal(theta, l.tally.theta) {
		return nil
	}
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

// glance starts the tally at θ, and returns the sums over a span. It sizes each difference so that it moves the
// moments by about a twentieth of their scale. That is wide enough for many draws to jump, and its own error
// is near 0.1%.
func (l *local) glance(ctx context.Context, theta []float64, span simulate.Span) ([]float64, error) {
	const wanted, tries = 0.05, 12
	lower, upper := l.cohort.Unit.Model.Bounds()
	steps, count := make([]float64, len(theta)), len(theta)
	for k, x := range theta {
		steps[k] = min(wanted*max(math.Abs(x), 1), (upper[k]-lower[k])/8)
	}
	for try := 1; ; try++ {
		above, below := make([]float64, count), make([]float64, count)
		for k, x := range theta {
			above[k], below[k] = min(steps[k], (upper[k]-x)/2), min(steps[k], (x-lower[k])/2)
		}
		var bound ir.Values
		if l.above != nil {
			bound = ir.Values{l.above: above, l.below: below}
		}
		if err := l.tally.start(ctx, l.cohort, theta, bound); err != nil {
			return nil, err
		}
		sums, err := l.tally.sum(ctx, span)
		if err != nil || l.above == nil {
			return sums, err
		}
		suits := true
		for k, rate := range rates(l.tally.moments(slices.Clone(sums))) {
			if moved := rate * steps[k]; moved > 2*wanted || moved < wanted/2 && steps[k] <= min(above[k], below[k]) {
				steps[k], suits = steps[k]*min(max(wanted/moved, 0.1), 4), false
			}
		}
		if suits || try == tries {
			return sums, nil
		}
	}
}

// rates returns how fast each entry of θ moves a mean or a variance, in units of its scale.
func rates(cases []Numbers) []float64 {
	p, rates := len(cases[0].Mean), make([]float64, len(cases[0].MeanSlope))
	for k := range rates {
		for i := range p {
			var variance, ofMean, ofVariance float64
			for _, n := range cases {
				variance += n.Cov[i*p+i]
				ofMean += math.Abs(n.MeanSlope[k][i])
				ofVariance += math.Abs(n.CovSlope[k][i*p+i])
			}
			if variance > 0 {
				rates[k] = max(rates[k], ofMean/math.Sqrt(variance*float64(len(cases))), ofVariance/variance)
			}
		}
	}
	return rates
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
