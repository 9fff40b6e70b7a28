package fields

import (
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// expSum takes w and a over from, and b over to, and gives Σ w·exp(a·b) over from. Unlike the same sum
// in graph arithmetic, it never holds all the exponentials at once.
type expSum struct{ from, to *ir.Shape }

func (expSum) Name() string { return "sum of exponentials" }

func (op expSum) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{*op.from, *op.from, *op.to}, Result: *op.to}
}

func (op expSum) Cost() float64 { return 12 * float64(op.from.Size()) * float64(op.to.Size()) }

func (expSum) LinearIn(arg int) bool { return arg == 0 }

func (op expSum) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(expSum{op.to, op.from}, cotangent, n.Args[2], n.Args[1])
}

func (expSum) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	w, a, b := n.Args[0], n.Args[1], n.Args[2]
	sum := ir.LinearTangent(n, d)
	if d[1] != nil {
		sum = sum.Add(n.With(w.Scale(d[1]), a, b).Scale(b))
	}
	if d[2] != nil {
		sum = sum.Add(n.With(w.Mul(a), a, b).Scale(d[2]))
	}
	return sum
}

// Kernel loops over the shorter side, and takes the exponentials of the longer side together.
func (op expSum) Kernel(lanes ir.Lanes) ir.Kernel {
	terms, results, width := op.from.Size(), op.to.Size(), lanes.Count
	rows, cols, step := max(terms, results), width, 1
	if width == 1 {
		rows, cols, step = 1, rows, 0
	}
	powers := vec.Make(rows * cols)
	whole := func(data []float64) vec.Operand { return vec.Operand{Data: data, Row: cols, Col: 1} }
	entry := func(data []float64, i int) vec.Operand { return vec.Operand{Data: data[i*width:], Col: step} }
	raise := func(long []float64, short vec.Operand) {
		vec.Binary(vec.Mul, powers, whole(long), short, rows, cols)
		vec.Unary(vec.Exp, powers, powers)
	}
	if terms <= results {
		return func(out []float64, args [][]float64) error {
			clear(out)
			for j := range terms {
				raise(args[2], entry(args[1], j))
				vec.MulAdd(out, whole(powers), entry(args[0], j), whole(out), rows, cols)
			}
			return nil
		}
	}
	return func(out []float64, args [][]float64) error {
		for i := range results {
			if raise(args[1], entry(args[2], i)); width == 1 {
				vec.Dots(out[i:], 1, powers, terms, args[0], terms, 1, 1, terms)
			} else {
				vec.SumProducts(out[i*width:], whole(powers), whole(args[0]), rows, cols)
			}
		}
		return nil
	}
}
