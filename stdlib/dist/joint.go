package dist

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/maths"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

// maxCorrelated bounds the size of a correlation matrix.
const maxCorrelated = 100

func jointFunctions() []*ir.Function {
	return []*ir.Function{
		function("mvnormal", "The normal law of a list, with a symmetric, positive definite covariance matrix.",
			"mvnormal([0, theta], [[1, theta], [theta, 2]])",
			func(a []*ir.Node) *ir.Law { return mvNormal(a[0], a[1]) }, ir.Param{Name: "mean"}, ir.Param{Name: "cov"}),
		{
			Name: "lkj", Group: group,
			Doc: "The law of an n×n correlation matrix whose density is proportional to its determinant to the power " +
				"eta − 1. It is uniform at eta = 1, and a greater eta favours weaker correlations.",
			Example: "param R ~ lkj(2, 2)\nunit {\n  observe y ~ mvnormal([0, 0], R)\n}\n" +
				"data simulate(units = 50) at R = [[1, 0.5], [0.5, 1]]\n",
			Params: []ir.Param{{Name: "n"}, {Name: "eta"}},
			Build:  func(c *ir.Call) ir.Value { return lkj(c.Count("n", 2, maxCorrelated), c.Scalar("eta")) },
		},
	}
}

func mvNormal(mean, cov *ir.Node) *ir.Law {
	g, f := cov.Graph, maths.Cholesky(cov, "the cov of mvnormal")
	return &ir.Law{
		Name: "mvnormal", Shape: ir.Joined(mean, g.Zeros(f.Matrix.Shape.Without(f.Col)...)), Event: ir.Shape{f.Row},
		Draw: func(shape ir.Shape) *ir.Node {
			return mean.Add(ir.Contract(f.Lower, g.Noise(shape.Without(f.Row).With(f.Col)...), f.Col))
		},
		LogDensity: func(x *ir.Node) *ir.Node {
			constant := f.LogDet().Times(0.5).Plus(float64(f.Row.Len) * special.LogSqrt2Pi)
			return f.Whiten(x.Sub(mean)).Square().Sum(f.Row).Times(-0.5).Sub(constant)
		},
	}
}

// vine writes a correlation matrix by its partial correlations. That of the pair i > j is given the
// variables before j, and is the share that L[i, j] takes of what row i of the Cholesky factor has left.
type vine struct {
	g                   *ir.Graph
	row, col, pairs     *ir.Dim
	entries             *ir.Dim  // the matrix, flattened
	positions, columnOf *ir.Node // of each pair
}

func newVine(g *ir.Graph, n int) vine {
	var positions, columns []float64
	for j := range n {
		for i := j + 1; i < n; i++ {
			positions, columns = append(positions, float64(i*n+j)), append(columns, float64(j))
		}
	}
	pairs := ir.NewDim("pair", len(positions), ir.Inner)
	return vine{
		g, ir.NestedList(1, n), ir.List(n), pairs, ir.NewDim("entry", n*n, ir.Inner),
		g.Constant(positions, pairs), g.Constant(columns, pairs),
	}
}

// sumBefore returns, for each entry of a matrix, the sum of those to its left.
func (v vine) sumBefore(m *ir.Node) *ir.Node {
	k, position := v.col.Twin(), func(i int) float64 { return float64(i) }
	return ir.Contract(v.g.Tabulate(k, position).Less(v.g.Tabulate(v.col, position)), m.Rename(v.col, k), k)
}

func (v vine) matrix(partial *ir.Node) *ir.Node {
	const logFloor = -700 // keeps a correlation of ±1 finite
	eye := v.g.Identity(v.row, v.col)
	shares := partial.Put(v.entries, v.positions, v.pairs).Split(v.entries, ir.Shape{v.row, v.col})
	left := v.sumBefore(shares.Square().Neg().Log1p().Max(v.g.Number(logFloor))).Times(0.5).Exp()
	k := v.col.Twin()
	factor := shares.Add(eye).Mul(left).Rename(v.col, k)
	return ir.Select(eye, v.g.Number(1), ir.Contract(factor, factor.Rename(v.row, v.col), k))
}

func (v vine) partials(matrix *ir.Node) *ir.Node {
	const requirement = "a correlation matrix must have 1 on its diagonal"
	factor := maths.CholeskyFactor(matrix.Require(v.hasUnitDiagonal(matrix), requirement), "a correlation matrix")
	shares := factor.Scale(complement(v.sumBefore(factor.Square())).Sqrt().Reciprocal())
	return shares.Merge(ir.Shape{v.row, v.col}, v.entries).Take(v.entries, v.positions)
}

func (v vine) hasUnitDiagonal(matrix *ir.Node) *ir.Node {
	return ir.Contract(matrix.Plus(-1).Abs(), v.g.Identity(v.row, v.col), v.row, v.col).Less(v.g.Number(1e-8))
}

// lkj follows Lewandowski, Kurowicka and Joe, "Generating random correlation matrices based on vines and
// extended onion method": the partial correlations are independent, each a beta(b, b) stretched to ±1.
func lkj(n int, eta *ir.Node) *ir.Law {
	v := newVine(eta.Graph, n)
	eta = guard.Positive(eta, "the eta of lkj")
	b, event := eta.Add(v.columnOf.Times(-0.5).Plus(float64(n-2)/2)), ir.Shape{v.row, v.col}
	partial := stretched(betaLaw(b, b))
	logNormaliser := b.Times(2).Plus(-1).Times(math.Ln2).Add(special.LogBeta(b, b)).Sum(v.pairs)
	return &ir.Law{
		Name: "lkj", Shape: event, Event: event, Lower: partial.Lower, Upper: partial.Upper,
		Chart: &ir.Chart{Law: partial, Value: v.matrix, Coordinates: v.partials},
		Draw:  func(shape ir.Shape) *ir.Node { return v.matrix(partial.Draw(shape.Without(event...).With(v.pairs))) },
		LogDensity: func(x *ir.Node) *ir.Node {
			return onlyIf(v.hasUnitDiagonal(x), ir.Factor(x, v.col, v.row).LogDet().Mul(eta.Plus(-1)).Sub(logNormaliser))
		},
	}
}

// stretched returns the law of 2X − 1, for X on 0 to 1.
func stretched(law *ir.Law) *ir.Law {
	g, fromNormal := law.Mean.Graph, fromNormalOf(law)
	shrunk := func(x *ir.Node) *ir.Node { return x.Plus(1).Times(0.5) }
	return completed(g, ir.Law{
		Name: "partial correlation", Shape: law.Shape, Lower: g.Number(-1), Upper: g.Number(1),
		Mean: law.Mean.Times(2).Plus(-1), Variance: law.Variance.Times(4),
		LogDensity:  func(x *ir.Node) *ir.Node { return law.LogDensity(shrunk(x)).Plus(-math.Ln2) },
		LogCDF:      func(x *ir.Node) *ir.Node { return law.LogCDF(shrunk(x)) },
		LogSurvival: func(x *ir.Node) *ir.Node { return law.LogSurvival(shrunk(x)) },
	}, func(z *ir.Node) *ir.Node { return fromNormal(z).Times(2).Plus(-1) })
}
