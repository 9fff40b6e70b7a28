package ir

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// selectOp picks between two values, entry by entry.
type selectOp struct{}

// Select returns a where condition is not 0, and b elsewhere.
func Select(condition, a, b *Node) *Node {
	shape := condition.Shape.With(a.Shape...).With(b.Shape...)
	condition, a, b = condition.compact(), a.compact(), b.compact()
	picked := a
	switch c, known := condition.Literal(); {
	case known && c == 0:
		picked = b
	case !known && a != b || math.IsNaN(c):
		picked = a.Graph.node(selectOp{}, condition.Shape.With(a.Shape...).With(b.Shape...), condition, a, b)
	}
	return picked.Expand(shape...)
}

func (selectOp) Name() string { return "where" }

func (selectOp) rebuild(_ *Node, args []*Node) *Node { return Select(args[0], args[1], args[2]) }

func (selectOp) kernel(n *Node, width int) Kernel {
	s := newSweep(n.Shape, width, n.Args[0].Shape, n.Args[1].Shape, n.Args[2].Shape)
	return func(out []float64, args [][]float64) error {
		for i := range s.starts {
			at := &s.starts[i]
			vec.Select(out[at[0]:], s.operand(args[0], at, 1), s.operand(args[1], at, 2), s.operand(args[2], at, 3), s.rows.count, s.cols.count)
		}
		return nil
	}
}

func (selectOp) LinearIn(arg int) bool { return arg > 0 }

// Transpose scales by a mask, so that a cotangent of 0 stays 0 where the condition is NaN.
func (selectOp) Transpose(n *Node, arg int, cotangent *Node) *Node {
	branches := []*Node{n.Args[0], n.Graph.Number(0), n.Graph.Number(0)}
	branches[arg] = n.Graph.Number(1)
	return cotangent.Scale(n.With(branches...)).sumTo(n, arg)
}

// hold passes its argument on, with no derivative. If it has a message, a NaN in its result means that
// the requirement in the message was broken.
type hold struct{ message string }

// Hold returns n as a value with no derivative, whose jumps do not reach the result: the cell of an
// interpolation, or a shift that cancels.
func (n *Node) Hold() *Node { return hold{}.rebuild(nil, []*Node{n}) }

// Require returns n where ok is not 0, and NaN elsewhere. The message states the requirement; if ok
// is a constant that does not hold, building fails with it.
func (n *Node) Require(ok *Node, message string) *Node {
	if ok.IsConstant() {
		if slices.ContainsFunc(ok.compact().Fold(), func(v float64) bool { return v == 0 || math.IsNaN(v) }) {
			Failf("%s", message)
		}
		return n
	}
	g := n.Graph
	return n.Mul(hold{message}.rebuild(nil, []*Node{Select(ok, g.Number(1), g.Number(math.NaN()))}))
}

// IsRequirement reports whether n is the test that Require adds.
func (n *Node) IsRequirement() bool {
	op, ok := n.Op.(hold)
	return ok && op.message != ""
}

func (hold) Name() string { return "hold" }

func (op hold) rebuild(_ *Node, args []*Node) *Node {
	x := args[0].compact()
	if x.IsConstant() {
		return args[0]
	}
	return x.Graph.node(op, x.Shape, x).Expand(args[0].Shape...)
}

func (hold) kernel(*Node, int) Kernel { return copyKernel }

func copyKernel(out []float64, args [][]float64) error {
	copy(out, args[0])
	return nil
}

func (hold) Tangent(*Node, []*Node) *Node { return nil }

func (op hold) Failure() string { return op.message }
