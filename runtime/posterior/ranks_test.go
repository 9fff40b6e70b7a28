package posterior_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/runtime/result"
)

// world draws parameters from a model's prior, and data from them, with none of the model's own code.
type world func(r *rand.Rand) (truth map[string]float64, data string)

// If truths come from the prior, their ranks among the posterior's draws are uniform (Talts, Betancourt,
// Simpson, Vehtari and Gelman, "Validating Bayesian inference algorithms with simulation-based calibration").
func TestSimulationBasedCalibration(t *testing.T) {
	for _, c := range []struct {
		name, source string
		replicates   int
		draw         world
	}{
		{"chains on an explicit likelihood", regression, 100, drawRegression},
		{"chains on quadrature", counts, 60, drawCounts},
		{"a grid on a bank", highest, 40, drawHighest},
	} {
		t.Run(c.name, func(t *testing.T) {
			r, scores := rand.New(rand.NewPCG(5, 6)), map[string][]float64{}
			for replicate := range c.replicates {
				truth, data := c.draw(r)
				fit, _ := outcome[*result.Posterior](t, trial{source: c.source, data: data, do: `posterior(likelihood = "exact", draws = 200)`, seed: uint64(replicate)})
				for name, value := range truth {
					draws := slices.Sorted(slices.Values(slices.Concat(fit.Draws[name]...)))
					rank, _ := slices.BinarySearch(draws, value)
					scores[name] = append(scores[name], distuv.UnitNormal.Quantile((float64(rank)+0.5)/float64(len(draws)+1)))
				}
			}
			// A biased posterior moves the mean of the ranks' normal scores, and one of the wrong width their spread.
			for name, z := range scores {
				mean, sd := stat.MeanStdDev(z, nil)
				if n := float64(len(z)); math.Abs(mean) > 3/math.Sqrt(n) || math.Abs(sd-1) > 3/math.Sqrt(2*n) {
					t.Errorf("the scores of %s have mean %.2f and sd %.2f", name, mean, sd)
				}
			}
		})
	}
}

const regression = `param a ~ normal(0, 1)
param b ~ normal(0, 1)
param scale ~ lognormal(0, 0.5)
unit {
  input x
  observe y ~ student_t(4, a + b * x, scale)
}`

func drawRegression(r *rand.Rand) (map[string]float64, string) {
	a, b, scale := r.NormFloat64(), r.NormFloat64(), math.Exp(0.5*r.NormFloat64())
	var data strings.Builder
	for x := range 8 {
		fmt.Fprintf(&data, "%d,%v\n", x, distuv.StudentsT{Mu: a + b*float64(x), Sigma: scale, Nu: 4, Src: r}.Rand())
	}
	return map[string]float64{"a": a, "b": b, "scale": scale}, "x,y\n" + data.String()
}

const counts = `param a ~ normal(2, 0.5)
param b ~ normal(0, 0.3)
param spread ~ lognormal(-1, 0.5)
unit by id {
  input x[]
  latent e ~ normal(a, spread)
  observe y ~ poisson(exp(e + b * x))
}`

func drawCounts(r *rand.Rand) (map[string]float64, string) {
	a, b, spread := 2+0.5*r.NormFloat64(), 0.3*r.NormFloat64(), math.Exp(-1+0.5*r.NormFloat64())
	var data strings.Builder
	for id := range 8 {
		e := a + spread*r.NormFloat64()
		for x := range 3 {
			fmt.Fprintf(&data, "%d,%d,%v\n", id, x, distuv.Poisson{Lambda: math.Exp(e + b*float64(x)), Src: r}.Rand())
		}
	}
	return map[string]float64{"a": a, "b": b, "spread": spread}, "id,x,y\n" + data.String()
}

const highest = `param level ~ normal(0, 1)
unit {
  latent e[8] ~ normal(level, 1)
  observe y ~ normal(max(e), 1)
}`

func drawHighest(r *rand.Rand) (map[string]float64, string) {
	level := r.NormFloat64()
	var data strings.Builder
	for range 6 {
		top := math.Inf(-1)
		for range 8 {
			top = max(top, r.NormFloat64())
		}
		fmt.Fprintln(&data, level+top+r.NormFloat64())
	}
	return map[string]float64{"level": level}, "y\n" + data.String()
}
