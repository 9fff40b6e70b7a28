package sampler

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/summary"
)

// densityFunc always gets a gradient to fill.
type densityFunc func(x, grad []float64) float64

// counted is a target that counts its evaluations.
type counted struct {
	Target
	f                 densityFunc
	values, gradients atomic.Int64
}

type countedDensity struct {
	*counted
	spare []float64
}

func (d countedDensity) LogDensity(x, grad []float64) (float64, error) {
	if grad == nil {
		d.values.Add(1)
		grad = d.spare
	} else {
		d.gradients.Add(1)
	}
	clear(grad)
	return d.f(x, grad), nil
}

func count(dim int, f densityFunc) *counted {
	c := &counted{f: f}
	c.Target = Target{Dim: dim, New: func() Density { return countedDensity{c, make([]float64, dim)} }}
	return c
}

// spent returns the evaluations since it was last called.
func (c *counted) spent() int { return int(c.values.Swap(0) + c.gradients.Swap(0)) }

// differenced gives f a gradient by central differences.
func differenced(f func(x []float64) float64) densityFunc {
	return func(x, grad []float64) float64 {
		const h = 1e-6
		x = slices.Clone(x)
		for i, v := range x {
			x[i] = v + h
			ahead := f(x)
			x[i] = v - h
			grad[i], x[i] = (ahead-f(x))/(2*h), v
		}
		return f(x)
	}
}

func normalStarts(seed uint64, n, dim int, sd float64) [][]float64 {
	rng, starts := rand.New(rand.NewPCG(seed, 1)), make([][]float64, n)
	for k := range starts {
		for range dim {
			starts[k] = append(starts[k], sd*rng.NormFloat64())
		}
	}
	return starts
}

func (c *counted) modes(t testing.TB, starts [][]float64) []Mode {
	t.Helper()
	modes, err := FindModes(context.Background(), c.Target, starts)
	if err != nil {
		t.Fatal(err)
	}
	return modes
}

func (c *counted) sample(t testing.TB, modes []Mode, o Options) *Draws {
	t.Helper()
	draws, err := Sample(context.Background(), c.Target, modes, o)
	if err != nil {
		t.Fatal(err)
	}
	return draws
}

// describe summarises a function of the draws.
func describe(d *Draws, f func(x []float64) float64) summary.Scalar {
	chains := make([][]float64, len(d.Chains))
	for k, c := range d.Chains {
		for x := range slices.Chunk(c.X, len(c.X)/len(c.LogDensity)) {
			chains[k] = append(chains[k], f(x))
		}
	}
	return summary.Describe(chains, 0.9, d.Method == Quadrature)
}

func coordinate(i int) func([]float64) float64 { return func(x []float64) float64 { return x[i] } }

func near(t testing.TB, name string, got, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(got-want) <= tolerance) {
		t.Errorf("%s is %.8g, want %.8g ± %.2g", name, got, want, tolerance)
	}
}

func logNormal(x, mean, sd float64) float64 {
	return -square((x-mean)/sd)/2 - math.Log(sd*math.Sqrt(2*math.Pi))
}

// autoregression has means i, standard deviations sd(i) and correlations rho^|i − j|.
func autoregression(rho float64, sd func(i int) float64) densityFunc {
	return func(x, grad []float64) float64 {
		sum := 0.0
		for i := range x {
			r, variance := (x[i]-float64(i))/sd(i), 1.0
			if i > 0 {
				r, variance = r-rho*(x[i-1]-float64(i-1))/sd(i-1), 1-rho*rho
				grad[i-1] += rho * r / variance / sd(i-1)
			}
			grad[i] -= r / variance / sd(i)
			sum -= r * r / variance / 2
		}
		return sum
	}
}

func unitSD(int) float64 { return 1 }

// student is the spherical t, with variances nu/(nu − 2).
func student(nu float64) densityFunc {
	return func(x, grad []float64) float64 {
		power, q := nu+float64(len(x)), nu+floats.Dot(x, x)
		floats.ScaleTo(grad, -power/q, x)
		return -power / 2 * math.Log(q)
	}
}

// funnel has x₀ ~ N(0, sd²), and the rest N(0, exp x₀).
func funnel(sd float64) densityFunc {
	return func(x, grad []float64) float64 {
		precision, squares, n := math.Exp(-x[0]), floats.Dot(x[1:], x[1:]), float64(len(x)-1)
		floats.ScaleTo(grad, -precision, x)
		grad[0] = -x[0]/(sd*sd) + precision*squares/2 - n/2
		return -square(x[0]/sd)/2 - precision*squares/2 - n*x[0]/2
	}
}

