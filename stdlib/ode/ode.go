// Package ode solves ordinary and stochastic differential equations.
//
// The rates of an ordinary equation are traced to scalars. If they are linear in the state, the solution
// is a sum of divided differences of exponentials. Otherwise each lane takes its own adaptive steps, by an
// explicit or a Rosenbrock method, and a whole step is one tape. Derivatives of any order are those of
// the steps themselves, with a lane for each direction.
package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// maxStates bounds the numbers in a state, since a step is written out in scalars.
const maxStates = 100

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	return []*ir.Function{{
		Name: "ode", Group: "Equations",
		Doc: "The solution of dy/dt = rates(t, y) with y = initial at start, stiff or not. Entry [k] is state k at " +
			"the times, which may come in any order. The jumps are added to the state at jump_times, and a time " +
			"equal to one of those sees the state after the jump.",
		Example: `param k ~ lognormal(0, 1)
fn rates(t, y) = [-2 * y[1], 2 * y[1] - k * y[2]]
let amount = ode(rates, initial = [10, 0], times = [1, 2, 4, 8], jumps = [10, 0], jump_times = 3)
unit {
  observe y ~ normal(amount[2], 0.5)
}
data simulate(units = 5) at k = 0.4
`,
		Params: []ir.Param{
			{Name: "rates", Type: ir.FuncType}, {Name: "initial"}, {Name: "times"}, {Name: "start", Default: "0"},
			{Name: "jumps", Optional: true}, {Name: "jump_times", Optional: true},
		},
		Build: buildODE,
	}, sdeFunction}
}

// problem is an initial value problem, with a scalar for each state.
type problem struct {
	t       *ir.Node
	y       []*ir.Node
	rates   []*ir.Node
	initial []*ir.Node
	start   *ir.Node

	// A switch is 0 before its break and 1 after. Switches stand for the comparisons with the time, so
	// that the rates are smooth within a step, up to both ends.
	switches, breaks []*ir.Node

	times  *ir.Node // over output
	output *ir.Dim

	jumps     []*ir.Node // over jump
	jumpTimes *ir.Node
	jump      *ir.Dim
	atJumps   bool // the times are the jump times
}

func buildODE(c *ir.Call) ir.Value {
	p, state, times := newProblem(c), c.Node("initial").Shape, c.Node("times").Shape
	solution := p.solution()
	for i, y := range solution {
		solution[i] = y.Expand(p.output).Split(p.output, times)
	}
	return ir.FromEntries(outside(state, times), solution)
}

func newProblem(c *ir.Call) *problem {
	g, initial, times := c.Graph, c.Node("initial"), c.Node("times")
	if shared := outside(initial.Shape, times.Shape).Within(times.Shape); len(shared) > 0 {
		ir.Failf("initial is the state at the start, so it cannot run over %s as the times do", shared[0].Name)
	}
	p := &problem{start: c.Scalar("start"), t: g.Leaf(ir.Bound, "t"), y: stateLeaves(initial)}
	p.initial = initial.Entries(initial.Shape)
	rates := c.Func("rates")
	p.rates = forStates(rates, append([]*ir.Node{p.t}, p.y...), rates.Numbers(p.t, ir.FromEntries(initial.Shape, p.y)), initial.Shape)
	p.rates, p.switches, p.breaks = findBreaks(p.t, p.y, p.rates)
	p.times, p.output = flattened(times.Require(p.start.LessEqual(times), "a time of ode is before its start"))
	p.readJumps(c, initial.Shape)
	return p
}

func stateLeaves(initial *ir.Node) []*ir.Node {
	if size := initial.Shape.Size(); size > maxStates {
		ir.Failf("the state has %d numbers, and the limit is %d", size, maxStates)
	}
	return initial.Graph.BoundScalars("y", initial.Shape.Size())
}

// forStates returns the entries of a value of f, which must have one for each state.
func forStates(f *ir.Func, inputs []*ir.Node, value *ir.Node, state ir.Shape) []*ir.Node {
	if rows := value.Shape.Without(state...).OfKind(ir.Rows); len(rows) > 0 {
		ir.Failf("%s returns a value for each of the unit's rows; read a per-row input at the time t, with step or interp", f.Name)
	}
	if !state.Covers(value.Shape) || value.Shape.OfKind(ir.Listed).Size() < state.OfKind(ir.Listed).Size() {
		ir.Failf("%s returns %v, but initial is %v", f.Name, value.Shape, state)
	}
	return ir.Unroll(inputs, value.Expand(state...))
}

// flattened returns n over one dimension that is no list.
func flattened(n *ir.Node) (*ir.Node, *ir.Dim) {
	if len(n.Shape) == 1 && n.Shape[0].Kind != ir.Listed {
		return n, n.Shape[0]
	}
	d := ir.NewDim("times", n.Shape.Size(), ir.Inner)
	return n.Merge(n.Shape, d), d
}

// outside returns the state's dimensions, with its lists nested around those of the times.
func outside(state, times ir.Shape) ir.Shape {
	nested := slices.Clone(state)
	for i, d := range nested {
		if d.Kind == ir.Listed {
			nested[i] = ir.NestedList(d.Depth()+len(times.OfKind(ir.Listed)), d.Len)
		}
	}
	return nested
}

func (p *problem) readJumps(c *ir.Call, state ir.Shape) {
	zero := c.Graph.Number(0)
	if c.Has("jumps") != c.Has("jump_times") {
		ir.Failf("jumps and jump_times go together; give both or neither")
	}
	jumps, times := zero.Expand(state...), zero
	if c.Has("jumps") {
		jumps, times = c.Node("jumps"), c.Node("jump_times")
	}
	each := outside(state, times.Shape)
	if slices.Equal(jumps.Shape.OfKind(ir.Listed), state.OfKind(ir.Listed)) {
		each = state // the same amounts at each of a list of times
	}
	if !jumps.Shape.Covers(each.OfKind(ir.Listed)) || !each.With(times.Shape...).Covers(jumps.Shape) {
		ir.Failf("jumps is %v, but needs an entry for each state (%v), which is a number or matches jump_times (%v)",
			jumps.Shape, state, times.Shape)
	}
	p.jumpTimes, p.jump = flattened(times)
	for _, amount := range jumps.Entries(each) {
		amount = amount.Expand(times.Shape...).Merge(times.Shape, p.jump)
		if !amount.IsZero() {
			amount = amount.Require(p.start.LessEqual(p.jumpTimes).Max(amount.Not()), "a jump of ode is before its start")
		}
		p.jumps = append(p.jumps, amount)
	}
	p.atJumps = p.dosed() && times == c.Node("times")
}
