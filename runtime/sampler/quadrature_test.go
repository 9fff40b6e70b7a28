package sampler

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
	"gonum.org/v1/gonum/stat"
	"pgregory.net/rapid"
)

func gridMoments(g *Grid, i int) (mean, sd float64) {
	dim, column := len(g.X)/len(g.Probability), make([]float64, len(g.Probability))
	for cell := range column {
		column[cell] = g.X[cell*dim+i]
	}
	return stat.PopMeanStdDev(column, g.Probability)
}

func mixtureSD(centre, sd float64) float64 { return math.Sqrt(0.7 + 0.3*sd*sd + 0.84*centre*centre) }

func TestQuadratureMoments(t *testing.T) {
	gammaMean, gammaSD := mathext.Digamma, func(shape float64) float64 { return math.Sqrt(mathext.Zeta(2, shape)) }
	ring := differenced(func(x []float64) float64 { return -square((x[0]*x[0]+x[1]*x[1]-1)/0.2) / 2 })
	step := func(x, grad []float64) float64 { // twice as high on the right
		return autoregression(0, unitSD)(x, grad) + math.Ln2*(1+math.Copysign(1, x[0]))/2
	}
	roots := differenced(func(x []float64) float64 { return -square(x[0])/2 - 50*square(x[1]*x[1]-4) })
	halfMean := math.Sqrt(2 / math.Pi)
	for _, c := range []struct {
		name     string
		dim      int
		f        densityFunc
		mean, sd float64 // of the last coordinate
		budget   int
	}{
		{"normal", 1, autoregression(0, unitSD), 0, 1, 15},
		{"near normal", 1, logGamma(20), gammaMean(20), gammaSD(20), 20},
		{"skewed", 1, logGamma(0.5), gammaMean(0.5), gammaSD(0.5), 40},
		{"heavy tails", 1, student(7), 0, math.Sqrt(1.4), 50},
		{"cliff", 1, halfNormal, halfMean, math.Sqrt(1 - square(halfMean)), 50},
		{"jump", 1, step, halfMean / 3, math.Sqrt(1 - square(halfMean/3)), 60},
		{"overlapping modes", 1, mixture(1.5, 0.7), -0.6, mixtureSD(1.5, 0.7), 50},
		{"distant modes", 1, mixture(30, 3), -12, mixtureSD(30, 3), 70},
		{"correlated normal", 2, autoregression(0.999, unitSD), 1, 1, 150},
		{"near normal", 2, logGamma(20), gammaMean(20), gammaSD(20), 250},
		{"heavy tails", 2, student(7), 0, math.Sqrt(1.4), 1200},
		{"funnel", 2, funnel(1), 0, math.Exp(0.25), 300},
		{"thin banana", 2, banana(0.001), 1, math.Sqrt2, 400},
		{"banana on its side", 2, swapped(banana(0.3)), 0, 1, 3000},
		{"ring", 2, ring, 0, math.Sqrt(0.5), 20000},
		{"cliff", 2, halfNormal, halfMean, math.Sqrt(1 - square(halfMean)), 600},
		{"cliff across", 2, swapped(halfNormal), 0, 1, 600},
		{"overlapping modes", 2, mixture(1.2, 0.7), -0.48, mixtureSD(1.2, 0.7), 1500},
		{"distant modes", 2, mixture(30, 3), -12, mixtureSD(30, 3), 600},
		{"two roots", 2, roots, 0, 1.99937, 600},
	} {
		t.Run(c.name, func(t *testing.T) {
			target := count(c.dim, c.f)
			modes := target.modes(t, append(normalStarts(1, 16, c.dim, 3), filled(c.dim, -25)))
			target.spent()
			d := target.sample(t, modes, Options{Draws: 20000})
			spent := target.spent()
			if d.Method != Quadrature || spent > c.budget {
				t.Fatalf("%s took %d evaluations over %d modes, want quadrature in %d", d.Method, spent, len(modes), c.budget)
			}
			mean, sd := gridMoments(d.Grid, c.dim-1)
			t.Logf("%d evaluations, %d cells, errors %.1e and %.1e", spent, len(d.Grid.Probability), (mean-c.mean)/c.sd, sd/c.sd-1)
			near(t, "the grid's mean", mean, c.mean, 0.002*c.sd)
			near(t, "the grid's standard deviation", sd, c.sd, 0.002*c.sd)
			s := describe(d, coordinate(c.dim-1))
			near(t, "the draws' mean", s.Mean, c.mean, 0.01*c.sd)
			near(t, "the draws' standard deviation", s.SD, c.sd, 0.02*c.sd)
			near(t, "the total mass of the modes", floats.Sum(d.Modes), 1, 1e-9)
			wrong := 0.0
			for k, value := range d.Chains[0].LogDensity {
				wrong += min(math.Abs(value-c.f(d.Chains[0].X[k*c.dim:][:c.dim], make([]float64, c.dim))), 1)
			}
			near(t, "the mean error of the log density", wrong/5000, 0, 0.03)
		})
	}
}

func swapped(f densityFunc) densityFunc {
	return func(x, grad []float64) float64 {
		value := f([]float64{x[1], x[0]}, grad)
		grad[0], grad[1] = grad[1], grad[0]
		return value
	}
}

func TestQuadratureOfCauchy(t *testing.T) {
	target := count(1, student(1))
	s := describe(target.sample(t, target.modes(t, [][]float64{{3}}), Options{Draws: 40000}), coordinate(0))
	near(t, "the 95% quantile", s.Upper, math.Tan(0.45*math.Pi), 0.02)
}

