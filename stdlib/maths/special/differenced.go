package special

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// differenced is a partial derivative of a family's odds, or of another such derivative, by central
// differences of fourth order. The first has about eleven correct digits, and the second eight.
type differenced struct {
	of  ir.Primitive
	arg int
}

// relativeStep is the step as a share of the distance over which the odds bend.
const relativeStep = 1e-3

func (op differenced) Name() string { return "slope of " + op.of.Name() }

func (op differenced) Signature() ir.Signature { return op.of.Signature() }

func (op differenced) Cost() float64 { return 4 * op.of.(ir.Costly).Cost() }

func (op differenced) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	var sum *ir.Node
	for arg, change := range d {
		if change != nil {
			sum = ir.Accumulate(sum, ir.Apply(differenced{op, arg}, n.Args...).Scale(change))
		}
	}
	return sum
}

func (op differenced) step(args [][]float64, lane int) float64 {
	if op.arg > 0 {
		shape := args[op.arg][lane]
		return relativeStep * min(shape, math.Sqrt(shape))
	}
	least := math.Inf(1)
	for _, shape := range args[1:] {
		least = min(least, shape[lane])
	}
	return relativeStep / math.Sqrt(1+least)
}

var stencil = [...]struct{ offset, weight float64 }{{-2, 1.0 / 12}, {-1, -8.0 / 12}, {1, 8.0 / 12}, {2, -1.0 / 12}}

func (op differenced) Kernel(lanes ir.Lanes) ir.Kernel {
	evaluate := op.of.Kernel(lanes)
	moved, values := make([]float64, lanes.Count), make([]float64, lanes.Count)
	var at [][]float64
	return func(out []float64, args [][]float64) error {
		at = append(at[:0], args...)
		at[op.arg] = moved
		clear(out)
		for _, point := range stencil {
			for lane, x := range args[op.arg] {
				moved[lane] = x + point.offset*op.step(args, lane)
			}
			if err := evaluate(values, at); err != nil {
				return err
			}
			for lane, value := range values {
				out[lane] += point.weight * value / op.step(args, lane)
			}
		}
		return nil
	}
}
