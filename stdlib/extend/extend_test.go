package extend_test

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/stdlib"
	"github.com/hbm-lang/hbm/stdlib/extend"
	"github.com/hbm-lang/hbm/stdlib/extend/extendtest"
)

// energy is Σ (u − level)², over the entries of u.
func energy() extend.Operator {
	return extend.Operator{
		Name: "energy", Args: []string{"u", "level"}, Doc: "A sum of squares.",
		Example: "param a ~ normal(0, 1)\naxis t = interval(0, 1, points = 5)\nunit {\n observe y ~ normal(energy([a, 2] * t, 0.3), 1)\n}",
		Shape:   func([]ir.Shape) (ir.Shape, error) { return nil, nil },
		Eval: func(out []float64, args []extend.Array) error {
			for _, u := range args[0].Data {
				out[0] += (u - args[1].Data[0]) * (u - args[1].Data[0])
			}
			return nil
		},
	}
}

// energyDerivative gives the tangent or the adjoint, times factor.
func energyDerivative(adjoint bool, factor float64) extend.Derivative {
	return func(out []float64, args []extend.Array, arg int, v []float64) error {
		for i, u := range args[0].Data {
			slope := factor * 2 * (u - args[1].Data[0])
			if arg == 1 {
				i, slope = 0, -slope
			}
			if adjoint {
				out[i] += slope * v[0]
			} else {
				out[0] += slope * v[i]
			}
		}
		return nil
	}
}

func pointwise(f func(float64) float64) extend.Operator {
	return extend.Operator{Name: "f", Args: []string{"x"}, Eval: func(out []float64, args []extend.Array) error {
		out[0] = f(args[0].Data[0])
		return nil
	}}
}

func apply(o extend.Operator, args ...*ir.Node) *ir.Node {
	call := &ir.Call{Graph: args[0].Graph, Args: map[string][]ir.Value{}}
	for i, arg := range args {
		call.Args[o.Args[i]] = []ir.Value{arg}
	}
	return o.Function().Build(call).(*ir.Node)
}

func TestConformanceTellsRightFromWrong(t *testing.T) {
	for _, c := range []struct {
		tangent, adjoint extend.Derivative
		fault            string
	}{
		{nil, nil, "<nil>"},
		{energyDerivative(false, 1), nil, "<nil>"},
		{nil, energyDerivative(true, 1), "<nil>"},
		{energyDerivative(false, 1), energyDerivative(true, 1), "<nil>"},
		{energyDerivative(false, 1.01), nil, "the derivative in level"},
		{nil, energyDerivative(true, 1.01), "the derivative in u"},
		{energyDerivative(false, 1), energyDerivative(true, 1.01), "the transpose in u"},
	} {
		o := energy()
		o.Tangent, o.Adjoint = c.tangent, c.adjoint
		if err := extendtest.Conforms(o.Function(), stdlib.Library(), 1e-6); !strings.Contains(fmt.Sprint(err), c.fault) {
			t.Errorf("got %v, want %s", err, c.fault)
		}
	}
	o, calls := energy(), 0.0
	o.Eval = func(out []float64, _ []extend.Array) error { calls++; out[0] = calls; return nil }
	if err := extendtest.Conforms(o.Function(), stdlib.Library(), 1e-6); !strings.Contains(fmt.Sprint(err), "lane") {
		t.Errorf("an operator with a memory gives %v", err)
	}
}

func TestDifferencesSuitAnyScale(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		size := math.Pow(10, rapid.Float64Range(-30, 30).Draw(t, "exponent"))
		for _, c := range []struct {
			f         func(float64) float64
			at, slope float64
		}{
			{math.Sqrt, size, 0.5 / math.Sqrt(size)},         // a quantity in any units
			{math.Exp, min(size, 1), math.Exp(min(size, 1))}, // one that is merely near 0
			{math.Exp, 0, 1},
			{func(x float64) float64 { return math.Sqrt(x) * math.Sqrt(x) }, 0, 1}, // the edge of the domain
		} {
			x := ir.NewGraph().Leaf(ir.Parameter, "x")
			_, gradient := ir.Gradient(apply(pointwise(c.f), x), x)
			if got, err := (ir.Values{x: {c.at}}).Evaluate(gradient[0], 1); err != nil || !(math.Abs(got[0]/c.slope-1) < 1e-7) {
				t.Fatalf("the slope at %g is %v (%v), and should be %g", c.at, got, err, c.slope)
			}
		}
	})
}

func TestSecondDerivatives(t *testing.T) {
	g, entry := ir.NewGraph(), ir.List(3)
	u, across := g.Leaf(ir.Parameter, "u", entry), ir.NewDim("across", 3, ir.Direction)
	_, gradient := ir.Gradient(apply(energy(), u, u.Pick(entry, 0)), u)
	_, hessian := ir.Forward(ir.Substitution{u: g.Identity(entry, across)}, gradient[0])
	got, err := ir.Values{u: {0.3, -1, 2}}.Evaluate(hessian[0], 1)
	must(t, err)
	for i, want := range []float64{4, -2, -2, -2, 2, 0, -2, 0, 2} {
		if !(math.Abs(got[i]-want) < 1e-4) {
			t.Fatalf("the Hessian is %v", got)
		}
	}
}

