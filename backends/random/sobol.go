package random

import (
	"fmt"
	"math"
	"math/bits"
	"sync"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Sobol is a Sobol sequence in Gray-code order under a random linear matrix
// scramble and a digital shift (Matoušek, "On the L2-discrepancy for anchored
// boxes"). Each point is uniform on the unit cube, and each aligned run of 2ᵐ
// points is a digital net. A Sobol is immutable.
type Sobol struct{ coordinates []coordinate }

// NewSobol returns the scramble that key selects, in dims ≤ [MaxSobol]
// dimensions. A coordinate does not depend on dims.
func NewSobol(key uint64, dims int) *Sobol {
	if dims < 0 || dims > MaxSobol {
		panic(fmt.Sprintf("random: Sobol points have at most %d dimensions, not %d", MaxSobol, dims))
	}
	s := &Sobol{make([]coordinate, dims)}
	for d := range s.coordinates {
		c := &s.coordinates[d]
		c.key, c.plain = absorb(key, uint64(d)), &directions()[d]
		c.scramble(c.leading[:])
		for i := range c.within {
			c.within[i] = combine(c.leading[:], uint64(i))
		}
		c.all = sync.OnceValue(func() []uint64 {
			columns := make([]uint64, len(c.plain))
			c.scramble(columns)
			return columns
		})
	}
	return s
}

// uniforms fills dst with coordinate dim of the points first, first+1, ….
// The values are the midpoints of 2⁵² equal cells of (0, 1).
func (s *Sobol) uniforms(dst []float64, dim int, first uint64) {
	c := &s.coordinates[dim]
	columns := c.leading[:]
	if last := first + uint64(len(dst)); last < first || last>>len(columns) != 0 {
		columns = c.all()
	}
	// The Gray code is linear, so a point is that at the start of its run plus that of its place in the run.
	const run = uint64(len(c.within))
	start := first &^ (run - 1)
	x := absorb(c.key, 64) ^ combine(columns, start) // with the digital shift
	for within := c.within[first-start:]; len(dst) > 0; within = c.within[:] {
		part := dst[:min(len(dst), len(within))]
		for i, y := range within[:len(part)] {
			part[i] = math.Float64frombits((x^y)>>12|0x3ff<<52) - (1 - 0x1p-53)
		}
		if dst, start = dst[len(part):], start+run; len(dst) > 0 {
			x ^= c.within[run-1] ^ columns[bits.TrailingZeros64(start|1<<63)]
		}
	}
}

// combine returns the sum of the columns that the Gray code of index selects.
func combine(columns []uint64, index uint64) (x uint64) {
	for gray := index ^ index>>1; gray != 0; gray &= gray - 1 {
		x ^= columns[bits.TrailingZeros64(gray)]
	}
	return x
}

// Normals fills dst with the standard normal quantiles of coordinate dim of the points first, first+1, ….
func (s *Sobol) Normals(dst []float64, dim int, first uint64) {
	s.uniforms(dst, dim, first)
	vec.Unary(vec.NormalQuantile, dst, dst)
}

// A matrix over GF(2) is held by columns, with its first row in the top bits.
type matrix [64]uint64

// coordinate is one dimension of a scrambled sequence.
type coordinate struct {
	key   uint64
	plain *matrix
	// leading holds the scrambled columns that the first 2²⁴ points need.
	// The rest, which cost the most, are made when they are first needed.
	leading [24]uint64
	all     func() []uint64
	within  [16]uint64 // the first points, without the shift
}

// scramble fills dst with the first columns of L·plain, where L is the random
// unit lower triangular matrix that the key selects.
func (c *coordinate) scramble(dst []uint64) {
	var lower matrix
	for j := range dst {
		lower[j] = (absorb(c.key, uint64(j)) | 1<<63) >> j
		for column := c.plain[j]; column != 0; column &= column - 1 {
			dst[j] ^= lower[63-bits.TrailingZeros64(column)]
		}
	}
}

// directions returns the upper triangular generator matrix of each dimension.
// For the polynomial xˢ + a₁xˢ⁻¹ + … + aₛ its columns obey
// vⱼ = a₁vⱼ₋₁ ⊕ … ⊕ aₛvⱼ₋ₛ ⊕ vⱼ₋ₛ/2ˢ.
var directions = sync.OnceValue(func() []matrix {
	all := make([]matrix, MaxSobol)
	for j := range all[0] {
		all[0][j] = 1 << (63 - j)
	}
	for d, row := range joeKuo {
		v, degree := &all[d+1], len(row.initial)
		for j, m := range row.initial {
			v[j] = uint64(m) << (63 - j)
		}
		for j := degree; j < len(v); j++ {
			v[j] = v[j-degree] >> degree
			for i := 1; i <= degree; i++ {
				v[j] ^= uint64(row.polynomial>>(degree-i)&1) * v[j-i]
			}
		}
	}
	return all
})
