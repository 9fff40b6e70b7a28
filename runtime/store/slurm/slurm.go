// Package slurm submits a job array, and a job that waits for it, through sbatch.
package slurm

import (
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// Array is a command that runs many times, and one that runs once they have all succeeded.
type Array struct {
	Tasks int
	// Task and Then are a program and its arguments. Task gets the number of the task, from 1, as its last.
	Task, Then []string
	// Environment holds NAME=value for both.
	Environment []string
	// Options are for sbatch. They override the defaults.
	Options []string
	// LogDir takes the jobs' output, as slurm-JOB.out.
	LogDir string
}

var (
	option   = regexp.MustCompile(`^(--[a-z]|-[a-zA-Z])`)
	reserved = regexp.MustCompile(`^(-[ad]|--(array|dependency|wrap|test-only)(=|$))`)
)

// Check returns an error if the array cannot be submitted as it is described.
func (a Array) Check() error {
	for _, o := range a.Options {
		if !option.MatchString(o) {
			return fmt.Errorf("%q is not an option of sbatch; write each with its value, as in --sbatch=--time=2:00:00", o)
		}
		if reserved.MatchString(o) {
			return fmt.Errorf("the sbatch option %s cannot be passed on, since hbm arranges the jobs itself", o)
		}
	}
	if strings.Contains(a.LogDir, `\`) {
		return fmt.Errorf("a backslash in the path %s keeps Slurm from naming the logs; choose another folder", a.LogDir)
	}
	return nil
}

// Submit returns the numbers of the array and of the job that follows it. If it fails, neither runs.
func (a Array) Submit(ctx context.Context) (array, then string, err error) {
	array, err = a.sbatch(ctx, "hbm", "%A_%a", a.script(a.Task)+` "$SLURM_ARRAY_TASK_ID"`, fmt.Sprintf("--array=1-%d", a.Tasks))
	if err != nil {
		return "", "", err
	}
	then, err = a.sbatch(ctx, "hbm-merge", "%j", a.script(a.Then), "--dependency=afterok:"+array, "--kill-on-invalid-dep=yes")
	if err != nil {
		_, left := output(exec.Command("scancel", array))
		return "", "", errors.Join(err, left)
	}
	return array, then, nil
}

// script runs a command. All its text comes after the first command, where sbatch reads no #SBATCH lines.
func (a Array) script(command []string) string {
	text := "#!/bin/sh\nset -e\n"
	for _, setting := range a.Environment {
		text += "export " + quote(setting) + "\n"
	}
	text += "exec"
	for _, word := range command {
		text += " " + quote(word)
	}
	return text
}

// quote makes any text one word of a POSIX shell.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

var jobNumber = regexp.MustCompile(`(?m)^(\d+)(;.*)?$`)

func (a Array) sbatch(ctx context.Context, name, log, script string, fixed ...string) (job string, err error) {
	log = filepath.Join(strings.ReplaceAll(a.LogDir, "%", "%%"), "slurm-"+log+".out")
	cmd := exec.CommandContext(ctx, "sbatch", slices.Concat([]string{"--job-name=" + name, "--output=" + log}, a.Options, fixed, []string{"--parsable"})...)
	cmd.Stdin = strings.NewReader(script + "\n")
	answer, err := output(cmd)
	if err != nil {
		return "", err
	}
	found := jobNumber.FindStringSubmatch(answer)
	if found == nil {
		return "", fmt.Errorf("sbatch gave no job number, but %q", answer)
	}
	return found[1], nil
}

// output runs a command of Slurm. Its error holds what the command said.
func output(cmd *exec.Cmd) (string, error) {
	answer, err := cmd.Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && len(exit.Stderr) > 0 {
		err = errors.New(strings.TrimSpace(string(exit.Stderr)))
	}
	return string(answer), err
}
