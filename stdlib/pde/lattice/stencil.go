package lattice

import "github.com/hbm-lang/hbm/backends/vec"

// stencil is a matrix's pattern, cut into the lines of nodes along the last axis. Work goes a line at
// a time, which stays in the cache and fills the vectors however few the lanes are.
type stencil []line

// line lists the entries off the diagonal in consecutive rows, by the lines that their columns lie in.
type line struct {
	first, count        int
	earlier, own, later []run
}

// run is consecutive entries of one array, on consecutive rows and columns. The array mirror holds
// the transposed entries at the same places.
type run struct{ array, mirror, entry, row, column, count int }

// lineAxis returns the last axis that the grid has.
func (p *Pattern) lineAxis() int {
	axis := MaxAxes - 1
	for axis > 0 && p.Sizes[axis] == 1 {
		axis--
	}
	return axis
}

func newStencil(p *Pattern) stencil {
	length := p.Sizes[p.lineAxis()]
	s := make(stencil, p.Nodes()/length)
	for i := range s {
		s[i] = line{first: i * length, count: length}
		for link, step := range p.Links {
			s[i].addRuns(p, step, run{array: 1 + link, mirror: p.returning(link)}, false)
			s[i].addRuns(p, step.Neg(), run{array: p.returning(link), mirror: 1 + link}, true)
		}
	}
	return s
}

// addRuns covers the entries one step from the diagonal. The two ends of the line have runs of their
// own if the step takes them round the grid.
func (l *line) addRuns(p *Pattern, step Point, r run, storedAtColumn bool) {
	split := 0
	switch step[p.lineAxis()] {
	case 1:
		split = l.count - 1
	case -1:
		split = 1
	}
	for _, part := range [][2]int{{0, split}, {split, l.count - split}} {
		r.row, r.count = l.first+part[0], part[1]
		to, inside := p.move(p.place(r.row), step)
		if !inside || r.count == 0 {
			continue
		}
		if r.entry, r.column = r.row, p.node(to); storedAtColumn {
			r.entry = r.column
		}
		switch {
		case r.column < l.first:
			l.earlier = append(l.earlier, r)
		case r.column < l.first+l.count:
			l.own = append(l.own, r)
		default:
			l.later = append(l.later, r)
		}
	}
}

// of returns the line's part of an array that has all its lanes.
func (l *line) of(array []float64, lanes int) []float64 { return array[l.first*lanes:][:l.count*lanes] }

// accumulate adds the products of some of the line's runs with x to sum, which is as long as the line.
func (l *line) accumulate(sum []float64, runs []run, x []float64, matrix []vec.Operand, lanes int) {
	for i := range runs {
		r := &runs[i]
		part := sum[(r.row-l.first)*lanes:]
		vec.MulAdd(part, below(matrix[r.array], r.entry), vec.Dense(x[r.column*lanes:], lanes), vec.Dense(part, lanes), r.count, lanes)
	}
}

// multiply sets dst to the line's rows of matrix·x.
func (l *line) multiply(dst, x []float64, matrix []vec.Operand, lanes int) {
	vec.Binary(vec.Mul, dst, below(matrix[0], l.first), vec.Dense(l.of(x, lanes), lanes), l.count, lanes)
	l.accumulate(dst, l.earlier, x, matrix, lanes)
	l.accumulate(dst, l.own, x, matrix, lanes)
	l.accumulate(dst, l.later, x, matrix, lanes)
}

// residual sets dst to the line's rows of b − matrix·x.
func (l *line) residual(dst, x []float64, b vec.Operand, matrix []vec.Operand, lanes int) {
	l.multiply(dst, x, matrix, lanes)
	vec.Binary(vec.Sub, dst, below(b, l.first), vec.Dense(dst, lanes), l.count, lanes)
}
