package task_test

import (
	"math"
	"os"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

// job is one run of a model, which is a file in the examples folder or else its own text.
type job struct {
	model, do string
	set       map[string]string
	// data is a file in testdata, or else the data's own text.
	data string
	seed uint64
}

func (j job) try(t *testing.T) (*result.Run, error) {
	t.Helper()
	name, source := "../../examples/inline.hbm", []byte(j.model)
	if strings.HasSuffix(j.model, ".hbm") {
		var err error
		if source, err = os.ReadFile("../../examples/" + j.model); err != nil {
			t.Fatal(err)
		}
	}
	config, options := hbm.Config{Set: j.set}, hbm.Options{Seed: new(j.seed + 1)}
	if j.do != "" {
		config.Do = []string{j.do}
	}
	if strings.HasSuffix(j.data, ".csv") {
		options.Data = "testdata/" + j.data
	} else if j.data != "" {
		options.DataReader = strings.NewReader(j.data)
	}
	model, err := hbm.Parse(name, source, config)
	if err != nil {
		t.Fatal(err)
	}
	return model.Run(t.Context(), options)
}

func (j job) run(t *testing.T) *result.Run {
	t.Helper()
	run, err := j.try(t)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func (j job) posterior(t *testing.T) *result.Posterior {
	t.Helper()
	return j.run(t).Results[0].(*result.Posterior)
}

// simulated returns the model's simulated data as CSV.
func (j job) simulated(t *testing.T) string {
	t.Helper()
	model, err := hbm.Parse("simulated.hbm", []byte(j.model), hbm.Config{Set: j.set})
	if err != nil {
		t.Fatal(err)
	}
	var csv strings.Builder
	if err := model.Simulate(t.Context(), &csv, hbm.Options{Seed: new(j.seed + 1)}); err != nil {
		t.Fatal(err)
	}
	return csv.String()
}

func within(t *testing.T, what string, got result.Number, want, tolerance float64) {
	t.Helper()
	if !(math.Abs(float64(got)-want) <= tolerance) {
		t.Errorf("%s is %g, want %g ± %g", what, got, want, tolerance)
	}
}

func withinShare(t *testing.T, what string, got result.Number, want, share float64) {
	t.Helper()
	within(t, what, got, want, share*math.Abs(want))
}
