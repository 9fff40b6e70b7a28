package sampler

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// costly marks a target as worth a stand-in.
func costly(dim int, f densityFunc) *counted {
	c := count(dim, f)
	c.Cost = 1e7
	return c
}

// shelf is a standard normal with a tenth of its mass in a narrower one beside it, too near to be a mode.
func shelf(x []float64) float64 {
	rest := -floats.Dot(x[1:], x[1:]) / 2
	return rest + logAdd(math.Log(0.9)+logNormal(x[0], 0, 1), math.Log(0.1)+logNormal(x[0], 1.5, 0.6))
}

// Whether or not a polynomial is found, the draws must be right. Where one should be, they must be cheap too.
func TestStandInsMatchKnownMoments(t *testing.T) {
	halfMean, always := math.Sqrt(2/math.Pi), math.MaxInt
	for _, c := range []struct {
		name           string
		dim            int
		f              densityFunc
		index          int
		mean, variance float64
		evaluations    int
	}{
		{"correlated normal", 8, autoregression(0.99, unitSD), 7, 7, 1, 120},
		{"skewed", 6, logGamma(10), 2, mathext.Digamma(10), mathext.Zeta(2, 10), 400},
		{"skewed plane", 2, logGamma(30), 1, mathext.Digamma(30), mathext.Zeta(2, 30), 100},
		{"very skewed", 4, logGamma(2), 2, mathext.Digamma(2), mathext.Zeta(2, 2), always},
		{"distant modes", 4, mixture(10, 2), 0, -4, square(mixtureSD(10, 2)), 200},
		{"overlapping modes", 3, mixture(1, 0.7), 0, -0.4, square(mixtureSD(1, 0.7)), always},
		{"shelf", 3, differenced(shelf), 0, 0.15, 0.9 + 0.1*(0.36+2.25) - 0.0225, always},
		{"heavy tails", 5, student(6), 0, 0, 1.5, always},
		{"mild funnel", 5, funnel(0.4), 1, 0, math.Exp(0.08), always},
		{"funnel", 5, funnel(1), 0, 0, 1, always},
		{"banana", 3, banana(0.5), 1, 1, 2.25, always},
		{"cliff", 3, halfNormal, 2, halfMean, 1 - square(halfMean), always},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := costly(c.dim, c.f)
			modes := target.modes(t, append(normalStarts(1, 4, c.dim, 3), filled(c.dim, 9), filled(c.dim, 1), filled(c.dim, -9)))
			target.spent()
			d := target.sample(t, modes, Options{Draws: 8000, MinESS: 4000, Key: 1})
			spent := target.spent()
			if t.Logf("%d evaluations", spent); spent > c.evaluations {
				t.Errorf("want at most %d", c.evaluations)
			}
			first := describe(d, coordinate(c.index))
			second := describe(d, func(x []float64) float64 { return square(x[c.index] - c.mean) })
			near(t, "the mean", first.Mean, c.mean, 3.5*first.MCSE)
			near(t, "the variance", second.Mean, c.variance, 3.5*second.MCSE)
		})
	}
}

func TestChainsStopImprovingWhenTimeIsUp(t *testing.T) {
	spent := func(inTime bool) int {
		target := count(3, banana(0.5))
		target.InTime = func() bool { return inTime }
		target.sample(t, target.modes(t, normalStarts(1, 4, 3, 1)), Options{Draws: 400, MinESS: 1000, Key: 1})
		return target.spent()
	}
	if late, timely := spent(false), spent(true); 2*late > timely {
		t.Errorf("%d evaluations when late, and %d in time", late, timely)
	}
}
