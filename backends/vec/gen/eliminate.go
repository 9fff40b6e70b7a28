package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

// These kernels factor and solve sparse systems, one in each lane.
func init() {
	files["eliminate"] = func(f *simd.File) {
		const solve = "(x, entries *float64, entriesRow, entriesCol int, below, rows *uint32, columns, cols int)"
		f.Kernel("eliminateSIMD", "(entries, ahead *float64, code *uint32, steps, stride, cols int)", eliminate)
		f.Kernel("forwardSIMD", solve, substitution(forwardColumn))
		f.Kernel("backwardSIMD", solve, substitution(backwardColumn))
		f.Kernel("transferSIMD", "(dst, src *float64, srcRow, srcCol int, weight float64, pairs *uint32, count, cols int)", transfer)
	}
}

const tile = 4

// linesPerStep is about how many cache lines of a factor there are for each step of its elimination.
const linesPerStep = 3

// prefetchDistance is how many bytes ahead a substitution asks for the factor, which seldom fits the nearer caches.
const prefetchDistance = 4096

// word loads the 32-bit word i places on from p.
func word(u *simd.Unit, p simd.Int, i int) simd.Int {
	w := u.GP64()
	u.MOVLQZX(simd.At(p).Offset(4*i), w)
	return w
}

// scaledWord is word times width.
func scaledWord(u *simd.Unit, p simd.Int, i int, width simd.Int) simd.Int {
	w := word(u, p, i)
	u.IMULQ(width, w)
	return w
}

// indexed is an array of dense rows that are width bytes apart, seen through one span.
type indexed struct {
	*simd.Unit
	span        simd.Span
	base, width simd.Int
}

// row returns the row that the word i places on from p names.
func (a indexed) row(p simd.Int, i int) operand.Mem {
	return simd.At(a.base).Idx(scaledWord(a.Unit, p, i, a.width), 1)
}

func eliminate(u *simd.Unit) {
	if u.Lanes > 4 { // four lanes fill a vector of the AVX2 version
		u.CMPQ(u.ArgAt("cols"), operand.U32(4))
		u.JEQ(operand.LabelRef("avx2"))
	}
	width := u.Stride("stride")
	u.Sweep(u.ArgAt("cols"), []int{1}, func(s simd.Span) {
		entries, code := indexed{u, s, u.Address(s.In(u.Arg("entries"))), width}, u.Arg("code")
		ahead := u.Arg("ahead")
		u.Times(u.Arg("steps"), func() {
			for line := range linesPerStep {
				u.PREFETCHT1(simd.At(ahead).Offset(64 * line))
			}
			u.ADDQ(operand.U32(64*linesPerStep), ahead)
			column, done := u.NewLabel(), u.NewLabel()
			u.CMPL(simd.At(code), operand.U8(0))
			u.JNE(column)
			for first, count := 0, u.Registers/8; first < tile; first += count {
				updateTile(entries, code, first, count)
			}
			u.ADDQ(operand.U32(4*(5+tile*tile)), code)
			u.JMP(done)
			u.Mark(column)
			u.Switch(word(u, code, 4), 0, tile, func(depth int) { finishColumn(entries, code, depth) })
			u.ADDQ(operand.U32(4*6), code)
			u.Mark(done)
		})
	})
}

// updateTile does as many of a tile's columns as the registers hold.
func updateTile(e indexed, code simd.Int, first, count int) {
	a, b := e.Address(e.row(code, 1)), e.Address(e.row(code, 2))
	stride, triple := scaledWord(e.Unit, code, 3, e.width), e.Address(simd.At(e.width).Idx(e.width, 2))
	load := func(p simd.Int, i int) simd.V {
		at := simd.At(p)
		return e.span.Load([]operand.Mem{at, at.Idx(e.width, 1), at.Idx(e.width, 2), at.Idx(triple, 1)}[i])
	}
	sums := e.Zero(count * tile)
	e.Times(word(e.Unit, code, 4), func() {
		var left simd.V
		for i := range tile {
			left = append(left, load(a, i)...)
		}
		for j := range count {
			e.AddProduct(sums[j*tile:][:tile], left, load(b, first+j))
		}
		e.ADDQ(stride, a)
		e.ADDQ(stride, b)
		e.SUBQ(e.width, stride)
	})
	for t := range sums {
		target := e.row(code, 5+first*tile+t)
		e.span.Store(target, e.Sub(e.span.Load(target), sums[t:t+1]))
	}
}

