package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/pde/lattice"
)

// stepper is the workspace of a march or its adjoint.
type stepper struct {
	march
	lanes                  ir.Lanes
	matrixLanes            int // 1 if all lanes share the matrix
	solver                 *lattice.Solver
	matrix                 []vec.Operand
	diagonal, factor, load []float64

	out  []float64
	args [][]float64
}

func newStepper(op march, lanes ir.Lanes) *stepper {
	s := &stepper{march: op, lanes: lanes, matrixLanes: 1, solver: op.NewSolver(lanes.Count), matrix: make([]vec.Operand, op.Arrays())}
	// With less than a vector of lanes, a copy of the matrix in each is quicker to use than a shared one.
	if slices.Contains(lanes.Shared[:op.Arrays()], false) || len(op.axes) == 1 && lanes.Count < 8 {
		s.matrixLanes = lanes.Count
	}
	s.diagonal, s.factor = vec.Make(op.Nodes()*s.matrixLanes), vec.Make(op.FactorSize()*s.matrixLanes)
	s.load = vec.Make(op.Nodes() * lanes.Count)
	return s
}

func (op march) Kernel(lanes ir.Lanes) ir.Kernel {
	s, data := newStepper(op, lanes), op.Arrays()
	return func(out []float64, args [][]float64) error {
		s.out, s.args = out, args
		vec.Copy(s.state(0), s.arg(data+initialArg, 0), op.Nodes(), lanes.Count)
		for step := 1; step < op.time.Len; step++ {
			load := s.arg(data+steadyArg, step)
			if len(args) > data+timedArg {
				vec.Binary(vec.Add, s.load, load, s.arg(data+timedArg, step), op.Nodes(), lanes.Count)
				load = vec.Dense(s.load, lanes.Count)
			}
			if step == 1 {
				load = s.plus(load, 1, 0)
			} else {
				load = s.plus(s.plus(load, -0.5, step-2), 2, step-1)
			}
			s.solve(step, load, step <= 2)
		}
		return nil
	}
}

func (op adjoint) Kernel(lanes ir.Lanes) ir.Kernel {
	s, last := newStepper(op.forward, lanes), op.forward.time.Len-1
	return func(out []float64, args [][]float64) error {
		s.out, s.args = out, args
		for step := last; step > 0; step-- {
			load := s.plus(s.plus(s.arg(s.Arrays(), step), -0.5, step+2), 2, step+1)
			s.solve(step, load, step == last || step == 1)
		}
		vec.Copy(s.state(0), s.plus(s.plus(s.arg(s.Arrays(), 0), -0.5, 2), 1, 1), s.Nodes(), lanes.Count)
		return nil
	}
}

// state returns the part of the result that a step gives.
func (s *stepper) state(step int) []float64 { return s.out[s.node(step)*len(s.load):][:len(s.load)] }

// arg returns an argument at the end of a step.
func (s *stepper) arg(arg, step int) vec.Operand {
	if !s.varies(arg) {
		return view(s.lanes, s.args, arg, 0)
	}
	return view(s.lanes, s.args, arg, s.node(step)*s.Nodes())
}

// plus returns load + weight·state(step), in the stepper's own array. Past the last step it adds nothing.
func (s *stepper) plus(load vec.Operand, weight float64, step int) vec.Operand {
	if step >= s.time.Len {
		return load
	}
	vec.MulAdd(s.load, vec.Operand{Data: []float64{weight}}, vec.Dense(s.state(step), s.lanes.Count), load, s.Nodes(), s.lanes.Count)
	return vec.Dense(s.load, s.lanes.Count)
}

// solve takes a step. It factors the matrix if that varies, or if the formula is not that of the step before.
func (s *stepper) solve(step int, load vec.Operand, newFormula bool) {
	if newFormula || s.matrixVaries() {
		s.prepare(step)
	}
	s.solver.Solve(s.state(step), load)
}

func (s *stepper) prepare(step int) {
	lead := 1.5
	if step == 1 {
		lead = 1
	}
	for i := range s.matrix {
		s.matrix[i] = s.arg(i, step)
	}
	vec.Binary(vec.Add, s.diagonal, s.matrix[0], vec.Operand{Data: []float64{lead}}, s.Nodes(), s.matrixLanes)
	col := min(s.matrixLanes-1, 1)
	s.matrix[0] = vec.Operand{Data: s.diagonal, Row: s.matrixLanes, Col: col}
	s.Factor(s.factor, s.matrix, s.matrixLanes)
	s.solver.Use(s.matrix, vec.Operand{Data: s.factor, Row: s.matrixLanes, Col: col}, false)
}