// banana has x₁ ~ N(x₀², width²), and the rest standard normal.
func banana(width float64) densityFunc {
	return func(x, grad []float64) float64 {
		r := (x[1] - x[0]*x[0]) / width
		floats.ScaleTo(grad, -1, x)
		grad[0], grad[1] = grad[0]+2*x[0]*r/width, -r/width
		return -(floats.Dot(x, x) - x[1]*x[1] + r*r) / 2
	}
}

// logGamma is the law of the logs of independent gamma variables.
func logGamma(shape float64) densityFunc {
	return func(x, grad []float64) float64 {
		sum := 0.0
		for i, v := range x {
			grad[i] = shape - math.Exp(v)
			sum += shape*v - math.Exp(v)
		}
		return sum
	}
}

// mixture is 0.7·N(−centre, I) + 0.3·N(centre, sd²I).
func mixture(centre, sd float64) densityFunc {
	return func(x, grad []float64) float64 {
		a, b := math.Log(0.7), math.Log(0.3)
		for _, v := range x {
			a, b = a+logNormal(v, -centre, 1), b+logNormal(v, centre, sd)
		}
		total := logAdd(a, b)
		for i, v := range x {
			grad[i] = -math.Exp(a-total)*(v+centre) - math.Exp(b-total)*(v-centre)/(sd*sd)
		}
		return total
	}
}

// halfNormal is a standard normal that is undefined where its last coordinate is negative.
func halfNormal(x, grad []float64) float64 {
	if x[len(x)-1] < 0 {
		return math.NaN()
	}
	floats.ScaleTo(grad, -1, x)
	return -floats.Dot(x, x) / 2
}

// populations solves the Lotka–Volterra equations for log prey and log predators over 21 years. The logs
// of four rates and of the two initial sizes are x[:6], and the derivatives by them follow each value.
func populations(x []float64) (path [21][2][7]float64) {
	var rate [4]float64
	for i := range rate {
		rate[i] = math.Exp(x[i])
	}
	y := [2][7]float64{{0: x[4], 5: 1}, {0: x[5], 6: 1}}
	push := func(s int, dt float64) {
		sign, meeting := float64(1-2*s), rate[2*s+1]*math.Exp(y[1-s][0])
		for k := 1; k < 7; k++ {
			y[s][k] -= sign * dt * meeting * y[1-s][k]
		}
		y[s][0] += sign * dt * (rate[2*s] - meeting)
		y[s][1+2*s] += sign * dt * rate[2*s]
		y[s][2+2*s] -= sign * dt * meeting
	}
	for year := range path {
		path[year] = y
		for range 5 {
			push(0, 0.1)
			push(1, 0.2)
			push(0, 0.1)
		}
	}
	return path
}

// predatorPrey is the posterior of those six and two log noise levels. It has many minor modes.
func predatorPrey(logCounts [21][2]float64) densityFunc {
	return func(x, grad []float64) float64 {
		sum := 0.0
		for i, v := range x {
			mean, sd := predatorPreyPrior(i)
			if i < 4 {
				sum += v - square((math.Exp(v)-mean)/sd)/2
				grad[i] = 1 - (math.Exp(v)-mean)/(sd*sd)*math.Exp(v)
			} else {
				sum -= square(v-mean) / 2
				grad[i] = mean - v
			}
		}
		for year, y := range populations(x) {
			for s := range 2 {
				precision := math.Exp(-x[6+s])
				r := (logCounts[year][s] - y[s][0]) * precision
				sum -= r*r/2 + x[6+s]
				grad[6+s] += r*r - 1
				floats.AddScaled(grad[:6], r*precision, y[s][1:])
			}
		}
		return sum
	}
}

func predatorPreyPrior(i int) (mean, sd float64) {
	return []float64{1, 0.05, 1, 0.05, 2.3, 2.3, -1, -1}[i], []float64{0.5, 0.05, 0.5, 0.05, 1, 1, 1, 1}[i]
}

func predatorPreyStarts(seed uint64, n int) [][]float64 {
	starts := normalStarts(seed, n, 8, 1)
	for _, x := range starts {
		for i := range x {
			mean, sd := predatorPreyPrior(i)
			if x[i] = mean + sd*x[i]; i < 4 {
				x[i] = math.Log(math.Abs(x[i]))
			}
		}
	}
	return starts
}

var predatorPreyTruth = []float64{-0.6, -3.6, -0.2, -3.7, 3.5, 1.8, -1.4, -1.4}

func simulatedPredatorPrey() *counted {
	var logCounts [21][2]float64
	noise := normalStarts(7, 21, 2, math.Exp(predatorPreyTruth[6]))
	for year, y := range populations(predatorPreyTruth) {
		logCounts[year] = [2]float64{y[0][0] + noise[year][0], y[1][0] + noise[year][1]}
	}
	return count(8, predatorPrey(logCounts))
}
