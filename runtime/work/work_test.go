package work

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// memory is a journal that several pools can fill in turn.
type memory struct {
	entries sync.Map
	failure error
}

func (m *memory) Find(key Key) (Entry, bool) {
	found, ok := m.entries.Load(key)
	e, _ := found.(Entry)
	return Entry{slices.Clone(e.Values), e.Took}, ok
}

func (m *memory) Keep(key Key, e Entry) error {
	if m.failure == nil {
		m.entries.Store(key, Entry{slices.Clone(e.Values), e.Took})
	}
	return m.failure
}

// costly returns a job that is worth keeping, and counts its runs.
func costly(runs *atomic.Int64, offset float64) func(int) ([]float64, error) {
	return func(i int) ([]float64, error) {
		for start := time.Now(); !worthKeeping(Entry{make([]float64, 1), time.Since(start)}); {
			runtime.Gosched()
		}
		runs.Add(1)
		return []float64{offset + float64(i)}, nil
	}
}

func TestEachReportsTheLowestFailure(t *testing.T) {
	_, err := (&Pool{Threads: 4}).Each(t.Context(), "", 50, func(i int) ([]float64, error) {
		if i >= 7 {
			return nil, fmt.Errorf("job %d", i)
		}
		return nil, nil
	})
	if err == nil || err.Error() != "job 7" {
		t.Errorf("the error is %v", err)
	}
}

func TestResumingRepeatsNoFinishedJob(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.IntRange(1, 5), 1, 4).Draw(t, "sizes")
		stop := rapid.Int64Range(1, 20).Draw(t, "stop")
		// Every call has the same label, and depends on the one before.
		run := func(ctx context.Context, p *Pool, runs *atomic.Int64) (all [][]float64) {
			for offset := 0.0; len(all) < len(sizes); {
				results, err := p.Each(ctx, "step", sizes[len(all)], costly(runs, offset))
				if err != nil {
					return nil
				}
				all, offset = append(all, slices.Concat(results...)), 10*(results[len(results)-1][0]+1)
			}
			return all
		}
		var whole, broken atomic.Int64
		want, journal := run(t.Context(), &Pool{}, &whole), &memory{}
		ctx, cancel := context.WithCancel(t.Context())
		defer cancel()
		run(ctx, &Pool{Journal: journal, Progress: func(string, int, int) {
			if broken.Load() == stop {
				cancel()
			}
		}}, &broken)
		if got := run(t.Context(), &Pool{Journal: journal, Threads: 3}, &broken); !reflect.DeepEqual(got, want) || broken.Load() != whole.Load() {
			t.Fatalf("got %v in %d jobs, want %v in %d", got, broken.Load(), want, whole.Load())
		}
	})
}

func TestARunThatStraysFindsNoLaterJob(t *testing.T) {
	journal := &memory{}
	for _, first := range []float64{1, 2} {
		p, runs := &Pool{Journal: journal}, &atomic.Int64{}
		_, _ = p.Each(t.Context(), "", 1, costly(runs, first))
		journal.entries.Delete(Key{}.then("", 1).then("job", 0))
		if got, _ := p.Each(t.Context(), "", 1, costly(runs, first)); got[0][0] != first {
			t.Errorf("after %v the job gave %v", first, got)
		}
	}
}

func TestAJobThatWasInterruptedIsNotKept(t *testing.T) {
	journal, runs := &memory{}, &atomic.Int64{}
	ctx, cancel := context.WithCancel(t.Context())
	_, err := (&Pool{Journal: journal}).Each(ctx, "", 1, func(i int) ([]float64, error) {
		cancel()
		return costly(runs, -1)(i)
	})
	got, _ := (&Pool{Journal: journal}).Each(t.Context(), "", 1, costly(runs, 5))
	if !errors.Is(err, context.Canceled) || got[0][0] != 5 {
		t.Errorf("the error is %v, and then the job gave %v", err, got)
	}
}

func TestTheClockIsAskedOnce(t *testing.T) {
	journal, past, future := &memory{}, time.Now(), time.Now().Add(time.Hour)
	ask := func(deadline time.Time, budget time.Duration) [2]bool {
		p := &Pool{Journal: journal, Deadline: deadline, Budget: budget}
		inside, _ := p.Each(t.Context(), "", 1, func(int) ([]float64, error) {
			if p.Inner().Affords(time.Second) {
				return []float64{1}, nil
			}
			return []float64{0}, nil
		})
		return [2]bool{inside[0][0] == 1, p.Affords(time.Second)}
	}
	if first, again := ask(past, 1), ask(future, 1); first != [2]bool{} || again != first {
		t.Errorf("the answers were %v, and then %v", first, again)
	}
	if !ask(future, 2)[1] {
		t.Error("a new budget got the old answer")
	}
}

