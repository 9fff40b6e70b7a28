package moments

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
)

// For returns the same moments on another data set of the model, if they apply to it. Closed forms, rules
// and banks apply to any units with as many rows; what was simulated case by case applies to the cases it has.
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
			cases, ok := casesAmong(c, s.Cohorts[k])
			if !ok {
				return nil, false
			}
			source = borrowed{source, cases}
		}
		other.Sources = append(other.Sources, source)
	}
	return other, true
}

// casesAmong returns the position of each of a cohort's cases among those of another, if all are there.
func casesAmong(c, other *design.Cohort) (cases []int, ok bool) {
	key := func(c *design.Cohort, k int) string {
		var text []byte
		for _, in := range c.Unit.Inputs {
			text = fmt.Append(text, design.Gather(c.Inputs[in.Value], c.Cases, []int{k}))
		}
		return string(text)
	}
	positions := map[string]int{}
	for k := range other.Cases {
		positions[key(other, k)] = k
	}
	cases = make([]int, c.Cases)
	for k := range cases {
		if cases[k], ok = positions[key(c, k)]; !ok {
			return nil, false
		}
	}
	return cases, true
}

// borrowed is some cases of a source that was simulated for other data. Emulate and Cover leave it alone.
type borrowed struct {
	Source
	cases []int
}

func (b borrowed) Tables(without int) ir.Values {
	tables := maps.Clone(b.Source.Tables(without))
	for leaf, table := range tables {
		if count := len(table) / leaf.Shape.Size(); count > 1 {
			tables[leaf] = design.Gather(table, count, b.cases)
		}
	}
	return tables
}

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
