package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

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

// local is importance sampling for one unit. Unless it adapts, its draws are fixed, except that they all move with the
// unit's main mode as that is predicted to move with θ. The estimate is then smooth in θ, and its gradient exact.
type local struct {
	*proposal
	main *mode
	// pairs is the number for each share, a multiple of the replicates. Draw k belongs to replicate k mod that.
	pairs int
	logQ  []float64
	// adapts says that the proposal is fitted anew at each θ.
	adapts bool
}

func (w *worker) newLocal(member int, key uint64, modes []*mode) *local {
	l, frames := &local{main: &mode{}}, make([]*frame, len(modes))
	for i, m := range slices.Backward(modes) {
		l.main, frames[i] = m, &m.frame
	}
	l.proposal = w.newProposal(member, key, frames)
	return l
}

// resize sets the number of pairs. The control variate's correction is found where the mode was, and serves as a
// constant factor.
func (w *worker) resize(l *local, pairs int) error {
	if l.pairs = pairs; l.adapts {
		return nil
	}
	w.draw(l.proposal, pairs)
	l.logQ = make([]float64, len(w.owner))
	if w.logProposal(l.logQ, l.proposal); l.main.theta == nil {
		return nil
	}
	if _, err := w.estimate(l, l.main.theta, simulate.All, nil); err != nil {
		return err
	}
	if factor := w.control(&l.main.frame, l.logQ).meanWeight(simulate.All) * float64(len(l.logQ)); factor > 0 {
		floats.AddConst(-math.Log(factor), l.logQ)
	}
	return nil
}

// control holds sums for each replicate, and then over all: the count, and those of the weights w, of the control
// variate c, and of w·c and c². The main mode's law over the proposal has mean 1, and c is that less 1 (Owen and
// Zhou, "Safe and effective importance sampling"). If the unit's law is normal, it leaves no error.
type control [simulate.Replicates + 1][5]float64

// control takes the worker's points and weights.
func (w *worker) control(main *frame, logQ []float64) *control {
	sums, ratios := &control{}, w.logDensity(main, 0, len(logQ))
	floats.Sub(ratios, logQ)
	vec.Unary(vec.Exp, ratios, ratios)
	for k, weight := range w.weight {
		s, c := &sums[k%simulate.Replicates], ratios[k]-1
		*s = [...]float64{s[0] + 1, s[1] + weight, s[2] + c, s[3] + weight*c, s[4] + c*c}
	}
	for r := range simulate.Replicates {
		floats.Add(sums[simulate.Replicates][:], sums[r][:])
	}
	return sums
}

// meanWeight regresses the weights on the control, without one replicate.
func (c *control) meanWeight(without int) float64 {
	s := c[simulate.Replicates]
	if without != simulate.All {
		floats.Sub(s[:], c[without][:])
	}
	floats.Scale(1/s[0], s[:])
	mean := max(s[1], 0)
	if corrected := mean - s[2]*(s[3]-mean*s[2])/(s[4]-s[2]*s[2]); corrected > mean/2 {
		return corrected
	}
	return mean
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
