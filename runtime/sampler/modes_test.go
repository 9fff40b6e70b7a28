package sampler

import (
	"context"
	"errors"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

func TestModeOfBadlyScaledNormal(t *testing.T) {
	sd := func(i int) float64 { return []float64{1, 0.1, 0.01, 1e-3, 1e-4, 1e-5}[i%6] }
	for _, dim := range []int{1, 2, 10, 150, denseLimit + 1} {
		target := count(dim, autoregression(0.9, sd))
		modes := target.modes(t, normalStarts(1, 3, dim, 10))
		t.Logf("%d dimensions: %d evaluations", dim, target.spent())
		if len(modes) != 1 {
			t.Fatalf("%d dimensions: %d modes", dim, len(modes))
		}
		m := modes[0]
		for i := range dim {
			near(t, "the mode", m.X[i], float64(i), 1e-3*sd(i))
			if dim <= denseLimit {
				near(t, "a covariance", m.Covariance.At(0, i)/sd(i), math.Pow(0.9, float64(i)), 1e-4)
			}
		}
	}
}

func TestModeOfMillionUnits(t *testing.T) {
	const n, mean, sd = 1e6, 250, 0.3
	target := count(2, func(x, grad []float64) float64 {
		if x[1] > 8 {
			return math.NaN()
		}
		precision, squares := math.Exp(-2*x[1]), sd*sd+square(x[0]-mean)
		grad[0], grad[1] = n*precision*(mean-x[0]), n*(precision*squares-1)
		return -n * (x[1] + precision*squares/2)
	})
	for seed := range uint64(20) {
		starts := normalStarts(seed, 8, 2, 5)
		modes := target.modes(t, starts)
		near(t, "the number of modes", float64(len(modes)), 1, 0)
		near(t, "the mean", modes[0].X[0], mean, 1e-6)
		near(t, "its standard deviation", math.Sqrt(modes[0].Covariance.At(0, 0)), sd/1000, 1e-6)
	}
	t.Log(target.spent()/20, "evaluations")
}

func TestModesKeepTheirMasses(t *testing.T) {
	modes := count(3, mixture(4, 0.2)).modes(t, append(normalStarts(1, 8, 3, 5), filled(3, 4.5)))
	if len(modes) != 2 {
		t.Fatalf("%d modes", len(modes))
	}
	near(t, "the first mass", math.Exp(modes[0].LogMass), 0.7, 1e-4)
	near(t, "the second mass", math.Exp(modes[1].LogMass), 0.3, 1e-4)
}

func TestBothRootsOfASquare(t *testing.T) {
	target := count(1, differenced(func(x []float64) float64 { return -500 * square(x[0]*x[0]-4) }))
	modes := target.modes(t, normalStarts(1, 8, 1, 3))
	if len(modes) != 2 {
		t.Fatalf("%d modes", len(modes))
	}
	near(t, "the product of the roots", modes[0].X[0]*modes[1].X[0], -4, 1e-6)
	fromSaddle := target.modes(t, [][]float64{{0}})
	near(t, "the root found from the saddle", math.Abs(fromSaddle[0].X[0]), 2, 1e-6)
}

func TestFlatTopHasUsableWidth(t *testing.T) {
	target := count(2, func(x, grad []float64) float64 {
		grad[0], grad[1] = -4*x[0]*x[0]*x[0], -x[1]
		return -square(x[0]*x[0]) - x[1]*x[1]/2
	})
	modes := target.modes(t, normalStarts(1, 8, 2, 3))
	near(t, "the number of modes", float64(len(modes)), 1, 0)
	near(t, "the width", math.Sqrt(modes[0].Covariance.At(0, 0)), 0.85, 0.3)
}

func TestMainModeAmongMany(t *testing.T) {
	target := simulatedPredatorPrey()
	for seed := range uint64(5) {
		best := target.modes(t, predatorPreyStarts(seed, 32))[0]
		t.Log(target.spent(), "evaluations")
		for i, want := range predatorPreyTruth {
			near(t, "a parameter", best.X[i], want, 4*math.Sqrt(best.Covariance.At(i, i)))
		}
	}
}

func TestNoSupport(t *testing.T) {
	target := count(1, halfNormal)
	if _, err := FindModes(context.Background(), target.Target, [][]float64{{-1}, {-2}}); !errors.Is(err, ErrNoSupport) {
		t.Errorf("FindModes gave %v", err)
	}
	if _, _, err := Maximize(context.Background(), target.New(), []float64{-1}, nil, nil, nil); !errors.Is(err, ErrNoSupport) {
		t.Errorf("Maximize gave %v", err)
	}
}

func TestMaximize(t *testing.T) {
	inf := math.Inf(1)
	// variance is the likelihood of a standard deviation, under noise of variance 1.
	variance := func(meanSquare float64) densityFunc {
		return func(x, grad []float64) float64 {
			v := 1 + x[0]*x[0]
			grad[0] = 100 * x[0] * (meanSquare/v - 1) / v
			return -50 * (math.Log(v) + meanSquare/v)
		}
	}
	for _, c := range []struct {
		name                      string
		f                         densityFunc
		start, lower, upper, want []float64
		tolerance                 float64
	}{
		{"inside", autoregression(0.99, unitSD), []float64{5, -3, 9}, nil, nil, []float64{0, 1, 2}, 1e-6},
		{"on a bound", autoregression(0.9, unitSD), []float64{5, -3, 1}, []float64{1, -inf, -inf}, nil, []float64{1, 1.9, 2.81}, 1e-6},
		{"in a corner", autoregression(0.5, unitSD), []float64{5, -3}, []float64{1, -inf}, []float64{9, 0}, []float64{1, 0}, 0},
		{"curved valley", banana(0.01), []float64{-2, 1}, nil, nil, []float64{0, 0}, 1e-6},
		{"level at the bound", variance(0.8), []float64{1}, []float64{0}, nil, []float64{0}, 0},
		{"just off the bound", variance(1.04), []float64{3}, []float64{0}, nil, []float64{0.2}, 1e-6},
		{"from the bound", variance(2), []float64{0}, []float64{0}, nil, []float64{1}, 1e-6},
		{"undefined on the bound", func(x, grad []float64) float64 {
			grad[0] = -1 - x[0]
			return -square(x[0]+1)/2 + 0*math.Log(x[0])
		}, []float64{2}, []float64{0}, nil, []float64{0}, 1e-6},
		{"large values", func(x, grad []float64) float64 { return logGamma(1)(x, grad) - 1e9 }, []float64{2, -3}, nil, nil, []float64{0, 0}, 1e-6},
	} {
		for _, hint := range []*mat.SymDense{nil, diagonalFactor(filled(len(c.start), 0.3)).covariance()} {
			target := count(len(c.start), c.f)
			x, value, err := Maximize(context.Background(), target.New(), c.start, c.lower, c.upper, hint)
			if err != nil {
				t.Fatal(c.name, err)
			}
			t.Log(c.name, target.spent())
			near(t, c.name, floats.Distance(x, c.want, inf), 0, c.tolerance)
			near(t, c.name+" value", value, c.f(x, make([]float64, len(x))), 0)
		}
	}
}

func TestMaximizeOnRidge(t *testing.T) {
	target := count(2, differenced(func(x []float64) float64 { return -50 * square(x[0]+x[1]-3) }))
	x, _, err := Maximize(context.Background(), target.New(), []float64{1, 1}, nil, nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	near(t, "the sum", x[0]+x[1], 3, 1e-7)
	near(t, "the drift along the ridge", x[0]-x[1], 0, 0.1)
}
