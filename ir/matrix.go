package ir

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Factored is a symmetric positive definite matrix with its Cholesky factor. It is quickest when
// Col comes before Row in a shape.
type Factored struct {
	Matrix   *Node
	Lower    *Node // Matrix = Lower·Lowerᵀ; NaN if there is no such factor
	Row, Col *Dim
}

// Factor returns the matrix over row and col with its Cholesky factor.
func Factor(matrix *Node, row, col *Dim) Factored {
	matrix = matrix.Expand(row, col)
	return Factored{matrix, Apply(cholesky{square{row, col}}, matrix), row, col}
}

// Whiten returns Lower⁻¹·b, for b over Row.
func (f Factored) Whiten(b *Node) *Node {
	return Apply(triangularSolve{square: square{f.Row, f.Col}}, f.Lower, b)
}

// Solve returns Matrix⁻¹·b, for b over Row.
func (f Factored) Solve(b *Node) *Node {
	return Apply(definiteSolve{square{f.Row, f.Col}}, f.Matrix, f.Lower, b)
}

// Inverse returns Matrix⁻¹.
func (f Factored) Inverse() *Node { return f.Solve(f.Matrix.Graph.Identity(f.Row, f.Col)) }

// LogDet returns the logarithm of the determinant.
func (f Factored) LogDet() *Node {
	return Apply(logDet{square{f.Row, f.Col}}, f.Matrix, f.Lower)
}

// square names the dimensions of a square matrix, which the kernels store by columns.
type square struct{ row, col *Dim }

func (s square) layout() Shape { return Shape{s.col, s.row} }

func (s square) Cost() float64 { return float64(s.row.Len) * float64(s.row.Len) }

// times returns matrix·x, or matrixᵀ·x, over the row dimension. x may carry the column dimension along.
func (s square) times(matrix, x *Node, transpose bool) *Node {
	k := s.row.Twin()
	if transpose {
		return Contract(matrix.Rename(s.col, k), x, s.row).Rename(k, s.row)
	}
	return Contract(matrix.Rename(s.col, k), x.Rename(s.row, k), k)
}

type cholesky struct{ square }

func (cholesky) Name() string { return "cholesky" }

func (cholesky) Failure() string { return "a covariance matrix is not positive definite" }

func (op cholesky) Cost() float64 { return op.square.Cost() * (1 + float64(op.row.Len)/6) }

func (op cholesky) Signature() Signature {
	return Signature{Args: []Shape{op.layout()}, Result: op.layout()}
}

// pivotFloor is the least share of its diagonal entry that a pivot may keep. Below it the pivot is
// rounding error, and the matrix singular.
const pivotFloor = 1e-14

// Kernel computes column j as (A[j:, j] − Σₖ L[j, k]·L[j:, k]) / √pivot.
func (op cholesky) Kernel(lanes Lanes) Kernel {
	n, w := op.row.Len, lanes.Count
	scale := make([]float64, w)
	return func(out []float64, args [][]float64) error {
		for j := range n {
			clear(out[j*n*w:][:j*w])
			column, given := out[(j*n+j)*w:][:(n-j)*w], args[0][(j*n+j)*w:]
			row := vec.Operand{Data: out[j*w:], Row: n * w, Col: 1}
			if w == 1 {
				vec.Gemm(column, 0, vec.Operand{Data: row.Data, Col: n}, row.Data, n, 1, n-j, j)
			} else {
				for i := range n - j {
					vec.SumProducts(column[i*w:], row, vec.Operand{Data: out[(j+i)*w:], Row: n * w, Col: 1}, j, w)
				}
			}
			vec.Binary(vec.Sub, column, vec.Dense(given, 0), vec.Dense(column, 0), 1, len(column))
			for lane := range scale {
				if scale[lane] = column[lane]; scale[lane] <= pivotFloor*given[lane] || scale[lane] <= 0 {
					scale[lane] = math.NaN()
				}
			}
			vec.Unary(vec.Sqrt, scale, scale)
			if w == 1 {
				vec.Binary(vec.Div, column, vec.Dense(column, 0), vec.Operand{Data: scale}, 1, n-j)
			} else {
				vec.Binary(vec.Div, column, vec.Dense(column, w), vec.Dense(scale, 0), n-j, w)
			}
		}
		return nil
	}
}

