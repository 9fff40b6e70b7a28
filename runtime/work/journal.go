package work

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"sync/atomic"
	"time"
)

// Key names a place in a run. It is a hash of all that led there: each call's label, size and results, and
// each answer of the clock. A run that strays from an earlier one therefore finds none of its later jobs.
type Key [16]byte

// then returns the key that follows from k and an event.
func (k Key) then(event string, numbers ...int64) Key {
	sum := sha256.Sum256(fmt.Appendf(k[:], "%q%d", event, numbers))
	return Key(sum[:])
}

// Entry is a finished job.
type Entry struct {
	Values []float64
	Took   time.Duration
}

// Journal holds the finished jobs of one model, data set, seed and version. It is safe for concurrent use.
type Journal interface {
	Find(Key) (Entry, bool)
	Keep(Key, Entry) error
}

// trail follows a run that has a journal.
type trail struct {
	place Key
	// busy says that jobs are running, so that any call comes from one of them.
	busy atomic.Bool
	// questions counts the answers of the clock that were not recorded.
	questions atomic.Int64
	// saved is the time that the jobs found in the journal once took, in nanoseconds.
	saved atomic.Int64
	// unrecorded is why an answer could not be kept. It ends the run at the next call.
	unrecorded error
}

func (p *Pool) keeps() bool { return p.Journal != nil && !p.busy.Load() }

// worthKeeping holds the journal under 10 MB for each second of a core's work.
func worthKeeping(e Entry) bool {
	return e.Took > 50*time.Microsecond+time.Duration(len(e.Values))*800*time.Nanosecond
}

func (p *Pool) eachKept(ctx context.Context, label string, n int, job func(i int) ([]float64, error)) ([][]float64, error) {
	if p.unrecorded != nil {
		return nil, p.unrecorded
	}
	if p.blind {
		return nil, ErrShareDone
	}
	p.busy.Store(true)
	defer p.busy.Store(false)
	call := p.place.then(label, int64(n))
	if p.dividing {
		return nil, p.doShare(ctx, label, n, func(i int) ([]float64, error) { return p.do(ctx, call, i, job) })
	}
	sums := make([]int64, n)
	results, err := p.each(ctx, label, n, func(i int) ([]float64, error) {
		values, err := p.do(ctx, call, i, job)
		sums[i] = checksum(values)
		return values, err
	})
	p.place = call.then("results", sums...)
	return results, err
}

// do finds a job in the journal, or runs it.
func (p *Pool) do(ctx context.Context, call Key, i int, job func(i int) ([]float64, error)) ([]float64, error) {
	key := call.then("job", int64(i))
	if found, ok := p.Journal.Find(key); ok {
		p.saved.Add(int64(found.Took))
		return found.Values, nil
	}
	start, questions := time.Now(), p.questions.Load()
	values, err := job(i)
	if err != nil || ctx.Err() != nil { // a job that was interrupted may have stopped short
		return values, err
	}
	// A job that may have asked the clock could come out otherwise next time, so it is kept however cheap.
	if e := (Entry{values, time.Since(start)}); worthKeeping(e) || p.dividing || p.questions.Load() != questions {
		err = p.Journal.Keep(key, e)
	}
	return values, err
}

func checksum(values []float64) int64 {
	sum := crc32.NewIEEE()
	_ = binary.Write(sum, binary.LittleEndian, values) // a hash accepts everything
	return int64(sum.Sum32())
}

// recall returns the answer that was given at this place, or records this one.
func (p *Pool) recall(answer bool) bool {
	if p.blind {
		return false
	}
	key := p.place.then("affords", int64(p.Budget))
	found, ok := p.Journal.Find(key)
	if !ok {
		if found.Values = []float64{0}; answer {
			found.Values[0] = 1
		}
		if err := p.Journal.Keep(key, found); err != nil {
			p.unrecorded = err
		}
	}
	p.place = p.place.then("answer", int64(found.Values[0]))
	return found.Values[0] == 1
}

// Aside runs work that fills a cache, or finds it full. The calls that follow keep their places either
// way. The numbers must tell apart all that the work might be.
func (p *Pool) Aside(run func() error, numbers ...int) error { return p.at(p.mark(), run, numbers...) }

// mark returns a key that nothing else in the run has.
func (p *Pool) mark() Key {
	if !p.keeps() {
		return Key{}
	}
	p.place = p.place.then("mark")
	return p.place
}

// at runs work at a place that follows from a mark and some numbers, and from nothing since.
func (p *Pool) at(mark Key, run func() error, numbers ...int) error {
	if !p.keeps() {
		return run()
	}
	defer func(place Key) { p.place = place }(p.place)
	for _, n := range numbers {
		mark = mark.then("at", int64(n))
	}
	p.place = mark.then("aside")
	return run()
}
