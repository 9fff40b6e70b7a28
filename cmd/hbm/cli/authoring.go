package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/format"
	"github.com/hbm-lang/hbm/lang/lsp"
	"github.com/hbm-lang/hbm/lang/reference"
	"github.com/hbm-lang/hbm/parser"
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

var fmtCommand = &command{
	name: "fmt", arguments: "[FILE…]", most: math.MaxInt,
	summary:  "Format files in place, or standard input to standard output.",
	examples: []string{"hbm fmt model.hbm operators.hbm", "hbm fmt --check *.hbm", "hbm fmt < model.hbm"},
	setUp: func(flags *pflag.FlagSet, _ *ir.Library) action {
		checkOnly := flags.Bool("check", false, "change nothing; fail if a file is not formatted")
		return func(_ context.Context, arguments []string) error {
			if len(arguments) == 0 {
				arguments = []string{"-"}
			}
			var errs []error
			for _, name := range arguments {
				errs = append(errs, formatFile(name, *checkOnly))
			}
			return errors.Join(errs...)
		}
	},
}

func formatFile(name string, checkOnly bool) (err error) {
	input, piped := os.Stdin, name == "-"
	if piped {
		name = "stdin"
	} else if input, err = os.Open(name); err != nil {
		return err
	}
	// The parser refuses what is past its limit.
	text, err := io.ReadAll(io.LimitReader(input, parser.MaxSourceBytes+1))
	if err := errors.Join(err, input.Close()); err != nil {
		return err
	}
	tidy, err := format.Source(name, text)
	switch {
	case err != nil:
		return err
	case piped && !checkOnly:
		_, err = os.Stdout.Write(tidy)
		return err
	case bytes.Equal(text, tidy):
		return nil
	case checkOnly:
		return fmt.Errorf("%s is not formatted", name)
	}
	return replaceFile(name, tidy)
}

// replaceFile gives a file new contents in one step, and keeps its permissions and any symbolic link to it.
func replaceFile(name string, text []byte) error {
	target, err := filepath.EvalSymlinks(name)
	if err != nil {
		return err
	}
	info, err := os.Stat(target)
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() || info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is not a file that may be written; \"hbm fmt < FILE\" prints the formatted text", name)
	}
	draft, err := os.CreateTemp(filepath.Dir(target), ".hbm-fmt-*")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(text)
	if err := errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), target)
}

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
