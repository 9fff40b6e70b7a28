package lanes_test

import (
	"errors"
	"math"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/memory"
	"github.com/hbm-lang/hbm/ir"
)

// counted returns its argument through an op that counts the entries that it computes.
func counted(x *ir.Node) (*ir.Node, *int) {
	count := new(int)
	return ir.Apply(&ir.Pointwise{Label: "count", Arity: 1, Eval: func(at []float64) float64 { *count++; return at[0] }}, x), count
}

func compile(t *testing.T, outputs ...*ir.Node) *lanes.Program {
	t.Helper()
	p, err := lanes.Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

func run(t *testing.T, m *lanes.Machine, from, to int) float64 {
	t.Helper()
	if err := m.RunRange(from, to, nil); err != nil {
		t.Fatal(err)
	}
	return m.Output(0)[0]
}

// positions gives each member its own number.
func positions(dst []float64, first, width int) {
	for i := range dst {
		dst[i] = float64(first + i%width)
	}
}

func TestEachNodeRunsOnlyWhenItsLeavesChange(t *testing.T) {
	g := ir.NewGraph()
	theta, z, draw := g.Leaf(ir.Parameter, "theta"), g.Leaf(ir.Covariate, "z"), g.Noise(ir.Batch)
	constant, ofConstant := counted(g.Ones(ir.List(1)))
	a, ofTheta := counted(theta)
	b, ofInput := counted(z)
	c, ofBoth := counted(a.Mul(b))
	d, ofDraw := counted(draw)
	total, ofTotal := counted(c.Mul(d).Mul(constant).Sum(ir.List(1), ir.Batch))
	m := compile(t, total).Borrow()
	m.Feed(draw, positions)
	for _, at := range [][2]float64{{1, 2}, {3, 2}, {3, 2}, {4, 2}, {4, 5}} {
		m.Bind(theta, at[:1])
		m.Bind(z, at[1:])
		if got, want := run(t, m, 0, 10), 45*at[0]*at[1]; got != want {
			t.Errorf("at %v: got %v, want %v", at, got, want)
		}
	}
	got := []int{*ofConstant, *ofTheta, *ofInput, *ofBoth, *ofDraw, *ofTotal}
	if want := []int{1, 3, 2, 4, 50, 5}; !slices.Equal(got, want) {
		t.Errorf("the constant, θ, input, both, draw and total ran %v times, want %v", got, want)
	}
}

func TestSumsCoverAnyRangeOfBlocks(t *testing.T) {
	g := ir.NewGraph()
	x := g.Noise(ir.Batch)
	p := compile(t, x.Square().Sum(ir.Batch).Add(g.Number(1).Sum(ir.Batch)))
	m, w := p.Borrow(), p.Width()
	m.Feed(x, positions)
	for _, span := range [][2]int{{0, 1}, {0, w}, {3, 3}, {5, 3*w + 1}, {0, 2}, {0, 3}, {0, 4}, {0, 5}, {0, 6}, {1, w + 1}} {
		want := 0.0
		for i := span[0]; i < span[1]; i++ {
			want += float64(i*i + 1)
		}
		if got := run(t, m, span[0], span[1]); got != want {
			t.Errorf("members %v: got %v, want %v", span, got, want)
		}
	}
}

func TestALongChainReusesItsBuffers(t *testing.T) {
	g, d := ir.NewGraph(), ir.List(100)
	x := g.Noise(d, ir.Batch)
	y := x
	for range 200 {
		y = y.Plus(1).Sub(y.Sum(d).Times(0.01)).Add(x)
	}
	p := compile(t, y.Sum(d, ir.Batch))
	if arrays := p.Bytes() / (8 * d.Len * p.Width()); arrays > 4 {
		t.Errorf("the chain takes %d arrays", arrays)
	}
	m := p.Borrow()
	m.Feed(x, positions)
	// Each step leaves 1 + x, since all entries are equal.
	if got := run(t, m, 0, 40); math.Abs(got-100*(40+780)) > 1e-6 {
		t.Errorf("got %v", got)
	}
}

func TestBindSeesTheSignOfZero(t *testing.T) {
	theta := ir.NewGraph().Leaf(ir.Parameter, "theta")
	m := compile(t, theta.Reciprocal()).Borrow()
	for _, sign := range []float64{1, -1} {
		m.Bind(theta, []float64{math.Copysign(0, sign)})
		if got := run(t, m, 0, 0); !math.IsInf(got, int(sign)) {
			t.Errorf("1/(%v·0) = %v", sign, got)
		}
	}
}

func TestLoadingATableAgainUndoesABind(t *testing.T) {
	z := ir.NewGraph().Leaf(ir.Covariate, "z")
	m, table := compile(t, z.Square()).Borrow(), &lanes.Table{Values: ir.Values{z: {3}}}
	m.Load(table)
	m.Bind(z, []float64{4})
	m.Load(table)
	if got := run(t, m, 0, 0); got != 9 {
		t.Errorf("got %v", got)
	}
}

func TestRepeatedStoresWhatHasNoParameter(t *testing.T) {
	g := ir.NewGraph()
	theta, x := g.Leaf(ir.Parameter, "theta"), g.Leaf(ir.Observed, "x", ir.Batch)
	costly, count := counted(x)
	r, err := lanes.CompileRepeated(costly.Sub(theta).Square().Sum(ir.Batch))
	if err != nil {
		t.Fatal(err)
	}
	table, err := r.Prepare(&lanes.Table{Count: 3, Values: ir.Values{x: {1, 2, 3}}})
	if err != nil {
		t.Fatal(err)
	}
	m := r.Borrow()
	m.Load(table)
	for at, want := range []float64{14, 5, 2} {
		m.Bind(theta, []float64{float64(at)})
		if got := run(t, m, 0, 3); got != want || *count != 3 {
			t.Errorf("at %d: got %v after %d evaluations, want %v after 3", at, got, *count, want)
		}
	}
}

func TestCompileRefuses(t *testing.T) {
	g := ir.NewGraph()
	x := g.Noise(ir.Batch)
	if _, err := lanes.Compile(x.Sub(x.Sum(ir.Batch))); err == nil {
		t.Error("a member may not use the sum over all members")
	}
	if _, err := lanes.Compile(g.Noise(ir.List(1 << 27)).Exp()); !errors.Is(err, memory.ErrExhausted) {
		t.Errorf("a gigabyte for each thread gave %v", err)
	}
}
