package hbm_test

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
)

// In these models the moments come from one bank for all θ, and from a simulation at each θ.
const (
	bankedModel = `
param theta ~ uniform(0, 10)
axis t = interval(0, 1, points = 16)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(theta * project(abs(f), legendre(t, 2)), 0.1)
}
data simulate(units = 40) at theta = 1
`
	localModel = `
param theta ~ uniform(0, 3)
axis t = interval(0, 1, points = 16)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(project(sin(theta * f + 1), legendre(t, 2)), 0.1)
}
data simulate(units = 40) at theta = 1
`
)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func parsed(t *testing.T, source string, do ...string) *hbm.Model {
	t.Helper()
	model, err := hbm.Parse("model.hbm", []byte(source), hbm.Config{Do: do})
	check(t, err)
	return model
}

// contentsOf returns the files of a folder whose paths begin with a prefix, or else its results.
func contentsOf(t *testing.T, dir, prefix string) map[string]string {
	files := map[string]string{}
	check(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && strings.HasPrefix(name, prefix) && (prefix != "" || name[0] != '.') {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
		}
		return err
	}))
	return files
}

func requireSameResults(t *testing.T, want, got string) {
	t.Helper()
	a, b := contentsOf(t, want, ""), contentsOf(t, got, "")
	if a["results.json"] == "" || !maps.Equal(a, b) {
		t.Errorf("the folders differ: %v against %v, with the results\n%.600s\n%.600s",
			slices.Sorted(maps.Keys(a)), slices.Sorted(maps.Keys(b)), a["results.json"], b["results.json"])
	}
}

// interrupt runs a model until some jobs with the label are done.
func interrupt(t *testing.T, model *hbm.Model, options hbm.Options, label string, jobs int) {
	t.Helper()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	options.Progress = func(l string, done, _ int) {
		if l == label && done >= jobs {
			cancel()
		}
	}
	if _, err := model.Run(ctx, options); !errors.Is(err, context.Canceled) {
		t.Fatalf("the run ended with %v", err)
	}
}

func TestAnInterruptedRunResumesAndLosesNothing(t *testing.T) {
	model, whole, broken := parsed(t, bankedModel, "posterior", "coverage(replicates = 12)"), t.TempDir(), t.TempDir()
	_, err := model.Run(t.Context(), hbm.Options{Out: whole})
	check(t, err)
	_, err = parsed(t, bankedModel, "moments").Run(t.Context(), hbm.Options{Out: broken})
	check(t, err)
	before := contentsOf(t, broken, "")
	interrupt(t, model, hbm.Options{Out: broken, Seed: new(uint64(2))}, "replicates", 3)
	interrupt(t, model, hbm.Options{Out: broken}, "replicates", 3)
	if kept := contentsOf(t, broken, ".hbm/work"); len(kept) != 2 || !maps.Equal(before, contentsOf(t, broken, "")) {
		t.Errorf("%d files of work were kept, and the earlier results should be as they were", len(kept))
	}
	_, err = model.Run(t.Context(), hbm.Options{Out: broken, Threads: 1})
	check(t, err)
	requireSameResults(t, whole, broken)
}

func TestWorkBelongsToAllThatTheRunRead(t *testing.T) {
	inputs, out := t.TempDir(), t.TempDir()
	write := func(name, text string) { check(t, os.WriteFile(filepath.Join(inputs, name), []byte(text), 0o666)) }
	write("model.hbm", `import "shift.hbm"
const sd = 1
param theta ~ normal(0, 5)
unit {
  observe y ~ normal(shift(theta) + sum(read("offsets.csv")), sd)
}
data "data.csv"
`)
	config, seen := hbm.Config{Do: []string{"coverage(replicates = 8)"}}, map[string]bool{}
	for _, change := range []func(){
		func() {
			write("shift.hbm", "fn shift(x) = x + 1\n")
			write("offsets.csv", "1\n2\n")
			write("data.csv", "y\n1\n2\n")
		},
		func() { write("shift.hbm", "fn shift(x) = x + 2\n") },
		func() { write("offsets.csv", "1\n3\n") },
		func() { write("data.csv", "y\n1\n3\n") },
		func() { config.Set = map[string]string{"sd": "2"} },
		func() { config.Do = []string{"coverage(replicates = 9)"} },
	} {
		change()
		model, err := hbm.Load(filepath.Join(inputs, "model.hbm"), config)
		check(t, err)
		interrupt(t, model, hbm.Options{Out: out, Threads: 1}, "replicates", 4)
		before := len(seen)
		for name := range contentsOf(t, out, ".hbm/work") {
			seen[filepath.Dir(name)] = true
		}
		if len(seen) != before+1 {
			t.Fatalf("after %d changes there is work under %v", before, seen)
		}
	}
}

