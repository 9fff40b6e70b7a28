// Package work runs numbered jobs on all cores. Jobs are cut without regard to the number of threads
// and their results are returned in order, so a run gives the same bits however it is scheduled.
//
// A run is thus a fixed sequence of calls, and a job is known by its place in it. A pool with a [Journal]
// keeps finished jobs under their places and never does one twice. That is all there is to resuming, and
// to merging: a [Shard] fills a journal with its share, and the merge is a run that finds those jobs done.
package work

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

// Pool runs jobs. The zero Pool runs them in turn, silently, with no deadline.
type Pool struct {
	Threads  int
	Progress Progress // may be nil
	// Deadline is when the run should stop refining its answers. The zero time is never.
	Deadline time.Time
	// Budget is the time that the deadline allowed. A run with another budget asks the clock afresh.
	Budget time.Duration
	// Journal may be nil. A pool that has one serves one goroutine, apart from its own jobs.
	Journal Journal
	// Shard needs a Journal.
	Shard Shard

	outer *Pool        // of an inner pool
	hired atomic.Int64 // threads at work, beside the caller's
	trail
	team
}

// Progress is told how a set of jobs is getting on. It must be safe for concurrent use.
type Progress func(label string, done, total int)

// Each runs job(0), …, job(n−1) and returns their results in order. A job must have no effect but its
// result. If several fail, the error is that of the lowest-numbered one.
func (p *Pool) Each(ctx context.Context, label string, n int, job func(i int) ([]float64, error)) ([][]float64, error) {
	if p.keeps() {
		return p.eachKept(ctx, label, n, job)
	}
	return p.each(ctx, label, n, job)
}

func (p *Pool) each(ctx context.Context, label string, n int, job func(i int) ([]float64, error)) ([][]float64, error) {
	results, errs := make([][]float64, n), make([]error, n)
	var next, done atomic.Int64
	var failed atomic.Bool
	worker := func() error {
		for !failed.Load() && ctx.Err() == nil {
			i := int(next.Add(1)) - 1
			if i >= n {
				break
			}
			if results[i], errs[i] = job(i); errs[i] != nil {
				failed.Store(true)
			}
			p.report(label, int(done.Add(1)), n)
		}
		return ctx.Err()
	}
	p.report(label, 0, n)
	var helpers errgroup.Group
	for range min(p.Threads, n) - 1 {
		p.hired.Add(1)
		helpers.Go(func() error {
			defer p.hired.Add(-1)
			return worker()
		})
	}
	errs = append(errs, worker(), helpers.Wait())
	for _, err := range errs {
		if err != nil {
			return nil, err
		}
	}
	return results, nil
}

// Spread runs job(0), …, job(n−1), which must not touch each other's data. It is for work whose result is more than
// numbers, and so is neither kept nor divided among shards. Inside a job it takes only the threads that are idle.
func (p *Pool) Spread(ctx context.Context, n int, job func(i int) error) error {
	spread := &Pool{Threads: 1}
	for spread.Threads < n && p.hire() {
		spread.Threads++
		defer p.hired.Add(-1)
	}
	_, err := spread.each(ctx, "", n, func(i int) ([]float64, error) { return nil, job(i) })
	return err
}

// hire takes a thread beside the caller's, if one is idle.
func (p *Pool) hire() bool {
	if int(p.hired.Add(1)) < p.Threads {
		return true
	}
	p.hired.Add(-1)
	return false
}

func (p *Pool) report(label string, done, total int) {
	if p.Progress != nil {
		p.Progress(label, done, total)
	}
}

// Inner returns the pool for the work inside one of p's jobs. It keeps none of that work.
func (p *Pool) Inner() *Pool { return &Pool{Deadline: p.Deadline, outer: p} }

// Affords reports whether work that takes this long would end before the deadline. A run that is resumed
// gets the answers that it got before.
func (p *Pool) Affords(d time.Duration) bool {
	switch {
	case p.outer != nil:
		return p.outer.Affords(d)
	case p.keeps():
		return p.recall(p.hasTime(d))
	}
	p.questions.Add(1)
	return p.hasTime(d)
}

func (p *Pool) hasTime(d time.Duration) bool {
	return p.Deadline.IsZero() || time.Until(p.Deadline) > d
}
