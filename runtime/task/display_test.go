package task_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

func displayed(t *testing.T, source, table string) *result.Posterior {
	t.Helper()
	model, err := hbm.Parse("display.hbm", []byte(source), hbm.Config{})
	if err != nil {
		t.Fatal(err)
	}
	options := hbm.Options{Out: t.TempDir()}
	if table != "" {
		options.DataReader = strings.NewReader(table)
	}
	run, err := model.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return run.Results[0].(*result.Posterior)
}

// With a flat prior the slope's posterior is N(2, 1/Σx²), so a new value is N(2x, 1 + x²/Σx²).
func TestPredictiveIntervalsMatchTheClosedForm(t *testing.T) {
	table, squares := "id,x,y\na,1.5,NA\n", 0.0
	for row, x := range []float64{3, 1, 2, 0.5, 4} {
		table, squares = table+fmt.Sprintf("%c,%g,%g\n", "aaabb"[row], x, 2*x), squares+x*x
	}
	r := displayed(t, "param slope ~ uniform(-50, 50)\nunit by id {\n input x[]\n observe y ~ normal(slope * x, 1)\n}\n", table)
	if got := fmt.Sprint(r.Series[0].Unit, r.Series[0].X, r.Series[0].Data, r.Series[1].X); got != "id a[1 2 3] [2 4 6] [0.5 4]" {
		t.Fatalf("the series are %s", got)
	}
	for _, s := range r.Series {
		for i, x := range s.X {
			// The standard error of a 2.5% quantile of 1,000 draws is 0.085 standard deviations.
			sd := math.Sqrt(1 + x*x/squares)
			if math.Abs(s.Lower[i]-(2*x-1.96*sd)) > 0.3*sd || math.Abs(s.Upper[i]-(2*x+1.96*sd)) > 0.3*sd {
				t.Errorf("at %g the interval is %.2f to %.2f, not %g ± %.2f", x, s.Lower[i], s.Upper[i], 2*x, 1.96*sd)
			}
		}
	}
}

func TestImagesBelongToTheirLatents(t *testing.T) {
	r := displayed(t, `
param shift ~ normal(0, 10)
axis t = interval(0, 1, points = 5)
axis s = interval(1, 3, points = 3)
unit {
  latent f ~ brownian(t)
  let image = f * s
  observe y ~ normal(shift + image[t = 1, s = 2], 1)
}
report twice = 2 * shift
data simulate(units = 400) at shift = 3
`, "")
	latent, image := r.Fields[0], r.Fields[1]
	for i, f := range latent.Draws[0] {
		for k, s := range image.Grids[1] {
			if got := image.Draws[0][3*i+k]; math.Abs(got-f*s) > 1e-12 {
				t.Errorf("the image of %g at s = %g is %g", f, s, got)
			}
		}
	}
	if mean, variance := stat.MeanVariance(r.Marginals[0].Predicted, nil); math.Abs(mean-float64(r.Summary["shift"].Mean)) > 0.06 || math.Abs(variance-5) > 0.2 {
		t.Errorf("the predictions have mean %g and variance %g", mean, variance)
	}
	if got := r.Truth["twice"]; len(got) != 1 || got[0] != 6 {
		t.Errorf("the truth of the report is %v", got)
	}
}
