package store

import (
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/runtime/work"
)

func must(t rapid.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func refused(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("the error is %v; want one with %q", err, words)
	}
}

func opened(t *testing.T, dir string) *Folder {
	t.Helper()
	f, err := Open(dir)
	must(t, err)
	t.Cleanup(func() { f.Close() })
	return f
}

// visible returns the files outside the private folder.
func visible(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() && !strings.HasPrefix(name, privateDir) {
			text, _ := os.ReadFile(filepath.Join(dir, name))
			files[name] = string(text)
		}
		return err
	}))
	return files
}

var (
	earlier = map[string][]byte{"results.json": []byte("1"), "figures/old/a.svg": []byte("a"), "figures/b.svg": []byte("b")}
	later   = map[string][]byte{"results.json": []byte("2"), "figures/b.svg": []byte("B"), "draws/c.csv": []byte("c")}
)

func requireFiles(t *testing.T, dir string, want map[string][]byte) {
	t.Helper()
	if got := visible(t, dir); !maps.EqualFunc(got, want, func(a string, b []byte) bool { return a == string(b) }) {
		t.Errorf("the folder holds %v, want %s", got, want)
	}
}

func TestPublishReplacesEarlierResults(t *testing.T) {
	f := opened(t, filepath.Join(t.TempDir(), "new", "folder"))
	must(t, f.Publish(earlier))
	must(t, f.Publish(later))
	requireFiles(t, f.dir, later)
	must(t, f.check())
	refused(t, f.Publish(map[string][]byte{"../escape": nil}), "not a path within")
	requireFiles(t, f.dir, later)
}

func TestWhatIsNotOursStopsEveryWrite(t *testing.T) {
	write := func(name string) func(*Folder) error {
		return func(f *Folder) error { return os.WriteFile(f.path(name), []byte("mine"), 0o666) }
	}
	for name, meddle := range map[string]func(*Folder) error{
		"notes.txt": write("notes.txt"), "figures/mine.svg": write("figures/mine.svg"), "results.json": write("results.json"),
		".hbm/notes": write(".hbm/notes"),
		"empty":      func(f *Folder) error { return os.Mkdir(f.path("empty"), 0o777) },
		"draws":      func(f *Folder) error { return os.Symlink(t.TempDir(), f.path("draws")) },
	} {
		f := opened(t, t.TempDir())
		must(t, f.Publish(earlier))
		must(t, meddle(f))
		before := visible(t, f.dir)
		refused(t, f.Publish(later), name)
		must(t, f.Close())
		_, err := Open(f.dir)
		refused(t, err, name)
		if after := visible(t, f.dir); !maps.Equal(before, after) {
			t.Errorf("with %s, %v became %v", name, before, after)
		}
	}
}

func TestAUsersFolderIsNotTouched(t *testing.T) {
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "results.json"), []byte("mine"), 0o666))
	_, err := Open(dir)
	refused(t, err, "did not write")
	if entries, _ := os.ReadDir(dir); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestLitterIsLetBe(t *testing.T) {
	f := opened(t, t.TempDir())
	must(t, f.Publish(earlier))
	must(t, os.WriteFile(f.path("figures/old/.DS_Store"), nil, 0o666))
	must(t, f.Publish(later))
	must(t, f.Publish(later))
	if _, kept := visible(t, f.dir)["figures/old/.DS_Store"]; !kept {
		t.Error("the litter was deleted")
	}
}

func TestPublishingThatWasCutShortIsFinished(t *testing.T) {
	names := slices.Sorted(maps.Keys(later))
	for moved := range len(names) + 1 {
		f := opened(t, t.TempDir())
		must(t, f.Publish(earlier))
		must(t, f.stage(later))
		requireFiles(t, f.dir, earlier)
		for _, name := range names[:moved] {
			must(t, move(f.path(readyDir, "files", name), f.path(name)))
		}
		must(t, f.Close())
		requireFiles(t, opened(t, f.dir).dir, later)
	}
}

