package likelihood

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// WithoutDensity returns the first observation that has no density given the latents, or nil.
func WithoutDensity(u *plan.Unit) *ir.Observation {
	if i := slices.IndexFunc(u.Observations, func(o *ir.Observation) bool { return o.Law.LogDensity == nil }); i >= 0 {
		return u.Observations[i]
	}
	return nil
}

// HasDensity reports whether every observation has a density, given the latents.
func HasDensity(u *plan.Unit) bool { return WithoutDensity(u) == nil }

// IsExplicit reports whether the likelihood needs no integration.
func IsExplicit(u *plan.Unit) bool { return len(u.Latents) == 0 && HasDensity(u) }

type conditionalKey struct{}

// Conditional returns the log density of each observation of the unit given its latents, summed over
// the entries that are present. They are functions of the unit's X and Present. Entries that depend on
// each other count only if all are present.
func Conditional(u *plan.Unit) ([]*ir.Statement, error) {
	return plan.Keep(u, conditionalKey{}, func() (terms []*ir.Statement, err error) {
		for _, o := range u.Observations {
			density := ByEntry(u, o).Sum(o.Shape.Without(o.Law.Event...)...)
			terms = append(terms, &ir.Statement{Name: o.Names[0], Place: o.Place, Value: u.Model.InTheta(density)})
		}
		return terms, nil
	})
}

// ByEntry returns an observation's log density for each entry outside its law's event, and 0 for those that
// do not count.
func ByEntry(u *plan.Unit, o *ir.Observation) *ir.Node {
	i := slices.Index(u.Observations, o)
	whole := u.Parts(u.Present)[i].Not().Sum(o.Law.Event...).Not()
	// A law that branches on its value would pass a NaN on to the gradient, even from an entry that is masked.
	zero := u.Model.Graph.Number(0)
	return ir.Select(whole, o.Law.LogDensity(ir.Select(whole, u.Parts(u.X)[i], zero)), zero)
}

// RequireWhole returns an error if a unit has some, but not all, of a set of entries that depend on each other.
// Their law gives no density for the part. Outcomes, such as a time and a status, mean nothing apart, and are
// left out together.
func RequireWhole(c *design.Cohort) error {
	u := c.Unit
	for i, o := range u.Observations {
		if c.Present == nil || len(o.Law.Event) == 0 || o.Law.Outcomes > 1 {
			continue
		}
		present := u.Parts(u.Present)[i]
		broken := present.Sum(o.Law.Event...).Mul(present.Not().Sum(o.Law.Event...))
		counts, err := c.Each(c.Inputs, make([]float64, len(u.Model.Names)), broken.Sum(broken.Shape...))
		if err != nil {
			return err
		}
		if member := slices.IndexFunc(counts[0], func(count float64) bool { return count > 0 }); member >= 0 {
			return fmt.Errorf(`%s: part of %s is missing for %s, and %s has no density for the rest; use likelihood = "calibrated"`,
				o.Place, o.Names[0], c.Set.Describe(c.Units[member]), o.Law.Name)
		}
	}
	return nil
}

// Total returns the sum of the [Conditional] terms.
func Total(u *plan.Unit) (total *ir.Node, err error) {
	terms, err := Conditional(u)
	for _, t := range terms {
		total = ir.Accumulate(total, t.Value)
	}
	return total, err
}

// Explicit returns the likelihood of a design whose observations have densities that depend on no latent.
func Explicit(d *design.Design) (*Sum, error) {
	sum := &Sum{}
	for _, c := range d.Cohorts {
		density, err := Total(c.Unit)
		if err != nil {
			return nil, err
		}
		sum.AddUnits(c, density)
	}
	return sum, nil
}

// AddUnits adds a log density of one unit's data, for each unit of the cohort.
func (s *Sum) AddUnits(c *design.Cohort, density *ir.Node) {
	wide, table := c.Data(c.Inputs)
	s.Add(c.Unit, wide.Of(density).Sum(ir.Batch), table)
}
