package vec

import (
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestGeneratorsMatchPublishedOutputs(t *testing.T) {
	if got := Mix(Golden); got != 0xe220a8397b1dcdaf {
		t.Errorf("SplitMix64 starts with %#x", got)
	}
	s := xoshiro{1, 2, 3, 4}
	for _, want := range []uint64{41943041, 58720359, 3588806011781223, 3591011842654386} {
		if got := s.next(); got != want {
			t.Errorf("xoshiro256++ gives %d, want %d", got, want)
		}
	}
}

func TestNormalsDependOnlyOnTheStream(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		rapid.Check(t, func(r *rapid.T) {
			key, first := rapid.Uint64().Draw(r, "key"), rapid.Uint64().Draw(r, "first")
			rows, lanes := rapid.IntRange(0, 21).Draw(r, "rows"), rapid.IntRange(0, 45).Draw(r, "lanes")
			got, alone, reference := sentinels(rows*lanes+9), make([]float64, 24), make([]float64, rows*lanes)
			Normals(got, key, first, rows, lanes)
			wantSame(t, got, table(rows, lanes, lanes, func(row, lane int) float64 {
				Normals(alone, key, first+uint64(lane), row+1+lane%3, 1)
				return alone[row]
			}), rows, lanes)

			defer func(was path) { active = was }(active)
			active = portable
			Normals(reference, key, first, rows, lanes)
			for i, want := range reference {
				if !(math.Abs(got[i]-want) < 4e-15) {
					r.Fatalf("element %d is %v, and %v in portable Go", i, got[i], want)
				}
			}
		})
	})
}

func TestNormalsAreIndependentStandardNormals(t *testing.T) {
	const rows, lanes, n = 16, 1 << 15, 1 << 19
	onEachPath(t, func(t *testing.T) {
		z, nextKey := make([]float64, n), make([]float64, n)
		Normals(z, 0, 0, rows, lanes)
		Normals(nextKey, 1, 0, rows, lanes)
		wantMean := func(name string, mean, variance float64, f func(i int) float64) {
			if score := (sumOver(n, f)/n - mean) / math.Sqrt(variance/n); !(math.Abs(score) < 4) {
				t.Errorf("%s is off by %.1f standard errors", name, score)
			}
		}
		wantMean("the mean", 0, 1, func(i int) float64 { return z[i] })
		wantMean("the variance", 1, 2, func(i int) float64 { return z[i] * z[i] })
		wantMean("the third moment", 0, 15, func(i int) float64 { return z[i] * z[i] * z[i] })
		wantMean("the fourth moment", 3, 96, func(i int) float64 { return z[i] * z[i] * z[i] * z[i] })
		for _, x := range []float64{-4, -3, -1, 0, 0.3, 2, 3, 4} {
			p := math.Erfc(x/math.Sqrt2) / 2
			wantMean("a tail", p, p*(1-p), func(i int) float64 { return compare(Less, x, z[i]) })
		}
		shifted := func(by int) []float64 { return slices.Concat(z[by:], z[:by]) }
		for name, w := range map[string][]float64{
			"the next lane": shifted(1), "the next vector": shifted(8),
			"the next row": shifted(lanes), "the next pair": shifted(2 * lanes), "the next key": nextKey,
		} {
			wantMean("the correlation with "+name, 0, 1, func(i int) float64 { return z[i] * w[i] })
			wantMean("the correlation of squares with "+name, 0, 4, func(i int) float64 {
				return (z[i]*z[i] - 1) * (w[i]*w[i] - 1)
			})
		}
	})
}
