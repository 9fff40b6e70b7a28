package cli

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/reference"
	"github.com/hbm-lang/hbm/runtime/task"
)

var docCommand = &command{
	name: "doc", arguments: "[NAME]", most: 1,
	summary:  "Describe a function, task or statement, or list them all.",
	examples: []string{"hbm doc", "hbm doc matern", "hbm doc posterior", "hbm doc --markdown > library.md"},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		markdown := flags.Bool("markdown", false, "print the whole reference as Markdown")
		return func(_ context.Context, arguments []string) error {
			all := reference.New(library, task.Signatures())
			switch {
			case *markdown && len(arguments) > 0:
				return usagef("--markdown prints the whole reference, and takes no name")
			case *markdown:
				return all.WriteManual(os.Stdout)
			case len(arguments) > 0:
				return describe(all, arguments[0])
			}
			_, err := fmt.Print(all.Index(), "\"hbm doc NAME\" describes one of these, with an example.\n")
			return err
		}
	},
}

func describe(all reference.Reference, name string) error {
	text := ""
	for _, entry := range all.Find(name) {
		text += "\n" + entry.Text()
	}
	if text != "" {
		_, err := fmt.Print(text[1:])
		return err
	}
	if near := all.Nearest(name); near != "" {
		return usagef("nothing is named %q; did you mean %s?", name, near)
	}
	return usagef("nothing is named %q; \"hbm doc\" lists the names", name)
}
