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
		widths, pairsOfRows := []int{1}, inPasses
		if u.Registers > 16 {
			widths, pairsOfRows = []int{2, 1}, atOnce
		}
		u.Sweep(u.ArgAt("lanes"), widths, func(s simd.Span) {
			state := seed(u, s)
			pairsOfRows(state, output{u, s, u.Arg("dst"), stride})
		})
	})
}

// output walks down the rows of a span.
type output struct {
	*simd.Unit
	span       simd.Span
	at, stride simd.Int
}

func (o output) store(row simd.V) {
	o.span.Store(o.span.In(o.at), row)
	o.ADDQ(o.stride, o.at)
}

// storePairs writes a row of x and a row of y in turn.
func (o output) storePairs(x, y simd.V) {
	for w := 0; w < len(x); w += o.span.Ways {
		o.store(x[w : w+o.span.Ways])
		o.store(y[w : w+o.span.Ways])
	}
}

// alternate reads every second row, the first of them skip rows on, and stays where it is.
func (o output) alternate(skip, count int) (rows simd.V) {
	at := o.Move(o.at)
	for range skip {
		o.ADDQ(o.stride, at)
	}
	for range count {
		rows = append(rows, o.span.Load(o.span.In(at))...)
		o.LEAQ(simd.At(at).Idx(o.stride, 2), at)
	}
	return rows
}

// finish draws the rows that are left, a pair at a time.
func (o output) finish(state xoshiro, rows simd.Int) {
	o.Chunks(rows, 1, func() {
		x, y := state.normals(o.Unit, 1)
		o.store(x)
		o.DECQ(rows)
		last := o.NewLabel()
		o.JEQ(last)
		o.store(y)
		o.Mark(last)
	})
}

// atOnce takes several pairs of rows through Box–Muller side by side.
func atOnce(state xoshiro, o output) {
	rows, pairs := o.Arg("rows"), o.Registers/8/o.span.Ways
	o.Chunks(rows, 2*pairs, func() { o.storePairs(state.normals(o.Unit, pairs)) })
	o.finish(state, rows)
}

// inPasses goes down the rows once for each stage of Box–Muller. With few registers, only so are
// enough pairs under way to hide the latency of the series.
func inPasses(state xoshiro, o output) {
	rows := o.Arg("rows")
	o.Chunks(rows, 2, func() { o.storePairs(state.next(o.Unit), state.next(o.Unit)) })
	o.finish(state, rows)
	pass := func(stage func(pairs int)) {
		o.MOVQ(o.ArgAt("dst"), o.at)
		o.MOVQ(o.ArgAt("rows"), rows)
		for _, pairs := range []int{3, 1} {
			o.Chunks(rows, 2*pairs, func() { stage(pairs) })
		}
	}
	pass(func(pairs int) {
		for _, energy := range exponential(o.Unit, o.alternate(0, pairs)) {
			o.store(simd.V{energy})
			o.ADDQ(o.stride, o.at)
		}
	})
	pass(func(pairs int) { o.storePairs(rotate(o.Unit, o.alternate(0, pairs), o.alternate(1, pairs))) })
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
	return rotate(u, exponential(u, size), turn)
}

// rotate returns the point at the distance √(2·energy), in the direction that the word turn names.
func rotate(u *simd.Unit, energy, turn simd.V) (x, y simd.V) {
	// The radius lacks a factor √2, which the two series carry.
	radius := u.Xor(u.Sqrt(energy), u.ShiftLeft(turn, 63))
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
