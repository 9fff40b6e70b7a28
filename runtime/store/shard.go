package store

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	inputsDir   = shardsDir + "/inputs"
	requestFile = shardsDir + "/request.json"
	shardFile   = "shard.json"
	// MaxShards is the most shards that a run may have.
	MaxShards = 10000
)

// Division is a run that is divided into shards.
type Division struct {
	versioned
	Count   int           `json:"shards"`
	Budget  time.Duration `json:"budget_ns"`
	Request Request       `json:"run"`
}

// Shard is the record of a finished shard.
type Shard struct {
	Division
	Index int `json:"shard"`
	// Jobs holds the hash of each of its files of jobs, by name.
	Jobs map[string]string `json:"jobs_sha256"`

	dir string
}

func (d Division) shardDir(index int) string {
	return fmt.Sprintf("%s/%d-of-%d-%s", shardsDir, index, d.Count, d.Request.fingerprint())
}

// SaveInputs keeps copies of the files that a divided run reads, so that the merge needs only the folder.
func (f *Folder) SaveInputs(files map[string][]byte) error {
	for _, contents := range files {
		hash := Hash(contents)
		if saved, _ := HashFile(f.path(inputsDir, hash)); saved == hash {
			continue
		}
		if err := f.write(path.Join(inputsDir, hash), contents); err != nil {
			return err
		}
	}
	return nil
}

// Input returns the saved copy of a file that a request names.
func (f *Folder) Input(r Request, name string) ([]byte, error) {
	hash, known := r.Files[name]
	if !known {
		return nil, fmt.Errorf("%s was not saved with the shards", name)
	}
	contents, err := os.ReadFile(f.path(inputsDir, filepath.Base(hash)))
	if err != nil || Hash(contents) != hash {
		return nil, fmt.Errorf("the copy of %s in %s is missing or damaged; run one of the shards again", name, f.path(inputsDir))
	}
	return contents, nil
}

// LogDir returns where in a folder the logs of a cluster's jobs go.
func LogDir(dir string) string { return filepath.Join(dir, shardsDir) }

// Submit records a division for shards that start later, and returns what undoes that. It refuses a folder
// that holds shards of another, which could not be merged with them.
func (f *Folder) Submit(d Division) (withdraw func() error, err error) {
	shards, err := f.finishedShards()
	if err != nil {
		return nil, err
	}
	for _, s := range shards {
		if !s.equals(d) {
			return nil, fmt.Errorf("%s belongs to another run; merge or delete it, or choose another folder", f.path(s.dir))
		}
	}
	withdraw = func() error { return os.Remove(f.path(requestFile)) }
	if earlier, err := f.Submitted(); err == nil {
		if !earlier.equals(d) {
			return nil, fmt.Errorf("another run has been submitted into %s and not merged; delete %s, or choose another folder", f.dir, f.path(shardsDir))
		}
		withdraw = func() error { return nil } // jobs of the earlier submission may still need the record
	}
	return withdraw, f.writeJSON(requestFile, d.stamped())
}

func (d Division) equals(other Division) bool {
	return d.Count == other.Count && d.Request.Difference(other.Request) == ""
}

func (d Division) stamped() Division {
	d.versioned, d.Request.versioned = current, current
	return d
}

// Submitted returns the division that Submit recorded.
func (f *Folder) Submitted() (d Division, err error) {
	if err = readJSON(f.path(requestFile), &d); errors.Is(err, fs.ErrNotExist) {
		return d, fmt.Errorf("no run has been submitted into %s", f.dir)
	}
	return d, err
}

// ShardJournal returns the work of one shard.
func (f *Folder) ShardJournal(d Division, index int) (*Journal, error) {
	return openJournal(d.Request, f.path(d.shardDir(index)))
}

// FinishShard records that a shard is done. Its journal must have been closed.
func (f *Folder) FinishShard(d Division, index int) error {
	s := Shard{Division: d.stamped(), Index: index, Jobs: map[string]string{}, dir: d.shardDir(index)}
	names, err := fs.Glob(os.DirFS(f.path(s.dir)), "*"+jobsSuffix)
	for _, name := range names {
		if err == nil {
			s.Jobs[name], err = HashFile(f.path(s.dir, name))
		}
	}
	if err != nil {
		return err
	}
	return f.writeJSON(path.Join(s.dir, shardFile), s)
}

func (f *Folder) finishedShards() ([]Shard, error) {
	names, err := fs.Glob(os.DirFS(f.dir), shardsDir+"/*/"+shardFile)
	shards := make([]Shard, len(names))
	for i, name := range names {
		s := &shards[i]
		if err := readJSON(f.path(name), s); err != nil {
			return nil, err
		}
		if s.dir = path.Dir(name); s.Index < 1 || s.Index > s.Count || s.Count > MaxShards {
			return nil, fmt.Errorf("%s is damaged: there is no shard %d/%d", f.path(name), s.Index, s.Count)
		}
	}
	return shards, err
}

// Shards returns the shards in order, if they are all those of one run, each once and whole.
func (f *Folder) Shards() ([]Shard, error) {
	found, err := f.finishedShards()
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fmt.Errorf("%s holds no finished shards; write them with \"hbm run MODEL --shard i/n --out DIR\" (a merge deletes them when it is done)", f.dir)
	}
	first := found[0]
	shards := make([]Shard, first.Count)
	for _, s := range found {
		difference := first.Request.Difference(s.Request)
		if difference == "" && s.Count != first.Count {
			difference = "the number of shards"
		}
		if difference != "" {
			return nil, fmt.Errorf("the shards %s and %s belong to different runs: they differ in %s; delete the foreign one", f.path(first.dir), f.path(s.dir), difference)
		}
		if twin := shards[s.Index-1]; twin.Index > 0 {
			return nil, fmt.Errorf("shard %d/%d is repeated, in %s and %s; delete one", s.Index, s.Count, f.path(twin.dir), f.path(s.dir))
		}
		for name, hash := range s.Jobs {
			if actual, _ := HashFile(f.path(s.dir, name)); actual != hash {
				return nil, fmt.Errorf("%s is missing or damaged; run shard %d/%d again", f.path(s.dir, name), s.Index, s.Count)
			}
		}
		shards[s.Index-1] = s
	}
	return shards, f.requireAll(shards)
}

func (f *Folder) requireAll(shards []Shard) error {
	const shown = 20
	var missing []string
	for i, s := range shards {
		if s.Index == 0 {
			missing = append(missing, strconv.Itoa(i+1))
		}
	}
	if len(missing) == 0 {
		return nil
	}
	list := strings.Join(missing[:min(len(missing), shown)], ", ")
	if len(missing) > shown {
		list += ", …"
	}
	return fmt.Errorf("of the %d shards in %s, these are missing or unfinished: %s; run them, then merge again", len(shards), f.dir, list)
}

// ForgetShards deletes shards whose results have been published, and their inputs. The unfinished shards
// of other runs stay, and save their inputs again when they are resumed.
func (f *Folder) ForgetShards(shards []Shard) error {
	var doomed []string
	for _, s := range shards {
		doomed = append(doomed, path.Join(s.dir, shardFile), s.dir)
	}
	for _, name := range append(doomed, requestFile, inputsDir) {
		if err := os.RemoveAll(f.path(name)); err != nil {
			return err
		}
	}
	_ = os.Remove(f.path(shardsDir)) // it fails if the folder is not empty
	return nil
}
