package hartley

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	maxDirect = 7       // the longest transform that is quicker as a plain sum
	maxTerms  = 1 << 25 // bounds the memory of one program
)

// radix returns the number of interleaved parts that a transform of length n is made from.
func radix(n int) int {
	switch {
	case n%4 == 0:
		return 4
	case n <= maxDirect:
		return n
	}
	for p := 2; p*p <= n; p++ {
		if n%p == 0 {
			return p
		}
	}
	return n
}

// terms bounds the multiplications in a transform of length n.
func terms(n int) int {
	p := radix(n)
	if p == n {
		return n * n
	}
	return n*(2*p-1) + p*terms(n/p)
}

// program is a transform on the rows of a panel. Sums make the shortest parts, and butterflies join
// those four at a time.
type program struct {
	sums        *vec.Sparse
	butterflies *vec.Butterflies
	first       int // the row of the first result
}

// zeroRow stands for an input that is known to be zero.
const zeroRow = -1

// compiler writes a transform as combinations of the rows of a panel. It reuses a row as soon as its
// value is spent, which keeps the panel in the cache.
type compiler struct {
	target, start, source []int32
	weight                []float64
	steps                 []vec.Butterfly
	rows                  int32
	free                  []int32
}

// compile returns a program that reads the first in rows, takes the rest of the period as zeros, and
// writes the first out results to consecutive rows.
func compile(period, in, out int) program {
	c := &compiler{start: []int32{0}, rows: int32(in)}
	inputs := make([]int32, period)
	for j := range inputs {
		if inputs[j] = int32(j); j >= in {
			inputs[j] = zeroRow
		}
	}
	parts := c.parts(inputs)
	results := make([]int32, out)
	for k := range results {
		results[k] = c.rows + int32(k)
	}
	if suitsButterflies(parts) {
		c.cross(parts, results)
	} else {
		for k, row := range results {
			c.combine(row, parts, k)
		}
	}
	return program{vec.NewSparse(c.target, c.start, c.source, c.weight), vec.NewButterflies(c.steps), int(c.rows)}
}

// parts returns the rows that hold the transform of each interleaved part of the inputs.
func (c *compiler) parts(inputs []int32) [][]int32 {
	parts := make([][]int32, radix(len(inputs)))
	for j, row := range inputs {
		parts[j%len(parts)] = append(parts[j%len(parts)], row)
	}
	for r, part := range parts {
		if len(part) > 1 {
			parts[r] = c.join(c.parts(part))
		}
	}
	return parts
}

// join returns the rows of the whole transform. Entries ±k of the parts serve only the results at ±k
// modulo their length.
func (c *compiler) join(parts [][]int32) []int32 {
	if suitsButterflies(parts) {
		return c.cross(parts, nil)
	}
	m := len(parts[0])
	results := make([]int32, m*len(parts))
	for k := 0; 2*k <= m; k++ {
		pair := []int{k}
		if k > 0 && 2*k < m {
			pair = append(pair, m-k)
		}
		for _, residue := range pair {
			for at := residue; at < len(results); at += m {
				results[at] = c.claim()
				c.combine(results[at], parts, at)
			}
		}
		for _, residue := range pair {
			for _, part := range parts {
				if part[residue] != zeroRow {
					c.free = append(c.free, part[residue])
				}
			}
		}
	}
	return results
}

func suitsButterflies(parts [][]int32) bool { return len(parts) == 4 && len(parts[0]) > 1 }

// cross joins four parts. H[k] + i·H[−k] obeys the recursion of a complex Fourier transform, so that
// one butterfly gives eight results. The first go to the rows given, and the rest replace the parts.
func (c *compiler) cross(parts [][]int32, given []int32) []int32 {
	m, results := len(parts[0]), slices.Concat(parts...)
	n := len(results)
	copy(results, given)
	for k := 0; 2*k <= m; k++ {
		step := vec.Butterfly{Angle: 2 * math.Pi * float64(k) / float64(n)}
		for r, part := range parts {
			step.From[r] = [2]int32{part[k], part[(m-k)%m]}
			step.To[r] = [2]int32{results[k+r*m], results[(n-k-r*m)%n]}
		}
		c.steps = append(c.steps, step)
	}
	return results
}

func (c *compiler) claim() (row int32) {
	if last := len(c.free) - 1; last >= 0 {
		row, c.free = c.free[last], c.free[:last]
		return row
	}
	c.rows++
	return c.rows - 1
}

// combine sets a row to H[k] = Σ_r cos(2πrk/n)·H_r[k] + sin(2πrk/n)·H_r[−k].
func (c *compiler) combine(target int32, parts [][]int32, k int) {
	m := len(parts[0])
	n := m * len(parts)
	for r, part := range parts {
		sin, cos := math.Sincos(2 * math.Pi * float64(r*k%n) / float64(n))
		if plus, minus := part[k%m], part[(n-k)%m]; plus == minus {
			c.term(plus, cos+sin)
		} else {
			c.term(plus, cos)
			c.term(minus, sin)
		}
	}
	c.target, c.start = append(c.target, target), append(c.start, int32(len(c.source)))
}

func (c *compiler) term(row int32, weight float64) {
	const rounding = 1e-14
	if row != zeroRow && math.Abs(weight) > rounding {
		c.source, c.weight = append(c.source, row), append(c.weight, weight)
	}
}
