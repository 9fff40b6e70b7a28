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
	"github.com/hbm-lang/hbm/parser"
)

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
