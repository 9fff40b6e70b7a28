package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func init() {
	files["butterfly"] = func(f *simd.File) {
		f.Kernel("butterfliesSIMD", "(data *float64, steps *int32, count, cols int)", butterflies)
	}
}

// butterflies runs radix-4 steps. Each is eight source rows, eight target rows and three pairs of a
// cosine and a sine.
func butterflies(u *simd.Unit) {
	const targets, twiddles, size = 32, 64, 112 // in bytes
	stride := u.Stride("cols")
	widths := []int{2, 1}[2-u.Registers/16:]
	u.Sweep(u.ArgAt("cols"), widths, func(s simd.Span) {
		data, step := u.Address(s.In(u.Arg("data"))), u.Arg("steps")
		row := func(at int) operand.Mem {
			offset := u.GP64()
			u.MOVLQZX(simd.At(step).Offset(at), offset)
			u.IMULQ(stride, offset)
			return simd.At(data).Idx(offset, 1)
		}
		load := func(r int) (re, im simd.V) {
			re, im = s.Load(row(8*r)), s.Load(row(8*r+4))
			if r == 0 {
				return re, im
			}
			twiddle := simd.At(step).Offset(twiddles + 16*(r-1))
			cos, sin := u.Broadcast(twiddle), u.Broadcast(twiddle.Offset(8))
			return u.AddProduct(u.Mul(re, cos), im, sin), u.SubProduct(u.Mul(im, cos), re, sin)
		}
		pair := func(r int) (sumRe, sumIm, differenceRe, differenceIm simd.V) {
			aRe, aIm := load(r)
			bRe, bIm := load(r + 2)
			return u.Add(aRe, bRe), u.Add(aIm, bIm), u.Sub(aRe, bRe), u.Sub(aIm, bIm)
		}
		store := func(q int, re, im simd.V) {
			s.Store(row(targets+8*q), re)
			s.Store(row(targets+8*q+4), im)
		}
		u.Times(u.Arg("count"), func() {
			evenRe, evenIm, nearRe, nearIm := pair(0)
			oddRe, oddIm, farRe, farIm := pair(1)
			store(0, u.Add(evenRe, oddRe), u.Add(evenIm, oddIm))
			store(1, u.Add(nearRe, farIm), u.Sub(nearIm, farRe))
			store(2, u.Sub(evenRe, oddRe), u.Sub(evenIm, oddIm))
			store(3, u.Sub(nearRe, farIm), u.Add(nearIm, farRe))
			u.ADDQ(operand.U32(size), step)
		})
	})
}
