package posterior_test

import (
	"math"
	"testing"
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
