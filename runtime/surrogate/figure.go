package surrogate

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Figure is a square matrix, row by row, with its standard errors.
type Figure struct{ Value, Error []float64 }

// Shortfall returns the largest error over its target, measuring entry (i, j) against the geometric mean
// of the diagonal entries i and j.
func (f Figure) Shortfall(draws int) float64 {
	n, worst := Side(f.Value), 0.0
	for at, err := range f.Error {
		scale := math.Sqrt(math.Abs(f.Value[at/n*(n+1)] * f.Value[at%n*(n+1)]))
		worst = max(worst, simulate.Shortfall(err, scale, Tolerance, draws))
	}
	return worst
}

// Side returns the number of rows of a square matrix that is stored as in a [Figure].
func Side(square []float64) int { return int(math.Sqrt(float64(len(square)))) }

// Scaled returns factor·matrix in a new array.
func Scaled(factor float64, matrix []float64) []float64 {
	return floats.ScaleTo(make([]float64, len(matrix)), factor, matrix)
}
