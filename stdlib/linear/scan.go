package linear

import (
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Scan returns y along d with y[0] = x[0] and y[i] = x[i] + factor[i]·y[i−1]. The factor need not
// vary along d; a factor of 1 gives running sums.
func Scan(x, factor *ir.Node, d *ir.Dim) *ir.Node {
	return ir.Apply(scan{dim: d, varies: factor.Shape.Has(d)}, x, factor)
}

// scan is a first-order recurrence or, if reverse, its transpose.
type scan struct {
	dim             *ir.Dim
	varies, reverse bool
}

func (scan) Name() string { return "scan" }

func (op scan) Signature() ir.Signature {
	along := ir.Shape{op.dim}
	signature := ir.Signature{Args: []ir.Shape{along, nil}, Result: along, Shares: true}
	if op.varies {
		signature.Args[1] = along
	}
	return signature
}

func (op scan) Kernel(lanes ir.Lanes) ir.Kernel {
	row, col := lanes.Count, 1
	if lanes.Shared[1] {
		row, col = 1, 0
	}
	if !op.varies {
		row = 0
	}
	return func(out []float64, args [][]float64) error {
		x := args[0]
		if lanes.Shared[0] {
			vec.Copy(out, vec.Operand{Data: x, Row: 1}, op.dim.Len, lanes.Count)
			x = out
		}
		vec.Scan(out, x, vec.Operand{Data: args[1], Row: row, Col: col}, op.dim.Len, lanes.Count, op.reverse)
		return nil
	}
}

func (op scan) Along() *ir.Dim {
	if op.reverse {
		return nil
	}
	return op.dim
}

func (scan) LinearIn(arg int) bool { return arg == 0 }

func (op scan) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	op.reverse = !op.reverse
	return ir.Apply(op, cotangent, n.Args[1])
}

// Tangent runs the same recurrence, driven also by the change in what each step carries over.
func (op scan) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	drive := d[0]
	switch {
	case d[1] == nil:
	case op.reverse:
		drive = ir.Accumulate(drive, delay(op.dim).transpose.Of(d[1].Scale(n)))
	default:
		drive = ir.Accumulate(drive, d[1].Scale(delay(op.dim).Of(n)))
	}
	return n.With(drive, n.Args[1])
}

// delay returns the map with y[0] = 0 and y[i] = x[i−1].
func delay(d *ir.Dim) *Sparse {
	entries := make([]Entry, d.Len-1)
	for i := range entries {
		entries[i] = Entry{i + 1, i, 1}
	}
	return NewSparse("delay", d, d, entries)
}
