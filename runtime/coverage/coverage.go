// Package coverage measures how often credible intervals hold the truth, over simulated data sets.
package coverage

import (
	"context"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/summary"
	"github.com/hbm-lang/hbm/runtime/work"
)

// Levels are the nominal levels at which coverage is also given.
var Levels = []float64{0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.99}

// Study is the replicates at one truth.
type Study struct {
	Likelihoods []string
	Targets     []Target
	Level       float64
	// Replicate simulates data set i, and returns a function that fits it. It must be safe for concurrent
	// use. An error in simulating ends the study; one in fitting counts as a failure.
	Replicate func(i int) (fit func(likelihood string) ([]posterior.Quantity, error), err error)
}

// Target is a number or a curve, with its true value.
type Target struct {
	Name  string
	truth []float64
	// Its draws are the entries from first on of that quantity.
	quantity, first int
	curve           bool
}

// Targets splits quantities into numbers and curves. One whose truth is not known is left out.
func Targets(quantities []posterior.Quantity, truths [][]float64) (targets []Target) {
	for i, q := range quantities {
		grid := q.Value.Shape.OfKind(ir.Grid)
		for k, name := range plan.EntryNames(q.Name, q.Value.Shape.Without(grid...)) {
			if first := k * grid.Size(); truths[i] != nil {
				targets = append(targets, Target{name, truths[i][first:][:grid.Size()], i, first, len(grid) > 0})
			}
		}
	}
	return targets
}

// What one fit records for a target, before the posterior means.
const (
	covered = iota
	width
	depth // the least level whose interval holds the truth
	means
)

// record judges the draws of a target, which are laid out as [point][draw].
func (t Target) record(draws [][]float64, level float64) []float64 {
	record, count := make([]float64, means), float64(len(draws[0]))
	below := func(values []float64, x float64) (share float64) {
		for _, v := range values {
			if v < x {
				share += 1 / count
			}
		}
		return share
	}
	if !t.curve {
		mean, lower, upper := summary.Interval(draws[0], level)
		if lower <= t.truth[0] && t.truth[0] <= upper {
			record[covered] = 1
		}
		record[width], record[depth] = upper-lower, math.Abs(2*below(draws[0], t.truth[0])-1)
		return append(record, mean)
	}
	distances, miss := make([]float64, len(draws[0])), 0.0
	for point, values := range draws {
		mean := stat.Mean(values, nil)
		for d, v := range values {
			distances[d] = max(distances[d], math.Abs(v-mean))
		}
		record, miss = append(record, mean), max(miss, math.Abs(t.truth[point]-mean))
	}
	slices.Sort(distances)
	radius := stat.Quantile(level, stat.LinInterp, distances, nil)
	if miss <= radius {
		record[covered] = 1
	}
	record[width], record[depth] = 2*radius, below(distances, miss)
	return record
}

// recordLength returns the length of what one fit records, for all the targets.
func (s *Study) recordLength() int {
	length := 0
	for _, t := range s.Targets {
		length += means + len(t.truth)
	}
	return length
}

// records returns the records of one replicate, by likelihood. Those of a failed fit are NaN.
func (s *Study) records(ctx context.Context, i int) (records []float64, err error) {
	fit, err := s.Replicate(i)
	if err != nil {
		return nil, err
	}
	for _, likelihood := range s.Likelihoods {
		quantities, err := fit(likelihood)
		if err != nil {
			records = append(records, slices.Repeat([]float64{math.NaN()}, s.recordLength())...)
			continue
		}
		for _, t := range s.Targets {
			records = append(records, t.record(quantities[t.quantity].Draws[t.first:][:len(t.truth)], s.Level)...)
		}
	}
	return records, ctx.Err()
}

// maxJobs bounds the jobs that the replicates are cut into.
const maxJobs = 256

// Run fits the replicates. It also returns a warning for each likelihood that failed on some.
func (s *Study) Run(ctx context.Context, pool *work.Pool, replicates int) (point result.CoveragePoint, warnings []string, err error) {
	jobs := min(replicates, maxJobs)
	pool.Divide()
	parts, err := pool.Each(ctx, "replicates", jobs, func(job int) (records []float64, err error) {
		for i := job * replicates / jobs; i < (job+1)*replicates/jobs && err == nil; i++ {
			var more []float64
			more, err = s.records(ctx, i)
			records = append(records, more...)
		}
		return records, err
	})
	if err != nil {
		return point, nil, err
	}
	point.Methods, point.FailedBy = map[string]map[string]result.Performance{}, map[string]int{}
	fits, anyFailed := slices.Collect(slices.Chunk(slices.Concat(parts...), s.recordLength())), map[int]bool{}
	for k, likelihood := range s.Likelihoods {
		var records [][]float64
		var failed []int
		for i := range replicates {
			if record := fits[i*len(s.Likelihoods)+k]; math.IsNaN(record[covered]) {
				failed, anyFailed[i] = append(failed, i), true
			} else {
				records = append(records, record)
			}
		}
		point.Methods[likelihood], point.FailedBy[likelihood] = map[string]result.Performance{}, len(failed)
		offset := 0
		for _, t := range s.Targets {
			point.Methods[likelihood][t.Name] = t.performance(records, offset, replicates)
			offset += means + len(t.truth)
		}
		if len(failed) > 0 {
			warnings = append(warnings, fmt.Sprintf("the %s fit failed for %d of %d replicates, which count as misses; for the first: %v",
				likelihood, len(failed), replicates, s.failure(failed[0], likelihood)))
		}
	}
	point.Failed = len(anyFailed)
	return point, warnings, nil
}

// failure makes a fit again, since a job's result cannot hold its error.
func (s *Study) failure(i int, likelihood string) error {
	fit, err := s.Replicate(i)
	if err == nil {
		_, err = fit(likelihood)
	}
	return err
}

// performance sums up the records of the fits that did not fail. The target's part begins at offset.
func (t Target) performance(records [][]float64, offset, replicates int) (p result.Performance) {
	column := func(i int) []float64 {
		values := make([]float64, len(records))
		for r, record := range records {
			values[r] = record[offset+i]
		}
		return values
	}
	all, fitted := float64(replicates), float64(len(records))
	share := floats.Sum(column(covered)) / all
	p.Coverage, p.CoverageError = result.Number(share), result.Number(math.Sqrt(max(share*(1-share), 1/all)/all))
	mean, sd := stat.MeanStdDev(column(width), nil)
	p.Width, p.WidthError = result.Number(mean), result.Number(sd/math.Sqrt(fitted))
	depths := column(depth)
	for _, level := range Levels {
		p.ByLevel = append(p.ByLevel, result.Number(float64(floats.Count(func(d float64) bool { return d <= level }, depths))/all))
	}
	for point, truth := range t.truth {
		estimates := column(means + point)
		mean, sd := stat.MeanStdDev(estimates, nil)
		if point == 0 || math.Abs(mean-truth) > math.Abs(float64(p.Bias)) {
			p.Bias, p.BiasError = result.Number(mean-truth), result.Number(sd/math.Sqrt(fitted))
		}
		if point == 0 || sd > float64(p.Spread) {
			// Var(s²) = (μ₄ − σ⁴)/n
			spreadError := math.Sqrt(max(stat.MomentAbout(4, estimates, mean, nil)-sd*sd*sd*sd, 0)/fitted) / (2 * max(sd, math.SmallestNonzeroFloat64))
			p.Spread, p.SpreadError = result.Number(sd), result.Number(spreadError)
		}
	}
	return p
}
