package ode

import (
	"cmp"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// rank is the primitive that gives each entry its position in rising order, from 0. Equal entries keep
// their order, and NaN comes first.
type rank struct{ dim *ir.Dim }

func ranks(n *ir.Node, d *ir.Dim) *ir.Node { return ir.Apply(rank{d}, n) }

func (rank) Name() string { return "rank" }

func (op rank) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{{op.dim}}, Result: ir.Shape{op.dim}}
}

func (op rank) Kernel(lanes ir.Lanes) ir.Kernel {
	order := make([]int, op.dim.Len) // kept from lane to lane, since it seldom changes much
	for i := range order {
		order[i] = i * lanes.Count
	}
	return func(out []float64, args [][]float64) error {
		for lane := range lanes.Count {
			values := args[0][lane:]
			compare := func(i, j int) int { return cmp.Or(cmp.Compare(values[i], values[j]), i-j) }
			if !slices.IsSortedFunc(order, compare) {
				slices.SortFunc(order, compare)
			}
			for position, i := range order {
				out[i+lane] = float64(position)
			}
		}
		return nil
	}
}

func (rank) Tangent(*ir.Node, []*ir.Node) *ir.Node { return nil }

func (rank) Jumps() bool { return true }
