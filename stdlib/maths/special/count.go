package special

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// PoissonQuantile returns the least count at which the Poisson distribution function reaches Φ(z).
func PoissonQuantile(z, rate *ir.Node) *ir.Node { return ir.Apply(poissonQuantile, z, rate) }

// BinomialQuantile returns the least count at which the binomial distribution function reaches Φ(z).
func BinomialQuantile(z, n, p *ir.Node) *ir.Node { return ir.Apply(binomialQuantile, z, n, p) }

var poissonQuantile = &ir.Pointwise{Label: "poisson quantile", Arity: 2, Discrete: true, Eval: func(at []float64) float64 {
	return count{trials: math.Inf(1), mean: at[1]}.quantile(at[0])
}}

var binomialQuantile = &ir.Pointwise{Label: "binomial quantile", Arity: 3, Discrete: true, Eval: func(at []float64) float64 {
	return count{trials: at[1], p: at[2], mean: at[1] * at[2]}.quantile(at[0])
}}

// count is a binomial law or, with endless trials and p = 0, a Poisson law.
type count struct{ trials, p, mean float64 }

const (
	// smallMean is where adding up the masses from 0 stops being the quickest way.
	smallMean = 25
	// summedReach is the largest |z| for which a sum of masses has digits to spare.
	summedReach = 5
	// largestCount is where floating point stops holding every whole number.
	largestCount = 1 << 53
)

func (c count) quantile(z float64) float64 {
	switch {
	case math.IsNaN(z) || !(c.mean >= 0 && c.mean <= math.MaxFloat64 && c.p >= 0 && c.p <= 1):
		return math.NaN()
	case c.mean == 0 || math.IsInf(z, -1):
		return 0
	case c.p == 1 || math.IsInf(z, 1):
		return c.trials
	case c.p > 0.5:
		return c.trials - count{c.trials, 1 - c.p, c.trials * (1 - c.p)}.quantile(-z)
	case c.mean < smallMean && z < summedReach:
		return c.bySums(math.Erfc(-z/math.Sqrt2) / 2)
	}
	// The expansion of Giles and Beentjes, "Approximation of an inverse of the incomplete beta function",
	// settles the count unless it falls within its error of a whole number.
	p, q := c.p, 1-c.p
	sd, square := math.Sqrt(c.mean*q), z*z
	x := c.mean + sd*z + (2+2*p+(q-p)*square)/6 + z*(14*p*q-2-(1+2*p*q)*square)/(72*sd)
	margin := (1 + square*square) / (20 * sd * sd)
	switch k := math.Floor(x); {
	case math.Abs(z) >= sd:
		return c.bySearch(math.Floor(min(c.mean, largestCount)), z)
	case k <= x-margin && x+margin < k+1 || k > largestCount/2:
		return k
	default:
		return c.bySearch(k, z)
	}
}

func (c count) bySums(u float64) float64 {
	mass := math.Exp(-c.mean)
	if c.p > 0 {
		mass = math.Exp(c.trials * math.Log1p(-c.p))
	}
	k := 0.0
	for total := mass; total < u && k < c.trials; k++ {
		mass *= (c.mean - k*c.p) / ((k + 1) * (1 - c.p))
		total += mass
	}
	return k
}

// bySearch widens a bracket from the guess, and then halves it.
func (c count) bySearch(guess, z float64) float64 {
	tail := math.Log(math.Erfc(math.Abs(z)/math.Sqrt2) / 2)
	if -math.Abs(z) < farTail {
		tail = -z*z/2 - LogSqrt2Pi - tailCorrection(z*z)
	}
	target := math.Copysign(logComplement(tail)-tail, z)
	reaches := func(k float64) bool { return k >= min(c.trials, largestCount) || k >= 0 && !(c.odds(k) < target) }
	low, high := guess-1, guess
	for width := 1.0; !reaches(high); width *= 2 {
		low, high = high, min(high+width, largestCount)
	}
	for width := 1.0; reaches(low); width *= 2 {
		low, high = low-width, low
	}
	for high-low > 1 {
		if middle := low + math.Floor((high-low)/2); reaches(middle) {
			high = middle
		} else {
			low = middle
		}
	}
	return high
}

// odds returns the log odds of a count up to k.
func (c count) odds(k float64) float64 {
	if c.p == 0 {
		return -Gamma.oddsAt(math.Log(c.mean), []float64{k + 1})
	}
	return -Beta.oddsAt(math.Log(c.p/(1-c.p)), []float64{k + 1, c.trials - k})
}
