package series

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// layout is the primitive that puts the matrix in order. Its arguments are the rows and columns of the entries, where
// 0 means that there is no entry. The result holds how far each row reaches to the left of the diagonal, and then
// where each entry lies in the rows laid end to end: from 1, and negated off the diagonal.
type layout struct {
	*unknowns
	entry, slot *ir.Dim
}

func (*layout) Name() string { return "sparse layout" }

func (op *layout) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{{op.entry}, {op.entry}}, Result: ir.Shape{op.slot}}
}

func (op *layout) Cost() float64 { return entryCost * float64(op.entry.Len) }

func (op *layout) Kernel(lanes ir.Lanes) ir.Kernel {
	return func(out []float64, args [][]float64) error {
		clear(out)
		rows, columns := make([]int, op.entry.Len), make([]int, op.entry.Len)
		for lane := range lanes.Count {
			for e := range rows {
				column := args[1][e*lanes.Count+lane]
				if rows[e], columns[e] = int(args[0][e*lanes.Count+lane]), int(column); math.IsNaN(column) {
					columns[e] = rows[e] // a lookup failed, and so the value is NaN too
				}
			}
			op.arrange(strided{out[lane:], lanes.Count}, rows, columns)
		}
		return nil
	}
}

func (op *layout) arrange(out strided, rows, columns []int) {
	places, reach := op.places(rows, columns), make([]int, op.size())
	each := func(visit func(entry, i, left int)) {
		for entry, row := range rows {
			if i, j := places[row], places[columns[entry]]; row > 0 && columns[entry] > 0 {
				visit(entry, max(i, j), max(i, j)-min(i, j))
			}
		}
	}
	each(func(_, i, left int) { reach[i] = max(reach[i], left) })
	diagonals, held := make([]int, len(reach)), 0
	for i, left := range reach {
		held += left + 1
		*out.at(i), diagonals[i] = float64(left), held
	}
	each(func(entry, i, left int) {
		*out.at(len(reach) + entry) = math.Copysign(float64(diagonals[i]-left), 0.5-float64(left))
	})
}

// products returns how many an elimination takes, for rows that reach so far.
func products(reach []float64) (count float64) {
	entering := make([]float64, len(reach))
	for i, left := range reach {
		entering[i-int(left)]++
	}
	reaching := 0.0
	for _, rows := range entering {
		reaching += rows - 1
		count += reaching * (reaching + 1) / 2
	}
	return count
}
