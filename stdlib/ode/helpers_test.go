package ode

import (
	"flag"
	"math"
	"testing"

	"github.com/hbm-lang/hbm/ir"
)

func init() { _ = flag.Set("rapid.seed", "1") }

type (
	node  = *ir.Node
	named = map[string]node
)

// bench is a graph with values for its leaves.
type bench struct {
	*ir.Graph
	tb     testing.TB
	at     ir.Values
	params []node
}

func newBench(tb testing.TB) *bench { return &bench{Graph: ir.NewGraph(), tb: tb, at: ir.Values{}} }

func (b *bench) leaf(role ir.Role, values []float64, dims ...*ir.Dim) node {
	n := b.Leaf(role, "leaf", dims...)
	b.at[n] = values
	return n
}

func (b *bench) param(value float64) node {
	b.params = append(b.params, b.leaf(ir.Parameter, []float64{value}))
	return b.params[len(b.params)-1]
}

func (b *bench) numbers(values ...float64) node { return b.Constant(values, ir.List(len(values))) }

func list(entries ...node) node { return ir.Stack(ir.List(len(entries)), entries...) }

// function makes a function of the time and the entries of the state.
func function(f func(t node, y []node) node) *ir.Func {
	return &ir.Func{Name: "rates", Call: func(args ...ir.Value) ir.Value {
		y := args[1].(node)
		return f(args[0].(node), y.Entries(y.Shape))
	}}
}

func (b *bench) call(args named) *ir.Call {
	c := &ir.Call{Graph: b.Graph, Args: map[string][]ir.Value{"start": {b.Number(0)}}}
	for name, arg := range args {
		c.Args[name] = []ir.Value{arg}
	}
	return c
}

func (b *bench) ode(rates func(t node, y []node) node, args named) node {
	c := b.call(args)
	c.Args["rates"] = []ir.Value{function(rates)}
	return buildODE(c).(node)
}

// stepped solves with adaptive steps, by hiding that the rates are linear.
func (b *bench) stepped(rates func(t node, y []node) node, args named) node {
	return b.ode(func(t node, y []node) node { return rates(t, y).Max(b.Number(math.Inf(-1))) }, args)
}

func (b *bench) evaluate(n node) []float64 {
	b.tb.Helper()
	values := ir.Values{}
	for leaf, v := range b.at {
		values[leaf] = v
	}
	result, err := values.Evaluate(n, 1)
	if err != nil {
		b.tb.Fatal(err)
	}
	return result
}

// near requires each entry within a relative tolerance, or within floor.
func (b *bench) near(what string, got node, want []float64, tolerance, floor float64) {
	b.tb.Helper()
	values := b.evaluate(got)
	if len(values) != len(want) {
		b.tb.Fatalf("%s has %d entries, want %d", what, len(values), len(want))
	}
	for i, v := range values {
		if !(math.Abs(v-want[i]) <= tolerance*math.Abs(want[i])+floor) && !(math.IsNaN(v) && math.IsNaN(want[i])) {
			b.tb.Errorf("%s: entry %d is %.10g, want %.10g", what, i, v, want[i])
		}
	}
}

// derivatives returns the gradient of a weighted sum of n in all parameters, and the Hessian times a vector.
func (b *bench) derivatives(n node) (gradient, curvature node) {
	params, weights := b.params, make([]float64, n.Shape.Size())
	for i := range weights {
		weights[i] = 1 + math.Sin(float64(i))/2
	}
	_, gradients := ir.Gradient(ir.Contract(n, b.Constant(weights, n.Shape...), n.Shape...), params...)
	seeds := ir.Substitution{}
	for i, p := range params {
		seeds[p] = b.Number(1 / float64(i+1))
	}
	_, second := ir.Forward(seeds, gradients...)
	return list(gradients...), list(second...)
}

func (b *bench) predators() func(node, []node) node {
	birth, predation, death, conversion := b.param(0.55), b.param(0.028), b.param(0.8), b.param(0.024)
	return func(_ node, y []node) node {
		return list(birth.Sub(predation.Mul(y[1])).Mul(y[0]), conversion.Mul(y[0]).Sub(death).Mul(y[1]))
	}
}

func robertson(a, b, c node) func(node, []node) node {
	return func(_ node, y []node) node {
		first, second := a.Mul(y[0]).Sub(b.Mul(y[1]).Mul(y[2])), c.Mul(y[1].Square())
		return list(first.Neg(), first.Sub(second), second)
	}
}

func oral(ka, ke node) func(node, []node) node {
	return func(_ node, y []node) node { return list(ka.Neg().Mul(y[0]), ka.Mul(y[0]).Sub(ke.Mul(y[1]))) }
}
