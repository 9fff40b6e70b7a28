package random

import (
	"math"
	"math/bits"
	"slices"
	"testing"

	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

func TestKeysDifferAndAreBalanced(t *testing.T) {
	keys := []uint64{Key(0, ""), Key(0, "", 0), Key(0, "", 0, 0), Key(0, "\x00"), Key(0, "a"), Key(0, "", 'a')}
	flips := 0
	for i := range uint64(40) {
		for j := range uint64(40) {
			keys = append(keys, Key(i, "a", j), Key(1, "a", i, j), Key(1, "b", i, j))
			flips += bits.OnesCount64(Key(i, "a", j) ^ Key(i+1, "a", j))
		}
	}
	slices.Sort(keys)
	if n := len(keys); len(slices.Compact(keys)) != n {
		t.Error("two keys are equal")
	}
	if mean := float64(flips) / 1600; math.Abs(mean-32) > 0.4 {
		t.Errorf("neighbouring seeds differ in %.2f bits, want 32", mean)
	}
}

func TestGaussRulesIntegratePolynomials(t *testing.T) {
	moment := func(nodes, weights []float64, power int) (sum float64) {
		for i, x := range nodes {
			sum += weights[i] * math.Pow(x, float64(power))
		}
		return sum
	}
	for n := 1; n <= 260; n++ {
		z, zWeights := GaussHermite(n)
		u, uWeights := GaussLegendre(n)
		if !slices.IsSorted(z) || !slices.IsSorted(u) {
			t.Errorf("n = %d: the nodes do not increase", n)
		}
		want := 1.0
		for p := 0; p < min(2*n, 12); p += 2 {
			if got := moment(z, zWeights, p); !(math.Abs(got/want-1) < 1e-11) {
				t.Errorf("n = %d: E Z^%d = %v, want %v", n, p, got, want)
			}
			if got := moment(u, uWeights, p+1); !(math.Abs(got*float64(p+2)-1) < 1e-13) {
				t.Errorf("n = %d: E U^%d = %v", n, p+1, got)
			}
			want *= float64(p + 1)
		}
	}
}

func points(s *Sobol, dim int, first uint64, n int) []float64 {
	u := make([]float64, n)
	s.uniforms(u, dim, first)
	return u
}

// The wanted values are 4096 times SciPy's unscrambled points.
func TestDirectionsMatchPublishedPoints(t *testing.T) {
	for _, c := range []struct{ point, dim, want uint64 }{{5, 0, 3584}, {1000, 1, 396}, {3001, 7, 3655}, {4095, 63, 2267}, {2731, 127, 3737}} {
		var x uint64
		for j, column := range directions()[c.dim] {
			x ^= (c.point ^ c.point>>1) >> j & 1 * column
		}
		if x>>52 != c.want {
			t.Errorf("point %d, dimension %d: got %d, want %d", c.point, c.dim, x>>52, c.want)
		}
	}
}

func TestSobolRunsAreNets(t *testing.T) {
	const m, n = 8, 1 << 8
	rapid.Check(t, func(t *rapid.T) {
		s := NewSobol(rapid.Uint64().Draw(t, "key"), MaxSobol)
		first := rapid.Uint64().Draw(t, "run") << m
		oneInEachBox := func(x, y []float64, xBits int) {
			var seen [n]bool
			for i := range n {
				seen[int(math.Ldexp(x[i], xBits))<<(m-xBits)|int(math.Ldexp(y[i], m-xBits))] = true
			}
			if slices.Contains(seen[:], false) {
				t.Fatalf("a box of width 2^-%d is empty", xBits)
			}
		}
		for xBits := range m + 1 {
			oneInEachBox(points(s, 0, first, n), points(s, 1, first, n), xBits)
		}
		u := points(s, rapid.IntRange(0, MaxSobol-1).Draw(t, "dim"), first, n)
		oneInEachBox(u, u, m)
	})
}

func TestSobolPointsDoNotDependOnTheSplit(t *testing.T) {
	s := NewSobol(7, 5)
	for _, first := range []uint64{0, 12345, 1<<24 - 20, 1<<52 - 20, math.MaxUint64 - 20} {
		for i, u := range points(s, 3, first, 40) {
			if alone := points(NewSobol(7, 4), 3, first+uint64(i), 1)[0]; u != alone || u <= 0 || u >= 1 {
				t.Errorf("point %d + %d is %v in a run and %v alone", first, i, u, alone)
			}
		}
	}
}

// E Π exp(Z/4) = exp(d/32). The error must have mean zero and fall like 1/n,
// where plain Monte Carlo gives 1/√n.
func TestSobolIsUnbiasedAndConvergesFast(t *testing.T) {
	const dims, scrambles = 3, 200
	spread := func(n int) float64 {
		errs, z := make([]float64, scrambles), make([]float64, dims*n)
		for k := range errs {
			s := NewSobol(Key(1, "test", uint64(k)), dims)
			for d := range dims {
				s.Normals(z[d*n:][:n], d, 0)
			}
			for i := range n {
				errs[k] += (math.Exp((z[i]+z[n+i]+z[2*n+i])/4) - math.Exp(dims/32.0)) / float64(n)
			}
		}
		mean, sd := stat.MeanStdDev(errs, nil)
		if math.Abs(mean) > 4*sd/math.Sqrt(scrambles) {
			t.Errorf("n = %d: bias %g with spread %g", n, mean, sd)
		}
		return sd
	}
	spread(1)
	if order := math.Log2(spread(1<<6)/spread(1<<12)) / 6; order < 0.85 {
		t.Errorf("the order of convergence is %.2f", order)
	}
}

func BenchmarkNewSobol(b *testing.B) {
	for b.Loop() {
		NewSobol(1, 64)
	}
}

func BenchmarkSobolNormals1024(b *testing.B) {
	s, dst := NewSobol(1, 8), make([]float64, 1024)
	for b.Loop() {
		s.Normals(dst, 5, 4096)
	}
}
