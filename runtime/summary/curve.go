package summary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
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

// DescribeCurve summarises draws, laid out as [draw][point], with intervals and bands of probability level.
func DescribeCurve(draws []float64, points int, level float64) Curve {
	if points == 0 {
		return Curve{}
	}
	c := Curve{Mean: make([]float64, points), Lower: make([]float64, points), Upper: make([]float64, points)}
	n := len(draws) / points
	sd, column := make([]float64, points), make([]float64, n)
	distance, weighted := make([]float64, n), make([]float64, n) // each curve's sup-norm distances from the mean
	for p := range points {
		for d := range column {
			column[d] = draws[d*points+p]
		}
		if n > 0 && !slices.ContainsFunc(column, func(v float64) bool { return v != column[0] }) {
			c.Mean[p], c.Lower[p], c.Upper[p] = column[0], column[0], column[0]
			continue
		}
		c.Mean[p], sd[p] = stat.MeanStdDev(column, nil)
		for d, v := range column {
			gap := math.Abs(v - c.Mean[p])
			distance[d] = max(distance[d], gap)
			if sd[p] > 0 {
				weighted[d] = max(weighted[d], gap/sd[p])
			}
		}
		c.Lower[p], c.Upper[p] = selectQuantile(column, (1-level)/2), selectQuantile(column, (1+level)/2)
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
