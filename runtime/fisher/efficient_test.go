package fisher_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/report"
)

func TestCox(t *testing.T) {
	found := run(t, `
axis t = interval(0, 1, points = 101)
param eta ~ riemann_liouville(t, alpha = 2, polynomial_sd = 1)
param theta ~ normal(0, 10)
unit {
  input z
  observe time, status ~ survival(hazard = exp(eta), risk = exp(theta * z), censoring = uniform(0, 2))
}
run fisher at theta = 0.7, eta = 0.5 * sin(3 * t), z ~ normal(0, 1)`, hbm.Options{})
	agrees(t, "the efficient information", found.Points[0].Efficient, found.Points[0].EfficientError, 0.4785131)
	if !slices.Equal(found.Params, []string{"theta"}) {
		t.Errorf("the parameters are %v", found.Params)
	}
}

func TestSymmetricLocationIsAdaptive(t *testing.T) {
	found := run(t, `
axis s = interval(0, 15, points = 151)
param center ~ normal(0, 10)
param shape ~ riemann_liouville(s, alpha = 2, polynomial_sd = 1)
unit { observe x ~ symmetric(center, log_density = shape) }
run fisher at center = 3, shape = -s - 2 * softplus(-s)`, hbm.Options{})
	agrees(t, "the efficient information", found.Points[0].Efficient, found.Points[0].EfficientError, 1.0/3)
	if verdict := report.FisherVerdict(found)[0]; !strings.Contains(verdict, "costs nothing") {
		t.Errorf("the verdict is %q", verdict)
	}
}

// The function takes up the part of the regressor that x explains, which leaves Var(w)/s².
func TestPartlyLinearRegression(t *testing.T) {
	point := run(t, `
axis t = interval(0, 1, points = 41)
param b ~ normal(0, 10)
param s ~ halfnormal(1)
param f ~ brownian(t)
unit {
  input x
  input w
  observe y ~ normal(b * (w + 3 * x^2) + f[t = x], s)
}
run fisher at b = 1, s = 0.5, f = sin(t), x ~ uniform(0, 1), w ~ normal(0, 1)`, hbm.Options{}).Points[0]
	agrees(t, "the efficient information", point.Efficient, point.EfficientError, 4, 0, 0, 8)
	agrees(t, "the ordinary information", point.Ordinary, point.OrdinaryError, 4*(1+9.0/5), 0, 0, 8)
}

// The potential moves the solution freely inside the interval, and so takes up x·(1 − x).
func TestUnknownPotential(t *testing.T) {
	point := run(t, `
axis x = interval(0, 1, points = 33)
param b ~ normal(0, 10)
param f ~ brownian(x)
let u = elliptic(x, potential = exp(f), boundary = 1)
unit {
  input at
  input w
  observe y ~ normal(b * (w + 4 * at * (1 - at)) + u[x = at], 1)
}
run fisher at b = 1, f = x, at ~ uniform(0, 1), w ~ normal(0, 1)`, hbm.Options{}).Points[0]
	agrees(t, "the efficient information", point.Efficient, point.EfficientError, 1)
}

func TestRefusals(t *testing.T) {
	const function = "axis t = interval(0, 1, points = 9)\nparam f ~ brownian(t)\n"
	for want, model := range map[string]string{
		"this model has none": function + "unit { observe y ~ normal(f[t = 1], 1) }\nrun fisher at f = t",
		"explicit likelihood": function + "param s ~ halfnormal(1)\nunit {\nlatent e ~ normal(0, s)\nobserve y ~ poisson(exp(f[t = 1] + e))\n}\nrun fisher at f = t, s = 1",
	} {
		if _, err := try(t, model, hbm.Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("the error is %v, want one about %q", err, want)
		}
	}
}
