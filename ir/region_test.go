package ir_test

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
)

func TestRegionComputesItsBody(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		g, d := ir.NewGraph(), ir.List(3)
		inputs, outer := g.BoundScalars("input", 3), g.Leaf(ir.Parameter, "outer", d)
		pool := randomArrays(r, ir.Stack(d, inputs...), outer)
		body := pool[len(pool)-1]
		region, captured := ir.Enclose(inputs, ir.Unroll(inputs, body))
		if len(ir.Leaves(ir.Parameter, region.Outputs...)) > 0 || len(ir.Leaves(ir.Bound, captured...)) > 0 {
			r.Fatal("the region is not closed")
		}
		values := ir.Values{outer: {0.3, -1.1, 2}, inputs[0]: {0.7}, inputs[1]: {-0.2}, inputs[2]: {1.3}}
		want, _ := values.Evaluate(body, 1)
		got, err := values.Evaluate(ir.Stack(d, region.Call(inputs, captured...)...), 1)
		if err != nil {
			r.Fatal(err)
		}
		sameEntries(r, got, want)
	})
}

func TestCapturesAreMaximal(t *testing.T) {
	g := ir.NewGraph()
	y, enclosing, k := g.BoundScalars("y", 1), g.Leaf(ir.Bound, "enclosing"), g.Leaf(ir.Parameter, "k")
	rate := k.Exp().Mul(enclosing)
	region, captured := ir.Enclose(y, []*ir.Node{rate.Mul(y[0]).Plus(2)})
	if !slices.Equal(captured, []*ir.Node{rate}) {
		t.Errorf("the captures are %v", captured)
	}
	if !ir.AffineIn(y, region.Outputs...) || ir.AffineIn(y, y[0].Square()) || ir.AffineIn(y, y[0].Positive()) {
		t.Error("AffineIn is wrong")
	}
}
