package lattice

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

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
	c.upper, c.opener = c.halves[0].other, slices.Repeat([]int{-1}, len(f.columns))
	for t := range spareEntries {
		c.blank[t/vec.Tile][t%vec.Tile] = uint32(c.size + t)
	}
	for turn, node := range f.order {
		c.toTurns.Append(turn, int(node))
		c.toNodes.Append(turn, int(f.turn[turn]))
	}
	for first := 0; first < len(f.columns); {
		first = c.addPiece(first)
	}
	c.planLoads()
	return c.factorization
}

type compiler struct {
	*fill
	*factorization
	halves  []half
	opener  []int                      // the piece that first touches each column
	steps   vec.Elimination            // of the piece at hand
	blank   [vec.Tile][vec.Tile]uint32 // targets that are all spare
	targets [][vec.Tile][vec.Tile]uint32
}

// addPiece takes whole panels from a column on, and returns the column that follows them.
func (c *compiler) addPiece(first int) int {
	p := piece{first: c.starts[first], loads: make([]vec.Transfer, c.pattern.Arrays())}
	var opened []int32
	column := first
	for column < len(c.columns) && c.starts[column]-p.first < pieceEntries {
		for _, touched := range c.columns[column] {
			if c.opener[touched] < 0 {
				c.opener[touched], opened = len(c.pieces), append(opened, touched)
			}
		}
		end := c.panelEnd(column)
		c.eliminate(column, end-column)
		column = end
	}
	slices.Sort(opened)
	for _, h := range c.halves {
		for _, touched := range opened {
			from, to := h.own+c.starts[touched], h.own+c.starts[touched+1]
			if last := len(p.opened) - 1; last >= 0 && p.opened[last][1] == from {
				p.opened[last][1] = to
			} else {
				p.opened = append(p.opened, [2]int{from, to})
			}
		}
	}
	p.end, p.triangle, p.steps = c.starts[column], vec.NewTriangle(c.columns[first:column]), c.steps.Take()
	c.pieces = append(c.pieces, p)
	return column
}

func (c *compiler) planLoads() {
	p := c.pattern
	for turn, node := range c.order {
		for _, h := range c.halves {
			c.pieces[c.opener[turn]].loads[0].Append(h.own+c.starts[turn], int(node))
		}
	}
	load := func(array int, e edge, row, column int32) {
		i, _ := slices.BinarySearch(c.columns[min(row, column)], max(row, column))
		if i += c.starts[min(row, column)]; row < column {
			i += c.upper
		}
		c.pieces[c.opener[min(row, column)]].loads[array].Append(i, e.from)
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
