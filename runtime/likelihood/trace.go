package likelihood

import (
	"fmt"
	"maps"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// Trace returns an error that names a unit whose density is zero or undefined at θ, with any latents at their
// centre, and says why. It returns nil if there is none.
func Trace(d *design.Design, theta []float64) error {
	for _, c := range d.Cohorts {
		centred, err := centredLatents(c.Unit)
		if err != nil {
			return err
		}
		for _, o := range c.Unit.Observations {
			if err := traceObservation(c, o, c.Unit.Lowered(centred, ByEntry(c.Unit, o)), theta); err != nil {
				return err
			}
		}
	}
	return nil
}

// centredLatents gives each latent its value when all noise is 0.
func centredLatents(u *plan.Unit) (ir.Substitution, error) {
	centred := ir.Substitution{}
	if len(u.Latents) == 0 {
		return centred, nil
	}
	f, err := u.Forward()
	if err != nil {
		return nil, err
	}
	zero := ir.Substitution{}
	for _, leaf := range f.Noise {
		zero[leaf] = u.Model.Graph.Number(0)
	}
	return centred, ir.Try(func() {
		for _, l := range u.Latents {
			centred[l.Value] = zero.Of(f.Latents[l.Value])
		}
	})
}

func traceObservation(c *design.Cohort, o *ir.Observation, density *ir.Node, theta []float64) error {
	u := c.Unit
	member, err := c.FirstNotFinite(density.Sum(density.Shape...), c.Inputs, theta)
	if err != nil || member < 0 {
		return err
	}
	leaves := c.Member(member)
	if f, err := u.Forward(); err == nil {
		for _, leaf := range f.Noise {
			leaves[leaf] = make([]float64, leaf.Shape.Size())
		}
	}
	if err := u.Trace(theta, leaves, c.Set.Describe(c.Units[member])); err != nil {
		return err
	}
	maps.Copy(leaves, u.Model.Values(theta))
	entries, err := leaves.Evaluate(u.Join(func(other *ir.Observation) *ir.Node {
		if other == o {
			return density
		}
		return u.Model.Graph.Number(0)
	}), 1)
	if err != nil {
		return err
	}
	fault := "is impossible under its law"
	if cause := leaves.Cause(density); cause != nil && cause.IsRequirement() {
		fault = fmt.Sprintf("has no density: %s", cause.Failure())
	}
	entry := ir.FirstNotFinite(entries)
	return c.EntryError(member, max(entry, 0), fault, "", theta)
}
