package dist_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

type reference interface {
	LogProb(x float64) float64
	CDF(x float64) float64
}

// conditioned is a law given from < X ≤ to.
type conditioned struct {
	reference
	from, to float64
}

func (c conditioned) mass() float64 { return c.reference.CDF(c.to) - c.reference.CDF(c.from) }

func (c conditioned) LogProb(x float64) float64 { return c.reference.LogProb(x) - math.Log(c.mass()) }

func (c conditioned) CDF(x float64) float64 {
	return max(0, c.reference.CDF(x)-c.reference.CDF(c.from)) / c.mass()
}

// The laws are taken at a = 0.7 and b = 2.5.
var (
	inf        = math.Inf(1)
	references = map[string]reference{
		"normal(a, b)":           distuv.Normal{Mu: 0.7, Sigma: 2.5},
		"lognormal(b, a)":        distuv.LogNormal{Mu: 2.5, Sigma: 0.7},
		"uniform(a, b)":          distuv.Uniform{Min: 0.7, Max: 2.5},
		"halfnormal(b)":          conditioned{distuv.Normal{Sigma: 2.5}, 0, inf},
		"cauchy(a, b)":           distuv.StudentsT{Mu: 0.7, Sigma: 2.5, Nu: 1},
		"halfcauchy(b)":          conditioned{distuv.StudentsT{Sigma: 2.5, Nu: 1}, 0, inf},
		"student_t(4 * b, a, b)": distuv.StudentsT{Mu: 0.7, Sigma: 2.5, Nu: 10},
		"laplace(a, b)":          distuv.Laplace{Mu: 0.7, Scale: 2.5},
		"exponential(b)":         distuv.Exponential{Rate: 2.5},
		"gamma(a, b)":            distuv.Gamma{Alpha: 0.7, Beta: 2.5},
		"gamma(20 * b, a)":       distuv.Gamma{Alpha: 50, Beta: 0.7},
		"beta(a, b)":             distuv.Beta{Alpha: 0.7, Beta: 2.5},
		"bernoulli(a)":           distuv.Bernoulli{P: 0.7},
		"bernoulli(logistic(a))": distuv.Bernoulli{P: 1 / (1 + math.Exp(-0.7))},
		"binomial(12, a)":        distuv.Binomial{N: 12, P: 0.7},
		"binomial(900, a)":       distuv.Binomial{N: 900, P: 0.7},
		"poisson(b)":             distuv.Poisson{Lambda: 2.5},
		"poisson(400 * b)":       distuv.Poisson{Lambda: 1000},

		"truncate(normal(a, b), lower = 0)":            conditioned{distuv.Normal{Mu: 0.7, Sigma: 2.5}, 0, inf},
		"truncate(normal(a, b), upper = -a)":           conditioned{distuv.Normal{Mu: 0.7, Sigma: 2.5}, -inf, -0.7},
		"truncate(normal(0, b), lower = a, upper = b)": conditioned{distuv.Normal{Sigma: 2.5}, 0.7, 2.5},
		"truncate(gamma(b, a), lower = -1, upper = 4)": conditioned{distuv.Gamma{Alpha: 2.5, Beta: 0.7}, 0, 4},
		"truncate(poisson(b), lower = 1, upper = 9)":   conditioned{distuv.Poisson{Lambda: 2.5}, 0, 9},
		"truncate(flat(), lower = a, upper = b)":       distuv.Uniform{Min: 0.7, Max: 2.5},
	}
)

// subject is a law of the parameters a and b.
type subject struct {
	*ir.Law
	t  *testing.T
	g  *ir.Graph
	at ir.Values
}

func newSubject(t *testing.T, call string) subject {
	law, model := libtest.Law(t, "param a ~ flat()\nparam b ~ flat()", call)
	return subject{law, t, model.Graph, ir.Values{model.Params[0].Value: {0.7}, model.Params[1].Value: {2.5}}}
}

func (s subject) value(n *ir.Node) []float64 { return libtest.Evaluate(s.t, n, s.at) }

