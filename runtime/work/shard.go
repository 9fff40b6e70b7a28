package work

import (
	"context"
	"errors"
	"time"
)

// Shard is one of several processes that divide a run, none of which sees the others' results. The zero
// Shard is a run that is not divided.
type Shard struct {
	// Index runs from 1 to Count. The merge has 0.
	Index, Count int
	// Patience is how long a round of simulation must take for shards to divide it.
	Patience time.Duration
}

// ErrShareDone ends a part of a shard's run: what comes next needs the results of other shards.
var ErrShareDone = errors.New("this shard's share is done")

// team is the shards that work on the part at hand.
type team struct {
	rank, size int
	// climbs says that the team divides the rounds of a [Ladder].
	climbs bool
	// divisible says that the calls at hand may be divided, and dividing that they do only this shard's share.
	divisible, dividing bool
	// blind says that results have been withheld, so that a caller who goes on no longer follows the run.
	blind bool
}

// Part is a piece of a run that does not depend on the others: one point of one statement.
type Part struct {
	Statement, Point, Points int
	// Prepared says that the part's simulations only prepare for work that [Pool.Divide] will announce.
	Prepared bool
}

// Begin starts a part, and reports whether this process works on it. Points go whole to the shards in
// turn, for as many full turns as there are. The shards form teams for the points that are left over.
func (p *Pool) Begin(part Part) bool {
	p.place = Key{}.then("part", int64(part.Statement), int64(part.Point))
	p.team = team{size: 1}
	if p.Shard.Count == 0 {
		return true
	}
	shards, teams := p.Shard.Count, part.Points%p.Shard.Count
	first := part.Point % shards // of the shards that work on it
	if part.Point < part.Points-teams {
		teams = shards
	}
	p.team = team{rank: (p.Shard.Index - 1) / teams, size: (shards - first + teams - 1) / teams}
	p.climbs = p.size > 1 && !part.Prepared
	return p.Shard.Index == 0 || (p.Shard.Index-1)%teams == first
}

// Divide announces that the next call of Each holds the bulk of what is left of the part. Shards that
// share the part do a share of it each, and get [ErrShareDone].
func (p *Pool) Divide() {
	if p.keeps() {
		p.divisible = p.size > 1
		p.dividing = p.divisible && p.Shard.Index > 0
	}
}

// Divisible reports whether the work at hand may be divided, so that no process should fill a cache for the
// whole of it. The merge gets the answer that the shards got.
func (p *Pool) Divisible() bool { return p.divisible }

func (p *Pool) doShare(ctx context.Context, label string, n int, job func(i int) ([]float64, error)) error {
	p.blind = true
	_, err := p.each(ctx, label, (n-p.rank+p.size-1)/p.size, func(k int) ([]float64, error) {
		_, err := job(p.rank + k*p.size)
		return nil, err
	})
	if err != nil {
		return err
	}
	return ErrShareDone
}

// Divided reports whether this shard has done only its share of some work in the part at hand.
func (p *Pool) Divided() bool { return p.dividing }
