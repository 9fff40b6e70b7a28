package moments_test

import (
	"math"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/runtime/result"
)

const surrogate = `posterior(likelihood = "surrogate")`

// agree requires each mean to be within 0.12 standard deviations, and each standard deviation within 6%.
func agree(t *testing.T, got, want *result.Posterior) {
	t.Helper()
	for _, name := range want.Names {
		g, w := got.Summary[name], want.Summary[name]
		t.Logf("%s: %.3f sd, width %.3f; %s", name, (g.Mean-w.Mean)/w.SD, g.SD/w.SD, got.Method)
		if !(math.Abs(float64((g.Mean-w.Mean)/w.SD)) < 0.12 && math.Abs(float64(g.SD/w.SD)-1) < 0.06) {
			t.Errorf("%s is %.4g ± %.4g, want %.4g ± %.4g", name, g.Mean, g.SD, w.Mean, w.SD)
		}
	}
}

func TestSimulatedFitsMatchClosedForms(t *testing.T) {
	for _, c := range []struct{ name, method, model string }{
		{"narrow", "emulated", `
param mu ~ normal(0, 10)
param sigma ~ halfnormal(3)
unit {
  latent e[5] ~ normal(mu, sigma)
  observe y ~ normal(same(e[1:2] + e[2:3] + e[4:5]), 0.3)
}
data simulate(units = 1000) at mu = 3, sigma = 0.7`},
		{"as wide as the prior", "emulated", `
param mu ~ uniform(-2, 2)
param sigma ~ uniform(0, 3)
unit {
  latent e[5] ~ normal(mu^3 / 4, sigma)
  observe y ~ normal(same(sum(e) / 5), 1)
}
data simulate(units = 2) at mu = 1, sigma = 1`},
		{"two modes", "emulated", `
param theta ~ normal(0.5, 3)
unit {
  latent e[5] ~ normal(theta^2, 1)
  observe y ~ normal(same(sum(e) / 5), 0.5)
}
data simulate(units = 200) at theta = 2`},
		{"a ridge", "emulated", `
param a ~ normal(0, 1)
param b ~ normal(0, 1)
unit {
  latent e[5] ~ normal(a + b, 1)
  observe y ~ normal(same(sum(e) / 5), 0.5)
}
data simulate(units = 100) at a = 1, b = 0`},
		{"a region that fails", "emulated", `
param v ~ normal(0, 3)
unit {
  latent e[5] ~ normal(0, 1)
  observe y ~ normal(same(sqrt(v - 0.5) * sum(e)), 0.5)
}
data simulate(units = 400) at v = 2`},
		{"distinct inputs", "emulated", `
param rate ~ uniform(0, 3)
param sigma ~ uniform(0.05, 2)
unit {
  input z
  latent e[5] ~ normal(exp(-rate * z), sigma)
  observe y ~ normal(same(sum(e) / 5), 0.1)
}
data simulate(units = 100) at rate = 1, sigma = 0.5, z ~ uniform(0, 2)`},
		{"eight parameters", "emulated", `
param mu[4] ~ normal(0, 2)
param sigma[4] ~ lognormal(0, 1)
unit {
  latent e[4] ~ normal(mu, sigma)
  latent common ~ normal(0, 0.5)
  observe y ~ normal(same(e + common), 0.3)
}
data simulate(units = 100) at mu = [0, 1, 2, 3], sigma = [1, 0.7, 1.5, 1]`},
		{"60 entries", "emulated", `
param a ~ uniform(0, 1)
unit {
  latent e[61] ~ normal(0, 1)
  observe y = same(e[2:61] + a * e[1:60])
}
data simulate(units = 3) at a = 0.5`},
		{"200 entries", "one pass", `
param mu ~ normal(0, 3)
param sigma ~ uniform(0.1, 3)
unit {
  latent e[200] ~ normal(0, 1)
  observe y ~ normal(mu + sigma * same(e), 0.1)
}
data simulate(units = 1) at mu = 1, sigma = 1`},
		{"700 features", "emulated", `
param sigma ~ uniform(0.1, 3)
axis t = interval(0, 1, points = 700)
unit {
  input z
  latent e ~ normal(0 * t, 10)
  observe y ~ normal(sigma * integral(same(e) * exp(-z * sigma * t), t), 0.1)
}
data simulate(units = 50) at sigma = 1, z = 1`},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			data := simulated(t, plain+c.model)
			want, got := run[*result.Posterior](t, plain+c.model, surrogate, data, 1), run[*result.Posterior](t, disguised+c.model, surrogate, data, 1)
			if !strings.Contains(want.Method, "closed form") || !strings.Contains(got.Method, c.method) {
				t.Errorf("the methods are %q and %q", want.Method, got.Method)
			}
			agree(t, got, want)
		})
	}
}

