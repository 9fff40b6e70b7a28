package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/pde/lattice"
)

// shift reads a field one node further along a dimension, or one node back, and wraps round at the
// ends. Its core has all the field's axes, so that none is mistaken for lanes and transposed.
type shift struct {
	core  *ir.Shape
	along *ir.Dim
	by    int
}

// beyond returns the field whose value at node i is that of u at i + step.
func (d *domain) beyond(u *ir.Node, step lattice.Point) *ir.Node {
	for a, dim := range d.dims {
		if _, literal := u.Literal(); step[a] != 0 && u.Shape.Has(dim) && !literal {
			u = ir.Apply(shift{u.Graph.Intern(u.Shape.OfKind(ir.Grid)), dim, step[a]}, u)
		}
	}
	return u
}

func (shift) Name() string { return "shift" }

func (op shift) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{*op.core}, Result: *op.core}
}

func (op shift) Kernel(lanes ir.Lanes) ir.Kernel {
	stride := (*op.core)[slices.Index(*op.core, op.along)+1:].Size() * lanes.Count
	period := stride * op.along.Len
	cut := (op.by*stride + period) % period
	return func(out []float64, args [][]float64) error {
		for start := 0; start < len(out); start += period {
			dst, src := out[start:][:period], args[0][start:][:period]
			copy(dst[copy(dst, src[cut:]):], src)
		}
		return nil
	}
}

func (shift) LinearIn(int) bool { return true }

func (op shift) Transpose(_ *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(shift{op.core, op.along, -op.by}, cotangent)
}