func (s subject) drawAt(z *ir.Node) *ir.Node {
	draw := s.Draw(s.Shape)
	return ir.Substitution{ir.Leaves(ir.Noise, draw)[0]: z}.Of(draw)
}

func (s subject) near(what string, n *ir.Node, tolerance float64, want ...float64) {
	s.t.Helper()
	libtest.Near(s.t, what, s.value(n), tolerance, want...)
}

// smooth checks the first and second derivatives of the nodes.
func (s subject) smooth(nodes ...*ir.Node) {
	s.t.Helper()
	for i, n := range nodes {
		_, gradients := ir.Gradient(n, ir.Leaves(ir.Parameter, n)...)
		for _, out := range append(gradients, n) {
			if err := irtest.Check(out, s.at, 1e-5); err != nil {
				s.t.Errorf("node %d: %v", i, err)
			}
		}
	}
}

// checkMoments compares the stated moments with those of the draws, over a fine grid of z.
func (s subject) checkMoments(tolerance float64) {
	const points, reach = 8001, 9.0
	d, step := ir.NewDim("z", points, ir.Sample), 2*reach/(points-1)
	z := s.g.Tabulate(d, func(i int) float64 { return float64(i)*step - reach })
	weights, x := z.Square().Times(-0.5).Exp().Times(step/math.Sqrt(2*math.Pi)), s.drawAt(z)
	s.near("the mean", s.Mean, tolerance, s.value(ir.Contract(weights, x, d))...)
	s.near("the variance", s.Variance, tolerance, s.value(ir.Contract(weights, x.Sub(s.Mean).Square(), d))...)
}

func TestLawsOfNumbers(t *testing.T) {
	for call, want := range references {
		t.Run(call, func(t *testing.T) {
			s := newSubject(t, call)
			for _, z := range []float64{-2.5, -0.4, 0.1, 1.7} {
				p, x := distuv.UnitNormal.CDF(z), s.value(s.drawAt(s.g.Number(z)))[0]
				if s.Discrete && !(want.CDF(x-1) < p && p <= want.CDF(x)) || !s.Discrete && math.Abs(want.CDF(x)-p) > 1e-12 {
					t.Errorf("the draw at z = %g is %g, which has the probability %g, not %g", z, x, want.CDF(x), p)
				}
				at := s.g.Number(x)
				s.near("the quantile", s.Quantile(s.g.Number(p)), 1e-12, x)
				s.near("the log density", s.LogDensity(at), 1e-11, want.LogProb(x))
				s.near("the CDF", s.LogCDF(at).Exp(), 1e-11, want.CDF(x))
				s.near("the survival function", s.LogSurvival(at).Exp(), 1e-11, 1-want.CDF(x))
			}
			if s.Mean != nil && s.Discrete {
				s.checkMoments(2e-3)
			} else if s.Mean != nil {
				s.checkMoments(1e-9)
			}
		})
	}
}

func TestDerivatives(t *testing.T) {
	for call := range references {
		t.Run(call, func(t *testing.T) {
			s := newSubject(t, call)
			x := s.g.Number(s.value(s.drawAt(s.g.Number(-0.6)))[0])
			s.smooth(s.LogDensity(x), s.LogCDF(x), s.LogSurvival(x))
			if !s.Discrete {
				z := s.g.Leaf(ir.Parameter, "z")
				for _, at := range []float64{-2, 0.3} {
					s.at[z] = []float64{at}
					s.smooth(s.drawAt(z))
				}
			}
		})
	}
}

func TestDrawsKeepTheirDigitsInTheTails(t *testing.T) {
	const far = 8.5
	want := math.Log(distuv.UnitNormal.CDF(-far))
	for _, call := range []string{
		"normal(a, b)", "lognormal(a, b)", "halfnormal(b)", "cauchy(a, b)", "halfcauchy(b)", "student_t(b, a, 1)",
		"laplace(a, b)", "exponential(b)", "gamma(a, b)",
	} {
		s := newSubject(t, call)
		s.near(call+" below", s.LogCDF(s.drawAt(s.g.Number(-far))), 1e-12, want)
		s.near(call+" above", s.LogSurvival(s.drawAt(s.g.Number(far))), 1e-12, want)
	}
	// So far out, the excess over the limit is exponential.
	s := newSubject(t, "truncate(normal(-1000, 1), lower = 0)")
	s.near("the median excess", s.drawAt(s.g.Number(0)).Times(1000), 1e-5, math.Ln2)
}

