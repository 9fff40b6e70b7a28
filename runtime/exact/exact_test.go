package exact_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

const exactly = `posterior(likelihood = "exact")`

// run fits a model to data in CSV, or to its own if there are none.
func run(ctx context.Context, source, data string, options hbm.Options, do string) (*result.Posterior, error) {
	model, err := hbm.Parse("model.hbm", []byte(source), hbm.Config{Do: []string{do}})
	if err != nil {
		return nil, err
	}
	if data != "" {
		options.Data, options.DataReader = "data.csv", strings.NewReader(data)
	}
	out, err := model.Run(ctx, options)
	if err != nil {
		return nil, err
	}
	return out.Results[0].(*result.Posterior), nil
}

func fit(t *testing.T, source, data, do string) *result.Posterior {
	t.Helper()
	p, err := run(t.Context(), source, data, hbm.Options{}, do)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// table writes rows as the columns y.1, y.2, …, or as y if there is one.
func table(rows [][]float64) string {
	var text strings.Builder
	for i := range rows[0] {
		fmt.Fprintf(&text, ",y.%d", i+1)
	}
	for _, row := range rows {
		text.WriteString("\n" + strings.ReplaceAll(strings.Trim(fmt.Sprint(row), "[]"), " ", ","))
	}
	if len(rows[0]) == 1 {
		return "y" + text.String()[4:]
	}
	return text.String()[1:]
}

func normal(x, mean, sd float64) float64 { return distuv.Normal{Mu: mean, Sigma: sd}.Prob(x) }

// integral is the midpoint rule.
func integral(from, to float64, cells int, f func(float64) float64) (sum float64) {
	width := (to - from) / float64(cells)
	for i := range cells {
		sum += width * f(from+width*(float64(i)+0.5))
	}
	return sum
}

// A problem has one parameter, which is uniform on 0 to 2, and a likelihood that can be found by other means.
type problem struct {
	name, unit, method string
	draw               func(r *rand.Rand) []float64
	density            func(y []float64, theta float64) float64
}

// overLatent returns the density of a model with one latent, by a fine grid.
func overLatent(reach float64, cells int, joint func(y []float64, theta, e float64) float64) func([]float64, float64) float64 {
	return func(y []float64, theta float64) float64 {
		return integral(-reach, reach, cells, func(e float64) float64 { return joint(y, theta, e) })
	}
}

// sumOfNormals is a problem whose n latents matter only through their sum. The planner cannot see that it is linear.
func sumOfNormals(name string, n int, noise float64, method string) problem {
	return problem{
		name, fmt.Sprintf("latent e[%d] ~ normal(0, 1)\nobserve y ~ lognormal(theta + log(exp(sum(e) / sqrt(%[1]d)) + 1e-300), %v)", n, noise), method,
		func(r *rand.Rand) []float64 { return []float64{math.Exp(1 + math.Hypot(1, noise)*r.NormFloat64())} },
		func(y []float64, theta float64) float64 {
			return normal(math.Log(y[0]), theta, math.Hypot(1, noise)) / y[0]
		},
	}
}

// vanishingNoise is a problem whose posterior reaches down to no noise, where the latents are pinned.
func vanishingNoise(name, mean, method string) problem {
	return problem{
		name, "latent e[8] ~ normal(0, 1)\nobserve y ~ lognormal(" + mean + ", theta)", method,
		func(r *rand.Rand) []float64 {
			return each(8, func() float64 { return math.Exp(1.05 * r.NormFloat64()) })
		},
		eachOf(func(y, theta float64) float64 { return normal(math.Log(y), 0, math.Hypot(1, theta)) / y }),
	}
}

func each(n int, draw func() float64) (values []float64) {
	for range n {
		values = append(values, draw())
	}
	return values
}

// eachOf returns the density of independent values.
func eachOf(density func(y, theta float64) float64) func([]float64, float64) float64 {
	return func(ys []float64, theta float64) float64 {
		product := 1.0
		for _, y := range ys {
			product *= density(y, theta)
		}
		return product
	}
}

var problems = []problem{
	{
		"counts", "latent e ~ normal(theta, 1)\nobserve y ~ poisson(exp(e))", "quadrature",
		func(r *rand.Rand) []float64 {
			return []float64{distuv.Poisson{Lambda: math.Exp(1 + r.NormFloat64()), Src: r}.Rand()}
		},
		overLatent(8, 200, func(y []float64, theta, e float64) float64 {
			return normal(e, theta, 1) * distuv.Poisson{Lambda: math.Exp(e)}.Prob(y[0])
		}),
	}, {
		"two modes in each unit", "latent e ~ normal(theta, 1)\nobserve y ~ normal(e^2, 0.2)", "quadrature",
		func(r *rand.Rand) []float64 { return []float64{math.Pow(1+r.NormFloat64(), 2) + 0.2*r.NormFloat64()} },
		overLatent(5, 600, func(y []float64, theta, e float64) float64 { return normal(e, theta, 1) * normal(y[0], e*e, 0.2) }),
	}, {
		"a Student-t latent", "latent e ~ student_t(3, theta, 1)\nobserve y ~ normal(e, 0.5)", "quadrature",
		func(r *rand.Rand) []float64 {
			return []float64{distuv.StudentsT{Mu: 1, Sigma: 1, Nu: 3, Src: r}.Rand() + 0.5*r.NormFloat64()}
		},
		overLatent(4, 40, func(y []float64, theta, e float64) float64 {
			return distuv.StudentsT{Mu: theta, Sigma: 1, Nu: 3}.Prob(y[0]+e) * normal(e, 0, 0.5)
		}),
	}, {
		"a kink", "latent e ~ normal(theta, 1)\nobserve y ~ laplace(e, 0.3)", "quadrature",
		func(r *rand.Rand) []float64 {
			return []float64{distuv.Laplace{Mu: 1 + r.NormFloat64(), Scale: 0.3, Src: r}.Rand()}
		},
		overLatent(4, 1200, func(y []float64, theta, e float64) float64 {
			return normal(y[0]+e, theta, 1) * math.Exp(-math.Abs(e)/0.3) / 0.6
		}),
	}, {
		"a discrete latent", "latent c ~ bernoulli(theta / 2)\nobserve y ~ normal(3 * c, 1)", "explicit",
		func(r *rand.Rand) []float64 { return []float64{3*float64(r.IntN(2)) + r.NormFloat64()} },
		func(y []float64, theta float64) float64 {
			return theta/2*normal(y[0], 3, 1) + (1-theta/2)*normal(y[0], 0, 1)
		},
	}, {
		"a discrete and a continuous latent", "latent c ~ bernoulli(theta / 2)\nlatent e ~ normal(3 * c, 1)\nobserve y ~ normal(e, 0.01)", "quadrature",
		func(r *rand.Rand) []float64 { return []float64{3*float64(r.IntN(2)) + r.NormFloat64()} },
		func(y []float64, theta float64) float64 {
			return theta/2*normal(y[0], 3, math.Hypot(1, 0.01)) + (1-theta/2)*normal(y[0], 0, math.Hypot(1, 0.01))
		},
	}, {
		"a jump", "latent e ~ normal(1, 1)\nobserve y ~ normal(where(e > theta, 1, 0), 0.1)", "bank",
		func(r *rand.Rand) []float64 { return []float64{float64(r.IntN(2)) + 0.1*r.NormFloat64()} },
		func(y []float64, theta float64) float64 {
			below := distuv.UnitNormal.CDF(theta - 1)
			return below*normal(y[0], 0, 0.1) + (1-below)*normal(y[0], 1, 0.1)
		},
	}, {
		"noise that depends on many latents", "latent e[16] ~ normal(0, 1)\nobserve y ~ normal([theta, theta], exp(sum(e) / 8))", "bank",
		func(r *rand.Rand) []float64 {
			sd := math.Exp(r.NormFloat64() / 2)
			return []float64{1 + sd*r.NormFloat64(), 1 + sd*r.NormFloat64()}
		},
		overLatent(3, 60, func(y []float64, theta, e float64) float64 {
			return normal(e, 0, 0.5) * normal(y[0], theta, math.Exp(e)) * normal(y[1], theta, math.Exp(e))
		}),
	},
	{
		"more classes than can be listed", "latent c[12] ~ bernoulli(theta / 2)\nobserve y ~ normal(c, 1)", "explicit",
		func(r *rand.Rand) []float64 {
			return each(12, func() float64 { return float64(r.IntN(2)) + r.NormFloat64() })
		},
		eachOf(func(y, theta float64) float64 { return theta/2*normal(y, 1, 1) + (1-theta/2)*normal(y, 0, 1) }),
	}, {
		"classes that act together", "latent c[7] ~ bernoulli(theta / 2)\nobserve y ~ normal(sum(c), 1)", "explicit",
		func(r *rand.Rand) []float64 {
			return []float64{distuv.Binomial{N: 7, P: 0.5, Src: r}.Rand() + r.NormFloat64()}
		},
		func(y []float64, theta float64) (sum float64) {
			for k := 0.0; k <= 7; k++ {
				sum += distuv.Binomial{N: 7, P: theta / 2}.Prob(k) * normal(y[0], k, 1)
			}
			return sum
		},
	},
	vanishingNoise("a lognormal value with a linear mean", "e", "quadrature"),
	vanishingNoise("noise that may be next to none", "log(exp(e) + 1e-300)", "importance"),
	sumOfNormals("very small noise", 1, 1e-6, "quadrature"),
	sumOfNormals("five latents", 5, 0.3, "quadrature"),
	sumOfNormals("many latents", 30, 1, "bank"),
	sumOfNormals("many latents and very small noise", 30, 1e-4, "importance"),
}

func (p problem) source() string { return "param theta ~ uniform(0, 2)\nunit {\n" + p.unit + "\n}" }

func (p problem) rows(count int) (rows [][]float64) {
	r := rand.New(rand.NewPCG(1, 2))
	for range count {
		rows = append(rows, p.draw(r))
	}
	return rows
}

func (p problem) logLikelihood(rows [][]float64, theta float64) (sum float64) {
	for _, y := range rows {
		sum += math.Log(p.density(y, theta))
	}
	return sum
}

// agrees compares a fit with the posterior on a grid.
func (p problem) agrees(t *testing.T, got *result.Posterior, rows [][]float64) {
	t.Helper()
	grid, weights := floats.Span(make([]float64, 50), 0.02, 1.98), make([]float64, 50)
	for i, theta := range grid {
		weights[i] = p.logLikelihood(rows, theta)
	}
	top := floats.Max(weights)
	for i, w := range weights {
		weights[i] = math.Exp(w - top)
	}
	mean, sd := stat.PopMeanStdDev(grid, weights)
	s := got.Summary["theta"]
	if miss := math.Abs(float64(s.Mean) - mean); miss > 0.02*sd+3*float64(s.MCSE) || float64(s.MCSE) > 0.05*sd || math.Abs(float64(s.SD)/sd-1) > 0.04 {
		t.Errorf("%s: theta is %.4f ± %.4f with an error of %.4f, want %.4f ± %.4f", got.Method, s.Mean, s.SD, s.MCSE, mean, sd)
	}
	tolerance := 0.3
	if !strings.Contains(got.Method, "bank") {
		tolerance = 0.02
	}
	if want := p.logLikelihood(rows, float64(got.Estimate["theta"])); math.Abs(float64(got.LogLik)-want) > tolerance {
		t.Errorf("%s: the log-likelihood is %.4f, want %.4f", got.Method, got.LogLik, want)
	}
}

func TestPosteriorsAgreeWithIndependentIntegrals(t *testing.T) {
	for _, p := range problems {
		t.Run(p.name, func(t *testing.T) {
			rows := p.rows(40)
			got := fit(t, p.source(), table(rows), exactly)
			if p.agrees(t, got, rows); !strings.Contains(got.Method, p.method) {
				t.Errorf("the method is %q, want %s", got.Method, p.method)
			}
		})
	}
}

// The errors of a coarse rule have one sign, and so add up over the units.
func TestManyUnitsAgreeWithAnIndependentIntegral(t *testing.T) {
	p := problem{
		unit: "latent e ~ normal(0, 1)\nobserve y ~ normal(exp(theta * e / 2), 0.5)",
		draw: func(r *rand.Rand) []float64 { return []float64{math.Exp(r.NormFloat64()/2) + 0.5*r.NormFloat64()} },
		density: overLatent(8, 200, func(y []float64, theta, e float64) float64 {
			return normal(e, 0, 1) * normal(y[0], math.Exp(theta*e/2), 0.5)
		}),
	}
	rows := p.rows(4000)
	got := fit(t, p.source(), table(rows), exactly)
	theta, sd := float64(got.Estimate["theta"]), float64(got.Summary["theta"].SD)
	below, top, above := p.logLikelihood(rows, theta-sd), p.logLikelihood(rows, theta), p.logLikelihood(rows, theta+sd)
	if off, fall := (above-below)/2, 2*top-above-below; math.Abs(off) > 0.05 || math.Abs(fall-1) > 0.05 {
		t.Errorf("the estimate is %.3f standard deviations from the maximum, and the curvature is %.3f of its own", off, fall)
	}
}

func TestAnOutlyingUnitLeavesTheBank(t *testing.T) {
	p := sumOfNormals("", 30, 0.5, "importance")
	rows := append(p.rows(40), []float64{math.Exp(12)})
	got := fit(t, p.source(), table(rows), exactly)
	if p.agrees(t, got, rows); !strings.Contains(got.Method, "bank") || !strings.Contains(got.Method, "importance") {
		t.Errorf("the method is %q", got.Method)
	}
}

func TestAUnitOutOfReachIsRefused(t *testing.T) {
	source := "param theta ~ uniform(0, 2)\nunit {\nlatent e ~ normal(theta, 1)\nobserve y ~ normal(e + where(e > 1, 1, 0), 0.01)\n}"
	_, err := run(t.Context(), source, "y\n0.5\n2.5\n14\n", hbm.Options{Budget: time.Second}, exactly)
	if !errors.Is(err, hbm.ErrUnreliable) {
		t.Errorf("got %v", err)
	}
}

func TestAutoCalibratesWhereQuadratureDoesNotConverge(t *testing.T) {
	source := `param theta ~ normal(0, 1)
unit {
  latent e ~ normal(theta, 0.5)
  observe y ~ normal([sin(20 * e), e], [0.1, 1])
}
data simulate(units = 20) at theta = 0.7`
	if got := fit(t, source, "", "posterior"); got.Likelihood != "calibrated" {
		t.Errorf("the likelihood is %s, by %s", got.Likelihood, got.Method)
	}
}

func TestWhatHasNoDensityIsRefused(t *testing.T) {
	for unit, want := range map[string]string{
		"observe y = [exp(e), e^3]":                      "y has no density given the latents",
		"observe y ~ mvnormal([exp(e), e], identity(2))": "part of y is missing",
	} {
		source := "param theta ~ normal(0, 1)\nunit {\nlatent e ~ normal(theta, 1)\n" + unit + "\n}"
		if _, err := run(t.Context(), source, "y.1,y.2\n1,2\n1,NA\n", hbm.Options{}, exactly); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", unit, err)
		}
	}
}

