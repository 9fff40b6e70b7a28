// Package hartley is the fast transform behind stationary fields and their spectra.
//
// Along an axis of period n, mode k is cas(2πkj/n) at point j, where cas = cos + sin, and the modes of
// a grid are the products of those of its axes. They are real and orthogonal, each with mean square 1,
// and they diagonalise every periodic covariance or filter that is even along each axis. So they do the
// work of Fourier modes, with no complex numbers and no redundant half.
package hartley

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Basis is the modes of a periodic grid, seen at the first points along each of its axes.
type Basis struct {
	Points ir.Shape // one dimension for each axis
	Waves  ir.Shape // the modes of each axis; the length is its period
	Modes  *ir.Dim  // Waves, flattened
}

// NewBasis returns the basis with the given periods, which are at least the lengths of the points.
func NewBasis(points ir.Shape, periods ...int) *Basis {
	b := &Basis{Points: points}
	for _, period := range periods {
		if terms(period) > maxTerms {
			ir.Failf("a Fourier transform over %d points is too long; use fewer, or a number with small prime factors", period)
		}
		b.Waves = append(b.Waves, ir.NewDim("wave", period, ir.Inner))
	}
	b.Modes = ir.NewDim("mode", b.Waves.Size(), ir.Inner)
	return b
}

// Frequency returns the angular frequency of each wave of an axis, from 0 to π radians a cell.
func (b *Basis) Frequency(g *ir.Graph, axis int) *ir.Node {
	n := b.Waves[axis].Len
	return g.Tabulate(b.Waves[axis], func(k int) float64 { return 2 * math.Pi * float64(min(k, n-k)) / float64(n) })
}

// Flatten turns a value over Waves into one over Modes.
func (b *Basis) Flatten(x *ir.Node) *ir.Node { return x.Merge(b.Waves, b.Modes) }

// Synthesize returns the sum of the modes, times their coefficients, at the points.
func (b *Basis) Synthesize(coefficients *ir.Node) *ir.Node {
	return ir.Apply(transform{b, true}, coefficients)
}

// Analyze returns the sum over the points of u times each mode: the transpose of Synthesize. If the
// points fill the periods, it is also the inverse times their number.
func (b *Basis) Analyze(u *ir.Node) *ir.Node { return ir.Apply(transform{b, false}, u) }

// transform is the linear map from modes to points, or its transpose.
type transform struct {
	basis     *Basis
	synthesis bool
}

func (transform) Name() string { return "hartley transform" }

func (op transform) Signature() ir.Signature {
	from, to := op.basis.Points, ir.Shape{op.basis.Modes}
	if op.synthesis {
		from, to = to, from
	}
	return ir.Signature{Args: []ir.Shape{from}, Result: to}
}

func (op transform) Cost() (cost float64) {
	for _, wave := range op.basis.Waves {
		cost += float64(terms(wave.Len)) * float64(op.basis.Modes.Len/wave.Len)
	}
	return cost
}

func (transform) LinearIn(int) bool { return true }

func (op transform) Transpose(_ *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(transform{op.basis, !op.synthesis}, cotangent)
}

// Kernel takes the axes in turn. Each pass moves its axis from first to last, so that the next one
// again finds long contiguous rows, however few the lanes.
func (op transform) Kernel(lanes ir.Lanes) ir.Kernel {
	from, to := op.basis.Points, op.basis.Waves
	if op.synthesis {
		from, to = to, from
	}
	passes, results, size := make([]*pass, len(from)), make([][]float64, len(from)), from.Size()
	for i, wave := range op.basis.Waves {
		lines := size / from[i].Len
		passes[i], size = newPass(wave.Len, from[i].Len, to[i].Len, lines, lanes.Count), lines*to[i].Len
		if i < len(from)-1 {
			results[i] = vec.Make(size * lanes.Count)
		}
	}
	return func(out []float64, args [][]float64) error {
		results[len(results)-1] = out
		src := args[0]
		for i, p := range passes {
			p.run(results[i], src)
			src = results[i]
		}
		return nil
	}
}

// FastPeriod returns the least period of at least n that has no prime factor above 5.
func FastPeriod(n int) int {
	for ; ; n++ {
		rest := n
		for _, p := range []int{2, 3, 5} {
			for rest%p == 0 {
				rest /= p
			}
		}
		if rest == 1 {
			return n
		}
	}
}
