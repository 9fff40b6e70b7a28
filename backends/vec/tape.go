package vec

import (
	"math"
	"math/bits"
)

// Tape is a straight-line program over a register file regs[register][lanes].
// An interpreter in assembly runs each stretch of arithmetic in one call;
// transcendental functions and calls end a stretch. The zero Tape is empty.
// A destination may be among its sources.
type Tape struct {
	stretches []stretch
	registers int
}

type stretch struct {
	code []instruction
	then func(regs []float64, lanes int) // nil in a stretch that may still grow
}

// instruction has the layout that the interpreter reads.
type instruction struct{ opcode, dst, a, b, c uint32 }

// The opcodes start with the binary functions, and go on with Neg to Floor.
const (
	opUnary = uint32(Scale) + 1

	opMulAdd = opUnary + uint32(Floor) + iota
	opSelect
	opCopy
)

// Binary appends dst = op(a, b).
func (t *Tape) Binary(op BinaryOp, dst, a, b int) {
	require(op <= Scale)
	t.add(uint32(op), dst, a, b, a)
}

// Unary appends dst = op(a).
func (t *Tape) Unary(op UnaryOp, dst, a int) {
	if op <= Floor {
		t.add(opUnary+uint32(op), dst, a, a, a)
		return
	}
	t.use(dst)
	t.use(a)
	t.Call(func(regs []float64, lanes int) { Unary(op, regs[dst*lanes:][:lanes], regs[a*lanes:]) })
}

// MulAdd appends dst = a·b + c.
func (t *Tape) MulAdd(dst, a, b, c int) { t.add(opMulAdd, dst, a, b, c) }

// Select appends dst = a where cond ≠ 0, else b, as [Select] does.
func (t *Tape) Select(dst, cond, a, b int) { t.add(opSelect, dst, cond, a, b) }

// Copy appends dst = a.
func (t *Tape) Copy(dst, a int) { t.add(opCopy, dst, a, a, a) }

// Call appends a call of f on the register file.
func (t *Tape) Call(f func(regs []float64, lanes int)) { t.open().then = f }

func (t *Tape) add(opcode uint32, dst, a, b, c int) {
	s := t.open()
	s.code = append(s.code, instruction{opcode, t.use(dst), t.use(a), t.use(b), t.use(c)})
}

// open returns the stretch that takes the next instruction.
func (t *Tape) open() *stretch {
	if n := len(t.stretches); n == 0 || t.stretches[n-1].then != nil {
		t.stretches = append(t.stretches, stretch{})
	}
	return &t.stretches[len(t.stretches)-1]
}

func (t *Tape) use(register int) uint32 {
	require(uint(register) < math.MaxInt32)
	t.registers = max(t.registers, register+1)
	return uint32(register)
}

// Run runs the program on a multiple of 8 lanes. Once the tape is built, Run is
// safe for concurrent use.
func (t *Tape) Run(regs []float64, lanes int) {
	require(uint(lanes) <= math.MaxInt32 && lanes%8 == 0 && t.registers*lanes <= len(regs))
	for i := range t.stretches {
		s := &t.stretches[i]
		if active == portable {
			for _, in := range s.code {
				in.run(regs, lanes)
			}
		} else if len(s.code) > 0 {
			for lane := 0; lane < lanes; {
				size := min(bits.Len(uint(lanes-lane)/16), 2) // 8, 16 or 32 lanes
				tapeSIMD(&s.code[0].opcode, len(s.code), &regs[lane], lanes, size)
				lane += 8 << size
			}
		}
		if s.then != nil {
			s.then(regs, lanes)
		}
	}
}

func (in instruction) run(regs []float64, lanes int) {
	register := func(i uint32) Operand { return Operand{Data: regs[int(i)*lanes:][:lanes], Col: 1} }
	dst, a := register(in.dst).Data, register(in.a)
	switch {
	case in.opcode < opUnary:
		Binary(BinaryOp(in.opcode), dst, a, register(in.b), 1, lanes)
	case in.opcode < opMulAdd:
		Unary(UnaryOp(in.opcode-opUnary), dst, a.Data)
	case in.opcode == opMulAdd:
		MulAdd(dst, a, register(in.b), register(in.c), 1, lanes)
	case in.opcode == opSelect:
		Select(dst, a, register(in.b), register(in.c), 1, lanes)
	default:
		copy(dst, a.Data)
	}
}
