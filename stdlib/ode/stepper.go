package ode

import (
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/ir"
)

const (
	// tolerance bounds the relative error of one step in a state, which adds up to about 1e-6.
	tolerance = 5e-7
	// depth is the fraction of its own peak below which a state's error is absolute.
	// A state that can grow back from any trace of itself is followed much further down.
	depth, regrowthDepth = 1e-5, 1e-60
	// slopeTolerance bounds the error of one step in a derivative, relative to that derivative's peak.
	slopeTolerance = 5e-6
	// rounding is the relative size of what may be rounding error alone.
	rounding = 1e-14
	// negligible is the fraction of the largest state that a state rising from 0 is measured against.
	negligible = 1e-24
	// tiny keeps a divisor from being 0.
	tiny = 1e-290

	// The next step aims at safety times the longest that would pass, within the two factors.
	safety, leastFactor, mostFactor = 0.9, 0.1, 6
)

// method is a way to take a step.
type method uint8

const (
	explicit method = iota
	stiff
	methods // their number, and the method of a lane with nothing to do
)

// The scalars of a lane are the first variables of a step's tape.
const (
	regLongest   = iota // the longest step allowed
	regAllowed          // the longest step that is expected to pass
	regProposed         // out: the same for the next step
	regTaken            // out: this step
	regLast             // out: 1 if this step ends at the goal
	regError            // out: at most 1 if the step passes
	regStiffness        // out: (step × the fastest rate)²
	scalarRegisters
)

// stepper holds the tapes that try one step towards a goal, for a solver's jets. A tape always moves
// the point on, and leaves the old one in previous.
type stepper struct {
	solver
	variables []*ir.Node
	// These are the first registers of their groups. A point is a jet of the time, then the states as
	// [part][state], as the peaks are.
	point, previous, goal, peaks, switched int
	clockParts                             int

	captures []capture
	dosed    []int // the positions of the jumps that are present

	jets  [][]*ir.Node // of all that has derivatives, as [quantity][part]
	tapes [methods]func() (*ir.Tape, error)
}

// capture is the register that takes a position of the data.
type capture struct{ position, register int }

func (op solver) stepper() *stepper {
	if known, ok := op.steppers.Load(op); ok {
		return known.(*stepper)
	}
	s := newStepper(op)
	for m := range methods {
		s.tapes[m] = sync.OnceValues(func() (tape *ir.Tape, err error) {
			err = ir.Try(func() { tape = s.compile(m) })
			return tape, err
		})
	}
	known, _ := op.steppers.LoadOrStore(op, s)
	return known.(*stepper)
}

func newStepper(op solver) *stepper {
	g, at, parts := op.t.Graph, op.slots(), 1<<op.order
	s := &stepper{solver: op, clockParts: 1}
	for _, i := range op.positions() {
		if slot := i % at.count; at.jumps <= slot && slot < at.jumpTimes {
			s.dosed = append(s.dosed, i)
		} else if slot >= at.jumpTimes && i >= at.count {
			s.clockParts = parts // some time has a derivative
		}
	}
	fresh := func(count int) []*ir.Node { return g.BoundScalars("variable", count) }
	s.declare(fresh(scalarRegisters)...)
	s.point = s.declare(slices.Concat([]*ir.Node{s.t}, fresh(s.clockParts-1), s.y, fresh((parts-1)*len(s.y)))...)
	s.previous, s.goal = s.declare(fresh(s.pointSize())...), s.declare(fresh(s.clockParts)...)
	s.peaks, s.switched = s.declare(fresh(parts*len(s.y))...), s.declare(s.switches...)

	s.jets = [][]*ir.Node{s.variables[s.point:][:s.clockParts], s.variables[s.goal:][:s.clockParts]}
	for i := range s.y {
		jet := make([]*ir.Node, parts)
		for part := range jet {
			jet[part] = s.variables[s.states()+part*len(s.y)+i]
		}
		s.jets = append(s.jets, jet)
	}
	for slot, leaf := range s.region.Captures {
		jet := make([]*ir.Node, parts)
		for part := range jet {
			if position := part*at.count + slot; s.present[position] != 0 {
				if jet[part] = leaf; part > 0 {
					jet[part] = fresh(1)[0]
				}
				s.captures = append(s.captures, capture{position, s.declare(jet[part])})
			}
		}
		s.jets = append(s.jets, jet)
	}
	return s
}

// declare adds variables, and returns the register of the first.
func (s *stepper) declare(leaves ...*ir.Node) int {
	s.variables = append(s.variables, leaves...)
	return len(s.variables) - len(leaves)
}

func (s *stepper) states() int    { return s.point + s.clockParts }
func (s *stepper) stateSize() int { return len(s.y) << s.order }
func (s *stepper) pointSize() int { return s.clockParts + s.stateSize() }

