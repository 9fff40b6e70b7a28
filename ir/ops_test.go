package ir_test

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

// fixture makes leaves with values between 0.2 and 0.9.
type fixture struct {
	*ir.Graph
	at     ir.Values
	random *rand.Rand
}

func newFixture() *fixture {
	return &fixture{ir.NewGraph(), ir.Values{}, rand.New(rand.NewPCG(3, 4))}
}

func (f *fixture) leaf(role ir.Role, dims ...*ir.Dim) *ir.Node {
	n := f.Leaf(role, "x", dims...)
	for range n.Shape.Size() {
		f.at[n] = append(f.at[n], 0.2+0.7*f.random.Float64())
	}
	return n
}

func (f *fixture) param(dims ...*ir.Dim) *ir.Node { return f.leaf(ir.Parameter, dims...) }

func (f *fixture) value(n *ir.Node) []float64 {
	values, err := f.at.Evaluate(n, 1)
	if err != nil {
		panic(err)
	}
	return values
}

// definite returns A·Aᵀ + I.
func (f *fixture) definite(i, j *ir.Dim) *ir.Node {
	k := i.Twin()
	a := f.param(i, k)
	return ir.Contract(a, a.Rename(i, j), k).Add(f.Identity(i, j))
}

func TestEveryOpConforms(t *testing.T) {
	f := newFixture()
	i, j, k := ir.NewDim("i", 5, ir.Grid), ir.NewDim("j", 5, ir.Grid), ir.NewDim("k", 3, ir.Grid)
	a, b, c := f.param(i, k), f.param(k), f.param(j, k)
	matrix := ir.Factor(f.definite(i, j), i, j)
	index := f.Constant([]float64{4, 0, 4}, k)
	axis, circle := f.NewAxis(7, f.Number(0), f.Number(1), false), f.NewAxis(6, f.Number(0), f.Number(0.5), true)
	for name, out := range map[string]*ir.Node{
		"arithmetic":  a.Add(b).Mul(c).Sub(a).Div(b).Scale(a),
		"extremes":    a.Min(b).Add(c.Max(b)),
		"powers":      a.Pow(b).Add(a.Pow(f.Number(-3))).Add(a.Pow(f.Number(1.5))).Add(a.Neg().Pow(index)),
		"elementary":  a.Abs().Sqrt().Exp().Log1p().Sin().Cos().Tanh().Expm1().Log().Erfc(),
		"links":       a.NormalQuantile().NormalCDF().Add(a.Softplus()).Add(a.Logistic()),
		"where":       ir.Select(index, a, c),
		"require":     a.Require(b.Positive(), "b must be positive"),
		"broadcast":   b.Expand(i, j),
		"contract":    ir.Contract(a, c, k),
		"sum":         a.Exp().Sum(i, j),
		"rename":      ir.Contract(a, c, k).Swap(i, j),
		"merge":       a.Merge(ir.Shape{k, i}, ir.List(15)),
		"slice":       a.Slice(i, 1, ir.List(3)).Add(a.Pick(i, 4)),
		"concat":      ir.Concat(ir.List(9), ir.Shape{i, nil, k}, []*ir.Node{f.param(i), f.param(j), c}),
		"take":        a.Take(i, index).Add(c.Take(j, f.Constant([]float64{1, 1, 0, 3, 2}, j))),
		"put":         c.Put(i, index, k),
		"cholesky":    matrix.Lower,
		"whiten":      matrix.Whiten(a),
		"solve":       matrix.Solve(f.param(i, j)),
		"logdet":      matrix.LogDet(),
		"interpolate": axis.At(f.param(axis.Dim, k), b).Add(circle.At(f.param(circle.Dim), b)),
	} {
		if err := irtest.Check(out, f.at, 1e-6); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestMatricesMatchGonum(t *testing.T) {
	for _, n := range []int{7, 41} {
		testMatrices(t, n)
	}
}

func testMatrices(t *testing.T, n int) {
	f := newFixture()
	i, j := ir.NewDim("i", n, ir.Grid), ir.NewDim("j", n, ir.Grid)
	matrix := ir.Factor(f.definite(i, j), i, j)
	var want mat.Cholesky
	var lower mat.TriDense
	var inverse mat.SymDense
	if !want.Factorize(mat.NewSymDense(n, f.value(matrix.Matrix))) || want.InverseTo(&inverse) != nil {
		t.Fatal("the test matrix is not positive definite")
	}
	want.LTo(&lower)
	if !mat.EqualApprox(mat.NewDense(n, n, f.value(matrix.Lower)), &lower, 1e-12) {
		t.Error("the factor differs")
	}
	if !mat.EqualApprox(mat.NewDense(n, n, f.value(matrix.Inverse())), &inverse, 1e-12) {
		t.Error("the inverse differs")
	}
	if got := f.value(matrix.LogDet())[0]; math.Abs(got-want.LogDet()) > 1e-12 {
		t.Errorf("log determinant %g, want %g", got, want.LogDet())
	}
	if got := ir.Factor(f.Ones(i, j), i, j).LogDet().Fold()[0]; !math.IsNaN(got) {
		t.Errorf("a singular matrix has log determinant %g", got)
	}
}

// flat returns the position in an array over shape of the entry with these indices along dims.
func flat(shape ir.Shape, dims []*ir.Dim, indices []int) int {
	position := 0
	for _, d := range shape {
		position = position*d.Len + indices[slices.Index(dims, d)]
	}
	return position
}

func TestContractMatchesLoops(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := newFixture()
		var dims, inA, inB, summed ir.Shape
		for range rapid.IntRange(1, 5).Draw(t, "rank") {
			d := ir.NewDim("d", rapid.SampledFrom([]int{1, 2, 3, 9}).Draw(t, "length"), ir.Grid)
			dims = append(dims, d)
			for _, set := range []*ir.Shape{&inA, &inB, &summed} {
				if rapid.Bool().Draw(t, "has") {
					*set = append(*set, d)
				}
			}
		}
		a, b := f.param(inA...), f.param(inB...)
		out := ir.Contract(a, b, summed...).Expand(dims.Without(summed...)...)
		want, indices := make([]float64, out.Shape.Size()), make([]int, len(dims))
		for entry := range dims.Size() {
			for k := len(dims) - 1; k >= 0; k-- {
				indices[k], entry = entry%dims[k].Len, entry/dims[k].Len
			}
			want[flat(out.Shape, dims, indices)] += f.at[a][flat(inA, dims, indices)] * f.at[b][flat(inB, dims, indices)]
		}
		if got := f.value(out); !floats.EqualApprox(got, want, 1e-11) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestABranchNotTakenLeavesTheGradientFinite(t *testing.T) {
	f := newFixture()
	x := f.param()
	_, gradient := ir.Gradient(ir.Select(x.Neg().Positive(), x.Neg().Sqrt(), x.Square()), x)
	if got, want := f.value(gradient[0])[0], 2*f.at[x][0]; got != want {
		t.Errorf("got %g, want %g", got, want)
	}
}
