package maths_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
	"github.com/hbm-lang/hbm/stdlib/maths"
)

const definitions = `axis x = interval(0, 2, points = 3)
axis y = circle(2, points = 2)
param a ~ flat()
let m = [[4, a], [a, 5]]
let long = linspace(0, 10, 101)`

// Each expression is evaluated at a = 2.
var values = map[string][]float64{
	"[exp(a), expm1(a), log(a), log1p(a), log10(a)]":                      {math.Exp(2), math.Expm1(2), math.Ln2, math.Log(3), math.Log10(2)},
	"[sin(a), cos(a), tan(a), tanh(a), sqrt(a), pi]":                      {math.Sin(2), math.Cos(2), math.Tan(2), math.Tanh(2), math.Sqrt2, math.Pi},
	"[logit(logistic(a)), softplus(a), abs(-a)]":                          {2, math.Log1p(math.Exp(2)), 2},
	"[erf(a), erf(a / 101), erf(a * 1e-20) * 1e20]":                       {math.Erf(2), math.Erf(2.0 / 101), 4 / math.SqrtPi},
	"[normal_cdf(a - 2), floor(a + 0.5), lgamma(a + 3), lgamma(1.5 - a)]": {0.5, 2, math.Log(24), math.Log(2 * math.SqrtPi)},
	"where(x < 1, a, x)":                                {2, 1, 2},
	"[sum(m), sum(x * a), sum(x + y)]":                  {13, 6, 9},
	"sum(x * y, x)":                                     {0, 3},
	"[mean([1, a, 6]), mean(x^2), mean(y)]":             {3, 1.5, 0.5},
	"mean([x, a * y], x)":                               {1, 1, 0, 2},
	"mean(gamma(6, a))":                                 {3},
	"[var([1, a, 6]), sd([a, 4]), var(x)]":              {7, math.Sqrt2, 0.5},
	"[min([3, 7, a, 4, 5]), max(m), max(x)]":            {2, 5, 2},
	"min(x, a / 4)":                                     {0, 0.5, 0.5},
	"max(x * y, over = x)":                              {0, 2},
	"linspace(0, a, 5)":                                 {0, 0.5, 1, 1.5, 2},
	"linspace(a, 9, 1)":                                 {2},
	"logspace(-1, a, 4)":                                {0.1, 1, 10, 100},
	"concat(a, [3, 4], 5)":                              {2, 3, 4, 5},
	"concat(m, [[0, 1]])":                               {4, 2, 2, 5, 0, 1},
	"concat([1, 2], x)":                                 {1, 1, 1, 2, 2, 2, 0, 1, 2},
	"dot([a, 1], [x, 1])":                               {1, 3, 5},
	"[length(long), length(x), length(m)]":              {101, 3, 2},
	"cumsum([1, a, 3])":                                 {1, 3, 6},
	"identity(2) * a":                                   {2, 0, 0, 2},
	"diag([a, 3])":                                      {2, 0, 0, 3},
	"diag(m * a)":                                       {8, 10},
	"transpose([[1, a, 3], [4, 5, 6]])":                 {1, 4, 2, 5, 3, 6},
	"transpose([[1, a], [3, 4]])":                       {1, 3, 2, 4},
	"cholesky(m)":                                       {2, 0, 1, 2},
	"solve([[0, a], [4, 1]], [6, 7 * a - 7])":           {1, 3},
	"solve(m, identity(2)) * 16":                        {5, -2, -2, 4},
	"interp([0, 1, 3], [0, a, 6 * a], [-1, 0.5, a, 4])": {0, 1, 7, 12},
	"interp([0, 1, 1], [0, a, 5], [0.5, 1, 2])":         {1, 5, 5},
	"interp([0, 4], [[0, 4], [8, 0]], a)":               {2, 4},
	"interp(x, x^2, x + a / 4)":                         {0.5, 2.5, 4},
	"interp(long, long^2, [-1, a + 0.05, 9.95, 11])":    {0, 4.205, 99.005, 100},
	"interp([1], [a], [0, 5])":                          {2, 2},
	"step([0, 1, 2], [a, 5, 7], [-1, 0.5, 1, 3])":       {2, 2, 5, 7},
	"step([0, 1], [a, 5, 7], [-1, 0, 0.5, 1])":          {2, 5, 5, 7},
}

