package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

// These kernels walk down the rows with a span of columns held in registers.
func init() {
	files["columns"] = func(f *simd.File) {
		f.Kernel("sumProductsSIMD", "(dst, a *float64, aRow, aCol int, b *float64, bRow, bCol, rows, cols int)", sumProducts)
		f.Kernel("scanSIMD", "(dst, src *float64, stride int, factor *float64, factorRow, factorCol, steps, cols int)", scan)
		f.Kernel("sparseSIMD", "(dst, src *float64, code *uint32, weights *float64, rows, cols int)", sparse)
	}
}

// sumProducts deals the rows to four partial sums, to hide the latency of each.
func sumProducts(u *simd.Unit) {
	operands := views(u, "a", "b")
	aRow, bRow := u.Stride("aRow"), u.Stride("bRow")
	specialise(u, operands, func() {
		u.Sweep(u.ArgAt("cols"), []int{u.Registers / 8, 1}, func(s simd.Span) {
			a, b, rows := u.Move(operands[0].data), u.Move(operands[1].data), u.Arg("rows")
			sums := []simd.V{u.Zero(s.Ways), u.Zero(s.Ways), u.Zero(s.Ways), u.Zero(s.Ways)}
			for _, group := range []int{4, 1} {
				u.Chunks(rows, group, func() {
					for _, sum := range sums[:group] {
						u.AddProduct(sum, operands[0].load(u, s, a), operands[1].load(u, s, b))
						u.ADDQ(aRow, a)
						u.ADDQ(bRow, b)
					}
				})
			}
			s.Store(s.In(u.Arg("dst")), u.Add(u.Add(sums[0], sums[1]), u.Add(sums[2], sums[3])))
		})
	})
}

// scan copies one row and then takes steps more. The strides may be negative.
func scan(u *simd.Unit) {
	factor := views(u, "factor")
	stride, factorRow := u.Stride("stride"), u.Stride("factorRow")
	specialise(u, factor, func() {
		u.Sweep(u.ArgAt("cols"), []int{4, 2, 1}, func(s simd.Span) {
			dst, src, f := u.Arg("dst"), u.Arg("src"), u.Move(factor[0].data)
			carry := s.Load(s.In(src))
			// A row is stored after the next is loaded: in place, a masked
			// store would hold up a load that overlaps its vector.
			u.Times(u.Arg("steps"), func() {
				u.ADDQ(stride, src)
				next := s.Load(s.In(src))
				s.Store(s.In(dst), carry)
				u.ScaleAdd(carry, factor[0].load(u, s, f), next)
				u.ADDQ(stride, dst)
				u.ADDQ(factorRow, f)
			})
			s.Store(s.In(dst), carry)
		})
	})
}

// sparse runs row combinations. The code of each is its number of terms, their
// source rows and its target row.
func sparse(u *simd.Unit) {
	stride := u.Stride("cols")
	u.Sweep(u.ArgAt("cols"), []int{4, 2, 1}, func(s simd.Span) {
		dst, src := u.Address(s.In(u.Arg("dst"))), u.Address(s.In(u.Arg("src")))
		code, weights := u.Arg("code"), u.Arg("weights")
		next := func() simd.Int {
			word := u.GP64()
			u.MOVLQZX(simd.At(code), word)
			u.ADDQ(operand.U32(4), code)
			return word
		}
		nextRow := func(base simd.Int) operand.Mem {
			offset := next()
			u.IMULQ(stride, offset)
			return simd.At(base).Idx(offset, 1)
		}
		u.Times(u.Arg("rows"), func() {
			sum := u.Zero(s.Ways)
			u.Times(next(), func() {
				u.AddProduct(sum, u.Broadcast(simd.At(weights)), s.Load(nextRow(src)))
				u.ADDQ(operand.U32(8), weights)
			})
			s.Store(nextRow(dst), sum)
		})
	})
}
