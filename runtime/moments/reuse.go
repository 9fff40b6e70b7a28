package moments

import (
	"context"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/runtime/design"
)

// For returns the same moments on another data set of the model, if they apply to it. Closed forms, rules
// and banks apply to any units with as many rows; what was simulated case by case needs the same cases.
// The two sets may be used concurrently, as long as neither is refined.
func (s *Set) For(d *design.Design) (*Set, bool) {
	other := &Set{Design: d, Engine: s.Engine}
	for _, c := range d.Cohorts {
		k := slices.IndexFunc(s.Cohorts, func(own *design.Cohort) bool { return own.Unit == c.Unit })
		if k < 0 {
			return nil, false
		}
		source := s.Sources[k]
		switch own := source.(type) {
		case exact, *separated:
		case *quadrature:
			source = &quadrature{cohort: c, forward: own.forward, noise: own.noise, levels: own.levels}
		default:
			if !maps.EqualFunc(c.Inputs, s.Cohorts[k].Inputs, slices.Equal) {
				return nil, false
			}
			source = borrowed{source}
		}
		other.Sources = append(other.Sources, source)
	}
	return other, true
}

// borrowed hides an emulator from Emulate and Cover, which would refine it for other data.
type borrowed struct{ Source }

// Holds returns an error if θ lies outside the region that the moments were emulated in.
func (s *Set) Holds(ctx context.Context, theta []float64) error {
	for _, source := range s.Sources {
		if b, ok := source.(borrowed); ok && b.Global() {
			if err := b.Focus(ctx, theta); err != nil {
				return err
			}
		}
	}
	return nil
}
