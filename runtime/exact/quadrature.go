package exact

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/work"
)

// Quadrature is the likelihood by adaptive Gauss–Hermite quadrature (Liu and Pierce, "A note on Gauss–Hermite
// quadrature"). At each θ it finds every unit's modes afresh, from where they are predicted to be, so a value
// never depends on earlier calls. Only LogDensity is safe for concurrent use.
type Quadrature struct {
	*Integral
	pool    *work.Pool
	regions []Region
	modes   [][][]*mode // [region][unit]
	offsets []float64   // what finer rules would add at the centre of each region
	orders  []orders    // by unit
	rules   []*rule
	blocks  []block
}

// block is some members of a cohort, which one worker takes together.
type block struct {
	*cohort
	members []int
}

// Quadrature returns a coarse rule, which is good for finding the modes of the posterior.
func (in *Integral) Quadrature(pool *work.Pool) *Quadrature {
	q := &Quadrature{Integral: in, pool: pool}
	for _, c := range in.cohorts {
		o, n := c.firstOrders(), len(c.members)
		q.orders, q.rules = append(q.orders, slices.Repeat([]orders{o}, n)...), append(q.rules, slices.Repeat([]*rule{c.ruleFor(o)}, n)...)
		for _, members := range c.blocks(c.members) {
			q.blocks = append(q.blocks, block{c, members})
		}
	}
	return q
}

// Units returns the number of units.
func (q *Quadrature) Units() int { return len(q.rules) }

// Nodes returns the average number of nodes in a unit's rule.
func (q *Quadrature) Nodes() float64 {
	total := 0
	for _, r := range q.rules {
		total += len(r.logWeights)
	}
	return float64(total) / float64(len(q.rules))
}

// Cost returns the rough number of operations in one value.
func (q *Quadrature) Cost() (cost float64) {
	for _, c := range q.cohorts {
		points := len(c.members) * c.searchPoints()
		for _, r := range q.rules[c.offset:][:len(c.members)] {
			points += len(r.logWeights)
		}
		cost += float64(points) * c.pointCost()
	}
	return cost
}

// LogDensity returns the value at θ, and fills grad unless it is nil. The gradient is the quadrature of the
// integrand's gradient.
func (q *Quadrature) LogDensity(theta, grad []float64) (total float64, err error) {
	if clear(grad); len(q.regions) > 0 {
		total = q.offsets[nearest(q.regions, theta)]
	}
	parts := slices.Collect(slices.Chunk(make([]float64, len(q.blocks)*(1+len(grad))), 1+len(grad)))
	err = q.eachBlock(context.Background(), func(w *worker, i int, members []int) error {
		if err := q.locate(w, theta, members); err != nil {
			return err
		}
		logs, err := w.integrate(theta, q.rules[w.offset:], parts[i][1:])
		if parts[i][0] = floats.Sum(logs); math.IsInf(parts[i][0], -1) {
			return cmp.Or(err, errImpossible)
		}
		return err
	})
	if errors.Is(err, errImpossible) {
		return math.Inf(-1), nil
	}
	for _, part := range parts {
		total += part[0]
		floats.Add(grad, part[1:])
	}
	return total, err
}

var errImpossible = errors.New("a unit is impossible")

// eachBlock visits the blocks, by their number, on the threads that are idle.
func (q *Quadrature) eachBlock(ctx context.Context, visit func(w *worker, i int, members []int) error) error {
	return q.pool.Spread(ctx, len(q.blocks), func(i int) error {
		w := q.blocks[i].borrow()
		defer w.release()
		return visit(w, i, q.blocks[i].members)
	})
}

// locate leaves the worker's climbers at the members' modes.
func (q *Quadrature) locate(w *worker, theta []float64, members []int) error {
	if len(q.regions) == 0 {
		return w.follow(theta, members, nil, precise)
	}
	return w.follow(theta, members, q.modes[nearest(q.regions, theta)][w.offset:], rough)
}

// nextUnit returns the leading climbers that belong to one member.
func nextUnit(climbers []*climber) []*climber {
	n := 1
	for n < len(climbers) && climbers[n].member == climbers[0].member {
		n++
	}
	return climbers[:n]
}

// integrate returns the log-likelihood of each member that has climbers, by its rule, and adds the gradients
// to grad unless it is empty. The next call overwrites the result.
func (w *worker) integrate(theta []float64, rules []*rule, grad []float64) ([]float64, error) {
	const batch = 4096
	logs := w.scratch[4][:0]
	for rest := w.climbers; len(rest) > 0; {
		taken, n := 0, 0
		for taken < len(rest) && n < batch {
			unit := nextUnit(rest[taken:])
			taken, n = taken+len(unit), n+len(unit)*len(rules[unit[0].member].logWeights)
		}
		w.reserve(n)
		eachUnit(rest[:taken], rules, w.layNodes)
		if err := w.run(givesValue, theta); err != nil {
			return nil, err
		}
		floats.Add(w.value, w.extra)
		eachUnit(rest[:taken], rules, func(unit []*climber, r *rule, first int) {
			logs = append(logs, w.weigh(first, first+len(unit)*len(r.logWeights)))
		})
		if len(grad) > 0 {
			if err := w.addGradient(theta, grad); err != nil {
				return nil, err
			}
		}
		rest = rest[taken:]
	}
	w.scratch[4] = logs
	return logs, nil
}

// eachUnit visits each member's climbers, with its rule and its first point.
func eachUnit(climbers []*climber, rules []*rule, visit func(unit []*climber, r *rule, first int)) {
	for first := 0; len(climbers) > 0; {
		unit := nextUnit(climbers)
		r := rules[unit[0].member]
		visit(unit, r, first)
		climbers, first = climbers[len(unit):], first+len(unit)*len(r.logWeights)
	}
}

// layNodes puts the rule on each mode of a unit, and sets extra to the logarithms of the weights. Modes share
// the integrand f by their normal laws q and masses α: ∫ f = Σ α·E_q[f / Σ αq].
func (w *worker) layNodes(unit []*climber, r *rule, first int) {
	n := len(r.logWeights)
	w.assign(first, n*len(unit), unit[0].member)
	for i, c := range unit {
		w.place(&c.frame, first+i*n, r.nodes, n)
	}
	logs := w.extra[first:][:n*len(unit)]
	if len(unit) == 1 {
		for k, ratio := range r.logRatios {
			logs[k] = ratio - unit[0].logPeak
		}
		return
	}
	w.mixture = w.mixture[:0]
	for _, c := range unit {
		w.mixture = append(w.mixture, component{&c.frame, max(c.logMass(), -math.MaxFloat32)})
	}
	w.logMixture(logs, w.mixture, first)
	for k, mixed := range logs {
		logs[k] = r.logWeights[k%n] + (w.mixture[k/n].logShare - mixed)
	}
}
