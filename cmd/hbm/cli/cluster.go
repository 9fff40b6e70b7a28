package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

// clusterFlags divide a run.
type clusterFlags struct {
	flags        *pflag.FlagSet
	index, count int
	slurm        hbm.Slurm
}

func newClusterFlags(flags *pflag.FlagSet) *clusterFlags {
	c := &clusterFlags{flags: flags}
	flags.Func("shard", "do only part `i/n` of the work, for \"hbm merge\"; needs --out", c.setShard)
	flags.IntVar(&c.slurm.Shards, "slurm", 0, "submit `N` shards and their merge to Slurm; needs --out")
	flags.StringArrayVar(&c.slurm.Options, "sbatch", nil, "pass `OPTION` on to sbatch, as in --sbatch=--time=2:00:00; may repeat")
	return c
}

func (c *clusterFlags) setShard(text string) error {
	index, count, _ := strings.Cut(text, "/")
	var indexErr, countErr error
	c.index, indexErr = strconv.Atoi(index)
	if c.count, countErr = strconv.Atoi(count); indexErr != nil || countErr != nil {
		return errors.New("expected i/n, as in 2/8")
	}
	return nil
}

func (c *clusterFlags) check(options hbm.Options) error {
	switch given := c.flags.Changed; {
	case given("out") && options.Out == "":
		return usagef("--out needs the name of a folder")
	case given("shard") && given("slurm"):
		return usagef("--slurm runs all the shards, so it cannot go with --shard")
	case given("sbatch") && !given("slurm"):
		return usagef("--sbatch needs --slurm N")
	}
	return nil
}

func (c *clusterFlags) submit(ctx context.Context, model *hbm.Model, options hbm.Options, asJSON bool) error {
	jobs, err := model.Submit(ctx, options, c.slurm)
	switch {
	case err != nil:
		return err
	case asJSON:
		return printJSON(jobs)
	}
	_, err = fmt.Printf("Submitted %d shards as job %s, and their merge as job %s. The results will be in %s.\n", c.slurm.Shards, jobs.Shards, jobs.Merge, options.Out)
	return err
}

// showShard follows a shard, which has no results to print.
func (out *outputFlags) showShard(options hbm.Options, do func(hbm.Options) error) error {
	err := out.show(options, func(o hbm.Options) (*result.Run, error) { return nil, do(o) })
	if err == nil && !out.quiet {
		fmt.Fprintf(os.Stderr, "This shard is done. Once they all are, \"hbm merge\" on %s gives the results.\n", options.Out)
	}
	return err
}
