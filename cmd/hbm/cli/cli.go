// Package cli is the hbm command: flags, wiring and exit status. A program that adds operators of its
// own calls [Main] with a larger library.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"runtime"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// The exit statuses.
const (
	exitDone        = 0
	exitWrongInput  = 1
	exitUsage       = 2
	exitUnreliable  = 3
	exitInterrupted = 130
)

// command is one subcommand.
type command struct {
	name, arguments, summary string
	examples                 []string
	// least and most bound the number of arguments.
	least, most int
	// setUp declares the flags, and returns what runs once they are parsed.
	setUp func(flags *pflag.FlagSet, library *ir.Library) action
}

type action func(ctx context.Context, arguments []string) error

func commands() []*command {
	return slices.Concat([]*command{runCommand, checkCommand, simulateCommand}, storedCommands, []*command{newCommand, docCommand, fmtCommand, lspCommand, versionCommand})
}

func usagef(format string, args ...any) error {
	return &hbm.UsageError{Err: fmt.Errorf(format, args...)}
}

// Main runs the command line in os.Args with the given library, and returns the exit status.
func Main(library *ir.Library) int {
	// Memory that is never touched costs nothing, and spares a short run the collections of a tiny heap.
	defer runtime.KeepAlive(make([]byte, 12<<20))
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	err := supervise(ctx, func() error { return dispatch(ctx, library, os.Args[1:]) })
	if err == nil {
		return exitDone
	}
	if ctx.Err() != nil {
		fmt.Fprintln(os.Stderr, "hbm: interrupted")
		return exitInterrupted
	}
	if _, positioned := errors.AsType[syntax.Diagnostics](err); !positioned {
		fmt.Fprint(os.Stderr, "hbm: ")
	}
	fmt.Fprintln(os.Stderr, strings.TrimRight(err.Error(), "\n"))
	if _, usage := errors.AsType[*hbm.UsageError](err); usage {
		return exitUsage
	}
	if errors.Is(err, hbm.ErrUnreliable) {
		return exitUnreliable
	}
	return exitWrongInput
}

func dispatch(ctx context.Context, library *ir.Library, args []string) error {
	switch {
	case len(args) == 0:
		return usagef("a command is needed\n\n%s", overview())
	case args[0] == "--version":
		args[0] = "version"
	case !slices.Contains([]string{"help", "--help", "-h"}, args[0]):
	case len(args) > 1:
		args = []string{args[1], "--help"}
	default:
		fmt.Print(overview())
		return nil
	}
	index := slices.IndexFunc(commands(), func(c *command) bool { return c.name == args[0] })
	if index < 0 {
		return usagef("there is no command %q\n\n%s", args[0], overview())
	}
	c := commands()[index]
	flags := pflag.NewFlagSet(c.name, pflag.ContinueOnError)
	flags.SortFlags, flags.Usage = false, func() { fmt.Print(c.help(flags)) }
	run := c.setUp(flags, library)
	switch err := flags.Parse(args[1:]); {
	case errors.Is(err, pflag.ErrHelp):
		return nil
	case err != nil:
		return usagef("%v; see \"hbm %s --help\"", err, c.name)
	case flags.NArg() < c.least || flags.NArg() > c.most:
		return usagef("usage: hbm %s %s", c.name, c.arguments)
	}
	return run(ctx, flags.Args())
}

func overview() string {
	text := "hbm fits hierarchical models, and says what a Gaussian surrogate costs.\n\n"
	for _, c := range commands() {
		text += fmt.Sprintf("  hbm %-22s %s\n", c.name+" "+c.arguments, c.summary)
	}
	return text + "\n\"hbm COMMAND --help\" gives a command's flags, with examples.\n"
}

func (c *command) help(flags *pflag.FlagSet) string {
	text := fmt.Sprintf("usage: hbm %s %s\n\n%s\n", c.name, c.arguments, c.summary)
	if flags.HasFlags() {
		text += "\nFlags:\n" + flags.FlagUsages()
	}
	return text + "\nExamples:\n  " + strings.Join(c.examples, "\n  ") + "\n"
}
