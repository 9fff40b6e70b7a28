package summary

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

// autoregressions returns chains driven by Lehmer's generator, which other programs can reproduce exactly.
func autoregressions(count, length int, rho, shift float64, f func(float64) float64) [][]float64 {
	state, chains := int64(1), make([][]float64, count)
	for c := range chains {
		x := 0.0
		for range length {
			state = state * 48271 % 2147483647
			x = rho*x + float64(state)/2147483647 - 0.5
			chains[c] = append(chains[c], f(x+shift*float64(c)))
		}
	}
	return chains
}

func identity(x float64) float64 { return x }

func figures(s Scalar) []float64 {
	return []float64{s.Mean, s.SD, s.Lower, s.Median, s.Upper, s.MCSE, s.ESSBulk, s.ESSTail, s.RHat}
}

// The expected figures are those of ArviZ 1.3.0 and NumPy.
func TestDescribeAgreesWithArviZ(t *testing.T) {
	for name, c := range map[string]struct {
		chains [][]float64
		want   Scalar
	}{
		"correlated": {
			autoregressions(4, 500, 0.6, 0, identity),
			Scalar{-0.002625291003, 0.3603269912, -0.5905408444, -0.003513148442, 0.6123194374, 0.01583212002, 512.5128969, 856.8683418, 1.004837169},
		},
		"antithetic, skewed and of odd length": {
			autoregressions(4, 501, -0.5, 0, func(x float64) float64 { return math.Exp(3 * x) }),
			Scalar{1.649630715, 1.739540773, 0.1920608578, 0.9907363493, 5.265935482, 0.02943953986, 6602.059991, 1796.304793, 1.000926992},
		},
		"not mixed": {
			autoregressions(2, 2000, 0.995, 2, identity),
			Scalar{1.980600257, 3.220846664, -2.36262221, 1.453944824, 7.999539825, 1.668068297, 4.148770702, 24.49822281, 1.465815128},
		},
		"tied": {
			autoregressions(3, 200, 0.3, 0.1, func(x float64) float64 { return math.Floor(4 * x) }),
			Scalar{-0.1516666667, 1.304415471, -2, 0, 2, 0.09505939374, 181.145871, 301.934003, 1.03342531},
		},
	} {
		got := Describe(c.chains, 0.9, false)
		if !floats.EqualApprox(figures(got), figures(c.want), 1e-8) {
			t.Errorf("%s:\n got %+v\nwant %+v", name, got, c.want)
		}
		if ess, rHat := Mixing(c.chains); ess != got.ESSBulk || rHat != got.RHat {
			t.Errorf("%s: Mixing gives %g and %g", name, ess, rHat)
		}
	}
}

func TestDescribeDegenerateDraws(t *testing.T) {
	nan, inf := math.NaN(), math.Inf(1)
	unknown := Scalar{nan, nan, nan, nan, nan, nan, nan, nan, nan}
	for name, c := range map[string]struct {
		chains [][]float64
		want   Scalar
	}{
		"none":     {nil, unknown},
		"NaN":      {[][]float64{{1, 2, nan, 4}}, unknown},
		"constant": {[][]float64{{0.1, 0.1, 0.1}, {0.1, 0.1, 0.1}}, Scalar{0.1, 0, 0.1, 0.1, 0.1, 0, 6, 6, 1}},
		"few":      {[][]float64{{1, 3}, {2}, {}}, Scalar{2, 1, 1.5, 2, 2.5, nan, nan, nan, nan}},
	} {
		if got := Describe(c.chains, 0.5, false); !floats.Same(figures(got), figures(c.want)) {
			t.Errorf("%s: got %+v", name, got)
		}
	}

	chains := autoregressions(2, 100, 0, 0, identity)
	chains[0][7] = 1e9
	want := Describe(chains, 0.9, false)
	chains[0][7] = inf
	if got := Describe(chains, 0.9, false); got.Upper != want.Upper || got.RHat != want.RHat || got.Mean != inf {
		t.Errorf("with an infinity: got %+v, want the ranks' figures of %+v", got, want)
	}
	if got := Describe([][]float64{{1, 1, 1, 1}, {2, 2, 2, 2}}, 0.9, false); got.RHat < 100 {
		t.Errorf("stuck chains have an R̂ of %g", got.RHat)
	}
}

