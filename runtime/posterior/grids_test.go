package posterior_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
)

// fitOnGrid fits a model that has the constant n, to data that it simulates with n = 9.
func fitOnGrid(t *testing.T, source string, points int, likelihood string) *result.Posterior {
	t.Helper()
	parse := func(points int) *hbm.Model {
		config := hbm.Config{Do: []string{fmt.Sprintf("posterior(likelihood = %q)", likelihood)}}
		model, err := hbm.Parse("grid.hbm", fmt.Appendf(nil, "const n = %d\n%s", points, source), config)
		if err != nil {
			t.Fatal(err)
		}
		return model
	}
	var csv strings.Builder
	if err := parse(9).Simulate(t.Context(), &csv, hbm.Options{}); err != nil {
		t.Fatal(err)
	}
	run, err := parse(points).Run(t.Context(), hbm.Options{Data: "grid.csv", DataReader: strings.NewReader(csv.String())})
	if err != nil {
		t.Fatal(err)
	}
	return run.Results[0].(*result.Posterior)
}

func TestTheGridShiftIsThatOfARefit(t *testing.T) {
	const head = "param theta ~ uniform(0, 5)\naxis x = interval(0, 1, points = n)\naxis y = interval(0, 1, points = 33)\nunit {\n"
	const tail = "\n}\ndata simulate(units = 100) at theta = 1"
	for _, c := range []struct{ name, likelihood, unit string }{
		{"explicit", "exact", "observe v ~ student_t(5, integral(exp(3 * theta * x) * y), 0.7)"},
		{"closed form", "surrogate", "latent w ~ brownian(x)\nobserve v ~ normal(integral((exp(3 * theta * x) + 3 * w) * y), 0.5)"},
		{"one bank", "surrogate", "latent w ~ brownian(x)\nobserve v ~ normal(theta * integral((exp(3 * x) + 3 * sin(w)) * y), 0.5)"},
		{"emulated", "surrogate", "latent w ~ brownian(x)\nobserve v ~ normal(integral((exp(3 * theta * x) + 3 * sin(theta * w)) * y), 0.5)"},
	} {
		t.Run(c.name, func(t *testing.T) {
			fine, coarse := fitOnGrid(t, head+c.unit+tail, 9, c.likelihood), fitOnGrid(t, head+c.unit+tail, 5, c.likelihood)
			want := math.Abs(float64((coarse.Summary["theta"].Mean - fine.Summary["theta"].Mean) / fine.Summary["theta"].SD))
			if got := float64(*fine.GridShift); want < 0.5 || math.Abs(got-want) > 0.25*want {
				t.Errorf("the shift is %g ± %g, and a refit moves by %g", got, *fine.GridShiftError, want)
			}
			if verdict := strings.Join(report.Verdict(fine), " "); !strings.Contains(verdict, "Give x more points") {
				t.Errorf("the verdict is %q", verdict)
			}
		})
	}
}

func TestNoiseDoesNotPassForAGridShift(t *testing.T) {
	// The end of a Brownian path has the same law on any grid, and the observation runs over s.
	fit := fitOnGrid(t, `
param theta ~ uniform(0, 5)
axis x = interval(0, 1, points = n)
axis s = interval(1, 2, points = 3)
unit {
  latent w ~ brownian(x)
  observe v ~ normal(s * tanh(theta * w[x = 1] + w[x = 0.5]), 0.1)
}
data simulate(units = 1000) at theta = 1`, 9, "surrogate")
	if *fit.GridShift > 0.01 || len(fit.GridAxes) != 1 || fit.GridAxes[0].Axis != "x" {
		t.Errorf("the shift is %g, by axis %v", *fit.GridShift, fit.GridAxes)
	}
}

func TestAGridThatIsExactHasNoShift(t *testing.T) {
	const source = `param rate ~ uniform(0.1, 3)
axis t = interval(0, 8, points = n)
unit {
  latent h ~ ornstein_uhlenbeck(t, rate)
  observe y ~ normal(h[t = linspace(0, 8, 9)], 0.1)
}
data simulate(units = 200) at rate = 1`
	if fit := fitOnGrid(t, source, 9, "exact"); fit.GridShift != nil {
		t.Errorf("read at its own points, the process has a shift of %g", *fit.GridShift)
	}
	if fit := fitOnGrid(t, source, 12, "exact"); fit.GridShift == nil || *fit.GridShift < 0.3 {
		t.Errorf("read between its points, the process has the shifts %v", fit.GridAxes)
	}
}
