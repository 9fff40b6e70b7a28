package work

import (
	"errors"
	"math"
	"time"

	"gonum.org/v1/gonum/stat/distuv"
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
	p := l.pool
	for times := 1; times < c.Factor; times *= 2 {
		if goal, now := l.goal(c, times); now {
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

// goal returns the factor that a shard should go to in this round, and whether to divide that now. While the round
// is short beside a share of what is to come, doing all of it costs little and makes the forecast sharper.
func (l *Ladder) goal(c Climb, times int) (factor float64, now bool) {
	p := l.pool
	if !p.keeps() || !p.climbs || p.Shard.Index == 0 || c.Spent < p.Shard.Patience {
		return 0, false
	}
	factor = min(l.forecast(c.Ratio), float64(c.Limit))
	if p.Budget > 0 && c.Spent > 0 { // the merge takes no more than one process could afford
		factor = min(factor, float64(times)*float64(p.Budget)/float64(c.Spent))
	}
	return max(factor, float64(c.Factor)), factor < float64(2*p.size*c.Factor)
}

// divide does this shard's share of the doublings from times up to the goal.
func (l *Ladder) divide(c Climb, times int, goal float64) error {
	l.pool.Divide()
	for ; float64(times) < goal; times *= 2 {
		if err := l.double(c, 2*times); err != nil && !errors.Is(err, ErrShareDone) {
			return err
		}
	}
	l.pool.blind = true
	return ErrShareDone
}

// forecast returns the factor to grow by. The draws that are needed go as a power of the ratio: 2 for plain
// Monte Carlo, and down to 1 for Sobol points. That guess is rough, and the more so the further it reaches.
// A team of m does a doubling m times as fast as the merge would, so it does those with a chance over 1/m.
func (l *Ladder) forecast(ratio float64) float64 {
	const telling = 4 // doublings that show a rate
	power := 1.6
	if l.height >= telling && ratio < l.firstRatio {
		power = min(max(float64(l.height)/math.Log2(l.firstRatio/ratio), 1), 2)
	}
	spread := 0.3 + 0.2*math.Log(max(ratio, 1))
	return math.Pow(ratio, power) * math.Exp(spread*distuv.UnitNormal.Quantile(1-1/float64(max(l.pool.size, 2))))
}
