package moments_test

import (
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

// The models call same(z), which is z. The planner sees through the first definition, and not the second.
const (
	plain     = "fn same(z) = z\n"
	disguised = "fn same(z) = z * (sin(z)^2 + cos(z)^2)\n"
)

// try runs one task. Without data, the model simulates its own.
func try(t *testing.T, model, do, data string, seed uint64) (result.Result, error) {
	t.Helper()
	parsed, err := hbm.Parse("model.hbm", []byte(model), hbm.Config{Do: []string{do}})
	if err != nil {
		t.Fatal(err)
	}
	options := hbm.Options{Seed: &seed}
	if data != "" {
		options.Data, options.DataReader = "data.csv", strings.NewReader(data)
	}
	run, err := parsed.Run(t.Context(), options)
	if err != nil {
		return nil, err
	}
	return run.Results[0], nil
}

func run[R result.Result](t *testing.T, model, do, data string, seed uint64) R {
	t.Helper()
	out, err := try(t, model, do, data, seed)
	if err != nil {
		t.Fatal(err)
	}
	return out.(R)
}

// simulated returns the model's own data.
func simulated(t *testing.T, model string) string {
	t.Helper()
	parsed, err := hbm.Parse("model.hbm", []byte(model), hbm.Config{})
	if err != nil {
		t.Fatal(err)
	}
	var csv strings.Builder
	if err := parsed.Simulate(t.Context(), &csv, hbm.Options{}); err != nil {
		t.Fatal(err)
	}
	return csv.String()
}
