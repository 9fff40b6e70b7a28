package ir_test

import (
	"math"
	"testing"

	"github.com/hbm-lang/hbm/ir"
)

func TestSoftplusAtItsEdges(t *testing.T) {
	x := ir.NewGraph().Leaf(ir.Parameter, "x")
	_, slope := ir.Gradient(x.Softplus(), x)
	_, curvature := ir.Gradient(slope[0], x)
	if got, _ := (ir.Values{x: {0}}).Evaluate(curvature[0], 1); math.Abs(got[0]-0.25) > 1e-15 {
		t.Errorf("the second derivative at 0 is %v, not 0.25", got)
	}
	if got, _ := (ir.Values{x: {math.Inf(-1)}}).Evaluate(x.Softplus(), 1); got[0] != 0 {
		t.Errorf("the value at −∞ is %v, not 0", got)
	}
}
