package conjugate_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

func try(t testing.TB, source, data, do string) (*result.Run, error) {
	t.Helper()
	model, err := hbm.Parse("model.hbm", []byte(source), hbm.Config{Do: []string{do}})
	if err != nil {
		return nil, err
	}
	var options hbm.Options
	if data != "" {
		options.DataReader = strings.NewReader(data)
	}
	return model.Run(t.Context(), options)
}

func run(t testing.TB, source, data, do string) result.Result {
	t.Helper()
	out, err := try(t, source, data, do)
	if err != nil {
		t.Fatal(err)
	}
	return out.Results[0]
}

const draws = 10000

func fit(t testing.TB, source, data string) *result.Posterior {
	t.Helper()
	return run(t, source, data, fmt.Sprintf("posterior(draws = %d)", draws)).(*result.Posterior)
}

func near(t *testing.T, what string, got result.Number, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

func hasMoments(t *testing.T, what string, s result.Summary, mean, variance float64) {
	t.Helper()
	sd := math.Sqrt(variance)
	near(t, "the mean of "+what, s.Mean, mean, 4*sd/math.Sqrt(draws))
	near(t, "the sd of "+what, s.SD, sd, 0.04*sd)
}

func distribution(prior, reports string) string {
	return "param P ~ " + prior + "\nunit {\n observe x ~ P\n}\n" + reports + "\n"
}

const values = "x\n-1\n0.5\n0.5\nNA\n2\n3\n"

// The mean and variance of ∫f dP follow from those of R, W and Q in the posterior's decomposition.
func TestPitmanYorMoments(t *testing.T) {
	counts := []float64{1, 2, 1, 1}
	for _, c := range [][2]float64{{0, 2}, {0, 500}, {0.5, 1}, {0.8, -0.5}, {0.3, 60}} {
		sigma, mass := c[0], c[1]
		got := fit(t, distribution(fmt.Sprintf("pitman_yor(%g, %g, normal(1, 2))", sigma, mass), "report m = mean(P)\nreport p = cdf(P, 0.5)"), values)
		p := distuv.Normal{Mu: 1, Sigma: 2}.CDF(0.5)
		for name, f := range map[string][]float64{"m": {-1, 0.5, 2, 3, 1, 4}, "p": {1, 1, 0, 0, p, p * (1 - p)}} {
			total, weight, baseMean, baseVariance := 5+mass, mass+4*sigma, f[4], f[5]
			mean, square := weight*baseMean/total, weight*baseMean*baseMean/total
			for j, n := range counts {
				mean, square = mean+(n-sigma)*f[j]/total, square+(n-sigma)*f[j]*f[j]/total
			}
			variance := (square - mean*mean + weight/total*(1-sigma)*baseVariance) / (total + 1)
			hasMoments(t, fmt.Sprint(name, c), got.Summary[name], mean, variance)
		}
	}
}

// The median is at most x exactly when F(x), which has a beta law, is at least ½.
func TestQuantilesInvertTheDistributionFunction(t *testing.T) {
	for base, cdf := range map[string]func(float64) float64{"normal(1, 2)": distuv.Normal{Mu: 1, Sigma: 2}.CDF, "poisson(2)": distuv.Poisson{Lambda: 2}.CDF} {
		got := fit(t, distribution("dirichlet_process(6, "+base+")", "report q = quantile(P, 0.5)"), values)
		for x, count := range map[float64]float64{0.49: 1, 0.5: 3, 1.3: 3, 2: 4} {
			share, a := 0.0, 6*cdf(x)+count
			for _, q := range got.Draws["q"][0] {
				if q <= x {
					share += 1.0 / draws
				}
			}
			near(t, fmt.Sprint(base, ": the probability of a median up to ", x), result.Number(share), distuv.Beta{Alpha: a, Beta: 11 - a}.Survival(0.5), 0.02)
		}
		near(t, "the sample median", got.Classical["q"].Values[0], 0.5, 0)
	}
}

func TestGridPointsTakeInTheirAtoms(t *testing.T) {
	source := "axis t = interval(0, 1100, points = 221)\n" + distribution("dirichlet_process(1, normal(0, 1))", "report F = cdf(P, t)")
	data := "x\n"
	for i := range 221 {
		data += fmt.Sprintln(5 * i)
	}
	for i, got := range run(t, source, data, "posterior(draws = 40)").(*result.Posterior).Classical["F"].Values {
		near(t, "the empirical distribution", got, float64(i+1)/221, 1e-12)
	}
}

func hazard(prior, reports string) string {
	return "axis t = interval(0, 2, points = 3)\nparam H ~ " + prior + "\nunit {\n observe time, status ~ survival(cumulative_hazard = H)\n}\n" + reports + "\n"
}

const times = "time,status\n0.3,1\n0.3,1\n0.3,0\n0.7,0\n1.2,1\n1.25,1\n"

func TestExtendedBetaMoments(t *testing.T) {
	for _, c := range [][2]float64{{1, 1}, {1, 0.2}, {2, 1}, {0.5, 3}, {1, 1e5}} {
		a, b := c[0], c[1]
		got := fit(t, hazard(fmt.Sprintf("extended_beta_process(t, %g, %g, t)", a, b), "report h = H[t = 1.6]\nreport s = survival_curve(H)[t = 1.6]"), times)
		mean, variance, survival, square := 0.0, 0.0, 1.0, 1.0
		for _, stretch := range [][2]float64{{0.3, 6}, {0.4, 3}, {0.5, 2}, {0.05, 1}, {0.35, 0}} { // length and number at risk
			moment := func(k float64) float64 {
				return stretch[0] * math.Exp(mathext.Lbeta(a+k-1, b+stretch[1])-mathext.Lbeta(a, b))
			}
			mean, variance = mean+moment(1), variance+moment(2)
			survival, square = survival*math.Exp(-moment(1)), square*math.Exp(moment(2)-2*moment(1))
		}
		for _, event := range [][2]float64{{2, 6}, {1, 2}, {1, 1}} { // number of events and number at risk
			jump := distuv.Beta{Alpha: a + event[0] - 1, Beta: b + event[1] - event[0]}
			mean, variance = mean+jump.Mean(), variance+jump.Variance()
			survival, square = survival*(1-jump.Mean()), square*(jump.Variance()+math.Pow(1-jump.Mean(), 2))
		}
		hasMoments(t, fmt.Sprint("H", c), got.Summary["h"], mean, variance)
		hasMoments(t, fmt.Sprint("S", c), got.Summary["s"], survival, square-survival*survival)
	}
}

func TestClassicalEstimatesAreReadBetweenGridPoints(t *testing.T) {
	got := fit(t, hazard("beta_process(t, 1, t)", "report h = (2 * H)[t = [0.29, 0.3, 1.2]]\nreport s = survival_curve(H)[t = 1.2]"), times)
	for name, want := range map[string]float64{"h[1]": 0, "h[2]": 2.0 / 3, "h[3]": 5.0 / 3, "s": 1.0 / 3} {
		near(t, name, got.Classical[name].Values[0], want, 1e-12)
	}
	if got.Classical["H"].Name != "Nelson–Aalen" || got.Classical["s"].Name != "Kaplan–Meier" {
		t.Errorf("the estimates are %v", got.Classical)
	}
}

func TestASampledHazardIsSetBesideNelsonAalen(t *testing.T) {
	const source = `axis t = interval(0, 2, points = 3)
param rate ~ exponential(1)
unit {
  observe time, status ~ survival(hazard = rate + 0 * t)
}
report H = rate * t`
	got := fit(t, source, times)
	hasMoments(t, "the rate", got.Summary["rate"], 5/5.05, 5/5.05/5.05)
	near(t, "the estimate", got.Classical["H"].Values[2], 1.0/3+0.5+1, 1e-12)
}

func TestOnlyTheCorrectedBandCovers(t *testing.T) {
	source := "axis t = interval(-4, 8, points = 13)\n" + distribution("pitman_yor(0.5, 1, normal(6, 1))", "report F = cdf(P, t)") +
		"data simulate(units = 200) at P = normal(1, 2)"
	methods := run(t, source, "", "coverage(replicates = 40)").(*result.Coverage).Points[0].Methods["exact"]
	near(t, "the plain coverage", methods["F"].Coverage, 0, 0)
	near(t, "the corrected coverage", methods["F.corrected"].Coverage, 0.95, 0.11)
	near(t, "the bias", *run(t, source, "", "posterior(draws = 40)").(*result.Posterior).Measure.Bias, 0.5, 0)
}

func TestARunCanGiveAnotherTruth(t *testing.T) {
	source := distribution("dirichlet_process(1, normal(0, 1))", "report r = [mean(P), cdf(P, 1), quantile(P, 0.5)]") + "data simulate(units = 500) at P = normal(9, 1)"
	got := run(t, source, "", "posterior(draws = 200) at P = exponential(2)").(*result.Posterior)
	for name, want := range map[string]float64{"r[1]": 0.5, "r[2]": 1 - math.Exp(-2), "r[3]": math.Ln2 / 2} {
		near(t, "the truth of "+name, result.Number(got.Truth[name][0]), want, 1e-8)
		near(t, name, got.Summary[name].Mean, want, 4*float64(got.Summary[name].SD))
	}
}

func TestFaultsAreNamed(t *testing.T) {
	beta, dirichlet := hazard("beta_process(t, 1, t)", ""), distribution("dirichlet_process(1, normal(0, 1))", "report r = expect(P, log)")
	for _, c := range []struct{ source, data, do, words string }{
		{beta, times + "1,2\n", "posterior", ":8"},
		{beta, times + "1,2\n", "posterior", "the status must be"},
		{beta, times + "2.5,0\n", "posterior", "outside the axis"},
		{beta, "time,status\n1,NA\n", "posterior", "no observ"},
		{beta, times, "fisher", "posterior and coverage"},
		{beta, times, `posterior(likelihood = "surrogate")`, "only the likelihood"},
		{beta, times, "coverage", "give its truth"},
		{dirichlet, "x\n1\n", "posterior", "not finite at"},
	} {
		if _, err := try(t, c.source, c.data, c.do); err == nil || !strings.Contains(err.Error(), c.words) {
			t.Errorf("%s on %q gives the error %v, which should say %q", c.do, c.data, err, c.words)
		}
	}
}

// BenchmarkObservations shows how the time of a whole posterior grows with the data.
func BenchmarkObservations(b *testing.B) {
	const (
		grid     = "axis t = interval(0, 2, points = 101)\n"
		readings = "report F = cdf(P, t)\nreport m = mean(P)\nreport q = quantile(P, 0.5)\ndata simulate(units = 1) at P = normal(1, 1)"
	)
	for _, c := range [][2]string{
		{"dirichlet", grid + distribution("dirichlet_process(1, normal(0, 1))", readings)},
		{"pitman_yor", grid + distribution("pitman_yor(0.5, 1, normal(0, 1))", readings)},
		{"beta_process", hazard("beta_process(t, 1, t)", "report S = survival_curve(H)\ndata simulate(units = 1) at H = t")},
		{"cox", grid + `param theta ~ normal(0, 10)
param eta ~ riemann_liouville(t, alpha = 2, polynomial_sd = 1)
unit {
  input z
  observe time, status ~ survival(hazard = exp(eta), risk = exp(theta * z), censoring = uniform(0, 4))
}
data simulate(units = 1) at theta = 0.7, eta = sin(t), z ~ normal(0, 1)`},
	} {
		for _, units := range []int{1000, 10000, 100000} {
			b.Run(fmt.Sprint(c[0], "/", units), func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					run(b, c[1], "", fmt.Sprintf("posterior(draws = 2000) at units = %d", units))
				}
			})
		}
	}
}
