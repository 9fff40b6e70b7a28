package lattice

import "slices"

// fill says which entries the lower triangle of a factorisation has. Rows and columns are numbered
// by their turn in the elimination.
type fill struct {
	pattern     *Pattern
	order, turn []int32   // the node at each turn, and the turn of each node
	columns     [][]int32 // the rows of each column, rising from the diagonal
	starts      []int     // where each column begins, and the last ends
}

// newFill orders the nodes by nested dissection, and finds every entry that elimination creates.
func newFill(p *Pattern) *fill {
	f := &fill{pattern: p, order: dissect(p), turn: make([]int32, p.Nodes()), columns: make([][]int32, p.Nodes()), starts: []int{0}}
	for turn, node := range f.order {
		f.turn[node] = int32(turn)
		f.columns[turn] = append(make([]int32, 0, 1+2*len(p.Links)), int32(turn))
	}
	for e := range p.edges() {
		i, j := f.turn[e.from], f.turn[e.to]
		f.columns[min(i, j)] = append(f.columns[min(i, j)], max(i, j))
	}
	for j, rows := range f.columns {
		slices.Sort(rows)
		f.columns[j] = slices.Compact(rows)
	}
	// A column passes its rows on to the first column that it touches.
	for j, rows := range f.columns {
		if f.starts = append(f.starts, f.starts[j]+len(rows)); len(rows) > 2 {
			f.columns[rows[1]] = union(f.columns[rows[1]], rows[1:])
		}
	}
	return f
}

// union merges two rising lists.
func union(a, b []int32) []int32 {
	merged := make([]int32, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		least := min(a[0], b[0])
		merged = append(merged, least)
		if a[0] == least {
			a = a[1:]
		}
		if b[0] == least {
			b = b[1:]
		}
	}
	return append(append(merged, a...), b...)
}

// entries returns the size of one triangle.
func (f *fill) entries() int { return f.starts[len(f.columns)] }

// panelEnd returns the end of the run of columns that share their rows with the column first.
func (f *fill) panelEnd(first int) int {
	end := first + 1
	for end < len(f.columns) && slices.Equal(f.columns[end-1][1:], f.columns[end]) {
		end++
	}
	return end
}
