package sampler

import (
	"cmp"
	"context"
	"slices"
)

// scanJobs is the number of jobs that a scan's points are cut into.
const scanJobs = 8

// Scan evaluates the density at many points, and returns as starts for [FindModes] the highest few that a
// valley parts from every known mode. A density with one smooth hill gives none.
func Scan(ctx context.Context, t Target, known []Mode, points [][]float64, few int) (starts [][]float64, err error) {
	// Each job offers its highest points, as [value, x…].
	offers, err := t.each(ctx, "scanning", scanJobs, func(job int, e *evaluator) (offered []float64) {
		var found [][]float64
		for i := job; i < len(points); i += scanJobs {
			if value := e.at(points[i], nil); value > negInf {
				found = append(found, []float64{value, float64(i)})
			}
		}
		slices.SortStableFunc(found, highestFirst)
		between := make([]float64, t.Dim)
		for _, f := range found[:min(len(found), few)] {
			x := points[int(f[1])]
			if !slices.ContainsFunc(known, func(m Mode) bool { return slopesUp(e, x, f[0], m.X, between) }) {
				offered = append(append(offered, f[0]), x...)
			}
		}
		return offered
	})
	all := slices.Collect(slices.Chunk(slices.Concat(offers...), 1+t.Dim))
	slices.SortStableFunc(all, highestFirst)
	for _, offer := range all[:min(len(all), few)] {
		starts = append(starts, offer[1:])
	}
	return starts, err
}

func highestFirst(a, b []float64) int { return cmp.Compare(b[0], a[0]) }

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
