package hbm_test

import (
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

// withUnit returns a model whose unit block starts on line 4, simulated at θ = 2.
func withUnit(t *testing.T, unit string, do ...string) *hbm.Model {
	t.Helper()
	source := "param theta ~ uniform(0.1, 10)\naxis t = interval(0, 1, points = 20)\nunit {\n" + unit + "\n}\ndata simulate(units = 200) at theta = 2"
	if strings.Contains(unit, "input z") {
		source += ", z ~ uniform(0, 1)"
	}
	model, err := hbm.Parse("m.hbm", []byte(source), hbm.Config{Do: do})
	if err != nil {
		t.Fatal(err)
	}
	return model
}

func TestAFailureNamesItsStatementInEveryTask(t *testing.T) {
	const path, normal = "latent w ~ brownian(t)\n", "latent e ~ normal(0, 1)\n"
	for name, c := range map[string]struct {
		unit, want string
		unreliable bool
	}{
		"logarithm":  {normal + "let v = log(e + theta - 1)\nobserve y ~ normal(v, 1)", "5:5: v: the logarithm", false},
		"overflow":   {path + "let v = exp(w + 400 * theta)\nobserve y ~ normal(integral(v), 1)", "5:5: v: overflow", false},
		"covariance": {"latent e ~ mvnormal([0, 0], [[1, theta], [theta, 1]])\nobserve y ~ normal(e, 1)", "4:8: e: .*not positive definite", false},
		"coordinate": {path + "let v = w[t = theta]\nobserve y ~ normal(v, 1)", "5:5: v: a coordinate is outside the axis t", false},
		"input":      {"input z\n" + path + "let v = cumint(tanh(w), t)[t = z + 1]\nobserve y ~ normal(theta * v, 1)", "6:5: v: a coordinate is outside", false},
		"diffusion":  {path + "let u = elliptic(t, diffusion = w + 0.1 * theta, source = 1)\nobserve y ~ normal(integral(u), 1)", "5:5: u: diffusion must", false},
		"latent law": {"latent e ~ normal(0, 1 - theta)\nobserve y ~ normal(e, 1)", "4:8: e: the sd of normal must be positive", false},
		"noise":      {normal + "observe y ~ normal(e, 1 - theta)", "5:9: y: the sd of normal must be positive", false},
		"rate":       {"observe y ~ poisson(1 - theta)", "4:9: y: the rate of poisson", false},
		"solver":     {normal + "fn rates(s, v) = theta * v^2\nlet v = ode(rates, 1 + e / 10, [1, 2])\nobserve y ~ normal(v, 1)", "6:5: v: ode could not go on", true},
	} {
		for _, task := range []string{"simulate", "moments", "fisher", "posterior"} {
			t.Run(name+" in "+task, func(t *testing.T) {
				var err error
				want := `m\.hbm:` + c.want + `.*, at theta = 2$`
				if task == "simulate" {
					want = `m\.hbm:` + c.want + `.*, for unit \d+, at theta = 2$`
					err = withUnit(t, c.unit).Simulate(t.Context(), io.Discard, hbm.Options{})
				} else {
					_, err = withUnit(t, c.unit, task).Run(t.Context(), hbm.Options{})
				}
				if err == nil || !regexp.MustCompile(want).MatchString(err.Error()) || errors.Is(err, hbm.ErrUnreliable) != c.unreliable {
					t.Errorf("got %v, want %s (unreliable: %v)", err, want, c.unreliable)
				}
			})
		}
	}
}

func TestAFailureElsewhereDoesNotStopAFit(t *testing.T) {
	const leftOut = "input z\nlatent w ~ brownian(t)\nobserve x ~ normal(theta + w[t = 1], 1)\n"
	for name, unit := range map[string]string{
		"most of the prior, explicit":    "observe y ~ normal(sqrt(2.2 - theta), 0.1)",
		"most of the prior, closed form": "latent e ~ normal(0, 1)\nobserve y ~ normal(log(2.5 - theta) + e, 0.1)",
		"most of the prior, simulated":   "latent w ~ brownian(t)\nobserve y ~ normal(integral(sqrt(3 - theta + tanh(w) / 2)), 0.1)",
		"rows that do not count":         leftOut + "observe y ~ normal(theta * log(z - 0.5) * integral(tanh(w)), 0.1) if z > 0.5",
		"times that do not count":        leftOut + "observe y ~ normal(cumint(theta * w, t)[t = 2 * z], 0.1) if z < 0.5",
		"fields that do not count":       leftOut + "observe y ~ normal(integral(theta * log(z - t / 2) * w), 0.1) if z > 0.5",
		"rates that do not count":        "input z\nobserve y ~ poisson(theta * sqrt(z - 0.5)) if z > 0.5",
	} {
		t.Run(name, func(t *testing.T) {
			run, err := withUnit(t, unit).Run(t.Context(), hbm.Options{})
			if err != nil {
				t.Fatal(err)
			}
			if estimate := float64(run.Results[0].(*result.Posterior).Estimate["theta"]); !(math.Abs(estimate-2) < 0.6) {
				t.Errorf("the estimate of 2 is %v", estimate)
			}
		})
	}
}

func TestAFailureOnADataFileNamesItsLine(t *testing.T) {
	file := filepath.Join(t.TempDir(), "d.csv")
	if err := os.WriteFile(file, []byte("z,y\n0.5,1\n0.7,2\n1.5,1\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, value := range []string{"t^2", "w", "tanh(w)", "tanh(theta * w)"} {
		unit := fmt.Sprintf("input z\nlatent w ~ brownian(t)\nlet v = (%s)[t = z]\nobserve y ~ normal(theta + v, 1)", value)
		_, err := withUnit(t, unit).Run(t.Context(), hbm.Options{Data: file})
		if want := `m\.hbm:6:5: v: a coordinate is outside .*d\.csv:4, at theta = `; err == nil || !regexp.MustCompile(want).MatchString(err.Error()) {
			t.Errorf("%s: got %v, want %s", value, err, want)
		}
	}
}
