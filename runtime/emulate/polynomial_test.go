package emulate

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"
)

func scattered(random *rand.Rand, count, dim int) (points [][]float64) {
	for range count {
		point := make([]float64, dim)
		for k := range point {
			point[k] = 2*random.Float64() - 1
		}
		points = append(points, point)
	}
	return points
}

// worstMiss fits f at so many points, and returns its largest error at others.
func worstMiss(seed uint64, count, dim int, f func(x []float64) float64) (worst float64) {
	random := rand.New(rand.NewPCG(seed, 0))
	points := scattered(random, count, dim)
	var values, gram []float64
	for _, a := range points {
		values = append(values, f(a))
		for _, b := range points {
			gram = append(gram, f(a)*f(b))
		}
	}
	p := Fit(points, slices.Repeat([]float64{1}, count), gram)
	for _, x := range scattered(random, 100, dim) {
		miss := f(x)
		for t, term := range p.Terms {
			miss -= term.At(x) * floats.Dot(p.weights[t], values)
		}
		worst = max(worst, math.Abs(miss))
	}
	return worst
}

func TestASparsePolynomialIsRecovered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		variable := rapid.IntRange(0, 4)
		i, j, k := variable.Draw(t, "i"), variable.Draw(t, "j"), variable.Draw(t, "k")
		f := func(x []float64) float64 { return 2*x[i]*x[j] - x[k]*x[k] + x[i]*x[j]*x[k] }
		if miss := worstMiss(rapid.Uint64Range(0, 20).Draw(t, "seed"), 60, 5, f); miss > 1e-8 {
			t.Errorf("the fit misses by %g", miss)
		}
	})
}

func TestASmoothFunctionConvergesQuickly(t *testing.T) {
	f := func(x []float64) float64 { return math.Expm1(x[0]+x[1]/2) - x[0] - x[1]/2 }
	if rough, fine := worstMiss(1, 20, 2, f), worstMiss(1, 80, 2, f); rough > 0.1 || fine > 1e-4 {
		t.Errorf("the fit misses by %g with 20 points and by %g with 80", rough, fine)
	}
}

func TestFarthestTakesTheEdgesAndThenTheGaps(t *testing.T) {
	candidates := [][]float64{{0}, {1}, {-4}, {2}, {5}, {-3.5}}
	if picks := Farthest(candidates, [][]float64{{0}}, 9); !slices.Equal(picks, []int{4, 2, 3, 1, 5}) {
		t.Errorf("the picks are %v", picks)
	}
}
