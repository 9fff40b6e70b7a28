package cli

import (
	"context"
	"errors"
	"os"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
)

var runCommand = &command{
	name: "run", arguments: "MODEL", least: 1, most: 1,
	summary: "Carry out the model's run statements and print a summary.",
	examples: []string{
		"hbm run model.hbm",
		"hbm run model.hbm --data measured.csv --set noise=0.2 --json",
		"hbm run model.hbm --do 'fisher at theta = [0.5, 1, 2]' --out results",
		"hbm run model.hbm --out results --slurm 50 --sbatch=--time=2:00:00",
	},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		f := newModelFlags(flags, library)
		f.addData(flags)
		flags.StringArrayVar(&f.config.Do, "do", nil, "run `TASK` in place of the model's run statements; may repeat")
		flags.DurationVar(&f.options.Budget, "budget", hbm.DefaultBudget, "stop adding draws for accuracy after `TIME`")
		flags.StringVar(&f.options.Out, "out", "", "write the results, report and draws to `DIR`, and resume from the work kept there")
		out, cluster := newOutputFlags(flags), newClusterFlags(flags)
		return func(ctx context.Context, arguments []string) error {
			if err := cluster.check(f.options); err != nil {
				return err
			}
			model, err := f.load(arguments[0])
			switch {
			case err != nil:
				return err
			case flags.Changed("slurm"):
				return cluster.submit(ctx, model, f.options, out.asJSON)
			case flags.Changed("shard"):
				return out.showShard(f.options, func(o hbm.Options) error { return model.RunShard(ctx, o, cluster.index, cluster.count) })
			}
			return out.show(f.options, func(o hbm.Options) (*result.Run, error) { return model.Run(ctx, o) })
		}
	},
}

// outputFlags say what a run prints.
type outputFlags struct{ asJSON, quiet bool }

func newOutputFlags(flags *pflag.FlagSet) *outputFlags {
	out := &outputFlags{}
	flags.BoolVar(&out.asJSON, "json", false, "print the results as JSON")
	out.addQuiet(flags)
	return out
}

func (out *outputFlags) addQuiet(flags *pflag.FlagSet) {
	flags.BoolVar(&out.quiet, "quiet", false, "show no progress")
}

// show follows a run, and prints any results that it gives, even beside an error.
func (out *outputFlags) show(options hbm.Options, do func(hbm.Options) (*result.Run, error)) error {
	bar := newProgress(!out.quiet)
	options.Progress = bar.report
	run, err := do(options)
	bar.close()
	switch {
	case run == nil:
		return err
	case out.asJSON:
		return errors.Join(err, printJSON(run))
	}
	return errors.Join(err, report.Text(os.Stdout, run))
}
