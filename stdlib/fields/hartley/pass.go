package hartley

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	panelWidth = 32      // the columns that are transformed together: four of the widest vectors
	maxDirect  = 8       // the longest transform that is quicker as a plain sum
	maxTerms   = 1 << 25 // bounds the memory of one program
)

// pass transforms the first axis of an array [in][lines][lanes], and writes [lines][out][lanes].
type pass struct {
	in, out, lines, lanes int
	group                 int // the lines of one panel
	program               *vec.Sparse
	first                 int // the panel's row that holds the first result
	panel                 []float64
}

func newPass(period, in, out, lines, lanes int) *pass {
	p := &pass{in: in, out: out, lines: lines, lanes: lanes, group: min(lines, (panelWidth+lanes-1)/lanes)}
	p.program, p.first = compile(period, in, out)
	p.panel = vec.Make((p.first + out) * p.group * lanes)
	return p
}

func (p *pass) run(dst, src []float64) {
	for line := 0; line < p.lines; line += p.group {
		group := min(p.group, p.lines-line)
		width := group * p.lanes
		vec.Copy(p.panel, vec.Operand{Data: src[line*p.lanes:], Row: p.lines * p.lanes, Col: 1}, p.in, width)
		p.program.Apply(p.panel, p.panel, width)
		for i := range group {
			result := vec.Operand{Data: p.panel[p.first*width+i*p.lanes:], Row: width, Col: 1}
			vec.Copy(dst[(line+i)*p.out*p.lanes:], result, p.out, p.lanes)
		}
	}
}

// radix returns the number of interleaved parts that a transform of length n is made from.
func radix(n int) int {
	switch {
	case n <= maxDirect:
		return n
	case n%4 == 0:
		return 4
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

// zeroRow stands for an input that is known to be zero.
const zeroRow = -1

// compiler writes a transform as combinations of the rows of a panel. It reuses a row as soon as its
// value is spent, which keeps the panel in the cache.
type compiler struct {
	target, start, source []int32
	weight                []float64
	rows                  int32
	free                  []int32
}

// compile returns a program that reads the first in rows, takes the rest of the period as zeros, and
// writes the first out results to the rows from first on.
func compile(period, in, out int) (program *vec.Sparse, first int) {
	c := &compiler{start: []int32{0}, rows: int32(in)}
	inputs := make([]int32, period)
	for j := range inputs {
		if inputs[j] = int32(j); j >= in {
			inputs[j] = zeroRow
		}
	}
	parts := c.parts(inputs)
	for k := range out {
		c.combine(c.rows+int32(k), parts, k)
	}
	return vec.NewSparse(c.target, c.start, c.source, c.weight), int(c.rows)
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
