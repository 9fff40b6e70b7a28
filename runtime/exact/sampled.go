package exact

import (
	"context"
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	firstDraws, maxDraws = 1 << 12, 1 << 22
	// localCost is how many draws of its own a unit needs for one effective draw, roughly. A unit stays with
	// the bank if that gives effective draws for less, and at least leastShared of them at first. The bank's
	// error grows much faster than their number falls, since a narrow kernel is also a steep one.
	localCost, leastShared = 3, 128
	// maxLocal bounds the numbers in one unit's own draws, and maxFrames those in the frames of a cohort.
	maxLocal, maxFrames = 1 << 22, 1 << 24
)

// Sampled is the likelihood by simulation. Units for which a bank of draws from the prior has enough effective
// draws share it; the others get importance sampling around their modes. It holds in the regions that it was
// last focused on. Only the likelihoods that it returns are safe for concurrent use.
type Sampled struct {
	*Integral
	pool    *work.Pool
	key     uint64
	kernels []*kernels // by cohort
	regions []Region
	parts   [][]*part // [region][cohort]
	draws   int       // in the bank

	// A jackknife asks for the same sums and values many times over.
	recentSums   recent[*panel, *simulate.Sums]
	recentValues recent[*part, leftOut]
}

// part is how the units of one cohort are integrated in one region.
type part struct {
	*cohort
	panels []*panel
	locals []*local
	modes  [][]*mode // by member, of the locals
}

// Sampled returns the likelihood by simulation, which must be focused before it is used.
func (in *Integral) Sampled(pool *work.Pool, key uint64) (*Sampled, error) {
	s := &Sampled{Integral: in, pool: pool, key: key, draws: firstDraws}
	for i, c := range in.cohorts {
		k, err := newKernels(c, random.Key(key, "bank", uint64(i)))
		if err != nil {
			return nil, err
		}
		s.kernels = append(s.kernels, k)
	}
	return s, nil
}

// Draws returns the number of draws in the bank. The units' own draws are in proportion.
func (s *Sampled) Draws() int { return s.draws }

// Cost returns the rough number of operations in one value, in the main region.
func (s *Sampled) Cost() (cost float64) {
	for _, p := range s.parts[0] {
		for _, panel := range p.panels {
			cost += float64(s.draws) * (panel.pairCost*float64(panel.across.Len) + simulate.Cost(panel.Forward.Signal))
		}
		for _, l := range p.locals {
			cost += float64(l.size(l.pairs)+p.searchPoints()) * p.pointCost()
		}
	}
	return cost
}

// Describe says how the units are integrated in the main region.
func (s *Sampled) Describe() string {
	units, draws := 0, 0
	for _, p := range s.parts[0] {
		for _, l := range p.locals {
			units, draws = units+1, draws+l.size(l.pairs)
		}
	}
	shared := fmt.Sprintf("a shared bank of %d draws", s.draws)
	if units == 0 {
		return shared
	}
	own := fmt.Sprintf("importance sampling with about %d draws a unit", draws/units)
	if units == s.design.Units() {
		return own
	}
	return fmt.Sprintf("%s, and for %d of the units %s", shared, units, own)
}

// Focus sorts the units and fits their proposals in the regions, unless that is done, and reports whether it did.
func (s *Sampled) Focus(ctx context.Context, regions []Region) (changed bool, err error) {
	if serve(s.regions, regions) {
		return false, nil
	}
	s.regions, s.parts = regions, make([][]*part, len(regions))
	for i, r := range regions {
		for k, c := range s.cohorts {
			p := &part{cohort: c, modes: make([][]*mode, len(c.members))}
			if err := s.divide(ctx, p, s.kernels[k], r, c.members, [][]float64{r.Centre}); err != nil {
				return false, err
			}
			if err := s.chooseAdaptation(p, r); err != nil {
				return false, err
			}
			s.parts[i] = append(s.parts[i], p)
		}
	}
	return true, nil
}

// divide gives the bank those members that it serves well at all the points, and gives the others draws of
// their own.
func (s *Sampled) divide(ctx context.Context, p *part, k *kernels, r Region, members []int, points [][]float64) error {
	cost := simulate.Cost(p.density) + 4*float64(p.dim*p.rank)
	least := max(leastShared, firstDraws*k.pairCost/(localCost*cost)) * float64(s.draws) / firstDraws
	if s.Jumps || len(members)*p.dim*p.rank > maxFrames {
		least = 0
	}
	if err := k.Extend(ctx, s.pool, s.draws); err != nil {
		return err
	}
	var shared, apart []int
	logs := make([]float64, len(p.members))
	for _, panel := range k.panels(p.cohort, members) {
		counts := slices.Repeat([]float64{float64(s.draws)}, len(panel.members))
		for _, theta := range slices.Backward(points) {
			if least > float64(s.draws) {
				break
			}
			here, values, err := panel.effective(theta, s.draws)
			if err != nil {
				return err
			}
			for i, member := range panel.members {
				counts[i], logs[member] = min(counts[i], here[i]), values[i]
			}
		}
		for i, member := range panel.members {
			if counts[i] >= least {
				shared = append(shared, member)
			} else {
				apart = append(apart, member)
			}
		}
	}
	crowded, err := s.localise(ctx, p, r, apart)
	p.panels = k.panels(p.cohort, append(shared, crowded...))
	for _, panel := range p.panels {
		for i, member := range panel.members {
			panel.values[k.shift][i] = logs[member]
		}
	}
	return err
}

// localise gives members draws of their own, except those that it returns, which have too many modes.
func (s *Sampled) localise(ctx context.Context, p *part, r Region, members []int) (crowded []int, err error) {
	s.recentValues.forget()
	w, modes := p.borrow(), p.modes
	defer w.release()
	for _, block := range p.blocks(members) {
		for _, member := range block {
			modes[member] = nil
		}
		if err := w.findModes(r, block, modes, w.starts()); err != nil {
			return nil, err
		}
		for _, member := range block {
			if len(modes[member]) > maxModes {
				crowded = append(crowded, member)
				continue
			}
			l := w.newLocal(member, s.key, modes[member])
			if err := w.resize(l, simulate.Replicates*s.draws/firstDraws); err != nil {
				return nil, err
			}
			p.locals = append(p.locals, l)
		}
		if ctx.Err() != nil {
			break
		}
	}
	return crowded, ctx.Err()
}
