package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// factorise prepares the solves with a matrix. The result has no derivative: a solve takes its value
// from the factor, and its derivative from the matrix.
type factorise struct{ *system }

func (factorise) Name() string { return "elliptic set-up" }

func (factorise) Failure() string { return unsolvable }

func (op factorise) Cost() float64 { return 10 * op.SolveCost() }

func (op factorise) Signature() ir.Signature {
	return ir.Signature{Args: op.cores(), Result: ir.Shape{op.factor}, Shares: true}
}

func (op factorise) Kernel(lanes ir.Lanes) ir.Kernel {
	matrix := make([]vec.Operand, op.Arrays())
	return func(out []float64, args [][]float64) error {
		op.Factor(out, views(matrix, lanes, args), lanes.Count)
		return nil
	}
}

func (factorise) Tangent(*ir.Node, []*ir.Node) *ir.Node { return nil }

// solve takes a matrix, its factor and a right-hand side.
type solve struct {
	*system
	transpose bool
}

func (solve) Name() string { return "elliptic solve" }

func (solve) Failure() string { return unsolvable }

func (op solve) Cost() float64 { return op.SolveCost() }

func (op solve) Signature() ir.Signature {
	return ir.Signature{Args: op.cores(ir.Shape{op.factor}, op.dims), Result: op.dims, Shares: true, Gangs: true}
}

func (op solve) Kernel(lanes ir.Lanes) ir.Kernel {
	solver, matrix := op.NewSolver(lanes.Count), make([]vec.Operand, op.Arrays())
	factor, load := op.Arrays(), op.Arrays()+1
	return func(out []float64, args [][]float64) error {
		solver.Use(views(matrix, lanes, args), view(lanes, args, factor, 0), op.transpose)
		solver.Solve(out, view(lanes, args, load, 0))
		return nil
	}
}

func (op solve) LinearIn(arg int) bool { return arg == op.Arrays()+1 }

func (op solve) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return solve{op.system, !op.transpose && !op.Symmetric}.of(n, cotangent)
}

// Tangent is A⁻¹·(db − dA·u).
func (op solve) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	change := d
	if op.transpose {
		change = op.transposed(d)
	}
	return op.of(n, op.orZero(d[op.Arrays()+1]).Sub(op.times(change, n)))
}

// of solves with the matrix and factor of n.
func (op solve) of(n, load *ir.Node) *ir.Node {
	return ir.Apply(op, append(slices.Clone(n.Args[:op.Arrays()+1]), load)...)
}