func TestDensitiesAtTheEdges(t *testing.T) {
	for _, c := range []struct {
		call    string
		x, want float64
	}{
		{"binomial(5, a - 0.7)", 0, 0},
		{"binomial(5, a + 0.3)", 5, 0},
		{"bernoulli(a - 0.7)", 0, 0},
		{"poisson(a - 0.7)", 0, 0},
		{"gamma(1, b)", 0, math.Log(2.5)},
		{"bernoulli(logistic(1000 * a))", 0, -700},
		{"bernoulli(logistic(-1000 * b))", 1, -2500},
		{"censored(normal(a, 1), lower = -999.3)", -999.3, -500007.8266948122},
		{"censored(exponential(b), upper = 2)", 2, -5},
		{"censored(exponential(b), upper = 2)", 1, math.Log(2.5) - 2.5},
		{"censored(poisson(b), upper = 1)", 1, math.Log(-math.Expm1(-2.5))},
		{"censored(normal(a, 1), lower = 0)", -1, -inf},
		{"binomial(5, a)", 6, -inf},
		{"poisson(a)", 0.5, -inf},
		{"lognormal(a, 1)", 0, -inf},
		{"lognormal(a, 1)", -1, -inf},
		{"beta(a, b)", 1.5, -inf},
	} {
		s := newSubject(t, c.call)
		density := s.LogDensity(s.g.Number(c.x))
		s.near(c.call, density, 1e-13, c.want)
		if _, slope := ir.Gradient(density, ir.Leaves(ir.Parameter, density)...); c.want > -inf {
			s.near("the slope of "+c.call+" times 0", slope[0].Sub(slope[0]), 0, 0)
		}
	}
}

func TestCensoredMoments(t *testing.T) {
	for _, limits := range []string{"lower = 0", "upper = -b", "lower = -1, upper = b", "lower = 3 * b"} {
		s := newSubject(t, "censored(normal(a, b), "+limits+")")
		s.checkMoments(1e-5)
		s.smooth(s.Mean, s.Variance)
	}
}

func TestAnSDOfZeroHasDrawsButNoDensity(t *testing.T) {
	s := newSubject(t, "normal(b, a - 0.7)")
	s.near("the draw", s.drawAt(s.g.Number(1)), 0, 2.5)
	s.near("the variance", s.Variance, 0, 0)
	if got := s.value(s.LogDensity(s.g.Number(1)))[0]; !math.IsNaN(got) {
		t.Errorf("the density is %g", got)
	}
}

func TestRefusals(t *testing.T) {
	for call, words := range map[string]string{
		"normal(0, -1)":             "the sd of normal must be positive",
		"normal([1, 2], [1, 2, 3])": "shapes disagree",
		"uniform(1, 1)":             "a < b",
		"gamma(0, 1)":               "the shape of gamma",
		"binomial(2.5, 0.5)":        "whole number",
		"bernoulli(2)":              "from 0 to 1",
		"poisson(-1)":               "not be negative",
		"truncate(normal(0, 1))":    "give a limit",
		"truncate(normal(0, 1), lower = 1, upper = 0)":  "below the upper",
		"truncate(uniform(0, 1), lower = 2)":            "no probability",
		"censored(mvnormal(0, identity(2)), lower = 0)": "cannot take limits",
		"mvnormal([0, 0, 0], identity(2))":              "shapes disagree",
		"mvnormal(0, [[1, 2], [2, 1]])":                 "positive definite",
		"lkj(3, 0)":                                     "the eta of lkj",
	} {
		libtest.Refuses(t, "unit {\n observe y ~ "+call+"\n}\n", nil, words)
	}
}
