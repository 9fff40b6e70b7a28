//go:build unix

package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"
)

const study = `
const noise = 0.1
param theta ~ uniform(0, 10)
axis t = interval(0, 1, points = 10)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(project((f - theta)^2, legendre(t, 2)), noise)
}
data simulate(units = 30) at theta = 1
run coverage(replicates = 150, likelihood = "calibrated")
`

// inFolderWith makes the test work in a new folder that holds the study under a name.
func inFolderWith(t *testing.T, name string) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile(name, []byte(study), 0o666); err != nil {
		t.Fatal(err)
	}
}

func succeed(t *testing.T, program string, args ...string) string {
	t.Helper()
	text, err := exec.Command(program, args...).CombinedOutput()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", program, args, err, text)
	}
	return string(text)
}

func await(t *testing.T, what string, happened func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !happened(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

func requireSameResults(t *testing.T, want, got string) {
	t.Helper()
	a, _ := os.ReadFile(filepath.Join(want, "results.json"))
	if b, err := os.ReadFile(filepath.Join(got, "results.json")); err != nil || !bytes.Equal(a, b) {
		t.Errorf("the results differ (%v):\n%s\n%s", err, a, b)
	}
}

func keptBytes(dir string) (size int64) {
	names, _ := filepath.Glob(filepath.Join(dir, ".hbm", "work", "*", "*.jobs"))
	for _, name := range names {
		if info, err := os.Stat(name); err == nil {
			size += info.Size()
		}
	}
	return size
}

func TestARunSurvivesSignalsAndAFullDisk(t *testing.T) {
	inFolderWith(t, "study.hbm")
	succeed(t, "hbm", "run", "study.hbm", "--out", "whole")
	run := []string{"run", "study.hbm", "--out", "broken", "--threads", "1"}

	// A limit on the size of files tears a write, as a full disk does.
	text, err := exec.Command("sh", append([]string{"-c", `ulimit -f 2 && exec hbm "$@"`, "sh"}, run...)...).CombinedOutput()
	if err == nil || !strings.Contains(string(text), "cannot be saved") {
		t.Errorf("with a full disk: %v\n%s", err, text)
	}
	for signal, status := range map[syscall.Signal]int{syscall.SIGINT: 130, syscall.SIGKILL: -1} {
		cmd, before := exec.Command("hbm", run...), keptBytes("broken")
		if err := cmd.Start(); err != nil {
			t.Fatal(err)
		}
		await(t, "work to be kept", func() bool { return keptBytes("broken") > before+2000 })
		_ = cmd.Process.Signal(signal) // the status tells
		if _ = cmd.Wait(); cmd.ProcessState.ExitCode() != status {
			t.Fatalf("after %v: %v", signal, cmd.ProcessState)
		}
	}
	succeed(t, "hbm", run...)
	requireSameResults(t, "whole", "broken")
	if left := keptBytes("broken"); left > 0 {
		t.Errorf("%d bytes of work are left", left)
	}
}
