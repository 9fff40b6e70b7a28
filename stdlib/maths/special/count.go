package special

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// PoissonQuantile returns the least count at which the Poisson distribution function reaches Φ(z).
func PoissonQuantile(z, rate *ir.Node) *ir.Node {
	return ir.Apply(countQuantile{"poisson quantile"}, z, rate, rate.Graph.Number(math.Inf(1)), rate.Graph.Number(0))
}

// BinomialQuantile returns the least count at which the binomial distribution function reaches Φ(z).
func BinomialQuantile(z, n, p *ir.Node) *ir.Node {
	return ir.Apply(countQuantile{"binomial quantile"}, z, n.Mul(p), n, p)
}

// countQuantile takes z, and the mean, trials and p of a [count].
type countQuantile struct{ name string }

func (op countQuantile) Name() string                       { return op.name }
func (countQuantile) Signature() ir.Signature               { return ir.Signature{Args: make([]ir.Shape, 4)} }
func (countQuantile) Cost() float64                         { return 300 }
func (countQuantile) Jumps() bool                           { return true }
func (countQuantile) Tangent(*ir.Node, []*ir.Node) *ir.Node { return nil }

// Kernel finds Φ(z) and the mass at 0 for all the lanes at once, since most counts are small.
func (countQuantile) Kernel(lanes ir.Lanes) ir.Kernel {
	twice, first := vec.Make(lanes.Count), vec.Make(lanes.Count)
	return func(out []float64, args [][]float64) error {
		z, mean, trials, p := args[0], args[1], args[2], args[3]
		floats.ScaleTo(twice, -1/math.Sqrt2, z)
		vec.Unary(vec.Erfc, twice, twice)
		vec.Unary(vec.Log1p, first, floats.ScaleTo(first, -1, p))
		for i, chance := range p {
			if first[i] *= trials[i]; chance == 0 {
				first[i] = -mean[i]
			}
		}
		vec.Unary(vec.Exp, first, first)
		for i := range out {
			if c := (count{trials[i], p[i], mean[i]}); c.isSmall() && math.Abs(z[i]) < summedReach {
				out[i] = c.bySums(twice[i]/2, first[i])
			} else {
				out[i] = c.quantile(z[i])
			}
		}
		return nil
	}
}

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
	case c.isSmall() && z < summedReach:
		return c.bySums(math.Erfc(-z/math.Sqrt2)/2, c.massAtZero())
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

func (c count) isSmall() bool { return c.mean > 0 && c.mean < smallMean && c.p >= 0 && c.p <= 0.5 }

func (c count) massAtZero() float64 {
	if c.p > 0 {
		return math.Exp(c.trials * math.Log1p(-c.p))
	}
	return math.Exp(-c.mean)
}

// bySums adds up the masses, from that at 0, until they reach u.
func (c count) bySums(u, mass float64) (k float64) {
	for total := mass; total < u && k < c.trials; k++ {
		mass *= (c.mean - k*c.p) / ((k + 1) * (1 - c.p))
		total += mass
	}
	return k
}

// bySearch widens a bracket from the guess, and then halves it.
func (c count) bySearch(guess, z float64) float64 {
	target := normalOdds(z)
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
