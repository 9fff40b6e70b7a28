package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// product takes a matrix and a field. It is [system.times] as one linear map, so that a pass can move
// a factor of the field through it without multiplying out a sum over the links.
type product struct{ *system }

func (op product) of(matrix []*ir.Node, u *ir.Node) *ir.Node {
	return ir.Apply(op, append(slices.Clone(matrix[:op.Arrays()]), u)...)
}

func (product) Name() string { return "stencil" }

func (op product) Signature() ir.Signature {
	return ir.Signature{Args: op.cores(op.dims), Result: op.dims, Shares: true}
}

func (op product) Kernel(lanes ir.Lanes) ir.Kernel {
	matrix, field := make([]vec.Operand, op.Arrays()), op.Arrays()
	var repeated []float64
	if lanes.Shared[field] {
		repeated = vec.Make(op.Nodes() * lanes.Count)
	}
	return func(out []float64, args [][]float64) error {
		u := args[field]
		if repeated != nil {
			vec.Copy(repeated, view(lanes, args, field, 0), op.Nodes(), lanes.Count)
			u = repeated
		}
		op.Multiply(out, u, views(matrix, lanes, args), lanes.Count)
		return nil
	}
}

func (op product) LinearIn(arg int) bool { return arg == op.Arrays() }

func (op product) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return op.of(op.transposed(n.Args), cotangent)
}

func (op product) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	return ir.LinearTangent(n, d).Add(op.times(d, n.Args[op.Arrays()]))
}
