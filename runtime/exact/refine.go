package exact

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// ErrNoConvergence reports a unit whose integral quadrature does not settle.
var ErrNoConvergence = errors.New("quadrature does not converge")

const (
	maxNodes = 40_000
	// levelError is how far more nodes in one direction may move a unit's log-likelihood. What they
	// do at the centre is added as a constant, so far less than this is left.
	levelError = 0.01
	// tiltError is how far they may move the whole log-likelihood at a probe, against the centre. At two
	// standard deviations, that shifts a mean by half as many of them.
	tiltError = 0.03
)

// Focus makes the rules accurate in the regions, unless they are already, and reports whether it did.
func (q *Quadrature) Focus(ctx context.Context, regions []Region) (changed bool, err error) {
	if serve(q.regions, regions) {
		return false, nil
	}
	q.regions, q.modes, q.offsets = regions, make([][][]*mode, len(regions)), make([]float64, len(regions))
	for i, r := range regions {
		q.modes[i] = make([][]*mode, len(q.rules))
		err := q.eachBlock(ctx, func(w *worker, _ int, members []int) error {
			return w.findModes(r, members, q.modes[i][w.offset:], w.starts())
		})
		if err != nil {
			return false, err
		}
	}
	var probes [][]float64
	for _, r := range regions {
		probes = append(probes, r.Probes...)
	}
	_, err = q.refineAll(ctx, probes, 1)
	return true, err
}

// Follow is Focus for units like those of a pilot, in the same regions. If all of the pilot's had one mode and
// short rules, it gives each unit the longest of those and checks nothing. Otherwise it is Focus.
func (q *Quadrature) Follow(ctx context.Context, pilot *Quadrature) error {
	var longest orders
	for _, o := range pilot.orders {
		for j, rung := range o {
			longest[j] = max(longest[j], rung)
		}
	}
	rivalled := func(modes []*mode) bool { return len(modes) != 1 || !modes[0].unrivalled }
	if len(pilot.regions) > 1 || slices.ContainsFunc(pilot.modes[0], rivalled) || slices.Max(longest[:]) >= firstDense {
		_, err := q.Focus(ctx, pilot.regions)
		return err
	}
	q.regions, q.modes, q.offsets = pilot.regions, [][][]*mode{make([][]*mode, len(q.rules))}, make([]float64, 1)
	return q.eachBlock(ctx, func(w *worker, _ int, members []int) error {
		for _, member := range members {
			q.orders[w.offset+member], q.rules[w.offset+member] = longest, w.ruleFor(longest)
		}
		return w.findModes(q.regions[0], members, q.modes[0][w.offset:], w.starts()[:1])
	})
}

// Cover checks the rules at points in the tails of the posterior, and reports whether they had to be mended.
func (q *Quadrature) Cover(ctx context.Context, points [][]float64) (changed bool, err error) {
	const leniency = 4
	return q.refineAll(ctx, points, leniency)
}

// refineAll refines each region at the probes that are nearest to it. The regions share their rules, so a
// change for one calls for another look at the others.
func (q *Quadrature) refineAll(ctx context.Context, probes [][]float64, leniency float64) (changed bool, err error) {
	for region, left := 0, len(q.regions); left > 0; region, left = (region+1)%len(q.regions), left-1 {
		own := slices.DeleteFunc(slices.Clone(probes), func(theta []float64) bool { return nearest(q.regions, theta) != region })
		mended, err := q.refine(ctx, region, own, leniency)
		if err != nil {
			return false, err
		}
		if mended {
			changed, left = true, len(q.regions)
		}
	}
	return changed, nil
}

