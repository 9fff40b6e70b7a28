package moments

import (
	"context"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Mode is a peak of a posterior, with its standard deviations.
type Mode struct{ Theta, SD []float64 }

// Site is a parameter value at which the moments are needed.
type Site struct {
	Theta []float64
	// Depth is how far the log posterior there lies below its peak.
	Depth float64
	// Drawn says that the posterior is known to reach the site, so that the model must not fail there.
	Drawn bool
}

// tolerance is the error that the moments may have, in Fisher's metric for all the units.
func (s Site) tolerance() float64 { return 0.03 * (1 + max(s.Depth, 0)) }

// matters reports whether the posterior has more than a trace of its mass as deep as this.
func (s Site) matters(dim int) bool { return s.Drawn && s.Depth < 4+float64(dim)/2 }

// Emulate makes the moments that hold only to first order into emulators, and anchors these at the modes. The
// highest mode comes first. It reports whether that changed them. Cover must follow.
func (s *Set) Emulate(ctx context.Context, modes []Mode) (changed bool, err error) {
	for k, source := range s.Sources {
		if l, ok := source.(*local); ok {
			if err := l.affordable(); err != nil {
				return false, err
			}
			source = newEmulator(l)
		}
		if e, ok := source.(*emulator); ok {
			moved, err := e.anchorAt(ctx, modes)
			if err != nil {
				return false, err
			}
			s.Sources[k], changed = e, changed || moved
		}
	}
	return changed, nil
}

// Emulated reports whether Cover has anything to check.
func (s *Set) Emulated() bool {
	return slices.ContainsFunc(s.Sources, func(source Source) bool {
		_, ok := source.(*emulator)
		return ok
	})
}

// Cover checks the emulators at the sites that are farthest from all that they were fitted to, and refines them
// until they pass. It reports whether that changed them.
func (s *Set) Cover(ctx context.Context, sites []Site) (changed bool, err error) {
	for _, source := range s.Sources {
		if e, ok := source.(*emulator); ok {
			refined, err := e.cover(ctx, sites)
			if err != nil {
				return false, err
			}
			changed = changed || refined
		}
	}
	return changed, nil
}

// Rough reports whether an emulator needed more draws than the budget allowed.
func (s *Set) Rough() bool {
	return slices.ContainsFunc(s.Sources, func(source Source) bool {
		e, ok := source.(*emulator)
		return ok && slices.ContainsFunc(e.patches, func(p *patch) bool { return p.rough })
	})
}

// anchorAt gives each mode a patch at first. Later it moves a patch whose highest mode has strayed, and drops
// those that have none.
func (e *emulator) anchorAt(ctx context.Context, modes []Mode) (changed bool, err error) {
	// With a draw for each unit, more draws move a mode by about one standard deviation. Weighing modes against
	// each other takes more, since every moment's error counts.
	draws := float64(len(e.local.cohort.Units)) / float64(e.local.cohort.Cases)
	if len(modes) > 1 {
		draws *= max(1, float64(e.size())/50)
	}
	var kept []*patch
	for _, mode := range modes {
		p := &patch{emulator: e}
		if e.patches != nil {
			p = e.patches[e.patchOf(mode.Theta)]
		}
		if !slices.Contains(kept, p) {
			kept = append(kept, p)
			if p.anchor == nil || p.strayedFrom(mode) {
				changed, err = true, p.moveTo(ctx, mode, simulate.CeilPower(draws))
			}
		}
		if err != nil {
			return false, err
		}
	}
	if changed = changed || len(kept) < len(e.patches); changed {
		e.patches = kept
		e.publish()
	}
	return changed, nil
}

func (p *patch) strayedFrom(mode Mode) bool {
	const deviations = 3
	return slices.ContainsFunc(p.entries, func(k int) bool {
		return math.Abs(mode.Theta[k]-p.anchor.tally.theta[k]) > deviations*mode.SD[k]
	})
}

func (e *emulator) cover(ctx context.Context, sites []Site) (changed bool, err error) {
	own := make([][]Site, len(e.patches))
	for _, site := range sites {
		i := e.patchOf(site.Theta)
		own[i] = append(own[i], site)
	}
	for i, p := range e.patches {
		if len(own[i]) == 0 {
			continue
		}
		r, resized := p.enclose(own[i])
		refined, err := p.refine(ctx, r)
		if err != nil {
			return false, err
		}
		changed = changed || resized || refined
	}
	if changed {
		e.publish()
	}
	return changed, nil
}
