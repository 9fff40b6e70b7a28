package fields

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

const (
	// maxDense is the most points whose covariance matrix is factored.
	maxDense = 4097
	// maxRotated is the most columns of a constant factor that are turned into eigenvectors.
	maxRotated = 256
	// negligible is the share of a point's variance that a constant factor may leave out.
	negligible = 1e-14
	// nugget is added to the unit diagonal of a covariance that varies. It outweighs rounding, so that
	// the factor of a singular matrix exists and is smooth.
	nugget = 1e-11
)

// covariance is a symmetric matrix that is positive semidefinite up to rounding.
type covariance struct {
	row, col *ir.Dim
	matrix   *ir.Node
}

// newCovariance returns a covariance whose matrix the caller is to set.
func newCovariance(points int) covariance {
	if points > maxDense {
		ir.Failf("this random function takes at most %d points, not %d", maxDense, points)
	}
	col := inner("mode", points)
	return covariance{row: inner("point", points), col: col}
}

func (c covariance) isConstant() bool {
	return c.matrix.IsConstant() && ir.ShapeOf(c.row, c.col).Covers(c.matrix.Shape)
}

// cholesky returns a lower triangular factor, for a matrix whose entries are at most about 1.
func (c covariance) cholesky() *ir.Node {
	return ir.Factor(c.matrix.Add(c.matrix.Graph.Identity(c.row, c.col).Times(nugget)), c.row, c.col).Lower
}

// factor returns F, over c.row and modes, with F·Fᵀ = C. Its modes are those of Karhunen and Loève if
// the matrix is constant. If not, they follow guess(i, k), an orthonormal basis that is close to them,
// or the points themselves if guess is nil.
func (c covariance) factor(guess func(i, k int) float64) (factor *ir.Node, modes *ir.Dim) {
	switch {
	case c.isConstant():
		return c.principalFactor()
	case guess == nil:
		return c.cholesky(), c.col
	}
	return c.rotatedFactor(guess), c.col
}

// generator returns a generator over the points, which c.row holds flattened.
func (c covariance) generator(points ir.Shape, guess func(i, k int) float64) generator {
	factor, modes := c.factor(guess)
	return product(factor.Split(c.row, points), modes)
}

// product returns the generator that multiplies its noise by a matrix.
func product(factor *ir.Node, modes *ir.Dim) generator {
	return generator{modes: modes, apply: func(noise *ir.Node) *ir.Node { return ir.Contract(factor, noise, modes) }}
}

// rotatedFactor returns U·cholesky(Uᵀ·C·U).
func (c covariance) rotatedFactor(basis func(i, k int) float64) *ir.Node {
	g, n := c.matrix.Graph, c.row.Len
	entries := make([]float64, n*n)
	for at := range entries {
		entries[at] = basis(at/n, at%n)
	}
	rotated := newCovariance(n)
	left := g.Constant(entries, c.row, rotated.row)
	rotated.matrix = ir.Contract(left, ir.Contract(c.matrix, g.Constant(entries, c.col, rotated.col), c.col), c.row)
	return ir.Contract(left, rotated.cholesky(), rotated.row).Rename(rotated.col, c.col)
}

// principalFactor returns the eigenvectors of a constant matrix, each times the root of its eigenvalue,
// without those that rounding hides. Rotating a Cholesky factor, and not decomposing the matrix itself,
// keeps points of small variance accurate beside points of large.
func (c covariance) principalFactor() (factor *ir.Node, modes *ir.Dim) {
	n := c.row.Len
	columns := pivotedCholesky(c.matrix.Expand(c.row, c.col).Fold(), n)
	modes = inner("mode", len(columns)/n)

	r := min(modes.Len, maxRotated)
	gram, rotated := make([]float64, r*r), make([]float64, r*n)
	vec.Dots(gram, r, columns, n, columns, n, r, r, n)
	_, vectors := eigen(gram, r)
	vec.Gemm(rotated, n, vec.Operand{Data: vectors, Row: r, Col: 1}, columns, n, r, n, r)
	copy(columns, rotated)
	return c.matrix.Graph.Constant(columns, modes, c.row), modes
}

// pivotedCholesky returns the columns, end to end, of a factor of the n×n matrix. Each takes the point
// that has most of its variance left, so that there are as few as possible, but at least one.
func pivotedCholesky(matrix []float64, n int) []float64 {
	if sum := floats.Sum(matrix); !ir.Finite(sum) {
		ir.Failf("the covariance is not finite")
	}
	left := make([]float64, n) // the share of each variance that is not yet explained
	for i := range left {
		if matrix[i*n+i] > 0 {
			left[i] = 1
		}
	}
	columns := make([]float64, 0, n)
	for rank := 0; rank < n && floats.Max(left) > negligible; rank++ {
		pivot, column := floats.MaxIdx(left), make([]float64, n)
		if rank > 0 {
			vec.Gemm(column, n, vec.Operand{Data: columns[pivot:], Col: n}, columns, n, 1, n, rank)
		}
		floats.SubTo(column, matrix[pivot*n:][:n], column)
		root := math.Sqrt(left[pivot] * matrix[pivot*n+pivot])
		for i := range column {
			if left[i] == 0 {
				column[i] = 0
				continue
			}
			column[i] /= root
			left[i] -= column[i] * column[i] / matrix[i*n+i]
		}
		column[pivot], left[pivot] = root, 0
		columns = append(columns, column...)
	}
	return columns[:max(n, len(columns))]
}

// eigen returns the eigenvalues of a symmetric n×n matrix, the greatest first, and its eigenvectors end
// to end. The first entry of each is not negative.
func eigen(matrix []float64, n int) (values, vectors []float64) {
	var decomposition mat.EigenSym
	if !decomposition.Factorize(mat.NewSymDense(n, matrix), true) {
		ir.Failf("the covariance has no eigenvectors")
	}
	var columns mat.Dense
	decomposition.VectorsTo(&columns)
	rising := decomposition.Values(nil)
	for k := n - 1; k >= 0; k-- {
		vector := mat.Col(nil, k, &columns)
		floats.Scale(math.Copysign(1, vector[0]), vector)
		values, vectors = append(values, rising[k]), append(vectors, vector...)
	}
	return values, vectors
}

// cosines returns the discrete cosine basis, which is close to the eigenvectors of a stationary
// covariance on n even points.
func cosines(n int) func(i, k int) float64 {
	return func(i, k int) float64 {
		return math.Sqrt(float64(1+min(k, 1))/float64(n)) * math.Cos(math.Pi*float64(k*(2*i+1)%(4*n))/float64(2*n))
	}
}

// quarterSines returns the eigenvectors of a random walk of n steps.
func quarterSines(n int) func(i, k int) float64 {
	return func(i, k int) float64 {
		return 2 / math.Sqrt(float64(2*n+1)) * math.Sin(math.Pi*float64((2*k+1)*(i+1)%(4*n+2))/float64(2*n+1))
	}
}
