package hbm_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

func Example() {
	model, err := hbm.Parse("coin.hbm", []byte(`
param chance ~ uniform(0, 1)
unit {
  observe heads ~ binomial(25, chance)
}`), hbm.Config{})
	if err != nil {
		log.Fatal(err)
	}
	run, err := model.Run(context.Background(), hbm.Options{DataReader: strings.NewReader("heads\n7\n")})
	if err != nil {
		log.Fatal(err)
	}
	chance := run.Results[0].(*result.Posterior).Summary["chance"]
	fmt.Printf("%.3f ± %.3f\n", chance.Mean, chance.SD)
	// Output: 0.296 ± 0.086
}

func TestThreadsDoNotChangeABit(t *testing.T) {
	for path, do := range map[string][]string{
		"examples/square_integral.hbm": {`moments(method = "mc", draws = 50001)`, "fisher", "posterior", "coverage(replicates = 20)"},
		"examples/horizons.hbm":        {`moments(method = "qmc")`, "posterior"},
		"examples/chickweight.hbm":     {"posterior(draws = 400)"},
	} {
		outputs := map[string]bool{}
		for _, threads := range []int{1, 2, 5} {
			model, err := hbm.Load(path, hbm.Config{Do: do})
			if err != nil {
				t.Fatal(err)
			}
			run, err := model.Run(t.Context(), hbm.Options{Threads: threads})
			if err != nil {
				t.Fatal(err)
			}
			text, err := json.Marshal(run)
			if err != nil {
				t.Fatal(err)
			}
			outputs[string(text)] = true
		}
		if len(outputs) != 1 {
			t.Errorf("%s gave %d different results", path, len(outputs))
		}
	}
}

func TestACancelledRunReturnsItsContextsError(t *testing.T) {
	model, err := hbm.Load("examples/square_integral.hbm", hbm.Config{Do: []string{`moments(method = "mc", draws = 1e10)`}})
	if err != nil {
		t.Fatal(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	if _, err := model.Run(ctx, hbm.Options{Progress: func(string, int, int) { cancel() }}); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
