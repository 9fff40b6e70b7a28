package sampler

import (
	"math"
	"math/bits"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
)

const (
	maxTreeDepth    = 10
	divergentEnergy = 1000
)

// state is a point of the target, and the same point in a chart.
type state struct {
	point               // in the target's coordinates
	z, force  []float64 // force = −∇potential
	potential float64   // −log density of z
	energy    float64
}

func (s *state) allocate(n int) { allocate(n, &s.x, &s.grad, &s.z, &s.force) }

func (s *state) set(from *state) {
	copy(s.x, from.x)
	copy(s.grad, from.grad)
	s.value, s.energy = from.value, from.energy
}

// end is one end of a trajectory.
type end struct {
	state
	momentum []float64
}

// tree summarises a stretch of trajectory.
type tree struct {
	first, last, sum []float64 // momenta, in the order of integration
	logWeight        float64
	chosen           state
}

// transition describes one trajectory.
type transition struct {
	accept, step, energy float64
	depth, leapfrogs     int
	divergent            bool
}

// nuts is the multinomial No-U-Turn sampler with a unit metric in a chart's
// coordinates. See Betancourt, "A conceptual introduction to Hamiltonian Monte Carlo".
type nuts struct {
	*evaluator
	rng   *rand.Rand
	chart *chart
	ends  [2]end // backward and forward
	whole tree
	trees [maxTreeDepth + 1]tree // trees[d] is room for a subtree of depth d − 1; trees[maxTreeDepth] for the newest doubling

	startEnergy float64
	scored      int // leapfrogs that count towards last.accept
	last        transition

	slopes, rates, work []float64
}

func newNUTS(e *evaluator, dim int, rng *rand.Rand) *nuts {
	n := &nuts{evaluator: e, rng: rng}
	allocate(dim, &n.slopes, &n.rates, &n.work, &n.ends[0].momentum, &n.ends[1].momentum)
	n.ends[0].allocate(dim)
	n.ends[1].allocate(dim)
	n.whole.allocate(dim)
	for i := range n.trees {
		n.trees[i].allocate(dim)
	}
	return n
}

func (t *tree) allocate(dim int) {
	allocate(dim, &t.first, &t.last, &t.sum, &t.chosen.x, &t.chosen.grad)
}

// move follows one trajectory from a point with a gradient. The point chosen is left in n.whole.chosen.
func (n *nuts) move(from point, c *chart, step float64) {
	n.begin(from, c, step)
	whole, fresh, heading := &n.whole, &n.trees[maxTreeDepth], 1
	for n.last.depth < maxTreeDepth {
		if side := n.rng.IntN(2); side != heading {
			whole.first, whole.last, heading = whole.last, whole.first, side
		}
		if !n.build(fresh, &n.ends[heading], n.last.depth, float64(2*heading-1)*step) {
			break
		}
		n.last.depth++
		// Favouring the new half moves the draw further from the start.
		if !n.join(whole, fresh, whole.logWeight) {
			break
		}
	}
	n.finish()
}

// stride is move with the length fixed in advance, at about a quarter of a standard
// normal's orbit. That reaches an independent point for half the steps that finding a U-turn takes.
func (n *nuts) stride(from point, c *chart, step float64) {
	step *= 0.85 + 0.2*n.rng.Float64()
	n.begin(from, c, step)
	front, steps := &n.ends[1], int(clamp(math.Ceil(1.6/step), 1, 1<<maxTreeDepth))
	for n.leapfrog(front, step) {
		if n.last.leapfrogs == steps {
			if n.accepts(n.startEnergy - front.energy) {
				n.whole.chosen.set(&front.state)
			}
			break
		}
	}
	n.last.depth = bits.Len(uint(n.last.leapfrogs))
	n.finish()
}

// accepts makes the Metropolis decision.
func (n *nuts) accepts(logRatio float64) bool { return n.rng.ExpFloat64() > -logRatio }

func (n *nuts) finish() {
	n.last.accept /= float64(max(n.scored, 1))
	n.last.energy = n.whole.chosen.energy
}

