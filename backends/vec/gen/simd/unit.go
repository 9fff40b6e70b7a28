package simd

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Unit emits code for one instruction set. It also has all of avo's
// instructions as methods, for integers and addresses.
type Unit struct {
	*File
	Lanes     int // float64 values in a vector
	Registers int // vector registers
}

// V is a value held in len(V) vector registers, its ways. A value of one way
// combines with a value of any number of ways.
type V []operand.Op

// Mask holds a truth value for each lane of a [V].
type Mask []operand.Op

func (u *Unit) wide() bool { return u.Lanes == 8 }

func (u *Unit) vector() operand.Op {
	if u.wide() {
		return u.ZMM()
	}
	return u.YMM()
}

func (u *Unit) predicate() operand.Op {
	if u.wide() {
		return u.K()
	}
	return u.YMM()
}

// pick returns the AVX-512 or the AVX2 spelling of an instruction.
func (u *Unit) pick(avx512, avx2 string) string {
	if u.wide() {
		return avx512
	}
	return avx2
}

// emit appends an instruction that reads the operands in and overwrites out.
func (u *Unit) emit(opcode string, out operand.Op, in ...operand.Op) *ir.Instruction {
	i := &ir.Instruction{Opcode: opcode, Operands: append(slices.Clone(in), out), Inputs: in, Outputs: []operand.Op{out}}
	u.Instruction(i)
	if !u.wide() {
		u.narrow = append(u.narrow, i)
	}
	return i
}

// way returns one way of each value.
func way(w int, values []V) []operand.Op {
	operands := make([]operand.Op, len(values))
	for i, v := range values {
		operands[i] = v[w%len(v)]
	}
	return operands
}

func ways(values ...V) (n int) {
	for _, v := range values {
		n = max(n, len(v))
	}
	return n
}

func (u *Unit) apply(fresh func() operand.Op, opcode string, in ...V) V {
	out := make(V, ways(in...))
	for w := range out {
		out[w] = fresh()
		u.emit(opcode, out[w], way(w, in)...)
	}
	return out
}

// Op emits any instruction that writes a fresh vector. The sources are in the
// Go assembler's order.
func (u *Unit) Op(opcode string, in ...V) V { return u.apply(u.vector, opcode, in...) }

// update emits an instruction that both reads and writes dst.
func (u *Unit) update(opcode string, dst V, in ...V) V {
	for w, out := range dst {
		i := u.emit(opcode, out, way(w, in)...)
		i.Inputs = append(i.Inputs, out)
	}
	return dst
}

func immediate(n int) V { return V{operand.U8(n)} }

// low returns the low 128 bits of a vector register.
func low(v operand.Op) operand.Op { return v.(reg.Vec).AsX() }

// Set overwrites dst with src. It carries values round loops and out of branches.
func (u *Unit) Set(dst, src V) {
	for w, out := range dst {
		u.emit("VMOVAPD", out, src[w%len(src)])
	}
}

// Clone returns a copy of v with the given number of ways.
func (u *Unit) Clone(v V, ways int) V {
	out := make(V, ways)
	for w := range out {
		out[w] = u.vector()
	}
	u.Set(out, v)
	return out
}

// Zero returns zeros in the given number of ways.
func (u *Unit) Zero(ways int) V {
	out := make(V, ways)
	for w := range out {
		out[w] = u.vector()
		u.emit("VXORPD", out[w], out[w], out[w]).Inputs = nil
	}
	return out
}

// Broadcast returns the float64 at m in every lane.
func (u *Unit) Broadcast(m operand.Mem) V { return u.Op("VBROADCASTSD", V{m}) }

// Bits returns a constant word in every lane. Like [Unit.Const] it costs one
// load, so there is no need to keep constants in registers.
func (u *Unit) Bits(word uint64) V { return u.Broadcast(u.Table(word)) }

// Const returns x in every lane.
func (u *Unit) Const(x float64) V { return u.Bits(math.Float64bits(x)) }

// LoadAt reads consecutive whole vectors from m on.
func (u *Unit) LoadAt(m operand.Mem, ways int) V {
	places := make(V, ways)
	for w := range places {
		places[w] = m.Offset(8 * u.Lanes * w)
	}
	return u.Op("VMOVUPD", places)
}

// StoreAt writes the ways of v to consecutive whole vectors from m on.
func (u *Unit) StoreAt(m operand.Mem, v V) {
	for w, r := range v {
		u.emit("VMOVUPD", m.Offset(8*u.Lanes*w), r)
	}
}
