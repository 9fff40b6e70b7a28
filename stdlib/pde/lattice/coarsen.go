package lattice

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// shortestHalved is the fewest nodes that an axis needs to be coarsened.
const shortestHalved = 5

// coarsening merges pairs of nodes along each axis. With P the matrix that copies a merged node to
// its members, the coarse matrix is PᵀAP: it has the links of A, and keeps its signs.
type coarsening struct {
	restrict, prolong vec.Transfer
	sums              []vec.Transfer // from each array of A to those of PᵀAP, laid end to end
}

// parent returns the place of the merged node that holds a place.
func (p *Pattern) parent(at Point) Point {
	for a, size := range p.Sizes {
		if size >= shortestHalved {
			at[a] /= 2
		}
	}
	return at
}

func (p *Pattern) coarser() *Pattern {
	coarse := *p
	for a, last := range p.parent(p.place(p.Nodes() - 1)) {
		coarse.Sizes[a] = last + 1
	}
	coarse.Isolated = slices.Repeat([]bool{true}, coarse.Nodes())
	for node := range p.Nodes() {
		if !p.isolated(node) {
			coarse.Isolated[coarse.node(p.parent(p.place(node)))] = false
		}
	}
	return &coarse
}

func newCoarsening(fine, coarse *Pattern) *coarsening {
	c := &coarsening{sums: make([]vec.Transfer, fine.Arrays())}
	for node := range fine.Nodes() {
		if merged := coarse.node(fine.parent(fine.place(node))); fine.isolated(node) == coarse.isolated(merged) {
			c.restrict.Append(merged, node)
			c.prolong.Append(node, merged)
			c.sums[0].Append(merged, node)
		}
	}
	for e := range fine.edges() {
		from, to := fine.parent(fine.place(e.from)), fine.parent(fine.place(e.to))
		c.sums[1+e.link].Append(coarse.entry(from, to), e.from)
		if !fine.Symmetric || from == to {
			c.sums[fine.returning(e.link)].Append(coarse.entry(to, from), e.from)
		}
	}
	return c
}

// entry returns the position of A[row, column] in the arrays of a matrix, laid end to end.
func (p *Pattern) entry(row, column Point) int {
	for link, step := range p.Links {
		if to, _ := p.move(row, step); to == column {
			return (1+link)*p.Nodes() + p.node(row)
		}
		if to, _ := p.move(column, step); to == row {
			return p.returning(link)*p.Nodes() + p.node(column)
		}
	}
	return p.node(row)
}
