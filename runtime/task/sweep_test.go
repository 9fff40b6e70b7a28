package task_test

import (
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/runtime/result"
)

const resizable = `
const k = 2
const p = 2
param c[k] ~ normal(0, 1)
unit {
  observe x ~ normal(c, 0.5)
  observe y ~ normal(linspace(1, 2, p), 1)
}
data simulate(units = 5) at c = 0`

func TestEachPointOfASweepIsUnderItsOwnParameters(t *testing.T) {
	results := job{model: resizable, do: "fisher at k = [3, 2], p = [2, 3]"}.run(t).Results
	if len(results) != 2 {
		t.Fatalf("there are %d results, want one for each k", len(results))
	}
	for i, r := range results {
		r := r.(*result.Fisher)
		if len(r.Params) != 3-i || len(r.Points) != 2 || len(r.Points[1].Surrogate) != 3-i {
			t.Errorf("result %d has the parameters %v and %d points", i+1, r.Params, len(r.Points))
		}
	}
}

func TestASweepNamesTheValuesOfItsLongestPoint(t *testing.T) {
	r := job{model: resizable, do: "moments at p = [3, 2]"}.run(t).Results[0].(*result.Moments)
	if want := []string{"x[1]", "x[2]", "y[1]", "y[2]", "y[3]"}; !slices.Equal(r.Names, want) || len(r.Points) != 2 {
		t.Errorf("%d points have the names %v, want 2 with %v", len(r.Points), r.Names, want)
	}
}
