package simd

import (
	"fmt"
	"math"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// Int is a general register: an integer or an address.
type Int = reg.GPVirtual

// At is the memory at the address p.
func At(p Int) operand.Mem { return operand.Mem{Base: p} }

// Arg loads an integer or pointer argument into a fresh register.
func (u *Unit) Arg(name string) Int {
	r := u.GP64()
	u.Load(u.Param(name), r)
	return r
}

// ArgAt returns the place of an argument, which saves a register.
func (u *Unit) ArgAt(name string) operand.Mem {
	basic, err := u.Param(name).Resolve()
	if err != nil {
		panic(err)
	}
	return basic.Addr
}

// Stride loads an argument that counts float64 values, as a count of bytes.
func (u *Unit) Stride(name string) Int {
	r := u.Arg(name)
	u.SHLQ(operand.U8(3), r)
	return r
}

// Move returns a fresh register that holds src.
func (u *Unit) Move(src operand.Op) Int {
	r := u.GP64()
	u.MOVQ(src, r)
	return r
}

// Address returns a fresh register that holds the address of m.
func (u *Unit) Address(m operand.Mem) Int {
	r := u.GP64()
	u.LEAQ(m, r)
	return r
}

// Step adds a stride that counts float64 values to the address p.
func (u *Unit) Step(p Int, stride operand.Op) {
	u.LEAQ(At(p).Idx(u.Move(stride), 8), p)
}

// NewLabel returns a label to jump to, and to place with [Unit.Mark].
func (u *Unit) NewLabel() operand.LabelRef {
	u.labels++
	return operand.LabelRef(fmt.Sprint("l", u.labels))
}

// Mark places a label.
func (u *Unit) Mark(label operand.LabelRef) { u.Label(string(label)) }

// Leave returns from the kernel, as the end of its body does.
func (u *Unit) Leave() {
	u.VZEROUPPER()
	u.RET()
}

// Chunks runs body, and takes size from left, as long as left ≥ size.
func (u *Unit) Chunks(left Int, size int, body func()) {
	again, done := u.NewLabel(), u.NewLabel()
	u.CMPQ(left, operand.U32(size))
	u.JLT(done)
	u.Mark(again)
	body()
	u.SUBQ(operand.U32(size), left)
	u.CMPQ(left, operand.U32(size))
	u.JGE(again)
	u.Mark(done)
}

// Times runs body n times, counting n down to zero.
func (u *Unit) Times(n Int, body func()) {
	again, done := u.NewLabel(), u.NewLabel()
	u.TESTQ(n, n)
	u.JLE(done)
	u.Mark(again)
	body()
	u.DECQ(n)
	u.JNE(again)
	u.Mark(done)
}

// Switch emits body(i) for each i in [from, to), and runs the one that index names.
func (u *Unit) Switch(index Int, from, to int, body func(i int)) {
	done := u.NewLabel()
	var search func(from, to int)
	search = func(from, to int) {
		if to-from == 1 {
			body(from)
			u.JMP(done)
			return
		}
		middle, upper := (from+to)/2, u.NewLabel()
		u.CMPQ(index, operand.U32(middle))
		u.JGE(upper)
		search(from, middle)
		u.Mark(upper)
		search(middle, to)
	}
	search(from, to)
	u.Mark(done)
}

// IfAny runs body if m holds in some lane.
func (u *Unit) IfAny(m Mask, body func()) {
	merged, skip := m[:1], u.NewLabel()
	for w := 1; w < len(m); w++ {
		merged = u.Either(merged, m[w:w+1])
	}
	if u.wide() {
		u.KORTESTB(merged[0], merged[0])
	} else {
		u.VTESTPD(merged[0], merged[0])
	}
	u.JEQ(skip)
	body()
	u.Mark(skip)
}

// Span is the run of elements that one step of a [Unit.Sweep] covers.
type Span struct {
	Ways  int // the ways of the values that it loads and stores
	Index Int // its first element

	u      *Unit
	tail   operand.Op // the mask of a partial vector
	single bool
}

// Sweep covers n elements with spans, and emits body for each kind of span:
// whole vectors in each of the given numbers of ways, which must fall to 1,
// and then a masked tail. A tail of one element uses plain moves, which unlike
// masked ones forward from a store to the next load.
func (u *Unit) Sweep(n operand.Op, widths []int, body func(s Span)) {
	left, index := u.Move(n), u.Move(operand.U32(0))
	tail, single, done := u.NewLabel(), u.NewLabel(), u.NewLabel()
	u.CMPQ(left, operand.U32(u.Lanes))
	u.JLT(tail)
	for _, ways := range widths {
		u.Chunks(left, ways*u.Lanes, func() {
			body(Span{u: u, Ways: ways, Index: index})
			u.ADDQ(operand.U32(ways*u.Lanes), index)
		})
	}
	u.Mark(tail)
	u.CMPQ(left, operand.U32(1))
	u.JLT(done)
	u.JEQ(single)
	body(Span{u: u, Ways: 1, Index: index, tail: u.firstLanes(left)})
	u.JMP(done)
	u.Mark(single)
	body(Span{u: u, Ways: 1, Index: index, single: true})
	u.Mark(done)
}

// firstLanes returns the mask of the first n lanes, and spoils n.
func (u *Unit) firstLanes(n Int) operand.Op {
	if u.wide() {
		bits, mask := u.Move(operand.U32(0)), u.K()
		u.BTSQ(n, bits)
		u.DECQ(bits)
		u.KMOVB(bits.As32(), mask)
		return mask
	}
	const on = math.MaxUint64
	u.NEGQ(n)
	return u.LoadAt(At(u.Address(u.Table(on, on, on, 0, 0, 0).Offset(24))).Idx(n, 8), 1)[0]
}

// In returns the start of the span in the array at p.
func (s Span) In(p Int) operand.Mem { return At(p).Idx(s.Index, 8) }

// Load reads the span's elements from m on. Lanes past the end are zero.
func (s Span) Load(m operand.Mem) V {
	u := s.u
	switch {
	case s.single:
		v := u.vector()
		u.emit("VMOVSD", v, m).Operands[1] = low(v)
		return V{v}
	case s.tail != nil:
		return u.Op(u.pick("VMOVUPD.Z", "VMASKMOVPD"), V{m}, V{s.tail})
	}
	return u.LoadAt(m, s.Ways)
}

// Store writes the span's elements from m on.
func (s Span) Store(m operand.Mem, v V) {
	u := s.u
	switch {
	case s.single:
		u.StoreFirst(m, v)
	case s.tail != nil:
		u.emit(u.pick("VMOVUPD", "VMASKMOVPD"), m, v[0], s.tail)
	default:
		for w := range s.Ways {
			u.StoreAt(m.Offset(8*u.Lanes*w), V{v[w%len(v)]})
		}
	}
}

// StoreFirst writes the first lane of v to m.
func (u *Unit) StoreFirst(m operand.Mem, v V) { u.emit("VMOVSD", m, low(v[0])) }

// StoreFour writes the first four lanes of v from m on.
func (u *Unit) StoreFour(m operand.Mem, v V) { u.emit("VMOVUPD", m, v[0].(reg.Vec).AsY()) }
