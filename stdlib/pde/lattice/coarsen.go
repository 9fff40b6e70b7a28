package lattice

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// shortestHalved is the fewest nodes that an axis needs to be coarsened.
const shortestHalved = 5

// coarsening merges pairs of nodes along each axis, as cells are merged in finite volumes. Residuals
// are summed over the merged nodes, and corrections interpolated linearly between them.
//
// The coarse matrix sums the entries of the fine one, and so keeps its links and its signs. Merged
// nodes lie twice as far apart, so half of the diffusion between them is then taken away.
type coarsening struct {
	fine, coarse      *Pattern
	restrict, prolong [MaxAxes]*vec.Sparse // nil for an axis that is not halved
	sums              []vec.Transfer       // from each fine array to the coarse ones, laid end to end
	ends              []vec.Transfer       // from each coarse link to its two nodes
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
	c := &coarsening{fine: fine, coarse: coarse, sums: make([]vec.Transfer, fine.Arrays()), ends: make([]vec.Transfer, len(fine.Links))}
	for a, size := range fine.Sizes {
		if coarse.Sizes[a] < size {
			c.restrict[a], c.prolong[a] = pairSums(size), interpolation(size, fine.Periodic[a])
		}
	}
	for node := range fine.Nodes() {
		if merged := coarse.node(fine.parent(fine.place(node))); fine.isolated(node) == coarse.isolated(merged) {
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
	for e := range coarse.edges() {
		c.ends[e.link].Append(e.from, e.from)
		c.ends[e.link].Append(e.to, e.from)
	}
	return c
}

// entry returns the position of A[row, column] in the arrays of a matrix, laid end to end.
func (p *Pattern) entry(row, column Point) int {
	if row == column {
		return p.node(row)
	}
	for link, step := range p.Links {
		if to, _ := p.move(column, step); to == row {
			return p.returning(link)*p.Nodes() + p.node(column)
		}
	}
	link := slices.IndexFunc(p.Links, func(step Point) bool {
		to, _ := p.move(row, step)
		return to == column
	})
	return (1+link)*p.Nodes() + p.node(row)
}

// twoTerms returns the map whose row i combines the rows and weights that terms gives.
func twoTerms(rows int, terms func(i int) (first, second int, a, b float64)) *vec.Sparse {
	var target, source []int32
	var weight []float64
	start := []int32{0}
	for i := range rows {
		first, second, a, b := terms(i)
		target, source, weight = append(target, int32(i)), append(source, int32(first), int32(second)), append(weight, a, b)
		start = append(start, int32(len(source)))
	}
	return vec.NewSparse(target, start, source, weight)
}

func pairSums(size int) *vec.Sparse {
	return twoTerms((size+1)/2, func(i int) (int, int, float64, float64) {
		if 2*i+1 == size {
			return 2 * i, 2 * i, 1, 0
		}
		return 2 * i, 2*i + 1, 1, 1
	})
}

func interpolation(size int, periodic bool) *vec.Sparse {
	merged := (size + 1) / 2
	return twoTerms(size, func(i int) (int, int, float64, float64) {
		nearest := i/2 + 2*(i%2) - 1
		if periodic {
			nearest = (nearest + merged) % merged
		}
		return i / 2, max(0, min(nearest, merged-1)), 0.75, 0.25
	})
}

// matrix writes the coarse matrix to dst. It overwrites one coarse array's worth of spare.
func (c *coarsening) matrix(dst, spare []float64, fine []vec.Operand, lanes int) {
	clear(dst)
	for a := range fine {
		c.sums[a].Add(dst, fine[a], 1, lanes)
	}
	size := c.coarse.Nodes() * lanes
	for link, step := range c.coarse.Links {
		if !slices.ContainsFunc([]int{0, 1, 2}, func(a int) bool { return step[a] != 0 && c.restrict[a] != nil }) {
			continue
		}
		// Diffusion is the part of a link that is the same in both directions.
		out, back := dst[(1+link)*size:], dst[c.coarse.returning(link)*size:]
		vec.Binary(vec.Max, spare, vec.Dense(out, 0), vec.Dense(back, 0), 1, size)
		c.ends[link].Add(dst, vec.Dense(spare, lanes), 0.5, lanes)
		half := vec.Operand{Data: []float64{-0.5}}
		vec.MulAdd(out, half, vec.Dense(spare, 0), vec.Dense(out, 0), 1, size)
		if !c.coarse.Symmetric {
			vec.MulAdd(back, half, vec.Dense(spare, 0), vec.Dense(back, 0), 1, size)
		}
	}
}

// down sums fine over the merged nodes. The first axis goes first, since its rows are the longest.
func (c *coarsening) down(coarse, fine []float64, spare [2][]float64, lanes int) {
	resample(coarse, fine, spare, &c.restrict, c.fine.Sizes, c.coarse.Sizes, [MaxAxes]int{0, 1, 2}, lanes)
}

// up interpolates from the merged nodes.
func (c *coarsening) up(fine, coarse []float64, spare [2][]float64, lanes int) {
	resample(fine, coarse, spare, &c.prolong, c.coarse.Sizes, c.fine.Sizes, [MaxAxes]int{2, 1, 0}, lanes)
}

// resample applies one map along each axis in turn, and keeps what lies between in spare.
func resample(dst, src []float64, spare [2][]float64, maps *[MaxAxes]*vec.Sparse, from, to Point, order [MaxAxes]int, lanes int) {
	for _, a := range order {
		if maps[a] == nil {
			continue
		}
		outer, inner, length := 1, lanes, from[a]
		for b, size := range from {
			if b < a {
				outer *= size
			} else if b > a {
				inner *= size
			}
		}
		out := spare[0]
		if from[a] = to[a]; from == to {
			out = dst
		}
		for i := range outer {
			maps[a].Apply(out[i*to[a]*inner:], src[i*length*inner:], inner)
		}
		src, spare = out, [2][]float64{spare[1], spare[0]}
	}
}