// begin draws a momentum and makes a trajectory of the one point.
func (n *nuts) begin(from point, c *chart, step float64) {
	n.chart, n.last, n.scored = c, transition{step: step}, 0
	back, front := &n.ends[0], &n.ends[1]
	c.locate(front.z, from.x)
	front.potential = -from.value - c.place(front.x, front.z, n.slopes, n.rates)
	front.set(&state{point: from})
	n.pullBack(&front.state)
	for i := range front.momentum {
		front.momentum[i] = n.rng.NormFloat64()
	}
	front.energy = front.potential + floats.Dot(front.momentum, front.momentum)/2
	copy(back.z, front.z)
	copy(back.force, front.force)
	copy(back.momentum, front.momentum)
	n.startEnergy = front.energy
	n.leaf(&n.whole, front)
}

// pullBack sets the force from the gradient, at the point that the chart placed last.
func (n *nuts) pullBack(s *state) {
	grad := s.grad
	if n.chart.bends != nil {
		grad = floats.MulTo(n.work, grad, n.slopes)
		floats.Add(grad, n.rates)
	}
	n.chart.factor.mulTransposed(s.force, grad)
}

func (n *nuts) leaf(t *tree, e *end) {
	copy(t.first, e.momentum)
	copy(t.last, e.momentum)
	copy(t.sum, e.momentum)
	t.chosen.set(&e.state)
	t.logWeight = n.startEnergy - e.energy
}

// leapfrog takes one step, and reports whether the trajectory may go on.
// The edge of the domain ends it, but is no sign of a step that is too long.
func (n *nuts) leapfrog(e *end, step float64) bool {
	n.last.leapfrogs++
	floats.AddScaled(e.momentum, step/2, e.force)
	floats.AddScaled(e.z, step, e.momentum)
	logJacobian := n.chart.place(e.x, e.z, n.slopes, n.rates)
	if e.value = n.at(e.x, e.grad); e.value == negInf {
		return false
	}
	e.potential = -e.value - logJacobian
	n.pullBack(&e.state)
	floats.AddScaled(e.momentum, step/2, e.force)
	e.energy = e.potential + floats.Dot(e.momentum, e.momentum)/2
	n.scored++
	if !(e.energy-n.startEnergy < divergentEnergy) {
		n.last.divergent = true
		return false
	}
	n.last.accept += math.Exp(min(n.startEnergy-e.energy, 0))
	return true
}

// build extends the trajectory at e by 2^depth steps, summarised in t. It reports false if they are unusable.
func (n *nuts) build(t *tree, e *end, depth int, step float64) bool {
	if depth == 0 {
		if !n.leapfrog(e, step) {
			return false
		}
		n.leaf(t, e)
		return true
	}
	second := &n.trees[depth]
	return n.build(t, e, depth-1, step) && n.build(second, e, depth-1, step) &&
		n.join(t, second, logAdd(t.logWeight, second.logWeight))
}

// join appends next to t, and takes its chosen point with probability exp(next.logWeight − logRival).
// It reports false if the whole has turned back, or either part with the other's adjoining point.
func (n *nuts) join(t, next *tree, logRival float64) bool {
	if n.accepts(next.logWeight - logRival) {
		t.chosen, next.chosen = next.chosen, t.chosen
	}
	t.logWeight = logAdd(t.logWeight, next.logWeight)
	onward := func(a, b, first, last []float64) bool {
		floats.AddTo(n.work, a, b)
		return floats.Dot(n.work, first) > 0 && floats.Dot(n.work, last) > 0
	}
	ok := onward(t.sum, next.sum, t.first, next.last) &&
		onward(t.sum, next.first, t.first, next.first) &&
		onward(t.last, next.sum, t.last, next.last)
	floats.Add(t.sum, next.sum)
	t.last, next.last = next.last, t.last
	return ok
}

func logAdd(a, b float64) float64 { return max(a, b) + math.Log1p(math.Exp(-math.Abs(a-b))) }
