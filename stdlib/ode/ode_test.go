package ode

import (
	"math"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

func each(times []float64, f func(t float64) float64) []float64 {
	values := make([]float64, len(times))
	for i, t := range times {
		values[i] = f(t)
	}
	return values
}

func TestLogisticGrowthAtAnyScale(t *testing.T) {
	times := []float64{7, 2, 1, 30, 2, 1.5}
	for _, scale := range []float64{1, 1e-9, 1e12} {
		b := newBench(t)
		r := b.param(0.8)
		y := b.ode(func(_ node, y []node) node { return r.Mul(y[0]).Mul(y[0].Times(-1 / scale).Plus(1)) },
			named{"initial": b.Number(0.01 * scale), "times": b.numbers(times...), "start": b.Number(1)})
		exact := func(t float64) float64 { return 1 / (1 + 99*math.Exp(-0.8*(t-1))) }
		b.near("value", y.Times(1/scale), each(times, exact), 1e-6, 0)
		slope := slopes(r, y)[0]
		b.near("slope", slope.Times(1/scale), each(times, func(t float64) float64 { return (t - 1) * exact(t) * (1 - exact(t)) }), 1e-5, 1e-6)
		b.near("curvature", slopes(r, slope)[0].Times(1/scale), each(times, func(t float64) float64 {
			return (t - 1) * (t - 1) * exact(t) * (1 - exact(t)) * (1 - 2*exact(t))
		}), 1e-5, 1e-5)
	}
}

func TestSmallStateBesideALargeOne(t *testing.T) {
	b, times := newBench(t), []float64{3, 10}
	y := b.ode(func(t node, _ []node) node { return list(b.Number(1), t.Times(20).Cos().Times(20e-9)) },
		named{"initial": b.numbers(1000, 0), "times": b.numbers(times...)})
	b.near("small state", y.Pick(y.Shape[0], 1), each(times, func(t float64) float64 { return 1e-9 * math.Sin(20*t) }), 1e-6, 0)
}

func TestPredatorsKeepTheirInvariant(t *testing.T) {
	b := newBench(t)
	y := b.ode(b.predators(), named{"initial": list(b.param(34), b.param(6)), "times": b.numbers(0, 3, 7, 20)})
	hare, lynx := y.Pick(y.Shape[0], 0), y.Pick(y.Shape[0], 1)
	invariant := hare.Times(0.024).Sub(hare.Log().Times(0.8)).Add(lynx.Times(0.028)).Sub(lynx.Log().Times(0.55))
	want := 34*0.024 - 0.8*math.Log(34) + 6*0.028 - 0.55*math.Log(6)
	b.near("invariant", invariant, []float64{want, want, want, want}, 1e-6, 0)
	if err := irtest.Check(y, b.at, 1e-4); err != nil {
		t.Error(err)
	}
}

func TestPopulationComesBackFromATrace(t *testing.T) {
	b := newBench(t)
	y := b.ode(func(t node, y []node) node { return t.Plus(-10).Mul(y[0]).Times(2) }, named{"initial": b.Number(1), "times": b.numbers(10, 20)})
	b.near("population", y, []float64{math.Exp(-100), 1}, 1e-5, 0)
}

// The references are from Mazzia and Magherini, "Test Set for Initial Value Problem Solvers".
func TestStiffProblems(t *testing.T) {
	b := newBench(t)
	y := b.ode(robertson(b.param(0.04), b.param(1e4), b.param(3e7)), named{"initial": b.numbers(1, 0, 0), "times": b.Number(1e11)})
	b.near("Robertson", y, []float64{0.2083340149701255e-7, 0.8333360770334713e-13, 0.9999999791665050}, 2e-5, 0)

	y = b.ode(func(_ node, y []node) node {
		return list(y[1], y[0].Square().Neg().Plus(1).Mul(y[1]).Sub(y[0]).Times(1e6))
	}, named{"initial": b.numbers(2, 0), "times": b.Number(2)})
	b.near("van der Pol", y, []float64{1.706167732170483, -0.8928097010247975}, 2e-6, 0)
}

func TestStiffDerivatives(t *testing.T) {
	b := newBench(t)
	rate, speed, end := b.param(1e6), b.param(2), b.param(3)
	y := b.ode(func(t node, y []node) node {
		angle := speed.Mul(t)
		return rate.Mul(angle.Sin().Sub(y[0])).Add(speed.Mul(angle.Cos()))
	}, named{"initial": b.Number(0), "times": end})
	value, gradient := ir.Gradient(y, speed, end, rate)
	b.near("sin(speed·end)", list(value, gradient[0], gradient[1], gradient[2]),
		[]float64{math.Sin(6), 3 * math.Cos(6), 2 * math.Cos(6), 0}, 2e-5, 1e-10)
}

func TestMethodsHaveTheirOrder(t *testing.T) {
	g := ir.NewGraph()
	s := &system{t: g.Leaf(ir.Bound, "t"), y: g.BoundScalars("y", 1)}
	// y = 1/(1 + t²) solves y′ = −2ty².
	s.region, _ = ir.Enclose([]node{s.t, s.y[0]}, []node{s.t.Mul(s.y[0].Square()).Times(-2)})
	for order, step := range map[float64]func(node) trial{8: s.explicitStep, 4: s.stiffStep} {
		miss := func(steps int) float64 {
			h, y := 2/float64(steps), g.Number(1)
			next := step(g.Number(h)).next[0]
			for i := range steps {
				y = ir.Substitution{s.t: g.Number(float64(i) * h), s.y[0]: y}.Of(next)
			}
			return math.Abs(y.Fold()[0] - 0.2)
		}
		if got := math.Log2(miss(64/int(order)) / miss(128/int(order))); got < order-0.5 {
			t.Errorf("the method of order %v converges at order %.2f", order, got)
		}
	}
}

func TestBriefInfusionIsNotMissed(t *testing.T) {
	b := newBench(t)
	k, from, length := b.param(0.1), b.param(40), b.param(0.01)
	rates := func(t node, y []node) node {
		return ir.Select(from.LessEqual(t).Mul(t.Sub(from).Less(length)), b.Number(100), b.Number(0)).Sub(k.Mul(y[0]))
	}
	args := named{"initial": b.Number(0), "times": b.numbers(10, 50)}
	after := k.Mul(length).Expm1().Times(100).Div(k).Mul(k.Mul(from.Plus(-50)).Exp())
	want := list(b.Number(0), after)
	gradient, curvature := b.derivatives(want)
	for name, got := range map[string]node{"exact": b.ode(rates, args), "stepped": b.stepped(rates, args)} {
		first, second := b.derivatives(got)
		b.near(name, got, b.evaluate(want), 1e-6, 0)
		b.near(name+" gradient", first, b.evaluate(gradient), 1e-5, 0)
		b.near(name+" curvature", second, b.evaluate(curvature), 1e-4, 0)
	}
}

// Many doses, a lag, an infusion and a change of rate, where the closed form and the steps share no code.
func TestEventsInAnyOrder(t *testing.T) {
	b, rows := newBench(t), ir.NewDim("rows", 8, ir.Rows)
	time := b.leaf(ir.Covariate, []float64{9, 1, 12, 12, 30, 13, 1, 5}, rows)
	amount := b.leaf(ir.Covariate, []float64{10, 0, 0, 5, 7, 0, 20, 0}, rows)
	ke, out, back, change, lag := b.param(0.2), b.param(0.3), b.param(0.1), b.param(7), b.param(0.25)
	rates := func(t node, y []node) node {
		exchange, infusion := out.Mul(y[0]).Sub(back.Mul(y[1])), b.Number(-3).Less(t).Mul(t.Less(change.Times(2)))
		return list(infusion.Sub(exchange).Sub(ke.Mul(change.Less(t).Plus(1)).Mul(y[0])), exchange.Add(b.Number(1e30).Less(t)))
	}
	start := b.param(0.5)
	for _, jumpTimes := range []node{time, time.Add(lag)} {
		args := named{"initial": list(ke, b.Number(2)), "start": start, "times": time, "jumps": list(amount.Mul(back), b.Number(0)), "jump_times": jumpTimes}
		got, want := b.ode(rates, args), b.stepped(rates, args)
		gradient, curvature := b.derivatives(got)
		first, second := b.derivatives(want)
		b.near("value", got, b.evaluate(want), 1e-6, 0)
		b.near("gradient", gradient, b.evaluate(first), 1e-5, 0)
		b.near("curvature", curvature, b.evaluate(second), 1e-4, 0)
	}
}

func TestPeriodicPulsesWithoutBreaks(t *testing.T) {
	b := newBench(t)
	y := b.ode(func(t node, _ []node) node {
		return t.Plus(-5).Sub(t.Plus(-5).Times(1.0 / 24).Floor().Times(24)).Less(b.Number(0.5))
	},
		named{"initial": b.Number(0), "times": b.Number(240)})
	b.near("ten pulses", y, []float64{5}, 1e-4, 0)
}

func TestDosesDownTheRows(t *testing.T) {
	b, rows := newBench(t), ir.NewDim("rows", 6, ir.Rows)
	time := b.leaf(ir.Covariate, []float64{0, 1, 12, 12, 30, 13}, rows)
	amount := b.leaf(ir.Covariate, []float64{100, 0, 50, 0, 0, 0}, rows)
	k, fraction, lag := b.param(0.2), b.param(0.7), b.param(0.5)
	rates := func(_ node, y []node) node { return k.Neg().Mul(y[0]) }
	for _, delay := range []node{b.Number(0), lag} {
		args := named{"initial": b.Number(0), "times": time, "jumps": amount.Mul(fraction), "jump_times": time.Add(delay)}
		response := func(at float64) node {
			since := time.Plus(-at).Sub(delay)
			return ir.Select(since.Less(b.Number(0)), b.Number(0), since.Mul(k).Neg().Exp())
		}
		want := response(0).Times(100).Add(response(12).Times(50)).Mul(fraction)
		gradient, curvature := b.derivatives(want)
		for name, got := range map[string]node{"exact": b.ode(rates, args), "stepped": b.stepped(rates, args)} {
			first, second := b.derivatives(got)
			b.near(name, got, b.evaluate(want), 1e-6, 0)
			b.near(name+" gradient", first, b.evaluate(gradient), 1e-5, 0)
			b.near(name+" curvature", second, b.evaluate(curvature), 1e-4, 0)
		}
	}
}

func TestFailingLanesLeaveTheOthers(t *testing.T) {
	b, nan := newBench(t), math.NaN()
	start, times := b.param(0), b.param(0)
	k := b.param(0)
	y := b.ode(func(_ node, y []node) node { return k.Mul(y[0].Square()) },
		named{"initial": b.Number(1), "start": start, "times": list(b.Number(0.5), times)})
	lanes := ir.NewDim("lanes", 7, ir.Sample)
	y = ir.Substitution{
		k:     b.Constant([]float64{1, nan, -1, math.Inf(1), -1e12, -1, -1}, lanes),
		times: b.Constant([]float64{2, 2, 3, 2, 1, -1, math.Inf(1)}, lanes),
	}.Of(y)
	b.near("lanes", y, []float64{2, nan, 2.0 / 3, nan, 2e-12, 2.0 / 3, 2.0 / 3, nan, nan, 0.25, nan, 1e-12, nan, nan}, 1e-5, 1e-14)
}

func TestBadArguments(t *testing.T) {
	b := newBench(t)
	one, pair, rows := b.Number(1), b.numbers(1, 2), b.leaf(ir.Covariate, nil, ir.NewDim("rows", 3, ir.Rows))
	for message, args := range map[string]named{
		"before its start":         {"initial": pair, "times": b.Number(-1)},
		"a jump of ode is before":  {"initial": pair, "times": one, "jumps": pair, "jump_times": b.Number(-1)},
		"but initial is a list of": {"initial": b.numbers(1, 2, 3), "times": one},
		"go together":              {"initial": pair, "times": one, "jumps": pair},
		"an entry for each state":  {"initial": pair, "times": one, "jumps": one, "jump_times": one},
		"cannot run over rows":     {"initial": list(rows, one), "times": rows},
		"the limit is 100":         {"initial": b.Zeros(ir.List(101)), "times": one},
	} {
		if err := ir.Try(func() { b.ode(oral(one, one), args) }); err == nil || !strings.Contains(err.Error(), message) {
			t.Errorf("got %v, want %q", err, message)
		}
	}
}