// matching returns a model without latents whose observation has the given mean and variance.
func matching(prior, mean, variance string) string {
	return prior + "unit {\nlet m = " + mean + "\nobserve y ~ normal(m, sqrt(" + variance + "))\n}\n"
}

func TestAJumpIsEmulated(t *testing.T) {
	const prior = "param theta ~ normal(0, 1)\n"
	model := prior + "unit {\nlatent e ~ normal(0, 1)\nobserve y ~ normal(where(e > theta, 1, 0), 0.1)\n}\ndata simulate(units = 200) at theta = 0.5"
	data := simulated(t, model)
	agree(t, run[*result.Posterior](t, model, surrogate, data, 1),
		run[*result.Posterior](t, matching(prior, "(1 - erf(theta / sqrt(2))) / 2", "m * (1 - m) + 0.01"), surrogate, data, 1))
}

func TestARuleThatFailsGivesWayToAnEmulator(t *testing.T) {
	const prior = "param theta ~ uniform(0, 3)\n"
	model := prior + "unit {\nlatent e ~ normal(theta, 1)\nobserve y ~ normal(abs(e), 0.1)\n}\ndata simulate(units = 300) at theta = 1"
	data := simulated(t, model)
	got := run[*result.Posterior](t, model, surrogate, data, 1)
	if !strings.Contains(got.Method, "emulated") {
		t.Errorf("the method is %q", got.Method)
	}
	folded := matching(prior, "sqrt(2 / pi) * exp(-theta^2 / 2) + theta * erf(theta / sqrt(2))", "theta^2 + 1.01 - m^2")
	agree(t, got, run[*result.Posterior](t, folded, surrogate, data, 1))
}

func TestACalibratedPosteriorMayBeMuchWider(t *testing.T) {
	const model = `
param sigma ~ uniform(0.05, 1.5)
unit {
  latent e[5] ~ normal(0, sigma / sqrt(5))
  observe y ~ normal(same(sum(e))^2, 0.05)
}
data simulate(units = 150) at sigma = 0.6`
	const calibrated = `posterior(likelihood = "calibrated")`
	data := simulated(t, plain+model)
	want := run[*result.Posterior](t, plain+model, calibrated, data, 1)
	if ratio := want.Summary["sigma"].SD / want.Calibration.Alone.Summary["sigma"].SD; ratio < 2 {
		t.Errorf("calibration widens the posterior only %.2f times", ratio)
	}
	agree(t, run[*result.Posterior](t, disguised+model, calibrated, data, 1), want)
}

func TestWhatCannotBeEmulatedIsRefused(t *testing.T) {
	for _, c := range []struct{ model, message string }{
		{"param mu[30] ~ normal(0, 1)\nunit {\nlatent e[30] ~ normal(mu, 1)\nobserve y ~ normal(same(sum(e)), 1)\n}", "30 parameters"},
		{"param v ~ normal(-9, 1)\nunit {\nlatent e[5] ~ normal(0, 1)\nobserve y ~ normal(same(sqrt(v) * sum(e)), 1)\n}", "model.hbm:5"},
	} {
		_, err := try(t, disguised+c.model, surrogate, "y\n1\n2\n", 1)
		if err == nil || !strings.Contains(err.Error(), c.message) {
			t.Errorf("the error is %v, want one with %q", err, c.message)
		}
	}
}

func TestReplicatesShareOneEmulator(t *testing.T) {
	const model = `
param sigma ~ uniform(0.1, 3)
unit {
  latent e[5] ~ normal(0, sigma)
  observe y ~ normal(same(sum(e)), 1)
}
data simulate(units = 30) at sigma = 1`
	const coverage = `coverage(replicates = 100, likelihood = "surrogate")`
	got := run[*result.Coverage](t, disguised+model, coverage, "", 1).Points[0].Methods["surrogate"]["sigma"]
	want := run[*result.Coverage](t, plain+model, coverage, "", 1).Points[0].Methods["surrogate"]["sigma"]
	if math.Abs(float64(got.Width/want.Width)-1) > 0.02 || math.Abs(float64((got.Bias-want.Bias)/want.Spread)) > 0.1 {
		t.Errorf("the intervals are %+v, want %+v", got, want)
	}
}
