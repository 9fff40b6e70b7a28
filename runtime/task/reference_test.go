package task_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/runtime/result"
)

// The references for the square integral are closed forms in continuous time, and quadrature on them.

func TestSquareIntegralMoments(t *testing.T) {
	mean := []float64{2.166667, 1.299038, 0.0372678}
	cov := [][]float64{{0.8433333, 0.6460824, 0.0931695}, {0.6460824, 0.5338095, 0.09477539}, {0.0931695, 0.09477539, 0.04571429}}
	dcov := [][]float64{{0.8, 0.6158403, 0.08518354}, {0.6158403, 0.4952381, 0.0860663}, {0.08518354, 0.0860663, 0.03174603}}
	for _, method := range []string{"exact", "qmc", "mc"} {
		out := job{model: "square_integral.hbm", do: fmt.Sprintf("moments(method = %q) at theta = 2", method)}.run(t).Results[0].(*result.Moments)
		p := out.Points[0]
		if out.Method != method {
			t.Errorf("asked for %s, got %s", method, out.Method)
		}
		const grid = 2e-4
		for i := range mean {
			within(t, method+" mean", p.Mean[i], mean[i], grid+4*float64(p.MeanError[i]))
			within(t, method+" error of the variance", p.CovError[i][i], 0, 0.005*cov[i][i])
			for j := range mean {
				within(t, method+" covariance", p.Cov[i][j], cov[i][j], grid+4*float64(p.CovError[i][j]))
				within(t, method+" its slope", p.DCov["theta"][i][j], dcov[i][j], grid+4*float64(p.DCovError["theta"][i][j]))
			}
		}
	}
}

func TestSquareIntegralInformations(t *testing.T) {
	for _, c := range []struct {
		p, noise string
		want     [][3]float64 // V, J and G at 0.5, 2 and 70
	}{
		{"1", "1", [][3]float64{{0.2478107, 0.2524406, 0.2432656}, {2.277025, 2.445978, 2.119742}, {4.995141, 4.996667, 4.993615}}},
		{"3", "0.1", [][3]float64{{5.75634, 20.12689, 1.646328}, {9.122014, 11.31871, 7.351648}, {20.90982, 20.91282, 20.90682}}},
	} {
		run := job{model: "square_integral.hbm", set: map[string]string{"p": c.p, "noise": c.noise}, do: "fisher(exact = false) at theta = [0.5, 2, 70]"}.run(t)
		for i, p := range run.Results[0].(*result.Fisher).Points {
			withinShare(t, "V", p.Surrogate[0][0], c.want[i][0], 0.005)
			withinShare(t, "J", p.ScoreVariance[0][0], c.want[i][1], 0.03)
			withinShare(t, "G", p.Godambe[0][0], c.want[i][2], 0.03)
		}
	}
}

func TestInformationIsAveragedOverUnitsThatDiffer(t *testing.T) {
	run := job{model: "horizons.hbm", data: "square_horizons.csv", do: "fisher(exact = false) at theta = 2"}.run(t)
	withinShare(t, "V", run.Results[0].(*result.Fisher).Points[0].Surrogate[0][0], 9.123427, 0.005)
}

// A gamma observation with shape k and mean θ has V = (k + 2)/θ² and, from its third and fourth
// cumulants, J = (k + 6 + 6/k)/θ². Units of two shapes average both.
func TestScoreVarianceOfUnitsThatDiffer(t *testing.T) {
	run := job{model: `
param theta ~ uniform(0.1, 10)
unit {
  input k
  observe y ~ gamma(k, k / theta)
}`, data: "k,y\n2,1\n8,1\n8,1\n8,1\n", do: "fisher(exact = false) at theta = 2"}.run(t)
	p := run.Results[0].(*result.Fisher).Points[0]
	withinShare(t, "V", p.Surrogate[0][0], (4+3*10)/4.0/4, 1e-9)
	withinShare(t, "J", p.ScoreVariance[0][0], (11+3*14.75)/4/4, 0.03)
}

func TestSquareIntegralPosteriors(t *testing.T) {
	run := job{model: "square_integral.hbm", data: "square_small.csv", do: `posterior(likelihood = ["surrogate", "bvm", "auto"])`}.run(t)
	surrogate, limit, calibrated := run.Results[0].(*result.Posterior), run.Results[1].(*result.Posterior), run.Results[2].(*result.Posterior)
	within(t, "the estimate", surrogate.Estimate["theta"], 0.5549801, 0.00125)
	within(t, "the log-likelihood", surrogate.LogLik, 232.398, 0.1)
	within(t, "the lower end", surrogate.Summary["theta"].Lower, 0.5066155, 0.001)
	within(t, "the upper end", surrogate.Summary["theta"].Upper, 0.6048792, 0.001)
	withinShare(t, "the limit's sd", limit.Summary["theta"].SD, math.Sqrt(float64(surrogate.Limit.Cov[0][0])), 0.005)
	withinShare(t, "the calibrated sd", calibrated.Summary["theta"].SD, 0.04525626, 0.02)
	if calibrated.Likelihood != "calibrated" {
		t.Errorf("the default is %s", calibrated.Likelihood)
	}
}

// The references are lme4's maximum-likelihood fits.
func TestMixedModelsMatchLme4(t *testing.T) {
	for model, want := range map[string][]float64{
		"sleepstudy.hbm":  {-876.0016, 251.4051, 10.46729, 24.17127, 5.799409, 25.55613},
		"chickweight.hbm": {-2446.99, 29.04419, 8.467353, 10.54111, 3.463551, 12.89066},
	} {
		fit := job{model: model, do: "posterior"}.posterior(t)
		within(t, model+" log-likelihood", fit.LogLik, want[0], 0.001)
		for i, name := range fit.Params {
			withinShare(t, model+" "+name, fit.Estimate[name], want[i+1], 0.002)
			within(t, model+" R̂", fit.Summary[name].RHat, 1, 0.01)
		}
	}
}

