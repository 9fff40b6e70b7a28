package prior_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/diff/fd"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/parser"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/stdlib"
)

func spaceOf(t *testing.T, params string) *prior.Space {
	t.Helper()
	file, err := parser.File("model.hbm", []byte(params+"\nunit {\n observe y ~ normal(0, 1)\n}\n"))
	if err != nil {
		t.Fatal(err)
	}
	model, err := check.Model(file, check.Config{Library: stdlib.Library(), Loader: check.Loader{ParseFile: parser.File, ParseExpr: parser.Expr}})
	if err != nil {
		t.Fatal(err)
	}
	return must(prior.New(plan.New(model)))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// waves is the log-likelihood amplitude·Σ sin θ.
type waves struct{ amplitude float64 }

func (waves) Cost() float64 { return 0 }

func (w waves) LogDensity(theta, grad []float64) (sum float64, err error) {
	for i, v := range theta {
		if sum += w.amplitude * math.Sin(v); grad != nil {
			grad[i] = w.amplitude * math.Cos(v)
		}
	}
	return sum, nil
}

func point(r *rapid.T, dim int) []float64 {
	return rapid.SliceOfN(rapid.Float64Range(-2, 2), dim, dim).Draw(r, "x")
}

// logVolume returns log |det ∂f/∂x|, by differences.
func logVolume(f func(x []float64) []float64, x []float64) float64 {
	slope := mat.NewDense(len(x), len(x), nil)
	fd.Jacobian(slope, func(y, x []float64) { copy(y, f(x)) }, x, &fd.JacobianSettings{Formula: fd.Central})
	logDet, _ := mat.LogDet(slope)
	return logDet
}

func normal(x, mean, sd float64) float64 { return distuv.Normal{Mu: mean, Sigma: sd}.LogProb(x) }

const pair = "param s ~ exponential(1)\nparam f ~ matern([0, 1], smoothness = 0.5, length = s)"

var densities = map[string]func(theta []float64) float64{
	"param a ~ beta(2, 3)\nparam b ~ gamma(2, 5)\nparam c ~ truncate(normal(1, 2), upper = 1)": func(v []float64) float64 {
		return distuv.Beta{Alpha: 2, Beta: 3}.LogProb(v[0]) + distuv.Gamma{Alpha: 2, Beta: 5}.LogProb(v[1]) + normal(v[2], 1, 2) + math.Ln2
	},
	"param top ~ exponential(1)\nparam a ~ uniform(-1, top)": func(v []float64) float64 { return -v[0] - math.Log(v[0]+1) },
	"param mu ~ normal(0, 3)\nparam tau ~ exponential(2)\nparam e[2] ~ normal(mu, tau)": func(v []float64) float64 {
		return normal(v[0], 0, 3) + math.Ln2 - 2*v[1] + normal(v[2], v[0], v[1]) + normal(v[3], v[0], v[1])
	},
	pair: func(v []float64) float64 {
		rho := math.Exp(-1 / v[0])
		return -v[0] + normal(v[1], 0, 1) + normal(v[2], rho*v[1], math.Sqrt(1-rho*rho))
	},
}

func TestFreeDensityIsThePriorTimesTheJacobian(t *testing.T) {
	for params, logPrior := range densities {
		s := spaceOf(t, params)
		theta := func(x []float64) []float64 { return must(s.Theta(x)) }
		rapid.Check(t, func(r *rapid.T) {
			x := point(r, s.Dim)
			volume := logVolume(theta, x)
			if got, want := must(prior.Posterior{Space: s, Likelihood: waves{}}.LogDensity(x, nil)), logPrior(theta(x))+volume; !(math.Abs(got-want) < 1e-6) {
				r.Fatalf("%s\nhas the log density %g, want %g", params, got, want)
			}
			if got, _ := mat.LogDet(mat.NewDense(s.Dim, s.Dim, must(s.Jacobian(x)))); !(math.Abs(got-volume) < 1e-6) {
				r.Fatalf("%s\nhas the log Jacobian %g, want %g", params, got, volume)
			}
		})
	}
}

// measured is the log-likelihood of seeing 2 for each entry of θ but the first, with the standard deviation 0.1.
type measured struct{}

func (measured) Cost() float64 { return 0 }

func (measured) LogDensity(theta, grad []float64) (sum float64, err error) {
	clear(grad)
	for i, v := range theta[1:] {
		if sum += normal(2, v, 0.1); grad != nil {
			grad[i+1] = 100 * (2 - v)
		}
	}
	return sum, nil
}

// With a normal likelihood, the centred coordinates are standard normals that are independent of the
// hyperparameter, and it follows its marginal posterior.
func TestCentringSeparatesAFunctionFromItsHyperparameters(t *testing.T) {
	s, _, err := spaceOf(t, pair).Centred(measured{}, 100, []float64{0.3, 1, -1})
	if s == nil || err != nil {
		t.Fatalf("there is no centred space: %v", err)
	}
	p := prior.Posterior{Space: s, Likelihood: measured{}}
	rapid.Check(t, func(r *rapid.T) {
		x, grad := point(r, 3), make([]float64, 3)
		marginal := func(logLength float64) float64 {
			rho := math.Exp(-math.Exp(-logLength))
			return logLength - math.Exp(logLength) + normal(2, 0, math.Sqrt(1.01)) + normal(2, 2*rho/1.01, math.Sqrt(1.01-rho*rho/1.01))
		}
		got := append([]float64{must(p.LogDensity(x, grad))}, grad...)
		want := []float64{marginal(x[0]) + normal(x[1], 0, 1) + normal(x[2], 0, 1), fd.Derivative(marginal, x[0], &fd.Settings{Formula: fd.Central}), -x[1], -x[2]}
		if !floats.EqualApprox(got, want, 1e-5) {
			r.Fatalf("the log density and its gradient are %v, want %v", got, want)
		}
	})
}

// The density of lkj(3, eta) in the three correlations is in proportion to det^(eta − 1).
func TestCorrelationsFollowTheirLaw(t *testing.T) {
	s := spaceOf(t, "param c ~ lkj(3, 2.5)")
	matrix := func(x []float64) []float64 { return must(s.Over(x, s.Model.Params[0].Value))[0] }
	constant := func(x []float64) float64 {
		logDet, _ := mat.LogDet(mat.NewDense(3, 3, matrix(x)))
		volume := logVolume(func(x []float64) []float64 { c := matrix(x); return []float64{c[1], c[2], c[5]} }, x)
		return must(prior.Posterior{Space: s, Likelihood: waves{}}.LogDensity(x, nil)) - volume - 1.5*logDet
	}
	if a, b := constant([]float64{0, 0, 0}), constant([]float64{1.2, -0.7, 1.9}); !(math.Abs(a-b) < 1e-6) {
		t.Errorf("the normalising constant is %g at one point and %g at another", a, b)
	}
}

func TestGradientsMatchDifferences(t *testing.T) {
	models := []string{
		"param c ~ lkj(3, 2)",
		"axis t = interval(0, 1, points = 9)\nparam r ~ uniform(0.1, 1)\nparam s ~ halfnormal(1)\nparam f ~ matern(t, smoothness = 1.5, length = r, sd = s)",
	}
	for params := range densities {
		models = append(models, params)
	}
	for _, params := range models {
		p := prior.Posterior{Space: spaceOf(t, params), Likelihood: waves{1}}
		for _, x := range must(p.Starts(1, 4)) {
			got := make([]float64, p.Dim)
			must(p.LogDensity(x, got))
			want := fd.Gradient(nil, func(x []float64) float64 { return must(p.LogDensity(x, nil)) }, x, &fd.Settings{Formula: fd.Central})
			if !floats.EqualApprox(got, want, 1e-5) {
				t.Errorf("%s\nhas the gradient %v, want %v", params, got, want)
			}
		}
	}
}

func TestABoundMayBeAParameter(t *testing.T) {
	s := spaceOf(t, "param top ~ exponential(1)\nparam a ~ uniform(-1, top)")
	confined := prior.Confined{Space: s, Likelihood: waves{}}
	if got := []float64{must(confined.LogDensity([]float64{2, 1}, nil)), must(confined.LogDensity([]float64{1, 2}, nil))}; !slices.Equal(got, []float64{0, math.Inf(-1)}) {
		t.Errorf("the likelihood is %v within and beyond the bound", got)
	}
}
