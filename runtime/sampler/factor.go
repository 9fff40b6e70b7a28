package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

// denseLimit is the largest dimension in which covariances are more than diagonal.
const denseLimit = 600

// factor is the lower Cholesky factor L of a covariance LLᵀ. Row i holds the
// entries that end on the diagonal: all i + 1 of them, or one if L is diagonal.
type factor [][]float64

func diagonalFactor(sd []float64) factor {
	l := make(factor, len(sd))
	for i, s := range sd {
		l[i] = []float64{s}
	}
	return l
}

// factorise falls back on the diagonal if the covariance is large or not positive definite.
func factorise(covariance *mat.SymDense) factor {
	n := covariance.SymmetricDim()
	var cholesky mat.Cholesky
	if n == 1 || n > denseLimit || !cholesky.Factorize(covariance) {
		return diagonalFactor(standardDeviations(covariance))
	}
	var lower mat.TriDense
	cholesky.LTo(&lower)
	raw, l := lower.RawTriangular(), make(factor, n)
	for i := range l {
		l[i] = raw.Data[i*raw.Stride:][:i+1]
	}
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

// mul sets dst = Lz.
func (l factor) mul(dst, z []float64) {
	for i, row := range l {
		dst[i] = floats.Dot(row, z[i+1-len(row):i+1])
	}
}

// mulTransposed sets dst = Lᵀg.
func (l factor) mulTransposed(dst, g []float64) {
	clear(dst)
	for i, row := range l {
		floats.AddScaled(dst[i+1-len(row):i+1], g[i], row)
	}
}

// solve replaces y with L⁻¹y.
func (l factor) solve(y []float64) {
	for i, row := range l {
		last := len(row) - 1
		y[i] = (y[i] - floats.Dot(row[:last], y[i-last:i])) / row[last]
	}
}

func (l factor) logDet() float64 {
	sum := 0.0
	for _, row := range l {
		sum += math.Log(row[len(row)-1])
	}
	return sum
}

// variances returns the diagonal of LLᵀ.
func (l factor) variances() []float64 {
	v := make([]float64, len(l))
	for i, row := range l {
		v[i] = floats.Dot(row, row)
	}
	return v
}

func (l factor) dense() *mat.Dense {
	m := mat.NewDense(len(l), len(l), nil)
	for i, row := range l {
		copy(m.RawRowView(i)[i+1-len(row):], row)
	}
	return m
}

// covariance returns LLᵀ.
func (l factor) covariance() *mat.SymDense {
	if len(l[len(l)-1]) > 1 {
		return outer(l.dense())
	}
	c := mat.NewSymDense(len(l), nil)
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
