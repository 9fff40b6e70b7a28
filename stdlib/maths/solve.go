package maths

import (
	"math"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

func solve(a, b *ir.Node) *ir.Node {
	row, col := squareSides(a, "the a of solve")
	lists := b.Shape.OfKind(ir.Listed)
	if len(lists) == 0 || len(lists) > 2 || lists[0].Len != row.Len {
		ir.Failf("the shapes disagree: %v and %v", a.Shape, b.Shape)
	}
	op := luSolve{row.Twin(), col.Twin()}
	return ir.Apply(op, a.Rename(row, op.from).Rename(col, op.to), b.Rename(lists[0], op.from)).Rename(op.to, lists[0])
}

// luSolve takes a matrix over from and to, and a right-hand side over from.
type luSolve struct{ from, to *ir.Dim }

func (luSolve) Name() string { return "solve" }

func (luSolve) Failure() string { return "the matrix of solve is singular" }

func (op luSolve) Cost() float64 { return 500 + math.Pow(float64(op.from.Len), 3) }

func (op luSolve) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{{op.from, op.to}, {op.from}}, Result: ir.Shape{op.to}, Shares: true}
}

func (op luSolve) Kernel(lanes ir.Lanes) ir.Kernel {
	n := op.from.Len
	lu := blas64.General{Rows: n, Cols: n, Stride: n, Data: make([]float64, n*n)}
	x, pivots := blas64.General{Rows: n, Cols: 1, Stride: 1, Data: make([]float64, n)}, make([]int, n)
	gather := func(dst []float64, args [][]float64, arg, lane int) {
		from := vec.Operand{Data: args[arg], Col: 1}
		if !lanes.Shared[arg] {
			from = vec.Operand{Data: args[arg][lane:], Col: lanes.Count}
		}
		vec.Copy(dst, from, 1, len(dst))
	}
	return func(out []float64, args [][]float64) error {
		var regular bool
		for lane := range lanes.Count {
			if lane == 0 || !lanes.Shared[0] {
				gather(lu.Data, args, 0, lane)
				regular = lapack64.Getrf(lu, pivots)
			}
			gather(x.Data, args, 1, lane)
			lapack64.Getrs(blas.NoTrans, lu, x, pivots)
			for i, value := range x.Data {
				if !regular {
					value = math.NaN()
				}
				out[i*lanes.Count+lane] = value
			}
		}
		return nil
	}
}

func (luSolve) LinearIn(arg int) bool { return arg == 1 }

func (op luSolve) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(luSolve{op.to, op.from}, n.Args[0], cotangent)
}

// Tangent is A⁻¹(db − dA·x).
func (op luSolve) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	change := d[1]
	if d[0] != nil {
		change = ir.Accumulate(change, ir.Contract(d[0], n, op.to).Neg())
	}
	return n.With(n.Args[0], change)
}
