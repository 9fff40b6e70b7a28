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
	// levelError is how far more nodes in one direction may move a unit's log-likelihood.
	levelError = 1e-3
	// tiltError is how far they may move the whole log-likelihood at a probe, against the centre. At two
	// standard deviations, that shifts a mean by half as many of them.
	tiltError = 0.03
)

// Focus makes the rules accurate in the regions, unless they are already, and reports whether it did.
func (q *Quadrature) Focus(ctx context.Context, regions []Region) (changed bool, err error) {
	if serve(q.regions, regions) {
		return false, nil
	}
	q.regions, q.modes = regions, make([][][]*mode, len(regions))
	for i, r := range regions {
		q.modes[i] = make([][]*mode, len(q.rules))
		err := q.eachBlock(ctx, func(w *worker, members []int) error { return w.findModes(r, members, q.modes[i][w.offset:]) })
		if err != nil {
			return false, err
		}
	}
	for i, r := range regions {
		if _, err := q.refine(ctx, i, r.Probes, 1); err != nil {
			return false, err
		}
	}
	return true, nil
}

// Cover checks the rules at points in the tails of the posterior, and reports whether they had to be mended.
func (q *Quadrature) Cover(ctx context.Context, points [][]float64) (changed bool, err error) {
	const leniency = 4
	for i := range q.regions {
		own := slices.DeleteFunc(slices.Clone(points), func(theta []float64) bool { return nearest(q.regions, theta) != i })
		mended, err := q.refine(ctx, i, own, leniency)
		if changed = changed || mended; err != nil {
			return false, err
		}
	}
	return changed, nil
}

func (q *Quadrature) eachBlock(ctx context.Context, visit func(w *worker, members []int) error) error {
	for k, c := range q.cohorts {
		w := c.borrow()
		for _, members := range q.blocks[k] {
			if err := errors.Join(ctx.Err(), visit(w, members)); err != nil {
				return err
			}
		}
		w.release()
	}
	return nil
}

// refine adds the modes that appear at the probes, and then nodes, until more would change little. Units are
// first held to a bound that suits errors of either sign, which tightens while their sum is too large.
func (q *Quadrature) refine(ctx context.Context, region int, probes [][]float64, leniency float64) (changed bool, err error) {
	before := slices.Clone(q.orders)
	err = q.eachBlock(ctx, func(w *worker, members []int) error {
		known := q.modes[region][w.offset:]
		for _, theta := range probes {
			added, err := w.survey(theta, members, known)
			if changed = changed || added; err != nil {
				return err
			}
		}
		if slices.ContainsFunc(members, func(member int) bool { return len(known[member]) > maxModes }) {
			return ErrNoConvergence
		}
		return nil
	})
	check := convergence{Quadrature: q, points: append([][]float64{q.regions[region].Centre}, probes...), level: leniency * levelError}
	for check.tilt = leniency * tiltError / math.Sqrt(float64(len(q.rules))); err == nil; check.tilt /= 3 {
		check.total = make([]float64, len(check.points))
		if err = q.eachBlock(ctx, check.settle); floats.Norm(check.total, math.Inf(1)) < leniency*tiltError {
			break
		}
	}
	return changed || !slices.Equal(before, q.orders), err
}

// convergence compares each unit's rule with finer ones at some points, of which the first is the centre.
type convergence struct {
	*Quadrature
	points      [][]float64
	level, tilt float64
	// total sums, for each point, the tilts that are left.
	total []float64
}

// settle raises the members' orders in each direction where that makes a difference.
func (c *convergence) settle(w *worker, members []int) error {
	trial := make([]*rule, len(w.members))
	for len(members) > 0 {
		gaps, err := c.gaps(w, members, trial)
		if err != nil {
			return err
		}
		var unsettled []int
		for i, member := range members {
			o := &c.orders[w.offset+member]
			before := *o
			for j, gap := range gaps[i] {
				level := gap[0]
				if floats.AddConst(-level, gap); math.Abs(level) > c.level || floats.Norm(gap, math.Inf(1)) > c.tilt {
					o[j]++
				}
			}
			switch {
			case *o == before:
				for _, gap := range gaps[i] {
					floats.Add(c.total, gap)
				}
			case int(slices.Max(o[:])) == len(ladder)-1 || o.size(w.dim) > maxNodes:
				return ErrNoConvergence
			default:
				c.rules[w.offset+member], unsettled = ruleFor(*o, w.dim), append(unsettled, member)
			}
		}
		members = unsettled
	}
	return nil
}

// gaps returns what the next rule in each direction changes, as [member][direction][point].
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
				o := c.orders[w.offset+member]
				o[j]++
				trial[member] = ruleFor(o, w.dim)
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
