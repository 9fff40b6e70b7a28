package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/report"
)

var runCommand = &command{
	name: "run", arguments: "MODEL", least: 1, most: 1,
	summary: "Carry out the model's run statements and print a summary.",
	examples: []string{
		"hbm run model.hbm",
		"hbm run model.hbm --data measured.csv --set noise=0.2 --json",
		"hbm run model.hbm --do 'fisher at theta = [0.5, 1, 2]'",
	},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		f := newModelFlags(flags, library)
		f.addData(flags)
		flags.StringArrayVar(&f.config.Do, "do", nil, "run `TASK` in place of the model's run statements; may repeat")
		flags.DurationVar(&f.options.Budget, "budget", hbm.DefaultBudget, "stop adding draws for accuracy after `TIME`")
		asJSON := flags.Bool("json", false, "print the results as JSON")
		quiet := flags.Bool("quiet", false, "show no progress")
		return func(ctx context.Context, arguments []string) error {
			model, err := f.load(arguments[0])
			if err != nil {
				return err
			}
			bar := newProgress(!*quiet)
			f.options.Progress = bar.report
			run, err := model.Run(ctx, f.options)
			bar.close()
			switch {
			case err != nil:
				return err
			case *asJSON:
				return printJSON(run)
			}
			return report.Text(os.Stdout, run)
		}
	},
}
