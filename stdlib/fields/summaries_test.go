package fields

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

func TestSmoothDampsAWave(t *testing.T) {
	for _, periodic := range []bool{false, true} {
		for _, n := range []int{60, 400} {
			for _, width := range []float64{0.2, 0.5, 30} {
				b := newBench(t)
				x := b.NewAxis(n, b.Number(0), b.Number(2*math.Pi), periodic)
				wave, step := x.Node().Times(3).Cos(), 2*math.Pi/float64(x.Cells())
				gain := math.Exp(-4.5*width*width) * math.Pow(math.Sin(1.5*step)/(1.5*step), 2)
				errors := b.eval(b.node("smooth", wave.Plus(1), x, b.param(width)).Sub(wave.Times(gain).Plus(1)))
				b.near(fmt.Sprint("the error at ", periodic, n, width), floats.Norm(errors, math.Inf(1)), 0, 1e-12)
			}
		}
	}
}

func TestNarrowSmoothingOfAKink(t *testing.T) {
	b := newBench(t)
	x, width := b.interval(2, 21), b.param(0.03)
	u := b.node("smooth", x.Node().Plus(-1).Abs(), width)
	b.near("E|width·Z|", b.eval(u)[10], 0.03*math.Sqrt(2/math.Pi), 1e-13)
	b.check(u, 1e-5)
}

func TestSmoothKeepsIntegrals(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		b := newBench(t)
		x, y := b.interval(1, rapid.IntRange(2, 130).Draw(r, "nx")), b.circle(2, rapid.IntRange(2, 20).Draw(r, "ny"))
		u := b.Constant(normals(x.Dim.Len*y.Dim.Len), x.Dim, y.Dim)
		smoothed := b.node("smooth", u, b.Number(rapid.Float64Range(1e-4, 3).Draw(r, "width")))
		b.near("the change", b.eval(linear.Integral(smoothed.Sub(u), x, y))[0], 0, 1e-12)
	})
}

func TestAutocovariance(t *testing.T) {
	b := newBench(t)
	series, rows := []float64{1, 3, 2, 6}, ir.NewDim("rows", 4, ir.Rows)
	ring, line := b.circle(2*math.Pi, 20), b.interval(4, 5)
	step := math.Pi / 10
	for name, c := range map[string]struct {
		u, lags *ir.Node
		want    []float64
	}{
		"list":         {b.list(series...), b.list(0, 1, 2, 3), []float64{3.5, -0.75, 0.5, -1.5}},
		"rows":         {b.Constant(series, rows), b.list(1, 9), []float64{-0.75, 0}},
		"matrix":       {b.list(series...).Mul(b.Constant([]float64{1, 2}, ir.NestedList(1, 2))), b.Number(1), []float64{-0.75, -3}},
		"varying lag":  {b.list(series...), b.leaf(ir.Covariate, []float64{2}), []float64{0.5}},
		"circle":       {ring.Node().Sin().Plus(3), b.list(0, 3*step, step/2), []float64{0.5, math.Cos(3*step) / 2, (1 + math.Cos(step)) / 4}},
		"interval":     {line.Node(), b.list(0, 1, 4), []float64{1.5, 0.5, 0}},
		"two axes":     {ring.Node().Sin().Expand(line.Dim), b.Number(0), []float64{0.5}},
		"vector field": {ring.Node().Sin().Mul(b.list(1, 2)), b.list(0, math.Pi), []float64{0.5, -0.5, 2, -2}},
	} {
		if got := b.eval(b.node("autocovariance", c.u, c.lags)); !floats.EqualApprox(got, c.want, 1e-12) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
	b.check(b.node("autocovariance", b.leaf(ir.Noise, normals(5), line.Dim), b.list(0.5, 2).Mul(b.param(0.9))), 1e-6)
}

func TestBadArgumentsAreNamed(t *testing.T) {
	b := newBench(t)
	x, ring, one := b.interval(1, 9), b.circle(2*math.Pi, 8), b.Number(1)
	flat := spectrumOf(func(*ir.Node) *ir.Node { return one })
	for want, build := range map[string]func(){
		"smoothness must be from":  func() { b.call("matern", x, b.Number(0), one, one) },
		"length must be positive":  func() { b.call("squared_exponential", x, b.Number(-1), one) },
		"sd must not be negative":  func() { b.call("matern", x, one, one, b.Number(-1)) },
		"given twice":              func() { b.call("matern", x, x, one, one, one) },
		"at most 3 axes":           func() { b.call("matern", x, ring, b.interval(1, 2), b.interval(1, 2), one, one, one) },
		"the limit is":             func() { b.call("matern", b.interval(1, 1e5), b.interval(1, 1e5), one, one, one) },
		"too unequal":              func() { b.call("matern", b.interval(1e-9, 500), b.interval(1, 500), one, one, one) },
		"cannot be mixed":          func() { b.call("matern", ring, b.list(1, 2), one, one, one) },
		"shapes disagree":          func() { b.call("matern", b.list(1, 2, 3), b.list(1, 2), one, one, one) },
		"same at all points":       func() { b.call("matern", x, one, x.Node().Plus(1), one) },
		"hurst must lie":           func() { b.call("fractional_brownian", x, one) },
		"needs an interval":        func() { b.call("fractional_brownian", ring, b.Number(0.5)) },
		"alpha must be from":       func() { b.call("riemann_liouville", x, b.Number(0), one) },
		"at most 4097 points":      func() { b.call("riemann_liouville", b.interval(1, 1e6), one, one) },
		"needs circles":            func() { b.call("gaussian_field", x, flat) },
		"spectrum must not be":     func() { b.call("gaussian_field", ring, spectrumOf((*ir.Node).Neg)) },
		"shift must be positive":   func() { b.call("lognormal_field", ring, flat, b.Number(0)) },
		"no mode lies in the band": func() { b.call("band_powers", ring.Node(), b.list(1.2, 1.4)) },
		"edges must increase":      func() { b.call("band_powers", ring.Node(), b.list(2, 1)) },
		"must be a field":          func() { b.call("band_powers", b.list(1, 2), b.list(1, 2)) },
		"whole numbers":            func() { b.call("autocovariance", b.list(1, 2), b.Number(0.5)) },
		"at most the length":       func() { b.call("autocovariance", x.Node(), b.Number(2)) },
		"has no axis":              func() { b.call("smooth", x.Node(), ring, one) },
	} {
		if err := ir.Try(build); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want an error with %q", err, want)
		}
	}
}
