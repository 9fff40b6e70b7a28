package fisher

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// Up to maxNarrow coordinates, features are made of the coordinates themselves. Past that they are
	// made of up to maxLeading directions, and of the surrogate's scores.
	maxNarrow, maxLeading = 4, 16
	// outlying is the distance, in spreads, at which a pilot draw shows tails too heavy for squares.
	outlying = 60
)

// variables are the functions of y that features are built from, as rows: y, the leading directions,
// and the linear and the quadratic part of each of the surrogate's scores.
type variables struct {
	*frame
	directions []float64
	count      int
	// centre and scale standardise each row, and sorted holds its squashed values on the pilot draws.
	centre, scale []float64
	sorted        [][]float64
	heavy         bool
}

// newVariables fits the variables to pilot draws of y, laid out as [coordinate][draw].
func newVariables(f *frame, pilot []float64) *variables {
	v := &variables{frame: f}
	if f.rank > maxNarrow {
		v.directions = f.leading(min(f.rank, maxLeading))
	}
	v.count = v.firstScore() + 2*f.params
	width := len(pilot) / f.rank
	rows, scratch := make([]float64, v.count*width), make([]float64, max(f.rank, 2)*width)
	copy(rows, pilot)
	v.complete(rows, scratch)
	for i := range v.count {
		row := rows[i*width:][:width]
		if f.rank <= maxNarrow && i >= f.rank {
			v.centre, v.scale = append(v.centre, 0), append(v.scale, 1)
			continue
		}
		slices.Sort(row)
		centre, spread := row[width/2], (row[width*15/16]-row[width/16])/3
		if spread < 1e-9*(row[width-1]-row[0]) || spread == 0 {
			spread = 1
		}
		v.centre, v.scale = append(v.centre, centre), append(v.scale, 1/spread)
		v.heavy = v.heavy || i < f.rank && max(row[width-1]-centre, centre-row[0]) > outlying*spread
		v.squash(row, row, scratch, i)
		v.sorted = append(v.sorted, row)
	}
	return v
}

func (v *variables) firstScore() int { return v.rank + len(v.directions)/v.rank }

// complete fills in the rows that follow y. scratch is as long as y.
func (v *variables) complete(rows, scratch []float64) {
	n, width := v.rank, len(rows)/v.count
	y, scores := rows[:n*width], rows[v.firstScore()*width:]
	if v.directions != nil {
		multiply(rows[n*width:], v.directions, y, n)
	}
	multiply(scores, v.meanSlopes, y, n)
	for k := range v.params {
		pulled := multiply(scratch, v.covSlopes[k*n*n:][:n*n], y, n)
		vec.SumProducts(scores[(v.params+k)*width:][:width], dense(pulled, width), dense(y, width), n, width)
	}
}

func dense(values []float64, width int) vec.Operand {
	return vec.Operand{Data: values, Row: width, Col: 1}
}

// apply sets dst to op(a, b). An operand of one value serves every lane.
func apply(op vec.BinaryOp, dst, a, b []float64) {
	vec.Binary(op, dst, operand(a), operand(b), 1, len(dst))
}

func operand(values []float64) vec.Operand {
	return vec.Operand{Data: values, Col: min(len(values)-1, 1)}
}

var (
	zero, one, half = []float64{0}, []float64{1}, []float64{0.5}
	// farthest bounds what asinh is given, since its formula cancels far below zero.
	farthest = []float64{-1e3}
)

// squash sets dst to asinh(z/2), where z is row i standardised. Its powers have light tails.
func (v *variables) squash(dst, row, scratch []float64, i int) {
	root := scratch[:len(dst)]
	apply(vec.Sub, dst, row, v.centre[i:i+1])
	apply(vec.Mul, dst, dst, v.scale[i:i+1])
	apply(vec.Mul, dst, dst, half)
	apply(vec.Max, dst, dst, farthest)
	vec.MulAdd(root, operand(dst), operand(dst), operand(one), 1, len(dst))
	vec.Unary(vec.Sqrt, root, root)
	apply(vec.Add, dst, dst, root)
	vec.Unary(vec.Log, dst, dst)
}
