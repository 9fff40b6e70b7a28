package moments_test

import (
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/runtime/result"
)

// known is a model of one value, with its mean, its variance and their slopes at theta = 0.5.
type known struct {
	name, unit, method string
	want               [4]float64
}

func (k known) model(same string) string {
	return same + "param theta ~ uniform(0, 2)\nunit {\n" + k.unit + "\n}\n"
}

func knownModels() []known {
	tail, density := distuv.UnitNormal.Survival(0.5), distuv.UnitNormal.Prob(0.5)
	// cos(θ·z), for a standard normal z, has the mean m = exp(−θ²/2) and the variance (1 − m²)²/2.
	m := math.Exp(-0.125)
	cosine := [4]float64{m, (1-m*m)*(1-m*m)/2 + 0.01, -0.5 * m, (1 - m*m) * m * m}
	return []known{
		{"a square", "latent e ~ normal(theta, 1)\nobserve y ~ normal(e^2, 0.1)", "closed form", [4]float64{1.25, 3.01, 1, 4}},
		{"one normal", "latent e ~ normal(0, theta)\nobserve y ~ normal(cos(e), 0.1)", "quadrature", cosine},
		{"a factor", "latent e[9] ~ normal(0, 1)\nobserve y ~ normal(theta * sum(abs(e)), 0.1)", "one pass",
			[4]float64{4.5 * math.Sqrt(2/math.Pi), 2.25*(1-2/math.Pi) + 0.01, 9 * math.Sqrt(2/math.Pi), 9 * (1 - 2/math.Pi)}},
		{"nine normals", "latent e[9] ~ normal(0, theta)\nobserve y ~ normal(cos(sum(e) / 3), 0.1)", "at each parameter value", cosine},
		{"a jump", "latent e ~ normal(0, 1)\nobserve y ~ normal(where(e > theta, 1, 0), 0.1)", "with differences",
			[4]float64{tail, tail*(1-tail) + 0.01, -density, -density * (1 - 2*tail)}},
		{"nearly a jump", "latent e[9] ~ normal(0, 1)\nobserve y ~ normal(logistic((sum(e) / 3 - theta) * 5000), 0.1)", "with differences",
			[4]float64{tail, tail*(1-tail) + 0.01, -density, -density * (1 - 2*tail)}},
	}
}

func figures(p result.MomentsPoint) (values, errs [4]result.Number) {
	return [4]result.Number{p.Mean[0], p.Cov[0][0], p.DMean["theta"][0], p.DCov["theta"][0][0]},
		[4]result.Number{p.MeanError[0], p.CovError[0][0], p.DMeanError["theta"][0], p.DCovError["theta"][0][0]}
}

func TestEachMethodMatchesAClosedForm(t *testing.T) {
	for _, k := range knownModels() {
		t.Run(k.name, func(t *testing.T) {
			point := run[*result.Moments](t, k.model(plain), "moments at theta = 0.5", "", 1).Points[0]
			if !strings.Contains(point.Method, k.method) {
				t.Errorf("the method is %q, want %q", point.Method, k.method)
			}
			values, errs := figures(point)
			for i, want := range k.want {
				if miss := math.Abs(float64(values[i]) - want); !(miss <= 4*float64(errs[i])+0.002*math.Abs(want)) || errs[i] > 0.01*result.Number(max(math.Abs(want), 1)) {
					t.Errorf("figure %d is %g ± %g, want %g", i, values[i], errs[i], want)
				}
			}
		})
	}
}

func TestStatedErrorsAreHonest(t *testing.T) {
	const seeds = 40
	for _, k := range knownModels()[2:4] {
		for _, method := range []string{"mc", "qmc"} {
			squares := 0.0
			for seed := range uint64(seeds) {
				values, errs := figures(run[*result.Moments](t, k.model(plain), `moments(method = "`+method+`", draws = 2048) at theta = 0.5`, "", seed).Points[0])
				for i, want := range k.want {
					squares += math.Pow((float64(values[i])-want)/float64(errs[i]), 2) / (4 * seeds)
				}
			}
			if size := math.Sqrt(squares); size < 0.75 || size > 1.35 {
				t.Errorf("%s by %s: the misses are %.2f times their stated errors", k.name, method, size)
			}
		}
	}
}
