package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/vec"
)

// denseLimit is the largest dimension in which covariances are more than diagonal.
const denseLimit = 600

// block is the number of rows or columns that one kernel call takes, so that most zeros are skipped.
const block = 32

// factor is the lower Cholesky factor L of a covariance LLᵀ.
type factor struct {
	n       int
	entries []float64 // n×n by rows, or the n of a diagonal
}

func diagonalFactor(sd []float64) *factor { return &factor{len(sd), slices.Clone(sd)} }

// factorise falls back on the diagonal if the covariance is large or not positive definite.
func factorise(covariance *mat.SymDense) *factor {
	n := covariance.SymmetricDim()
	var cholesky mat.Cholesky
	if n == 1 || n > denseLimit || !cholesky.Factorize(covariance) {
		return diagonalFactor(standardDeviations(covariance))
	}
	l := &factor{n, make([]float64, n*n)}
	cholesky.LTo(mat.NewTriDense(n, mat.Lower, l.entries))
	return l
}

// standardDeviations gives 1 in place of any that is not positive and finite.
func standardDeviations(covariance *mat.SymDense) []float64 {
	sd := filled(covariance.SymmetricDim(), 1)
	for i := range sd {
		if v := covariance.At(i, i); v > 0 && finite(v) {
			sd[i] = math.Sqrt(v)
		}
	}
	return sd
}

func (l *factor) diagonal() bool { return len(l.entries) == l.n }

// row returns the entries of row i that may be non-zero. The last is on the diagonal.
func (l *factor) row(i int) []float64 {
	if l.diagonal() {
		return l.entries[i : i+1]
	}
	return l.entries[i*l.n:][:i+1]
}

// mul sets dst = Lz.
func (l *factor) mul(dst, z []float64) {
	if l.diagonal() {
		floats.MulTo(dst, l.entries, z)
		return
	}
	for i := 0; i < l.n; i += block {
		rows := min(block, l.n-i)
		vec.Dots(dst[i:], l.n, z, l.n, l.entries[i*l.n:], l.n, 1, rows, i+rows)
	}
}

// mulTransposed sets dst = Lᵀg.
func (l *factor) mulTransposed(dst, g []float64) {
	if l.diagonal() {
		floats.MulTo(dst, l.entries, g)
		return
	}
	for j := 0; j < l.n; j += block {
		vec.Gemm(dst[j:], l.n, vec.Operand{Data: g[j:], Col: 1}, l.entries[j*l.n+j:], l.n, 1, min(block, l.n-j), l.n-j)
	}
}

// solve replaces y with L⁻¹y.
func (l *factor) solve(y []float64) {
	for i := range l.n {
		row := l.row(i)
		last := len(row) - 1
		y[i] = (y[i] - floats.Dot(row[:last], y[i-last:i])) / row[last]
	}
}

// solveTransposed replaces g with L⁻ᵀg.
func (l *factor) solveTransposed(g []float64) {
	for i := l.n - 1; i >= 0; i-- {
		row := l.row(i)
		last := len(row) - 1
		g[i] /= row[last]
		floats.AddScaled(g[i-last:i], -g[i], row[:last])
	}
}

func (l *factor) logDet() float64 {
	sum := 0.0
	for i := range l.n {
		row := l.row(i)
		sum += math.Log(row[len(row)-1])
	}
	return sum
}

// variances returns the diagonal of LLᵀ.
func (l *factor) variances() []float64 {
	v := make([]float64, l.n)
	for i := range v {
		v[i] = floats.Dot(l.row(i), l.row(i))
	}
	return v
}

// dense returns L as a matrix, which may share its entries.
func (l *factor) dense() *mat.Dense {
	if l.diagonal() {
		return mat.DenseCopyOf(mat.NewDiagDense(l.n, l.entries))
	}
	return mat.NewDense(l.n, l.n, l.entries)
}

// covariance returns LLᵀ.
func (l *factor) covariance() *mat.SymDense {
	if !l.diagonal() {
		return outer(l.dense())
	}
	c := mat.NewSymDense(l.n, nil)
	for i, v := range l.variances() {
		c.SetSym(i, i, v)
	}
	return c
}

// outer returns AAᵀ.
func outer(a mat.Matrix) *mat.SymDense {
	var s mat.SymDense
	s.SymOuterK(1, a)
	return &s
}

// eigen returns the eigenvalues of s in rising order, and its eigenvectors as
// columns. If the iteration fails it returns those of the identity.
func eigen(s *mat.SymDense) ([]float64, *mat.Dense) {
	var e mat.EigenSym
	if n := s.SymmetricDim(); !allFinite(s.RawSymmetric().Data) || !e.Factorize(s, true) {
		return filled(n, 1), diagonalFactor(filled(n, 1)).dense()
	}
	var vectors mat.Dense
	e.VectorsTo(&vectors)
	return e.Values(nil), &vectors
}
