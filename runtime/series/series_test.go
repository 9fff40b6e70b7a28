package series_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"testing"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

const (
	length = 200
	header = `param a ~ uniform(0.05, 3)
param b ~ uniform(0.05, 3)
axis t = interval(0, 199, points = 200)
unit by id {
  input day[]
`
)

// law gives the covariance of two observations by their days and rows, from the textbook.
type law struct {
	body string
	// irregular says that days lie between grid points, in no order, and differ between units.
	irregular bool
	cov       func(a, b, s, t float64, same bool) float64
}

// interpolated returns the covariance of a process that is linear between whole days.
func interpolated(s, t float64, cov func(s, t float64) float64) (total float64) {
	for _, i := range []float64{math.Floor(s), math.Floor(s) + 1} {
		for _, j := range []float64{math.Floor(t), math.Floor(t) + 1} {
			total += (1 - math.Abs(s-i)) * (1 - math.Abs(t-j)) * cov(i, j)
		}
	}
	return total
}

func when(condition bool, value float64) float64 {
	if condition {
		return value
	}
	return 0
}

var laws = map[string]law{
	"a process with no noise": {
		"latent h ~ ornstein_uhlenbeck(t, a, b)\nobserve y = h[t = day]", false,
		func(a, b, s, t float64, _ bool) float64 { return b * b * math.Exp(-a*math.Abs(s-t)) },
	},
	"a moving average": {
		"latent e[201] ~ normal(0, b)\nobserve y = (e[2:201] + a / 4 * e[1:200])[day + 1]", false,
		func(a, b, s, t float64, same bool) float64 {
			return b * b * (when(same, 1+a*a/16) + when(math.Abs(s-t) == 1, a/4))
		},
	},
	"a bridge": {
		"latent w ~ brownian_bridge(t)\nobserve y ~ normal(a * w[t = day], b)", true,
		func(a, b, s, t float64, same bool) float64 {
			return a*a*interpolated(s, t, func(s, t float64) float64 { return min(s, t) - s*t/199 }) + when(same, b*b)
		},
	},
	"two processes and a line": {
		"latent c[2] ~ normal(0, 2)\nlatent w ~ brownian(t)\nlatent h ~ ornstein_uhlenbeck(t, a)\n" +
			"observe y ~ normal((w / 5 + h)[t = day] + c[1] + c[2] * day / 100, b)", true,
		func(a, b, s, t float64, same bool) float64 {
			both := func(s, t float64) float64 { return min(s, t)/25 + math.Exp(-a*math.Abs(s-t)) }
			return interpolated(s, t, both) + 4 + 4*s*t/1e4 + when(same, b*b)
		},
	},
	"a sum of steps with no noise": {
		"latent e[201] ~ normal(0, b)\nobserve y = cumsum(e[2:201] + a / 4 * e[1:200])[day + 1]", false,
		func(a, b, s, t float64, same bool) float64 {
			c := a / 4
			return b * b * (c*c + min(s, t)*(1+c)*(1+c) + 1 + when(!same, c))
		},
	},
	"a sum of tiny steps that share a drift": {
		"latent c ~ normal(0, 1e-9)\nlatent e[200] ~ normal(0, 1e-8)\nobserve y ~ normal(1e8 * cumsum(c + a * e)[day + 1], b)", false,
		func(a, b, s, t float64, same bool) float64 {
			return 0.01*(s+1)*(t+1) + a*a*(min(s, t)+1) + when(same, b*b)
		},
	},
	"a sum of sums of huge steps": {
		"latent e[200] ~ normal(0, 1e7 * a)\nobserve y ~ normal(cumsum(cumsum(e))[day + 1] / 1e8, b)", false,
		func(a, b, s, t float64, same bool) (total float64) {
			for k := 0.0; k <= min(s, t); k++ {
				total += (s - k + 1) * (t - k + 1)
			}
			return a*a*total/100 + when(same, b*b)
		},
	},
	"an exponential Matérn field": {
		"latent h ~ matern(t, smoothness = 0.5, length = 3 * a, sd = b)\nobserve y ~ normal(h[t = day], 0.2)", true,
		func(a, b, s, t float64, same bool) float64 {
			return b*b*interpolated(s, t, func(s, t float64) float64 { return math.Exp(-math.Abs(s-t) / (3 * a)) }) + when(same, 0.04)
		},
	},
	"a linear diffusion from a random start": {
		"latent s ~ normal(0, 2)\nfn drift(x, y) = -a / 5 * y\nfn spread(x, y) = b\nlatent h ~ sde(t, drift, spread, initial = s)\n" +
			"observe y ~ normal(h[t = day], 0.3)", true,
		func(a, b, s, t float64, same bool) float64 {
			// A step of Heun's method multiplies the state by decay, and the noise by gain.
			rate := a / 5
			decay, gain := 1-rate+rate*rate/2, b*(1-rate/2)
			cov := func(s, t float64) float64 {
				kept := math.Pow(decay, 2*min(s, t))
				return math.Pow(decay, math.Abs(s-t)) * (4*kept + gain*gain*(1-kept)/(1-decay*decay))
			}
			return interpolated(s, t, cov) + when(same, 0.09)
		},
	},
	"many values in a cell": {
		"latent h ~ ornstein_uhlenbeck(t, 0.5, a)\nobserve y ~ normal(h[t = day / 20], b)", true,
		func(a, b, s, t float64, same bool) float64 {
			return a*a*interpolated(s/20, t/20, func(s, t float64) float64 { return math.Exp(-0.5 * math.Abs(s-t)) }) + when(same, b*b)
		},
	},
}