func TestWorkThatCannotBeKeptEndsTheRun(t *testing.T) {
	full := errors.New("the disk is full")
	if _, err := (&Pool{Journal: &memory{failure: full}}).Each(t.Context(), "", 2, costly(&atomic.Int64{}, 0)); !errors.Is(err, full) {
		t.Errorf("after a job the error is %v", err)
	}
	p := &Pool{Journal: &memory{failure: full}}
	p.Affords(0)
	if _, err := p.Each(t.Context(), "", 0, nil); !errors.Is(err, full) {
		t.Errorf("after an answer the error is %v", err)
	}
}

func TestShardsDoEachJobOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		shards, points, jobs := rapid.IntRange(1, 7).Draw(t, "shards"), rapid.IntRange(1, 9).Draw(t, "points"), rapid.IntRange(1, 8).Draw(t, "jobs")
		journal, runs := &memory{}, make([]atomic.Int64, shards+1)
		for index := shards; index >= 0; index-- {
			p := &Pool{Journal: journal, Shard: Shard{Index: index, Count: shards}}
			for point := range points {
				if !p.Begin(Part{Point: point, Points: points}) {
					continue
				}
				p.Divide()
				got, err := p.Each(t.Context(), "", jobs, costly(&runs[index], 100*float64(point)))
				if index == 0 && (err != nil || got[jobs-1][0] != float64(100*point+jobs-1)) {
					t.Fatalf("the merge got %v, %v", got, err)
				}
			}
		}
		total := int64(0)
		for index := range runs {
			if total += runs[index].Load(); runs[index].Load() > int64((points+shards-1)/shards*jobs) {
				t.Fatalf("shard %d did %d jobs", index, runs[index].Load())
			}
		}
		if runs[0].Load() > 0 || total != int64(points*jobs) {
			t.Fatalf("the merge did %d jobs, and all together %d", runs[0].Load(), total)
		}
	})
}

func TestAShardThatIgnoresItsErrorKeepsNothingMore(t *testing.T) {
	p, runs := &Pool{Journal: &memory{}, Shard: Shard{Index: 1, Count: 2}}, &atomic.Int64{}
	p.Begin(Part{Points: 1})
	p.Divide()
	for range 2 {
		if _, err := p.Each(t.Context(), "", 4, costly(runs, 0)); !errors.Is(err, ErrShareDone) || runs.Load() != 2 {
			t.Fatalf("the error is %v, after %d jobs", err, runs.Load())
		}
	}
}

// grow simulates until an error that falls as the square root of the draws meets its target. It returns
// the sum of the jobs' results, and how many draws it made itself.
func grow(ctx context.Context, p *Pool) (sum float64, made int64, err error) {
	const jobs, needed = 4, 200
	p.Begin(Part{Points: 1})
	draws, ladder, spent := 1, p.Ladder(), time.Duration(0)
	simulation := Simulations{Count: 1, Draws: func(int) int { return draws }, Double: func(int, int) error {
		var runs atomic.Int64
		results, err := p.Each(ctx, "", jobs, costly(&runs, float64(draws)))
		for _, r := range results {
			sum += r[0]
		}
		made, draws = made+runs.Load()*int64(draws), 2*draws
		return err
	}}
	for draws < needed && err == nil {
		spent, err = ladder.Climb(Climb{Factor: 2, Limit: 1 << 20, Ratio: math.Sqrt(needed / float64(draws)), Spent: spent, Simulations: simulation})
	}
	return sum, made, err
}

func TestShardsClimbAheadOfTheMerge(t *testing.T) {
	want, whole, _ := grow(t.Context(), &Pool{})
	journal := &memory{}
	for index := 1; index <= 4; index++ {
		_, made, err := grow(t.Context(), &Pool{Journal: journal, Shard: Shard{Index: index, Count: 4, Patience: 1}})
		if !errors.Is(err, ErrShareDone) || made > 6*whole/10 {
			t.Errorf("shard %d made %d of %d draws: %v", index, made, whole, err)
		}
	}
	if got, made, err := grow(t.Context(), &Pool{Journal: journal, Shard: Shard{Count: 4}}); got != want || made > 0 || err != nil {
		t.Errorf("the merge got %v for %v, and made %d draws: %v", got, want, made, err)
	}
}

func TestSpreadInsideJobsKeepsToTheThreads(t *testing.T) {
	const threads, jobs, parts = 3, 7, 20
	pool := &Pool{Threads: threads}
	var visits [jobs][parts]int
	var busy, overrun atomic.Int32
	_, err := pool.Each(t.Context(), "", jobs, func(job int) ([]float64, error) {
		return nil, pool.Spread(t.Context(), parts, func(part int) error {
			if busy.Add(1) > threads {
				overrun.Add(1)
			}
			visits[job][part]++
			runtime.Gosched()
			busy.Add(-1)
			return nil
		})
	})
	if err != nil || overrun.Load() > 0 {
		t.Errorf("%d parts ran on too many threads, and the error is %v", overrun.Load(), err)
	}
	for job, counts := range visits {
		if slices.Min(counts[:]) != 1 || slices.Max(counts[:]) != 1 {
			t.Errorf("the parts of job %d ran %v times", job, counts)
		}
	}
}
