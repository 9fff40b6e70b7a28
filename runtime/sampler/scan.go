package sampler

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// scanJobs is the number of jobs that a scan's points are cut into. About one in looksApart is tested for a valley.
const scanJobs, looksApart = 8, 16

// Scan evaluates the density at many points, and returns as starts for [FindModes] the highest few that a
// valley parts from every known mode. A density with one smooth hill gives none.
func Scan(ctx context.Context, t Target, known []Mode, points [][]float64, few int) (starts [][]float64, err error) {
	values, err := t.each(ctx, "scanning", scanJobs, func(job int, e *evaluator) (values []float64) {
		for _, x := range points[job*len(points)/scanJobs : (job+1)*len(points)/scanJobs] {
			values = append(values, e.at(x, nil))
		}
		return values
	})
	if err != nil {
		return nil, err
	}
	// The highest points are often on the known hills, so more are looked at than are wanted.
	heights, order := slices.Concat(values...), make([]int, len(points))
	floats.ArgsortStable(heights, order)
	looked := min(max(len(points)/looksApart, 2*few), scanJobs*few, len(points))
	parted, err := t.each(ctx, "looking for valleys", looked, func(rank int, e *evaluator) []float64 {
		at, between := len(points)-1-rank, make([]float64, t.Dim)
		x := points[order[at]]
		if heights[at] == negInf || slices.ContainsFunc(known, func(m Mode) bool { return slopesUp(e, x, heights[at], m.X, between) }) {
			return []float64{}
		}
		return x
	})
	starts = slices.DeleteFunc(parted, func(x []float64) bool { return len(x) == 0 })
	return starts[:min(len(starts), few)], err
}

// slopesUp reports whether the density rises all the way from x, where it has that value, to a summit.
func slopesUp(e *evaluator, x []float64, value float64, summit, between []float64) bool {
	for _, share := range []float64{0.13, 0.37, 0.61, 0.85, 1} {
		for i := range between {
			between[i] = x[i] + share*(summit[i]-x[i])
		}
		next := e.at(between, nil)
		if next < value {
			return false
		}
		value = next
	}
	return true
}
