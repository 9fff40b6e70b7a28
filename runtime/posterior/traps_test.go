package posterior_test

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

// trial is a model, with data in CSV unless it simulates its own, and what to run on it.
type trial struct {
	source, data, do string
	seed             uint64
	budget           time.Duration
}

func (c trial) run(t *testing.T) (*result.Run, error) {
	t.Helper()
	model, err := hbm.Parse("model.hbm", []byte(c.source), hbm.Config{Do: []string{c.do}})
	if err != nil {
		t.Fatal(err)
	}
	options := hbm.Options{Seed: new(c.seed + 1), Budget: c.budget}
	if c.data != "" {
		options.Data, options.DataReader = "data.csv", strings.NewReader(c.data)
	}
	return model.Run(t.Context(), options)
}

// outcome returns the trial's first result, and its warnings as one text.
func outcome[R result.Result](t *testing.T, c trial) (first R, warnings string) {
	t.Helper()
	run, err := c.run(t)
	if err != nil {
		t.Fatal(err)
	}
	return run.Results[0].(R), strings.Join(run.Warnings, "\n")
}

func closeTo(t *testing.T, what string, got result.Number, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Errorf("%s is %.6g, want %.6g within %.2g", what, got, want, tolerance)
	}
}

func mentions(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func TestBothSignsOfASquareKeepTheirMass(t *testing.T) {
	// The data put θ at ±2, where the prior's odds are exp(2·2·1/9).
	want := 1 / (1 + math.Exp(-4.0/9))
	for name, rest := range map[string]string{
		"no latents": "unit {\nobserve y ~ normal(theta^2, 0.1)\n}",
		"a latent":   "unit {\nlatent e ~ lognormal(0, 0.02)\nobserve y ~ normal(theta^2 * e, 0.1)\n}",
		"chains":     "param other[2] ~ normal(0, 1)\nunit {\nobserve y ~ normal(theta^2, 0.1)\n}",
	} {
		source := "param theta ~ normal(1, 3)\n" + rest + "\nreport positive = where(theta > 0, 1, 0)"
		for _, likelihood := range []string{"exact", "calibrated"} {
			fit, _ := outcome[*result.Posterior](t, trial{source: source, data: "y\n3.9\n4\n4.1\n", do: fmt.Sprintf("posterior(likelihood = %q)", likelihood)})
			closeTo(t, name+", "+likelihood+": the chance of the positive mode", fit.Summary["positive"].Mean, want, 0.03)
		}
	}
}

// A sixteenth of these units cannot tell θ² from 0, and has one mode.
func TestModesThatOnlyAllTheUnitsPartAreBothFound(t *testing.T) {
	const source = `param theta ~ normal(0, 1)
unit {
  observe y ~ student_t(8, theta^2, 1)
}
report positive = where(theta > 0, 1, 0)
data simulate(units = 100000) at theta = 0.15`
	for seed := range uint64(4) {
		fit, _ := outcome[*result.Posterior](t, trial{source: source, do: "posterior", seed: seed})
		closeTo(t, "the chance of the positive mode", fit.Summary["positive"].Mean, 0.5, 0.01)
		closeTo(t, "the distance of the modes from 0", fit.Summary["theta"].SD, 0.15, 0.04)
	}
}

func TestAFunctionBesideALatent(t *testing.T) {
	const source = `axis t = interval(0, 1, points = 5)
param f ~ matern(t, smoothness = 1.5, length = 0.3, sd = 1)
unit {
  input x
  latent a ~ normal(0, 0.3)
  observe y ~ normal(f[t = x] + sin(a), 0.2)
}
data simulate(units = 400) at f = 2 * t, x ~ uniform(0, 1)`
	fit, _ := outcome[*result.Posterior](t, trial{source: source, do: "posterior(draws = 400)"})
	for i, mean := range fit.Curves["f"].Mean {
		closeTo(t, "the function", mean, float64(i)/2, 0.2)
	}
}

func TestAJumpHasADerivative(t *testing.T) {
	source := "param theta ~ normal(0, 1)\nunit {\nlatent e ~ normal(0, 1)\nobserve y ~ normal(where(e > theta, 1, 0), 0.1)\n}"
	moments, _ := outcome[*result.Moments](t, trial{source: source, do: "moments at theta = 0.5"})
	closeTo(t, "the slope of the mean", moments.Points[0].DMean["theta"][0], -distuv.UnitNormal.Prob(0.5), 0.01)
}

func TestHeavyTailsAreIntegratedAndNotCalibrated(t *testing.T) {
	c := trial{do: "posterior", source: `param spread ~ lognormal(0, 1)
unit {
  latent e ~ student_t(3, 0, spread)
  observe y ~ normal(e, 0.5)
}
data simulate(units = 15) at spread = 1`}
	if fit, _ := outcome[*result.Posterior](t, c); fit.Likelihood != "exact" {
		t.Errorf("the default likelihood is %s", fit.Likelihood)
	}
	c.do = `posterior(likelihood = "calibrated")`
	if _, err := c.run(t); !errors.Is(err, hbm.ErrUnreliable) {
		t.Errorf("calibration gave %v", err)
	}
}

func TestAnUninformedDirectionKeepsItsPrior(t *testing.T) {
	source := "param a ~ normal(0, 1)\nparam b ~ normal(0, 1)\nunit {\nobserve y ~ normal(a + b, 1)\n}\nreport gap = a - b\nreport total = a + b"
	for _, do := range []string{"posterior", `posterior(likelihood = "calibrated")`} {
		fit, warnings := outcome[*result.Posterior](t, trial{source: source, data: "y\n0.5\n1.5\n0\n2\n", do: do})
		closeTo(t, "the sd of a − b", fit.Summary["gap"].SD, math.Sqrt2, 0.03)
		closeTo(t, "the mean of a + b", fit.Summary["total"].Mean, 4/4.5, 0.01)
		mentions(t, warnings, "do not inform the direction a − b")
	}
}

const shiftedSquare = `param theta ~ uniform(0, 100)
axis t = interval(0, 1, points = 20)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(project(cumint((f - theta)^2, t), legendre(t, 2)), 1)
}
`

func TestNoInformationAtTheEstimate(t *testing.T) {
	// The units agree more than their errors would let them, so the estimate of their spread is 0.
	source := "param mu ~ normal(0, 5)\nparam tau ~ halfcauchy(5)\nunit {\nlatent e ~ normal(mu, tau)\nobserve y ~ normal(e, 10)\n}"
	exact, _ := outcome[*result.Posterior](t, trial{source: source, data: "y\n1\n7\n-3\n9\n4\n0\n", do: "posterior"})
	calibrated, warnings := outcome[*result.Posterior](t, trial{source: source, data: "y\n1\n7\n-3\n9\n4\n0\n", do: `posterior(likelihood = "calibrated")`})
	closeTo(t, "the estimate of tau", calibrated.Estimate["tau"], 0, 0.01)
	closeTo(t, "the calibrated mean of tau", calibrated.Summary["tau"].Mean, float64(exact.Summary["tau"].Mean), 0.1)
	if mentions(t, warnings, "no normal limit"); exact.Limit != nil || calibrated.Limit != nil {
		t.Error("a normal limit is offered")
	}
	fisher, _ := outcome[*result.Fisher](t, trial{source: shiftedSquare, do: "fisher(exact = false) at theta = 0"})
	closeTo(t, "G at 0", fisher.Points[0].Godambe[0][0], 0, 1e-12)
}

func TestOneUnitHasNoWarrant(t *testing.T) {
	_, warnings := outcome[*result.Posterior](t, trial{source: shiftedSquare + "data simulate(units = 1) at theta = 5", do: "posterior"})
	mentions(t, warnings, "no asymptotic warrant", "coverage")
}

func TestVerySmallNoisePinsEachUnit(t *testing.T) {
	source := `param log_ka ~ flat()
unit by subject {
  input time[]
  latent ka ~ lognormal(log_ka, 0.6)
  latent volume ~ lognormal(0, 0.2)
  fn rates(t, y) = [-ka * y[1], ka * y[1] - 0.1 * y[2]]
  observe conc ~ normal(ode(rates, initial = [5, 0], times = time)[2] / volume, 1e-5)
}`
	r, data, sum := rand.New(rand.NewPCG(3, 4)), "subject,time,conc\n", 0.0
	const subjects = 9
	for s := range subjects {
		ka, volume := math.Exp(0.5+0.6*r.NormFloat64()), math.Exp(0.2*r.NormFloat64())
		sum += math.Log(ka)
		for _, time := range []float64{0.25, 1, 3, 12} {
			conc := 5 * ka / (ka - 0.1) * (math.Exp(-0.1*time) - math.Exp(-ka*time)) / volume
			data += fmt.Sprintf("%d,%v,%v\n", s, time, conc+1e-5*r.NormFloat64())
		}
	}
	// Each rate is as good as seen, so the posterior is that of a normal mean.
	fit, _ := outcome[*result.Posterior](t, trial{source: source, data: data, do: "posterior"})
	closeTo(t, "the mean", fit.Summary["log_ka"].Mean, sum/subjects, 0.002)
	closeTo(t, "the sd", fit.Summary["log_ka"].SD, 0.6/math.Sqrt(subjects), 0.002)
}

func TestProportionalNoiseAtZeroNamesTheRow(t *testing.T) {
	for _, slope := range []string{"let b = a", "latent b ~ lognormal(log(a), 0.3)"} {
		for _, likelihood := range []string{"auto", "exact", "calibrated"} {
			_, err := trial{
				source: "param a ~ lognormal(0, 1)\nunit by id {\ninput t[]\n" + slope + "\nobserve y ~ normal(b * t, 0.1 * b * t)\n}",
				data:   "id,t,y\n1,1,1.1\n1,2,2.2\n2,1,0.9\n2,0,0.1\n", do: fmt.Sprintf("posterior(likelihood = %q)", likelihood),
			}.run(t)
			if err == nil || errors.Is(err, hbm.ErrUnreliable) {
				t.Fatalf("%s, %s: got %v", slope, likelihood, err)
			}
			mentions(t, err.Error(), "y in the row at data.csv:5")
		}
	}
}

func TestACensoredValueMayBeMissing(t *testing.T) {
	c := trial{source: "param mu ~ normal(0, 3)\nunit {\nobserve y ~ censored(normal(mu, 1), lower = 0)\n}", data: "y\n0\n1.5\n0.3\n", do: "posterior"}
	whole, _ := outcome[*result.Posterior](t, c)
	c.data += "NA\n"
	gappy, _ := outcome[*result.Posterior](t, c)
	closeTo(t, "the estimate", gappy.Estimate["mu"], float64(whole.Estimate["mu"]), 1e-4)
}

func TestCyclesAreFoundFromFarAway(t *testing.T) {
	source := `param birth ~ truncate(normal(1, 0.5), lower = 0)
param death ~ truncate(normal(1, 0.5), lower = 0)
param sigma ~ lognormal(-1, 1)
fn rates(t, y) = [(birth - 0.028 * y[2]) * y[1], (0.024 * y[1] - death) * y[2]]
let population = ode(rates, initial = [34, 6], times = linspace(0, 20, 21))
unit {
  observe prey ~ lognormal(log(population[1]), sigma)
  observe predators ~ lognormal(log(population[2]), sigma)
}
data simulate(units = 1) at birth = 0.55, death = 0.8, sigma = 0.25`
	// A minor mode fits a wrong period, and calls the misfit noise.
	for seed := range uint64(4) {
		fit, _ := outcome[*result.Posterior](t, trial{source: source, do: "posterior(draws = 200)", seed: seed})
		closeTo(t, "birth", fit.Summary["birth"].Mean, 0.55, 0.07)
		closeTo(t, "sigma", fit.Summary["sigma"].Mean, 0.25, 0.1)
	}
}
