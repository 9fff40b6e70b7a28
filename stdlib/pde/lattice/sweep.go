package lattice

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// sweep is the incomplete factorisation A ≈ (D + L)·D⁻¹·(D + U), where L and U are the triangles of A
// itself and D makes the diagonals agree. On one interval it is exact. Elsewhere it is a smoother that
// copes with anisotropy and drift.
//
// Its entries are three arrays: 1/dᵢ, and the factors −A[i, i−1]/dᵢ₋₁ and −A[i−1, i]/dᵢ₋₁ of the
// recurrences along each line, which are one array if A is symmetric.
type sweep struct {
	lines                 stencil
	ahead, behind         int // the arrays of the matrix that link along a line
	forwardAt, backwardAt int
}

func sweepSize(p *Pattern) int {
	if p.Symmetric {
		return 2 * p.Nodes()
	}
	return 3 * p.Nodes()
}

func newSweep(p *Pattern, lines stencil) *sweep {
	var step Point
	step[p.lineAxis()] = 1
	link := slices.Index(p.Links, step)
	return &sweep{lines, 1 + link, p.returning(link), p.Nodes(), sweepSize(p) - p.Nodes()}
}

func (s *sweep) factor(dst []float64, matrix []vec.Operand, lanes int) {
	forward, backward := dst[s.forwardAt*lanes:], dst[s.backwardAt*lanes:]
	for i := range s.lines {
		l := &s.lines[i]
		pivots, products := l.of(dst, lanes), l.of(forward, lanes)
		clear(pivots)
		for _, r := range l.earlier {
			part := pivots[(r.row-l.first)*lanes:]
			vec.Binary(vec.Mul, products, below(matrix[r.array], r.entry), below(matrix[r.mirror], r.entry), r.count, lanes)
			vec.MulAdd(part, vec.Dense(products, lanes), vec.Dense(dst[r.column*lanes:], lanes), vec.Dense(part, lanes), r.count, lanes)
		}
		vec.Binary(vec.Sub, pivots, below(matrix[0], l.first), vec.Dense(pivots, lanes), l.count, lanes)
		eliminateLine(pivots, products, l.of(backward, lanes), below(matrix[s.ahead], l.first), below(matrix[s.behind], l.first), lanes)
	}
}

// eliminateLine factors a tridiagonal matrix, and replaces its diagonal by the pivots' reciprocals.
func eliminateLine(pivots, forward, backward []float64, ahead, behind vec.Operand, lanes int) {
	for lane := range lanes {
		pivots[lane], forward[lane], backward[lane] = 1/pivots[lane], 0, 0
	}
	for node := range len(pivots)/lanes - 1 {
		up, down := ahead.Data[node*ahead.Row:], behind.Data[node*behind.Row:]
		for lane, inverse := range pivots[node*lanes:][:lanes] {
			u, d, next := up[lane*ahead.Col], down[lane*behind.Col], (node+1)*lanes+lane
			pivots[next], forward[next], backward[next] = 1/(pivots[next]-u*d*inverse), -d*inverse, -u*inverse
		}
	}
}

func (s *sweep) solve(x []float64, b vec.Operand, w *stage) {
	for at, size := 0, s.forwardAt*w.lanes; at < len(x); at += size {
		s.solveOne(x[at:][:size], below(b, at/w.lanes), w)
	}
}

func (s *sweep) solveOne(x []float64, b vec.Operand, w *stage) {
	forward, backward, lanes := below(w.entries, s.forwardAt), below(w.entries, s.backwardAt), w.lanes
	if w.transposed {
		forward, backward = backward, forward
	}
	sum := vec.Dense(w.line, lanes)
	for i := range s.lines {
		l := &s.lines[i]
		own, given := l.of(x, lanes), below(b, l.first)
		if len(l.earlier) > 0 || given.Row != lanes {
			clear(w.line)
			l.accumulate(w.line, l.earlier, x, w.matrix, lanes)
			vec.Binary(vec.Sub, own, given, sum, l.count, lanes)
			given = vec.Dense(own, lanes)
		}
		vec.Scan(w.line, given.Data, below(forward, l.first), l.count, lanes, false)
		vec.Binary(vec.Mul, own, sum, below(w.entries, l.first), l.count, lanes)
	}
	for i := range slices.Backward(s.lines) {
		l := &s.lines[i]
		own := l.of(x, lanes)
		if len(l.later) > 0 {
			clear(w.line)
			l.accumulate(w.line, l.later, x, w.matrix, lanes)
			vec.Binary(vec.Mul, w.line, sum, below(w.entries, l.first), l.count, lanes)
			vec.Binary(vec.Sub, w.line, vec.Dense(own, lanes), sum, l.count, lanes)
		} else {
			copy(w.line, own)
		}
		vec.Scan(own, w.line, below(backward, l.first), l.count, lanes, true)
	}
}