func TestGradientThroughAFieldTakesOneDifference(t *testing.T) {
	var calls atomic.Int64
	o := energy()
	eval := o.Eval
	o.Eval = func(out []float64, args []extend.Array) error { calls.Add(1); return eval(out, args) }
	g := ir.NewGraph()
	a := g.Leaf(ir.Parameter, "a")
	_, gradient := ir.Gradient(apply(o, g.Tabulate(ir.List(100), func(i int) float64 { return float64(i) }).Mul(a), g.Number(0)), a)
	got, err := ir.Values{a: {2}}.Evaluate(gradient[0], 1)
	if want := 4.0 * 99 * 100 * 199 / 6; err != nil || math.Abs(got[0]/want-1) > 1e-9 || calls.Load() != 2 {
		t.Errorf("got %v, %v in %d calls; want %g in 2", got, err, calls.Load(), want)
	}
}

func run(t *testing.T, text string, operators ...extend.Operator) (*result.Run, error) {
	library := stdlib.Library()
	for _, o := range operators {
		library = library.With(o.Function())
	}
	model, err := hbm.Parse("m.hbm", []byte(text), hbm.Config{Library: library})
	if err != nil {
		return nil, err
	}
	return model.Run(t.Context(), hbm.Options{})
}

func TestFailuresBecomeErrors(t *testing.T) {
	const model = "param a ~ normal(0, 1)\nunit {\n latent e ~ normal(0, 1)\n observe y ~ normal(f(a + e), 1)\n}\ndata simulate(units = 9) at a = 0"
	refusing, misshapen := pointwise(nil), pointwise(math.Sin)
	refusing.Eval = func([]float64, []extend.Array) error { return errors.New("no licence") }
	misshapen.Shape = func(args []ir.Shape) (ir.Shape, error) { return args[1], nil }
	for want, o := range map[string]extend.Operator{
		"f: panic: boom, for the arguments [":     pointwise(func(float64) float64 { panic("boom") }),
		"f: no licence":                           refusing,
		"m.hbm:4:21: f: panic: runtime error":     misshapen,
		"y: f gave a value that is not finite":    pointwise(math.Log),
		"an operator needs Eval and at least one": {Name: "f", Args: []string{"x"}},
	} {
		if _, err := run(t, model, o); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAnErrorWhileSamplingEndsTheRun(t *testing.T) {
	const model = "param a[4] ~ normal(0, 1)\nunit {\n observe y ~ normal(f(a), 1)\n}\ndata simulate(units = 9) at a = [0, 0, 0, 0]"
	var calls, fatal atomic.Int64
	o := pointwise(func(x float64) float64 {
		if calls.Add(1) == fatal.Load() {
			panic("boom")
		}
		return x
	})
	_, err := run(t, model, o)
	must(t, err)
	fatal.Store(calls.Swap(0) / 2)
	if _, err := run(t, model, o); !strings.Contains(fmt.Sprint(err), "boom") {
		t.Errorf("got %v", err)
	}
}

// Each model is fitted with its operator written in hbm, and in Go.
func TestPosteriorsMatchThoseOfHbm(t *testing.T) {
	const definitions = "fn f(x) = tanh(x)\nfn energy(u, level) = length(u) * mean((u - level)^2)\n"
	for name, unit := range map[string]string{
		"explicit":      "unit {\n observe y ~ normal(energy([1, 2] * a, f(a)), 0.3)\n}\ndata simulate(units = 30) at a = 1",
		"one latent":    "unit {\n latent e ~ normal(0, 0.5)\n observe y ~ normal(f(a * [1, 0.5] + e), 0.3)\n}\ndata simulate(units = 30) at a = 1",
		"many latents":  "unit {\n latent e[8] ~ normal(0, 0.3)\n observe y ~ normal(f(energy(e, a) / 20), 0.1)\n}\ndata simulate(units = 30) at a = 1",
		"rows":          "unit by id {\n input x[]\n observe y ~ normal(energy([a, x], 0), 0.3)\n}\ndata simulate(units = 8, rows = 4) at a = 1, x ~ uniform(0, 1)",
		"inside an ode": "fn rates(t, y) = -a * f(y)\nunit {\n observe y ~ normal(ode(rates, [1], [0.5])[1], 0.05)\n}\ndata simulate(units = 30) at a = 1",
	} {
		t.Run(name, func(t *testing.T) {
			model := "param a ~ uniform(0.2, 3)\n" + unit
			inHbm, err := run(t, definitions+model)
			must(t, err)
			inGo, err := run(t, model, energy(), pointwise(math.Tanh))
			must(t, err)
			want, got := inHbm.Results[0].(*result.Posterior).Summary["a"], inGo.Results[0].(*result.Posterior).Summary["a"]
			if math.Abs(float64((got.Mean-want.Mean)/want.SD)) > 0.05 || math.Abs(float64(got.SD/want.SD-1)) > 0.02 {
				t.Errorf("got %+v, want %+v", got, want)
			}
		})
	}
}
