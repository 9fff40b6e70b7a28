package task

import (
	"context"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/conjugate"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/summary"
)

const (
	conjugateMethod = "conjugate"
	// correctedSuffix names a quantity of a coverage study after its bias is taken out.
	correctedSuffix = ".corrected"
)

// hasMeasure reports whether the parameter is a random measure, whose posterior is conjugate.
func (p *point) hasMeasure() bool { return p.Measure != nil }

// independent describes draws that need no chains.
type independent struct{}

func (independent) ByChain(draws []float64) [][]float64 { return [][]float64{draws} }

func (i independent) Describe(q posterior.Quantity, entry int, level float64) summary.Scalar {
	return summary.Describe(i.ByChain(q.Draws[entry]), level, false)
}

// measurePosterior is the posterior task for such a model.
func (p *point) measurePosterior(ctx context.Context, draws int, level float64) (*result.Posterior, error) {
	d, truth, err := p.observed(ctx)
	if err != nil {
		return nil, err
	}
	fit, err := conjugate.New(p.Model).Update(d)
	if err != nil {
		return nil, err
	}
	quantities, err := fit.Draw(ctx, p.runner.Pool, random.Key(p.runner.Seed, "posterior"), draws)
	if err != nil {
		return nil, err
	}
	q := &fitRequest{point: p, draws: draws, level: level}
	out := q.opening(d, posterior.Exact, "posterior: "+conjugateMethod, fit.LogLik())
	out.Params, out.Measure = []string{}, measureOf(fit)
	out.Sampler = result.Sampler{Method: conjugateMethod, Chains: 1, Draws: draws, ModeMasses: result.Vector{}}
	q.tabulate(independent{}, quantities, out)
	if truth != nil {
		values, err := fit.Truth(truth)
		if err != nil {
			return nil, err
		}
		out.Truth = map[string][]float64{}
		for i, s := range fit.Statements {
			for name, entry := range entriesOf(s, values[i]) {
				out.Truth[name] = entry
			}
		}
	}
	if err := addPlugIn(fit, out); err != nil {
		return nil, err
	}
	return out, q.addCorrected(ctx, fit, out)
}

func measureOf(fit *conjugate.Posterior) *result.Measure {
	m := fit.Measure
	out := &result.Measure{Name: fit.Params[0].Name, Prior: m.Name, Observations: fit.Size(), Distinct: fit.Distinct()}
	if m.Discount > 0 {
		out.Bias = new(result.Number(fit.Bias()))
	}
	if m.Axis != nil {
		a := m.A.Fold()
		out.Inflation = result.VectorOf([]float64{slices.Min(a), slices.Max(a)})
	}
	return out
}

// entriesOf cuts the values of a statement into those of each number or curve that the results name.
func entriesOf(s *ir.Statement, values []float64) map[string][]float64 {
	grid, entries := s.Value.Shape.OfKind(ir.Grid), map[string][]float64{}
	for k, name := range plan.EntryNames(s.Name, s.Value.Shape.Without(grid...)) {
		entries[name] = values[k*grid.Size():][:grid.Size()]
	}
	return entries
}

// classicalNames gives the usual name of a functional of the empirical measure.
var classicalNames = map[ir.Functional]string{
	ir.CDF: "empirical distribution", ir.Quantile: "sample quantile", ir.Expectation: "sample mean",
	ir.CumulativeHazard: "Nelson–Aalen", ir.SurvivalCurve: "Kaplan–Meier",
}

func addPlugIn(fit *conjugate.Posterior, out *result.Posterior) error {
	values, err := fit.PlugIn()
	out.Classical = map[string]result.Classical{}
	for i, all := range values {
		label := "plug-in estimate"
		if reading, ok := fit.Measure.Reading(fit.Statements[i].Value); ok {
			label = classicalNames[reading.Functional]
		}
		for name, entry := range entriesOf(fit.Statements[i], all) {
			out.Classical[name] = result.Classical{Name: label, Values: result.VectorOf(entry)}
		}
	}
	return err
}

func (q *fitRequest) addCorrected(ctx context.Context, fit *conjugate.Posterior, out *result.Posterior) error {
	corrected, err := fit.Corrected()
	if corrected == nil || err != nil {
		return err
	}
	quantities, err := corrected.Draw(ctx, q.runner.Pool, random.Key(q.runner.Seed, "corrected"), q.draws)
	var tables result.Posterior
	q.tabulate(independent{}, quantities, &tables)
	out.Corrected, out.CorrectedSummary = map[string]result.Corrected{}, tables.Summary
	for name, curve := range tables.Curves {
		bias := slices.Clone(out.Curves[name].Mean)
		for i, mean := range curve.Mean {
			bias[i] -= mean
		}
		out.Corrected[name] = result.Corrected{Curve: curve, Bias: bias}
	}
	return err
}

