package fields

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// smoothBasis is a few functions along an axis that span all wide bells. They come in pairs, one even
// and one odd about the centre, and resemble cosines of rising frequency.
type smoothBasis struct {
	parity, order *ir.Dim
	values        *ir.Node // at the grid points

	// Coefficients are found from the values at a few even nodes.
	nodes     *ir.Dim
	positions *ir.Node // in cells
	analysis  *ir.Node
}

// newSmoothBasis takes the leading eigenvectors, on the nodes, of a mixture of bells from the least
// scale up, and extends them to the grid by Nyström's formula.
func newSmoothBasis(axis *ir.Axis, pairs int, least float64) *smoothBasis {
	g, n := axis.Start.Graph, axis.Dim.Len
	count := min(n, 4*pairs+8)
	b := &smoothBasis{parity: inner("parity", 2), order: inner("order", pairs), nodes: inner("node", count)}
	spacing, first := float64(n-1)/float64(max(count-1, 1)), 0.0
	if axis.Periodic {
		spacing = float64(n) / float64(count)
		first = (spacing - 1) / 2
	}
	b.positions = counting(g, b.nodes, 0).Times(spacing).Plus(first)
	reference := func(x *ir.Node) *ir.Node {
		at := func(scale float64) *ir.Node { return bellOn(axis, x.Sub(b.positions), g.Number(scale)) }
		return at(least).Add(at(2 * least).Times(300)).Add(at(float64(n)).Times(1e4))
	}
	matrix := reference(b.positions.Rename(b.nodes, b.nodes.Twin())).Fold()

	var analysis, weights []float64
	for _, sign := range []float64{1, -1} {
		values, vectors := symmetricEigen(matrix, count, sign)
		for at, v := range vectors[:pairs*count] {
			const resolved = 1e-12 // an eigenvalue below this is rounding, or belongs to the other parity
			if value := values[at/count]; value > resolved*matrix[0] {
				analysis, weights = append(analysis, v/math.Sqrt(float64(count))), append(weights, v*math.Sqrt(float64(count))/value)
			} else {
				analysis, weights = append(analysis, 0), append(weights, 0)
			}
		}
	}
	b.analysis = g.Constant(analysis, b.parity, b.order, b.nodes)
	values := ir.Contract(reference(counting(g, axis.Dim, 0)), g.Constant(weights, b.parity, b.order, b.nodes), b.nodes)
	b.values = g.Constant(values.Fold(), values.Shape...)
	return b
}

// symmetricEigen is eigen for the even (sign 1) or odd (sign −1) vectors of a matrix that reversal
// leaves unchanged.
func symmetricEigen(matrix []float64, n int, sign float64) (values, vectors []float64) {
	folded := make([]float64, n*n)
	for i := range n {
		for j := range n {
			folded[i*n+j] = (matrix[i*n+j] + sign*matrix[i*n+n-1-j]) / 2
		}
	}
	values, vectors = eigen(folded, n)
	// Rounding mixes a little of the other parity into a vector whose eigenvalue is small.
	for vector := range slices.Chunk(vectors, n) {
		for i := range (n + 1) / 2 {
			mean := (vector[i] + sign*vector[n-1-i]) / 2
			vector[i], vector[n-1-i] = mean, sign*mean
		}
	}
	return values, vectors
}

// halfWaves returns the number of half waves that each function has along the axis.
func (b *smoothBasis) halfWaves(axis *ir.Axis) *ir.Node {
	g := axis.Start.Graph
	odd := counting(g, b.parity, 0)
	if axis.Periodic {
		odd = odd.Times(2)
	}
	return counting(g, b.order, 0).Times(2).Add(odd)
}

// covariance returns that of the coefficients of order and twin, for a bell of the given scale in cells.
func (b *smoothBasis) covariance(axis *ir.Axis, scale *ir.Node, twin *ir.Dim) *ir.Node {
	others := b.nodes.Twin()
	kernel := bellOn(axis, b.positions.Sub(b.positions.Rename(b.nodes, others)), scale)
	right := b.analysis.Rename(b.order, twin).Rename(b.nodes, others)
	return ir.Contract(b.analysis, ir.Contract(kernel, right, others), b.nodes)
}

// lowRank returns the generator for a mixture of bells of at least the given scale, with the nominal
// |k|² and the variance of each mode. Coefficients of different parities are independent, so that their
// covariance has one small block for each combination. The basis nearly diagonalises it, and so its
// Cholesky factor is close to the Karhunen–Loève expansion whatever the weights.
func (s *split) lowRank(m mixture, least float64) (gen generator, wavenumbers, variances *ir.Node) {
	bases, factors := make([]*smoothBasis, len(s.axes)), make([]*ir.Node, len(s.axes))
	var parities, orders, twins ir.Shape
	for i, axis := range s.axes {
		b := newSmoothBasis(axis, s.pairs(i, least), least*float64(axis.Cells())/s.nominal[i]/s.slack[i])
		parities, orders, twins = append(parities, b.parity), append(orders, b.order), append(twins, b.order.Twin())
		bases[i], factors[i] = b, b.covariance(axis, s.inCells(i, m.scale), twins[i])
		wavenumbers = ir.Accumulate(wavenumbers, b.halfWaves(axis).Times(1/s.nominal[i]).Square())
	}
	blocks := inner("block", parities.Size())
	block := newCovariance(orders.Size())
	all := m.sum(factors).Merge(parities, blocks).Merge(twins, block.col).Merge(orders, block.row)
	lowers := make([]*ir.Node, blocks.Len)
	for i := range lowers {
		block.matrix = all.Pick(blocks, i)
		lowers[i] = block.cholesky()
	}
	lower := ir.Stack(blocks, lowers...)

	modes := inner("mode", blocks.Len*block.col.Len)
	gen = generator{modes: modes, apply: func(noise *ir.Node) *ir.Node {
		u := ir.Contract(lower, noise.Split(modes, ir.Shape{blocks, block.col}), block.col)
		u = u.Split(block.row, orders).Split(blocks, parities)
		for _, b := range bases {
			u = ir.Contract(b.values, u, b.parity, b.order)
		}
		return u
	}}
	return gen, wavenumbers.Merge(append(parities, orders...), modes), lower.Square().Sum(block.row).Merge(ir.Shape{blocks, block.col}, modes)
}
