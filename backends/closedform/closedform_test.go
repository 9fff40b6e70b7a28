package closedform_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan/plantest"
)

func lower(t *testing.T, points int, signal string) *plantest.Unit {
	return plantest.Lower(t, fmt.Sprintf(`param theta ~ uniform(0, 10)
axis t = interval(0, 1, points = %d)
fn square(v) = v * v
unit {
  latent f ~ normal(0, 0.5)
  latent g ~ normal(0, 0.5)
  latent w ~ brownian(t)
  observe y ~ normal(%s, 1)
}`, points, signal), 1)
}

func TestMomentsMatchTheirFormulas(t *testing.T) {
	const theta, v = 2.0, 0.25
	lognormal := func(mean, variance float64) [2]float64 {
		return [2]float64{math.Exp(mean + variance/2), math.Expm1(variance) * math.Exp(2*mean+variance)}
	}
	shifted := [2]float64{v + theta*theta, 2*v*v + 4*theta*theta*v}
	for signal, want := range map[string][2]float64{
		"theta + 3 * f - g":                {theta, 10 * v},
		"(f - theta)^2":                    shifted,
		"f*f - 2*theta*f + theta^2":        shifted,
		"square(theta - f)":                shifted,
		"(f + 1e6 - (theta + 1e6))^2":      shifted,
		"(1 + f) * (theta - f)":            {theta - v, (theta-1)*(theta-1)*v + 2*v*v},
		"f * g":                            {0, v * v},
		"var([f, g, -f, -g])":              {4 * v / 3, 16 * v * v / 9},
		"exp(f)^2":                         lognormal(0, 4*v),
		"exp(f) / exp(g)":                  lognormal(0, 2*v),
		"theta * exp(f) / exp(f)":          {theta, 0},
		"exp(theta * f)":                   lognormal(0, theta*theta*v),
		"exp(f)^theta":                     lognormal(0, theta*theta*v),
		"sqrt(exp(f + theta))":             lognormal(theta/2, v/4),
		"exp(f + 900 - 450 * theta)":       lognormal(0, v),
		"exp(f) + f":                       {lognormal(0, v)[0], lognormal(0, v)[1] + v + 2*v*lognormal(0, v)[0]},
		"w[t = 1] * w[t = 0.5]":            {0.5, 0.75},
		"w[t = theta / 4] + exp(w[t = 0])": {1, 0.5},
	} {
		u := lower(t, 5, signal)
		m, ok := closedform.Of(u.Signal, u.Index)
		if !ok {
			t.Errorf("%s has no closed form", signal)
			continue
		}
		at := u.Model.Values([]float64{theta})
		for i, moment := range []*ir.Node{m.Mean, m.Cov} {
			if got := plantest.Evaluate(t, moment, at)[0]; !(math.Abs(got-want[i]) < 1e-8) {
				t.Errorf("%s: moment %d is %v, want %v", signal, i+1, got, want[i])
			}
		}
	}
}

func TestWhatHasNoCheapClosedFormIsLeftToSimulation(t *testing.T) {
	for _, signal := range []string{"f^3", "f * exp(g)", "exp(f^2)", "abs(f)", "where(f > 0, g, 0)", "cumint(sin(theta * t) * w^2, t)"} {
		u := lower(t, 190, signal)
		if _, ok := closedform.Of(u.Signal, u.Index); ok {
			t.Errorf("%s has a closed form", signal)
		}
	}
}

func TestRootOfASingularCovarianceWithUnequalScales(t *testing.T) {
	const n = 4
	loadings := [n][2]float64{{1e8, 0}, {0, 0}, {1e-8, 1e-8}, {2, -3}}
	var cov []float64
	for _, a := range loadings {
		for _, b := range loadings {
			cov = append(cov, a[0]*b[0]+a[1]*b[1])
		}
	}
	root := closedform.Root(cov, n)
	for at, want := range cov {
		i, j, got := at/n, at%n, 0.0
		for k := range n {
			got += root[k*n+i] * root[k*n+j]
		}
		if !(math.Abs(got-want) <= 1e-13*math.Sqrt(cov[i*n+i]*cov[j*n+j])) {
			t.Errorf("entry (%d, %d) is %v, want %v", i, j, got, want)
		}
	}
}
