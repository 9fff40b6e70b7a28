package fields

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

// bench is a graph with values for its leaves.
type bench struct {
	testing.TB
	*ir.Graph
	at ir.Values
}

func newBench(t testing.TB) *bench { return &bench{t, ir.NewGraph(), ir.Values{}} }

func (b *bench) interval(length float64, points int) *ir.Axis {
	return b.NewAxis(points, b.Number(0), b.Number(length), false)
}

func (b *bench) circle(length float64, points int) *ir.Axis {
	return b.NewAxis(points, b.Number(0), b.Number(length), true)
}

func (b *bench) leaf(role ir.Role, values []float64, dims ...*ir.Dim) *ir.Node {
	leaf := b.Leaf(role, "leaf", dims...)
	b.at[leaf] = values
	return leaf
}

func (b *bench) param(value float64) *ir.Node { return b.leaf(ir.Parameter, []float64{value}) }

// scalar returns a parameter or a constant.
func (b *bench) scalar(value float64, varies bool) *ir.Node {
	if varies {
		return b.param(value)
	}
	return b.Number(value)
}

func (b *bench) list(values ...float64) *ir.Node { return b.Constant(values, ir.List(len(values))) }

// call passes the arguments by position.
func (b *bench) call(name string, args ...ir.Value) ir.Value {
	all := Functions()
	f := all[slices.IndexFunc(all, func(f *ir.Function) bool { return f.Name == name })]
	c := &ir.Call{Graph: b.Graph, Args: map[string][]ir.Value{}}
	for i, p := range f.Params {
		count := 1
		if p.Variadic {
			count = len(args) - (len(f.Params) - 1 - i)
		}
		c.Args[p.Name], args = args[:count], args[count:]
	}
	return f.Build(c)
}

func (b *bench) node(name string, args ...ir.Value) *ir.Node { return b.call(name, args...).(*ir.Node) }

// draw returns a draw of a law, and its noise.
func (b *bench) draw(name string, args ...ir.Value) (u, noise *ir.Node) {
	law := b.call(name, args...).(*ir.Law)
	u = law.Draw(law.Shape)
	noise = ir.Leaves(ir.Noise, u)[0]
	b.at[noise] = normals(noise.Shape.Size())
	return u, noise
}

func normals(n int) []float64 {
	source, values := rand.New(rand.NewPCG(3, 4)), vec.Make(n)
	for i := range values {
		values[i] = source.NormFloat64()
	}
	return values
}

func (b *bench) eval(n *ir.Node) []float64 {
	b.Helper()
	values := ir.Values{}
	for leaf, v := range b.at {
		values[leaf] = v
	}
	result, err := values.Evaluate(n, 1)
	if err != nil {
		b.Fatal(err)
	}
	return result
}

// covariances returns, from the linear map itself, the covariance of u at each of some flat positions
// with all of u.
func covariances(u, noise *ir.Node, positions []int) *ir.Node {
	which, size := ir.NewDim("which", len(positions), ir.Direction), u.Shape.Size()
	picks := make([]float64, len(positions)*size)
	for i, at := range positions {
		picks[i*size+at] = 1
	}
	_, rows := ir.Reverse(u, u.Graph.Constant(picks, u.Shape.With(which)...), noise)
	return ir.Substitution{noise: rows[0]}.Of(u)
}

// probes returns a few positions of an array, with its ends and its middle.
func probes(size int) []int { return []int{0, 1, size / 7, size / 3, size / 2, size - 1} }

// covarianceError returns the largest error of the covariances with the probes.
func (b *bench) covarianceError(u, noise *ir.Node, want func(i, j int) float64) (worst float64) {
	size := u.Shape.Size()
	positions := probes(size)
	for at, got := range b.eval(covariances(u, noise, positions)) {
		worst = max(worst, math.Abs(got-want(positions[at/size], at%size)))
	}
	return worst
}

func (b *bench) near(what string, got, want, tolerance float64) {
	b.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		b.Errorf("%s is %g, and should be within %g of %g", what, got, tolerance, want)
	}
}

func (b *bench) check(u *ir.Node, tolerance float64) {
	b.Helper()
	if err := irtest.Check(u, b.at, tolerance); err != nil {
		b.Error(err)
	}
}

func spectrumOf(f func(k *ir.Node) *ir.Node) *ir.Func {
	return &ir.Func{Name: "power", Call: func(args ...ir.Value) ir.Value { return f(args[0].(*ir.Node)) }}
}
