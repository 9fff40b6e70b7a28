package vec

import (
	"cmp"
	"math"
	"slices"
)

// Tile is the side of the square of entries that one step of an [Elimination] updates.
const Tile = 4

// Scaling says how a pivot d is shared between the two triangles of a factorisation.
type Scaling uint32

// The column of a triangle is divided by √d, by d, or by 1.
const (
	ByRoot Scaling = iota
	ByPivot
	ByOne
)

// Panel is a run of columns of a triangle that have the same rows, each starting one row further down
// than the last. A and B are two places in the first column; a row's place in the second column lies
// Stride further on, in the third Stride − 1 further still, and so on.
type Panel struct{ A, B, Stride, Depth int }

// reach returns how far a row moves over the whole panel.
func (p Panel) reach() int { return p.Depth*p.Stride - p.Depth*(p.Depth-1)/2 }

// Elimination is a sparse factorisation, written out step by step. It works in place on the entries
// of triangles that are stored by columns, the diagonal first, for one matrix in each lane.
type Elimination struct {
	// code holds, for each step, a tag, a panel, and either a tile's targets (tag 0) or a column's
	// length (tag 1 + its scaling).
	code           []uint32
	steps, entries int
}

func (e *Elimination) step(tag uint32, p Panel, rows int) {
	require(min(p.A, p.B, p.Depth) >= 0 && p.Stride >= p.Depth)
	e.entries = max(e.entries, max(p.A, p.B)+p.reach()+rows)
	e.code = append(e.code, tag, uint32(p.A), uint32(p.B), uint32(p.Stride), uint32(p.Depth))
	e.steps++
}

// Update adds the step that takes Σₖ p(A+i, k)·p(B+j, k) from the entry targets[j][i].
func (e *Elimination) Update(p Panel, targets *[Tile][Tile]uint32) {
	e.step(0, p, Tile)
	for j := range targets {
		e.code, e.entries = append(e.code, targets[j][:]...), max(e.entries, int(slices.Max(targets[j][:]))+1)
	}
}

// Finish adds the step that completes the column that follows the panel, from the row of A down. It
// takes Σₖ p(A+i, k)·p(B, k) from entry i, scales the column, and inverts its first entry. The panel
// must be narrower than a tile.
func (e *Elimination) Finish(p Panel, length int, scaling Scaling) {
	require(p.Depth < Tile && length > 0 && scaling <= ByOne)
	e.step(1+uint32(scaling), p, length)
	e.code = append(e.code, uint32(length))
}

// Take returns the steps so far, and leaves e empty, with its room.
func (e *Elimination) Take() Elimination {
	taken := Elimination{slices.Clone(e.code), e.steps, e.entries}
	*e = Elimination{code: e.code[:0]}
	return taken
}

// Run takes the steps on dense rows of cols values. Meanwhile it brings the rows from next on into the cache.
func (e *Elimination) Run(entries []float64, cols, next int) {
	if e.steps == 0 || cols == 0 {
		return
	}
	require(within(entries, cols, 1, e.entries, cols))
	if active != portable {
		// Each step reads what others have just written, and masked stores would make it wait.
		for done := 0; done < cols; {
			group := cmp.Or((cols-done)&^7, (cols-done)&4, 1)
			eliminateSIMD(&entries[done], &entries[min(next*cols, len(entries)-1)], &e.code[0], e.steps, cols, group)
			done += group
		}
		return
	}
	for code := e.code; len(code) > 0; {
		tag, p := code[0], Panel{int(code[1]), int(code[2]), int(code[3]), int(code[4])}
		if code = code[5:]; tag == 0 {
			for t, target := range code[:Tile*Tile] {
				p.subtract(entries, int(target), t%Tile, t/Tile, cols)
			}
			code = code[Tile*Tile:]
		} else {
			p.finish(entries, int(code[0]), Scaling(tag-1), cols)
			code = code[1:]
		}
	}
}

func (p Panel) subtract(entries []float64, target, i, j, cols int) {
	dst, a, b := entries[target*cols:][:cols], p.A+i, p.B+j
	for k := range p.Depth {
		left, right := entries[a*cols:][:cols], entries[b*cols:][:cols]
		for c := range dst {
			dst[c] -= left[c] * right[c]
		}
		a, b = a+p.Stride-k, b+p.Stride-k
	}
}

func (p Panel) finish(entries []float64, length int, scaling Scaling, cols int) {
	top := p.A + p.reach()
	for i := range length {
		p.subtract(entries, top+i, i, 0, cols)
	}
	column := entries[top*cols:][:length*cols]
	for c, pivot := range column[:cols] {
		divisor := 1.0
		switch scaling {
		case ByRoot:
			divisor = math.Sqrt(pivot)
		case ByPivot:
			divisor = pivot
		}
		column[c] = divisor / pivot
		for i := cols + c; i < len(column); i += cols {
			column[i] /= divisor
		}
	}
}
