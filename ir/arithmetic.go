package ir

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
)

// binaryOp is pointwise arithmetic or comparison.
type binaryOp vec.BinaryOp

const (
	opAdd   = binaryOp(vec.Add)
	opSub   = binaryOp(vec.Sub)
	opMul   = binaryOp(vec.Mul)
	opScale = binaryOp(vec.Scale)
	opDiv   = binaryOp(vec.Div)
	opMin   = binaryOp(vec.Min)
	opMax   = binaryOp(vec.Max)
	opLess  = binaryOp(vec.Less)
	opUpTo  = binaryOp(vec.LessEqual)
	opEqual = binaryOp(vec.Equal)
)

var binaryNames = map[binaryOp]string{
	opAdd: "+", opSub: "-", opMul: "*", opScale: "scale", opDiv: "/",
	opMin: "min", opMax: "max", opLess: "<", opUpTo: "<=", opEqual: "==",
}

// Add returns n + m.
func (n *Node) Add(m *Node) *Node { return opAdd.apply(n, m) }

// Sub returns n − m.
func (n *Node) Sub(m *Node) *Node { return opSub.apply(n, m) }

// Mul returns n·m.
func (n *Node) Mul(m *Node) *Node { return opMul.apply(n, m) }

// Scale returns n·m, but 0 wherever a factor is 0, even if the other is infinite or NaN. Derivative
// rules multiply with it, so that a branch that was not taken cannot spoil a gradient.
func (n *Node) Scale(m *Node) *Node { return opScale.apply(n, m) }

// Div returns n/m.
func (n *Node) Div(m *Node) *Node { return opDiv.apply(n, m) }

// Min returns the lesser of n and m.
func (n *Node) Min(m *Node) *Node { return opMin.apply(n, m) }

// Max returns the greater of n and m.
func (n *Node) Max(m *Node) *Node { return opMax.apply(n, m) }

// Less returns 1 where n < m, else 0.
func (n *Node) Less(m *Node) *Node { return opLess.apply(n, m) }

// LessEqual returns 1 where n ≤ m, else 0.
func (n *Node) LessEqual(m *Node) *Node { return opUpTo.apply(n, m) }

// Equal returns 1 where n = m, else 0.
func (n *Node) Equal(m *Node) *Node { return opEqual.apply(n, m) }

// Not returns 1 where n is 0, else 0.
func (n *Node) Not() *Node { return n.Equal(n.Graph.Number(0)) }

// Positive returns 1 where n > 0, else 0.
func (n *Node) Positive() *Node { return n.Graph.Number(0).Less(n) }

// Plus returns n + c.
func (n *Node) Plus(c float64) *Node { return n.Add(n.Graph.Number(c)) }

// Times returns c·n.
func (n *Node) Times(c float64) *Node { return n.Mul(n.Graph.Number(c)) }

// Neg returns −n.
func (n *Node) Neg() *Node { return n.Times(-1) }

// Square returns n².
func (n *Node) Square() *Node { return n.Mul(n) }

// Reciprocal returns 1/n.
func (n *Node) Reciprocal() *Node { return n.Graph.Number(1).Div(n) }

// Accumulate returns sum + term, where nil stands for zero.
func Accumulate(sum, term *Node) *Node {
	switch {
	case sum == nil:
		return term
	case term == nil:
		return sum
	}
	return sum.Add(term)
}

// maxUnrolledPower is the highest whole power that is written out as products.
const maxUnrolledPower = 64

// Pow returns n to the power m. A negative base needs a whole exponent that is a constant or an input.
func (n *Node) Pow(m *Node) *Node {
	if power, ok := m.Literal(); ok {
		return n.power(power).Expand(m.Shape...)
	}
	if m.DependsOn(Parameter | Random) {
		return m.Scale(n.Log()).Exp()
	}
	g := n.Graph
	sign := Select(m.Floor().Equal(m), m.Times(math.Pi).Cos(), g.Number(math.NaN()))
	return m.Scale(n.Abs().Log()).Exp().Mul(Select(n.Less(g.Number(0)), sign, g.Number(1)).Hold())
}

func (n *Node) power(p float64) *Node {
	if base, ok := n.Literal(); ok {
		return n.Graph.Number(math.Pow(base, p)).Expand(n.Shape...)
	}
	switch {
	case p == 0:
		return n.Graph.Ones(n.Shape...)
	case p == 0.5:
		return n.Sqrt()
	case p != math.Floor(p) || math.Abs(p) > maxUnrolledPower:
		return n.Log().Times(p).Exp()
	case p < 0:
		return n.power(-p).Reciprocal()
	case math.Mod(p, 2) == 1:
		return n.power(p - 1).Mul(n)
	}
	return n.power(p / 2).Square()
}

