package task_test

import (
	"strings"
	"testing"
)

const growth = `
const bend = 0
const tails = 1000
param slope ~ normal(0, 10)
param sigma ~ halfnormal(5)
unit {
  latent own ~ normal(slope, 0.5)
  observe y ~ student_t(tails, own * [1, 2, 3, 4] + bend * [1, -1, -1, 1], sigma)
}
data simulate(units = 150) at slope = 1, sigma = 1`

func TestTheCheckIsQuietOnRightModels(t *testing.T) {
	for seed := range uint64(15) {
		for _, model := range []string{"square_integral.hbm", "horizons.hbm", strings.Replace(growth, "student_t(tails, ", "normal(", 1),
			"param rate ~ exponential(1)\nunit {\n  observe k ~ poisson(rate)\n}\ndata simulate(units = 300) at rate = 0.7"} {
			if check := (job{model: model, seed: seed, do: "posterior(draws = 100)"}).posterior(t).Check; check.Contradicted {
				t.Errorf("seed %d: %s\n%s", seed, check.Finding, model)
			}
		}
	}
}

// An outcome that is rare for one unit's inputs gives a residual far larger than those of the other units.
func TestAUnitIsComparedWithItsLike(t *testing.T) {
	const selection = `param slope ~ normal(0, 2)
unit {
  input z
  latent e ~ normal(0, 1)
  observe chosen ~ bernoulli(normal_cdf(slope * z + 0.75 * e))
  observe y ~ normal(e, 0.01)
}
data simulate(units = 500) at slope = 1.4, z ~ normal(0, 1)`
	for seed := range uint64(20) {
		if check := (job{model: selection, seed: seed, do: "posterior(draws = 100)"}).posterior(t).Check; check.Contradicted {
			t.Errorf("seed %d: %s", seed, check.Finding)
		}
	}
}

func TestTheCheckFiresOnWrongModels(t *testing.T) {
	fitted := strings.Replace(growth, "student_t(tails, ", "normal(", 1)
	for name, c := range map[string]struct{ model, data, finding string }{
		"a bend":      {fitted, job{model: growth, set: map[string]string{"bend": "0.7"}}.simulated(t), "y["},
		"heavy tails": {fitted, job{model: growth, set: map[string]string{"tails": "1.5"}}.simulated(t), "far outside"},
		"one outlier": {fitted, job{model: growth}.simulated(t) + "1,2,30,4\n", "data:152 lies far outside"},
		"more noise":  {"square_integral.hbm", job{model: strings.Replace(squareIntegral, "0.1)", "0.2)", 1)}.simulated(t), ""},
	} {
		check := job{model: c.model, data: c.data, do: "posterior(draws = 100)"}.posterior(t).Check
		if !check.Contradicted || !strings.Contains(check.Finding, c.finding) {
			t.Errorf("%s: contradicted is %v, with the finding %q", name, check.Contradicted, check.Finding)
		}
	}
}

const squareIntegral = `
param theta ~ uniform(0, 100)
axis t = interval(0, 1, points = 100)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(project(cumint((f - theta)^2, t), legendre(t, 3)), 0.1)
}
data simulate(units = 250) at theta = 0.5`

func TestFewUnitsAreNotChecked(t *testing.T) {
	if check := (job{model: squareIntegral, do: "posterior at units = 5"}).posterior(t).Check; check != nil {
		t.Errorf("got %+v", check)
	}
}
