package task_test

import (
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/runtime/result"
)

func (j job) coverage(t *testing.T) result.CoveragePoint {
	t.Helper()
	return j.run(t).Results[0].(*result.Coverage).Points[0]
}

// The references come from 4,000 replicates with closed-form moments.
func TestCalibrationRestoresCoverage(t *testing.T) {
	point := job{model: "square_integral.hbm", do: "coverage(replicates = 600)"}.coverage(t)
	surrogate, calibrated := point.Methods["surrogate"]["theta"], point.Methods["calibrated"]["theta"]
	within(t, "the surrogate's coverage", surrogate.Coverage, 0.698, 3.5*float64(surrogate.CoverageError))
	within(t, "the calibrated coverage", calibrated.Coverage, 0.9525, 0.03)
	withinShare(t, "the surrogate's width", surrogate.Width, 0.1043972, 0.03)
	withinShare(t, "the calibrated width", calibrated.Width, 0.1973626, 0.03)
}

// The posterior is Beta(k + 1, n − k + 1), so the coverage is a sum over k.
func TestBinomialCoverageIsExact(t *testing.T) {
	const n, theta = 10, 0.4
	want := 0.0
	for k := 0.0; k <= n; k++ {
		if p := (distuv.Beta{Alpha: k + 1, Beta: n - k + 1}).CDF(theta); p > 0.1 && p < 0.9 {
			want += distuv.Binomial{N: n, P: theta}.Prob(k)
		}
	}
	point := job{model: "param theta ~ uniform(0, 1)\nunit {\n  observe k ~ binomial(10, theta)\n}\ndata simulate(units = 1) at theta = 0.4",
		do: "coverage(replicates = 800, level = 0.8)"}.coverage(t)
	m := point.Methods["exact"]["theta"]
	within(t, "the coverage", m.Coverage, want, 3.5*float64(m.CoverageError))
	within(t, "the bias", m.Bias, (n*theta+1)/(n+2)-theta, 3.5*float64(m.BiasError))
	within(t, "the spread", m.Spread, distuv.Binomial{N: n, P: theta}.StdDev()/(n+2), 3.5*float64(m.SpreadError))
	if len(point.Methods) != 1 {
		t.Errorf("the methods are %v", point.Methods)
	}
}

const regression = `
param slope ~ normal(0, 100)
unit {
  input x
  observe y ~ normal(slope * x, 1)
}`

func TestRealDataAreStudiedAtTheEstimateOnTheirDesign(t *testing.T) {
	point := job{model: regression, data: "x,y\n3,6\n4,8\n10,NA\n", do: "coverage(replicates = 50)"}.coverage(t)
	within(t, "the truth", point.At[0].Values[0], 2, 1e-5)
	withinShare(t, "the width", point.Methods["exact"]["slope"].Width, 2*1.959964/5, 0.005)
}

// A negative value puts the estimate at the edge of the prior, where there is no normal limit.
func TestFailedReplicatesAreCounted(t *testing.T) {
	run := job{model: "param mu ~ uniform(0, 10)\nunit {\n  observe y ~ normal(mu, 1)\n}\ndata simulate(units = 1) at mu = 1.5",
		do: `coverage(replicates = 300, likelihood = "bvm")`}.run(t)
	point := run.Results[0].(*result.Coverage).Points[0]
	within(t, "the share that failed", result.Number(point.Failed)/300, distuv.UnitNormal.CDF(-1.5), 0.05)
	if point.Failed == 0 || !strings.Contains(strings.Join(run.Warnings, ""), "edge of its prior") {
		t.Errorf("%d failed, with the warnings %q", point.Failed, run.Warnings)
	}
}
