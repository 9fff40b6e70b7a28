package emulate

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// Farthest returns the positions of up to count candidates, each the farthest from the known points and from
// those picked before it. The first picks therefore lie on the edge of a new region, and later ones in its gaps.
func Farthest(candidates, known [][]float64, count int) (picks []int) {
	distances := make([]float64, len(candidates))
	for i, c := range candidates {
		_, distances[i] = Nearest(known, c)
	}
	for len(picks) < min(count, len(candidates)) && floats.Max(distances) > 0 {
		pick := floats.MaxIdx(distances)
		picks = append(picks, pick)
		for i, c := range candidates {
			distances[i] = min(distances[i], floats.Distance(c, candidates[pick], 2))
		}
	}
	return picks
}

// Nearest returns the position of the point that is nearest to another, and its distance.
func Nearest(points [][]float64, to []float64) (nearest int, distance float64) {
	distance = math.Inf(1)
	for i, point := range points {
		if d := floats.Distance(point, to, 2); d < distance {
			nearest, distance = i, d
		}
	}
	return nearest, distance
}

// Extremes returns the points with the least and the greatest value of each coordinate.
func Extremes(points [][]float64) (found [][]float64) {
	for i := 0; len(points) > 0 && i < len(points[0]); i++ {
		order := func(a, b []float64) int { return cmp.Compare(a[i], b[i]) }
		found = append(found, slices.MinFunc(points, order), slices.MaxFunc(points, order))
	}
	return found
}
