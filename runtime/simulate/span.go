package simulate

import (
	"context"
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/work"
)

// Replicates is the number of independent parts that a simulation is made of. Their spread gives its
// error, which Sobol points would not show otherwise.
const Replicates = 16

// Span is the draws From…To−1 of one replicate.
type Span struct{ Replicate, From, To int }

const (
	// jobCost is the work, in operations, that one job should have: some tens of milliseconds.
	jobCost = 1e9
	// resultCost is the least work for each number that a job returns, since fresh memory is slow to come by.
	resultCost = 3e4
	// maxJobs bounds the jobs for each replicate, and so the results that are held at once.
	maxJobs = 32
)

// Spans cuts into jobs the draws that take a simulation from one total to a greater one. cost is that
// of a draw, and size the count of the sums that a job returns.
func Spans(from, to int, cost float64, size int) []Span {
	var spans []Span
	for r := range Replicates {
		first, end := Share(from, r), Share(to, r)
		length := CeilPower(max(jobCost/cost, resultCost*float64(size)/cost, float64(end-first)/maxJobs, 8))
		for ; first < end; first += length {
			spans = append(spans, Span{r, first, min(first+length, end)})
		}
	}
	return spans
}

// Share returns how many of the draws belong to one replicate.
func Share(draws, replicate int) int { return (draws + Replicates - 1 - replicate) / Replicates }

// CeilPower returns the least power of two that is not below x, up to 2³⁰.
func CeilPower(x float64) int {
	return 1 << bits.Len(uint(math.Ceil(min(max(x, 1), 1<<30)))-1)
}

// Sums holds running totals for each replicate.
type Sums [Replicates][]float64

// Add runs the job on each span, and adds its result to the replicate's totals.
func (s *Sums) Add(ctx context.Context, pool *work.Pool, label string, spans []Span, job func(Span) ([]float64, error)) error {
	results, err := pool.Each(ctx, label, len(spans), func(i int) ([]float64, error) { return job(spans[i]) })
	for i, result := range results {
		if r := spans[i].Replicate; s[r] == nil {
			s[r] = result
		} else {
			floats.Add(s[r], result)
		}
	}
	return err
}

// Clone returns totals that can be added to apart from these.
func (s *Sums) Clone() (clone Sums) {
	for r, sums := range s {
		clone[r] = slices.Clone(sums)
	}
	return clone
}

// All stands for leaving no replicate out.
const All = -1

// Without returns the totals over the replicates, less one of them or [All].
func (s *Sums) Without(replicate int) []float64 {
	total := make([]float64, len(s[0]))
	for r, sums := range s {
		if r != replicate {
			floats.Add(total, sums)
		}
	}
	return total
}

// Jackknife is a statistic of a simulation, with its values when each replicate is left out.
type Jackknife struct {
	Value    []float64
	Variants [][]float64 // none if the statistic has no error
}

// NewJackknife evaluates a statistic with [All] the replicates, and without each of the first few.
func NewJackknife(variants int, statistic func(without int) ([]float64, error)) (j Jackknife, err error) {
	if j.Value, err = statistic(All); err != nil {
		return j, err
	}
	j.Variants = make([][]float64, variants)
	for r := range j.Variants {
		if j.Variants[r], err = statistic(r); err != nil {
			return j, err
		}
	}
	return j, nil
}

// Bias returns the estimated bias of each entry.
func (j Jackknife) Bias() []float64 {
	bias, n := make([]float64, len(j.Value)), float64(len(j.Variants))
	for _, variant := range j.Variants {
		for i, v := range variant {
			bias[i] += (n - 1) / n * (v - j.Value[i])
		}
	}
	return bias
}

// Corrected returns the value less its bias.
func (j Jackknife) Corrected() []float64 {
	bias := j.Bias()
	return floats.SubTo(bias, j.Value, bias)
}

// Inflate multiplies the error, and the bias, by a factor.
func (j Jackknife) Inflate(factor float64) {
	for _, variant := range j.Variants {
		floats.Scale(factor, variant)
		floats.AddScaled(variant, 1-factor, j.Value)
	}
}

// Deviations returns vectors whose outer products sum to the covariance of the error.
func (j Jackknife) Deviations() [][]float64 {
	deviations, bias, n := make([][]float64, len(j.Variants)), j.Bias(), float64(len(j.Variants))
	for r, variant := range j.Variants {
		deviations[r] = make([]float64, len(variant))
		for i, v := range variant {
			deviations[r][i] = math.Sqrt((n-1)/n) * (v - j.Value[i] - bias[i]/(n-1))
		}
	}
	return deviations
}

// Error returns the standard error of each entry.
func (j Jackknife) Error() []float64 {
	errs := make([]float64, len(j.Value))
	for _, deviation := range j.Deviations() {
		for i, d := range deviation {
			errs[i] = math.Hypot(errs[i], d)
		}
	}
	return errs
}
