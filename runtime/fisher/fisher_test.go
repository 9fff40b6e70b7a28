package fisher_test

import (
	"fmt"
	"math"
	"reflect"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
)

func try(tb testing.TB, source string, options hbm.Options) (*result.Run, error) {
	tb.Helper()
	model, err := hbm.Parse("model.hbm", []byte(source), hbm.Config{})
	if err != nil {
		tb.Fatal(err)
	}
	return model.Run(tb.Context(), options)
}

func run(tb testing.TB, source string, options hbm.Options) *result.Fisher {
	tb.Helper()
	out, err := try(tb, source, options)
	if err != nil {
		tb.Fatal(err)
	}
	return out.Results[0].(*result.Fisher)
}

// agrees checks a matrix, row by row: it is within four of its errors, and those meet the accuracy rule.
func agrees(t *testing.T, what string, got, errs result.Matrix, want ...float64) {
	t.Helper()
	n := len(got)
	if n*n != len(want) {
		t.Fatalf("%s is %v, want %v", what, got, want)
	}
	for at, w := range want {
		i, j := at/n, at%n
		value, err, scale := float64(got[i][j]), float64(errs[i][j]), math.Sqrt(want[i*n+i]*want[j*n+j])
		if !(math.Abs(value-w) <= 4*err+1e-4*scale) || err > 0.011*scale {
			t.Errorf("%s[%d][%d] is %g ± %g, want %g", what, i, j, value, err, w)
		}
	}
}

func squareIntegral(p int, noise float64, thetas string) string {
	return fmt.Sprintf(`
param theta ~ uniform(0, 100)
axis t = interval(0, 1, points = 100)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(project(cumint((f - theta)^2, t), legendre(t, %d)), %g)
}
run fisher at theta = %s`, p, noise, thetas)
}

// The reference values come from inverting the characteristic function.
func TestSquareIntegral(t *testing.T) {
	for _, c := range []struct {
		p     int
		noise float64
		want  []float64
	}{{1, 1, []float64{0.2447554, 2.185122, 4.984845}}, {3, 0.1, []float64{3.487305, 8.57996, 20.72637}}} {
		for i, point := range run(t, squareIntegral(c.p, c.noise, "[0.5, 2, 40]"), hbm.Options{}).Points {
			agrees(t, fmt.Sprint("I for p = ", c.p, " at ", point.At), point.Exact, point.ExactError, c.want[i])
		}
	}
}

func TestErrorsAreHonest(t *testing.T) {
	const seeds, want = 20, 2.35598
	within := 0
	for seed := range uint64(seeds) {
		point := run(t, squareIntegral(3, 1, "2"), hbm.Options{Seed: &seed}).Points[0]
		if math.Abs(float64(point.Exact[0][0])-want) <= 2*float64(point.ExactError[0][0]) {
			within++
		}
		if point.ExactLower[0][0] > want+4*point.ExactLowerError[0][0] {
			t.Errorf("seed %d: the lower bound is %g ± %g", seed, point.ExactLower[0][0], point.ExactLowerError[0][0])
		}
	}
	if within < seeds-3 {
		t.Errorf("%d of %d results lie within two errors", within, seeds)
	}
}

const randomIntercept = `
param a ~ normal(0, 10)
param s ~ halfnormal(3)
unit {
  latent u ~ normal(0, s)
  observe y ~ bernoulli(logistic(a + u + linspace(-1, 1, 8)))
}
run fisher at a = 0.3, s = 1.5`

// unequalRows returns data in which half the units have one row, and the rest three.
func unequalRows(units int) string {
	text := "id,x\n"
	for id := range units {
		text += strings.Repeat(fmt.Sprint(id, ",1\n"), 1+2*(id%2))
	}
	return text
}

