// Package task carries out a model's run statements.
package task

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/work"
)

// task is a signature with the code that carries it out at one point of a sweep.
type task struct {
	ir.Task
	run func(ctx context.Context, statement *ir.Run, p *point) ([]result.Result, error)
}

var tasks = []*task{momentsTask, fisherTask, posteriorTask, coverageTask}

// Signatures returns the tasks that a run statement may name.
func Signatures() []*ir.Task {
	signatures := make([]*ir.Task, len(tasks))
	for i, t := range tasks {
		signatures[i] = &t.Task
	}
	return signatures
}

// Runner runs one model. It serves one goroutine.
type Runner struct {
	Model *ir.Model
	Pool  *work.Pool
	Seed  uint64
	// DataName, if it is not empty, takes the place of the model's data statement.
	DataName string
	// Read reads the data file or design of that name.
	Read func(name string, schema data.Schema) (*data.Set, error)

	// Figures asks for what only the figures need: see [result.Display].
	Figures bool

	Warnings []string
	variants map[string]*variant
	engines  []*moments.Engine
	revisits bool // the statement at hand wants informations at several θ
}

// Inputs builds the model for every point of every run statement, so that it has read all the files that it
// will. It returns the name of the data file or design, or "" if there is none.
func (r *Runner) Inputs() (dataName string, err error) {
	for index := 0; index < len(r.Model.Runs) && err == nil; index++ {
		err = guard(func() error {
			_, err := r.points(index)
			return err
		})
	}
	if r.DataName == "" && r.Model.Data != nil {
		return r.Model.Data.Path, err
	}
	return r.DataName, err
}

// Run carries out the run statements in order. A shard has no results of its own; it fills the pool's journal.
func (r *Runner) Run(ctx context.Context) (results []result.Result, err error) {
	for index := range r.Model.Runs {
		var more []result.Result
		if err := guard(func() error { more, err = r.sweep(ctx, index); return err }); err != nil {
			return nil, r.locate(err)
		}
		results = append(results, more...)
	}
	return results, nil
}

// guard turns a failure to build a graph into an error.
func guard(run func() error) (err error) {
	if failure := ir.Try(func() { err = run() }); failure != nil {
		return failure
	}
	return err
}

// locate names the statement that is likeliest to have caused a lack of memory.
func (r *Runner) locate(err error) error {
	if len(r.variants) == 0 {
		return err
	}
	return r.variants[slices.Max(slices.Collect(maps.Keys(r.variants)))].Locate(err)
}

// engine returns the engine whose draws all tasks share.
func (r *Runner) engine() *moments.Engine { return r.engineFor(moments.Auto, 0) }

func (r *Runner) engineFor(method string, draws int) *moments.Engine {
	i := slices.IndexFunc(r.engines, func(e *moments.Engine) bool { return e.Method == method && e.Draws == draws })
	if i < 0 {
		i, r.engines = len(r.engines), append(r.engines, &moments.Engine{Pool: r.Pool, Seed: r.Seed, Method: method, Draws: draws})
	}
	r.engines[i].Revisits = r.revisits
	return r.engines[i]
}

func (r *Runner) warnf(format string, args ...any) {
	if warning := fmt.Sprintf(format, args...); !slices.Contains(r.Warnings, warning) {
		r.Warnings = append(r.Warnings, warning)
	}
}

// number returns a numeric option, or its default.
func number(statement *ir.Run, name string, otherwise float64) float64 {
	if value, given := statement.Numbers[name]; given {
		return value
	}
	return otherwise
}

// choices returns an option that is a choice, or its default.
func choices(statement *ir.Run, name string, otherwise ...string) []string {
	if given := statement.Choices[name]; len(given) > 0 {
		return given
	}
	return otherwise
}
