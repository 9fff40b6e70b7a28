package cli

import (
	"context"
	"os"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/lsp"
	"github.com/hbm-lang/hbm/runtime/task"
)

var lspCommand = &command{
	name:     "lsp",
	summary:  "Serve an editor, over standard input and output.",
	examples: []string{"hbm lsp    # started by the editor; see docs/editors.md"},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		flags.Bool("stdio", true, "accepted because some editors pass it; there is no other transport")
		return func(ctx context.Context, _ []string) error {
			return lsp.Serve(ctx, os.Stdin, os.Stdout, library, task.Signatures())
		}
	},
}
