package posterior_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/hbm-lang/hbm/runtime/result"
)

func TestSimulatedFitsLieWithinTheirErrorsOfQuadrature(t *testing.T) {
	// The law is the same for any n, and quadrature serves for one latent.
	const source = `param theta ~ uniform(0, 1.5)
unit {
  latent e[n] ~ normal(0, 1)
  observe y ~ normal(sin(theta + sum(e) / sqrt(n)), 0.5)
}
data simulate(units = 40) at theta = 0.5`
	for _, likelihood := range []string{"surrogate", "exact"} {
		t.Run(likelihood, func(t *testing.T) {
			got, want := fitOnGrid(t, source, 7, likelihood), fitOnGrid(t, source, 1, likelihood)
			if want.LogLikError != 0 {
				t.Errorf("quadrature has a Monte Carlo error of %g", want.LogLikError)
			}
			if miss, err := math.Abs(float64(got.LogLik-want.LogLik)), float64(got.LogLikError); !(miss < 4*err && err < 0.5) {
				t.Errorf("loglik is %g ± %g, want %g", got.LogLik, err, want.LogLik)
			}
			a, b := got.Summary["theta"], want.Summary["theta"]
			if !(math.Abs(float64(a.Mean-b.Mean)) < 4*float64(a.MCSE)) {
				t.Errorf("the mean is %g ± %g, want %g", a.Mean, a.MCSE, b.Mean)
			}
		})
	}
}

func TestWhenTheBudgetEndsTheErrorWidensTheIntervals(t *testing.T) {
	// So many units need far more draws than are made at first.
	const source = `const n = 400
param theta ~ uniform(0, 3)
unit {
  latent e[n] ~ normal(0, 1)
  observe y ~ normal(theta + abs(sum(e)) / sqrt(n), 0.5)
}`
	random, data := rand.New(rand.NewPCG(1, 2)), []string{"y"}
	const units = 100_000
	total := 0.0
	for range units {
		y := 1 + math.Abs(random.NormFloat64()) + 0.5*random.NormFloat64()
		data, total = append(data, fmt.Sprint(y)), total+y
	}
	fit, warnings := outcome[*result.Posterior](t, trial{
		source: source, data: strings.Join(data, "\n"), do: `posterior(likelihood = "surrogate")`, budget: time.Nanosecond,
	})
	mentions(t, warnings, "the budget ran out", "widened the intervals")
	theta, sd := fit.Summary["theta"], math.Sqrt((1.25-2/math.Pi)/units)
	closeTo(t, "the standard deviation", theta.SD, math.Hypot(sd, float64(theta.MCSE)), 0.1*float64(theta.SD))
	closeTo(t, "the mean", theta.Mean, total/units-math.Sqrt(2/math.Pi), 4*float64(theta.MCSE))
	if float64(theta.SD) < 2*sd {
		t.Errorf("the standard deviation is %g, and would be %g with no error in the moments", theta.SD, sd)
	}
}
