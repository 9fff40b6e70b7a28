package hbm

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"sync"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/store"
	"github.com/hbm-lang/hbm/runtime/store/draws"
	"github.com/hbm-lang/hbm/runtime/task"
)

// storedRun is a run that writes to a folder. Its inputs are read once, so that their hashes are those of
// what is fitted.
type storedRun struct {
	*Model
	folder  *store.Folder
	runner  *task.Runner
	request store.Request
	inputs  map[string][]byte
}

// buildHash is that of the running program. A version number alone would let two builds mix their work.
var buildHash = sync.OnceValues(func() (string, error) {
	path, err := os.Executable()
	if err != nil {
		return "", err
	}
	return store.HashFile(path)
})

func (m *Model) runInFolder(ctx context.Context, o Options) (*result.Run, error) {
	folder, err := store.Open(o.Out)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	s, err := m.storedRun(folder, o, o.contents)
	if err != nil {
		return nil, err
	}
	return s.finish(ctx)
}

func (m *Model) storedRun(folder *store.Folder, o Options, readData func(name string) ([]byte, error)) (*storedRun, error) {
	s := &storedRun{Model: m, folder: folder, runner: m.runner(o)}
	s.runner.Figures = true
	dataName, err := s.runner.Inputs()
	if err != nil {
		return nil, err
	}
	if s.inputs = m.Sources(); dataName != "" {
		if s.inputs[dataName], err = readData(dataName); err != nil {
			return nil, err
		}
		s.runner.Read = func(name string, schema data.Schema) (*data.Set, error) {
			return data.Read(name, bytes.NewReader(s.inputs[dataName]), schema)
		}
	}
	s.request = store.Request{
		Version: Version, Vector: vec.Path(), Seed: s.runner.Seed, Model: m.name, Data: dataName, DataGiven: s.runner.DataName != "",
		Set: m.config.Set, Do: m.config.Do, Files: map[string]string{},
	}
	for name, contents := range s.inputs {
		s.request.Files[name] = store.Hash(contents)
	}
	s.request.Build, err = buildHash()
	return s, err
}

// contents reads the data, whose file has this name.
func (o Options) contents(name string) ([]byte, error) {
	if o.DataReader != nil {
		return readAll(o.DataReader)
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return readAll(file)
}

// runWith runs the statements, and closes the journal.
func (s *storedRun) runWith(ctx context.Context, journal *store.Journal) (*result.Run, error) {
	s.runner.Pool.Journal = journal
	run, err := s.run(ctx, s.runner)
	if unsaved := journal.Close(); unsaved != nil {
		return nil, unsaved
	}
	// A task may pass over the failure of something optional, and an interruption must not pass for that.
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	return run, err
}

// finish does the work that neither an earlier run nor the shards have done, and publishes the results.
func (s *storedRun) finish(ctx context.Context, shards ...store.Shard) (*result.Run, error) {
	journal, err := s.folder.Journal(s.request, shards...)
	if err != nil {
		return nil, err
	}
	run, err := s.runWith(ctx, journal)
	if err != nil {
		return nil, err
	}
	files, err := s.files(run)
	page, undrawn := report.Files(run, string(s.inputs[s.name]))
	if err == nil {
		maps.Copy(files, page)
		err = s.folder.Publish(files)
	}
	if err != nil {
		return run, fmt.Errorf("the results were not written: %w; the work is kept, and the same command goes on from here", err)
	}
	if undrawn != nil {
		undrawn = fmt.Errorf("the results were written, but not the report: %w", undrawn)
	}
	if len(shards) > 0 {
		err = s.folder.ForgetShards(shards)
	}
	return run, errors.Join(undrawn, err, s.folder.Forget(s.request))
}

// files returns all that a folder of results holds apart from the report, by path.
func (s *storedRun) files(run *result.Run) (map[string][]byte, error) {
	var results bytes.Buffer
	encoder := json.NewEncoder(&results)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(run); err != nil {
		return nil, err
	}
	files := draws.Files(run)
	files["results.json"], files["run.json"], files["model.hbm"] = results.Bytes(), s.request.JSON(), s.inputs[s.name]
	return files, nil
}
