package task

import (
	"context"
	"strconv"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

// addUnitReports gives each report inside the unit block its posterior in every unit.
func (q *fitRequest) addUnitReports(ctx context.Context, fit *posterior.Fit, out *result.Posterior) error {
	d := q.fitter.Design
	unit := d.Cohorts[0].Unit
	if len(unit.Reports) == 0 {
		return nil
	}
	if _, err := exact.New(d); err != nil {
		what := "part of a joint observation is missing"
		if o := likelihood.WithoutDensity(unit); o != nil {
			what = o.Names[0] + " is observed without noise"
		}
		q.runner.warnf("the reports inside the unit block are left out: they need the density of the data given the latents, and %s", what)
		return nil
	}
	posteriors, err := fit.UnitPosteriors(ctx, q.level)
	if err != nil {
		return err
	}
	out.UnitColumn = d.Model.GroupBy
	for _, report := range unit.Reports {
		out.UnitReports = append(out.UnitReports, newUnitReport(report))
	}
	var unreliable []int
	for u, p := range posteriors {
		label := strconv.Itoa(u + 1)
		if d.Set.Labels != nil {
			label = d.Set.Labels[u]
		}
		out.UnitLabels = append(out.UnitLabels, label)
		for i, report := range p.Unit.Reports {
			size := report.Value.Shape.Size()
			addBeliefs(&out.UnitReports[i], p.Beliefs[:size])
			p.Beliefs = p.Beliefs[size:]
		}
		if !p.Reliable {
			unreliable = append(unreliable, u)
		}
	}
	if len(unreliable) > 0 {
		q.runner.warnf("the reports of %d of the units, such as %s, are null: too few draws of their latents fit their data",
			len(unreliable), d.Set.Describe(unreliable[0]))
	}
	return nil
}

func newUnitReport(report *ir.Statement) result.UnitReport {
	out, shape := result.UnitReport{Name: report.Name, Entries: []string{}, Axes: []string{}}, report.Value.Shape
	if len(shape.OfKind(ir.Listed)) == len(shape) {
		out.Entries = plan.EntryNames(report.Name, shape)
	}
	for _, axis := range shape.OfKind(ir.Grid) {
		out.Axes = append(out.Axes, axis.Name)
	}
	return out
}

// addBeliefs adds one unit's row.
func addBeliefs(out *result.UnitReport, beliefs []exact.Belief) {
	var mean, sd, lower, upper result.Vector
	for _, b := range beliefs {
		mean, sd = append(mean, result.Number(b.Mean)), append(sd, result.Number(b.SD))
		lower, upper = append(lower, result.Number(b.Lower)), append(upper, result.Number(b.Upper))
	}
	out.Mean, out.SD = append(out.Mean, mean), append(out.SD, sd)
	out.Lower, out.Upper = append(out.Lower, lower), append(out.Upper, upper)
}
