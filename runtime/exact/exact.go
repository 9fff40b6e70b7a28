// Package exact integrates the latents out of the likelihood.
//
// A unit's latents are a map of standard normals z, so its likelihood is ∫ p(x | z, θ) φ(z) dz. One program
// gives log p for a batch of points, each of which is a unit and a value of z. Newton's method finds the
// unit's modes and fits a normal law to each. [Quadrature] puts Gauss–Hermite nodes on those laws;
// [Sampled] draws from them, or shares one bank of draws from φ among the units.
package exact

import (
	"fmt"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// maxQuadrature is the most normals that quadrature integrates over, and maxNormal the most if their law given the
// data is normal.
const maxQuadrature, maxNormal = 6, 64

// Integral is the likelihood of a data set, as an integral for each unit.
type Integral struct {
	design  *design.Design
	cohorts []*cohort
	// Dim is the most normals that the observations of a unit depend on.
	Dim int
	// Jumps says that the integrand can jump as they move, as it does at a threshold.
	Jumps bool
	// Density is the log density, given the normals, of one of the longest units.
	Density *ir.Node
}

// New prepares the integrals. It fails if what was observed has no density given the latents.
func New(d *design.Design) (*Integral, error) {
	in, offset := &Integral{design: d}, 0
	for _, c := range d.Cohorts {
		f, err := integrandOf(c.Unit)
		if err != nil {
			return nil, err
		}
		if err := likelihood.RequireWhole(c); err != nil {
			return nil, err
		}
		in.cohorts, offset = append(in.cohorts, newCohort(c, f, offset)), offset+len(c.Units)
		in.Dim, in.Jumps, in.Density = max(in.Dim, f.dim), in.Jumps || f.jumps, f.density
	}
	return in, nil
}

// SuitsQuadrature reports whether the integrand is continuous, and its dimension low.
func (in *Integral) SuitsQuadrature() bool {
	return !in.Jumps && !slices.ContainsFunc(in.cohorts, func(c *cohort) bool { return c.dim > maxQuadrature && !c.normal })
}

// integrand is a unit's log density given the normals behind its latents.
type integrand struct {
	density *ir.Node
	latents ir.Substitution
	classes *classes // nil if no latent is summed over
	dim     int
	// normal says that the density is quadratic in few enough normals, as for a lognormal value with a linear mean.
	jumps, normal bool
	// z is the normals as one vector over the batch, and fromZ reads the noise leaves from it. It has the role
	// of a parameter, as a point's weight has, so that only what depends on the data alone is stored.
	z, weightLeaf *ir.Node
	fromZ         ir.Substitution
}

type integrandKey struct{}

func integrandOf(u *plan.Unit) (*integrand, error) {
	if o := likelihood.WithoutDensity(u); o != nil {
		return nil, fmt.Errorf(`%s: %s has no density given the latents, so there is no exact likelihood; `+
			`observe it with noise, as in "~ normal(…, sd)", or use likelihood = "calibrated"`, o.Place, o.Names[0])
	}
	return plan.Keep(u, integrandKey{}, func() (*integrand, error) {
		total, err := likelihood.Total(u)
		if err != nil {
			return nil, err
		}
		f := &integrand{fromZ: ir.Substitution{}}
		if len(u.Latents) > 0 {
			forward, err := u.Forward()
			if err != nil {
				return nil, err
			}
			f.latents = forward.Latents
		}
		total = u.Lowered(f.latents, total)
		if c := sumClasses(u, f.latents); c != nil && !jumps(c.total) {
			f.classes, total = c, c.total
		}
		f.density, f.jumps = ir.Hoist(total)[0], jumps(total)
		noise := ir.Leaves(ir.Noise, f.density)
		for _, leaf := range noise {
			f.dim += leaf.Shape.Size()
		}
		f.normal = f.dim <= maxNormal && ir.Degree(ir.Noise, ir.Unguarded(f.density)) <= 2
		entry, start := ir.NewDim("normal", max(f.dim, 1), ir.Inner), 0
		f.z = u.Model.Graph.Leaf(ir.Parameter, "z", entry, ir.Batch)
		f.weightLeaf = u.Model.Graph.Leaf(ir.Parameter, "weight", ir.Batch)
		for _, leaf := range noise {
			f.fromZ[leaf], start = f.z.Segment(entry, start, leaf.Shape), start+leaf.Shape.Size()
		}
		return f, nil
	})
}

func jumps(density *ir.Node) bool { return ir.HasJump([]ir.Role{ir.Noise}, ir.Unguarded(density)) }

// Explicit returns the likelihood where Dim is 0, so that nothing is left to integrate.
func (in *Integral) Explicit() *likelihood.Sum {
	sum := &likelihood.Sum{}
	for _, c := range in.cohorts {
		sum.AddUnits(c.Cohort, c.density)
	}
	return sum
}

// Region is the part of the parameter space around one mode of the posterior.
type Region struct {
	// Centre is the mode, and Scale the standard deviation of each entry.
	Centre, Scale []float64
	// Probes lie about two standard deviations from the centre, on all sides.
	Probes [][]float64
}

// Distance returns the largest gap between θ and the centre, in standard deviations.
func (r *Region) Distance(theta []float64) (gap float64) {
	for i, x := range theta {
		if r.Scale[i] > 0 {
			gap = max(gap, math.Abs(x-r.Centre[i])/r.Scale[i])
		}
	}
	return gap
}

// nearest returns the index of the region whose centre is nearest to θ.
func nearest(regions []Region, theta []float64) (best int) {
	for i := 1; i < len(regions); i++ {
		if regions[i].Distance(theta) < regions[best].Distance(theta) {
			best = i
		}
	}
	return best
}

// serve reports whether each of the wanted regions is centred within a standard deviation of one at hand.
func serve(regions, wanted []Region) bool {
	for _, w := range wanted {
		if !slices.ContainsFunc(regions, func(r Region) bool { return w.Distance(r.Centre) < 1 }) {
			return false
		}
	}
	return true
}
