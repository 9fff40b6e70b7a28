package ode

import (
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

// recursionWidth is the most lanes that take a step together.
const recursionWidth = 64

// recursion is the primitive y[i+1] = step(y[i]). Its arguments are the initial states and then the step's
// captures, which may differ from cell to cell. The result is over the points and the states.
type recursion struct {
	step                 *ir.Region
	points, cells, state *ir.Dim
	cores                []ir.Shape
	tape                 func() *ir.Tape
}

// path returns the states at all points. A step that is affine in the state gives a linear op.
func (r *recursion) path(initial, captured []*ir.Node) *ir.Node {
	y := r.step.Inputs
	if ir.AffineIn(y, r.step.Outputs...) {
		origin := zeros(y[0].Graph, len(y))
		return r.linearised(initial, r.step.Call(origin, captured...), ir.Pairs(r.step.Captures, captured))
	}
	args := slices.Concat(initial, captured)
	for _, arg := range args {
		r.cores = append(r.cores, arg.Shape.Within(ir.Shape{r.cells}))
	}
	r.tape = sync.OnceValue(func() *ir.Tape {
		return ir.Compile(slices.Concat(y, r.step.Captures), ir.Pairs(y, r.step.Outputs))
	})
	return ir.Apply(r, args...)
}

// linearised returns x with x[0] = initial and x[i+1] = J·x[i] + drive, where J is the step's Jacobian at a place.
func (r *recursion) linearised(initial, drive []*ir.Node, place ir.Substitution) *ir.Node {
	joined := func(first, rest *ir.Node) *ir.Node {
		return ir.Concat(r.points, ir.Shape{nil, r.cells}, []*ir.Node{first, rest})
	}
	slopes := ir.Substitute(place, slices.Concat(jacobian(r.step.Outputs, r.step.Inputs)...)...)
	if r.state.Len == 1 {
		return ir.Stack(r.state, linear.Scan(joined(initial[0], drive[0]), joined(initial[0].Graph.Number(0), slopes[0]), r.points))
	}
	op := newPropagator(r.points, r.state)
	return ir.Apply(op, joined(ir.Stack(r.state, initial...), ir.Stack(r.state, drive...)),
		joined(initial[0].Graph.Number(0), ir.FromEntries(ir.Shape{op.row, op.col}, slopes)))
}

func (*recursion) Name() string { return "sde" }

func (r *recursion) Signature() ir.Signature {
	return ir.Signature{Args: r.cores, Result: ir.Shape{r.points, r.state}}
}

func (r *recursion) Cost() float64 { return float64(r.cells.Len * r.tape().Len()) }

func (*recursion) Failure() string {
	return "a path of sde left the values where its drift and diffusion are finite; guard them with max, or use more points"
}

// Jumps reports whether the drift or the diffusion jumps with the state.
func (r *recursion) Jumps() bool {
	return r.step.JumpsWith(r.step.Inputs, nil)
}

// Tangent linearises all steps at once, along the path.
func (r *recursion) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	states := r.state.Len
	place := ir.Pairs(slices.Concat(r.step.Inputs, r.step.Captures),
		slices.Concat(n.Slice(r.points, 0, r.cells).Entries(ir.Shape{r.state}), n.Args[states:]))
	initial, seeds := zeros(n.Graph, states), ir.Substitution{}
	for i, tangent := range d {
		switch {
		case tangent == nil:
		case i < states:
			initial[i] = tangent
		default:
			seeds[r.step.Captures[i-states]] = tangent
		}
	}
	_, drive := ir.Forward(seeds, r.step.Outputs...)
	return r.linearised(initial, ir.Substitute(place, drive...), place)
}

func (r *recursion) Kernel(lanes ir.Lanes) ir.Kernel {
	count, states := lanes.Count, r.state.Len
	width := min((count+7)&^7, recursionWidth)
	machine := r.tape().Machine(width)
	var streams []int
	for i, core := range r.cores {
		if len(core) > 0 {
			streams = append(streams, i)
		}
	}
	return func(out []float64, args [][]float64) error {
		for first := 0; first < count; first += width {
			used := min(width, count-first)
			variable := func(i int) []float64 { return machine.Variables[i*width:][:used] }
			for i, arg := range args {
				copy(variable(i), arg[first:])
			}
			for point := 0; ; point++ {
				for i := range states {
					copy(out[(point*states+i)*count+first:], variable(i))
				}
				if point == r.cells.Len {
					break
				}
				for _, i := range streams {
					copy(variable(i), args[i][point*count+first:])
				}
				if err := machine.Run(); err != nil {
					return err
				}
			}
		}
		return nil
	}
}
