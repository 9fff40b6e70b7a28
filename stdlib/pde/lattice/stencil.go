package lattice

import "github.com/hbm-lang/hbm/backends/vec"

// chunkNodes is the number of rows that are multiplied at a time, so that they stay in the cache.
const chunkNodes = 64

// stencil multiplies by a matrix, in chunks of rows.
type stencil []chunk

type chunk struct {
	first, count int
	runs         []run
}

// run is consecutive entries of one array, on consecutive rows and columns.
type run struct{ array, entry, row, column, count int }

func newStencil(p *Pattern) stencil {
	var s stencil
	size := chunkNodes
	if p.crossSection() == 1 {
		size *= 4
	}
	for first := 0; first < p.Nodes(); first += size {
		c := chunk{first: first, count: min(size, p.Nodes()-first)}
		for link, step := range p.Links {
			c.addRuns(p, 1+link, step, false)
			c.addRuns(p, p.returning(link), step.Neg(), true)
		}
		s = append(s, c)
	}
	return s
}

// addRuns covers the entries one step from the diagonal. A run goes on through the edge of the grid,
// where the entries are 0.
func (c *chunk) addRuns(p *Pattern, array int, step Point, storedAtColumn bool) {
	var open *run
	for row := c.first; row < c.first+c.count; row++ {
		to, inside := p.move(p.place(row), step)
		column := p.node(to)
		switch {
		case open != nil && row == open.row+open.count && column == open.column+open.count && column < p.Nodes():
			open.count++
		case inside:
			c.runs = append(c.runs, run{array, row, row, column, 1})
			if open = &c.runs[len(c.runs)-1]; storedAtColumn {
				open.entry = column
			}
		}
	}
}

// multiply sets dst to the chunk's rows of matrix·x.
func (c *chunk) multiply(dst, x []float64, matrix []vec.Operand, lanes int) {
	vec.Binary(vec.Mul, dst, below(matrix[0], c.first), dense(x[c.first*lanes:], lanes), c.count, lanes)
	for _, r := range c.runs {
		sum := dst[(r.row-c.first)*lanes:]
		vec.MulAdd(sum, below(matrix[r.array], r.entry), dense(x[r.column*lanes:], lanes), dense(sum, lanes), r.count, lanes)
	}
}

// multiply sets dst to matrix·x, or to b − matrix·x if b is given.
func (s stencil) multiply(dst, x []float64, b *vec.Operand, matrix []vec.Operand, lanes int) {
	for i := range s {
		c := &s[i]
		part := dst[c.first*lanes:]
		c.multiply(part, x, matrix, lanes)
		if b != nil {
			vec.Binary(vec.Sub, part, below(*b, c.first), dense(part, lanes), c.count, lanes)
		}
	}
}
