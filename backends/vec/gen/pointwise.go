package main

import (
	"math"

	"github.com/mmcloughlin/avo/operand"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

func init() { files["pointwise"] = pointwise }

// A formula is a pointwise function of a few values.
type formula struct {
	arity int
	emit  func(u *simd.Unit, x []simd.V) simd.V
}

func ofOne(f func(u *simd.Unit, a simd.V) simd.V) formula {
	return formula{1, func(u *simd.Unit, x []simd.V) simd.V { return f(u, x[0]) }}
}

func ofTwo(f func(u *simd.Unit, a, b simd.V) simd.V) formula {
	return formula{2, func(u *simd.Unit, x []simd.V) simd.V { return f(u, x[0], x[1]) }}
}

func ofThree(f func(u *simd.Unit, a, b, c simd.V) simd.V) formula {
	return formula{3, func(u *simd.Unit, x []simd.V) simd.V { return f(u, x[0], x[1], x[2]) }}
}

// binaries is in the order of vec.BinaryOp.
var binaries = []formula{
	ofTwo((*simd.Unit).Add), ofTwo((*simd.Unit).Sub), ofTwo((*simd.Unit).Mul), ofTwo((*simd.Unit).Div),
	ofTwo(minimum), ofTwo(maximum),
	comparison(simd.Less), comparison(simd.LessEqual), comparison(simd.Equal), ofTwo(scale),
}

var (
	identity  = ofOne(func(_ *simd.Unit, a simd.V) simd.V { return a })
	mulAdd    = ofThree((*simd.Unit).MulAdd)
	selection = ofThree(func(u *simd.Unit, cond, a, b simd.V) simd.V {
		return unlessNaN(u, cond, cond, u.Select(u.Compare(cond, simd.Equal, u.Zero(1)), b, a))
	})
)

// unlessNaN returns v, but NaN where a or b is.
func unlessNaN(u *simd.Unit, a, b, v simd.V) simd.V {
	return u.Select(u.Compare(a, simd.Unordered, b), u.Const(math.NaN()), v)
}

// minimum merges both orders, which keeps a NaN and prefers −0 to 0.
func minimum(u *simd.Unit, a, b simd.V) simd.V { return u.Or(u.AtMost(a, b), u.AtMost(b, a)) }

func maximum(u *simd.Unit, a, b simd.V) simd.V {
	return unlessNaN(u, a, b, u.And(u.AtLeast(a, b), u.AtLeast(b, a)))
}

func comparison(r simd.Relation) formula {
	return ofTwo(func(u *simd.Unit, a, b simd.V) simd.V {
		return unlessNaN(u, a, b, u.Select(u.Compare(a, r, b), u.Const(1), u.Zero(1)))
	})
}

func scale(u *simd.Unit, a, b simd.V) simd.V {
	zero := u.Zero(1)
	product := u.Select(u.Compare(a, simd.Equal, zero), zero, u.Mul(a, b))
	return u.Select(u.Compare(b, simd.Equal, zero), zero, product)
}

func pointwise(f *simd.File) {
	const (
		a     = "a *float64, aRow, aCol int, "
		b     = "b *float64, bRow, bCol int, "
		c     = "c *float64, cRow, cCol int, "
		shape = "rows, cols int)"
	)
	f.Kernel("binarySIMD", "(op int, dst *float64, "+a+b+shape, func(u *simd.Unit) { mapRows(u, binaries...) })
	f.Kernel("mulAddSIMD", "(dst *float64, "+a+b+c+shape, func(u *simd.Unit) { mapRows(u, mulAdd) })
	f.Kernel("selectSIMD", "(dst *float64, "+a+b+c+shape, func(u *simd.Unit) { mapRows(u, selection) })
	f.Kernel("copySIMD", "(dst *float64, "+a+shape, func(u *simd.Unit) { mapRows(u, identity) })
}

// A view is a vec.Operand, passed as the arguments name, nameRow and nameCol.
type view struct {
	name string
	data simd.Int
	// varies tells that Col is 1 in the code being emitted.
	varies bool
}

func views(u *simd.Unit, names ...string) []view {
	all := make([]view, len(names))
	for i, name := range names {
		all[i] = view{name: name, data: u.Arg(name)}
	}
	return all
}

// load reads the span from the row at p.
func (v view) load(u *simd.Unit, s simd.Span, p simd.Int) simd.V {
	if v.varies {
		return s.Load(s.In(p))
	}
	return u.Broadcast(simd.At(p))
}

// specialise emits body for each setting of the views' Col, and runs the one that applies.
func specialise(u *simd.Unit, operands []view, body func()) {
	if len(operands) == 0 {
		body()
		return
	}
	u.Switch(u.Arg(operands[0].name+"Col"), 0, 2, func(col int) {
		operands[0].varies = col == 1
		specialise(u, operands[1:], body)
	})
}

// mapRows applies the formula that the argument op picks, or the only one.
func mapRows(u *simd.Unit, formulas ...formula) {
	operands := views(u, []string{"a", "b", "c"}[:formulas[0].arity]...)
	dst, rows, cols := u.Arg("dst"), u.Arg("rows"), u.Arg("cols")
	flatten(u, operands, rows, cols)
	apply := func(op int) {
		specialise(u, operands, func() {
			u.Times(rows, func() {
				u.Sweep(cols, []int{u.Registers / 8, 1}, func(s simd.Span) {
					var x []simd.V
					for _, v := range operands {
						x = append(x, v.load(u, s, v.data))
					}
					s.Store(s.In(dst), formulas[op].emit(u, x))
				})
				u.Step(dst, cols)
				for _, v := range operands {
					u.Step(v.data, u.ArgAt(v.name+"Row"))
				}
			})
			u.Leave()
		})
	}
	if len(formulas) == 1 {
		apply(0)
		return
	}
	u.Switch(u.Arg("op"), 0, len(formulas), apply)
}

// flatten makes one long row of the work if each operand is dense or constant.
func flatten(u *simd.Unit, operands []view, rows, cols simd.Int) {
	wide, join, done := u.NewLabel(), u.NewLabel(), u.NewLabel()
	u.CMPQ(rows, operand.U32(1))
	u.JEQ(done)
	u.CMPQ(cols, operand.U32(1))
	u.JNE(wide)
	// In a single column Col means nothing, and Row can take its place.
	for _, v := range operands {
		u.CMPQ(u.ArgAt(v.name+"Row"), operand.U32(1))
		u.JGT(done)
	}
	for _, v := range operands {
		u.MOVQ(u.Arg(v.name+"Row"), u.ArgAt(v.name+"Col"))
	}
	u.JMP(join)
	u.Mark(wide)
	for _, v := range operands {
		dense := u.Arg(v.name + "Col")
		u.IMULQ(cols, dense)
		u.CMPQ(dense, u.ArgAt(v.name+"Row"))
		u.JNE(done)
	}
	u.Mark(join)
	u.IMULQ(rows, cols)
	u.MOVQ(operand.U32(1), rows)
	u.Mark(done)
}
