package fields

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/fields/hartley"
)

const (
	// reach is the number of scales at which a bell no longer counts.
	reach = 3.9
	// maxTorus bounds the modes of the short-range part.
	maxTorus = 1 << 25
	// varianceFloor keeps the root of a variance differentiable.
	varianceFloor = 1e-30
)

// split makes a field on a grid from a mixture of bells, as the sum of two independent parts.
//
// Bells narrower than cut die out within a small margin, so that they are exact on a torus a little
// larger than the grid, where each has a positive spectrum. Wider bells are smooth, and so of low rank.
// Neither part's size depends on the weights of the mixture, and a draw is a smooth function of them.
type split struct {
	g    *ir.Graph
	axes grid
	// unit is the length of the first axis. All other lengths here are multiples of it.
	unit           *ir.Node
	extents        []*ir.Node // of each axis
	nominal        []float64  // the extents, or a guess where they are not constant
	slack          []float64  // the factor by which each guess may be out
	finest, widest float64    // the least step and the greatest extent
	cut            float64
}

func newSplit(axes grid) *split {
	s := &split{g: axes.graph(), axes: axes, unit: axes[0].Length(), finest: math.Inf(1)}
	for _, axis := range axes {
		extent := s.g.Number(1)
		if axis.Length() != s.unit {
			extent = axis.Length().Div(s.unit)
		}
		nominal, known := extent.Literal()
		slack := 1.0
		if !known {
			nominal, slack = float64(axis.Cells())/float64(axes[0].Cells()), 3
			extent = extent.Require(between(extent, nominal/slack, nominal*slack),
				"where the ends of axes vary, their steps must stay within a factor of 3 of that of the first")
		}
		s.extents, s.nominal, s.slack = append(s.extents, extent), append(s.nominal, nominal), append(s.slack, slack)
		s.finest, s.widest = min(s.finest, nominal/slack/float64(axis.Cells())), max(s.widest, nominal*slack)
	}
	for s.cut = s.finest / 4; !s.affordable(); {
		s.cut *= 1.02
	}
	return s
}

// affordable reports whether the long-range part is small enough to factor for each parameter value.
func (s *split) affordable() bool {
	const maxPairs = 24
	block := 1
	for i := range s.axes {
		pairs := s.pairs(i, s.cut)
		if block *= pairs; pairs > maxPairs {
			return false
		}
	}
	return block <= []int{maxPairs, 121, 216}[len(s.axes)-1]
}

// pairs returns the number of even functions, and of odd ones, that span bells of at least the given
// scale along an axis.
func (s *split) pairs(axis int, scale float64) int {
	needed := math.Ceil(0.6*s.nominal[axis]*s.slack[axis]/scale + 2.1)
	return int(min(needed, float64((s.axes[axis].Dim.Len+1)/2)))
}

// inCells returns a length in the cells of an axis.
func (s *split) inCells(axis int, length *ir.Node) *ir.Node {
	return length.Div(s.extents[axis]).Times(float64(s.axes[axis].Cells()))
}

// generator returns a field of unit variance. The scales of short are at most cut·overlap, and those of
// long at least cut/overlap.
func (s *split) generator(short, long mixture, overlap float64) generator {
	total := s.variance(short).Add(s.variance(long))
	short.weight, long.weight = short.weight.Div(total), long.weight.Div(total)
	torus := s.torus(s.cut * overlap)
	spectrum := s.spectrum(torus, short).Plus(varianceFloor)
	if s.axes.periodic() {
		// The grid is its own torus, for bells of any width.
		return spectral(torus, spectrum.Add(s.spectrum(torus, long)).Sqrt(), s.slowness(torus))
	}
	smooth, smoothWavenumbers, smoothVariances := s.lowRank(long, s.cut/overlap)
	sum := smooth.plus(spectral(torus, spectrum.Sqrt(), s.slowness(torus)))
	if spectrum.IsConstant() && len(spectrum.Shape) == 1 && len(smoothVariances.Shape) == 1 {
		sum.leading = greatest(slices.Concat(smoothVariances.Fold(), spectrum.Fold()))
	} else {
		sum.leading = greatest(smoothWavenumbers.Neg().Fold())
	}
	return sum
}

// variance is the total weight of a mixture, and more where bells wrap round a circle.
func (s *split) variance(m mixture) *ir.Node {
	height := m.weight
	for i, axis := range s.axes {
		height = height.Mul(bellOn(axis, s.g.Number(0), s.inCells(i, m.scale)))
	}
	return height.Sum(m.dim)
}

// torus returns modes on which bells up to the given scale do not wrap round an interval.
func (s *split) torus(scale float64) *hartley.Basis {
	periods, size := make([]int, len(s.axes)), 1.0
	for i, axis := range s.axes {
		period := float64(axis.Cells())
		if !axis.Periodic {
			period += math.Ceil(reach * scale * period * s.slack[i] / s.nominal[i])
		}
		if size *= period; size > maxTorus {
			ir.Failf("the grid is too large, or its steps are too unequal; use fewer points on the shortest axis")
		}
		if periods[i] = int(period); !axis.Periodic {
			periods[i] = hartley.FastPeriod(periods[i])
		}
	}
	return hartley.NewBasis(s.axes.dims(), periods...)
}

// spectrum returns the variance of each mode of the torus.
func (s *split) spectrum(torus *hartley.Basis, m mixture) *ir.Node {
	factors := make([]*ir.Node, len(s.axes))
	for i := range factors {
		factors[i] = bellSpectrum(torus.Frequency(s.g, i), s.inCells(i, m.scale)).Times(1 / float64(torus.Waves[i].Len))
	}
	return torus.Flatten(m.sum(factors))
}

// sum returns Σ weight·Π factors.
func (m mixture) sum(factors []*ir.Node) *ir.Node {
	product, last := m.weight, len(factors)-1
	for _, factor := range factors[:last] {
		product = product.Mul(factor)
	}
	return ir.Contract(product, factors[last], m.dim)
}

// slowness returns the nominal −|k|² of each mode of the torus, which ranks them by variance.
func (s *split) slowness(torus *hartley.Basis) *ir.Node {
	var squares *ir.Node
	for i, axis := range s.axes {
		squares = ir.Accumulate(squares, torus.Frequency(s.g, i).Times(float64(axis.Cells())/s.nominal[i]).Square())
	}
	return torus.Flatten(squares).Neg()
}

// spectral returns the generator of independent modes, which the constant merit ranks.
func spectral(basis *hartley.Basis, amplitude, merit *ir.Node) generator {
	return generator{basis.Modes, greatest(merit.Fold()), func(noise *ir.Node) *ir.Node {
		return basis.Synthesize(amplitude.Mul(noise))
	}}
}
