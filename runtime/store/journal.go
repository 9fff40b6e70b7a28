package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	jobsSuffix = ".jobs"
	// syncEvery bounds the work that a power cut can lose. A process that is killed loses none.
	syncEvery = 5 * time.Second
)

var jobsOpening = fmt.Sprintf("hbm jobs %d\n", formatVersion)

// recordHead opens a record. Count values follow it, and then the CRC-32 of the fingerprint, head and values.
type recordHead struct {
	Key   work.Key
	Took  time.Duration
	Count uint64
}

const headBytes, checksumBytes = 32, 4

// Journal is a [work.Journal] on disk. Each process appends to a file of its own, so none can spoil
// another's. A record that is torn or damaged is passed over, and its job is done again.
type Journal struct {
	dir         string // where new jobs go
	fingerprint string
	records     map[work.Key]extent

	mu     sync.Mutex
	file   *os.File
	synced time.Time
	failed error
}

// extent is where a record is.
type extent struct {
	path         string
	offset, size int64
}

// Journal returns the work that has been done in the folder for a request, by a run or by these shards.
func (f *Folder) Journal(r Request, shards ...Shard) (*Journal, error) {
	dirs := []string{f.path(workDir, r.fingerprint())}
	for _, s := range shards {
		dirs = append(dirs, f.path(s.dir))
	}
	return openJournal(r, dirs...)
}

// openJournal reads the jobs in the folders, and adds new ones to the first.
func openJournal(r Request, dirs ...string) (*Journal, error) {
	j := &Journal{dir: dirs[0], fingerprint: r.fingerprint(), records: map[work.Key]extent{}}
	for _, dir := range dirs {
		entries, err := os.ReadDir(dir)
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
		for _, entry := range entries {
			if !strings.HasSuffix(entry.Name(), jobsSuffix) {
				continue
			}
			if err := j.index(filepath.Join(dir, entry.Name())); err != nil {
				return nil, err
			}
		}
	}
	return j, nil
}

// index notes where a file's sound records are.
func (j *Journal) index(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	reader := bufio.NewReader(file)
	if opening, _ := reader.ReadSlice('\n'); string(opening) != jobsOpening {
		return nil
	}
	for offset := int64(len(jobsOpening)); ; {
		var head recordHead
		peeked, _ := reader.Peek(headBytes)
		if _, err := binary.Decode(peeked, binary.LittleEndian, &head); err != nil || head.Count > uint64(info.Size()-offset)/8 {
			return nil
		}
		record := make([]byte, headBytes+8*head.Count+checksumBytes)
		if _, err := io.ReadFull(reader, record); err != nil {
			return nil
		}
		if _, known := j.records[head.Key]; !known && j.isSound(record) {
			j.records[head.Key] = extent{path, offset, int64(len(record))}
		}
		offset += int64(len(record))
	}
}

func (j *Journal) checksum(body []byte) uint32 {
	return crc32.Update(crc32.ChecksumIEEE([]byte(j.fingerprint)), crc32.IEEETable, body)
}

func (j *Journal) isSound(record []byte) bool {
	end := len(record) - checksumBytes
	return j.checksum(record[:end]) == binary.LittleEndian.Uint32(record[end:])
}

// Find returns a job that an earlier process finished.
func (j *Journal) Find(key work.Key) (work.Entry, bool) {
	at, known := j.records[key]
	if !known {
		return work.Entry{}, false
	}
	file, err := os.Open(at.path)
	if err != nil {
		return work.Entry{}, false
	}
	defer file.Close()
	var head recordHead
	record := make([]byte, at.size)
	if _, err := file.ReadAt(record, at.offset); err != nil || !j.isSound(record) {
		return work.Entry{}, false
	}
	_, _ = binary.Decode(record, binary.LittleEndian, &head) // the record is sound
	values := make([]float64, head.Count)
	_, _ = binary.Decode(record[headBytes:], binary.LittleEndian, values)
	return work.Entry{Values: values, Took: head.Took}, true
}

// Keep adds a finished job. After one failure it adds no more, since they would follow a torn record.
func (j *Journal) Keep(key work.Key, e work.Entry) error {
	record := make([]byte, 0, headBytes+8*len(e.Values)+checksumBytes)
	record, _ = binary.Append(record, binary.LittleEndian, recordHead{key, e.Took, uint64(len(e.Values))}) // both have a fixed size
	record, _ = binary.Append(record, binary.LittleEndian, e.Values)
	record = binary.LittleEndian.AppendUint32(record, j.checksum(record))
	j.mu.Lock()
	defer j.mu.Unlock()
	if j.failed != nil {
		return j.failed
	}
	if err := j.append(record); err != nil {
		j.failed = fmt.Errorf("finished work cannot be saved: %w; once that is mended, the same command goes on from here", err)
	}
	return j.failed
}

func (j *Journal) append(record []byte) (err error) {
	if j.file == nil {
		if j.file, err = create(filepath.Join(j.dir, fmt.Sprint(rand.Uint64(), jobsSuffix))); err != nil {
			return err
		}
		record, j.synced = append([]byte(jobsOpening), record...), time.Now()
	}
	if _, err := j.file.Write(record); err != nil || time.Since(j.synced) < syncEvery {
		return err
	}
	j.synced = time.Now()
	return j.file.Sync()
}

// Close makes the journal safe on disk. It fails if any job could not be kept.
func (j *Journal) Close() error {
	if j.file == nil {
		return j.failed
	}
	if err := errors.Join(j.file.Sync(), j.file.Close()); j.failed == nil {
		return err
	}
	return j.failed
}

// Forget deletes the work for a request whose results have been published.
func (f *Folder) Forget(r Request) error {
	err := os.RemoveAll(f.path(workDir, r.fingerprint()))
	_ = os.Remove(f.path(workDir)) // it fails if other runs have work there
	return err
}
