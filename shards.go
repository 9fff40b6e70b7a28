package hbm

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/store"
	"github.com/hbm-lang/hbm/runtime/work"
)

// patience is how long a round of simulation must take before shards divide it. Until then each does all of
// it, and so learns how many more draws are needed.
var patience = 500 * time.Millisecond

// RunShard does part index, from 1, of a run in count parts, and keeps it in [Options.Out] for [Merge]. The
// shards may run in any order, at any time, and in folders of their own that are copied together afterwards.
func (m *Model) RunShard(ctx context.Context, options Options, index, count int) error {
	if err := checkShard(options, index, count); err != nil {
		return err
	}
	folder, err := store.OpenShared(options.Out)
	if err != nil {
		return err
	}
	defer folder.Close()
	s, err := m.storedRun(folder, options, options.contents)
	if err != nil {
		return err
	}
	return s.doShard(ctx, index, count)
}

func checkShard(o Options, index, count int) error {
	switch {
	case o.Out == "":
		return &UsageError{errors.New("shards need a folder; add --out DIR")}
	case count < 1 || count > store.MaxShards:
		return &UsageError{fmt.Errorf("the number of shards must be from 1 to %d, not %d", store.MaxShards, count)}
	case index < 1 || index > count:
		return &UsageError{fmt.Errorf("there is no shard %d/%d; they run from 1/%[2]d to %[2]d/%[2]d", index, count)}
	}
	return nil
}

func (s *storedRun) division(count int) store.Division {
	return store.Division{Count: count, Budget: s.runner.Pool.Budget, Request: s.request}
}

func (s *storedRun) doShard(ctx context.Context, index, count int) error {
	if err := s.folder.SaveInputs(s.inputs); err != nil {
		return err
	}
	journal, err := s.folder.ShardJournal(s.division(count), index)
	if err != nil {
		return err
	}
	s.runner.Pool.Shard = work.Shard{Index: index, Count: count, Patience: patience}
	if _, err := s.runWith(ctx, journal); err != nil {
		return err
	}
	return s.folder.FinishShard(s.division(count), index)
}

// Merge joins the shards in [Options.Out] and finishes their run there, with the results of one process. It
// refuses shards that are missing, repeated or from different runs.
//
// The model, data, seed and budget are those of the shards. Of config, only the library and the allowed
// hosts count; of options, only the folder, the threads and the progress. Another release cuts a run into other
// jobs, so its shards give only their inputs: the work is done again, with a warning, and they are kept.
func Merge(ctx context.Context, config Config, options Options) (*result.Run, error) {
	folder, err := openExisting(options.Out, store.Open)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	shards, err := folder.Shards()
	if err != nil {
		return nil, err
	}
	s, err := restore(folder, shards[0].Division, config, options)
	if err != nil {
		return nil, err
	}
	if made := shards[0].Request; made.Version != Version {
		s.runner.Warnings = append(s.runner.Warnings, fmt.Sprintf("the shards were made by hbm %s, so their work was done again from their inputs; they are kept", made.Version))
		return s.finish(ctx)
	}
	if err := s.agreesWith(shards[0].Request); err != nil {
		return nil, err
	}
	s.runner.Pool.Shard = work.Shard{Count: len(shards)}
	return s.finish(ctx, shards...)
}

// RunSubmitted is [Model.RunShard] for the run that [Model.Submit] recorded in [Options.Out], whatever has
// become of its files since. It takes from config and options what [Merge] does.
func RunSubmitted(ctx context.Context, config Config, options Options, index int) error {
	folder, err := openExisting(options.Out, store.OpenShared)
	if err != nil {
		return err
	}
	defer folder.Close()
	d, err := folder.Submitted()
	if err != nil {
		return err
	}
	if err := checkShard(options, index, d.Count); err != nil {
		return err
	}
	s, err := restore(folder, d, config, options)
	if err == nil {
		err = s.agreesWith(d.Request)
	}
	if err != nil {
		return err
	}
	return s.doShard(ctx, index, d.Count)
}

// openExisting opens a folder that is not to be created.
func openExisting(dir string, open func(string) (*store.Folder, error)) (*store.Folder, error) {
	if _, err := os.Stat(dir); err != nil {
		return nil, err
	}
	return open(dir)
}

// restore loads a divided run from the copies in its folder.
func restore(folder *store.Folder, d store.Division, config Config, o Options) (*storedRun, error) {
	r := d.Request
	config.Set, config.Do = r.Set, r.Do
	config.read = func(name string) ([]byte, error) { return folder.Input(r, name) }
	source, err := config.read(r.Model)
	if err != nil {
		return nil, err
	}
	model, err := Parse(r.Model, source, config)
	if err != nil {
		return nil, err
	}
	o = Options{Out: o.Out, Threads: o.Threads, Progress: o.Progress, Seed: &r.Seed, Budget: d.Budget}
	if r.DataGiven {
		o.Data = r.Data
	}
	return model.storedRun(folder, o, config.read)
}

func (s *storedRun) agreesWith(shards store.Request) error {
	if difference := shards.Difference(s.request); difference != "" {
		return fmt.Errorf("the shards and this process differ in %s, so their results would not agree", difference)
	}
	return nil
}
