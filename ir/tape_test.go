package ir_test

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
)

// randomArrays grows a pool of lists of three from a and b, with every kind of op that a tape treats apart.
func randomArrays(r *rapid.T, a, b *ir.Node) []*ir.Node {
	g, d, long := a.Graph, ir.List(3), ir.NewDim("long", 40, ir.Inner)
	cube := &ir.Pointwise{Label: "cube", Arity: 2, Eval: func(x []float64) float64 { return x[0] * x[0] * x[0] / x[1] }}
	position := func(x *ir.Node, count float64) *ir.Node { return x.Sin().Abs().Times(count - 0.1).Floor() }
	pool, twin := []*ir.Node{a, b, g.Constant([]float64{0, 1, -2}, d)}, d.Twin()
	ops := []func(x, y *ir.Node) *ir.Node{
		(*ir.Node).Add, (*ir.Node).Sub, (*ir.Node).Mul, (*ir.Node).Scale, (*ir.Node).Max,
		func(x, y *ir.Node) *ir.Node { return a.Sub(x.Mul(y)).Tanh().Hold() },
		func(x, y *ir.Node) *ir.Node { return ir.Select(a.Less(b), x, y) },
		func(x, y *ir.Node) *ir.Node { return ir.Stack(d, y.Pick(d, 2), x.Sum(d), x.Pick(d, 0)) },
		func(x, y *ir.Node) *ir.Node { return ir.Contract(x.Rename(d, twin).Sub(y), b.Rename(d, twin), twin) },
		func(x, _ *ir.Node) *ir.Node { return x.Take(d, position(a, 3)) },
		func(x, _ *ir.Node) *ir.Node { return x.Put(d, position(b, 3), d) },
		func(x, _ *ir.Node) *ir.Node { return ir.Apply(cube, x.Sin(), g.Number(2)) },
		func(x, _ *ir.Node) *ir.Node {
			return g.Tabulate(long, func(i int) float64 { return float64(i) / 9 }).Take(long, position(a, 40)).Add(x)
		},
	}
	for range 8 {
		pick := rapid.SampledFrom(pool)
		pool = append(pool, rapid.SampledFrom(ops).Draw(r, "op")(pick.Draw(r, "x"), pick.Draw(r, "y")))
	}
	return pool
}

func sameEntries(r *rapid.T, got, want []float64) {
	if !slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) <= 1e-9*(1+math.Abs(y)) }) {
		r.Fatalf("got %v, want %v", got, want)
	}
}

func TestTapeMatchesTheGraph(t *testing.T) {
	const lanes = 8
	rapid.Check(t, func(r *rapid.T) {
		g := ir.NewGraph()
		a, b := g.Leaf(ir.Bound, "a", ir.List(3)), g.Leaf(ir.Bound, "b", ir.List(3))
		pool := randomArrays(r, a, b)
		next := []*ir.Node{pool[len(pool)-1], rapid.SampledFrom(pool).Draw(r, "next b")}
		machine := ir.Compile([]*ir.Node{a, b}, ir.Pairs([]*ir.Node{a, b}, next)).Machine(lanes)
		for i := range machine.Variables {
			machine.Variables[i] = math.Sin(float64(7 * i))
		}
		wide := ir.Substitution{a: a.Widen(ir.Batch), b: b.Widen(ir.Batch)}
		values := ir.Values{wide[a]: machine.Variables[:3*lanes], wide[b]: machine.Variables[3*lanes:]}
		var want []float64
		for _, n := range next {
			entries, err := values.Evaluate(wide.Of(n).Expand(ir.Batch), lanes)
			if err != nil {
				r.Fatal(err)
			}
			want = append(want, entries...)
		}
		if err := machine.Run(); err != nil {
			r.Fatal(err)
		}
		sameEntries(r, machine.Variables, want)
	})
}

func TestTapeFusesAndShares(t *testing.T) {
	g := ir.NewGraph()
	x := g.BoundScalars("x", 3)
	pair := ir.Stack(ir.List(2), x[0], x[1])
	sum := ir.Contract(pair.Mul(x[2]), g.Constant([]float64{0, 1}, ir.List(2)), ir.List(2)).Add(x[0])
	if got := ir.Compile(x, ir.Substitution{x[0]: sum}).Len(); got != 1 {
		t.Errorf("x[0] += x[1]·x[2] takes %d instructions", got)
	}
}
