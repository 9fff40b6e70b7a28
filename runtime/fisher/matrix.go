package fisher

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// triangle is the Cholesky factor L of a Gram matrix, taken in order: Gram–Schmidt on its variables. A
// variable that adds nothing to those before it has a column of zeros.
type triangle struct {
	n     int
	lower []float64
}

// dependent is the share of a variable's mean square below which what it adds is taken for rounding.
const dependent = 1e-10

// factor reads the lower triangle of gram. If accept is not nil, it is shown each orthonormal variable as
// weights on the given ones, and may have it passed over.
func factor(gram []float64, n int, accept func(weights []float64) bool) triangle {
	t, weights := triangle{n, make([]float64, n*n)}, make([]float64, n)
	for i := range n {
		row := t.lower[i*n:][:i]
		copy(row, gram[i*n:])
		t.solve(row)
		rest := gram[i*n+i] - floats.Dot(row, row)
		if rest > dependent*gram[i*n+i] {
			if t.lower[i*n+i] = math.Sqrt(rest); accept != nil && !accept(t.inverseRow(weights[:i+1])) {
				t.lower[i*n+i] = 0
			}
		}
	}
	return t
}

// inverseRow sets dst to the row of L⁻¹ that has that length.
func (t triangle) inverseRow(dst []float64) []float64 {
	clear(dst)
	dst[len(dst)-1] = 1
	t.solveTransposed(dst)
	return dst
}

func (t triangle) keeps(i int) bool { return t.lower[i*t.n+i] != 0 }

// solve overwrites x with L⁻¹·x, for the leading block of L that is as long as x.
func (t triangle) solve(x []float64) {
	for i := range x {
		if t.keeps(i) {
			x[i] = (x[i] - floats.Dot(t.lower[i*t.n:][:i], x[:i])) / t.lower[i*t.n+i]
		} else {
			x[i] = 0
		}
	}
}

// solveTransposed is solve for Lᵀ.
func (t triangle) solveTransposed(x []float64) {
	for i := len(x) - 1; i >= 0; i-- {
		if t.keeps(i) {
			x[i] /= t.lower[i*t.n+i]
			floats.AddScaled(x[:i], -x[i], t.lower[i*t.n:][:i])
		} else {
			x[i] = 0
		}
	}
}

// inverse returns L⁻¹.
func (t triangle) inverse() []float64 {
	inverse := make([]float64, t.n*t.n)
	for i := range t.n {
		t.inverseRow(inverse[i*t.n:][:i+1])
	}
	return inverse
}

// multiply sets dst to a·b, for a b of k rows.
func multiply(dst, a, b []float64, k int) []float64 {
	m, n := len(a)/k, len(b)/k
	vec.Gemm(dst, n, vec.Operand{Data: a, Row: k, Col: 1}, b, n, m, n, k)
	return dst[:m*n]
}

// product returns a·b, for a b of k rows.
func product(a, b []float64, k int) []float64 {
	return multiply(make([]float64, len(a)/k*(len(b)/k)), a, b, k)
}

// dots returns a·bᵀ, for rows of length k.
func dots(a, b []float64, k int) []float64 {
	m, n := len(a)/k, len(b)/k
	dst := make([]float64, m*n)
	vec.Dots(dst, n, a, k, b, k, m, n, k)
	return dst
}

// congruent returns a·s·aᵀ, for a symmetric s of side k.
func congruent(a, s []float64, k int) []float64 { return dots(product(a, s, k), a, k) }

// band is the number of rows of a Gram matrix that are computed at a time.
const band = 8

// addGram adds the products of n rows to the lower triangle of gram. scratch holds band·n values.
func addGram(gram, rows, scratch []float64, n int) {
	width := len(rows) / n
	for first := 0; first < n; first += band {
		end := min(first+band, n)
		vec.Dots(scratch, end, rows[first*width:], width, rows, width, end-first, end, width)
		for i := first; i < end; i++ {
			floats.Add(gram[i*n:][:i+1], scratch[(i-first)*end:][:i+1])
		}
	}
}

// mirror copies the lower triangle of a square to the upper.
func mirror(square []float64) []float64 {
	n := surrogate.Side(square)
	for i := range n {
		for j := range i {
			square[j*n+i] = square[i*n+j]
		}
	}
	return square
}

func difference(a, b []float64) []float64 { return floats.SubTo(make([]float64, len(a)), a, b) }

// shareOf returns the largest ratio of a diagonal entry of part to that of whole.
func shareOf(part, whole []float64) float64 {
	largest := 0.0
	for i, step := 0, surrogate.Side(whole)+1; i < len(whole); i += step {
		if part[i] > 0 {
			largest = max(largest, part[i]/math.Abs(whole[i]))
		}
	}
	return largest
}
