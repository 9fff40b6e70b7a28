package ode

import (
	"math"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/ir"
)

// maxCaptures bounds the scalars that the rates take from outside.
const maxCaptures = 10_000

// system is the part of a problem that is the same in all lanes.
type system struct {
	// region has the inputs t, y and switches.
	region   *ir.Region
	t        *ir.Node
	y        []*ir.Node
	switches []*ir.Node
	// fewestSteps over the whole span keeps a brief change in the rates from being stepped over.
	fewestSteps float64
	// jumpy says that the rates or the solution can jump as the parameters and latents move.
	jumpy bool

	output, jump, state *ir.Dim
	parts               [maxOrder + 1]*ir.Dim // of a jet of each order
	steppers            sync.Map              // solver → *stepper
}

// marched returns each state at the times, by adaptive steps. In the lanes where needed is 0, it gives 0.
func (p *problem) marched(needed *ir.Node) []*ir.Node {
	region, captured := ir.Enclose(slices.Concat([]*ir.Node{p.t}, p.y, p.switches), p.rates)
	if len(captured) > maxCaptures {
		ir.Failf("the rates use %d numbers from outside, and the limit is %d", len(captured), maxCaptures)
	}
	s := &system{region: region, t: p.t, y: p.y, switches: p.switches, output: p.output, jump: p.jump}
	s.fewestSteps = s.leastSteps()
	s.jumpy = region.JumpsWith(p.y, nil) || p.dosed() && p.jumpTimes.Sub(p.times).DependsOn(ir.Parameter|ir.Random)
	for order := range s.parts {
		s.parts[order] = ir.NewDim("jet", 1<<order, ir.Inner)
	}
	s.state = ir.NewDim("state", len(p.y), ir.Inner)
	data := slices.Concat(captured, p.initial, p.jumps, []*ir.Node{p.jumpTimes, p.times, p.start, needed}, p.breaks)
	return s.solve(0, data).Pick(s.parts[0], 0).Entries(ir.Shape{s.state})
}

// slots gives the positions of a system's data, which begin with the captures. From jumpTimes on, all that
// have derivatives are times.
type slots struct{ initial, jumps, jumpTimes, times, start, needed, breaks, count int }

func (s *system) slots() slots {
	initial := len(s.region.Captures)
	clock := initial + 2*len(s.y)
	return slots{initial, initial + len(s.y), clock, clock + 1, clock + 2, clock + 3, clock + 4, clock + 4 + len(s.switches)}
}

// core returns the dimension of one slot, if it is an array.
func (s *system) core(slot int) ir.Shape {
	switch at := s.slots(); {
	case slot == at.times:
		return ir.Shape{s.output}
	case at.jumps <= slot && slot <= at.jumpTimes:
		return ir.Shape{s.jump}
	}
	return nil
}

// findBreaks replaces each comparison that is affine in the time, and free of the state, by a switch.
func findBreaks(t *ir.Node, y, rates []*ir.Node) (smooth, switches, breaks []*ir.Node) {
	g, clock := t.Graph, []*ir.Node{t}
	timed, stateful := ir.Reach(clock, rates...), ir.Reach(y, rates...)
	with, zero, atZero := ir.Substitution{}, g.Number(0), ir.Substitution{t: g.Number(0)}
	for _, n := range ir.Behind(ir.Bound, rates...) {
		left, right, ok := n.Comparison()
		if !ok || !timed[n] || stateful[n] || !ir.AffineIn(clock, left, right) {
			continue
		}
		excess := left.Sub(right)
		slope := slopes(t, excess)[0]
		at := ir.Select(slope, atZero.Of(excess).Neg().Div(slope), g.Number(math.Inf(1)))
		if !slices.Contains(breaks, at) {
			breaks, switches = append(breaks, at), append(switches, g.Leaf(ir.Bound, "switch"))
		}
		passed := switches[slices.Index(breaks, at)]
		with[n] = ir.Select(slope, ir.Select(slope.Less(zero), passed, passed.Not()), atZero.Of(n))
	}
	return ir.Substitute(with, rates...), switches, breaks
}

// slopes returns the derivatives of the outputs in the leaf x.
func slopes(x *ir.Node, outputs ...*ir.Node) []*ir.Node {
	_, tangents := ir.Forward(ir.Substitution{x: x.Graph.Number(1)}, outputs...)
	return tangents
}

// jacobian returns ∂f[i]/∂y[j] as [i][j].
func jacobian(f, y []*ir.Node) [][]*ir.Node {
	rows := make([][]*ir.Node, len(f))
	for _, x := range y {
		for i, slope := range slopes(x, f...) {
			rows[i] = append(rows[i], slope)
		}
	}
	return rows
}

// leastSteps is greater if the rates depend on the time, and much greater if they jump with it.
func (s *system) leastSteps() float64 {
	switch clock := []*ir.Node{s.t}; {
	case s.region.JumpsWith(clock, s.y):
		return 1000
	case dependOn(s.t, s.region.Outputs):
		return 30
	}
	return 1
}

// dependOn reports whether the Bound leaf x is behind any of the outputs.
func dependOn(x *ir.Node, outputs []*ir.Node) bool {
	return slices.Contains(ir.Behind(ir.Bound, outputs...), x)
}
