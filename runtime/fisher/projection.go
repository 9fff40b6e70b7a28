package fisher

import (
	"context"
	"math"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	// pilotDraws place the features. They come from the first replicate, and fit no coefficient.
	pilotDraws = 512
	// firstLevel is the least level of features that is tried.
	firstLevel = 3
	// The bound has stopped rising if the last level adds at most the share flat of it, and the one
	// before at most nearlyFlat.
	flat, nearlyFlat = 0.006, 0.05
	// The steps in θ, in units of V^(−½): along a derivative, and to either side across jumps.
	tangentStep, jumpStep = 1e-6, 0.05
	// maxTestDraws is the most draws that are made only to see whether a level adds anything.
	maxTestDraws = 1 << 18
	// rough is the error, over its target, past which a gain from few draws is not believed.
	rough = 2
	// reuses is how many times a costly draw is given new noise.
	reuses = 32
)

// projection bounds the information of one group of units from below.
type projection struct {
	*paths
	pool   *work.Pool
	cohort *design.Cohort
	group  int
	theta  []float64
	frame  *frame
	// offset is the number of the first draw in each replicate.
	offset int

	up, down []float64 // the steps in θ
	features *features
	sums     simulate.Sums
	draws    int
}

// groupBound is what a projection found.
type groupBound struct {
	value repeats
	// gain is what the last level of features added, and loss what noise in the fit cost.
	gain, loss []float64
	// converged says that richer features no longer raise the bound.
	converged, settled bool
	// work is about the number of operations that it took.
	work float64
}

func emptyBound(d int, converged bool) groupBound {
	return groupBound{value: newRepeats(simulate.Replicates, d*d), gain: make([]float64, d*d), loss: make([]float64, d*d), converged: converged, settled: true}
}

// settle adds levels of features while they raise the bound, and draws until its error is at most slack
// times the usual target. It makes about one part in shares of the most draws that can be afforded.
func (p *projection) settle(ctx context.Context, slack float64, shares int) (b groupBound, err error) {
	d := len(p.theta)
	if p.frame.rank == 0 {
		return emptyBound(d, !p.frame.degenerate), nil
	}
	v, err := p.pilot(ctx)
	if err != nil {
		return b, err
	}
	level := firstLevel
	if v.rank == 1 || ir.HasJump([]ir.Role{ir.Random}, ir.Unguarded(p.bank.Forward.Signal)) {
		level = maxLevel
	}
	p.restart(newFeatures(v, level))
	most := affordable(max(p.cost, p.drawCost()*float64(shares)))
	b.settled, err = refine(p.pool, firstDraws, max(most, fewDraws), func(draws int) (float64, error) {
		for {
			fitted, err := p.extend(ctx, draws)
			if err != nil {
				return 0, err
			}
			judged, rising, harm := p.judge(fitted)
			b = judged
			found := b.value.figure()
			shortfall := widened(found, b.loss).Shortfall(draws) / slack
			switch {
			case p.narrowSteps(found):
				p.restart(p.features)
			case rising && shortfall > rough && draws < fewDraws:
				return shortfall, nil // the gain may be noise
			case rising && level < maxLevel:
				level++
				p.restart(newFeatures(v, level))
			default:
				// A level that noise spoils could hide a gain.
				return max(shortfall, min(harm/flat/slack, float64(maxTestDraws/draws/p.passes()))), nil
			}
		}
	})
	b.work = float64(p.draws) * max(p.cost, p.drawCost())
	return b, err
}

// judge takes the level of features with the best bound. rising says that a further level might be better
// still, and harm is the share of the bound that noise took at the level after the best.
func (p *projection) judge(f fit) (b groupBound, rising bool, harm float64) {
	top, best := len(f.bounds)-1, 0
	means, gains := make([][]float64, top+1), make([][]float64, top+1)
	for level, bounds := range f.bounds {
		means[level] = bounds.mean()
		gains[level] = difference(means[level], means[best])
		if shareOf(gains[level], means[level]) > shareOf(difference(means[best], means[level]), means[best]) {
			best = level
		}
	}
	b = groupBound{value: f.bounds[best], gain: make([]float64, len(means[0])), loss: f.losses[best]}
	if best == top {
		b.gain = gains[top]
	} else {
		harm = shareOf(difference(means[best], means[best+1]), means[best])
	}
	// Where the products leave out some variables, one flat level says less.
	allowed := nearlyFlat
	if p.frame.rank > maxNarrow {
		allowed = flat
	}
	rising = shareOf(gains[top], means[best]) > flat || shareOf(gains[top-1], means[best]) > allowed
	b.converged = !rising && p.frame.rank <= maxLeading && !p.frame.degenerate
	return b, rising, harm
}

func (p *projection) restart(f *features) { p.features, p.sums, p.draws = f, simulate.Sums{}, 0 }

// spreadOf returns the change in entry k of θ that one unit can just tell, or a modest one if there is none.
func spreadOf(information, theta []float64, k int) float64 {
	return min(1/math.Sqrt(max(information[k*len(theta)+k], 0)), 10*max(math.Abs(theta[k]), 1))
}