func TestAUsersFolderIsRefusedBeforeAnyWork(t *testing.T) {
	dir := t.TempDir()
	check(t, os.WriteFile(filepath.Join(dir, "thesis.tex"), nil, 0o666))
	var worked atomic.Bool
	_, err := parsed(t, bankedModel).Run(t.Context(), hbm.Options{Out: dir, Progress: func(string, int, int) { worked.Store(true) }})
	if err == nil || !strings.Contains(err.Error(), "thesis.tex") || worked.Load() {
		t.Errorf("the error is %v, and work began: %v", err, worked.Load())
	}
}

func TestMergeGivesTheBitsOfOneProcess(t *testing.T) {
	defer func(usual time.Duration) { *hbm.Patience = usual }(*hbm.Patience)
	*hbm.Patience = 0
	for name, c := range map[string]struct {
		source string
		do     []string
		isBank bool
	}{
		"a fixed bank":            {localModel, []string{`moments(method = "mc", draws = 50001)`}, true},
		"a growing bank":          {localModel, []string{"moments at theta = 2.5"}, true},
		"a bank of costly draws":  {strings.Replace(bankedModel, "16", "100", 1), []string{"fisher(exact = false)"}, true},
		"a sweep over one bank":   {bankedModel, []string{"fisher(exact = false) at theta = [3, 0.2, 1, 2]", "moments at theta = [1, 2]"}, false},
		"posteriors":              {bankedModel, []string{"posterior(draws = 400) at theta = [1, 2]"}, false},
		"replicates":              {bankedModel, []string{"coverage(replicates = 6) at units = [20, 30]"}, false},
		"a posterior with growth": {localModel, []string{"posterior(draws = 400)"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			const shards = 3
			model, whole, joined := parsed(t, c.source, c.do...), t.TempDir(), t.TempDir()
			_, err := model.Run(t.Context(), hbm.Options{Out: whole})
			check(t, err)
			for index := shards; index > 0; index-- {
				check(t, model.RunShard(t.Context(), hbm.Options{Out: joined}, index, shards))
			}
			if left := shareLeftToMerge(t, joined); c.isBank && left > 0.5 {
				t.Errorf("the merge did %.0f%% of the work", 100*left)
			}
			_, err = hbm.Merge(t.Context(), hbm.Config{}, hbm.Options{Out: joined})
			check(t, err)
			requireSameResults(t, whole, joined)
		})
	}
}

// shareLeftToMerge compares the jobs that a merge keeps with the shards'. A file of the user's appears while it
// works, so it must return its results, write none, and delete nothing.
func shareLeftToMerge(t *testing.T, dir string) float64 {
	notes := filepath.Join(dir, "notes.txt")
	meddle := sync.OnceFunc(func() { _ = os.WriteFile(notes, nil, 0o666) }) // its removal is checked
	run, err := hbm.Merge(t.Context(), hbm.Config{}, hbm.Options{Out: dir, Progress: func(string, int, int) { meddle() }})
	if run == nil || err == nil || !strings.Contains(err.Error(), "notes.txt") {
		t.Fatalf("the error is %v, and the results are %v", err, run)
	}
	check(t, os.Remove(notes))
	size := func(prefix string) (total float64) {
		for name, contents := range contentsOf(t, dir, prefix) {
			if strings.HasSuffix(name, ".jobs") {
				total += float64(len(contents))
			}
		}
		return total
	}
	return size(".hbm") / (size(".hbm") + size("shards"))
}

