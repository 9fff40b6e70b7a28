package ode

import (
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// propagator is the primitive y[i] = x[i] + M[i]·y[i−1], for vectors over row and matrices over row and
// col. Its transpose, reverse, is y[i] = x[i] + M[i+1]ᵀ·y[i+1].
type propagator struct {
	points, row, col *ir.Dim
	reverse          bool
}

func newPropagator(points, state *ir.Dim) propagator {
	return propagator{points: points, row: state, col: state.Twin()}
}

func (propagator) Name() string { return "linear recursion" }

func (op propagator) Signature() ir.Signature {
	vector := ir.Shape{op.points, op.row}
	return ir.Signature{Args: []ir.Shape{vector, {op.points, op.row, op.col}}, Result: vector, Shares: true}
}

func (op propagator) Kernel(lanes ir.Lanes) ir.Kernel {
	n, count, last := op.row.Len, lanes.Count, op.points.Len-1
	operand := func(arg int, data []float64, entry int) vec.Operand {
		if lanes.Shared[arg] {
			return vec.Operand{Data: data[entry:], Row: 1}
		}
		return vec.Operand{Data: data[entry*count:], Row: count, Col: 1}
	}
	return func(out []float64, args [][]float64) error {
		if vec.Copy(out, operand(0, args[0], 0), op.points.Len*n, count); n == 1 {
			vec.Scan(out, out, operand(1, args[1], 0), op.points.Len, count, op.reverse)
			return nil
		}
		for step := range last {
			from, to, across, down := step, step+1, 1, n
			if op.reverse {
				from, to, across, down = last-step, last-step-1, n, 1
			}
			y := out[to*n*count:]
			for j := range n {
				column := operand(1, args[1], max(from, to)*n*n+j*across)
				column.Row *= down
				vec.MulAdd(y, column, vec.Operand{Data: out[(from*n+j)*count:], Col: 1}, vec.Operand{Data: y, Row: count, Col: 1}, n, count)
			}
		}
		return nil
	}
}

func (propagator) LinearIn(arg int) bool { return arg == 0 }

func (op propagator) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	op.reverse = !op.reverse
	return ir.Apply(op, cotangent, n.Args[1])
}

// Tangent runs the same recursion, driven also by the change in what each step carries over.
func (op propagator) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	drive, zero, cells := d[0], n.Graph.Number(0), ir.NewDim("cell", op.points.Len-1, ir.Inner)
	switch {
	case d[1] == nil:
	case op.reverse:
		carried := ir.Contract(d[1], n, op.row).Rename(op.col, op.row).Slice(op.points, 1, cells)
		drive = ir.Accumulate(drive, ir.Concat(op.points, ir.Shape{cells, nil}, []*ir.Node{carried, zero}))
	default:
		before := ir.Concat(op.points, ir.Shape{nil, cells}, []*ir.Node{zero, n.Slice(op.points, 0, cells)})
		drive = ir.Accumulate(drive, ir.Contract(d[1], before.Rename(op.row, op.col), op.col))
	}
	return n.With(drive, n.Args[1])
}
