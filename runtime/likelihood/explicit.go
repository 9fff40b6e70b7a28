package likelihood

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// HasDensity reports whether every observation has a density, given the latents.
func HasDensity(u *plan.Unit) bool {
	return !slices.ContainsFunc(u.Observations, func(o *ir.Observation) bool { return o.Law.LogDensity == nil })
}

// IsExplicit reports whether the likelihood needs no integration.
func IsExplicit(u *plan.Unit) bool { return len(u.Latents) == 0 && HasDensity(u) }

type conditionalKey struct{}

// Conditional returns the log density of each observation of the unit given its latents, summed over
// the entries that are present. They are functions of the unit's X and Present. Entries that depend on
// each other count only if all are present.
func Conditional(u *plan.Unit) ([]*ir.Statement, error) {
	return plan.Keep(u, conditionalKey{}, func() (terms []*ir.Statement, err error) {
		values, present := u.Parts(u.X), u.Parts(u.Present)
		for i, o := range u.Observations {
			whole := present[i].Not().Sum(o.Law.Event...).Not()
			density := ir.Select(whole, o.Law.LogDensity(values[i]), u.Model.Graph.Number(0))
			terms = append(terms, &ir.Statement{Name: o.Names[0], Place: o.Place, Value: u.Model.InTheta(density.Sum(o.Shape.Without(o.Law.Event...)...))})
		}
		return terms, nil
	})
}

// Explicit returns the likelihood of a design for which [IsExplicit] holds.
func Explicit(d *design.Design) (*Sum, error) {
	sum := &Sum{}
	for _, c := range d.Cohorts {
		terms, err := Conditional(c.Unit)
		if err != nil {
			return nil, err
		}
		var density *ir.Node
		for _, t := range terms {
			density = ir.Accumulate(density, t.Value)
		}
		wide, table := c.Data(c.Inputs)
		sum.Add(c.Unit, wide.Of(density).Sum(ir.Batch), table)
	}
	return sum, nil
}

// Trace returns an error that names a unit whose explicit likelihood is zero or undefined at θ, and why.
// It returns nil if there is none.
func Trace(d *design.Design, theta []float64) error {
	for _, c := range d.Cohorts {
		terms, err := Conditional(c.Unit)
		if err != nil {
			return err
		}
		for _, t := range terms {
			member, err := c.FirstNotFinite(t.Value, c.Inputs, theta)
			if err != nil {
				return err
			}
			if member < 0 {
				continue
			}
			leaves, unit := c.Member(member), c.Set.Describe(c.Units[member])
			if err := c.Unit.Trace(theta, leaves, unit); err != nil {
				return err
			}
			maps.Copy(leaves, d.Model.Values(theta))
			if cause := leaves.Cause(t.Value); cause != nil && cause.IsRequirement() {
				return fmt.Errorf("%s: %s: %s%s", t.Place, t.Name, cause.Failure(), d.Model.Circumstances(theta, unit))
			}
			return fmt.Errorf("%s: the observed %s is impossible under its law%s", t.Place, t.Name, d.Model.Circumstances(theta, unit))
		}
	}
	return nil
}