// setSteps sizes the steps for an information, and keeps those across jumps within the prior's support.
func (p *projection) setSteps(information []float64) {
	d := len(p.theta)
	lower, upper := p.bank.Unit.Model.Bounds()
	p.up, p.down = make([]float64, d), make([]float64, d)
	for k, x := range p.theta {
		scale := spreadOf(information, p.theta, k)
		if p.up[k] = tangentStep * scale; p.sides == 2 {
			p.up[k], p.down[k] = min(jumpStep*scale, math.Abs(upper[k]-x)/2), min(jumpStep*scale, math.Abs(x-lower[k])/2)
		}
	}
}

// narrowSteps shortens steps across jumps that are long for the information found, since they would blur
// it. It reports whether it did.
func (p *projection) narrowSteps(found surrogate.Figure) bool {
	d, information, long := len(p.theta), p.frame.curvature(), false
	for k := 0; k < d && p.sides == 2; k++ {
		at := k*d + k
		information[at] = max(information[at], found.Value[at], math.Pow(jumpStep/max(p.up[k], p.down[k]), 2))
		long = long || max(p.up[k], p.down[k])*math.Sqrt(found.Value[at]-2*found.Error[at]) > 2*jumpStep
	}
	if long {
		p.setSteps(information)
	}
	return long
}

// passes returns how many times each draw of the bank is used.
func (p *projection) passes() int {
	if p.reusable {
		return min(reuses, simulate.CeilPower(p.cost/p.passCost()/8))
	}
	return 1
}

// passCost is that of using a draw once.
func (p *projection) passCost() float64 {
	n, d, rank := float64(p.features.count), float64(len(p.theta)), float64(p.frame.rank)
	return p.fresh + n*n + (1+d*float64(p.sides))*(2*(d+1)*rank*rank+16*n)
}

func (p *projection) drawCost() float64 { return p.passCost() * float64(p.passes()) }

func (p *projection) machine() *lanes.Machine {
	m := p.program.Borrow()
	p.bank.Unit.Model.Bind(m, p.theta)
	m.BindAll(p.inputs())
	m.Bind(p.bank.Unit.Present, p.cohort.Mask(p.group))
	m.Bind(p.above, p.up)
	m.Bind(p.below, p.down)
	return m
}

func (p *projection) inputs() ir.Values {
	return design.At(p.cohort.Inputs, p.cohort.Groups[p.group].Case)
}

func (p *projection) trace(span simulate.Span) error {
	return p.bank.Trace(span, p.theta, p.inputs(), p.cohort.DescribeCase(p.cohort.Groups[p.group].Case), "the change in the observations with the parameters")
}

// standardise sets y from the rows of X, which it centres.
func (p *projection) standardise(y, x []float64) {
	entries := len(p.frame.mean)
	width := len(x) / entries
	vec.Binary(vec.Sub, x, dense(x, width), vec.Operand{Data: p.frame.mean, Row: 1}, entries, width)
	multiply(y, p.frame.whiten, x, entries)
}

func (p *projection) pilot(ctx context.Context) (*variables, error) {
	p.setSteps(p.frame.curvature())
	if err := p.store(ctx, firstDraws); err != nil {
		return nil, err
	}
	m, span := p.machine(), simulate.Span{From: p.offset, To: p.offset + pilotDraws}
	defer m.Release()
	rows, y := make([]float64, p.rows*pilotDraws), make([]float64, p.frame.rank*pilotDraws)
	_, failure := p.bank.Feed(m, span)
	if err := collect(m, rows, span.From, span.To); err != nil {
		return nil, err
	}
	if err := failure(); err != nil {
		return nil, err
	}
	if p.standardise(y, rows[:len(p.frame.mean)*pilotDraws]); !ir.Finite(y...) {
		return nil, p.trace(span)
	}
	return newVariables(p.frame, y), nil
}

// store has the bank keep the draws, if they are its first ones.
func (p *projection) store(ctx context.Context, draws int) error {
	if p.offset > 0 {
		return nil
	}
	return p.bank.Extend(ctx, p.pool, draws)
}

// extend raises the number of draws, and returns the bounds of all the levels.
func (p *projection) extend(ctx context.Context, draws int) (fit, error) {
	if err := p.store(ctx, draws); err != nil {
		return fit{}, err
	}
	n, d := p.features.count, len(p.theta)
	if err := p.sums.Add(ctx, p.pool, "true information", simulate.Spans(p.draws, draws, p.drawCost(), (n+d)*n), p.run); err != nil {
		return fit{}, err
	}
	p.draws = draws
	g := regression{features: n}
	for _, sums := range p.sums {
		means := surrogate.Scaled(simulate.Replicates/float64(draws*p.passes()), sums)
		g.grams, g.slopes = append(g.grams, mirror(means[:n*n])), append(g.slopes, means[n*n:][:d*n])
	}
	return g.crossFit(p.features.sizes), nil
}
