package ir

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
)

// unaryOp is an elementary function that has a vector kernel.
type unaryOp vec.UnaryOp

var unaryNames = map[vec.UnaryOp]string{
	vec.Abs: "abs", vec.Sqrt: "sqrt", vec.Floor: "floor", vec.Exp: "exp", vec.Expm1: "expm1",
	vec.Log: "log", vec.Log1p: "log1p", vec.Sin: "sin", vec.Cos: "cos", vec.Tanh: "tanh",
	vec.Erfc: "erfc", vec.NormalQuantile: "normal quantile",
}

// Abs returns |n|.
func (n *Node) Abs() *Node { return n.unary(vec.Abs) }

// Sqrt returns √n.
func (n *Node) Sqrt() *Node { return n.unary(vec.Sqrt) }

// Floor returns ⌊n⌋.
func (n *Node) Floor() *Node { return n.unary(vec.Floor) }

// Exp returns eⁿ.
func (n *Node) Exp() *Node { return n.unary(vec.Exp) }

// Expm1 returns eⁿ − 1.
func (n *Node) Expm1() *Node { return n.unary(vec.Expm1) }

// Log returns the natural logarithm.
func (n *Node) Log() *Node { return n.unary(vec.Log) }

// Log1p returns log(1 + n).
func (n *Node) Log1p() *Node { return n.unary(vec.Log1p) }

// Sin returns the sine.
func (n *Node) Sin() *Node { return n.unary(vec.Sin) }

// Cos returns the cosine.
func (n *Node) Cos() *Node { return n.unary(vec.Cos) }

// Tanh returns the hyperbolic tangent.
func (n *Node) Tanh() *Node { return n.unary(vec.Tanh) }

// Erfc returns the complementary error function.
func (n *Node) Erfc() *Node { return n.unary(vec.Erfc) }

// NormalCDF returns Φ(n).
func (n *Node) NormalCDF() *Node { return n.Times(-1 / math.Sqrt2).Erfc().Times(0.5) }

// NormalQuantile returns Φ⁻¹(n).
func (n *Node) NormalQuantile() *Node { return n.unary(vec.NormalQuantile) }

// Softplus returns log(1 + eⁿ), without overflow.
func (n *Node) Softplus() *Node {
	// Each branch is the whole function, so that derivatives of every order are right at 0.
	positive := n.Positive().Hold()
	return Select(positive, n, n.Graph.Number(0)).Add(Select(positive, n.Neg(), n).Exp().Log1p())
}

// Logistic returns 1/(1 + e⁻ⁿ), in a form whose derivatives do not overflow.
func (n *Node) Logistic() *Node {
	positive := n.Positive().Hold()
	small := Select(positive, n.Neg(), n).Exp()
	return Select(positive, n.Graph.Number(1), small).Div(small.Plus(1))
}

func (n *Node) unary(f vec.UnaryOp) *Node {
	x := n.compact()
	if f == vec.Log && x.Op == unaryOp(vec.Exp) {
		return x.Args[0].Expand(n.Shape...)
	}
	return n.Graph.node(unaryOp(f), x.Shape, x).settled().Expand(n.Shape...)
}

func (op unaryOp) Name() string { return unaryNames[vec.UnaryOp(op)] }

func (op unaryOp) rebuild(_ *Node, args []*Node) *Node { return args[0].unary(vec.UnaryOp(op)) }

func (op unaryOp) kernel(*Node, int) Kernel {
	return func(out []float64, args [][]float64) error {
		vec.Unary(vec.UnaryOp(op), out, args[0])
		return nil
	}
}

func (op unaryOp) Jumps() bool { return vec.UnaryOp(op) == vec.Floor }

func (op unaryOp) Failure() string {
	switch vec.UnaryOp(op) {
	case vec.Log, vec.Log1p:
		return "the logarithm of a number that is not positive"
	case vec.Sqrt:
		return "the square root of a negative number"
	case vec.NormalQuantile:
		return "a probability of 0 or 1"
	}
	return "overflow in " + op.Name()
}

func (op unaryOp) Tangent(y *Node, d []*Node) *Node {
	x := y.Args[0]
	var slope *Node
	switch vec.UnaryOp(op) {
	case vec.Abs:
		slope = x.Positive().Sub(x.Neg().Positive())
	case vec.Sqrt:
		slope = y.Graph.Number(0.5).Div(y)
	case vec.Exp:
		slope = y
	case vec.Expm1:
		slope = y.Plus(1)
	case vec.Log:
		slope = x.Reciprocal()
	case vec.Log1p:
		slope = x.Plus(1).Reciprocal()
	case vec.Sin:
		slope = x.Cos()
	case vec.Cos:
		slope = x.Sin().Neg()
	case vec.Tanh:
		slope = y.Square().Neg().Plus(1)
	case vec.Erfc:
		slope = x.Square().Neg().Exp().Times(-2 / math.SqrtPi)
	case vec.NormalQuantile:
		slope = y.Square().Times(0.5).Exp().Times(math.Sqrt2 * math.SqrtPi)
	default:
		return nil
	}
	return slope.Scale(d[0])
}
