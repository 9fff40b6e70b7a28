package moments

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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
	counted := func(n *ir.Node) *ir.Node { return ir.Select(u.Counted, n, g.Number(0)) }
	signal, noise := counted(bank.Forward.Signal).Sub(centre), counted(bank.Forward.NoiseVariance)

	var along *ir.Dim
	var draws, sums []*ir.Node
	if ir.HasJump([]ir.Role{ir.Parameter, ir.Random}, signal, noise) {
		along = ir.NewDim("parameter", len(u.Model.Names), ir.Direction)
		l.above, l.below = g.Leaf(ir.Estimated, "step", along), g.Leaf(ir.Estimated, "step", along)
		draws = slices.Concat([]*ir.Node{signal, noise}, l.moved(l.above, along, signal, noise), l.moved(l.below.Neg(), along, signal, noise))
		w, span := bank.Wide(draws...), l.above.Add(l.below)
		sums = []*ir.Node{w[0].Sum(ir.Batch), products(u.Index, w[0], w[0]), w[1].Sum(ir.Batch),
			w[2].Sub(w[4]).Sum(ir.Batch).Div(span),
			products(u.Index, w[2], w[2]).Sub(products(u.Index, w[4], w[4])).Div(span.Times(2)),
			w[3].Sub(w[5]).Sum(ir.Batch).Div(span)}
	} else {
		values, slopes, direction := u.Model.Differentiate(signal, noise)
		draws, along = slices.Concat(values, slopes), direction
		w := bank.Wide(draws...)
		sums = []*ir.Node{w[0].Sum(ir.Batch), products(u.Index, w[0], w[0]), w[1].Sum(ir.Batch),
			w[2].Sum(ir.Batch), products(u.Index, w[2], w[0]), w[3].Sum(ir.Batch)}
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

func (l *local) Focus(ctx context.Context, theta []float64) error {
	if l.tally.draws > 0 && slices.Equal(theta, l.tally.theta) {
		return nil
	}
	if l.above != nil {
		return l.findSteps(ctx, theta)
	}
	return l.begin(ctx, theta, nil)
}

func (l *local) begin(ctx context.Context, theta []float64, steps ir.Values) error {
	if err := l.tally.start(ctx, l.cohort, theta, steps); err != nil {
		return err
	}
	return l.Extend(ctx, l.engine.firstDraws(l.cohort.Unit.Entry.Len, l.cohort.Cases, l.tally.cost))
}

// findSteps sizes each difference so that it moves the moments by about a twentieth of their scale.
// That is wide enough for many draws to jump, and its own error is near 0.1%.
func (l *local) findSteps(ctx context.Context, theta []float64) error {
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
		if err := l.begin(ctx, theta, ir.Values{l.above: above, l.below: below}); err != nil {
			return err
		}
		suits := true
		for k, rate := range l.rates() {
			if moved := rate * steps[k]; moved > 2*wanted || moved < wanted/2 && steps[k] <= min(above[k], below[k]) {
				steps[k], suits = steps[k]*min(max(wanted/moved, 0.1), 4), false
			}
		}
		if suits || try == tries {
			return nil
		}
	}
}

// rates returns how fast each entry of θ moves a mean or a variance, in units of its scale.
func (l *local) rates() []float64 {
	tables, p, count, cases := l.Tables(simulate.All), l.cohort.Unit.Entry.Len, len(l.tally.theta), l.cohort.Cases
	rates := make([]float64, count)
	for k := range rates {
		for i := range p {
			variance := floats.Sum(tables[l.cov][(i*p+i)*cases:][:cases])
			if variance > 0 {
				rates[k] = max(rates[k],
					floats.Norm(tables[l.meanSlope][(i*count+k)*cases:][:cases], 1)/math.Sqrt(variance*float64(cases)),
					floats.Norm(tables[l.covSlope][((i*p+i)*count+k)*cases:][:cases], 1)/variance)
			}
		}
	}
	return rates
}

func (l *local) Tables(without int) ir.Values {
	p, count, cases := l.cohort.Unit.Entry.Len, len(l.tally.theta), l.cohort.Cases
	tables := ir.Values{l.focus: l.tally.theta}
	for _, leaf := range []*ir.Node{l.mean, l.cov, l.meanSlope, l.covSlope} {
		tables[leaf] = make([]float64, leaf.Shape.Size()*cases)
	}
	mean, cov, meanSlope, covSlope := tables[l.mean], tables[l.cov], tables[l.meanSlope], tables[l.covSlope]
	for c, a := range l.tally.averages(l.tally.sums.Without(without)) {
		d, spread := a[ofSignal], centred(a[ofProducts], a[ofSignal])
		for i := range p {
			mean[i*cases+c] = l.tally.centres[c][i] + d[i]
			spread[i*p+i] += a[ofNoise][i]
			for j := range p {
				cov[(i*p+j)*cases+c] = spread[i*p+j]
			}
			for k := range count {
				slope, half := a[ofSignalSlope][k*p:], a[ofProductSlope][k*p*p:]
				meanSlope[(i*count+k)*cases+c] = slope[i]
				for j := range p {
					covSlope[((i*p+j)*count+k)*cases+c] = half[i*p+j] + half[j*p+i] - slope[i]*d[j] - d[i]*slope[j]
				}
				covSlope[((i*p+i)*count+k)*cases+c] += a[ofNoiseSlope][k*p+i]
			}
		}
	}
	return tables
}
