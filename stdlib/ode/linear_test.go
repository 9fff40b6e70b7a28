package ode

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

func steps(n node) bool {
	for _, m := range ir.Sorted(n) {
		if _, ok := m.Op.(solver); ok {
			return true
		}
	}
	return false
}

func TestOralDoseIsArithmetic(t *testing.T) {
	times := []float64{0, 0.25, 2, 24, 100}
	for _, gap := range []float64{0, 1e-12, 1e-6, 1e-3, 1, 1e6} {
		b := newBench(t)
		ka := b.param(0.3 + gap)
		y := b.ode(oral(ka, b.param(0.3)), named{"initial": b.numbers(5, 0), "times": b.numbers(times...)})
		if steps(y) {
			t.Fatal("the solution takes steps")
		}
		y = y.Pick(y.Shape[0], 1)
		b.near("amount", y, each(times, func(t float64) float64 {
			return 5 * (0.3 + gap) * math.Exp(-0.3*t) * -math.Expm1(-(gap+1e-100)*t) / (gap + 1e-100)
		}), 1e-6, 0)
		if gap < 1e-9 {
			slope := slopes(ka, y)[0]
			b.near("slope", slope, each(times, func(t float64) float64 { return 5 * math.Exp(-0.3*t) * (t - 0.15*t*t) }), 1e-6, 0)
			b.near("curvature", slopes(ka, slope)[0], each(times, func(t float64) float64 { return 5 * math.Exp(-0.3*t) * (0.1*t*t*t - t*t) }), 1e-5, 1e-6)
		}
	}
}

// Random compartment models, with rates that often coincide, agree with a matrix exponential and with
// adaptive steps, in value and in two derivatives.
func TestCompartmentsMatchTheMatrixExponential(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		b, n := newBench(t), rapid.IntRange(1, 4).Draw(r, "states")
		rate := rapid.SampledFrom([]float64{0.1, 0.1, 0.1001, 0.5, 2})
		flows, dense := make([][]node, n), mat.NewDense(n+1, n+1, nil)
		for i := range flows {
			flows[i] = b.Zeros(ir.List(n)).Entries(ir.Shape{ir.List(n)})
		}
		for from := range n {
			for to := max(from-1, 0); to < n; to++ {
				if to != from && rapid.IntRange(0, 2).Draw(r, "absent") == 0 {
					continue
				}
				k := rate.Draw(r, "rate")
				p := b.param(k)
				flows[from][from] = flows[from][from].Sub(p)
				dense.Set(from, from, dense.At(from, from)-k)
				if to != from {
					flows[to][from] = p
					dense.Set(to, from, k)
				}
			}
		}
		infusion := float64(rapid.IntRange(0, 1).Draw(r, "infusion"))
		dense.Set(0, n, infusion)
		rates := func(_ node, y []node) node {
			sums := make([]node, n)
			for i := range sums {
				sums[i] = addProducts(b.Number(dense.At(i, n)), flows[i], y)
			}
			return list(sums...)
		}
		time, initial := rapid.SampledFrom([]float64{0.01, 1, 7}).Draw(r, "time"), []float64{3, 0, 1, 0}[:n:n]
		args := named{"initial": b.numbers(initial...), "times": b.Number(time)}

		var flow mat.Dense
		flow.Scale(time, dense)
		flow.Exp(mat.DenseCopyOf(&flow))
		want := mat.NewVecDense(n+1, nil)
		want.MulVec(&flow, mat.NewVecDense(n+1, append(initial, 1)))
		got, stepped := b.ode(rates, args), b.stepped(rates, args)
		b.near("closed form", got, want.RawVector().Data[:n], 1e-6, 1e-15)
		b.near("steps", stepped, want.RawVector().Data[:n], 2e-6, 3*depth*tolerance)
		gradient, curvature := b.derivatives(got)
		first, second := b.derivatives(stepped)
		b.near("gradient", gradient, b.evaluate(first), 2e-5, 1e-6)
		b.near("curvature", curvature, b.evaluate(second), 1e-4, 1e-4)
	})
}