func (l law) normal(a, b float64, days []float64, source rand.Source) *distmv.Normal {
	cov := mat.NewSymDense(len(days), nil)
	for i, s := range days {
		for j, t := range days[:i+1] {
			cov.SetSym(i, j, l.cov(a, b, s, t, i == j))
		}
	}
	normal, _ := distmv.NewNormal(make([]float64, len(days)), cov, source)
	return normal
}

// simulate returns a table with a tenth of the values missing, and its log-likelihood.
func (l law) simulate(units int) (string, func(a, b float64) float64) {
	source := rand.NewPCG(1, 2)
	random, table := rand.New(source), []string{"id,day,y"}
	days, values := make([][]float64, units), make([][]float64, units)
	for unit := range units {
		for row := range length {
			day := float64(row)
			if l.irregular {
				day = 199 * random.Float64()
			}
			if random.IntN(10) == 0 {
				table = append(table, fmt.Sprintf("%d,%v,NA", unit, day))
			} else {
				days[unit] = append(days[unit], day)
			}
		}
		values[unit] = l.normal(1, 0.7, days[unit], source).Rand(nil)
		for i, y := range values[unit] {
			table = append(table, fmt.Sprintf("%d,%v,%v", unit, days[unit][i], y))
		}
	}
	return strings.Join(table, "\n"), func(a, b float64) (total float64) {
		for unit := range units {
			total += l.normal(a, b, days[unit], nil).LogProb(values[unit])
		}
		return total
	}
}

func (l law) checkMaximum(t *testing.T, rounding float64) {
	t.Helper()
	model, err := hbm.Parse("model.hbm", []byte(header+l.body+"\n}\n"), hbm.Config{})
	if err != nil {
		t.Fatal(err)
	}
	table, logLik := l.simulate(5)
	plan, err := model.Plan(hbm.Options{Data: "data.csv", DataReader: strings.NewReader(table)})
	if err != nil || !strings.Contains(fmt.Sprint(plan.Steps), "sparse elimination") {
		t.Fatalf("the plan is %v, with the error %v", plan, err)
	}
	out, err := model.Run(t.Context(), hbm.Options{Data: "data.csv", DataReader: strings.NewReader(table)})
	if err != nil {
		t.Fatal(err)
	}
	fit := out.Results[0].(*result.Posterior)
	a, b := float64(fit.Estimate["a"]), float64(fit.Estimate["b"])
	if want := logLik(a, b); math.Abs(float64(fit.LogLik)-want) > rounding {
		t.Errorf("the log-likelihood is %v, want %v", fit.LogLik, want)
	}
	// A hundredth of a standard deviation either way changes it by 0.02 times the distance from the maximum.
	da, db := float64(fit.Summary["a"].SD)/100, float64(fit.Summary["b"].SD)/100
	for _, change := range []float64{logLik(a+da, b) - logLik(a-da, b), logLik(a, b+db) - logLik(a, b-db)} {
		if math.Abs(change) > 1e-4 {
			t.Errorf("the estimate (%v, %v) is %.2g standard deviations from the maximum", a, b, change/0.02)
		}
	}
}

func TestTheMaximumIsThatOfTheDenseLikelihood(t *testing.T) {
	for name, l := range laws {
		t.Run(name, func(t *testing.T) { l.checkMaximum(t, 1e-8) })
	}
}

var integratedWalk = law{
	"latent w ~ brownian(t)\nobserve y ~ normal(a / 100 * cumint(w, t)[t = day], b)", true,
	func(a, b, s, t float64, same bool) float64 {
		// Step k enters the trapezoids up to day s with the weight s − k + ½.
		integral := func(s, t float64) float64 {
			m := min(s, t)
			return m*m*max(s, t)/2 - m*m*m/6 - m/12
		}
		return a*a/1e4*interpolated(s, t, integral) + when(same, b*b)
	},
}

// Rounding grows as the square of the product of the lengths.
func TestASumOfAChainKeepsToItsBoundOnRounding(t *testing.T) {
	const nesting = length * length
	integratedWalk.checkMaximum(t, 0x1p-53*nesting*nesting)
}

func TestWhatIsNotSparseStaysDense(t *testing.T) {
	for _, body := range []string{
		"latent w ~ brownian(t)\nobserve y ~ normal(a * smooth(w, t, width = 20)[t = day], b)",
		"latent w ~ brownian(t)\nobserve y ~ normal(a * cumint(cumint(cumint(w, t), t), t)[t = day], b)",
		"latent w ~ brownian(t)\nobserve y ~ normal(w[t = day * a / 3], b)",
		"latent w ~ brownian(t)\nobserve y ~ normal(a * (w[t = day] + w[t = 199 - day]), b)",
	} {
		model, err := hbm.Parse("model.hbm", []byte(header+body+"\n}\ndata simulate(units = 5) at a = 1, b = 1, day = linspace(0, 199, 200)"), hbm.Config{})
		if err != nil {
			t.Fatal(err)
		}
		if plan, err := model.Plan(hbm.Options{}); err != nil || strings.Contains(fmt.Sprint(plan.Steps), "sparse") {
			t.Errorf("for %q the plan is %v, with the error %v", body, plan, err)
		}
	}
}