func (op binaryOp) Name() string { return binaryNames[op] }

func (op binaryOp) apply(a, b *Node) *Node {
	return op.simplify(a.compact(), b.compact()).Expand(a.Shape.With(b.Shape...)...)
}

// simplify builds the op on operands that are not broadcasts. The result may lack their dimensions.
func (op binaryOp) simplify(a, b *Node) *Node {
	g := a.Graph
	_, aLiteral := a.Literal()
	_, bLiteral := b.Literal()
	commutes := op == opAdd || op.multiplies() || op == opEqual
	if commutes && (bLiteral || !aLiteral && b.id < a.id) {
		a, b, aLiteral, bLiteral = b, a, bLiteral, aLiteral
	}
	switch {
	case aLiteral && bLiteral:
	case op == opAdd && a.is(0), op.multiplies() && a.is(1):
		return b
	case op == opSub && b.is(0), op == opDiv && b.is(1):
		return a
	case op == opSub && a.is(0):
		return b.Neg()
	case (op.multiplies() || op == opDiv) && a.is(0):
		return a
	case op == opAdd && a == b:
		return a.Times(2)
	case op.multiplies() && aLiteral:
		factor, _ := a.Literal()
		if !Finite(factor) {
			break
		}
		if inner, rest := b.splitFactor(); rest != b {
			return rest.Times(factor * inner)
		}
		op = opMul
	}
	return g.node(op, a.Shape.With(b.Shape...), a, b).settled()
}

// splitFactor writes n as a number times the rest.
func (n *Node) splitFactor() (float64, *Node) {
	if n.Op == opMul {
		if factor, ok := n.Args[0].Literal(); ok {
			return factor, n.Args[1]
		}
	}
	return 1, n
}

func (op binaryOp) multiplies() bool { return op == opMul || op == opScale }

func (op binaryOp) rebuild(_ *Node, args []*Node) *Node { return op.apply(args[0], args[1]) }

func (op binaryOp) kernel(n *Node, width int) Kernel {
	s := newSweep(n.Shape, width, n.Args[0].Shape, n.Args[1].Shape)
	return func(out []float64, args [][]float64) error {
		for i := range s.starts {
			at := &s.starts[i]
			vec.Binary(vec.BinaryOp(op), out[at[0]:], s.operand(args[0], at, 1), s.operand(args[1], at, 2), s.rows.count, s.cols.count)
		}
		return nil
	}
}

func (op binaryOp) Jumps() bool { return op == opLess || op == opUpTo || op == opEqual }

func (op binaryOp) Failure() string {
	if op == opDiv {
		return "division by zero"
	}
	return "overflow"
}

// LinearIn leaves out products, which are linear in either factor but not in both.
func (op binaryOp) LinearIn(arg int) bool {
	return op == opAdd || op == opSub || op == opDiv && arg == 0
}

func (op binaryOp) Tangent(n *Node, d []*Node) *Node {
	a, b := n.Args[0], n.Args[1]
	da, db := orZero(d[0], a), orZero(d[1], b)
	switch op {
	case opAdd, opSub:
		return op.apply(da, db)
	case opMul, opScale:
		return da.Scale(b).Add(a.Scale(db))
	case opDiv:
		return da.Sub(n.Scale(db)).Scale(b.Reciprocal())
	case opMin:
		return Select(a.LessEqual(b), da, db)
	case opMax:
		return Select(b.LessEqual(a), da, db)
	}
	return nil
}

func (op binaryOp) Transpose(n *Node, arg int, cotangent *Node) *Node {
	switch {
	case op == opSub && arg == 1:
		return cotangent.sumTo(n, arg).Neg()
	case op.multiplies() || op == opDiv:
		cotangent = op.apply(cotangent, n.Args[1-arg])
	}
	return cotangent.sumTo(n, arg)
}

// sumTo sums a cotangent of the pointwise node of over the dimensions that one argument was
// broadcast along.
func (n *Node) sumTo(of *Node, arg int) *Node {
	return n.Sum(of.Shape.Without(of.Args[arg].Shape...)...)
}

// orZero returns the tangent d of x, with nil written out as zeros.
func orZero(d, x *Node) *Node {
	if d == nil {
		return x.Graph.Zeros(x.Shape...)
	}
	return d
}
