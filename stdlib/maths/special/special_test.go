package special

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mathext"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

func near(got, want, tolerance float64) bool {
	return math.Abs(got-want) <= tolerance*max(1, math.Abs(want))
}

func logUniform(r *rapid.T, name string, from, to float64) float64 {
	return math.Pow(10, rapid.Float64Range(from, to).Draw(r, name))
}

func TestLogGammaAndItsDerivatives(t *testing.T) {
	g := ir.NewGraph()
	for _, x := range []float64{-2.5, 1e-9, 0.3, 1, 2, 9.5, 123.4, 1e9, 1e40} {
		value, _ := math.Lgamma(x)
		for order, want := range []float64{value, mathext.Digamma(x), mathext.Zeta(2, x), -2 * mathext.Zeta(3, x)} {
			tolerance := 1e-14
			if order == 1 {
				tolerance = 1e-10 // that of the reference
			}
			if got := ir.Apply(logGamma{order: order}, g.Number(x)).Fold()[0]; !near(got, want, tolerance) {
				t.Errorf("derivative %d at %g is %v, not %v", order, x, got, want)
			}
		}
	}
}

func TestNormalTails(t *testing.T) {
	g := ir.NewGraph()
	// The references are SciPy's log_ndtr.
	for x, want := range map[float64]float64{-1000: -500007.8266948122, -37.5: -707.6689893175072, -36.5: -670.6420000003138, -3: -6.60772622151035, 0: -0.6931471805599453, 9: -1.1285884059538324e-19} {
		got := LogNormalCDF(g.Number(x))
		if !near(got.Fold()[0]/want, 1, 1e-13) {
			t.Errorf("log Φ(%g) is %v, not %v", x, got.Fold(), want)
		}
		if back := NormalQuantileOfLog(got).Fold()[0]; x < 1 && !near(back, x, 1e-13) {
			t.Errorf("the quantile of log Φ(%g) is %v", x, back)
		}
	}
}

func TestFamiliesMatchTheIncompleteFunctions(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		a, b, p := logUniform(r, "a", -1, 3), logUniform(r, "b", 0, 3), rapid.Float64Range(0.001, 0.999).Draw(r, "p")
		odds := math.Log(p / (1 - p))
		if got := mathext.GammaIncReg(a, math.Exp(Gamma.solve(odds, []float64{a}))); !near(got, p, 1e-11) {
			r.Errorf("the gamma quantile has the probability %v", got)
		}
		if got := mathext.RegIncBeta(a, b, math.Exp(-softplus(-Beta.solve(odds, []float64{a, b})))); !near(got, p, 1e-10) {
			r.Errorf("the beta quantile has the probability %v", got)
		}
	})
}

func TestQuantilesInvertTheOddsAtExtremes(t *testing.T) {
	shapes := []float64{1e-4, 0.01, 0.5, 1, 7, 1e3, 1e7}
	for _, odds := range []float64{-2000, -45, -3, 0, 0.1, 3, 45, 2000} {
		for _, a := range shapes {
			if got := Gamma.oddsAt(Gamma.solve(odds, []float64{a}), []float64{a}); !near(got, odds, 1e-9) {
				t.Errorf("gamma(%g) gives the odds %v for %g", a, got, odds)
			}
			for _, b := range shapes {
				if got := Beta.oddsAt(Beta.solve(odds, []float64{a, b}), []float64{a, b}); !near(got, odds, 1e-7) {
					t.Errorf("beta(%g, %g) gives the odds %v for %g", a, b, got, odds)
				}
			}
		}
	}
}

func TestShortCutsToACountAgreeWithSearch(t *testing.T) {
	z := make([]float64, 3000)
	vec.Normals(z, 1, 0, len(z), 1)
	for _, c := range []count{
		{math.Inf(1), 0, 0.2}, {math.Inf(1), 0, 24}, {math.Inf(1), 0, 25}, {math.Inf(1), 0, 1e5},
		{10, 0.3, 3}, {50, 0.5, 25}, {100, 0.25, 25}, {40, 0.9, 36}, {1e6, 0.01, 1e4},
	} {
		for _, z := range z {
			if got, want := c.quantile(2*z), c.bySearch(math.Floor(c.mean), 2*z); got != want {
				t.Fatalf("%v at z = %g gives %g, not %g", c, 2*z, got, want)
			}
		}
	}
}

func TestOddValuesEndPromptly(t *testing.T) {
	odd := []float64{math.NaN(), math.Inf(1), -1, 0, 1e-300, 1, 1e300}
	for _, x := range odd {
		for _, a := range odd {
			valid := !invalid(x, []float64{a})
			for _, got := range []float64{Gamma.solve(x, []float64{a}), Beta.solve(x, []float64{a, a}), Gamma.oddsAt(x, []float64{a})} {
				if !valid && !math.IsNaN(got) {
					t.Errorf("%g with the shape %g gives %g", x, a, got)
				}
			}
			if got := (count{math.Inf(1), 0, a}).quantile(x); got < 0 {
				t.Errorf("poisson(%g) at %g gives %g", a, x, got)
			}
		}
	}
}

func BenchmarkLogGamma(b *testing.B) {
	x, out := vec.Make(256), vec.Make(256)
	for i := range x {
		x[i] = float64(i) + 0.5
	}
	kernel, args := logGamma{}.Kernel(ir.Lanes{Count: len(x)}), [][]float64{x}
	for b.Loop() {
		if err := kernel(out, args); err != nil {
			b.Fatal(err)
		}
	}
}

func TestTabulatedQuantilesInvertTheLaws(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		g, draw := ir.NewGraph(), ir.NewDim("draw", 41, ir.Inner)
		a, b, shift := logUniform(r, "a", -1, 3), logUniform(r, "b", -1, 2), rapid.Float64Range(0, 0.25).Draw(r, "shift")
		z := g.Tabulate(draw, func(i int) float64 { return float64(i-20)/4 + shift })
		gammas, betas := Gamma.FromNormal(z, g.Number(a)).Fold(), Beta.FromNormal(z, g.Number(a), g.Number(b)).Fold()
		for i, x := range z.Fold() {
			// Each probability is taken on the side where gonum's argument keeps its digits.
			gamma, beta := mathext.GammaIncReg(a, math.Exp(gammas[i])), mathext.RegIncBeta(a, b, 1/(1+math.Exp(-betas[i])))
			if betas[i] > 0 {
				beta = 1 - mathext.RegIncBeta(b, a, 1/(1+math.Exp(betas[i])))
			}
			if want := math.Erfc(-x/math.Sqrt2) / 2; !near(gamma, want, 1e-9) || !near(beta, want, 1e-9) {
				r.Fatalf("at z = %g the probabilities are %g and %g, not %g", x, gamma, beta, want)
			}
		}
	})
}

func TestTabulatedQuantilesKeepThePromisesOfAnOp(t *testing.T) {
	g, draw := ir.NewGraph(), ir.NewDim("draw", 6, ir.Inner)
	z, a, b := g.Leaf(ir.Parameter, "z", draw), g.Leaf(ir.Parameter, "a"), g.Leaf(ir.Parameter, "b")
	at := ir.Values{z: {-9, -2.2, -0.1, 0.7, 3.3, 8.5}, a: {2.5}, b: {0.8}}
	for _, out := range []*ir.Node{Gamma.FromNormal(z, a), Beta.FromNormal(z, a, b)} {
		if err := irtest.Check(out, at, 1e-6); err != nil {
			t.Error(err)
		}
	}
}
