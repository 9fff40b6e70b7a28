package observed_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

const axis = "axis t = interval(0, 2, points = 9)"

// lawOf returns the law that a call gives, after the definitions.
func lawOf(t *testing.T, definitions, call string) (*ir.Law, *ir.Model) {
	t.Helper()
	if !strings.HasPrefix(call, "survival") {
		return libtest.Law(t, definitions, call)
	}
	model := libtest.Model(t, definitions+"\nunit {\n observe time, status ~ "+call+"\n}\n", nil)
	unit, err := model.Unit(1)
	if err != nil {
		t.Fatal(err)
	}
	return unit.Observations[0].Law, model
}

// lifetime returns the law's log density of a time and a status.
func lifetime(law *ir.Law, g *ir.Graph, time, status float64) *ir.Node {
	return law.LogDensity(g.Constant([]float64{time, status}, ir.List(2)))
}

// drawAt returns a draw with its noise at z.
func drawAt(t testing.TB, law *ir.Law, z float64) []float64 {
	draw := law.Draw(law.Shape)
	return libtest.Evaluate(t, draw, ir.Values{ir.Leaves(ir.Noise, draw)[0]: {z}})
}

func TestSurvivalIsExactForALinearHazard(t *testing.T) {
	law, model := lawOf(t, axis, "survival(hazard = 1 + 3 * t, risk = 0.5)")
	rapid.Check(t, func(r *rapid.T) {
		time, status := rapid.Float64Range(0, 2).Draw(r, "time"), float64(rapid.IntRange(0, 1).Draw(r, "status"))
		want := status*math.Log(0.5*(1+3*time)) - 0.5*(time+1.5*time*time)
		libtest.Near(t, "the log density", lifetime(law, model.Graph, time, status).Fold(), 1e-12, want)
	})
}

func TestSurvivalDrawsInvertTheCumulativeHazard(t *testing.T) {
	for _, call := range []string{"hazard = exp(sin(4 * t))", "hazard = max(t - 0.5, 0)", "cumulative_hazard = 3 + t^2"} {
		law, model := lawOf(t, axis, "survival("+call+", risk = 1.5)")
		for _, z := range []float64{-3, -0.4, 0.7} {
			x := drawAt(t, law, z)
			libtest.Near(t, call, append(lifetime(law, model.Graph, x[0], 0).Fold(), x[1]), 1e-10, math.Log(distuv.UnitNormal.Survival(z)), 1)
		}
		libtest.Near(t, "a draw past the axis", drawAt(t, law, 6), 0, 2, 0)
	}
}

func TestCensoringCountsOnlyIfItHasUnknowns(t *testing.T) {
	law, model := lawOf(t, axis, "survival(hazard = 2 + 0 * t, censoring = exponential(3))")
	libtest.Near(t, "the log density", lifetime(law, model.Graph, 0.5, 0).Fold(), 1e-12, -1)

	law, model = lawOf(t, axis+"\nparam c ~ exponential(1)", "survival(hazard = 2 + 0 * t, censoring = exponential(c))")
	for _, c := range [][3]float64{{0.5, 0, math.Log(3) - 2.5}, {0.5, 1, math.Log(2) - 2.5}, {2, 0, -10}} {
		got := libtest.Evaluate(t, lifetime(law, model.Graph, c[0], c[1]), ir.Values{model.Params[0].Value: {3}})
		libtest.Near(t, fmt.Sprint("the log density at ", c[:2]), got, 1e-12, c[2])
	}
}

func TestSymmetricIsExactForLaplace(t *testing.T) {
	for _, rate := range []float64{3, 1e-5, -2} {
		law, model := lawOf(t, axis, fmt.Sprintf("symmetric(1, log_density = 7 - (%g) * t)", rate))
		half := -math.Expm1(-2*rate) / rate
		for _, z := range []float64{-2, -0.1, 0.8, 3} {
			x := drawAt(t, law, z)[0]
			distance := math.Abs(x - 1)
			below := 0.5 + math.Copysign(-math.Expm1(-rate*distance)/rate/half/2, x-1)
			libtest.Near(t, "the probability below a draw", []float64{below}, 1e-10, distuv.UnitNormal.CDF(z))
			libtest.Near(t, "the log density", law.LogDensity(model.Graph.Number(x)).Fold(), 1e-10, -rate*distance-math.Log(2*half))
		}
		libtest.Near(t, "the log density beyond the axis", law.LogDensity(model.Graph.Number(3.1)).Fold(), 0, math.Inf(-1))
	}
}

const unknowns = axis + "\nparam a ~ normal(0, 1)\nparam f ~ brownian(t)"

var unknownLaws = []string{"survival(hazard = exp(f), risk = exp(a))", "symmetric(a, log_density = f)"}

func TestDerivatives(t *testing.T) {
	for i, call := range unknownLaws {
		law, model := lawOf(t, unknowns, call)
		at := ir.Values{model.Params[0].Value: {0.3}, model.Params[1].Value: {0, 0.2, 0.2, -0.4, 0.1, 0.5, -1, 0, 0.3}}
		density := []func() *ir.Node{
			func() *ir.Node { return lifetime(law, model.Graph, 1.1, 1) },
			func() *ir.Node { return law.LogDensity(model.Graph.Number(-0.6)) },
		}[i]()
		draw := law.Draw(law.Shape)
		draw = ir.Substitution{ir.Leaves(ir.Noise, draw)[0]: model.Graph.Number(0.4)}.Of(draw)
		for _, n := range []*ir.Node{density, draw} {
			if err := irtest.Check(n, at, 1e-6); err != nil {
				t.Errorf("%s: %v", call, err)
			}
		}
	}
}

func TestNoArrayRunsOverBothUnitsAndGrid(t *testing.T) {
	for _, call := range unknownLaws {
		law, model := lawOf(t, unknowns, call)
		x := model.Graph.Leaf(ir.Observed, "x", law.Shape...).Batched()
		_, gradient := ir.Gradient(law.LogDensity(x).Sum(ir.Batch), model.Params[0].Value, model.Params[1].Value)
		if slices.ContainsFunc(ir.Sorted(gradient...), func(n *ir.Node) bool { return n.Shape.Has(ir.Batch) && n.Shape.Size() > 2 }) {
			t.Errorf("the gradient of %s holds an array for each unit", call)
		}
	}
}

func TestBadArguments(t *testing.T) {
	for call, words := range map[string]string{
		"time, status ~ survival()":                               "either hazard or cumulative_hazard",
		"time, status ~ survival(hazard = 2)":                     "a field over one interval",
		"time, status ~ survival(hazard = t - 1)":                 "must not be negative",
		"time, status ~ survival(cumulative_hazard = -t)":         "must not be negative",
		"time, status ~ survival(hazard = t, risk = [1, 2])":      "one time for each row",
		"time, status ~ survival(hazard = t, censoring = flat())": "a proper law",
		"x ~ symmetric(0, interval(1, 2, points = 3))":            "must start at 0",
	} {
		libtest.Refuses(t, axis+"\nunit {\n observe "+call+"\n}\n", nil, words)
	}
}
