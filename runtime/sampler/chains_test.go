package sampler

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"testing"

	"golang.org/x/sync/errgroup"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat/distuv"
)

func leastESS(d *Draws, dim int) float64 {
	least := math.Inf(1)
	for i := range dim {
		least = min(least, describe(d, coordinate(i)).ESSBulk)
	}
	return least
}

func TestChainsMatchKnownMoments(t *testing.T) {
	halfMean := math.Sqrt(2 / math.Pi)
	for _, c := range []struct {
		name           string
		dim            int
		f              densityFunc
		index          int
		mean, variance float64
		budget         float64 // evaluations for each effective draw, warm-up included
	}{
		{"correlated normal", 8, autoregression(0.99, unitSD), 7, 7, 1, 7},
		{"large normal", 100, autoregression(0.9, unitSD), 50, 50, 1, 15},
		{"huge normal", denseLimit + 1, autoregression(0.2, unitSD), 50, 50, 1, 40},
		{"skewed", 6, logGamma(3), 2, mathext.Digamma(3), mathext.Zeta(2, 3), 8},
		{"heavy tails", 5, student(6), 0, 0, 1.5, 15},
		{"funnel", 5, funnel(1), 0, 0, 1, 100},
		{"banana", 3, banana(0.5), 1, 1, 2.25, 500},
		{"cliff", 3, halfNormal, 2, halfMean, 1 - square(halfMean), 40},
		{"distant modes", 4, mixture(10, 2), 0, -4, square(mixtureSD(10, 2)), 20},
		{"overlapping modes", 3, mixture(1, 0.7), 0, -0.4, square(mixtureSD(1, 0.7)), 20},
		{"modes in many dimensions", 50, mixture(3, 0.9), 0, -1.2, square(mixtureSD(3, 0.9)), 30},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := count(c.dim, c.f)
			modes := target.modes(t, append(normalStarts(1, 4, c.dim, 3), filled(c.dim, 9), filled(c.dim, 1), filled(c.dim, -9)))
			target.spent()
			d := target.sample(t, modes, Options{Draws: 2001, MinESS: 1000, Key: 1})
			gradients, ess := target.gradients.Load(), leastESS(d, min(c.dim, 10))
			cost := float64(target.spent()) / ess
			t.Logf("ESS %.0f at %.1f evaluations each, %.1f of them with gradients; warm-up %d", ess, cost, float64(gradients)/ess, d.Chains[0].Warmup)
			if ess < 1000 || cost > c.budget {
				t.Errorf("want an ESS of 1000 at %g evaluations each", c.budget)
			}
			if got := []int{len(d.Chains[0].Energy), len(d.Chains[3].X) / c.dim}; !slices.Equal(got, []int{501, 500}) {
				t.Errorf("the first and last chains have %v draws", got)
			}
			first := describe(d, coordinate(c.index))
			second := describe(d, func(x []float64) float64 { return square(x[c.index] - c.mean) })
			near(t, "the mean", first.Mean, c.mean, 3.5*first.MCSE)
			near(t, "the variance", second.Mean, c.variance, 3.5*second.MCSE)
			near(t, "R̂", first.RHat, 1, 0.01)
			if len(modes) > 1 && c.name != "cliff" {
				near(t, "the main mode's mass", d.Modes[0], 0.7, 0.05)
			}
		})
	}
}

func TestDeepFunnelIsFlagged(t *testing.T) {
	target := count(10, funnel(3))
	d := target.sample(t, target.modes(t, normalStarts(1, 4, 10, 1)), Options{Draws: 200, MinESS: 100})
	s := describe(d, coordinate(0))
	diverged := slices.ContainsFunc(d.Chains, func(c Chain) bool { return slices.Contains(c.Divergent, true) })
	if !diverged && s.RHat < 1.05 && math.Abs(s.Mean) > 4*s.MCSE {
		t.Errorf("a wrong answer passed its diagnostics: %+v", s)
	}
}

// The joint density of group effects and their spread grows without limit as the spread falls.
func TestUnboundedModeIsLeft(t *testing.T) {
	estimates := []float64{21, 9, -4, 6, 0, 2, 15, 11}
	joint := count(10, func(x, grad []float64) float64 {
		variance := math.Exp(2 * x[1])
		sum := groupMeans(nil, 0)(x)
		grad[0], grad[1] = -x[0]/25, 1-2*variance/(25+variance)
		for g, y := range estimates {
			r := x[2+g] - x[0]
			sum -= r*r/variance/2 + x[1] + square(y-x[2+g])/18
			grad[0], grad[1], grad[2+g] = grad[0]+r/variance, grad[1]+r*r/variance-1, (y-x[2+g])/9-r/variance
		}
		return sum
	})
	neck := joint.modes(t, [][]float64{{5, -8, 5, 5, 5, 5, 5, 5, 5, 5}})
	s := describe(joint.sample(t, neck, Options{Draws: 1000, MinESS: 400}), coordinate(1))

	marginal := count(2, differenced(groupMeans(estimates, 3)))
	want, _ := gridMoments(marginal.sample(t, marginal.modes(t, [][]float64{{5, 1}}), Options{Draws: 8}).Grid, 1)
	near(t, "the mean log spread", s.Mean, want, 0.06)
}

