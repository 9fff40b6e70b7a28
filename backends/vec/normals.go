package vec

import (
	"math"
	"math/bits"
)

// Golden is 2⁶⁴/φ, the increment of SplitMix64.
const Golden = 0x9e3779b97f4a7c15

// Mix is the output function of SplitMix64: a bijection in which each bit of
// the result depends on every bit of z.
func Mix(z uint64) uint64 {
	z = (z ^ z>>30) * 0xbf58476d1ce4e5b9
	z = (z ^ z>>27) * 0x94d049bb133111eb
	return z ^ z>>31
}

// Normals fills dst[row][lane] with standard normals. Lane l is the stream
// keyed by (key, first+l); its row r is the same whatever rows, lanes and the
// split are.
//
// A stream is xoshiro256++ (Blackman and Vigna, "Scrambled linear pseudorandom
// number generators"), whose four words of state come from four SplitMix64
// sequences. Box–Muller turns each two outputs into two rows. Its radius uses
// all 64 bits, so the tails reach 9.4 standard deviations.
func Normals(dst []float64, key, first uint64, rows, lanes int) {
	if rows == 0 || lanes == 0 {
		return
	}
	require(within(dst, lanes, 1, rows, lanes))
	var seeds [4]uint64
	for i := range seeds {
		key += Golden
		seeds[i] = Mix(key) + first*Golden
	}
	if active == portable {
		normalsPortable(dst, &seeds, rows, lanes)
		return
	}
	normalsSIMD(&dst[0], &seeds, rows, lanes)
}

func normalsPortable(dst []float64, seeds *[4]uint64, rows, lanes int) {
	for l := range lanes {
		var s xoshiro
		for i, seed := range seeds {
			s[i] = Mix(seed + uint64(l)*Golden)
		}
		for r := 0; r < rows; r += 2 {
			x, y := boxMuller(s.next(), s.next())
			dst[r*lanes+l] = x
			if r+1 < rows {
				dst[(r+1)*lanes+l] = y
			}
		}
	}
}

// boxMuller returns a point of the standard normal plane. The angle is uniform
// on a half circle, and the lowest bit of turn picks the half.
func boxMuller(size, turn uint64) (x, y float64) {
	radius := math.Sqrt(-2 * math.Log(float64(size|1)*0x1p-64))
	if turn&1 == 1 {
		radius = -radius
	}
	sin, cos := math.Sincos(math.Pi * (float64(turn>>12)*0x1p-52 - 0.5))
	return radius * sin, radius * cos
}

type xoshiro [4]uint64

func (s *xoshiro) next() uint64 {
	out := bits.RotateLeft64(s[0]+s[3], 23) + s[0]
	t := s[1] << 17
	s[2] ^= s[0]
	s[3] ^= s[1]
	s[1] ^= s[2]
	s[0] ^= s[3]
	s[2] ^= t
	s[3] = bits.RotateLeft64(s[3], 45)
	return out
}