// measureTrial returns the number of units, the true value of each quantity, and a function, safe for
// concurrent use, that simulates one data set and returns draws of the quantities.
func (p *point) measureTrial(ctx context.Context) (units int, truth [][]float64, trial func(key uint64, draws int) ([]posterior.Quantity, error), err error) {
	pilot, theta, err := p.simulated(ctx)
	if err != nil {
		return 0, nil, nil, err
	}
	layout, err := p.layout()
	if err != nil {
		return 0, nil, nil, err
	}
	model := conjugate.New(p.Model)
	if truth, err = model.Truth(theta); p.Measure.Discount > 0 {
		truth = slices.Repeat(truth, 2)
	}
	return pilot.Units(), truth, func(key uint64, draws int) (quantities []posterior.Quantity, err error) {
		err = guard(func() (err error) {
			d := pilot
			if layout.IsRandom() {
				if d, err = layout.Design(p.Model, key, false); err != nil {
					return err
				}
			}
			if d, err = simulate.Observe(ctx, p.runner.Pool.Inner(), d, theta, key); err == nil {
				quantities, err = p.drawWithCorrected(ctx, model, d, key, draws)
			}
			return err
		})
		return quantities, err
	}, err
}

// drawWithCorrected returns draws of the statements, and then of their corrections if there is a bias.
func (p *point) drawWithCorrected(ctx context.Context, model *conjugate.Model, d *design.Design, key uint64, draws int) ([]posterior.Quantity, error) {
	fit, err := model.Update(d)
	if err != nil {
		return nil, err
	}
	pool := p.runner.Pool.Inner()
	quantities, err := fit.Draw(ctx, pool, random.Key(key, "posterior"), draws)
	if err != nil {
		return nil, err
	}
	if fit, err = fit.Corrected(); fit == nil || err != nil {
		return quantities, err
	}
	corrected, err := fit.Draw(ctx, pool, random.Key(key, "corrected"), draws)
	for _, c := range corrected {
		c.Statement = &ir.Statement{Name: c.Name + correctedSuffix, Place: c.Place, Value: c.Value}
		quantities = append(quantities, c)
	}
	return quantities, err
}

// addEmpirical sets a classical estimate beside each curve of a sampled posterior that is the cumulative
// hazard of some observed times, or their survival curve.
func (q *fitRequest) addEmpirical(_ context.Context, fit *posterior.Fit, out *result.Posterior) error {
	d := q.fitter.Design
	unit := d.Cohorts[0].Unit
	for i, o := range unit.Observations {
		life := o.Law.Lifetime
		if life == nil || !likelihood.IsExplicit(unit) || life.Cumulative.DependsOn(ir.Covariate) || len(life.Cumulative.Shape) > 1 {
			continue
		}
		sample, err := conjugate.Tally(d, fit.Estimate, func(statement int) bool { return statement == i })
		if err != nil {
			return err
		}
		labels := []string{classicalNames[ir.CumulativeHazard], classicalNames[ir.SurvivalCurve]}
		if !life.Risk.IsConstant() {
			labels = []string{"Breslow", "Breslow"}
		}
		cumulative, survival := sample.Curves(life.Axis.Node().Fold())
		for k, estimate := range [][]float64{cumulative, survival} {
			curve := []*ir.Node{life.Cumulative, life.Cumulative.Neg().Exp()}[k]
			if err := q.setBeside(curve, fit.Estimate, result.Classical{Name: labels[k], Values: result.VectorOf(estimate)}, out); err != nil {
				return err
			}
		}
	}
	return nil
}

// setBeside gives an estimate to the statements that equal a curve at θ, however they were written.
func (q *fitRequest) setBeside(curve *ir.Node, theta []float64, estimate result.Classical, out *result.Posterior) error {
	for _, s := range q.Summarised() {
		if !slices.Equal(s.Value.Shape, curve.Shape) {
			continue
		}
		values, err := q.Over(theta, s.Value, curve)
		if err != nil {
			return err
		}
		if floats.EqualApprox(values[0], values[1], 1e-10) {
			if out.Classical == nil {
				out.Classical = map[string]result.Classical{}
			}
			out.Classical[s.Name] = estimate
		}
	}
	return nil
}
