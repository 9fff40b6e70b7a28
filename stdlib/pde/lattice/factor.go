package lattice

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// spareEntries follow a factor, and take the updates that have no place in it.
const spareEntries = vec.Tile * vec.Tile

// factorization computes A = L·Uᵀ without pivoting, for lower triangles L and U of one fill. They
// are stored one after the other; for a symmetric matrix, U is L.
type factorization struct {
	triangle    vec.Triangle
	upper, size int            // where U begins and ends
	loads       []vec.Transfer // from each array of the matrix
	steps       vec.Elimination
	// A solve numbers the unknowns by turn. By node, those on a cut lie a fixed stride apart, and for
	// the usual grid sizes they would all fall in one set of the cache.
	toTurns, toNodes vec.Transfer
	nodes            []int32 // by turn
}

// half is one triangle of a factorisation.
type half struct {
	own, other int // where it begins, and where its partner does
	scaling    vec.Scaling
}

func (f *fill) halves() []half {
	if f.pattern.Symmetric {
		return []half{{scaling: vec.ByRoot}}
	}
	return []half{{0, f.entries(), vec.ByPivot}, {f.entries(), 0, vec.ByOne}}
}

// factorSize returns the number of entries that the factorisation needs.
func (f *fill) factorSize() int { return len(f.halves())*f.entries() + spareEntries }

func (f *fill) compile() *factorization {
	c := compiler{fill: f, halves: f.halves(), factorization: &factorization{nodes: f.order, size: f.factorSize() - spareEntries}}
	c.upper = c.halves[0].other
	for t := range spareEntries {
		c.blank[t/vec.Tile][t%vec.Tile] = uint32(c.size + t)
	}
	for turn, rows := range f.columns {
		c.triangle.Append(rows)
		c.toTurns.Append(turn, int(f.order[turn]))
		c.toNodes.Append(turn, int(f.turn[turn]))
	}
	c.planLoads()
	for first := 0; first < len(f.columns); {
		end := f.panelEnd(first)
		c.eliminate(first, end-first)
		first = end
	}
	return c.factorization
}

type compiler struct {
	*fill
	*factorization
	halves  []half
	blank   [vec.Tile][vec.Tile]uint32 // targets that are all spare
	targets [][vec.Tile][vec.Tile]uint32
}

func (c *compiler) planLoads() {
	p := c.pattern
	c.loads = make([]vec.Transfer, p.Arrays())
	for turn, node := range c.order {
		for _, h := range c.halves {
			c.loads[0].Append(h.own+c.starts[turn], int(node))
		}
	}
	load := func(array int, e edge, row, column int32) {
		i, _ := slices.BinarySearch(c.columns[min(row, column)], max(row, column))
		if i += c.starts[min(row, column)]; row < column {
			i += c.upper
		}
		c.loads[array].Append(i, e.from)
	}
	for e := range p.edges() {
		load(1+e.link, e, c.turn[e.from], c.turn[e.to])
		if !p.Symmetric {
			load(p.returning(e.link), e, c.turn[e.to], c.turn[e.from])
		}
	}
}

// eliminate completes a run of columns a few at a time, each from those to its left, and then
// updates all later columns from the whole run.
func (c *compiler) eliminate(first, width int) {
	height := len(c.columns[first])
	for block := 0; block < width; block += vec.Tile {
		end := min(block+vec.Tile, width)
		if block > 0 {
			c.update(first, block, block, end)
		}
		for j := block; j < end; j++ {
			for _, h := range c.halves {
				c.steps.Finish(c.panel(h, first+block, j-block, j-block, j-block), height-j, h.scaling)
			}
		}
	}
	for block := width; block < height; block += vec.Tile {
		c.update(first, width, block, min(block+vec.Tile, height))
	}
}

// panel returns depth columns from first on, at two rows that count from the diagonal of the first.
func (c *compiler) panel(h half, first, depth, a, b int) vec.Panel {
	return vec.Panel{A: h.own + c.starts[first] + a, B: h.other + c.starts[first] + b, Stride: len(c.columns[first]) - 1, Depth: depth}
}

// update applies depth columns from first on to the columns that their rows from…to name.
func (c *compiler) update(first, depth, from, to int) {
	rows := c.columns[first][from:]
	for _, h := range c.halves {
		c.targets = c.targets[:0]
		for range (len(rows) + vec.Tile - 1) / vec.Tile {
			c.targets = append(c.targets, c.blank)
		}
		for j, column := range rows[:to-from] {
			present, at := c.columns[column], 0
			for i := j; i < len(rows); i++ {
				for present[at] < rows[i] {
					at++
				}
				c.targets[i/vec.Tile][j][i%vec.Tile] = uint32(h.own + c.starts[column] + at)
			}
		}
		for t := range c.targets {
			c.steps.Update(c.panel(h, first, depth, from+t*vec.Tile, from), &c.targets[t])
		}
	}
}

func (f *factorization) factor(dst []float64, matrix []vec.Operand, lanes int) {
	dst = dst[:(f.size+spareEntries)*lanes]
	clear(dst)
	for a := range f.loads {
		f.loads[a].Add(dst, matrix[a], 1, lanes)
	}
	f.steps.Run(dst, lanes)
	clear(dst[f.size*lanes:])
}

// fewLanes is the most lanes that are quicker one at a time than as part of a vector.
const fewLanes = 5

func (f *factorization) solve(x []float64, b vec.Operand, w *stage) {
	if w.lanes > fewLanes {
		f.substitute(w.whole, b, w.entries, w.lanes, w.transposed)
		clear(x)
		f.toNodes.Add(x, vec.Dense(w.whole, w.lanes), 1, w.lanes)
		return
	}
	for lane := range w.lanes {
		f.substitute(w.whole[:len(f.nodes)], oneLane(b, lane), oneLane(w.entries, lane), 1, w.transposed)
		for turn, node := range f.nodes {
			x[int(node)*w.lanes+lane] = w.whole[turn]
		}
	}
}

// substitute sets byTurn to (L·Uᵀ)⁻¹·b, or to (U·Lᵀ)⁻¹·b.
func (f *factorization) substitute(byTurn []float64, b, entries vec.Operand, lanes int, transposed bool) {
	lower, upper := entries, below(entries, f.upper)
	if transposed {
		lower, upper = upper, lower
	}
	clear(byTurn)
	f.toTurns.Add(byTurn, b, 1, lanes)
	f.triangle.Solve(byTurn, lower, lanes)
	f.triangle.SolveTransposed(byTurn, upper, lanes)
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
