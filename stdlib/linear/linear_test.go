package linear_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

const axes = `axis x = interval(1, 3, points = 5)
axis y = interval(0, 1, points = 2)
axis c = circle(4, points = 4)`

func TestOperatorsAreExactForTheInterpolant(t *testing.T) {
	root2, root3, pi2 := math.Sqrt2, math.Sqrt(3), math.Pi*math.Pi
	for expression, want := range map[string][]float64{
		"integral(x, x)":                             {4},
		"integral(x * y)":                            {2},
		"integral(x * y, x)":                         {0, 4},
		"integral(3, x)":                             {6},
		"integral(c)":                                {6},
		"cumint(x, x)":                               {0, 0.625, 1.5, 2.625, 4},
		"cumint(1, c)":                               {0, 1, 2, 3},
		"derivative(x^2, x)":                         {2.5, 3, 4, 5, 5.5},
		"derivative(c, c)":                           {-1, 1, 1, -1},
		"project(x, legendre(x, 4))":                 {2 * root2, root2 / root3, 0, 0},
		"project(y, cosine(y, 4))":                   {0.5, -2 * root2 / pi2, 0, -2 * root2 / (9 * pi2)},
		"project(y, fourier(y, 3))":                  {0.5, 0, -root2 / (2 * math.Pi)},
		"project(abs(c - 2), fourier(c, 3))":         {2, 8 * root2 / pi2, 0},
		"project(y, legendre(x, 2), legendre(y, 2))": {root2 / 2, root2 / (2 * root3), 0, 0},
		"project(y, legendre(y, 2), legendre(x, 2))": {root2 / 2, 0, root2 / (2 * root3), 0},
		"project([1, y], legendre(y, 2))":            {1, 0, 0.5, 0.5 / root3},
		"(legendre(x, 2) + 0)[x = 3]":                {1 / root2, root3 / root2},
		"project(y, cosine(y, 200))[200]":            {-2 * root2 / (199 * 199 * pi2)},
		"project(y, fourier(y, 201))[201]":           {-root2 / (200 * math.Pi)},
		"project(y, legendre(y, 200))[200]":          {0},
	} {
		model := libtest.Model(t, libtest.Statements(axes, "let v = "+expression), nil)
		libtest.Near(t, expression, libtest.Last(model).Fold(), 1e-12, want...)
	}
}

func TestRefusals(t *testing.T) {
	for expression, words := range map[string]string{
		"integral([1, 2])":                         "sum adds up a list",
		"legendre(x, 0)":                           "whole number",
		"legendre(x, 1e9)":                         "whole number",
		"project(x, legendre(x, 2), cosine(x, 2))": "one for each axis",
	} {
		libtest.Refuses(t, libtest.Statements(axes, "let v = "+expression), nil, words)
	}
}

// The mean of (f − θ)² is t + θ², so the coefficients are those of t²/2 + θ²t.
func TestMeanOfTheSquareIntegral(t *testing.T) {
	model := libtest.Model(t, libtest.Statements("axis t = interval(0, 1, points = 100)",
		"let v = project(cumint(t + 2^2, t), legendre(t, 3))"), nil)
	libtest.Near(t, "the mean", libtest.Last(model).Fold(), 1e-5, 13.0/6, 9/(4*math.Sqrt(3)), 1/(12*math.Sqrt(5)))
}

// At θ = 70 the term θ²t is 4900 times the rest, and must not leak into the quadratic coefficient.
func TestALargeLineStaysOutOfHigherCoefficients(t *testing.T) {
	model := libtest.Model(t, libtest.Statements("axis t = interval(0, 1, points = 100)",
		"let v = project(cumint(70^2, t), legendre(t, 5))[3:5]"), nil)
	libtest.Near(t, "the leak", libtest.Last(model).Fold(), 1e-11, 0, 0, 0)
}

func TestDerivativesAndTransposes(t *testing.T) {
	g, d, e := ir.NewGraph(), ir.NewDim("d", 4, ir.Grid), ir.NewDim("e", 2, ir.Grid)
	x, factors, factor := g.Leaf(ir.Parameter, "x", d), g.Leaf(ir.Parameter, "factors", d), g.Leaf(ir.Parameter, "factor")
	at := ir.Values{x: {1, -2, 0.5, 3}, factors: {9, 0.5, -1, 2}, factor: {0.5}}
	scanned := linear.Scan(x, factors, d)
	libtest.Near(t, "the scan", libtest.Evaluate(t, scanned, at), 0, 1, -1.5, 2, 7)
	_, backward := ir.Reverse(scanned, x, x)
	recursion := linear.NewRecursion("recursion", d, []int{2, 0, 3, 1}, []float64{2, 3, 4, 5},
		[]linear.Entry{{Row: 0, Col: 2, Weight: 0.5}, {Row: 3, Col: 0, Weight: -1}, {Row: 1, Col: 3, Weight: 2}, {Row: 1, Col: 2, Weight: 1}})
	libtest.Near(t, "the recursion", libtest.Evaluate(t, recursion.Of(x), at), 0, 3, 20, 2, 12)
	for i, out := range []*ir.Node{
		scanned, linear.Scan(x, factor, d), backward[0], recursion.Of(x),
		linear.NewSparse("map", d, e, []linear.Entry{{Row: 0, Col: 1, Weight: 2}, {Row: 0, Col: 1, Weight: 1}, {Row: 1, Col: 3, Weight: -1}}).Of(x),
	} {
		if err := irtest.Check(out, at, 1e-6); err != nil {
			t.Error(i, err)
		}
	}
}

func TestIntegralsAgreeOnAnyField(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		values := rapid.SliceOfN(rapid.Float64Range(-1, 1), 2, 40).Draw(r, "values")
		g := ir.NewGraph()
		axis := g.NewAxis(len(values), g.Number(-1), g.Number(rapid.Float64Range(0, 5).Draw(r, "end")), false)
		u := g.Constant(values, axis.Dim)
		if !floats.EqualApprox(linear.Cumint(u, axis).Fold()[len(values)-1:], linear.Integral(u, axis).Fold(), 1e-12) {
			r.Fatal("cumint does not end at the integral")
		}
	})
}
