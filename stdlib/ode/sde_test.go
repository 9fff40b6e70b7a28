package ode

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

// path draws from an equation on [0, 1].
func (b *bench) path(cells int, initial node, drift, diffusion func(node, []node) node) (node, *ir.Dim) {
	axis, c := b.NewAxis(cells+1, b.Number(0), b.Number(1), false), b.call(named{"initial": initial})
	c.Args["t"], c.Args["drift"], c.Args["diffusion"] = []ir.Value{axis}, []ir.Value{function(drift)}, []ir.Value{function(diffusion)}
	law := buildSDE(c).(*ir.Law)
	return law.Draw(law.Shape), axis.Dim
}

// expectation puts independent three-point variables, which have the first five moments of a normal, in the
// place of the Brownian steps and the other noise, and sums over all their values.
func (b *bench) expectation(n node, points *ir.Dim) float64 {
	with, weight := ir.Substitution{}, b.Number(1)
	variable := func() node {
		d := ir.NewDim("node", 3, ir.Sample)
		weight = weight.Mul(b.Constant([]float64{1.0 / 6, 2.0 / 3, 1.0 / 6}, d))
		return b.Constant([]float64{-math.Sqrt(3), 0, math.Sqrt(3)}, d)
	}
	for _, m := range ir.Behind(ir.Noise, n) {
		walk := !m.IsLeaf() && m.Args[0].IsLeaf() && m.Shape.Has(points)
		if !walk && (!m.IsLeaf() || m.Shape.Has(points)) {
			continue
		}
		entries, motions := make([]node, m.Shape.Size()), m.Shape[1:].Size()
		for i := range entries {
			switch {
			case !walk:
				entries[i] = variable()
			case i < motions:
				entries[i] = b.Number(0)
			default:
				entries[i] = entries[i-motions].Add(variable())
			}
		}
		with[m] = ir.FromEntries(m.Shape, entries)
	}
	return b.evaluate(ir.Contract(with.Of(n), weight, weight.Shape...))[0]
}

func TestWeakOrderTwo(t *testing.T) {
	b := newBench(t)
	linear := func(c float64) func(node, []node) node { return func(_ node, y []node) node { return y[0].Times(c) } }
	cases := map[string]struct {
		initial          node
		drift, diffusion func(node, []node) node
		cells            int
		square           float64 // the mean square of the last state at the end
	}{
		"Ornstein–Uhlenbeck": {b.Number(2), linear(-1), func(node, []node) node { return b.Number(0.5) }, 4, 4*math.Exp(-2) + 0.125*(1-math.Exp(-2))},
		"geometric":          {b.Number(2), linear(0.3), linear(0.4), 4, 4 * math.Exp(0.76)},
		"growing noise":      {b.Number(0), linear(0), func(t node, _ []node) node { return t }, 4, 1.0 / 3},
		"nonlinear":          {b.Number(0), linear(0), func(_ node, y []node) node { return y[0].Square().Plus(1).Sqrt().Times(0.5) }, 4, math.Expm1(0.25)},
		// The noises do not commute. The two second moments add up to exp(t/4) and differ by exp(−t/4).
		"crossed": {
			b.numbers(1, 0), func(node, []node) node { return b.Number(0) },
			func(_ node, y []node) node { return list(y[1], y[0]).Times(0.5) }, 1, math.Sinh(0.25),
		},
	}
	for name, c := range cases {
		miss := func(cells int) float64 {
			y, points := b.path(cells, c.initial, c.drift, c.diffusion)
			return math.Abs(b.expectation(y.Pick(points, cells).Entries(c.initial.Shape)[c.initial.Shape.Size()-1].Square(), points)/c.square - 1)
		}
		coarse, fine := miss(c.cells), miss(2*c.cells)
		if fine > 0.01 || coarse < 3.3*fine {
			t.Errorf("%s: the relative error goes from %.3g to %.3g as the step halves", name, coarse, fine)
		}
	}
}

func TestLinearEquationsAreLinearInTheNoise(t *testing.T) {
	b := newBench(t)
	k := b.param(2)
	y, points := b.path(2, b.numbers(0, 0), func(_ node, y []node) node { return list(y[1], k.Neg().Mul(y[0])) },
		func(node, []node) node { return b.Constant([]float64{0, 1}, ir.NestedList(1, 2), ir.List(1)) })
	if degree := ir.Degree(ir.Noise, y); degree != 1 {
		t.Errorf("the degree is %d", degree)
	}
	if got := b.expectation(y.Pick(points, 1).Pick(ir.List(2), 1).Square(), points); math.Abs(got-0.5) > 1e-12 {
		t.Errorf("the variance after one step is %g, want 0.5", got)
	}
}

func (b *bench) noisyPredators(cells int) node {
	sd := b.param(0.2)
	y, _ := b.path(cells, list(b.param(34), b.param(6)), b.predators(), func(t node, y []node) node {
		return list(y[0].Mul(sd), y[0].Add(y[1]).Sqrt().Mul(t))
	})
	return y
}

func (b *bench) fillNoise(n node) {
	random := rand.New(rand.NewPCG(1, 2))
	for _, noise := range ir.Leaves(ir.Noise, n) {
		for range noise.Shape.Size() {
			b.at[noise] = append(b.at[noise], random.NormFloat64())
		}
	}
}

func TestPathDerivatives(t *testing.T) {
	b := newBench(t)
	y := b.noisyPredators(5)
	b.fillNoise(y)
	gradient, _ := b.derivatives(y)
	for _, n := range []node{y, gradient} {
		// The check's differences are coarse for parameters as small as 0.024.
		if err := irtest.Check(n, b.at, 1e-5); err != nil {
			t.Error(err)
		}
	}
}