func TestGridIsNormalised(t *testing.T) {
	for dim := 1; dim <= 2; dim++ {
		target := count(dim, mixture(3, 0.8))
		d := target.sample(t, target.modes(t, normalStarts(1, 16, dim, 5)), Options{Draws: 8})
		near(t, "the main mode's mass", d.Modes[0], 0.7, 0.003)
		distance := 0.0
		for cell, p := range d.Grid.Probability {
			exact := target.f(d.Grid.X[cell*dim:][:dim], make([]float64, dim))
			distance += p * math.Abs(1-math.Exp(exact-d.Grid.LogDensity[cell])) / 2
		}
		near(t, "the total variation distance", distance, 0, 0.002)
	}
}

func TestQuadratureAtAnyScale(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		shape, scale := rapid.Float64Range(0.2, 200).Draw(r, "shape"), math.Pow(10, rapid.Float64Range(-5, 5).Draw(r, "scale"))
		target := count(1, func(x, grad []float64) float64 {
			value := logGamma(shape)([]float64{x[0] / scale}, grad)
			grad[0] /= scale
			return value
		})
		d := target.sample(t, target.modes(t, normalStarts(1, 4, 1, 5*scale)), Options{Draws: 8})
		mean, sd := gridMoments(d.Grid, 0)
		want := math.Sqrt(mathext.Zeta(2, shape))
		if math.Abs(mean/scale-mathext.Digamma(shape)) > 0.002*want || math.Abs(sd/scale-want) > 0.002*want {
			r.Fatalf("mean %g and sd %g, want %g and %g", mean/scale, sd/scale, mathext.Digamma(shape), want)
		}
	})
}

func TestRoughDensityFallsBackOnNUTS(t *testing.T) {
	smooth := count(2, autoregression(0, unitSD))
	rough := count(2, func(x, grad []float64) float64 { return smooth.f(x, grad) + 0.5*math.Sin(1e6*(x[0]+x[1])) })
	d := rough.sample(t, smooth.modes(t, [][]float64{{1, 1}}), Options{Draws: 400})
	if d.Method != NUTS {
		t.Fatalf("the method is %s", d.Method)
	}
	s := describe(d, coordinate(1))
	near(t, "the mean", s.Mean, 1, 4*s.MCSE)
}

func BenchmarkQuadrature(b *testing.B) {
	for dim, name := range []string{"line", "plane"} {
		b.Run(name, func(b *testing.B) {
			target := count(dim+1, logGamma(20))
			modes := target.modes(b, normalStarts(1, 4, dim+1, 1))
			target.spent()
			for b.Loop() {
				target.sample(b, modes, Options{Draws: 512})
			}
			b.ReportMetric(float64(target.spent())/float64(b.N), "evaluations/op")
		})
	}
}

// groupMeans is the posterior of a mean and the log of a spread, given one noisy estimate from each group.
func groupMeans(estimates []float64, noise float64) func(x []float64) float64 {
	return func(x []float64) float64 {
		sum := logNormal(x[0], 0, 5) + x[1] - math.Log1p(math.Exp(2*x[1])/25)
		for _, y := range estimates {
			sum += logNormal(y, x[0], math.Hypot(noise, math.Exp(x[1])))
		}
		return sum
	}
}

func TestQuadratureAgainstBruteForce(t *testing.T) {
	estimates := []float64{21, 9, -4, 6, 0, 2, 15, 11}
	for _, c := range []struct {
		name      string
		f         func(x []float64) float64
		low, high [2]float64
	}{
		{"spread near zero", groupMeans(estimates, 12), [2]float64{-25, -16}, [2]float64{30, 7}},
		{"spread in doubt", groupMeans(estimates, 4), [2]float64{-25, -16}, [2]float64{30, 7}},
		{"only a product is seen", func(x []float64) float64 {
			return logNormal(x[0]*x[1], 2, 0.1) + logNormal(x[0], 0.3, 1) + logNormal(x[1], 0, 1)
		}, [2]float64{-6, -6}, [2]float64{6, 6}},
		{"flat top", func(x []float64) float64 { return -square(square(x[0]-x[1])) - square(square(x[1]*x[1])) }, [2]float64{-5, -2}, [2]float64{5, 2}},
		{"slanting cliff", func(x []float64) float64 {
			return -(x[0]*x[0]+x[1]*x[1])/2 + 0*math.Sqrt(x[1]-0.37*x[0]+0.5)
		}, [2]float64{-6, -6}, [2]float64{6, 6}},
	} {
		t.Run(c.name, func(t *testing.T) {
			const n = 400
			fine := &Grid{}
			for cell := range n * n {
				x := []float64{c.low[0] + (c.high[0]-c.low[0])*float64(cell/n)/n, c.low[1] + (c.high[1]-c.low[1])*float64(cell%n)/n}
				if p := math.Exp(c.f(x)); p > 0 {
					fine.X, fine.Probability = append(fine.X, x...), append(fine.Probability, p)
				}
			}
			target := count(2, differenced(c.f))
			modes := target.modes(t, normalStarts(1, 16, 2, 2))
			target.spent()
			d := target.sample(t, modes, Options{Draws: 8})
			if t.Log(len(modes), "modes,", target.spent(), "evaluations"); d.Method != Quadrature {
				t.Fatalf("the method is %s", d.Method)
			}
			for i := range 2 {
				mean, sd := gridMoments(d.Grid, i)
				wantMean, wantSD := gridMoments(fine, i)
				near(t, "a mean", mean, wantMean, 0.002*wantSD)
				near(t, "a standard deviation", sd, wantSD, 0.002*wantSD)
			}
		})
	}
}
