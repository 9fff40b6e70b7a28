package adequacy

import (
	"cmp"
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// statistic is a number for each unit, or NaN for a unit that lacks what it needs.
type statistic func(surrogate.Residual) float64

// test is a statistic, with what it means for it to be too low or too high.
type test struct {
	statistic statistic
	low, high string
}

// maxStretches bounds the runs of entries that are tested on their own.
const maxStretches = 8

func (c comparison) tests() []test {
	p := len(c.entries)
	tests := []test{{distance, "most units scatter less than it predicts", "most units scatter more than it predicts"}}
	if p > 1 {
		neighbours := average(1, p, func(w []float64, e int) float64 { return w[e-1] * w[e] })
		tests = append(tests, test{neighbours, "neighbouring values are less alike than it predicts", "neighbouring values are more alike than it predicts"})
	}
	for stretches, k := min(p, maxStretches), 0; k < stretches; k++ {
		from, to := k*p/stretches, (k+1)*p/stretches
		name := c.entries[from]
		if to-from > 1 {
			name += " to " + c.entries[to-1]
		}
		tests = append(tests,
			test{average(from, to, func(w []float64, e int) float64 { return w[e] }), "the residuals of " + name + " run low", "the residuals of " + name + " run high"},
			test{average(from, to, square), "the residuals of " + name + " are mostly too small", "the residuals of " + name + " are mostly too large"})
	}
	for k, name := range c.params {
		tests = append(tests, test{squaredScore(k), "the score of " + name + " varies less than it predicts", "the score of " + name + " varies more than it predicts"})
	}
	return tests
}

func square(w []float64, e int) float64 { return w[e] * w[e] }

// distance is the mean square of the whitened residuals.
var distance = average(0, math.MaxInt, square)

// average returns the mean of a term over those of the entries from…to−1 that are present.
func average(from, to int, term func(whitened []float64, entry int) float64) statistic {
	return func(r surrogate.Residual) float64 {
		sum, count := 0.0, 0.0
		for e := from; e < min(to, len(r.Whitened)); e++ {
			sum, count = sum+r.Present[e]*term(r.Whitened, e), count+r.Present[e]
		}
		return sum / count
	}
}

func squaredScore(param int) statistic {
	return func(r surrogate.Residual) float64 { return square(r.Score, param) }
}

func valuesOf(residuals []surrogate.Residual, of statistic) []float64 {
	values := make([]float64, 0, len(residuals))
	for _, r := range residuals {
		if v := of(r); !math.IsNaN(v) {
			values = append(values, v)
		}
	}
	return values
}

// rankTest returns Wilcoxon's z for the data against the simulated units. Ties only make it smaller.
func (c comparison) rankTest(of statistic) float64 {
	seen, simulated := valuesOf(c.seen, of), valuesOf(c.simulated, of)
	if len(seen) < MinUnits/2 || len(simulated) == 0 {
		return 0
	}
	slices.Sort(simulated)
	// Values that differ by rounding alone, as the residuals of equal counts may, are ties.
	const tie = 1e-9
	n, m, total := float64(len(seen)), float64(len(simulated)), 0.0
	for _, v := range seen {
		total += float64(sort.SearchFloat64s(simulated, v-tie)+sort.SearchFloat64s(simulated, v+tie)) / (2 * m)
	}
	return (total/n - 0.5) / math.Sqrt((1/n+1/m)/12)
}

// outlying extends the distances of the reference by a Pareto tail (Hill's estimate), which errs on the heavy side. It
// returns the candidates that lie beyond what so many units would reach, the farthest first; or all of them, if
// there is no reference.
func outlying(candidates []surrogate.Residual, units int, reference []surrogate.Residual) []surrogate.Residual {
	const tailShare, listed = 0.05, 20
	if len(reference) == 0 {
		return candidates
	}
	simulated := valuesOf(reference, distance)
	slices.Sort(simulated)
	tail := simulated[int(float64(len(simulated))*(1-tailShare)):]
	if len(tail) == 0 || tail[0] <= 0 {
		return nil
	}
	logs := make([]float64, len(tail))
	for i, d := range tail {
		logs[i] = math.Log(d / tail[0])
	}
	bound := max(tail[0]*math.Pow(tailShare*float64(units)/(10*falseAlarm), stat.Mean(logs, nil)), 2*tail[len(tail)-1])
	far := slices.DeleteFunc(slices.Clone(candidates), func(r surrogate.Residual) bool { return !(distance(r) > bound) })
	slices.SortStableFunc(far, func(a, b surrogate.Residual) int { return cmp.Compare(distance(b), distance(a)) })
	return far[:min(len(far), listed)]
}