func TestKnownInformations(t *testing.T) {
	const one, two = "param a ~ normal(0, 10)\n", "param a ~ normal(0, 10)\nparam b ~ halfnormal(10)\n"
	for name, c := range map[string]struct {
		model, data string
		want        []float64
	}{
		"linear and normal": {one + "unit {\nlatent u ~ normal(a, 1)\nobserve x ~ normal(u, 1)\n}\nrun fisher at a = 1", "", []float64{0.5}},
		"binomial":          {one + "unit { observe k ~ binomial(25, a) }\nrun fisher at a = 0.3", "", []float64{25 / 0.21}},
		"Laplace":           {two + "unit { observe x ~ laplace(a, b) }\nrun fisher at a = 1, b = 2", "", []float64{0.25, 0, 0, 0.25}},
		// E[z²·exp(a·z)] = (1 + a²)·exp(a²/2)
		"Poisson with a random input": {one + "unit {\ninput z\nobserve k ~ poisson(exp(3 + a * z))\n}\nrun fisher at a = 0.2, z ~ normal(0, 1)", "", []float64{1.04 * math.Exp(3.02)}},
		// φ(a)²/(Φ(a)·Φ(−a))
		"a draw that jumps":    {one + "unit {\nlatent e ~ normal(0, 1)\nobserve x = where(e > a, 1, 0)\n}\nrun fisher at a = 0.5", "", []float64{0.58099}},
		"a mixture that jumps": {one + "unit {\nlatent e ~ normal(0, 1)\nobserve x ~ normal(where(e > a, 1, 0), 0.3)\n}\nrun fisher at a = 0.5", "", []float64{0.493095}},
		// Summed over the 256 outcomes.
		"binary outcomes given a latent": {randomIntercept, "", []float64{0.326516, -0.019192, -0.019192, 0.329256}},
		"a simulator":                    {two + "unit {\nlatent e ~ normal(0, 1)\nobserve x = exp(a + b * e)\n}\nrun fisher at a = 0, b = 0.25", "", []float64{16, 0, 0, 32}},
		// Each value that is present gives z²/0.04, and the three units have 2, 4 and 18 of z².
		"a simulator with inputs and gaps": {one + "unit {\ninput z\nlatent e[2] ~ normal(0, 0.2)\nobserve x = exp(a * z + e)\n}\nrun fisher at a = 0.1",
			"z,x.1,x.2\n1,1,1\n2,1,NA\n3,1,1\n", []float64{8 / 0.04}},
		"a simulator with a random input": {one + "unit {\ninput z\nlatent e ~ normal(0, 0.2)\nobserve x = exp(a * z + e)\n}\nrun fisher at a = 0.1, z ~ uniform(0, 3)", "", []float64{3 / 0.04}},
		// The logarithms of n rows are normal with a shared part, and give n/(0.04 + 0.09·n).
		"a latent and unequal rows": {one + "unit by id {\nlatent u ~ normal(a, 0.3)\nobserve x ~ lognormal(u, 0.2)\n}\nrun fisher at a = 0",
			unequalRows(300), []float64{(1/0.13 + 3/0.31) / 2}},
	} {
		t.Run(name, func(t *testing.T) {
			var options hbm.Options
			if c.data != "" {
				options.DataReader = strings.NewReader(c.data)
			}
			point := run(t, c.model, options).Points[0]
			agrees(t, "I", point.Exact, point.ExactError, c.want...)
		})
	}
}

func TestManyValuesGiveALowerBound(t *testing.T) {
	const want = 100 / 0.09 / 4
	point := run(t, "param a ~ normal(0, 10)\nunit {\nlatent e[100] ~ lognormal(0, 0.3)\nobserve x = a * e\n}\nrun fisher at a = 2", hbm.Options{}).Points[0]
	agrees(t, "the lower bound", point.ExactLower, point.ExactLowerError, want)
	if point.Exact != nil {
		t.Errorf("I is given as %v", point.Exact)
	}
}

func TestAMovingEdgeHasNoExactInformation(t *testing.T) {
	found := run(t, "param a ~ uniform(0, 10)\nunit { observe x ~ uniform(0, a) }\nrun fisher at a = 2", hbm.Options{})
	if point := found.Points[0]; point.Exact != nil || point.ExactLower[0][0] < 100*point.Godambe[0][0] {
		t.Errorf("I is %v and at least %v", point.Exact, point.ExactLower)
	}
	if verdict := strings.Join(report.FisherVerdict(found), " "); !strings.Contains(verdict, "at least 9") {
		t.Errorf("the verdict is %q", verdict)
	}
}

func TestInformationWithoutMoments(t *testing.T) {
	out, err := try(t, "param a ~ normal(0, 10)\nunit { observe x ~ cauchy(a, 2) }\nrun fisher at a = 1", hbm.Options{})
	if err != nil {
		t.Fatal(err)
	}
	point := out.Results[0].(*result.Fisher).Points[0]
	agrees(t, "I", point.Exact, point.ExactError, 0.125)
	if point.Godambe != nil || len(out.Warnings) == 0 {
		t.Errorf("G is %v, with the warnings %q", point.Godambe, out.Warnings)
	}
}

func TestTheErrorOfTheInputsIsCounted(t *testing.T) {
	point := run(t, "param a ~ normal(0, 10)\nunit {\ninput z\nobserve x ~ normal(a * z, 1)\n}\nrun fisher at a = 1, z ~ lognormal(0, 0.7)", hbm.Options{}).Points[0]
	agrees(t, "V", point.Surrogate, point.SurrogateError, math.Exp(2*0.49))
	if point.SurrogateError[0][0] == 0 || point.GodambeError[0][0] == 0 {
		t.Error("an error is 0")
	}
}

func TestThreadsChangeNothing(t *testing.T) {
	if a, b := run(t, randomIntercept, hbm.Options{Threads: 1}), run(t, randomIntercept, hbm.Options{Threads: 3}); !reflect.DeepEqual(a, b) {
		t.Errorf("one thread gives %v, and three %v", a, b)
	}
}

func BenchmarkSquareIntegral(b *testing.B) {
	for b.Loop() {
		run(b, squareIntegral(3, 1, "[0.5, 1, 2, 5]"), hbm.Options{})
	}
}

// The score of a lognormal value's surrogate is u/√(w − 1) + u² − 1, for the standardised value u and w = exp(s²).
func TestAScoreWithHeavyTails(t *testing.T) {
	const source = `param theta ~ normal(0, 1)
unit {
  latent e[9] ~ normal(0, 0.8)
  observe y = exp(theta + sum(e) / 3)
}
run fisher(exact = false) at theta = 0`
	w := math.Exp(0.64)
	want := 1/(w-1) + 2*(w+2) + w*w*w*w + 2*w*w*w + 3*w*w - 4
	for seed := range uint64(5) {
		point := run(t, source, hbm.Options{Seed: &seed}).Points[0]
		agrees(t, "J", point.ScoreVariance, point.ScoreVarianceError, want)
	}
}