func TestComplexRatesTakeSteps(t *testing.T) {
	b, times := newBench(t), []float64{1, 10}
	k := b.param(4)
	y := b.ode(func(_ node, y []node) node { return list(y[1], k.Neg().Mul(y[0])) }, named{"initial": b.numbers(1, 0), "times": b.numbers(times...)})
	y = y.Pick(y.Shape[0], 0)
	b.near("oscillator", y, each(times, func(t float64) float64 { return math.Cos(2 * t) }), 0, 2e-6)
	b.near("slope", slopes(k, y)[0], each(times, func(t float64) float64 { return -t * math.Sin(2*t) / 4 }), 0, 2e-5)
	b.at[k] = []float64{-4}
	b.near("saddle", y, each(times, func(t float64) float64 { return math.Cosh(2 * t) }), 1e-7, 0)
}

func (b *bench) ring(fast float64) func(node, []node) node {
	first, second, third := b.param(fast), b.param(0.7), b.param(0.2)
	return func(t node, y []node) node {
		a, c, d := first.Mul(y[0]), second.Mul(y[1]), third.Mul(y[2])
		return list(d.Sub(a).Add(t.Less(b.Number(3))), a.Sub(c), c.Sub(d.Times(1.5)))
	}
}

func TestLongerLoopsTakeTheMatrixExponential(t *testing.T) {
	for _, fast := range []float64{1, 1e7} {
		b := newBench(t)
		rates := b.ring(fast)
		args := named{"initial": b.numbers(1, 0, 0), "times": b.numbers(0, 1, 4, 20), "jumps": b.numbers(2, 0, 0), "jump_times": b.param(2)}
		got, want := b.ode(rates, args), b.stepped(rates, args)
		if steps(got) {
			t.Fatal("the solution takes steps")
		}
		gradient, curvature := b.derivatives(got)
		first, second := b.derivatives(want)
		b.near("value", got, b.evaluate(want), 2e-6, 0)
		b.near("gradient", gradient, b.evaluate(first), 1e-5, 1e-10)
		b.near("curvature", curvature, b.evaluate(second), 1e-4, 1e-10)
		for _, n := range []node{got, gradient} {
			if err := irtest.Check(n, b.at, 1e-6); err != nil {
				t.Error(err)
			}
		}
		for _, bad := range []float64{math.NaN(), math.Inf(1)} {
			b.at[b.params[0]] = []float64{bad}
			b.near("a bad rate", got.Sum(got.Shape...), []float64{math.NaN()}, 0, 0)
		}
	}
}

// twoCompartments has oral doses on some of a unit's rows.
func (b *bench) twoCompartments(rows int) (y node, latents []node) {
	d := ir.NewDim("rows", rows, ir.Rows)
	times, amounts := make([]float64, rows), make([]float64, rows)
	for i := range times {
		if times[i] = 4 * float64(i); i%3 == 0 {
			amounts[i] = 100
		}
	}
	time, amount := b.leaf(ir.Covariate, times, d), b.leaf(ir.Covariate, amounts, d)
	ka, ke, out, back, zero := b.param(1.2), b.param(0.2), b.param(0.3), b.param(0.1), b.Number(0)
	y = b.ode(func(_ node, y []node) node {
		exchange := out.Mul(y[1]).Sub(back.Mul(y[2]))
		return list(ka.Neg().Mul(y[0]), ka.Mul(y[0]).Sub(ke.Mul(y[1])).Sub(exchange), exchange)
	}, named{"initial": b.numbers(0, 0, 0), "times": time, "jumps": list(amount, zero, zero), "jump_times": time})
	return y.Pick(ir.List(3), 1), []node{ka, ke, out, back}
}

func TestRepeatedDosesKeepThePromises(t *testing.T) {
	for _, rows := range []int{7, 40} {
		b := newBench(t)
		y, _ := b.twoCompartments(rows)
		if err := irtest.Check(y, b.at, 1e-5); err != nil {
			t.Error(err)
		}
	}
}
