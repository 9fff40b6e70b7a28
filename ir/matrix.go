package ir

import (
	"math"

	"gonum.org/v1/gonum/floats"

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

// substitute overwrites x with L⁻¹·x or L⁻ᵀ·x. The factor is stored by columns, and sum is a workspace
// of one row.
func substitute(x, factor, sum []float64, n int, shared, transpose bool) {
	w := len(sum)
	if w == 1 {
		substituteOne(x[:n], factor, transpose)
		return
	}
	depth, step := w, 1
	if shared {
		depth, step = 1, 0
	}
	for k := range n {
		// Row i of the system has count entries beside its diagonal, which pair with known.
		i, count, entries, known := k, k, vec.Operand{Data: factor[k*depth:], Row: n * depth, Col: step}, x
		if transpose {
			i = n - 1 - k
			entries, known = vec.Operand{Data: factor[(i*n+i+1)*depth:], Row: depth, Col: step}, x[(i+1)*w:]
		}
		diagonal, row := factor[(i*n+i)*depth:], x[i*w:][:w]
		vec.SumProducts(sum, entries, vec.Dense(known, w), count, w)
		vec.Binary(vec.Sub, row, vec.Dense(row, 0), vec.Dense(sum, 0), 1, w)
		vec.Binary(vec.Div, row, vec.Dense(row, 0), vec.Operand{Data: diagonal, Col: step}, 1, w)
	}
}

// panel is the number of rows that substituteShared takes at a time.
const panel = 12

// substituteShared is substitute for one large factor and many lanes. All but a narrow band of the work is
// matrix products. sums is a workspace of a panel's rows.
func substituteShared(x, factor, sums []float64, n int, transpose bool) {
	w := len(sums) / panel
	// subtract takes from some rows what the count solved rows from known on contribute to them.
	subtract := func(first, rows, known, count int) {
		if count == 0 {
			return
		}
		entries := vec.Operand{Data: factor[known*n+first:], Row: 1, Col: n}
		if transpose {
			entries = vec.Operand{Data: factor[first*n+known:], Row: n, Col: 1}
		}
		vec.Gemm(sums, w, entries, x[known*w:], w, rows, w, count)
		vec.Binary(vec.Sub, x[first*w:], vec.Dense(x[first*w:], 0), vec.Dense(sums, 0), 1, rows*w)
	}
	for done := 0; done < n; done += panel {
		rows := min(panel, n-done)
		first, known := done, 0
		if transpose {
			first, known = n-done-rows, n-done
		}
		subtract(first, rows, known, done)
		for k := range rows {
			i, known := first+k, first
			if transpose {
				i, known = first+rows-1-k, first+rows-k
			}
			subtract(i, 1, known, k)
			vec.Binary(vec.Div, x[i*w:], vec.Dense(x[i*w:], 0), vec.Operand{Data: factor[i*n+i:]}, 1, w)
		}
	}
}

// substituteOne is substitute for one lane. It runs down the factor's columns, which are contiguous.
func substituteOne(x, factor []float64, transpose bool) {
	n := len(x)
	for i := range n {
		if transpose {
			i = n - 1 - i
		}
		column := factor[i*n+i : (i+1)*n]
		if transpose {
			x[i] = (x[i] - floats.Dot(column[1:], x[i+1:])) / column[0]
		} else {
			x[i] /= column[0]
			floats.AddScaled(x[i+1:], -x[i], column[1:])
		}
	}
}

// solveKernel copies the last argument and substitutes it through the one before, once for each pass.
func (s square) solveKernel(lanes Lanes, transposes ...bool) Kernel {
	sums, last := make([]float64, panel*lanes.Count), len(lanes.Shared)-1
	large := lanes.Shared[last-1] && lanes.Count > 1 && s.row.Len > 2*panel
	return func(out []float64, args [][]float64) error {
		if lanes.Shared[last] {
			vec.Copy(out, vec.Operand{Data: args[last], Row: 1}, s.row.Len, lanes.Count)
		} else {
			copy(out, args[last])
		}
		for _, transpose := range transposes {
			if large {
				substituteShared(out, args[last-1], sums, s.row.Len, transpose)
			} else {
				substitute(out, args[last-1], sums[:lanes.Count], s.row.Len, lanes.Shared[last-1], transpose)
			}
		}
		return nil
	}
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
