package hbm

import (
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"runtime"
	"sync"
	"time"

	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/task"
	"github.com/hbm-lang/hbm/runtime/work"
)

// DefaultBudget is how long a run may go on refining its answers, unless told otherwise.
const DefaultBudget = 10 * time.Minute

// Options says how to run a model. The zero Options are the command's defaults.
type Options struct {
	// Data is a file that takes the place of the model's data statement.
	Data string
	// DataReader, if it is not nil, holds that file's contents, and Data is only its name.
	DataReader io.Reader
	// Seed decides every random number; nil means 1.
	Seed *uint64
	// Threads is the number of cores to use, or 0 for all. It does not change the results.
	Threads int
	// Budget is the time after which no more draws are added for accuracy; 0 means [DefaultBudget].
	Budget time.Duration
	// Out, if it is not empty, is a folder for the results, the report and the draws. Finished work is kept
	// there, so that a run which is cut short goes on where it stopped. A folder that holds anything hbm did
	// not write is refused.
	Out string
	// Progress, if it is not nil, is told how each set of jobs is getting on, from any goroutine.
	Progress func(label string, done, total int)
}

// Run carries out the model's run statements. If they succeed but [Options.Out] cannot be written, it
// returns the results as well as the error.
func (m *Model) Run(ctx context.Context, options Options) (*result.Run, error) {
	if options.Out != "" {
		return m.runInFolder(ctx, options)
	}
	return m.run(ctx, m.runner(options))
}

func (m *Model) run(ctx context.Context, runner *task.Runner) (*result.Run, error) {
	defer m.servers.Follow(ctx)()
	results, err := runner.Run(ctx)
	if err != nil {
		return nil, err
	}
	return &result.Run{
		Format: result.Format, Version: Version, Model: m.name, Seed: runner.Seed,
		Results: results, Warnings: append(append([]string{}, runner.Warnings...), m.servers.Warnings()...),
	}, nil
}

// Plan reads the data and says how the model would be fitted, without fitting it.
func (m *Model) Plan(options Options) (*result.Plan, error) { return m.runner(options).Plan() }

// Simulate writes the data of the model's data simulate statement as CSV. They are the data that Run
// fits with the same seed.
func (m *Model) Simulate(ctx context.Context, w io.Writer, options Options) error {
	defer m.servers.Follow(ctx)()
	return m.runner(options).Simulate(ctx, w)
}

func (m *Model) runner(o Options) *task.Runner {
	r := &task.Runner{Model: m.checked, Seed: *cmp.Or(o.Seed, new(uint64(1))), DataName: o.Data, Read: readData}
	budget := cmp.Or(o.Budget, DefaultBudget)
	r.Pool = &work.Pool{Threads: cmp.Or(o.Threads, runtime.GOMAXPROCS(0)), Progress: o.Progress, Budget: budget, Deadline: time.Now().Add(budget)}
	if o.DataReader != nil {
		// A sweep over constants reads the data once for each value.
		contents := sync.OnceValues(func() ([]byte, error) { return readAll(o.DataReader) })
		r.DataName, r.Read = cmp.Or(o.Data, "data"), func(name string, schema data.Schema) (*data.Set, error) {
			text, err := contents()
			if err != nil {
				return nil, err
			}
			return data.Read(name, bytes.NewReader(text), schema)
		}
	}
	return r
}

// readAll reads no more of a data file than it takes to see that it is too large.
func readAll(r io.Reader) ([]byte, error) { return io.ReadAll(io.LimitReader(r, data.MaxFileBytes+1)) }

func readData(path string, schema data.Schema) (*data.Set, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return data.Read(path, file, schema)
}
