package ode_test

import (
	"math"
	"os"
	"regexp"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
	"github.com/hbm-lang/hbm/stdlib/ode"
)

func TestExamplesAreModels(t *testing.T) {
	for _, f := range ode.Functions() {
		libtest.Model(t, f.Example, nil)
	}
	page, err := os.ReadFile("../../docs/odes.md")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range regexp.MustCompile("(?s)```hbm\n(.*?)```").FindAllSubmatch(page, -1) {
		libtest.Model(t, string(block[1]), nil)
	}
}

func TestModels(t *testing.T) {
	e := math.Exp
	for name, c := range map[string]struct {
		source string
		want   []float64
	}{
		"as many times as states": {"fn f(t, y) = [-k * y[1], 1]\nlet r = ode(f, [1, 0], [1, 3])[2]", []float64{1, 3}},
		"a matrix of rates":       {"fn f(t, y) = [[-k, 0], [k, 0]] @ y\nlet r = ode(f, [1, 0], 1)", []float64{e(-2), 1 - e(-2)}},
		"an axis of times":        {"axis s = interval(0, 2, points = 5)\nfn f(t, y) = -k * y^2\nlet r = ode(f, 1, s)[s = [1, 2]]", []float64{1.0 / 3, 0.2}},
		"one dose at many times":  {"fn f(t, y) = [0, y[1]]\nlet r = ode(f, [0, 0], 4, jumps = [k, 0], jump_times = [1, 2])", []float64{4, 10}},
		"a matrix of doses":       {"fn f(t, y) = [0, y[1]]\nlet r = ode(f, [0, 0], 4, jumps = [[1, 2, 3], [0, 0, k]], jump_times = [1, 2, 4])", []float64{6, 9}},
		"a list of doses":         {"fn f(t, y) = 0\nlet r = ode(f, 0, [1, 1.5, 2], jumps = [k, 5], jump_times = [1, 2])", []float64{2, 2, 7}},
		"step":                    {"fn f(t, y) = step([50, 50.001], [0, 1000 * k, 0], t) * exp(-y)\nlet r = ode(f, 0, [20, 100])", []float64{0, math.Log(3)}},
		"interp":                  {"fn f(t, y) = interp([0, 50, 50.1, 50.2], [0, 0, k, 0], t)\nlet r = ode(f, 0, 100)", []float64{0.2}},
		"a long table":            {"let xs = linspace(0, 10, 101)\nfn f(t, y) = interp(xs, k * xs, t)\nlet r = ode(f, 0, 10)", []float64{100}},
		"a field as forcing":      {"axis s = interval(0, 1, points = 41)\nlet u = k * s^2\nfn f(t, y) = u[s = t]\nlet r = ode(f, 0, 1) - integral(u, s)", []float64{0}},
		"running dry":             {"fn f(t, y) = where(y > 0, -k, 0)\nlet r = ode(f, 3, [1, 5])", []float64{1, 0}},
		"a fractional power":      {"fn f(t, y) = [1, y[1]^1.5 * k]\nlet r = ode(f, [0, 0], 4)", []float64{4, 25.6}},
		"a long chain from zero": {
			"fn f(t, y) = k * (concat([0], y[1:13]) - y)\nlet r = ode(f, concat([1], 0 * linspace(1, 2, 13)), 1)[14] * 6227020800 / 2^13", []float64{e(-2)},
		},
		"heat in a rod": {
			"let x = linspace(1, 60, 60) * pi / 61\nfn f(t, y) = 1e4 * (concat([0], y[1:59]) - 2 * y + concat(y[2:60], [0]))\nlet r = ode(f, k * sin(x), 0.1)[30]",
			[]float64{2 * math.Sin(30*math.Pi/61) * e(-2e3*(1-math.Cos(math.Pi/61)))},
		},
		"a field as the state": {"axis x = interval(0, 1, points = 5)\nfn f(t, y) = k * cumint(y, x)[x = 1]\nlet r = ode(f, 2 * x, 1)[x = 0]", []float64{e(2) - 1}},
		"one solve in another": {"fn g(t, y) = -y^2\nfn f(t, y) = k * ode(g, 1, t)\nlet r = ode(f, 0, 1)", []float64{2 * math.Ln2}},
	} {
		t.Run(name, func(t *testing.T) {
			model := libtest.Model(t, libtest.Statements("param k ~ normal(0, 1)", c.source), nil)
			k, r := model.Params[0].Value, libtest.Last(model)
			at := func(n *ir.Node, value float64) []float64 { return libtest.Evaluate(t, n, ir.Values{k: {value}}) }
			libtest.Near(t, "the value", at(r, 2), 2e-6, c.want...)
			if ir.Leaves(ir.Parameter, r) == nil || name == "running dry" {
				return // a jump with the state has no derivative
			}
			sum := r.Sum(r.Shape...)
			_, gradient := ir.Gradient(sum, k)
			libtest.Near(t, "the derivative", at(gradient[0], 2), 1e-4, (at(sum, 2.005)[0]-at(sum, 1.995)[0])/0.01)
		})
	}
}

func TestRefusedEquations(t *testing.T) {
	const definitions = "axis t = interval(0, 1, points = 5)\nfn pair(s, y) = [1, 2]\nfn one(s, y) = 1\nfn wide(s, y) = identity(3)"
	for law, words := range map[string]string{
		"sde(t, pair, one, 0)":           "pair returns a list of 2, but initial is a number",
		"sde(t, one, pair, [0, 0, 0])":   "diffusion must return",
		"sde(t, pair, wide, [0, 0])":     "a matrix with 2 rows",
		"sde(t, one, one, t)":            "initial must be a number or a list",
		"normal(ode(one, [0, 0], 1), 1)": "one returns a number, but initial is a list of 2",
	} {
		libtest.Refuses(t, libtest.Statements(definitions, "param f ~ "+law), nil, words)
	}
}
