package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// proposal is a mixture that one unit's z is drawn from: the laws at its modes, a wider one, and the prior,
// which bounds the weights (Hesterberg, "Weighted average importance sampling and defensive mixture
// distributions"). Each gets a fixed number of draws, in opposite pairs.
type proposal struct {
	member int
	key    uint64
	frames []*frame
	shares []int
}

// newProposal takes the laws at the modes, the heaviest first.
func (c *cohort) newProposal(member int, key uint64, modes []*frame) *proposal {
	const mainShare, widening = 2, 4
	p := &proposal{member: member, key: random.Key(key, "unit", uint64(c.offset+member))}
	p.add(&frame{centre: make([]float64, c.dim)}, 1)
	for i, f := range modes {
		if i > 0 {
			p.add(f, 1)
			continue
		}
		p.add(f, mainShare)
		p.add(f.widened(widening), 1)
	}
	return p
}

func (p *proposal) add(f *frame, share int) {
	p.frames, p.shares = append(p.frames, f), append(p.shares, share)
}

// size returns the number of draws, when each share has so many pairs.
func (p *proposal) size(pairs int) (n int) {
	for _, share := range p.shares {
		n += 2 * share * pairs
	}
	return n
}

// draw makes the proposal's draws the worker's points.
func (w *worker) draw(p *proposal, pairs int) {
	w.reserve(p.size(pairs))
	w.assign(0, len(w.owner), p.member)
	first, n := 0, len(w.owner)
	for i, f := range p.frames {
		half := p.shares[i] * pairs
		u := sized(&w.scratch[3], w.dim*half)
		vec.Normals(u, p.key+uint64(i), 0, w.dim, half)
		w.place(f, first, u, half)
		for e, centre := range f.centre {
			row := w.points[e*n+first:][:2*half]
			for k, z := range row[:half] {
				row[half+k] = 2*centre - z
			}
		}
		first += 2 * half
	}
}

// logProposal sets dst to the proposal's log density at the worker's points.
func (w *worker) logProposal(dst []float64, p *proposal) {
	w.mixture = w.mixture[:0]
	for i, f := range p.frames {
		w.mixture = append(w.mixture, component{f, math.Log(float64(2*p.shares[i]) / float64(p.size(1)))})
	}
	w.logMixture(dst, w.mixture, 0)
}

// local is importance sampling for one unit. The draws are fixed, except that they all move with the unit's main
// mode as that is predicted to move with θ. The estimate is thus smooth in θ, and its gradient exact.
type local struct {
	*proposal
	main *mode
	// pairs is the number for each share, a multiple of the replicates. Draw k belongs to replicate k mod that.
	pairs int
	logQ  []float64
}

func (w *worker) newLocal(member int, key uint64, modes []*mode) *local {
	l, frames := &local{main: &mode{}}, make([]*frame, len(modes))
	for i, m := range slices.Backward(modes) {
		l.main, frames[i] = m, &m.frame
	}
	l.proposal = w.newProposal(member, key, frames)
	return l
}

// resize sets the number of pairs. It must follow any change to the proposal.
//
// The main mode's law integrates to 1, which makes it a control variate (Owen and Zhou, "Safe and effective
// importance sampling"). The correction is found where the mode was, and serves as a constant factor.
func (w *worker) resize(l *local, pairs int) error {
	w.draw(l.proposal, pairs)
	n := len(w.owner)
	l.pairs, l.logQ = pairs, make([]float64, n)
	if w.logProposal(l.logQ, l.proposal); l.main.theta == nil {
		return nil
	}
	control := floats.SubTo(make([]float64, n), w.logDensity(&l.main.frame, 0, n), l.logQ)
	vec.Unary(vec.Exp, control, control)
	_, err := w.estimate(l, l.main.theta, simulate.All, nil)
	slope := float64(n) * stat.Covariance(w.weight, control, nil) / stat.Variance(control, nil)
	if factor := 1 - slope*(stat.Mean(control, nil)-1); factor > 0 {
		floats.AddConst(-math.Log(factor), l.logQ)
	}
	return err
}

// extend adds the law at the mode that the main one leads to at θ.
func (w *worker) extend(l *local, theta []float64) error {
	if l.main.theta == nil {
		return nil
	}
	w.climbers = w.climbers[:0]
	c := w.launch(l.member, &l.main.frame)
	l.main.predict(c.step, theta)
	moved := slices.Clone(c.step)
	if err := w.climb(theta, precise); err != nil || math.IsInf(c.height, -1) {
		return err
	}
	f := &frame{}
	f.set(&c.frame)
	floats.Sub(f.centre, moved)
	l.add(f, 1)
	return w.resize(l, l.pairs)
}

// estimate returns the unit's log-likelihood without one replicate, adds its gradient to grad unless that is
// nil, and leaves the draws' weights in the worker.
func (w *worker) estimate(l *local, theta []float64, without int, grad []float64) (float64, error) {
	w.draw(l.proposal, l.pairs)
	d, n, moved := w.dim, len(w.owner), sized(&w.scratch[4], w.dim)
	clear(moved)
	l.main.predict(moved, theta)
	vec.Binary(vec.Add, w.points, rows(w.points, n), column(moved), d, n)
	if err := w.run(givesValue, theta); err != nil {
		return 0, err
	}
	floats.Sub(w.value, l.logQ)
	used := n
	for k := without; without != simulate.All && k < n; k += simulate.Replicates {
		w.value[k], used = math.Inf(-1), used-1
	}
	value := w.weigh(0, n) - math.Log(float64(used))
	if grad == nil || math.IsInf(value, -1) {
		return value, nil
	}
	if err := w.addGradient(theta, grad); err != nil {
		return 0, err
	}
	for e := range d {
		pull := floats.Sum(w.slope[e*n:][:n]) - floats.Dot(w.points[e*n:][:n], w.weight)
		for i := range len(l.main.slope) / d {
			grad[i] += pull * l.main.slope[i*d+e]
		}
	}
	return value, nil
}
