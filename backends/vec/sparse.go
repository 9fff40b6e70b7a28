package vec

import (
	"slices"
	"unsafe"
)

// Sparse is a list of row combinations. It is immutable.
type Sparse struct {
	// code holds, for each combination, its number of terms, their source rows
	// and its target row.
	code             []uint32
	weights          []float64
	combinations     int
	dstRows, srcRows int
}

// NewSparse returns the combinations
//
//	row target[i] = Σ weight[e]·(row source[e]) over start[i] ≤ e < start[i+1].
//
// It copies its arguments, and panics if they are inconsistent.
func NewSparse(target, start, source []int32, weight []float64) *Sparse {
	require(len(source) == len(weight) && slices.IsSorted(start) && (len(start) == len(target)+1 || len(target) == 0))
	s := &Sparse{combinations: len(target)}
	appendRow := func(row int32, rows *int) {
		require(row >= 0)
		s.code, *rows = append(s.code, uint32(row)), max(*rows, int(row)+1)
	}
	for i, row := range target {
		from, to := start[i], start[i+1]
		require(from >= 0 && int(to) <= len(source))
		s.code = append(s.code, uint32(to-from))
		for _, term := range source[from:to] {
			appendRow(term, &s.srcRows)
		}
		appendRow(row, &s.dstRows)
		s.weights = append(s.weights, weight[from:to]...)
	}
	return s
}

// Apply runs the combinations in order, on dense rows of cols values, and
// leaves other rows of dst alone. dst and src may be the same slice, so that
// later rows read earlier results; a target may be among its own sources.
func (s *Sparse) Apply(dst, src []float64, cols int) {
	if s.combinations == 0 || cols == 0 {
		return
	}
	require(within(dst, cols, 1, s.dstRows, cols) && s.srcRows*cols <= len(src))
	if active != portable {
		sparseSIMD(&dst[0], unsafe.SliceData(src), &s.code[0], unsafe.SliceData(s.weights), s.combinations, cols)
		return
	}
	for code, weights := s.code, s.weights; len(code) > 0; {
		terms := code[0]
		sources, target := code[1:1+terms], dst[int(code[1+terms])*cols:][:cols]
		for c := range target {
			sum := 0.0
			for e, source := range sources {
				sum += weights[e] * src[int(source)*cols+c]
			}
			target[c] = sum
		}
		code, weights = code[2+terms:], weights[terms:]
	}
}
