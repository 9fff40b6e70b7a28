package paths_test

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

func axis(points int) string { return fmt.Sprintf("axis t = interval(1, 3, points = %d)\n", points) }

var covariances = map[string]func(s, t float64) float64{
	"brownian(t)":                   math.Min,
	"brownian_bridge(t)":            func(s, t float64) float64 { return min(s, t) - s*t/2 },
	"ornstein_uhlenbeck(t, 0.7, 3)": func(s, t float64) float64 { return 9 * math.Exp(-0.7*math.Abs(s-t)) },
}

func TestCovariancesAreExact(t *testing.T) {
	for call, covariance := range covariances {
		for _, n := range []int{2, 3, 4, 7, 12} {
			law, _ := libtest.Law(t, axis(n), call)
			want, step := make([]float64, n*n), 2/float64(n-1)
			for i := range want {
				want[i] = covariance(float64(i/n)*step, float64(i%n)*step)
			}
			libtest.Near(t, fmt.Sprint(call, n), libtest.Covariance(t, law.Draw(law.Shape), nil), 1e-13, want...)
		}
	}
}

func TestLeadingNoiseCarriesTheVariance(t *testing.T) {
	const points, kept = 100, 16
	for call := range covariances {
		law, _ := libtest.Law(t, axis(points), call)
		draw := law.Draw(law.Shape)
		noise := ir.Leaves(ir.Noise, draw)[0]
		leading := noise.Op.(*ir.Leaf).Leading
		if len(slices.Compact(slices.Sorted(slices.Values(leading)))) != points {
			t.Errorf("%s does not rank each entry once: %v", call, leading)
		}
		var variance []float64 // cumulative, by rank
		total := 0.0
		for _, position := range leading {
			z := make([]float64, points)
			z[position] = 1
			total += libtest.Evaluate(t, draw.Square().Sum(draw.Shape...), ir.Values{noise: z})[0]
			variance = append(variance, total)
		}
		if share := variance[kept-1] / total; share < 0.9 {
			t.Errorf("the first %d entries of %s carry only %g of its variance", kept, call, share)
		}
	}
}

func TestDerivatives(t *testing.T) {
	for _, call := range []string{"brownian(t)", "brownian_bridge(t)", "ornstein_uhlenbeck(t, [a, 2 * a], a)"} {
		law, model := libtest.Law(t, axis(6)+"param a ~ flat()", call)
		draw := law.Draw(law.Shape.With(ir.List(2)))
		z := make([]float64, 12)
		vec.Normals(z, 1, 0, len(z), 1)
		if err := irtest.Check(draw, ir.Values{model.Params[0].Value: {0.8}, ir.Leaves(ir.Noise, draw)[0]: z}, 1e-6); err != nil {
			t.Error(call, err)
		}
	}
}

func TestRefusals(t *testing.T) {
	libtest.Refuses(t, libtest.Statements("axis c = circle(1, points = 8)", "param f ~ brownian(c)"), nil, "needs an interval")
	libtest.Refuses(t, libtest.Statements(axis(5), "param f ~ ornstein_uhlenbeck(t, -1)"), nil, "must be positive")
}

func BenchmarkBrownianPaths(b *testing.B) {
	const points, lanes = 100, 32
	law, _ := libtest.Law(b, axis(points), "brownian(t)")
	walk := law.Draw(ir.Shape{law.Shape[0], ir.Batch}).Args[1]
	kernel, out, args := walk.Kernel(lanes), vec.Make(points*lanes), [][]float64{vec.Make(points * lanes)}
	for b.Loop() {
		if err := kernel(out, args); err != nil {
			b.Fatal(err)
		}
	}
}
