package surrogate

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/series"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Surrogate is the surrogate likelihood of one data set.
type Surrogate struct {
	*moments.Set
	// Part, if positive, numbers one of [simulate.Replicates] designs whose informations will be averaged.
	// Each then scores draws of its own, and needs fewer of them.
	Part   int
	pooled map[int]*statistics // by cohort
}

// New returns the surrogate for the data and moments in the set.
func New(set *moments.Set) *Surrogate { return &Surrogate{Set: set, pooled: map[int]*statistics{}} }

// Perturbed returns the surrogate on [moments.Set.Perturbed].
func (s *Surrogate) Perturbed(kind int) *Surrogate {
	return &Surrogate{Set: s.Set.Perturbed(kind), pooled: s.pooled}
}

// densities holds the log-likelihood of one unit, and that of a group from its sufficient statistics.
type densities struct {
	normal
	ofUnit, ofGroup *ir.Node
	scatter         *ir.Node
}

type densitiesKey struct{ graph *moments.Graph }

func densitiesOf(u *plan.Unit, graph *moments.Graph) (*densities, error) {
	return plan.Keep(u, densitiesKey{graph}, func() (*densities, error) {
		g := u.Model.Graph
		d := &densities{normal: newNormal(u, graph)}
		d.scatter = g.Leaf(ir.Observed, "scatter", d.cov.Shape.Within(ir.Shape{u.Pair}).With(u.Entry, ir.Batch)...)
		d.ofUnit = d.logDensity()
		d.ofGroup = d.ofUnit.Mul(u.Weight).Sub(d.trace(d.scatter).Times(0.5))
		return d, nil
	})
}

// Likelihood returns the log-likelihood with the moments as they now are, without one of their
// replicates or with [simulate.All]. Where groups are large its cost does not grow with their size.
func (s *Surrogate) Likelihood(without int) (*likelihood.Sum, error) {
	sum := &likelihood.Sum{}
	for k, c := range s.Cohorts {
		if density := s.AsSeries(k); density != nil {
			sum.AddUnits(c, density)
			continue
		}
		d, err := densitiesOf(c.Unit, s.Sources[k].Graph())
		if err != nil {
			return nil, err
		}
		if size := len(c.Units) / len(c.Groups); size < 2 || !d.independent() && size < c.Unit.Entry.Len/2 {
			wide, table := c.Data(s.ByCase(k, without))
			sum.Add(c.Unit, wide.Of(d.ofUnit).Sum(ir.Batch), table)
			continue
		}
		if s.pooled[k] == nil || len(s.pooled[k].scatter) != d.scatter.Shape.SizeAt(len(c.Groups)) {
			s.pooled[k] = pool(c, d.independent())
		}
		wide, table := c.ByGroup().Table(s.ByCase(k, without))
		wide[c.Unit.X] = c.Unit.X.Batched()
		table.Values[wide[c.Unit.X]], table.Values[c.Unit.Weight], table.Values[d.scatter] = s.pooled[k].mean, c.Sizes(), s.pooled[k].scatter
		sum.Add(c.Unit, wide.Of(d.ofGroup).Sum(ir.Batch), table)
	}
	return sum, nil
}

// AsSeries returns the density of a cohort's unit as a sparse series, or nil unless that is the quicker.
func (s *Surrogate) AsSeries(cohort int) *ir.Node {
	c := s.Cohorts[cohort]
	sparse := series.Of(c.Unit)
	d, err := densitiesOf(c.Unit, s.Sources[cohort].Graph())
	if sparse == nil || err != nil {
		return nil
	}
	// What the inputs and the missing values move is done again for each group.
	dense := ir.Work(ir.Parameter, d.ofUnit) + float64(len(c.Groups)-1)*ir.Work(ir.Covariate|ir.Observed, d.logDet)
	if cost, err := sparse.Cost(c); err != nil || cost > dense {
		return nil
	}
	return sparse.Density
}

// statistics holds each group's mean and its sums of products around it, as [entry][group].
type statistics struct{ mean, scatter []float64 }

// pool finds the sufficient statistics; of the products, only the squares if diagonal is set.
func pool(c *design.Cohort, diagonal bool) *statistics {
	p, groups, members := len(c.Observed), len(c.Groups), len(c.Units)
	s, centred := &statistics{mean: make([]float64, p*groups)}, make([]float64, p*members)
	for e, entry := range c.Observed {
		mean, deviation := s.mean[e*groups:][:groups], centred[e*members:][:members]
		for member, g := range c.GroupOf {
			mean[g] += entry[member]
		}
		for g := range mean {
			mean[g] /= float64(c.Groups[g].Size)
		}
		for member, g := range c.GroupOf {
			if c.Present == nil || c.Present[e*groups+int(g)] != 0 {
				deviation[member] = entry[member] - mean[g]
			}
		}
	}
	if groups == 1 && !diagonal {
		s.scatter = make([]float64, p*p)
		vec.Dots(s.scatter, p, centred, members, centred, members, p, p, members)
		return s
	}
	for i := range p {
		for j := range p {
			if diagonal && j != i {
				continue
			}
			sums := make([]float64, groups)
			for member, g := range c.GroupOf {
				sums[g] += centred[i*members+member] * centred[j*members+member]
			}
			s.scatter = append(s.scatter, sums...)
		}
	}
	return s
}

// Trace returns an error that says why the likelihood is not finite at θ, or nil if it finds no cause.
func (s *Surrogate) Trace(theta []float64) error {
	if err := s.Set.Trace(theta); err != nil {
		return err
	}
	for k, c := range s.Cohorts {
		d, err := densitiesOf(c.Unit, s.Sources[k].Graph())
		if err != nil {
			return err
		}
		u, byCase := c.Unit, s.ByCase(k, simulate.All)
		member, err := c.FirstNotFinite(d.logDet.Add(d.mean.Sum(u.Entry)), byCase, theta)
		if err != nil {
			return err
		}
		if member < 0 {
			continue
		}
		variance := d.cov
		if !d.independent() {
			variance = ir.Select(u.Model.Graph.Identity(u.Entry, u.Pair), d.cov, u.Model.Graph.Number(0)).Sum(u.Pair)
		}
		variances, err := c.Each(byCase, theta, variance)
		if err != nil {
			return err
		}
		own := design.Gather(variances[0], len(c.Units), []int{member})
		if entry := slices.IndexFunc(own, func(v float64) bool { return v <= 0 }); entry >= 0 {
			return c.EntryError(member, entry, "has no variance", "; add noise that does not vanish, or leave the row out with \"if\"", theta)
		}
		if entry := ir.FirstNotFinite(own); entry >= 0 {
			return c.EntryError(member, entry, "has no finite variance", "", theta)
		}
		return fmt.Errorf("%s: the covariance of the observations is not positive definite%s; some are exact functions of others, so observe fewer or add noise",
			u.Observations[0].Place, s.Model.Circumstances(theta, c.Set.Describe(c.Units[member])))
	}
	return nil
}