// differentiate returns the jets of the values, as [part][value].
func (s *stepper) differentiate(values []*ir.Node) []*ir.Node {
	for r := range s.order {
		seeds := ir.Substitution{}
		for _, jet := range s.jets {
			for part := 0; part < 1<<r && part+1<<r < len(jet); part++ {
				if seed := jet[part+1<<r]; seed != nil {
					seeds[jet[part]] = seed
				}
			}
		}
		_, tangents := ir.Forward(seeds, values...)
		values = slices.Concat(values, tangents)
	}
	return ir.PlainProducts(values...)
}

func (s *stepper) compile(m method) *ir.Tape {
	v, g := s.variables, s.t.Graph
	// Equal steps to the goal leave no stub at the end. Only the last one moves with the goal.
	remaining := v[s.goal].Sub(s.t)
	count := remaining.Div(v[regAllowed].Min(v[regLongest])).Plus(0.95).Floor()
	last := count.LessEqual(g.Number(1))
	h := ir.Select(last, remaining, remaining.Div(count).Hold())
	step := [methods]func(*ir.Node) trial{explicit: s.explicitStep, stiff: s.stiffStep}[m](h)
	states := s.differentiate(step.next)
	clock := s.differentiate([]*ir.Node{ir.Select(last, v[s.goal], s.t.Add(h))})[:s.clockParts]

	next := ir.Pairs(v[s.point:], slices.Concat(clock, states, v[s.point:s.previous]))
	next[v[regLast]] = last
	s.control(next, step, h, states)
	return ir.Compile(v, next)
}

// control adds the verdict on a step, and the length of the next, to a tape's assignments.
func (s *stepper) control(next ir.Substitution, step trial, h *ir.Node, states []*ir.Node) {
	v, g, slopes := s.variables, s.t.Graph, jacobian(s.region.Outputs, s.y)
	peaks := make([]*ir.Node, len(states))
	for i := range peaks {
		peaks[i] = v[s.peaks+i].Max(v[s.states()+i].Abs())
		next[v[s.peaks+i]] = peaks[i]
	}
	weights := s.weights(h, states, peaks, slopes)
	norms := make([]*ir.Node, len(step.errors))
	for k, estimate := range step.errors {
		scaled := s.differentiate(estimate)
		for i := range scaled {
			scaled[i] = scaled[i].Mul(weights[i]).Abs()
		}
		norms[k] = largest(scaled)
	}
	verdict := step.judge(norms)
	root := verdict
	for range step.roots {
		root = root.Sqrt()
	}
	factor := g.Number(safety).Div(root).Max(g.Number(leastFactor)).Min(g.Number(mostFactor))
	// A step that the goal cut short says nothing against the length that was allowed.
	proposed := ir.Select(factor.Less(g.Number(1)), h.Mul(factor), h.Mul(factor).Max(v[regAllowed]))
	next[v[regTaken]], next[v[regError]], next[v[regProposed]] = h, verdict, proposed
	next[v[regStiffness]] = fastestSquared(slopes).Mul(h.Square())
}

// weights returns the reciprocal of the error allowed in each part of each state.
func (s *stepper) weights(h *ir.Node, states, peaks []*ir.Node, slopes [][]*ir.Node) []*ir.Node {
	weights, highest := make([]*ir.Node, len(states)), largest(peaks[:len(s.y)])
	for i, y := range s.y {
		// A state fed by the difference of nearly equal terms cannot be more accurate than they are.
		terms := h.Graph.Number(0)
		for j, slope := range slopes[i] {
			if j != i {
				terms = terms.Add(slope.Scale(s.y[j]).Abs())
			}
		}
		floor, least := terms.Scale(h).Min(highest).Times(rounding).Plus(tiny), peaks[i].Times(depth)
		if s.regrows(i) {
			least = peaks[i].Times(regrowthDepth)
		} else {
			floor = floor.Add(highest.Times(negligible))
		}
		weights[i] = floor.Add(y.Abs().Max(states[i].Abs()).Add(least).Times(tolerance)).Reciprocal()
		floor = floor.Add(peaks[i].Times(rounding))
		for k := i + len(s.y); k < len(states); k += len(s.y) {
			weights[k] = floor.Add(peaks[k].Max(states[k].Abs()).Times(slopeTolerance)).Reciprocal()
		}
	}
	return weights
}

// regrows reports whether state i changes in proportion to itself, as a population does, at a rate that varies.
func (s *system) regrows(i int) bool {
	rate := s.region.Outputs[i]
	return ir.Substitution{s.y[i]: rate.Graph.Number(0)}.Of(rate).IsZero() && !ir.AffineIn(s.region.Inputs, rate)
}

// fastestSquared estimates the square of a Jacobian's spectral radius by max_i Σ_j |J[i][j]·J[j][i]|,
// which does not depend on the states' units.
func fastestSquared(slopes [][]*ir.Node) *ir.Node {
	sums := make([]*ir.Node, len(slopes))
	for i, row := range slopes {
		for j, slope := range row {
			sums[i] = ir.Accumulate(sums[i], slope.Scale(slopes[j][i]).Abs())
		}
	}
	return largest(sums)
}

func largest(values []*ir.Node) *ir.Node {
	if len(values) == 1 {
		return values[0]
	}
	return largest(values[:len(values)/2]).Max(largest(values[len(values)/2:]))
}
