package series

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// runningSums returns the long random recurrences behind n, the inner ones first.
func runningSums(n *ir.Node) []*ir.Node {
	return slices.DeleteFunc(ir.Behind(ir.Noise, n), func(m *ir.Node) bool { return along(m) == nil || along(m).Len < shortest })
}

// along returns nil unless n is a recurrence.
func along(n *ir.Node) *ir.Dim {
	if op, ok := n.Op.(ir.Recurrence); ok {
		return op.Along()
	}
	return nil
}

// maxNesting bounds the product of the lengths of sums within sums. Rounding errors grow as its square, and reach
// 10⁻⁴ in the log-likelihood.
const maxNesting = 1e8

// isStable reports whether the sums are within maxNesting. A chain counts as one.
func isStable(sums []*ir.Node, chains map[*ir.Node]*ir.Chain) bool {
	nesting := map[*ir.Node]float64{}
	for z, chain := range chains {
		nesting[z] = float64(chain.Along.Len)
	}
	for _, sum := range sums {
		inner := 1.0
		for _, n := range ir.Behind(ir.Noise, sum.Args[0]) {
			inner = max(inner, nesting[n])
		}
		if nesting[sum] = inner * float64(along(sum).Len); nesting[sum] > maxNesting {
			return false
		}
	}
	return true
}

// tie makes latents y of the entries of a running sum, and returns the tap that stands for the sum. They are in units
// of the typical step, and obey cᵀz = y[i] − factor·y[i−1] − step[i] = 0. Adding c·cᵀ to Q then changes nothing,
// and gives them positive pivots.
func (m *matrix) tie(all *unknowns, sum, position *ir.Node, steps []ir.Tap) ir.Tap {
	const tiny = 1e-200
	g, shape := sum.Graph, sum.Shape
	var squares *ir.Node
	for _, step := range steps {
		squares = ir.Accumulate(squares, step.Weight.Square())
	}
	typical := squares.Expand(shape...).Sum(shape...).Times(1 / float64(shape.Size())).Plus(tiny).Sqrt()
	terms := []ir.Tap{
		{Position: position, Weight: g.Number(-1)},
		{Position: delayed(position, along(sum)), Weight: sum.Args[1]},
	}
	for _, step := range steps {
		terms = append(terms, ir.Tap{Position: step.Position, Weight: step.Weight.Div(typical)})
	}
	numbers := make([]float64, shape.Size())
	for i := range numbers {
		numbers[i] = float64(all.size() + i)
	}
	row := g.Constant(numbers, shape...)
	all.ties += shape.Size()
	for i, a := range terms {
		m.add(shape, row, a.Position, a.Weight)
		m.add(shape, a.Position, a.Position, a.Weight.Square())
		for _, b := range terms[:i] {
			// Two terms that read one latent meet on the diagonal, and so twice.
			m.add(shape, a.Position, b.Position, a.Weight.Mul(b.Weight).Mul(a.Position.Equal(b.Position).Plus(1)))
		}
	}
	return ir.Tap{Position: position, Weight: typical}
}