func TestImproperDensityIsFlagged(t *testing.T) {
	target := count(3, func(x, grad []float64) float64 {
		grad[0] = 1
		return x[0]
	})
	for _, start := range normalStarts(1, 4, 3, 1) {
		d, err := Sample(context.Background(), target.Target, target.modes(t, [][]float64{start}), Options{Draws: 40})
		if err == nil && describe(d, coordinate(0)).RHat < 1.1 || err != nil && !errors.Is(err, ErrStuck) {
			t.Errorf("neither R̂ nor the error (%v) shows the fault", err)
		}
	}
}

// TestCalibration checks that the truth has a uniform rank among the draws, in a Poisson regression.
func TestCalibration(t *testing.T) {
	const studies, bins = 120, 6
	for dim := 1; dim <= 3; dim++ {
		counts, rng := make([]float64, bins), rand.New(rand.NewPCG(5, uint64(dim)))
		for study := range uint64(studies) {
			truth, y := normalStarts(study, 1, dim, 1)[0], make([]float64, dim)
			for i := range y {
				y[i] = distuv.Poisson{Lambda: math.Exp(truth[0] + truth[i]), Src: rng}.Rand()
			}
			target := count(dim, func(x, grad []float64) (sum float64) {
				for i := range x {
					rate := math.Exp(x[0] + x[i])
					sum += y[i]*(x[0]+x[i]) - rate - x[i]*x[i]/2
					grad[0] += y[i] - rate
					grad[i] += y[i] - rate - x[i]
				}
				return sum
			})
			d := target.sample(t, target.modes(t, normalStarts(0, 2, dim, 1)), Options{Draws: 120, Key: study})
			below := describe(d, func(x []float64) float64 { return (1 + math.Copysign(1, truth[dim-1]-x[dim-1])) / 2 }).Mean
			counts[min(int(below*bins), bins-1)]++
		}
		chiSquared := 0.0
		for _, n := range counts {
			chiSquared += square(n-studies/bins) / (studies / bins)
		}
		if chiSquared > (distuv.ChiSquared{K: bins - 1}).Quantile(0.999) {
			t.Errorf("%d dimensions: ranks fell as %v", dim, counts)
		}
	}
}

func TestSchedulingDoesNotMatter(t *testing.T) {
	for dim := 2; dim <= 3; dim++ {
		target := count(dim, mixture(3, 0.8))
		run := func(key uint64) *Draws {
			return target.sample(t, target.modes(t, normalStarts(1, 8, dim, 5)), Options{Draws: 200, Key: key})
		}
		serial, other := run(1), run(2)
		labels := map[string]bool{}
		target.Each = func(_ context.Context, label string, n int, job func(int) ([]float64, error)) ([][]float64, error) {
			if labels[label] {
				t.Errorf("the label %q came twice", label)
			}
			labels[label] = true
			results := make([][]float64, n)
			var group errgroup.Group
			for i := range slices.Backward(results) {
				group.Go(func() (err error) {
					results[i], err = job(i)
					return err
				})
			}
			return results, group.Wait()
		}
		if !reflect.DeepEqual(serial, run(1)) || reflect.DeepEqual(serial, other) {
			t.Errorf("%d dimensions: the draws must depend on the key alone", dim)
		}
	}
}

func TestCancellationIsPrompt(t *testing.T) {
	for dim := 1; dim <= 3; dim++ {
		target := count(dim, logGamma(2))
		modes := target.modes(t, normalStarts(1, 2, dim, 1))
		target.spent()
		ctx, cancel := context.WithCancel(context.Background())
		target.f = func(x, grad []float64) float64 {
			if target.values.Load()+target.gradients.Load() == 5 {
				cancel()
			}
			return logGamma(2)(x, grad)
		}
		if _, err := Sample(ctx, target.Target, modes, Options{}); !errors.Is(err, context.Canceled) || target.spent() != 5 {
			t.Errorf("%d dimensions: the run went on, and gave %v", dim, err)
		}
		cancel()
	}
}

func TestMovesDoNotAllocate(t *testing.T) {
	target := count(3, mixture(3, 0.8))
	a := newAtlas(target.modes(t, normalStarts(1, 8, 3, 5)), chainDepth)
	for _, c := range a {
		c.step = 0.5
	}
	w := newWalker(newEvaluator(context.Background(), target.New()), a, a[0].mean, Options{}.stream(0, 0))
	near(t, "the allocations in a sweep", testing.AllocsPerRun(50, func() {
		w.glide((*nuts).move, 1)
		w.glide((*nuts).stride, 1)
		w.leap()
		w.hop()
	}), 0, 0)
}

func BenchmarkPredatorPrey(b *testing.B) {
	target := simulatedPredatorPrey()
	modes := target.modes(b, predatorPreyStarts(0, 32))
	target.spent()
	var ess float64
	for key := uint64(0); b.Loop(); key++ {
		ess += leastESS(target.sample(b, modes, Options{Draws: 2000, MinESS: 1000, Key: key}), 8)
	}
	b.ReportMetric(float64(target.values.Load())/ess, "values/effective")
	b.ReportMetric(float64(target.gradients.Load())/ess, "gradients/effective")
}

// BenchmarkLarge has a density so cheap that it shows the sampler's own cost.
func BenchmarkLarge(b *testing.B) {
	const dim = 100
	target := count(dim, logGamma(10))
	for b.Loop() {
		target.sample(b, target.modes(b, normalStarts(1, 4, dim, 1)), Options{Draws: 2000, MinESS: 1000})
	}
	b.ReportMetric(float64(target.spent())/float64(b.N), "evaluations/op")
}
