package maths

import "github.com/hbm-lang/hbm/ir"

// maxSide bounds the side of a generated matrix.
const maxSide = 1 << 11

func matrixFunctions() []*ir.Function {
	const matrix = "let m = [[2, theta], [theta, 1]]\n"
	return []*ir.Function{{
		Name: "identity", Group: group,
		Doc:     "The n×n unit matrix.",
		Example: example("", "identity(2) @ [theta, 1]"),
		Params:  []ir.Param{{Name: "n"}},
		Build: func(c *ir.Call) ir.Value {
			n := c.Count("n", 1, maxSide)
			return c.Graph.Identity(ir.NestedList(1, n), ir.List(n))
		},
	},
		ofOne("diag", "The matrix with a list on its diagonal, or the diagonal of a square matrix.", example(matrix, "diag(m @ m)"), diag),
		ofOne("transpose", "The matrix with its rows and columns exchanged.", example(matrix, "transpose(m) @ [1, 2]"), transpose),
		ofOne("cholesky", "The lower triangular L with L @ transpose(L) = x, for a symmetric, positive definite matrix.",
			example(matrix, "cholesky(m) @ [1, 2]"), func(m *ir.Node) *ir.Node { return CholeskyFactor(m, "the argument of cholesky") }),
		{
			Name: "solve", Group: group,
			Doc:     "The list or matrix x with a @ x = b, for a square matrix `a`.",
			Example: example(matrix, "solve(m, [1, 2])"),
			Params:  []ir.Param{{Name: "a"}, {Name: "b"}},
			Build:   func(c *ir.Call) ir.Value { return solve(c.Node("a"), c.Node("b")) },
		},
	}
}

// sides returns the dimensions of a matrix, which is named as in "the cov of mvnormal".
func sides(m *ir.Node, name string) (row, col *ir.Dim) {
	lists := m.Shape.OfKind(ir.Listed)
	if len(lists) != 2 {
		ir.Failf("%s must be a matrix, not %v", name, m.Shape)
	}
	return lists[0], lists[1]
}

func squareSides(m *ir.Node, name string) (row, col *ir.Dim) {
	if row, col = sides(m, name); row.Len != col.Len {
		ir.Failf("%s must be a square matrix, not %v", name, m.Shape)
	}
	return row, col
}

func diag(x *ir.Node) *ir.Node {
	if lists := x.Shape.OfKind(ir.Listed); len(lists) == 1 {
		return x.Scale(x.Graph.Identity(ir.NestedList(1, lists[0].Len), lists[0]))
	}
	row, col := squareSides(x, "the argument of diag, if it is not a list,")
	return x.Take(row, x.Graph.Tabulate(col, func(i int) float64 { return float64(i) }))
}

func transpose(m *ir.Node) *ir.Node {
	row, col := sides(m, "the argument of transpose")
	k := row.Twin()
	return m.Rename(row, k).Rename(col, ir.NestedList(1, col.Len)).Rename(k, ir.List(row.Len))
}

// Cholesky factors a user's matrix, which is named as in "the cov of mvnormal". The result's Row is
// the dimension of a list, and its Col is new.
func Cholesky(m *ir.Node, name string) ir.Factored {
	const asymmetry = 1e-6 // what a matrix that was written to a file may have lost
	row, col := squareSides(m, name)
	skew := m.Sub(m.Swap(row, col)).Square().Sum(row, col)
	m = m.Require(skew.LessEqual(m.Square().Sum(row, col).Times(asymmetry*asymmetry)), name+" must be symmetric")
	k := row.Twin()
	f := ir.Factor(m.Rename(row, k), col, k)
	if m.IsConstant() {
		f.Lower = f.Lower.Require(f.Lower.Equal(f.Lower), name+" must be positive definite")
	}
	return f
}

// CholeskyFactor returns the factor of [Cholesky] as a user's matrix.
func CholeskyFactor(m *ir.Node, name string) *ir.Node {
	f := Cholesky(m, name)
	return f.Lower.Rename(f.Row, ir.NestedList(1, f.Row.Len)).Rename(f.Col, f.Row)
}