func TestTheophylline(t *testing.T) {
	source, data := theophylline(t, 1)
	got := fit(t, source, data, "posterior(draws = 1000)")
	// The maximum is that of a separate quadrature, and the moments were confirmed with Stan.
	if got.Likelihood != "exact" || math.Abs(float64(got.LogLik)+177.7399) > 0.02 {
		t.Errorf("the %s likelihood reaches %.4f", got.Likelihood, got.LogLik)
	}
	for name, want := range map[string][2]float64{"log_ka": {0.4875, 0.2277}, "sd_cl": {0.1990, 0.0524}, "half_life": {8.124, 0.4243}} {
		if s := got.Summary[name]; math.Abs(float64(s.Mean)-want[0]) > 0.15*want[1] || math.Abs(float64(s.SD)/want[1]-1) > 0.12 {
			t.Errorf("%s is %.4f ± %.4f, want %v", name, s.Mean, s.SD, want)
		}
	}
}

func TestThreadsDoNotChangeABit(t *testing.T) {
	for _, p := range []problem{problems[1], sumOfNormals("", 30, 0.1, "")} {
		p.unit += "\nreport seen = e"
		var fits [2]*result.Posterior
		for i := range fits {
			var err error
			if fits[i], err = run(t.Context(), p.source(), table(p.rows(10)), hbm.Options{Threads: 1 + 3*i}, `posterior(likelihood = "exact", draws = 100)`); err != nil {
				t.Fatal(err)
			}
		}
		if !reflect.DeepEqual(fits[0].Draws, fits[1].Draws) || !reflect.DeepEqual(fits[0].UnitReports, fits[1].UnitReports) {
			t.Errorf("%s: the fits differ", fits[0].Method)
		}
	}
}
