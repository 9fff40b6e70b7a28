package simulate_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/plan/plantest"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

const growthModel = `param theta ~ flat()
unit by id {
  input time[]
  input dose
  latent level ~ normal(0, 2)
  observe y ~ normal(level + theta * time + dose, 0.5)
}
`

// dataSet draws the layout at θ = 3, with the inputs that the model's data statement sets.
func dataSet(t *testing.T, model *plan.Model, layout simulate.Layout) *data.Set {
	t.Helper()
	layout.Inputs = map[string]*ir.Setting{}
	if model.Data != nil {
		for _, s := range model.Data.At {
			layout.Inputs[s.Name] = s
		}
	}
	d, err := layout.Design(model, 1, false)
	if err == nil {
		d, err = simulate.Observe(t.Context(), &work.Pool{Threads: 2}, d, []float64{3}, 1)
	}
	if err != nil {
		t.Fatal(err)
	}
	return d.Set
}

func TestSimulatedUnitsFollowTheModel(t *testing.T) {
	const units = 20_000
	model := plantest.Model(t, growthModel+"data simulate(units = 1) at theta = 3, time = [0, 2], dose ~ normal(10, 1)")
	set := dataSet(t, model, simulate.Layout{Units: units})
	var first, second []float64
	for u := range units {
		y, dose := set.Observed[0][0][2*u:], set.Inputs[1][0][2*u:]
		if dose[0] != dose[1] {
			t.Fatalf("unit %d has two doses", u)
		}
		first, second = append(first, y[0]), append(second, y[1])
	}
	got := []float64{stat.Mean(first, nil), stat.Mean(second, nil), stat.Variance(first, nil), stat.Covariance(first, second, nil)}
	for i, want := range []float64{10, 16, 5.25, 5} {
		if standardError := []float64{0.016, 0.053}[i/2]; math.Abs(got[i]-want) > 4*standardError {
			t.Errorf("moment %d is %v, want %v", i, got[i], want)
		}
	}
}

func TestADesignIsCycledWithItsGaps(t *testing.T) {
	model := plantest.Model(t, growthModel)
	schema, err := model.Schema()
	if err != nil {
		t.Fatal(err)
	}
	base, err := data.Read("design.csv", strings.NewReader("id,time,dose,y\na,0,100,1\na,1,100,NA\nb,5,200,1\n"), schema)
	if err != nil {
		t.Fatal(err)
	}
	set := dataSet(t, model, simulate.Layout{Base: base, Units: 3})
	if !slices.Equal(set.Start, []int{0, 2, 3, 5}) || !slices.Equal(set.Inputs[0][0], []float64{0, 1, 5, 0, 1}) {
		t.Fatalf("the units start at %v, with times %v", set.Start, set.Inputs[0][0])
	}
	y := set.Observed[0][0]
	for row, want := range []float64{100, math.NaN(), 215, 100, math.NaN()} {
		if math.IsNaN(y[row]) != math.IsNaN(want) || math.Abs(y[row]-want) > 10 {
			t.Errorf("row %d is %v, want about %v", row, y[row], want)
		}
	}
	if y[0] == y[3] {
		t.Error("two copies of a unit share their draws")
	}
}
