package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
)

var checkCommand = &command{
	name: "check", arguments: "MODEL", least: 1, most: 1,
	summary:  "Check the model and its data; print shapes, the plan and its cost.",
	examples: []string{"hbm check model.hbm", "hbm check model.hbm --data measured.csv"},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		f := newOfflineFlags(flags, library)
		f.addData(flags)
		asJSON := flags.Bool("json", false, "print the plan as JSON")
		return func(_ context.Context, arguments []string) error {
			model, err := f.load(arguments[0])
			if unchecked, ok := errors.AsType[*check.UncheckedError](err); ok {
				return printUnchecked(arguments[0], unchecked, *asJSON)
			} else if err != nil {
				return err
			}
			plan, err := model.Plan(f.options)
			switch {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(plan)
			}
			return report.Plan(os.Stdout, arguments[0], plan)
		}
	},
}

// printUnchecked stands in for the plan of a model whose shapes are not all known.
func printUnchecked(model string, unchecked *check.UncheckedError, asJSON bool) error {
	if !asJSON {
		_, err := fmt.Printf("%s has no error that can be found, but it and its data are not fully checked.\n\n%v\n", model, unchecked)
		return err
	}
	plan := result.Plan{Definitions: []result.Definition{}}
	for _, call := range unchecked.Calls {
		plan.Steps = append(plan.Steps, result.Step{Name: "unchecked", Detail: call.Span.Location() + ": " + call.Message})
	}
	return printJSON(plan)
}

var simulateCommand = &command{
	name: "simulate", arguments: "MODEL", least: 1, most: 1,
	summary:  "Write the model's simulated data as CSV.",
	examples: []string{"hbm simulate model.hbm --seed 7 > data.csv"},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		f := newModelFlags(flags, library)
		return func(ctx context.Context, arguments []string) error {
			model, err := f.load(arguments[0])
			if err != nil {
				return err
			}
			return model.Simulate(ctx, os.Stdout, f.options)
		}
	},
}

var versionCommand = &command{
	name:     "version",
	summary:  "Print the version and the vector code in use.",
	examples: []string{"hbm version", "HBM_VECTOR=portable hbm version"},
	setUp: func(*pflag.FlagSet, *ir.Library) action {
		return func(context.Context, []string) error {
			_, err := fmt.Printf("hbm %s, %s/%s, vector path %s\n", hbm.Version, runtime.GOOS, runtime.GOARCH, vec.Path())
			return err
		}
	},
}