func TestShardsDivideSweepsAndReplicates(t *testing.T) {
	model, dir := parsed(t, bankedModel, `coverage(replicates = 4, likelihood = "surrogate") at units = [10, 20, 30]`), t.TempDir()
	for index := 1; index <= 2; index++ {
		var sizes []int
		check(t, model.RunShard(t.Context(), hbm.Options{Out: dir, Threads: 1, Progress: func(label string, done, total int) {
			if label == "replicates" && done == 0 {
				sizes = append(sizes, total)
			}
		}}, index, 2))
		if !slices.Equal(sizes, []int{4, 2}) {
			t.Errorf("shard %d did %v replicates; want one whole point and half of another", index, sizes)
		}
	}
}

func TestMergeNeedsOnlyTheFolder(t *testing.T) {
	const source, data = "param theta ~ normal(0, 5)\nunit {\n  observe y ~ normal(theta, 1)\n}\n", "y\n1\n2\n4\n"
	model, whole, joined := parsed(t, source), t.TempDir(), t.TempDir()
	options := func(dir string) hbm.Options {
		return hbm.Options{Out: dir, DataReader: strings.NewReader(data), Seed: new(uint64(7))}
	}
	_, err := model.Run(t.Context(), options(whole))
	check(t, err)
	check(t, model.RunShard(t.Context(), options(joined), 1, 2))
	if _, err := hbm.Merge(t.Context(), hbm.Config{}, hbm.Options{Out: joined}); err == nil || !strings.Contains(err.Error(), "missing") {
		t.Errorf("with one shard of two, the error is %v", err)
	}
	elsewhere := t.TempDir()
	check(t, model.RunShard(t.Context(), options(elsewhere), 2, 2))
	copies, _ := filepath.Glob(filepath.Join(elsewhere, "shards", "2-of-2-*"))
	check(t, os.Rename(copies[0], filepath.Join(joined, "shards", "from the laptop")))
	_, err = hbm.Merge(t.Context(), hbm.Config{}, hbm.Options{Out: joined})
	check(t, err)
	requireSameResults(t, whole, joined)
}

func TestResultsAreReadBackAsTheyWereWritten(t *testing.T) {
	model, dir := parsed(t, bankedModel, "moments", "fisher(exact = false) at theta = [1, 2]", "posterior(draws = 400)", "coverage(replicates = 4)"), t.TempDir()
	_, err := model.Run(t.Context(), hbm.Options{Out: dir})
	check(t, err)
	written := contentsOf(t, dir, "")["results.json"]
	var run result.Run
	check(t, json.Unmarshal([]byte(written), &run))
	var again bytes.Buffer
	encoder := json.NewEncoder(&again)
	encoder.SetEscapeHTML(false)
	check(t, encoder.Encode(run))
	if again.String() != written || len(run.Results) != 4 {
		t.Errorf("%s\nbecame\n%s", written, &again)
	}
}

func TestShardsOfAnEarlierReleaseMerge(t *testing.T) {
	dir := t.TempDir()
	check(t, os.CopyFS(dir, os.DirFS("testdata/shards-0.1.0")))
	run, err := hbm.Merge(t.Context(), hbm.Config{}, hbm.Options{Out: dir})
	check(t, err)
	// The model observes sin(θ + z), for a standard normal z.
	point, want := run.Results[0].(*result.Moments).Points[0], math.Sin(0.5)*math.Exp(-0.5)
	if point.Draws != 4096 || math.Abs(float64(point.Mean[0])-want) > 4*float64(point.MeanError[0]) {
		t.Errorf("the mean is %v ± %v from %d draws, want %v from 4096", point.Mean, point.MeanError, point.Draws, want)
	}
	if len(run.Warnings) != 1 || !strings.Contains(run.Warnings[0], "hbm 0.1.0") {
		t.Errorf("the warnings are %q", run.Warnings)
	}
	if kept, _ := filepath.Glob(filepath.Join(dir, "shards", "*", "*.jobs")); len(kept) != 2 {
		t.Errorf("the shards' jobs that are left are %v", kept)
	}
}
