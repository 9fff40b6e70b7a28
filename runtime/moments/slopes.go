package moments

import (
	"context"
	"errors"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// The functions that a local source averages. d is the signal less its centre, and v the noise variance.
const (
	ofSignal       = iota // d
	ofProducts            // d·dᵀ
	ofNoise               // v
	ofSignalSlope         // ∂d
	ofProductSlope        // a matrix whose symmetric part is ½∂(d·dᵀ)
	ofNoiseSlope          // ∂v
)

// draw is what a local source averages, before any slope is taken.
type draw struct {
	bank                  *simulate.Bank
	centre, signal, noise *ir.Node
}

func newDraw(bank *simulate.Bank) draw {
	u, g := bank.Unit, bank.Unit.Model.Graph
	centre := g.Leaf(ir.Estimated, "centre", u.Entry)
	// An entry that does not count is given a variance, so that the covariance has a factor.
	return draw{bank, centre, ir.Select(u.Counted, bank.Forward.Signal, g.Number(0)).Sub(centre), ir.Select(u.Counted, bank.Forward.NoiseVariance, g.Number(1))}
}

// tally averages the signal and the noise, which are the first two of the draws, and the slopes that are made of
// all the draws over the batch.
func (d draw) tally(draws []*ir.Node, along *ir.Dim, slopes func(wide []*ir.Node) []*ir.Node) (t *tally, err error) {
	failure := ir.Try(func() {
		u, w := d.bank.Unit, d.bank.Wide(draws...)
		sums, cost := []*ir.Node{w[0].Sum(ir.Batch), products(u.Index, w[0], w[0]), w[1].Sum(ir.Batch)}, simulate.Cost(draws...)
		if along != nil {
			cost += float64((along.Len + 1) * u.Entry.Len * u.Entry.Len)
			for _, slope := range slopes(w) {
				sums = append(sums, slope.Expand(along))
			}
		}
		t, err = newTally(d.bank, d.centre, cost, sums...)
	})
	return t, errors.Join(failure, err)
}

func (d draw) withoutSlopes() (*tally, error) {
	return d.tally([]*ir.Node{d.signal, d.noise}, nil, nil)
}

// estimator is a tally of the moments and their slopes.
type estimator struct {
	tally *tally
	// above and below are leaves for the steps of differences, or nil if the slopes are pathwise.
	above, below *ir.Node
}

// fresh returns the same estimator with no draws.
func (e estimator) fresh() estimator {
	t := *e.tally
	e.tally, t.draws = &t, 0
	return e
}

// pathwise averages the derivative of each draw.
func (d draw) pathwise() (e estimator, err error) {
	u := d.bank.Unit
	values, slopes, along := u.Model.Differentiate(d.signal, d.noise)
	e.tally, err = d.tally(slices.Concat(values, slopes), along, func(w []*ir.Node) []*ir.Node {
		return []*ir.Node{w[2].Sum(ir.Batch), products(u.Index, w[2], w[0]), w[3].Sum(ir.Batch)}
	})
	return e, err
}

// byDifferences makes each draw again on either side of θ. That serves draws that jump, or nearly do.
func (d draw) byDifferences() (e estimator, err error) {
	u, g := d.bank.Unit, d.bank.Unit.Model.Graph
	along := ir.NewDim("parameter", len(u.Model.Names), ir.Direction)
	e.above, e.below = g.Leaf(ir.Estimated, "step", along), g.Leaf(ir.Estimated, "step", along)
	draws := []*ir.Node{d.signal, d.noise}
	draws = slices.Concat(draws, u.Model.Moved(e.above, along, draws...), u.Model.Moved(e.below.Neg(), along, draws...))
	e.tally, err = d.tally(draws, along, func(w []*ir.Node) []*ir.Node {
		span := e.above.Add(e.below)
		return []*ir.Node{
			w[2].Sub(w[4]).Sum(ir.Batch).Div(span),
			products(u.Index, w[2], w[2]).Sub(products(u.Index, w[4], w[4])).Div(span.Times(2)),
			w[3].Sub(w[5]).Sum(ir.Batch).Div(span),
		}
	})
	return e, err
}

// steadySlopes turns to differences where they are far less noisy than pathwise slopes. That is so where a few
// draws are very sensitive to θ, as are paths that pass near a ridge between two wells.
func (l *local) steadySlopes(ctx context.Context) error {
	// A noise is the variance of one draw's slopes, over their square.
	const fewDraws, noisy, gain = 1024, 40, 2
	if l.above != nil || l.engine.Draws > 0 || l.tally.draws < fewDraws {
		return nil
	}
	pathwise, noise := l.estimator, l.tally.slopeNoise()
	if !(noise > noisy) {
		return nil
	}
	other, err := l.byDifferences()
	if err == nil {
		l.estimator = other.fresh()
		err = errors.Join(l.begin(ctx, pathwise.tally.theta), l.Extend(ctx, pathwise.tally.draws))
	}
	if err != nil || !(gain*l.tally.slopeNoise() < noise) {
		l.estimator = pathwise // the model may fail a step away, and still hold at θ
	}
	return ctx.Err()
}

// slopeNoise is that of the first case, for the parameter with the most.
func (t *tally) slopeNoise() float64 {
	j, _ := simulate.NewJackknife(simulate.Replicates, func(without int) ([]float64, error) {
		n := t.moments(t.sums.Without(without))[0]
		return slices.Concat(n.Mean, n.Cov, slices.Concat(n.MeanSlope...), slices.Concat(n.CovSlope...)), nil
	})
	point := Point{Value: cut(j.Value, t.sizes[ofSignal]), Error: cut(j.Error(), t.sizes[ofSignal])}
	relative := tolerance * point.shortfall(0)
	return relative * relative * float64(t.draws)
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