func TestOnlyShardsShareAFolder(t *testing.T) {
	dir := t.TempDir()
	first, err := OpenShared(dir)
	must(t, err)
	second, err := OpenShared(dir)
	must(t, err)
	_, err = Open(dir)
	refused(t, err, "another hbm")
	must(t, first.Close())
	must(t, second.Close())
	opened(t, dir)
	_, err = OpenShared(dir)
	refused(t, err, "another hbm")
}

func TestALaterFormatIsRefused(t *testing.T) {
	f := opened(t, t.TempDir())
	must(t, f.writeJSON(ledgerFile, ledger{versioned: versioned{formatVersion + 1}}))
	refused(t, f.check(), "has format 2")
}

func sameBits(a, b []float64) bool {
	return slices.EqualFunc(a, b, func(x, y float64) bool { return math.Float64bits(x) == math.Float64bits(y) })
}

func TestADamagedJournalLosesJobsButChangesNone(t *testing.T) {
	jobs := [][]float64{{1, math.NaN(), math.Inf(-1)}, {}, {math.Copysign(0, -1)}, {4, 5, 6, 7}}
	dir := t.TempDir()
	j, err := openJournal(Request{}, dir)
	must(t, err)
	for i, values := range jobs {
		must(t, j.Keep(work.Key{byte(i)}, work.Entry{Values: values}))
	}
	must(t, j.Close())
	whole, err := os.ReadFile(j.file.Name())
	must(t, err)
	rapid.Check(t, func(t *rapid.T) {
		damaged, at := slices.Clone(whole), rapid.IntRange(0, len(whole)).Draw(t, "at")
		if at < len(whole) && rapid.Bool().Draw(t, "flip") {
			damaged[at] ^= rapid.ByteMin(1).Draw(t, "bits")
		} else {
			damaged = damaged[:at]
		}
		must(t, os.WriteFile(j.file.Name(), damaged, 0o666))
		again, err := openJournal(Request{}, dir)
		must(t, err)
		end := len(jobsOpening)
		for i, values := range jobs {
			end += headBytes + 8*len(values) + checksumBytes
			if e, found := again.Find(work.Key{byte(i)}); found && !sameBits(e.Values, values) || !found && end <= at {
				t.Fatalf("job %d is %v, %v", i, e, found)
			}
		}
	})
	must(t, os.WriteFile(j.file.Name(), whole, 0o666))
	if other, _ := openJournal(Request{Seed: 2}, dir); len(other.records) > 0 {
		t.Error("the jobs of another request were accepted")
	}
}

func TestOnlyAWholeSetOfShardsIsMerged(t *testing.T) {
	three := Division{Count: 3, Request: Request{Files: map[string]string{"data.csv": "a"}}}
	finish := func(f *Folder, d Division, indices ...int) {
		for _, index := range indices {
			j, err := f.ShardJournal(d, index)
			must(t, err)
			must(t, j.Keep(work.Key{}, work.Entry{}))
			must(t, j.Close())
			must(t, f.FinishShard(d, index))
		}
	}
	for words, spoil := range map[string]func(*Folder){
		"missing or unfinished: 2": func(f *Folder) { must(t, os.Remove(f.path(three.shardDir(2), shardFile))) },
		"shard 1/3 is repeated":    func(f *Folder) { must(t, os.CopyFS(f.path(shardsDir, "copy"), os.DirFS(f.path(three.shardDir(1))))) },
		"the number of shards":     func(f *Folder) { finish(f, Division{Count: 2, Request: three.Request}, 1) },
		"the seed":                 func(f *Folder) { finish(f, Division{Count: 3, Request: Request{Seed: 5}}, 1) },
		"the contents of data.csv": func(f *Folder) {
			finish(f, Division{Count: 3, Request: Request{Files: map[string]string{"data.csv": "b"}}}, 1)
		},
		"run shard 3/3 again": func(f *Folder) {
			names, _ := filepath.Glob(f.path(three.shardDir(3), "*.jobs"))
			must(t, os.Truncate(names[0], 20))
		},
	} {
		f := opened(t, t.TempDir())
		finish(f, three, 3, 1, 2, 1)
		if shards, err := f.Shards(); err != nil || len(shards) != 3 {
			t.Fatal(shards, err)
		}
		spoil(f)
		_, err := f.Shards()
		refused(t, err, words)
	}
}
