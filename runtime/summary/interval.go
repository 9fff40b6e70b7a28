package summary

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// Interval returns the mean of the draws and their equal-tailed interval of
// probability level, in linear time. All are NaN if there are no draws or one is NaN.
func Interval(draws []float64, level float64) (mean, lower, upper float64) {
	scratch := slices.Clone(draws)
	return stat.Mean(draws, nil), selectQuantile(scratch, (1-level)/2), selectQuantile(scratch, (1+level)/2)
}

// quantilePlace locates a quantile between two of n order statistics (Hyndman and Fan's type 7).
func quantilePlace(n int, probability float64) (below, above int, fraction float64) {
	place := min(max(probability, 0), 1) * float64(n-1)
	below = int(place)
	return below, min(below+1, n-1), place - float64(below)
}

// between interpolates from a to b, either of which may be infinite.
func between(a, b, fraction float64) float64 {
	if fraction == 0 || a == b {
		return a
	}
	return (1-fraction)*a + fraction*b
}

// selectQuantile returns a quantile of values, which it reorders.
func selectQuantile(values []float64, probability float64) float64 {
	if len(values) == 0 || floats.HasNaN(values) {
		return math.NaN()
	}
	below, above, fraction := quantilePlace(len(values), probability)
	partition(values, below)
	return between(values[below], floats.Min(values[above:]), fraction)
}

// partition puts the k-th smallest value at k, with no smaller one after it.
// It is Hoare's selection, and sorts what is left if the pivots keep falling badly.
func partition(values []float64, k int) {
	for rounds := 3 * bits.Len(uint(len(values))); len(values) > 8 && rounds > 0; rounds-- {
		i, j := 0, len(values)-1
		a, b, c := values[i], values[j/2], values[j]
		pivot := max(min(a, b), min(max(a, b), c))
		for i <= j {
			for values[i] < pivot {
				i++
			}
			for values[j] > pivot {
				j--
			}
			if i <= j {
				values[i], values[j] = values[j], values[i]
				i, j = i+1, j-1
			}
		}
		switch {
		case k <= j:
			values = values[:j+1]
		case k >= i:
			values, k = values[i:], k-i
		default:
			return
		}
	}
	slices.Sort(values)
}
