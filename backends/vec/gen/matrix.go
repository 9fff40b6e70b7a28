package main

import (
	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func init() {
	files["matrix"] = func(f *simd.File) {
		f.Kernel("gemmSIMD", "(dst *float64, ldd int, a *float64, aRow, aCol int, b *float64, ldb, m, n, k, resume int)", gemm)
		f.Kernel("dotsSIMD", "(dst *float64, ldd int, a *float64, lda int, b *float64, ldb, m, n, k int)", dots)
	}
}

// gemm multiplies m ≤ 6 rows of a by b, adding to dst if resume is 1. Each sum
// is one chain of fused multiply-adds in the order of k, whatever the tile.
func gemm(u *simd.Unit) {
	aRow, aCol, ldb := u.Stride("aRow"), u.Stride("aCol"), u.Stride("ldb")
	u.Switch(u.Arg("m"), 1, 7, func(m int) {
		var widths []int
		for ways := 8; ways > 0; ways /= 2 {
			if (m+1)*ways+2 <= u.Registers {
				widths = append(widths, ways)
			}
		}
		u.Sweep(u.ArgAt("n"), widths, func(s simd.Span) {
			sums := make([]simd.V, m)
			for i := range sums {
				sums[i] = u.Zero(s.Ways)
			}
			eachRow := func(body func(sum simd.V, row operand.Mem)) {
				dst := u.Arg("dst")
				for _, sum := range sums {
					body(sum, s.In(dst))
					u.Step(dst, u.ArgAt("ldd"))
				}
			}
			u.Times(u.Arg("resume"), func() {
				eachRow(func(sum simd.V, row operand.Mem) { u.Set(sum, s.Load(row)) })
			})
			a, b := newRows(u, u.Arg("a"), aRow, m), u.Address(s.In(u.Arg("b")))
			u.Times(u.Arg("k"), func() {
				right := s.Load(simd.At(b))
				for i, sum := range sums {
					u.AddProduct(sum, u.Broadcast(a.at(i)), right)
				}
				u.ADDQ(ldb, b)
				a.advance(u, aCol)
			})
			eachRow(func(sum simd.V, row operand.Mem) { s.Store(row, sum) })
		})
	})
}

// rows addresses evenly spaced rows with one register for each three.
type rows struct {
	bases  []simd.Int
	stride simd.Int
}

func newRows(u *simd.Unit, first, stride simd.Int, n int) rows {
	r := rows{[]simd.Int{first}, stride}
	for i := 3; i < n; i += 3 {
		next := u.Address(r.at(i - 1))
		u.ADDQ(stride, next)
		r.bases = append(r.bases, next)
	}
	return r
}

func (r rows) at(i int) operand.Mem {
	if i%3 == 0 {
		return simd.At(r.bases[i/3])
	}
	return simd.At(r.bases[i/3]).Idx(r.stride, uint8(i%3))
}

func (r rows) advance(u *simd.Unit, bytes operand.Op) {
	for _, base := range r.bases {
		u.ADDQ(bytes, base)
	}
}

// dots takes the inner products of m ≤ 2 rows of a with n rows of b, four at a time.
func dots(u *simd.Unit) {
	dst, b, n := u.Arg("dst"), u.Arg("b"), u.Arg("n")
	lda, ldb := u.Stride("lda"), u.Stride("ldb")
	u.Switch(u.Arg("m"), 1, 3, func(m int) {
		for _, width := range []int{4, 1} {
			u.Chunks(n, width, func() {
				sums := dotTile(u, newRows(u, u.Arg("a"), lda, m), newRows(u, u.Move(b), ldb, width), m, width)
				row := u.Move(dst)
				for _, sum := range sums {
					if width == 4 {
						u.StoreFour(simd.At(row), u.Sums(sum[:1], sum[1:2], sum[2:3], sum[3:]))
					} else {
						u.StoreFirst(simd.At(row), u.Sums(sum, sum, sum, sum))
					}
					u.Step(row, u.ArgAt("ldd"))
				}
				u.ADDQ(operand.U32(8*width), dst)
				u.LEAQ(simd.At(b).Idx(ldb, uint8(width)), b)
			})
		}
	})
}

// dotTile returns, for each of m rows of a, its lane-by-lane inner products
// with n rows of b, one in each way.
func dotTile(u *simd.Unit, a, b rows, m, n int) []simd.V {
	sums := make([]simd.V, m)
	for i := range sums {
		sums[i] = u.Zero(n)
	}
	u.Sweep(u.ArgAt("k"), []int{1}, func(s simd.Span) {
		var right simd.V
		for j := range n {
			right = append(right, s.Load(b.at(j))...)
		}
		for i, sum := range sums {
			u.AddProduct(sum, s.Load(a.at(i)), right)
		}
		a.advance(u, operand.U32(8*u.Lanes))
		b.advance(u, operand.U32(8*u.Lanes))
	})
	return sums
}