const normalMean = `
param mu ~ normal(1, 2)
unit {
  latent shared ~ normal(mu, 1)
  observe y ~ normal([shared, shared], 1)
}
report twice = 2 * mu`

// A unit with both values tells 2/3 about mu, and one with a single value 1/2.
func TestMissingValuesAreMarginalised(t *testing.T) {
	fit := job{model: normalMean, data: "y.1,y.2\n1,3\nNA,4\n0,NA\n"}.posterior(t)
	precision := 0.25 + 2.0/3 + 1
	mean := (0.25 + 2*2.0/3 + 4*0.5) / precision
	within(t, "the mean", fit.Summary["mu"].Mean, mean, 0.005)
	withinShare(t, "the sd of the report", fit.Summary["twice"].SD, 2/math.Sqrt(precision), 0.005)
	if fit.Missing != 2 || fit.Likelihood != "exact" {
		t.Errorf("%d missing, likelihood %s", fit.Missing, fit.Likelihood)
	}
}

// The posterior is N(1.64, 0.8²) and its limit N(2, 1).
func TestDistanceToTheNormalLimit(t *testing.T) {
	fit := job{model: "param mu ~ normal(1, 4/3)\nunit {\n  observe y ~ normal(mu, 1)\n}", data: "y\n2\n"}.posterior(t)
	density := func(x, mean, sd float64) float64 {
		return math.Exp(-(x-mean)*(x-mean)/(2*sd*sd)) / (sd * math.Sqrt(2*math.Pi))
	}
	want := 0.0
	for x := -10.0; x < 14; x += 0.001 {
		want += 0.001 * math.Abs(density(x, 1.64, 0.8)-density(x, 2, 1)) / 2
	}
	within(t, "the distance", *fit.BvMDistance, want, 0.003)
}

func TestSweepsRunFirstNameSlowest(t *testing.T) {
	run := job{model: "square_integral.hbm", do: `posterior(likelihood = "bvm") at theta = [2, 40], p = [1, 2], units = 50`}.run(t)
	for i, want := range []string{"theta = 2, p = 1, units = 50", "theta = 2, p = 2, units = 50", "theta = 40, p = 1, units = 50", "theta = 40, p = 2, units = 50"} {
		if fit := run.Results[i].(*result.Posterior); fit.At.String() != want || fit.Units != 50 || fit.Values[0] != 1+i%2 {
			t.Errorf("result %d is at %s, with %d units of %v values", i, fit.At, fit.Units, fit.Values)
		}
	}
}

func TestParametersThatAreLeftOutComeFromTheEstimate(t *testing.T) {
	run := job{model: normalMean, data: "y.1,y.2\n1,3\n5,7\n", do: "moments"}.run(t)
	within(t, "the mean", run.Results[0].(*result.Moments).Points[0].Mean[0], 4, 1e-5)
}

// n values that share a normal effect have one mean, with variance s = σ²/n + τ², and n − 1 contrasts.
func TestInformationOfLongUnits(t *testing.T) {
	const n, sigma, tau = 2000.0, 2.0, 0.5
	run := job{model: `
param mu ~ normal(0, 1)
param sigma ~ halfnormal(1)
param tau ~ halfnormal(1)
unit by id {
  latent effect ~ normal(mu, tau)
  observe y ~ normal(effect, sigma)
}
data simulate(units = 3, rows = 2000) at mu = 1, sigma = 2, tau = 0.5`, do: "fisher"}.run(t)
	v, s := run.Results[0].(*result.Fisher).Points[0].Surrogate, sigma*sigma/n+tau*tau
	withinShare(t, "mu", v[0][0], 1/s, 1e-8)
	withinShare(t, "sigma", v[1][1], 2*(n-1)/(sigma*sigma)+2*sigma*sigma/(n*n*s*s), 1e-8)
	withinShare(t, "tau", v[2][2], 2*tau*tau/(s*s), 1e-8)
	withinShare(t, "sigma and tau", v[1][2], 2*sigma/n*tau/(s*s), 1e-6)
}

func TestATruthOutsideThePriorIsPointedOut(t *testing.T) {
	run := job{model: "square_integral.hbm", do: `posterior(likelihood = "surrogate") at theta = -1`}.run(t)
	if !slices.Contains(run.Warnings, "the data are simulated at theta = -1, which its prior rules out") {
		t.Errorf("the warnings are %q", run.Warnings)
	}
}

// A frequency has a mode at every alias, and the true one is a thousandth of the prior wide.
func TestANarrowModeAmongManyIsFound(t *testing.T) {
	for seed := range uint64(4) {
		fit := job{seed: seed, do: "posterior(draws = 800)", model: `
param frequency ~ uniform(0.1, 10)
param amplitude ~ halfnormal(3)
param phase ~ uniform(0, 2 * pi)
unit {
  input t
  observe y ~ normal(amplitude * sin(2 * pi * frequency * t + phase), 1)
}
data simulate(units = 60) at frequency = 3.3, amplitude = 1.5, phase = 1, t ~ uniform(0, 20)`}.posterior(t)
		within(t, "the frequency", fit.Summary["frequency"].Median, 3.3, 0.015)
		within(t, "the phase", fit.Summary["phase"].Median, 1, 1)
	}
}
