package exact

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/summary"
	"github.com/hbm-lang/hbm/runtime/work"
)

type reportsKey struct{}

// reportsOf returns the unit's reports end to end, as a function of θ, its data and noise. Noise that the
// data do not see runs over the batch and, like z, has the role of a parameter.
func reportsOf(u *plan.Unit, f *integrand) (*ir.Node, error) {
	return plan.Keep(u, reportsKey{}, func() (*ir.Node, error) {
		values, size := make([]*ir.Node, len(u.Reports)), 0
		for i, report := range u.Reports {
			values[i], size = u.Lowered(f.latents, report.Value), size+report.Value.Shape.Size()
		}
		joined := ir.Flatten(ir.NewDim("report", size, ir.Inner), ir.ShapesOf(values), values)
		if f.classes != nil {
			joined = f.classes.pick(joined)
		}
		unseen := ir.Substitution{}
		for _, leaf := range ir.Leaves(ir.Noise, joined) {
			if f.fromZ[leaf] == nil {
				unseen[leaf] = u.Model.Graph.Leaf(ir.Parameter|ir.Noise, "unseen", leaf.Shape.With(ir.Batch)...)
			}
		}
		return unseen.Of(joined), nil
	})
}

// Belief is the posterior of one number.
type Belief struct{ Mean, SD, Lower, Upper float64 }

// UnitPosterior is the posterior of one unit's reports.
type UnitPosterior struct {
	Unit *plan.Unit
	// Beliefs has the entries of all the reports, end to end.
	Beliefs []Belief
	// Reliable says that nearly all draws of θ had enough effective draws of the latents. If not, the
	// beliefs are NaN.
	Reliable bool
}

// UnitRequest says what to average the units' posteriors over.
type UnitRequest struct {
	Region
	// Thetas are draws from the posterior.
	Thetas [][]float64
	Level  float64
	Key    uint64
}

const (
	// unitDraws is the number of draws behind each unit's posterior.
	unitDraws = 2048
	// A job takes up to unitsInJob units, as far as the draws of their reports stay within heldDraws.
	unitsInJob, heldDraws = 8, 1 << 22
)

// UnitPosteriors returns the posterior of each unit's reports, in the order of the data. For each θ it draws
// the latents by importance resampling around their modes.
func (in *Integral) UnitPosteriors(ctx context.Context, pool *work.Pool, r UnitRequest) ([]UnitPosterior, error) {
	posteriors := make([]UnitPosterior, in.design.Units())
	for _, c := range in.cohorts {
		entries := 0
		for _, report := range c.Unit.Reports {
			entries += report.Value.Shape.Size()
		}
		blocks := slices.Collect(slices.Chunk(c.members, min(max(heldDraws/(entries*unitDraws), 1), unitsInJob)))
		results, err := pool.Each(ctx, "each unit's posterior", len(blocks), func(i int) ([]float64, error) {
			w := c.borrow()
			defer w.release()
			return w.describe(r, blocks[i])
		})
		if err != nil {
			return nil, err
		}
		all := slices.Concat(results...)
		for member, own := range slices.Collect(slices.Chunk(all, len(all)/len(c.members))) {
			p := UnitPosterior{Unit: c.Unit, Reliable: own[0] < 0.05}
			for b := range slices.Chunk(own[1:], 4) {
				if !p.Reliable {
					b = slices.Repeat([]float64{math.NaN()}, len(b))
				}
				p.Beliefs = append(p.Beliefs, Belief{b[0], b[1], b[2], b[3]})
			}
			posteriors[c.Units[member]] = p
		}
	}
	return posteriors, nil
}

