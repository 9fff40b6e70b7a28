package main

import (
	"slices"

	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func init() { files["tape"] = tape }

// tape emits the interpreter of vec.Tape. An instruction is five words: its
// opcode, its destination and three sources. One call runs n instructions on
// 8<<size lanes of registers that lie stride values apart.
func tape(f *simd.File) {
	opcodes := slices.Concat(binaries, exactUnaries, []formula{mulAdd, selection, identity})
	f.Kernel("tapeSIMD", "(code *uint32, n int, regs *float64, stride, size int)", func(u *simd.Unit) {
		code, n, regs, stride := u.Arg("code"), u.Arg("n"), u.Arg("regs"), u.Stride("stride")
		word := func(i int) simd.Int {
			r := u.GP64()
			u.MOVLQZX(simd.At(code).Offset(4*i), r)
			return r
		}
		register := func(i int) operand.Mem {
			offset := word(i)
			u.IMULQ(stride, offset)
			return simd.At(regs).Idx(offset, 1)
		}
		u.Switch(u.Arg("size"), 0, 3, func(size int) {
			u.Times(n, func() {
				dst, sources := register(1), []operand.Mem{register(2)}
				u.Switch(word(0), 0, len(opcodes), func(op int) {
					sources := sources
					for i := 1; i < opcodes[op].arity; i++ {
						sources = append(sources, register(2+i))
					}
					ways := min(8<<size/u.Lanes, u.Registers/8)
					for lane := 0; lane < 8<<size; lane += ways * u.Lanes {
						var x []simd.V
						for _, source := range sources {
							x = append(x, u.LoadAt(source.Offset(8*lane), ways))
						}
						u.StoreAt(dst.Offset(8*lane), opcodes[op].emit(u, x))
					}
				})
				u.ADDQ(operand.U32(5*4), code)
			})
		})
	})
}
