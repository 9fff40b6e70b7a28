// Package density smooths draws into curves and contours for figures.
package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// mostDraws is enough for any curve that the eye can tell from the truth.
const mostDraws = 20_000

// Sample is the finite draws of a number, in order.
type Sample []float64

// Of sorts the draws of all the chains.
func Of(chains ...[]float64) Sample {
	s := slices.DeleteFunc(slices.Concat(chains...), func(x float64) bool { return !squarable(x) })
	slices.Sort(s)
	return s
}

// squarable reports whether the square of x is safely finite.
func squarable(x float64) bool { return math.Abs(x) < 1e150 }

// Quantile returns the draw with the share p below it, or NaN if there are none.
func (s Sample) Quantile(p float64) float64 {
	if len(s) == 0 {
		return math.NaN()
	}
	return s[min(int(p*float64(len(s))), len(s)-1)]
}

// Range returns the stretch that is worth drawing: all the draws, but for a heavy tail.
func (s Sample) Range() (from, to float64) {
	lower, upper := s.Quantile(0.05), s.Quantile(0.95)
	if lower == upper {
		return s.Quantile(0), s.Quantile(1)
	}
	return max(s.Quantile(0), lower-0.65*(upper-lower)), min(s.Quantile(1), upper+0.65*(upper-lower))
}

// scale is the standard deviation of the normal law whose densest quarter is as short as the sample's. Unlike
// the sample's own, it follows the width of a mode, and not the distance between modes.
func (s Sample) scale() float64 {
	shortest, quarter := math.Inf(1), max(len(s)/4, 1)
	for i := range len(s) - quarter {
		shortest = min(shortest, s[i+quarter]-s[i])
	}
	from, to := s.Range()
	return max(shortest/(2*distuv.UnitNormal.Quantile(0.625)), (to-from)/2000)
}

// IsConstant reports whether the draws differ by rounding at most, and so have no density.
func (s Sample) IsConstant() bool {
	from, to := s.Range()
	return len(s) < 2 || to-from <= max(1e-11*max(math.Abs(from), math.Abs(to)), 1e-150)
}

// Curve returns a Gaussian kernel estimate of the density of a sample that is not constant. The kernels are
// reflected where the draws stop abruptly, so that a density keeps its height at a bound. Stratified
// draws are evenly spread, and need less smoothing than independent ones.
func (s Sample) Curve(stratified bool) (x, y []float64) {
	if len(s) > mostDraws {
		thin := make(Sample, mostDraws)
		for i := range thin {
			thin[i] = s.Quantile((float64(i) + 0.5) / mostDraws)
		}
		s = thin
	}
	width := 1.2 * s.scale() * math.Pow(float64(len(s)), -0.2)
	if stratified {
		width *= 0.45
	}
	x = s.grid(width)
	y = make([]float64, len(x))
	for i, at := range x {
		y[i] = s.kernels(at, width)
		for _, end := range []float64{0, 1} {
			if wall := s.Quantile(end); math.Abs(s.Quantile(math.Abs(end-0.003))-wall) < width {
				y[i] += s.kernels(2*wall-at, width)
			}
		}
	}
	return x, y
}

// grid has even steps, and finer ones among the draws if those would pass over a narrow mode.
func (s Sample) grid(width float64) []float64 {
	from, to := s.Range()
	x := floats.Span(make([]float64, 120), from, to)
	if x[1]-x[0] < 1.5*width {
		return x
	}
	last := math.Inf(-1)
	for _, draw := range s {
		for at := max(last+width, draw-3*width, from); at <= min(draw+3*width, to) && len(x) < 600; at += width {
			x, last = append(x, at), at
		}
	}
	slices.Sort(x)
	return x
}

func (s Sample) kernels(at, width float64) (sum float64) {
	first, _ := slices.BinarySearch(s, at-5*width)
	for _, draw := range s[first:] {
		z := (draw - at) / width
		if z > 5 {
			break
		}
		sum += math.Exp(-z * z / 2)
	}
	return sum / (float64(len(s)) * width * math.Sqrt(2*math.Pi))
}

// Counts returns the number of draws in each bin, which holds its left edge.
func (s Sample) Counts(edges []float64) []float64 {
	counts := make([]float64, len(edges)-1)
	for i := range counts {
		from, _ := slices.BinarySearch(s, edges[i])
		to, _ := slices.BinarySearch(s, edges[i+1])
		counts[i] = float64(to - from)
	}
	return counts
}