func TestStratifiedErrorComesFromChainMeans(t *testing.T) {
	if got := Describe([][]float64{{0, 9, 3, 4}, {1, 10, 4, 5}}, 0.9, true).MCSE; math.Abs(got-0.5) > 1e-12 {
		t.Errorf("the MCSE is %g, want 0.5", got)
	}
}

func TestSelectionAgreesWithSorting(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		value := rapid.OneOf(rapid.Float64Range(-1e6, 1e6), rapid.SampledFrom([]float64{0, 1, 2}))
		draws := rapid.SliceOfN(value, rapid.IntRange(1, 200).Draw(t, "least"), 300).Draw(t, "draws")
		level, original := rapid.Float64Range(0, 1).Draw(t, "level"), slices.Clone(draws)
		_, lower, upper := Interval(draws, level)
		if s := Describe([][]float64{draws}, level, false); lower != s.Lower || upper != s.Upper {
			t.Fatalf("selection gives [%g, %g] and sorting [%g, %g]", lower, upper, s.Lower, s.Upper)
		}
		if !slices.Equal(draws, original) {
			t.Fatal("the draws were changed")
		}
	})
}

// For the curve (0, z₁, 2z₂), the weighted band's multiple m has (2Φ(m) − 1)² = level.
func TestCurveBands(t *testing.T) {
	const n, level = 40000, 0.9
	rng, draws := rand.New(rand.NewPCG(1, 1)), make([][]float64, 3)
	for range n {
		draws[0], draws[1], draws[2] = append(draws[0], 0), append(draws[1], rng.NormFloat64()), append(draws[2], 2*rng.NormFloat64())
	}
	c := DescribeCurve(draws, level)
	pointwise, multiple := math.Sqrt2*math.Erfinv(level), math.Sqrt2*math.Erfinv(math.Sqrt(level))
	for name, pair := range map[string][2][]float64{
		"pointwise": {c.Upper, {0, pointwise, 2 * pointwise}},
		"weighted":  {c.WeightedLower, {0, -multiple, -2 * multiple}},
		"sup-norm":  {c.BandUpper, {c.BandRadius, c.BandRadius, c.BandRadius}},
	} {
		if !floats.EqualApprox(pair[0], pair[1], 0.02) {
			t.Errorf("the %s bound is %v, want %v", name, pair[0], pair[1])
		}
	}
	if held := math.Erf(c.BandRadius/math.Sqrt2) * math.Erf(c.BandRadius/2/math.Sqrt2); math.Abs(held-level) > 0.005 {
		t.Errorf("the sup-norm band holds %g", held)
	}
}

func BenchmarkDescribe(b *testing.B) {
	chains := autoregressions(4, 1000, 0.3, 0, identity)
	for b.Loop() {
		Describe(chains, 0.95, false)
	}
}

func BenchmarkInterval(b *testing.B) {
	draws := autoregressions(1, 512, 0, 0, identity)[0]
	for b.Loop() {
		Interval(draws, 0.95)
	}
}

func TestIntervalsOfManyDrawsAreThoseOfASort(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		rng, level := rand.New(rand.NewPCG(rapid.Uint64().Draw(r, "seed"), 1)), rapid.Float64Range(0.01, 0.9999).Draw(r, "level")
		draws, period := make([]float64, rapid.IntRange(400, 3000).Draw(r, "count")), rapid.IntRange(1, 30).Draw(r, "period")
		for i := range draws {
			draws[i] = math.Round(10*rng.NormFloat64()) - 100*float64(i%period)
		}
		_, lower, upper := Interval(draws, level)
		if want := Describe([][]float64{draws}, level, false); math.Abs(lower-want.Lower) > 1e-9 || math.Abs(upper-want.Upper) > 1e-9 {
			r.Fatalf("the interval is [%g, %g], and sorting gives [%g, %g]", lower, upper, want.Lower, want.Upper)
		}
	})
}
