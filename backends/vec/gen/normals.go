package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func init() { files["normals"] = normals }

// normals emits vec.Normals, whose portable version defines the streams.
func normals(f *simd.File) {
	f.Kernel("normalsSIMD", "(dst *float64, seeds *[4]uint64, rows, lanes int)", func(u *simd.Unit) {
		stride := u.Stride("lanes")
		widths := []int{1}
		if u.Registers > 16 {
			widths = []int{2, 1}
		}
		u.Sweep(u.ArgAt("lanes"), widths, func(s simd.Span) {
			state, dst, rows := seed(u, s), u.Arg("dst"), u.Arg("rows")
			store := func(row simd.V) {
				s.Store(s.In(dst), row)
				u.ADDQ(stride, dst)
			}
			// Several pairs of rows go through Box–Muller side by side.
			pairs := u.Registers / 8 / s.Ways
			u.Chunks(rows, 2*pairs, func() {
				x, y := state.normals(u, pairs)
				for w := 0; w < len(x); w += s.Ways {
					store(x[w : w+s.Ways])
					store(y[w : w+s.Ways])
				}
			})
			u.Chunks(rows, 1, func() {
				x, y := state.normals(u, 1)
				store(x)
				u.DECQ(rows)
				last := u.NewLabel()
				u.JEQ(last)
				store(y)
				u.Mark(last)
			})
		})
	})
}

// xoshiro is the state of xoshiro256++ in each lane.
type xoshiro [4]simd.V

// seed starts the streams of a span's lanes by SplitMix64.
func seed(u *simd.Unit, s simd.Span) (state xoshiro) {
	const golden = 0x9e3779b97f4a7c15
	first := u.Move(operand.U64(golden))
	u.IMULQ(s.Index, first)
	steps := make([]uint64, s.Ways*u.Lanes)
	for l := range steps {
		steps[l] = uint64(l) * golden
	}
	offsets := u.AddInt(u.LoadAt(u.Table(steps...), s.Ways), u.Spread(first))
	seeds := simd.At(u.Arg("seeds"))
	for i := range state {
		z := u.AddInt(offsets, u.Broadcast(seeds.Offset(8*i)))
		z = u.MulInt(u.Xor(z, u.ShiftRight(z, 30)), 0xbf58476d1ce4e5b9)
		z = u.MulInt(u.Xor(z, u.ShiftRight(z, 27)), 0x94d049bb133111eb)
		state[i] = u.Xor(z, u.ShiftRight(z, 31))
	}
	return state
}

func (s xoshiro) next(u *simd.Unit) simd.V {
	out := u.AddInt(u.RotateLeft(u.AddInt(s[0], s[3]), 23), s[0])
	shifted, mixed := u.ShiftLeft(s[1], 17), u.Xor(s[3], s[1])
	u.XorInto(s[1], s[2], s[0])
	u.XorInto(s[2], s[0], shifted)
	u.Set(s[0], u.Xor(s[0], mixed))
	u.Set(s[3], u.RotateLeft(mixed, 45))
	return out
}

// normals draws some pairs of rows: the first of each in x, the second in y.
func (s xoshiro) normals(u *simd.Unit, pairs int) (x, y simd.V) {
	var size, turn simd.V
	for range pairs {
		size = append(size, s.next(u)...)
		turn = append(turn, s.next(u)...)
	}
	// The radius lacks a factor √2, which the two series carry.
	radius := u.Xor(u.Sqrt(exponential(u, size)), u.ShiftLeft(turn, 63))
	t := u.Sub(u.Or(u.ShiftRight(turn, 12), u.Const(1)), u.Const(1.5))
	z := u.Mul(t, t)
	t = u.Mul(t, radius)
	return u.Mul(u.Polynomial(z, sinPiSeries...), t), u.Mul(u.Polynomial(z, cosPiSeries...), radius)
}

// exponential returns −log((word | 1)/2⁶⁴). It is logarithm in fewer registers,
// at the cost of one more rounding.
func exponential(u *simd.Unit, word simd.V) simd.V {
	m, k := u.FrexpNormal(u.Float(u.Or(word, u.Bits(1))))
	s := u.Div(u.Sub(m, u.Const(1)), u.Add(m, u.Const(1)))
	series := u.Polynomial(u.Mul(s, s), append([]float64{-2}, logSeries...)...)
	return u.ScaleAdd(series, s, u.Mul(u.Sub(u.Const(64), k), u.Const(math.Ln2)))
}
