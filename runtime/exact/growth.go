package exact

import (
	"context"
	"errors"
	"math"
	"slices"
	"time"

	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Below so many effective draws, the spread of the replicates does not show a unit's error. The first holds
// at a mode of the posterior, and the second in its tails.
const enoughAtMode, enoughInTail = 20, 8

// weakest is the unit with the fewest effective draws.
type weakest struct {
	count float64
	unit  int // its position in the data set
	theta []float64
}

// check calls visit with each unit's effective number of draws at θ. The local is nil for a unit in the bank.
func (s *Sampled) check(theta []float64, visit func(p *part, member int, l *local, count float64)) error {
	for _, p := range s.parts[nearest(s.regions, theta)] {
		for _, panel := range p.panels {
			counts, _, err := panel.effective(theta, s.draws)
			if err != nil {
				return err
			}
			for i, member := range panel.members {
				visit(p, member, nil, counts[i])
			}
		}
		adapting := p.adapting()
		counts := make([]float64, len(adapting))
		err := s.eachAdapted(p, adapting, theta, func(w *worker, i int, _ leftOut) error {
			counts[i] = effective(w.weight)
			return nil
		})
		if err != nil {
			return err
		}
		w := p.borrow()
		for _, l := range p.locals {
			if l.adapts {
				visit(p, l.member, l, counts[slices.Index(adapting, l)])
				continue
			}
			if _, err := w.estimate(l, theta, simulate.All, nil); err != nil {
				return err
			}
			visit(p, l.member, l, effective(w.weight))
		}
		w.release()
	}
	return nil
}

// weakestAt returns the unit with the fewest effective draws at the points, and the locals that have too few.
// The locals are nil if a unit in the bank has too few.
func (s *Sampled) weakestAt(points [][]float64, enough float64) (w weakest, weak map[*local]bool, err error) {
	w.count, weak = math.Inf(1), map[*local]bool{}
	for _, theta := range points {
		err := s.check(theta, func(p *part, member int, l *local, count float64) {
			if count < enough {
				weak[l] = true
			}
			if count < w.count {
				w = weakest{count, p.Units[member], theta}
			}
		})
		if err != nil {
			return w, nil, err
		}
	}
	if weak[nil] {
		weak = nil
	}
	return w, weak, nil
}

// grow multiplies the draws of some locals by a factor, or all the draws if only is nil. It reports whether
// that was within the limits.
func (s *Sampled) grow(ctx context.Context, factor int, only map[*local]bool) (bool, error) {
	parts := slices.Concat(s.parts...)
	draws, grows := s.draws, func(l *local) bool { return only == nil || only[l] }
	if only == nil {
		draws *= factor
	}
	tooLarge := func(p *part) bool {
		return slices.ContainsFunc(p.locals, func(l *local) bool { return only[l] && !l.hasRoom(factor) })
	}
	if factor == 1 || draws > maxDraws || slices.ContainsFunc(parts, tooLarge) {
		return false, nil
	}
	grown := only != nil
	s.draws = draws
	s.recentValues.forget()
	for _, p := range parts {
		w := p.borrow()
		for _, l := range p.locals {
			if !grows(l) || !l.hasRoom(factor) {
				continue
			}
			if err := errors.Join(ctx.Err(), w.resize(l, factor*l.pairs)); err != nil {
				return false, err
			}
			grown = true
		}
		if w.release(); len(p.panels) > 0 {
			if err := p.panels[0].Extend(ctx, s.pool, s.draws); err != nil {
				return false, err
			}
			grown = true
		}
	}
	return grown, nil
}

// hasRoom reports whether the draws may be multiplied by a factor.
func (l *local) hasRoom(factor int) bool {
	const overhead = 32 // numbers for each draw, beside z
	return l.size(factor*l.pairs)*(len(l.frames[0].centre)+overhead) <= maxLocal
}

// strengthen adds draws until every unit has enough effective ones at the points.
func (s *Sampled) strengthen(ctx context.Context, points [][]float64, enough float64) error {
	// A fit evaluates the likelihood at least this often.
	const evaluations = 100
	for {
		began := time.Now()
		w, weak, err := s.weakestAt(points, enough)
		if err != nil || w.count >= enough {
			return err
		}
		factor := min(simulate.CeilPower(enough/w.count), 4)
		if !s.pool.Affords(time.Since(began) * time.Duration(evaluations/len(points))) {
			factor = 1
		}
		if grown, err := s.grow(ctx, factor, weak); err != nil {
			return err
		} else if !grown {
			return plan.Unreliablef(`the exact likelihood rests on %.0f effective draws of the latents%s; `+
				`the noise is too small, or the unit too far out, for simulation to reach it; use likelihood = "calibrated"`,
				w.count, s.design.Model.Circumstances(w.theta, s.design.Set.Describe(w.unit)))
		}
	}
}

// Settle adds draws until every unit has enough and shortfall is at most 1, and reports whether the budget
// allowed the second.
func (s *Sampled) Settle(ctx context.Context, shortfall func() (float64, error)) (reached bool, err error) {
	var centres [][]float64
	for _, r := range s.regions {
		centres = append(centres, r.Centre)
	}
	growth := simulate.Growth{Pool: s.pool}
	for {
		began := time.Now()
		if err := s.strengthen(ctx, centres, enoughAtMode); err != nil {
			return false, err
		}
		ratio, err := shortfall()
		if err != nil || ratio <= 1 {
			return true, err
		}
		// Nothing is kept from one size to the next, so the whole time counts.
		growth.Took(2, time.Since(began))
		if grown, err := s.grow(ctx, growth.Next(s.draws, ratio), nil); err != nil || !grown {
			return false, err
		}
	}
}

// Cover checks that every unit has enough effective draws at points in the tails of the posterior. If not, it
// mends that, first by proposals that reach there and then by more draws, and reports the change.
func (s *Sampled) Cover(ctx context.Context, points [][]float64) (changed bool, err error) {
	for _, theta := range points {
		mended, err := s.reach(ctx, theta)
		if changed = changed || mended; err != nil {
			return false, err
		}
	}
	if !changed {
		return false, nil
	}
	return true, s.strengthen(ctx, points, 2*enoughInTail)
}

// reach takes units off the bank, and makes locals adapt, if they lose too many effective draws on the way to θ. It
// reports whether anything changed, or some unit has too few.
//
// The logarithm of a mean of n effective draws is too low by about 1/2n. Summed over the units, that can cut off a
// tail, and so hide from the posterior's draws that anything is amiss.
func (s *Sampled) reach(ctx context.Context, theta []float64) (changed bool, err error) {
	const mostBias = 0.1
	region := nearest(s.regions, theta)
	centre, atCentre, bias := s.regions[region].Centre, map[int]float64{}, 0.0
	if err := s.check(centre, func(p *part, member int, _ *local, count float64) { atCentre[p.offset+member] = count }); err != nil {
		return false, err
	}
	banked, fading := map[*part][]int{}, []*local(nil)
	err = s.check(theta, func(p *part, member int, l *local, count float64) {
		changed, bias = changed || count < enoughInTail, bias+1/(2*count)-1/(2*atCentre[p.offset+member])
		if l == nil {
			banked[p] = append(banked[p], member)
		} else if !l.adapts && l.main.theta != nil && count < max(atCentre[p.offset+member]/2, enoughInTail) {
			fading = append(fading, l)
		}
	})
	if err != nil || !changed && bias <= mostBias {
		return false, err
	}
	s.recentValues.forget()
	for _, l := range fading {
		l.adapts, changed = true, true
	}
	for k, p := range s.parts[region] {
		before := len(p.locals)
		if err := s.divide(ctx, p, s.kernels[k], s.regions[region], banked[p], [][]float64{centre, theta}); err != nil {
			return false, err
		}
		changed = changed || len(p.locals) > before
	}
	return changed, nil
}
