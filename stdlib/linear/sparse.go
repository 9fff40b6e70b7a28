package linear

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Entry is one entry of a sparse matrix. Entries at the same place add up.
type Entry struct {
	Row, Col int
	Weight   float64
}

// Sparse is a constant linear map from one dimension to another, or to the same.
type Sparse struct {
	name      string
	from, to  *ir.Dim
	rows      *vec.Sparse
	terms     int
	few       [][]Entry // by row, unless one has more than fewTerms
	recursive bool      // rows read the results of earlier rows
	transpose *Sparse
}

const fewTerms = 4

// NewSparse returns the map with y[Row] = Σ Weight·x[Col], for x over from and y over to.
func NewSparse(name string, from, to *ir.Dim, entries []Entry) *Sparse {
	flipped := make([]Entry, len(entries))
	for i, e := range entries {
		flipped[i] = Entry{e.Col, e.Row, e.Weight}
	}
	return paired(name, compile(from, to, upTo(to.Len), entries), compile(to, from, upTo(from.Len), flipped))
}

// NewRecursion returns the map along d that sets y[i] = own[i]·x[i] + Σ Weight·y[Col], summed over
// the links whose Row is i, for each i in order. A link's Col must come before its Row in that order,
// and own[Row] must not be 0.
func NewRecursion(name string, d *ir.Dim, order []int, own []float64, links []Entry) *Sparse {
	var forward, backward []Entry
	for i, weight := range own {
		forward, backward = append(forward, Entry{i, i, weight}), append(backward, Entry{i, i, weight})
	}
	// The transpose of (I − L)⁻¹D is (I − D·Lᵀ·D⁻¹)⁻¹D: the same form, in the opposite order.
	for _, e := range links {
		forward, backward = append(forward, e), append(backward, Entry{e.Col, e.Row, own[e.Col] * e.Weight / own[e.Row]})
	}
	reversed := slices.Clone(order)
	slices.Reverse(reversed)
	s := paired(name, compile(d, d, order, forward), compile(d, d, reversed, backward))
	s.recursive, s.transpose.recursive = true, true
	return s
}

func paired(name string, s, transpose *Sparse) *Sparse {
	s.name, transpose.name = name, "transposed "+name
	s.transpose, transpose.transpose = transpose, s
	return s
}

func upTo(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

// compile groups the entries that are not 0 by row, with the rows in order.
func compile(from, to *ir.Dim, order []int, entries []Entry) *Sparse {
	byRow := make([][]Entry, to.Len)
	for _, e := range entries {
		if e.Weight != 0 {
			byRow[e.Row] = append(byRow[e.Row], e)
		}
	}
	var target, source []int32
	var weight []float64
	start := []int32{0}
	for _, row := range order {
		for _, e := range byRow[row] {
			source, weight = append(source, int32(e.Col)), append(weight, e.Weight)
		}
		target, start = append(target, int32(row)), append(start, int32(len(source)))
	}
	if slices.ContainsFunc(byRow, func(row []Entry) bool { return len(row) > fewTerms }) {
		byRow = nil
	}
	return &Sparse{from: from, to: to, rows: vec.NewSparse(target, start, source, weight), terms: len(source), few: byRow}
}

// Of applies the map to x.
func (s *Sparse) Of(x *ir.Node) *ir.Node { return ir.Apply(s, x) }

// Name returns the name that the map was given.
func (s *Sparse) Name() string { return s.name }

// Signature has one dimension on each side.
func (s *Sparse) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{{s.from}}, Result: ir.Shape{s.to}}
}

// Cost is one operation for each entry.
func (s *Sparse) Cost() float64 { return float64(s.terms) }

// Kernel runs the rows once. A recursion runs in place, on a copy of its argument.
func (s *Sparse) Kernel(lanes ir.Lanes) ir.Kernel {
	return func(out []float64, args [][]float64) error {
		x := args[0]
		if s.recursive {
			copy(out, x)
			x = out
		}
		s.rows.Apply(out, x, lanes.Count)
		return nil
	}
}

// Carry gives a tap for the first term of each row, one for the second, and so on.
func (s *Sparse) Carry(r ir.Tap) (taps []ir.Tap) {
	g := r.Weight.Graph
	for k := 0; !s.recursive && slices.ContainsFunc(s.few, func(row []Entry) bool { return len(row) > k }); k++ {
		columns, weights, present := make([]float64, s.to.Len), make([]float64, s.to.Len), make([]float64, s.to.Len)
		for i, row := range s.few {
			if k < len(row) {
				columns[i], weights[i], present[i] = float64(row[k].Col), row[k].Weight, 1
			}
		}
		read := func(n *ir.Node, times []float64) *ir.Node {
			return n.Take(s.from, g.Constant(columns, s.to)).Mul(g.Constant(times, s.to))
		}
		taps = append(taps, ir.Tap{Position: read(r.Position, present), Weight: read(r.Weight, weights)})
	}
	return taps
}

// LinearIn is true.
func (*Sparse) LinearIn(int) bool { return true }

// Transpose applies the transposed map.
func (s *Sparse) Transpose(_ *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return s.transpose.Of(cotangent)
}