func TestValuesAndDerivatives(t *testing.T) {
	for expression, want := range values {
		t.Run(expression, func(t *testing.T) {
			model := libtest.Model(t, libtest.Statements(definitions, "let v = "+expression), nil)
			v, at := libtest.Last(model), ir.Values{model.Params[0].Value: {2}}
			libtest.Near(t, "the value", libtest.Evaluate(t, v, at), 1e-13, want...)
			if err := irtest.Check(v, at, 1e-6); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestRefusals(t *testing.T) {
	for statement, words := range map[string]string{
		"axis t = interval(0, 1, points = 1e12)":  "whole number from 2",
		"axis t = interval(0, 1, points = 1)":     "whole number from 2",
		"axis t = interval(1, 1, points = 5)":     "end above its start",
		"axis t = interval(0, a, points = 5)":     "constants and inputs only",
		"axis t = circle(-1, points = 5)":         "must be positive",
		"let v = where([1, 0], [1, 2, 3], 0)":     "shapes disagree",
		"let v = min([1, 0], [1, 2, 3])":          "shapes disagree",
		"let v = var(1)":                          "at least two",
		"let v = mean(cauchy(0, 1))":              "no mean",
		"let v = concat(m, 1)":                    "cannot join",
		"let v = concat(m, [[1, 2, 3]])":          "shapes disagree",
		"let v = dot(m, [1, 2])":                  "two lists",
		"let v = cumsum(x * y)":                   "one axis",
		"let v = diag(1)":                         "must be a matrix",
		"let v = cholesky([[1, 2], [2, 1]])":      "positive definite",
		"let v = cholesky([[1, 0], [0.5, 1]])":    "symmetric",
		"let v = solve(m, [1, 2, 3])":             "shapes disagree",
		"let v = interp([1, 0], [1, 2], 0.5)":     "rising order",
		"let v = step([0, 1], [1, 2, 3, 4], 0.5)": "a value for each",
	} {
		libtest.Refuses(t, libtest.Statements(definitions, statement), nil, words)
	}
}

func TestFunctionsOfAUnitsRows(t *testing.T) {
	for expression, want := range map[string][]float64{
		"[sum(time), mean(time), var(time), max(time), length(time)]": {9, 3, 7, 6, 3},
		"cumsum(time)":                     {1, 3, 9},
		"interp(time, time^2, time + 0.5)": {2.5, 8, 36},
		"step(time, [time, -time], 2)":     {2, -2},
		"dot([1, 2], [time, 1])":           {3, 4, 8},
	} {
		source := "unit by id {\n input time[]\n let v = " + expression + "\n observe y ~ normal(time, 1)\n}\n"
		unit, err := libtest.Model(t, source, nil).Unit(3)
		if err != nil {
			t.Fatal(err)
		}
		got := libtest.Evaluate(t, unit.Statements[len(unit.Statements)-1].Value, ir.Values{unit.Inputs[0].Value: {1, 2, 6}})
		libtest.Near(t, expression, got, 1e-14, want...)
	}
}

type measure struct{ mean *ir.Node }

func (measure) Describe() string { return "a measure" }

func (m measure) Mean() *ir.Node { return m.mean }

func TestAValueMaySupplyItsOwnMean(t *testing.T) {
	functions, g := maths.Functions(), ir.NewGraph()
	mean := functions[slices.IndexFunc(functions, func(f *ir.Function) bool { return f.Name == "mean" })]
	m := measure{g.Number(7)}
	if !mean.Params[0].Type.Accepts(m) || mean.Build(&ir.Call{Graph: g, Args: map[string][]ir.Value{"x": {m}}}) != m.mean {
		t.Error("mean does not ask the value")
	}
}

func TestAFaultyCallOfADefinitionInHbmIsOneError(t *testing.T) {
	_, err := libtest.Check(`unit { observe y ~ normal(tan("x"), 1) }`, nil)
	if all, _ := errors.AsType[syntax.Diagnostics](err); len(all) != 1 || all[0].Span.Text() != `tan("x")` {
		t.Errorf("got %v, want one error at the call", err)
	}
}
