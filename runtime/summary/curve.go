package summary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Curve describes the draws of a function at a set of points.
type Curve struct {
	Mean []float64
	// Lower and Upper are equal-tailed intervals, each for its own point.
	Lower, Upper []float64
	// BandLower and BandUpper are Mean ∓ BandRadius, and hold whole curves with the stated probability.
	BandLower, BandUpper []float64
	// WeightedLower and WeightedUpper do so too, with a width in proportion to each point's standard deviation.
	WeightedLower, WeightedUpper []float64
	BandRadius                   float64
}

// DescribeCurve summarises draws, laid out as [point][draw], with intervals and bands of probability level.
func DescribeCurve(draws [][]float64, level float64) Curve {
	points := len(draws)
	if points == 0 {
		return Curve{}
	}
	c := Curve{Mean: make([]float64, points), Lower: make([]float64, points), Upper: make([]float64, points)}
	n := len(draws[0])
	sd, gaps := make([]float64, points), make([]float64, n)
	distance, weighted := make([]float64, n), make([]float64, n) // each curve's sup-norm distances from the mean
	for p, values := range draws {
		if n > 0 && !slices.ContainsFunc(values, func(v float64) bool { return v != values[0] }) {
			c.Mean[p], c.Lower[p], c.Upper[p] = values[0], values[0], values[0]
			continue
		}
		c.Mean[p], c.Lower[p], c.Upper[p] = interval(values, gaps, level)
		vec.Binary(vec.Sub, gaps, vec.Dense(values, 0), vec.Operand{Data: c.Mean[p:]}, 1, n)
		vec.Unary(vec.Abs, gaps, gaps)
		vec.Binary(vec.Max, distance, vec.Dense(distance, 0), vec.Dense(gaps, 0), 1, n)
		if sd[p] = math.Sqrt(floats.Dot(gaps, gaps) / float64(n-1)); sd[p] > 0 {
			floats.Scale(1/sd[p], gaps)
			vec.Binary(vec.Max, weighted, vec.Dense(weighted, 0), vec.Dense(gaps, 0), 1, n)
		}
	}
	c.BandRadius = selectQuantile(distance, level)
	c.BandLower, c.BandUpper = band(c.Mean, func(int) float64 { return c.BandRadius })
	multiple := selectQuantile(weighted, level)
	c.WeightedLower, c.WeightedUpper = band(c.Mean, func(p int) float64 { return multiple * sd[p] })
	return c
}

func band(mean []float64, radius func(point int) float64) (lower, upper []float64) {
	lower, upper = make([]float64, len(mean)), make([]float64, len(mean))
	for p, m := range mean {
		lower[p], upper[p] = m-radius(p), m+radius(p)
	}
	return lower, upper
}