// Tangent is L·Φ(L⁻¹·dA·L⁻ᵀ), where Φ keeps the lower triangle and halves the diagonal.
func (op cholesky) Tangent(n *Node, d []*Node) *Node {
	g, f := n.Graph, Factored{n.Args[0], n, op.row, op.col}
	position := func(i int) float64 { return float64(i) }
	i, j := g.Tabulate(op.row, position), g.Tabulate(op.col, position)
	inner := f.Whiten(f.Whiten(d[0]).Swap(op.row, op.col))
	return op.times(n, inner.Mul(j.Less(i).Add(j.LessEqual(i)).Times(0.5)), false)
}

// triangularSolve takes a lower triangular matrix and a right-hand side.
type triangularSolve struct {
	square
	transpose bool
}

func (triangularSolve) Name() string { return "triangular solve" }

func (op triangularSolve) Signature() Signature {
	return Signature{Args: []Shape{op.layout(), {op.row}}, Result: Shape{op.row}, Shares: true}
}

func (op triangularSolve) Kernel(lanes Lanes) Kernel { return op.solveKernel(lanes, op.transpose) }

func (triangularSolve) LinearIn(arg int) bool { return arg == 1 }

func (op triangularSolve) Transpose(n *Node, _ int, cotangent *Node) *Node {
	return Apply(triangularSolve{op.square, !op.transpose}, n.Args[0], cotangent)
}

func (op triangularSolve) Tangent(n *Node, d []*Node) *Node {
	return n.With(n.Args[0], orZero(d[1], n.Args[1]).Sub(op.times(orZero(d[0], n.Args[0]), n, op.transpose)))
}

// definiteSolve takes a matrix, its factor and a right-hand side. The factor gives the value and the
// matrix the derivative, which spares differentiating the factorisation.
type definiteSolve struct{ square }

func (definiteSolve) Name() string { return "solve" }

func (op definiteSolve) Signature() Signature {
	return Signature{Args: []Shape{op.layout(), op.layout(), {op.row}}, Result: Shape{op.row}, Shares: true}
}

func (op definiteSolve) Kernel(lanes Lanes) Kernel { return op.solveKernel(lanes, false, true) }

func (definiteSolve) LinearIn(arg int) bool { return arg == 2 }

func (definiteSolve) Transpose(n *Node, _ int, cotangent *Node) *Node {
	return n.With(n.Args[0], n.Args[1], cotangent)
}

func (op definiteSolve) Tangent(n *Node, d []*Node) *Node {
	return n.With(n.Args[0], n.Args[1], orZero(d[2], n.Args[2]).Sub(op.times(orZero(d[0], n.Args[0]), n, false)))
}

// logDet takes a matrix and its factor, as definiteSolve does.
type logDet struct{ square }

func (logDet) Name() string { return "log determinant" }

func (op logDet) Signature() Signature { return Signature{Args: []Shape{op.layout(), op.layout()}} }

func (op logDet) Kernel(lanes Lanes) Kernel {
	n, w := op.row.Len, lanes.Count
	logs, two := make([]float64, n*w), vec.Operand{Data: []float64{2}}
	return func(out []float64, args [][]float64) error {
		vec.Copy(logs, vec.Dense(args[1], (n+1)*w), n, w)
		vec.Unary(vec.Log, logs, logs)
		vec.SumProducts(out, vec.Dense(logs, w), two, n, w)
		return nil
	}
}

// Tangent is tr(A⁻¹·dA).
func (op logDet) Tangent(n *Node, d []*Node) *Node {
	inverse := Factored{n.Args[0], n.Args[1], op.row, op.col}.Inverse()
	return Contract(inverse, orZero(d[0], n.Args[0]), op.row, op.col)
}
