//go:build linux && !race

package hbm_test

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/cmd/hbm/cli"
	"github.com/hbm-lang/hbm/stdlib"
)

// asCommand holds the arguments with which a copy of the test binary is to act as the command.
const asCommand = "HBM_LIMITS_ARGUMENTS"

func TestActingAsTheCommand(t *testing.T) {
	arguments := os.Getenv(asCommand)
	if arguments == "" {
		t.Skip("only for the other tests of limits")
	}
	os.Args = strings.Fields("hbm " + arguments)
	os.Exit(cli.Main(stdlib.Library()))
}

// capped returns the command, to be run on a model with 2 GB of address space.
func capped(t *testing.T, source, arguments string) (command *exec.Cmd, messages *bytes.Buffer) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	t.Cleanup(cancel)
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	command = exec.CommandContext(ctx, "sh", "-c", `ulimit -v 2097152 && exec "$0" -test.run=^TestActingAsTheCommand$`, self)
	command.Dir, command.Env, messages = t.TempDir(), append(os.Environ(), asCommand+"="+arguments+" m.hbm"), &bytes.Buffer{}
	command.Stderr = messages
	if err := os.WriteFile(filepath.Join(command.Dir, "m.hbm"), []byte(source), 0o600); err != nil {
		t.Fatal(err)
	}
	return command, messages
}

func largeModel(top, unit, size string) string {
	return fmt.Sprintf("param theta ~ uniform(0.1, 10)\n%s\nunit {\n%s\n}\ndata simulate(%s) at theta = 2\n", top, unit, size)
}

func axesOf(points int, names ...string) (text string) {
	for _, name := range names {
		text += fmt.Sprintf("axis %s = interval(0, 1, points = %d)\n", name, points)
	}
	return text
}

func TestWhatIsTooLargeIsRefusedWithItsPlace(t *testing.T) {
	const scalar, path = "observe o ~ normal(theta, 1)", "latent g ~ brownian(x)\n"
	solved := path + "observe o ~ normal(integral(elliptic(%s, diffusion = exp(theta * g), source = 1)), 1)"
	for name, c := range map[string]struct{ top, unit, size, want string }{
		"square":      {axesOf(1400, "x", "y"), fmt.Sprintf(solved, "x, y"), "units = 9", "use fewer points"},
		"cube":        {axesOf(128, "x", "y", "z"), fmt.Sprintf(solved, "x, y, z"), "units = 9", "use fewer points"},
		"constant":    {axesOf(4000, "x", "y") + "const c = sin(x * y)", scalar, "units = 9", "use fewer points"},
		"covariance":  {axesOf(20_000, "x"), path + "observe o ~ normal(theta * cumint(g, x), 1)", "units = 9", "20000 observed values"},
		"draws' sums": {axesOf(2000, "x"), path + "observe o ~ normal(tanh(theta * g), 1)", "units = 9", "2000 observed values"},
		"parameters":  {"param b[16000000] ~ normal(0, 1)", scalar, "units = 9", "the limit is 20000"},
		"draws":       {"run posterior(draws = 1e7)", scalar, "units = 9", "use fewer draws"},
		"units":       {"", scalar, "units = 1e9", "from 1 to 100000000"},
		"values":      {"", scalar, "units = 1e8", "the limit for simulated data"},
		"memory":      {"", scalar, "units = 6e7", "simulate fewer"},
	} {
		t.Run(name, func(t *testing.T) {
			command, messages := capped(t, largeModel(c.top, c.unit, c.size), "run --quiet")
			_ = command.Run()
			if status := command.ProcessState.ExitCode(); status != 1 || !regexp.MustCompile(`m\.hbm:\d+:\d+: .*`+c.want).Match(messages.Bytes()) {
				t.Errorf("status %d: %.500s", status, messages)
			}
		})
	}
}

func TestAnOrdinaryModelRunsOnManyThreadsUnderTheCap(t *testing.T) {
	unit := "latent g ~ brownian(x)\nobserve o ~ normal(integral(schrodinger(exp(g + y), boundary = theta)), 0.1)"
	command, messages := capped(t, largeModel(axesOf(33, "x", "y"), unit, "units = 50"), "run --quiet --threads 64")
	if err := command.Run(); err != nil {
		t.Errorf("%v: %.500s", err, messages)
	}
}

func TestLongChainsOfStatementsArePlanned(t *testing.T) {
	for _, step := range []string{"sin(v%[2]d) + theta", "theta * cumint(v%[2]d, x) + v%[2]d"} {
		const length = 1000
		unit := "latent v0 ~ brownian(x)\n"
		for i := range length {
			unit += fmt.Sprintf("let v%[1]d = "+step+"\n", i+1, i)
		}
		model, err := hbm.Parse("m.hbm", []byte(largeModel(axesOf(8, "x"), unit+fmt.Sprintf("observe o ~ normal(integral(v%d), 1)", length), "units = 9")), hbm.Config{})
		if err == nil {
			_, err = model.Plan(hbm.Options{})
		}
		if err != nil {
			t.Error(err)
		}
	}
}

func TestAnInterruptEndsAStepThatCannotStop(t *testing.T) {
	command, messages := capped(t, "param theta ~ flat()\nunit {\nobserve o ~ normal(theta, 1)\n}\n", "run --quiet --data -")
	input, err := command.StdinPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	// More than a pipe holds, so that the command is reading by the time that this returns.
	if _, err := input.Write(bytes.Repeat([]byte("1\n"), 1<<19)); err != nil {
		t.Fatal(err)
	}
	if err := command.Process.Signal(os.Interrupt); err != nil {
		t.Fatal(err)
	}
	if _ = command.Wait(); command.ProcessState.ExitCode() != 130 {
		t.Errorf("status %d: %.500s", command.ProcessState.ExitCode(), messages)
	}
}
