package hbm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"

	"github.com/hbm-lang/hbm/runtime/store"
	"github.com/hbm-lang/hbm/runtime/store/slurm"
)

// Slurm says how to submit a run to a cluster.
type Slurm struct {
	Shards int
	// Options are passed to sbatch for the shards and for the merge, each as one argument: "--time=2:00:00".
	Options []string
}

// Jobs holds the numbers that Slurm gave a run.
type Jobs struct {
	Shards string `json:"shards"`
	Merge  string `json:"merge"`
}

// Submit records the run in [Options.Out], and submits a job array of its shards with a merge that waits for
// them. The jobs call the running program, which must offer the commands of package cli and be visible from
// the nodes, as the folder must.
func (m *Model) Submit(ctx context.Context, options Options, cluster Slurm) (Jobs, error) {
	if err := checkShard(options, 1, cluster.Shards); err != nil {
		return Jobs{}, err
	}
	dir, err := filepath.Abs(options.Out)
	if err != nil {
		return Jobs{}, err
	}
	program, err := os.Executable()
	if err != nil {
		return Jobs{}, err
	}
	flags := []string{"--quiet", "--threads=" + strconv.Itoa(options.Threads)}
	for _, host := range m.config.AllowRemote {
		flags = append(flags, "--allow-remote="+host)
	}
	array := slurm.Array{
		Tasks: cluster.Shards, Options: cluster.Options, LogDir: store.LogDir(dir),
		Task: append([]string{program, "shard", dir}, flags...), Then: append([]string{program, "merge", dir}, flags...),
	}
	if err := array.Check(); err != nil {
		return Jobs{}, &UsageError{err}
	}
	request, withdraw, err := m.record(options, cluster.Shards)
	if err != nil {
		return Jobs{}, err
	}
	// Vector paths round differently, so every node takes this one.
	array.Environment = []string{"HBM_VECTOR=" + request.Vector}
	var jobs Jobs
	if jobs.Shards, jobs.Merge, err = array.Submit(ctx); err != nil {
		return Jobs{}, errors.Join(fmt.Errorf("the run was not submitted: %w", err), withdraw())
	}
	return jobs, nil
}

// record saves what the shards need, once the model and the data are seen to fit together.
func (m *Model) record(o Options, count int) (request store.Request, withdraw func() error, err error) {
	folder, err := store.Open(o.Out)
	if err != nil {
		return request, nil, err
	}
	defer folder.Close()
	s, err := m.storedRun(folder, o, o.contents)
	if err != nil {
		return request, nil, err
	}
	if _, err := s.runner.Plan(); err != nil {
		return request, nil, err
	}
	if err := folder.SaveInputs(s.inputs); err != nil {
		return request, nil, err
	}
	withdraw, err = folder.Submit(s.division(count))
	return s.request, withdraw, err
}
