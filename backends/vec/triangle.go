package vec

import "slices"

// Triangle is the pattern of a sparse matrix that is lower triangular in some order of its rows. Its
// entries are stored by columns, and each column starts with the reciprocal of its diagonal entry.
type Triangle struct {
	below []uint32 // for each column, the number of entries under the diagonal
	rows  []uint32 // for each entry
	size  int
}

// NewTriangle takes the rows of each column, the diagonal first.
func NewTriangle(columns [][]int32) Triangle {
	entries := 0
	for _, rows := range columns {
		entries += len(rows)
	}
	t := Triangle{below: make([]uint32, len(columns)), rows: make([]uint32, 0, entries)}
	for j, rows := range columns {
		require(len(rows) > 0 && slices.Min(rows) >= 0)
		t.below[j], t.size = uint32(len(rows)-1), max(t.size, int(slices.Max(rows))+1)
		for _, row := range rows {
			t.rows = append(t.rows, uint32(row))
		}
	}
	return t
}

func (t *Triangle) fits(x []float64, entries *Operand, cols int) bool {
	return within(x, cols, 1, t.size, cols) && entries.covers(len(t.rows), cols)
}

// Solve overwrites x, which has dense rows of cols values, with L⁻¹·x. A column of L that only meets
// zeros may go unread.
func (t *Triangle) Solve(x []float64, entries Operand, cols int) {
	require(t.fits(x, &entries, cols))
	if active != portable {
		forwardSIMD(&x[0], &entries.Data[0], entries.Row, entries.Col, &t.below[0], &t.rows[0], len(t.below), cols)
		return
	}
	top := 0
	for _, below := range t.below {
		known := x[int(t.rows[top])*cols:][:cols]
		for c := range known {
			known[c] *= entries.at(top, c)
		}
		for e := top + 1; e <= top+int(below); e++ {
			for c, v := range known {
				x[int(t.rows[e])*cols+c] -= entries.at(e, c) * v
			}
		}
		top += 1 + int(below)
	}
}

// SolveTransposed overwrites x with L⁻ᵀ·x.
func (t *Triangle) SolveTransposed(x []float64, entries Operand, cols int) {
	require(t.fits(x, &entries, cols))
	last, columns := len(t.rows)-1, len(t.below)
	if active != portable {
		backwardSIMD(&x[0], &entries.Data[last*entries.Row], entries.Row, entries.Col, &t.below[columns-1], &t.rows[last], columns, cols)
		return
	}
	for j := columns - 1; j >= 0; j-- {
		top := last - int(t.below[j])
		unknown := x[int(t.rows[top])*cols:][:cols]
		for e := last; e > top; e-- {
			for c, v := range x[int(t.rows[e])*cols:][:cols] {
				unknown[c] -= entries.at(e, c) * v
			}
		}
		for c := range unknown {
			unknown[c] *= entries.at(top, c)
		}
		last = top - 1
	}
}

// Transfer is a list of rows to add to other rows.
type Transfer struct {
	pairs            []uint32
	dstRows, srcRows int
}

// Append adds the pair of a target row and a source row.
func (t *Transfer) Append(target, source int) {
	require(uint(target|source) < 1<<31)
	t.pairs = append(t.pairs, uint32(target), uint32(source))
	t.dstRows, t.srcRows = max(t.dstRows, target+1), max(t.srcRows, source+1)
}

// Add adds weight times each source row of src to its target row of dst, which is dense.
func (t *Transfer) Add(dst []float64, src Operand, weight float64, cols int) {
	if len(t.pairs) == 0 {
		return
	}
	require(within(dst, cols, 1, t.dstRows, cols) && src.covers(t.srcRows, cols))
	if active != portable {
		transferSIMD(&dst[0], &src.Data[0], src.Row, src.Col, weight, &t.pairs[0], len(t.pairs)/2, cols)
		return
	}
	for p := 0; p < len(t.pairs); p += 2 {
		for c := range cols {
			dst[int(t.pairs[p])*cols+c] += weight * src.at(int(t.pairs[p+1]), c)
		}
	}
}
