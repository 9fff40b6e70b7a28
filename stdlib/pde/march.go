package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// clock is a system with a time axis, whose nodes count from its end if it runs backward.
type clock struct {
	*system
	time     *ir.Dim
	backward bool
}

// marchData is what a march is linear in. The load of a step is steady + timed.
type marchData struct{ initial, steady, timed *ir.Node }

func (m *marchData) addLoad(load *ir.Node, time *ir.Dim) {
	if load.Shape.Has(time) {
		m.timed = m.timed.Add(load)
	} else {
		m.steady = m.steady.Add(load)
	}
}

// march takes a matrix A and its data. From u₀ = initial it takes one step of backward Euler, and
// then steps of the backward differentiation formula of order 2:
//
//	(1 + A₁)·u₁ = u₀ + load₁,    (3/2 + Aₙ)·uₙ = 2uₙ₋₁ − ½uₙ₋₂ + loadₙ.
//
// Both damp rough data, and use A and the load only at the nodes of the time axis.
type march struct {
	clock
	timed uint32 // a bit for each argument that runs over time; the timed load is otherwise 0
}

// The positions of a march's data, after the matrix.
const (
	initialArg = iota
	steadyArg
	timedArg
)

func (c clock) march(matrix []*ir.Node, data marchData) *ir.Node {
	args := append(slices.Clone(matrix[:c.Arrays()]), data.initial, data.steady)
	if !data.timed.IsZero() {
		args = append(args, data.timed.Expand(c.time))
	}
	return ir.Apply(c.over(args), args...)
}

// over returns the march whose arguments run over time as these do.
func (c clock) over(args []*ir.Node) march {
	op := march{clock: c}
	for i, arg := range args {
		if arg.Shape.Has(c.time) {
			op.timed |= 1 << i
		}
	}
	return op
}

func (op march) varies(arg int) bool { return op.timed>>arg&1 != 0 }

func (op march) matrixVaries() bool { return op.timed&(1<<op.Arrays()-1) != 0 }

// data reads the data from a march's arguments, or from their changes.
func (op march) data(args []*ir.Node) marchData {
	args = append(slices.Clone(args[op.Arrays():]), nil)
	return marchData{op.orZero(args[initialArg]), op.orZero(args[steadyArg]), op.orZero(args[timedArg])}
}

// first returns the node of the time axis at which the march starts.
func (c clock) first() int { return c.node(0) }

// node returns the node of the time axis that a step ends at.
func (c clock) node(step int) int {
	if c.backward {
		return c.time.Len - 1 - step
	}
	return step
}

// stepped returns u, with 0 at the time at which the march starts.
func (c clock) stepped(u *ir.Node) *ir.Node {
	later := slices.Repeat([]float64{1}, c.time.Len)
	later[c.first()] = 0
	return c.graph.Constant(later, c.time).Scale(u)
}

func (march) Name() string { return "march" }

func (march) Failure() string { return "a step in time has no solution, or the solution overflows" }

func (op march) Cost() float64 {
	cost := float64(op.time.Len) * op.SolveCost()
	if op.matrixVaries() {
		cost *= 10
	}
	return cost
}

func (op march) Signature() ir.Signature {
	if op.varies(op.Arrays() + timedArg) {
		return op.signature(timedArg + 1)
	}
	return op.signature(timedArg)
}

// signature is that of an op with the given number of arguments after the matrix.
func (op march) signature(data int) ir.Signature {
	whole := slices.Concat(ir.Shape{op.time}, op.dims)
	cores := op.cores(slices.Repeat([]ir.Shape{op.dims}, data)...)
	for i := range cores {
		if op.varies(i) {
			cores[i] = whole
		}
	}
	return ir.Signature{Args: cores, Result: whole, Shares: true}
}

func (op march) LinearIn(arg int) bool { return arg >= op.Arrays() }

func (op march) Transpose(n *ir.Node, arg int, cotangent *ir.Node) *ir.Node {
	multipliers := op.adjoint(op.transposed(n.Args), cotangent)
	switch arg - op.Arrays() {
	case initialArg:
		return multipliers.Pick(op.time, op.first())
	case steadyArg:
		return op.stepped(multipliers).Sum(op.time)
	}
	return op.stepped(multipliers)
}

// Tangent marches the changes in the data, less the load dA·u.
func (op march) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	change := op.data(d)
	change.timed = change.timed.Sub(op.times(d, n))
	return op.march(n.Args, change)
}

// Absorb moves weights over space onto random data that do not change in time. If A is constant too,
// each uₙ is a function of A applied to those data, so wᵀuₙ is the data times the march of Aᵀ from w.
func (op march) Absorb(n, weights *ir.Node, dims ir.Shape) *ir.Node {
	data, zero := op.data(n.Args), op.graph.Number(0)
	random := func(arg *ir.Node) bool { return arg.DependsOn(ir.Random) }
	if op.matrixVaries() || weights.Shape.Has(op.time) || !dims.Covers(op.dims) ||
		!random(n) || random(data.timed) || slices.ContainsFunc(n.Args[:op.Arrays()], random) {
		return nil
	}
	var sum *ir.Node
	absorb := func(datum *ir.Node, unit marchData) *ir.Node {
		if !random(datum) {
			return datum
		}
		response := op.march(op.transposed(n.Args), unit)
		sum = ir.Accumulate(sum, ir.Contract(response, datum, dims...))
		return zero
	}
	data.initial = absorb(data.initial, marchData{weights, zero, zero})
	data.steady = absorb(data.steady, marchData{zero, weights, zero})
	rest := ir.Contract(weights, op.march(n.Args, data), dims...)
	return sum.Add(rest).Expand(n.Shape.With(weights.Shape...).Without(dims...)...)
}

// adjoint takes a matrix A and a field c over time and space, and solves the steps of a march of Aᵀ
// transposed, from the last to the first:
//
//	(3/2 + Aₙ)·λₙ = cₙ + 2λₙ₊₁ − ½λₙ₊₂, with 1 + A₁ for n = 1, and λ₀ = c₀ + λ₁ − ½λ₂.
type adjoint struct{ forward march }

func (c clock) adjoint(matrix []*ir.Node, cotangent *ir.Node) *ir.Node {
	args := append(slices.Clone(matrix[:c.Arrays()]), cotangent.Expand(c.time))
	return ir.Apply(adjoint{c.over(args)}, args...)
}

func (adjoint) Name() string { return "adjoint march" }

func (op adjoint) Failure() string { return op.forward.Failure() }

func (op adjoint) Cost() float64 { return op.forward.Cost() }

func (op adjoint) Signature() ir.Signature { return op.forward.signature(1) }

func (op adjoint) LinearIn(arg int) bool { return op.forward.LinearIn(arg) }

func (op adjoint) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	c := op.forward.clock
	return c.march(c.transposed(n.Args), marchData{cotangent.Pick(c.time, c.first()), c.graph.Number(0), cotangent})
}

func (op adjoint) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	c := op.forward.clock
	return c.adjoint(n.Args, c.orZero(d[c.Arrays()]).Sub(c.stepped(c.times(d, n))))
}
