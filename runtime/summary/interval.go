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
	return interval(draws, make([]float64, len(draws)), level)
}

// interval is Interval with a workspace as long as the draws.
func interval(draws, scratch []float64, level float64) (mean, lower, upper float64) {
	if len(draws) == 0 || floats.HasNaN(draws) {
		return math.NaN(), math.NaN(), math.NaN()
	}
	return stat.Mean(draws, nil), tailQuantile(draws, scratch, 1, (1-level)/2), tailQuantile(draws, scratch, -1, (1+level)/2)
}

// tailQuantile returns a quantile in the lower tail, or in the upper for a sign of −1. A few of the draws show
// about where it lies, so that only those beyond have to be ordered.
func tailQuantile(draws, scratch []float64, sign, probability float64) float64 {
	const sampled, spare = 128, 6
	below, above, fraction := quantilePlace(len(draws), probability)
	if sign < 0 {
		below, above = len(draws)-1-above, len(draws)-1-below
	}
	tail := scratch[:0]
	if rank := spare + 3*sampled*above/(2*len(draws)); len(draws) > 4*sampled && rank < sampled {
		for i := range sampled {
			scratch[i] = sign * draws[i*len(draws)/sampled]
		}
		partition(scratch[:sampled], rank)
		cut := scratch[rank]
		for _, v := range draws {
			if sign*v <= cut {
				tail = append(tail, sign*v)
			}
		}
	}
	if len(tail) <= above {
		tail = floats.ScaleTo(scratch, sign, draws)
	}
	partition(tail, below)
	if sign < 0 {
		return between(-floats.Min(tail[above:]), -tail[below], fraction)
	}
	return between(tail[below], floats.Min(tail[above:]), fraction)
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
