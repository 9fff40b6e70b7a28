package lattice

import (
	"github.com/hbm-lang/hbm/backends/vec"
)

// spareEntries follow a factor, and take the updates that have no place in it.
const spareEntries = vec.Tile * vec.Tile

// factorization computes A = L·Uᵀ without pivoting, for lower triangles L and U of one fill. They
// are stored one after the other; for a symmetric matrix, U is L.
type factorization struct {
	pieces      []piece
	upper, size int // where U begins and ends

	// A solve numbers the unknowns by turn. By node, those on a cut lie a fixed stride apart, and for
	// the usual grid sizes they would all fall in one set of the cache.
	toTurns, toNodes vec.Transfer
	nodes            []int32 // by turn
}

// pieceEntries is about the size of a piece, which for a vector of lanes fills a quarter of a megabyte.
const pieceEntries = 4096

// piece is a run of columns. A whole factor outgrows the nearer caches, so all that can be done with a piece is
// done while it is there.
type piece struct {
	first, end int // entries
	triangle   vec.Triangle
	steps      vec.Elimination
	// opened lists the stretches of entries that no earlier piece has touched, and loads fills them from each
	// array of the matrix.
	opened [][2]int
	loads  []vec.Transfer
}

func (f *factorization) factor(dst []float64, matrix []vec.Operand, lanes int) {
	dst = dst[:(f.size+spareEntries)*lanes]
	for i := range f.pieces {
		p := &f.pieces[i]
		for _, stretch := range p.opened {
			clear(dst[stretch[0]*lanes : stretch[1]*lanes])
		}
		for a := range p.loads {
			p.loads[a].Add(dst, matrix[a], 1, lanes)
		}
		p.steps.Run(dst, lanes, p.end)
	}
	clear(dst[f.size*lanes:])
}

func (f *factorization) solve(x []float64, b vec.Operand, w *stage) {
	nodes := len(f.nodes)
	if len(w.whole) < len(x) {
		w.whole = vec.Make(len(x))
	}
	// Up to five eighths of a vector, lanes are quicker one at a time.
	if 8*w.lanes > 5*vec.Lanes() {
		f.substitute(w.whole[:len(x)], b, w.entries, w.lanes, w.transposed)
		clear(x)
		for at := 0; at < len(x); at += nodes * w.lanes {
			f.toNodes.Add(x[at:], vec.Dense(w.whole[at:], w.lanes), 1, w.lanes)
		}
		return
	}
	for lane := range w.lanes {
		f.substitute(w.whole[:len(x)/w.lanes], oneLane(b, lane), oneLane(w.entries, lane), 1, w.transposed)
		for at := 0; at < len(x)/w.lanes; at += nodes {
			for turn, node := range f.nodes {
				x[(at+int(node))*w.lanes+lane] = w.whole[at+turn]
			}
		}
	}
}

// substitute sets byTurn to (L·Uᵀ)⁻¹·b, or to (U·Lᵀ)⁻¹·b, for as many right-hand sides as it holds.
func (f *factorization) substitute(byTurn []float64, b, entries vec.Operand, lanes int, transposed bool) {
	lower, upper := entries, below(entries, f.upper)
	if transposed {
		lower, upper = upper, lower
	}
	clear(byTurn)
	size := len(f.nodes) * lanes
	for at := 0; at < len(byTurn); at += size {
		f.toTurns.Add(byTurn[at:], below(b, at/lanes), 1, lanes)
	}
	for i := range f.pieces {
		for p, at := &f.pieces[i], 0; at < len(byTurn); at += size {
			p.triangle.Solve(byTurn[at:], below(lower, p.first), lanes)
		}
	}
	for i := len(f.pieces) - 1; i >= 0; i-- {
		for p, at := &f.pieces[i], 0; at < len(byTurn); at += size {
			p.triangle.SolveTransposed(byTurn[at:], below(upper, p.first), lanes)
		}
	}
}

// below returns the view from the given row on.
func below(a vec.Operand, row int) vec.Operand {
	a.Data = a.Data[row*a.Row:]
	return a
}

// oneLane returns the view of a single lane.
func oneLane(a vec.Operand, lane int) vec.Operand {
	return vec.Operand{Data: a.Data[lane*a.Col:], Row: a.Row}
}