// refine adds the modes that appear at the probes, and then nodes, until more would change little. Units are
// first held to a bound that suits errors of either sign, which tightens while their sum is too large.
func (q *Quadrature) refine(ctx context.Context, region int, probes [][]float64, leniency float64) (changed bool, err error) {
	before, added := slices.Clone(q.orders), make([]bool, len(q.blocks))
	err = q.eachBlock(ctx, func(w *worker, i int, members []int) error {
		known := q.modes[region][w.offset:]
		members = slices.DeleteFunc(slices.Clone(members), func(member int) bool { return len(known[member]) == 1 && known[member][0].unrivalled })
		for k := 0; k < len(probes) && len(members) > 0; k++ {
			more, err := w.survey(probes[k], members, known, w.starts())
			if added[i] = added[i] || more; err != nil {
				return err
			}
		}
		if slices.ContainsFunc(members, func(member int) bool { return len(known[member]) > maxModes }) {
			return ErrNoConvergence
		}
		return nil
	})
	points := append([][]float64{q.regions[region].Centre}, probes...)
	for tilt := leniency * tiltError / math.Sqrt(float64(len(q.rules))); err == nil; tilt /= 3 {
		// By now only the units that cannot be mended can make the sum too large.
		if 10*tilt*float64(len(q.rules)) < tiltError {
			return false, ErrNoConvergence
		}
		checks, total := make([]convergence, len(q.blocks)), make([]float64, len(points))
		err = q.eachBlock(ctx, func(w *worker, i int, members []int) error {
			checks[i] = convergence{q, points, leniency * levelError, tilt, make([]float64, len(points))}
			return checks[i].settle(w, members)
		})
		for i := 0; i < len(checks) && err == nil; i++ {
			floats.Add(total, checks[i].total)
		}
		if q.offsets[region] = total[0]; tiltOf(total) < leniency*tiltError {
			break
		}
	}
	return slices.Contains(added, true) || !slices.Equal(before, q.orders), err
}

// tiltOf returns how far some gaps lie from the first, which is that at the centre.
func tiltOf(gaps []float64) float64 { return max(floats.Max(gaps)-gaps[0], gaps[0]-floats.Min(gaps)) }

// convergence compares the rules of a block's units with finer ones at some points, of which the first is the centre.
type convergence struct {
	*Quadrature
	points      [][]float64
	level, tilt float64
	total       []float64 // of the gaps, for each point
}

// settle raises the members' orders in each direction where that makes a difference.
func (c *convergence) settle(w *worker, members []int) error {
	trial := make([]*rule, len(w.members))
	for len(members) > 0 && !w.normal {
		gaps, err := c.gaps(w, members, trial)
		if err != nil {
			return err
		}
		var unsettled []int
		for i, member := range members {
			o := &c.orders[w.offset+member]
			before := *o
			for j, gap := range gaps[i] {
				if math.Abs(gap[0]) > c.level || tiltOf(gap) > c.tilt {
					o[j]++
				}
			}
			tooMany := int(slices.Max(o[:])) == len(ladder)-1 || o.size(w.dim) > maxNodes
			// The sum over the units decides whether a small error that cannot be mended matters.
			if tooMany && !slices.ContainsFunc(gaps[i], func(gap []float64) bool { return floats.Norm(gap, math.Inf(1)) > c.level }) {
				*o = before
			}
			switch {
			case *o == before:
				for _, gap := range gaps[i] {
					floats.Add(c.total, gap)
				}
			case tooMany:
				return ErrNoConvergence
			default:
				c.rules[w.offset+member], unsettled = w.ruleFor(*o), append(unsettled, member)
			}
		}
		members = unsettled
	}
	return nil
}

// gaps returns what a finer rule in each direction changes, as [member][direction][point].
func (c *convergence) gaps(w *worker, members []int, trial []*rule) ([][][]float64, error) {
	gaps := make([][][]float64, len(members))
	for i := range gaps {
		gaps[i] = make([][]float64, w.dim)
	}
	for _, theta := range c.points {
		if err := c.locate(w, theta, members); err != nil {
			return nil, err
		}
		base, err := w.integrate(theta, c.rules[w.offset:], nil)
		if err != nil {
			return nil, err
		}
		base = slices.Clone(base)
		for j := range w.dim {
			for _, member := range members {
				trial[member] = w.ruleFor(c.orders[w.offset+member].finer(j, w.dim))
			}
			finer, err := w.integrate(theta, trial, nil)
			if err != nil {
				return nil, err
			}
			for i, value := range finer {
				gap := 0.0 // also where the unit is impossible by both rules
				if value != base[i] {
					gap = min(max(value-base[i], -math.MaxFloat32), math.MaxFloat32)
				}
				gaps[i][j] = append(gaps[i][j], gap)
			}
		}
	}
	return gaps, nil
}