// describe returns, for each member, the share of θ with too few effective draws and then the beliefs.
func (w *worker) describe(r UnitRequest, members []int) (figures []float64, err error) {
	modes := make([][]*mode, members[len(members)-1]+1)
	if w.dim > 0 {
		if err := w.findModes(r.Region, members, modes, w.starts()); err != nil {
			return nil, err
		}
	}
	each := max(unitDraws/len(r.Thetas), 1)
	draws, weak := make([][][]float64, len(members)), make([]float64, len(members))
	for t, theta := range r.Thetas {
		proposals, err := w.propose(theta, members, modes, random.Key(r.Key, "latents", uint64(t)), rough)
		if err != nil {
			return nil, err
		}
		for i, p := range proposals {
			enough, err := w.resample(theta, p, each)
			if err == nil {
				draws[i], err = w.appendReports(draws[i], theta, p.key)
			}
			if err != nil {
				return nil, err
			}
			if !enough {
				weak[i]++
			}
		}
	}
	for i := range members {
		figures = append(figures, weak[i]/float64(len(r.Thetas)))
		for _, entry := range draws[i] {
			mean, lower, upper := summary.Interval(entry, r.Level)
			figures = append(figures, mean, stat.StdDev(entry, nil), lower, upper)
		}
	}
	return figures, nil
}

// propose returns a proposal for each member's z given θ. They hold until the worker climbs again.
func (w *worker) propose(theta []float64, members []int, modes [][]*mode, key uint64, tolerance float64) (proposals []*proposal, err error) {
	if w.dim > 0 {
		err = w.follow(theta, members, modes, tolerance)
	}
	for _, member := range members {
		var frames []*frame
		for _, c := range w.climbers {
			if c.member == member {
				frames = append(frames, &c.frame)
			}
		}
		proposals = append(proposals, w.newProposal(member, key, frames))
	}
	return proposals, err
}

// resample makes the worker's points count draws of a unit's z given θ, and reports whether they were picked
// from enough effective draws.
func (w *worker) resample(theta []float64, p *proposal, count int) (enough bool, err error) {
	const firstPairs, mostPairs = 8, 2048
	if w.dim == 0 {
		w.reserve(count)
		w.assign(0, count, p.member)
		return true, nil
	}
	for pairs := firstPairs; !enough && (pairs == firstPairs || pairs <= mostPairs && p.size(pairs)*w.dim <= maxLocal); pairs *= 4 {
		w.draw(p, pairs)
		w.logProposal(w.extra, p)
		if err := w.run(givesValue, theta); err != nil {
			return false, err
		}
		for k, logQ := range w.extra {
			w.value[k] -= logQ
		}
		w.weigh(0, len(w.owner))
		enough = effective(w.weight) >= float64(enoughAtMode+count)
	}
	enough = effective(w.weight) >= enoughInTail
	w.pick(count, math.Ldexp(float64(random.Key(p.key, "offset")>>11), -53))
	return enough, nil
}

// pick keeps count of the points, by systematic resampling from an offset in [0, 1).
func (w *worker) pick(count int, offset float64) {
	n, picked := len(w.owner), sized(&w.scratch[0], w.dim*count)
	k, passed := 0, w.weight[0]
	for i := range count {
		for k < n-1 && passed <= (float64(i)+offset)/float64(count) {
			k++
			passed += w.weight[k]
		}
		for e := range w.dim {
			picked[e*count+i] = w.points[e*n+k]
		}
	}
	member := w.owner[0]
	w.reserve(count)
	w.assign(0, count, member)
	copy(w.points, picked)
}

// appendReports adds the reports at the points to draws, which is laid out as [entry][draw]. Latents that the
// observations do not depend on are drawn from their laws.
func (w *worker) appendReports(draws [][]float64, theta []float64, key uint64) ([][]float64, error) {
	m, err := w.machine(givesReports, theta)
	if err != nil {
		return nil, err
	}
	p, _ := w.programs[givesReports]()
	for i, leaf := range p.Leaves() {
		if leaf.DependsOn(ir.Noise) {
			m.Feed(leaf, func(dst []float64, first, width int) {
				vec.Normals(dst, random.Key(key, "unseen", uint64(i)), uint64(first), len(dst)/width, width)
			})
		}
	}
	n := len(w.owner)
	values, err := m.Collect(0, n)
	if draws == nil {
		draws = make([][]float64, len(values[0])/n)
	}
	for entry := range draws {
		draws[entry] = append(draws[entry], values[0][entry*n:][:n]...)
	}
	return draws, err
}