func finishColumn(e indexed, code simd.Int, depth int) {
	b, stride := e.Address(e.row(code, 2)), scaledWord(e.Unit, code, 3, e.width)
	factors := make([]simd.V, depth)
	for k := range factors {
		factors[k] = e.span.Load(simd.At(b))
		e.ADDQ(stride, b)
		e.SUBQ(e.width, stride)
	}
	stride = scaledWord(e.Unit, code, 3, e.width)
	columns := []simd.Int{e.Address(e.row(code, 1))}
	for k := range depth {
		columns = append(columns, e.Address(simd.At(columns[k]).Idx(stride, 1)))
		e.SUBQ(e.width, stride)
	}
	own := simd.At(columns[depth])
	reduced := func() simd.V {
		v := e.span.Load(own)
		for k, factor := range factors {
			e.SubProduct(v, e.span.Load(simd.At(columns[k])), factor)
		}
		return v
	}
	pivot, scale := reduced(), e.Const(1)
	e.Switch(word(e.Unit, code, 0), 1, 4, func(tag int) {
		switch tag {
		case 1:
			e.Set(scale, e.Div(scale, e.Sqrt(pivot)))
			e.span.Store(own, scale)
		case 2:
			e.span.Store(own, scale)
			e.Set(scale, e.Div(scale, pivot))
		default:
			e.span.Store(own, e.Div(scale, pivot))
		}
	})
	below := word(e.Unit, code, 5)
	e.DECQ(below)
	e.Times(below, func() {
		for _, column := range columns {
			e.ADDQ(e.width, column)
		}
		e.span.Store(own, e.Mul(reduced(), scale))
	})
}

// cursor walks the entries of a triangle, and the rows of x that they lie in.
type cursor struct {
	indexed
	below, rows, entry, stride simd.Int
	load                       func() simd.V
}

// substitution returns the kernel that runs column on each column of a triangle.
func substitution(column func(cursor)) func(*simd.Unit) {
	return func(u *simd.Unit) {
		entries, width, stride := views(u, "entries"), u.Stride("cols"), u.Stride("entriesRow")
		specialise(u, entries, func() {
			u.Sweep(u.ArgAt("cols"), []int{1}, func(s simd.Span) {
				entry := u.Arg("entries")
				c := cursor{
					indexed{u, s, u.Address(s.In(u.Arg("x"))), width}, u.Arg("below"), u.Arg("rows"), entry, stride,
					func() simd.V { return entries[0].load(u, s, entry) },
				}
				u.Times(u.Arg("columns"), func() { column(c) })
			})
		})
	}
}

func forwardColumn(c cursor) {
	const notEqual = simd.Relation(0x04) // or unordered
	next := func() {
		c.PREFETCHT0(simd.At(c.entry).Offset(prefetchDistance))
		c.ADDQ(c.stride, c.entry)
		c.ADDQ(operand.U32(4), c.rows)
	}
	left, own := word(c.Unit, c.below, 0), c.row(c.rows, 0)
	known, done := c.span.Load(own), c.NewLabel()
	c.IfAny(c.Compare(known, notEqual, c.Zero(1)), func() {
		scaled := c.Mul(known, c.load())
		c.span.Store(own, scaled)
		c.Times(left, func() {
			next()
			target := c.row(c.rows, 0)
			c.span.Store(target, c.SubProduct(c.span.Load(target), c.load(), scaled))
		})
		c.JMP(done)
	})
	c.LEAQ(simd.At(c.rows).Idx(left, 4), c.rows)
	c.IMULQ(c.stride, left)
	c.ADDQ(left, c.entry)
	c.Mark(done)
	next()
	c.ADDQ(operand.U32(4), c.below)
}

// backwardColumn reads from the bottom up, so that the row that was solved last is needed last.
func backwardColumn(c cursor) {
	previous := func() {
		c.PREFETCHT0(simd.At(c.entry).Offset(-prefetchDistance))
		c.SUBQ(c.stride, c.entry)
		c.SUBQ(operand.U32(4), c.rows)
	}
	left, sums := word(c.Unit, c.below, 0), c.Zero(2)
	term := func(i int) {
		c.AddProduct(sums[i:i+1], c.span.Load(c.row(c.rows, 0)), c.load())
		previous()
	}
	c.Chunks(left, 2, func() {
		term(0)
		term(1)
	})
	c.Times(left, func() { term(0) })
	own := c.row(c.rows, 0)
	c.span.Store(own, c.Mul(c.Sub(c.Sub(c.span.Load(own), sums[:1]), sums[1:]), c.load()))
	previous()
	c.SUBQ(operand.U32(4), c.below)
}

func transfer(u *simd.Unit) {
	src, width, stride := views(u, "src"), u.Stride("cols"), u.Stride("srcRow")
	weight := u.Broadcast(u.ArgAt("weight"))
	specialise(u, src, func() {
		u.Sweep(u.ArgAt("cols"), []int{1}, func(s simd.Span) {
			dst, pairs := indexed{u, s, u.Address(s.In(u.Arg("dst"))), width}, u.Arg("pairs")
			u.Times(u.Arg("count"), func() {
				target, source := dst.row(pairs, 0), scaledWord(u, pairs, 1, stride)
				u.ADDQ(src[0].data, source)
				s.Store(target, u.AddProduct(s.Load(target), src[0].load(u, s, source), weight))
				u.ADDQ(operand.U32(8), pairs)
			})
		})
	})
}
