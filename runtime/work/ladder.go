package work

import (
	"errors"
	"math"
	"time"
)

// Ladder doubles simulations until they are accurate. What a doubling computes does not depend on the
// results of those before it; they only say when to stop. So shards can divide the doublings that will
// probably be needed without seeing any result, and the merge takes as many as it does need.
type Ladder struct {
	pool   *Pool
	mark   Key
	height int // doublings so far
	// firstRatio is the error over its target at the foot.
	firstRatio float64
}

// Ladder returns a ladder for simulations as they now stand.
func (p *Pool) Ladder() *Ladder { return &Ladder{pool: p, mark: p.mark()} }

// Climb is a round of growth.
type Climb struct {
	// Factor multiplies the draws, and Limit is the most that anything may. Factor is a power of two.
	Factor, Limit int
	// Ratio is the error over its target, and Spent what the draws so far took, if that is known.
	Ratio float64
	Spent time.Duration
	Simulations
}

// Simulations grow together.
type Simulations struct {
	Count int
	// Draws returns those that one of them has. It should count a doubling that ended in [ErrShareDone], or
	// the shard's work on the next is wasted.
	Draws func(k int) int
	// Double doubles the draws of one of them, which takes it to that many times those it began the round with.
	Double func(k, times int) error
}

// Climb does a round, and returns what all the draws so far would take if none were in the journal.
func (l *Ladder) Climb(c Climb) (time.Duration, error) {
	if l.pool.blind {
		return 0, ErrShareDone
	}
	if l.height == 0 {
		l.firstRatio = c.Ratio
	}
	p, goal := l.pool, min(max(float64(c.Factor), l.forecast(c.Ratio)), float64(c.Limit))
	for times := 1; times < c.Factor; times *= 2 {
		if p.keeps() && p.climbs && p.Shard.Index > 0 && c.Spent >= p.Shard.Patience {
			return 0, l.divide(c, times, goal)
		}
		start, saved := time.Now(), p.saved.Load()
		if err := l.double(c, 2*times); err != nil {
			return 0, err
		}
		c.Spent = 2 * (time.Since(start) + time.Duration(p.saved.Load()-saved)/time.Duration(max(p.Threads, 1)))
	}
	return c.Spent, nil
}

func (l *Ladder) double(c Climb, times int) (err error) {
	if p := l.pool; p.keeps() {
		p.divisible = p.climbs
		defer func() { p.divisible = false }()
	}
	l.height++
	for k := 0; k < c.Count && (err == nil || errors.Is(err, ErrShareDone)); k++ {
		if l.pool.dividing {
			l.pool.blind = false // a doubling needs no earlier result
		}
		err = l.pool.at(l.mark, func() error { return c.Double(k, times) }, l.height, k, c.Draws(k))
	}
	return err
}

// divide does this shard's share of the doublings from times up to the goal, as far as the budget goes.
func (l *Ladder) divide(c Climb, times int, goal float64) error {
	p := l.pool
	p.Divide()
	for share := c.Spent / time.Duration(p.size); float64(times) < goal; times, share = 2*times, 2*share {
		if times >= c.Factor && !p.hasTime(share) {
			break
		}
		if err := l.double(c, 2*times); err != nil && !errors.Is(err, ErrShareDone) {
			return err
		}
	}
	p.blind = true
	return ErrShareDone
}

// forecast returns the factor that will probably meet the target. The draws that are needed go as a power
// of the ratio: 2 for plain Monte Carlo, and less if Sobol points have been seen to gain faster.
func (l *Ladder) forecast(ratio float64) float64 {
	const margin, telling = 1.5, 4 // for the noise in a ratio; doublings that show a rate
	power := 2.0
	if l.height >= telling && ratio < l.firstRatio {
		power = min(max(float64(l.height)/math.Log2(l.firstRatio/ratio), 1), 2)
	}
	return margin * math.Pow(ratio, power)
}
