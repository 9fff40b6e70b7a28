package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/pde/lattice"
)

// system is what the primitives of one equation share. The first arguments of each are the arrays of
// a matrix, in the order of a [lattice.Pattern].
type system struct {
	*domain
	*lattice.System
	factor *ir.Dim
}

func newSystem(d *domain, p *lattice.Pattern) *system {
	s := lattice.NewSystem(p)
	return &system{d, s, ir.NewDim("factor", s.FactorSize(), ir.Inner)}
}

// cores returns the core shapes of a matrix, followed by others.
func (s *system) cores(others ...ir.Shape) []ir.Shape {
	return append(slices.Repeat([]ir.Shape{s.dims}, s.Arrays()), others...)
}

// transposed returns the transpose of a matrix.
func (s *system) transposed(matrix []*ir.Node) []*ir.Node {
	matrix = slices.Clone(matrix[:s.Arrays()])
	lattice.Transpose(s.Pattern, matrix)
	return matrix
}

// times returns matrix·u, where a nil array stands for zero.
func (s *system) times(matrix []*ir.Node, u *ir.Node) *ir.Node {
	transposed := s.transposed(matrix)
	if !slices.ContainsFunc(transposed, func(array *ir.Node) bool { return array != nil }) {
		return s.graph.Number(0)
	}
	sum := s.orZero(matrix[0]).Scale(u)
	for i, step := range s.Links {
		ahead := s.orZero(matrix[1+i]).Scale(s.beyond(u, step))
		behind := s.beyond(s.orZero(transposed[1+i]).Scale(u), step.Neg())
		sum = sum.Add(ahead).Add(behind)
	}
	return sum
}

func (d *domain) orZero(n *ir.Node) *ir.Node { return ir.Accumulate(d.graph.Number(0), n) }

// view returns an argument of a kernel, from the given row on.
func view(lanes ir.Lanes, args [][]float64, arg, row int) vec.Operand {
	if lanes.Shared[arg] {
		return vec.Operand{Data: args[arg][row:], Row: 1}
	}
	return vec.Dense(args[arg][row*lanes.Count:], lanes.Count)
}

// views fills dst with the first arguments of a kernel.
func views(dst []vec.Operand, lanes ir.Lanes, args [][]float64) []vec.Operand {
	for i := range dst {
		dst[i] = view(lanes, args, i, 0)
	}
	return dst
}

const unsolvable = "the equation is singular, or too far from positive definite to solve on this grid; check its coefficients and boundary"
