package task

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/conjugate"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

// Simulate writes the data that the model's data simulate statement describes, as CSV.
func (r *Runner) Simulate(ctx context.Context, w io.Writer) error {
	if r.simulation(r.Model) == nil {
		return errors.New("the model has no \"data simulate(…) at …\" statement")
	}
	return r.locate(guard(func() error {
		points, err := r.points(-1)
		if err != nil {
			return err
		}
		d, _, err := points[0].simulated(ctx)
		if err != nil {
			return err
		}
		schema, err := d.Model.Schema()
		if err != nil {
			return err
		}
		return d.Set.WriteCSV(w, schema)
	}))
}

// Plan reads the data, and says how the model would be fitted, without fitting it.
func (r *Runner) Plan() (out *result.Plan, err error) {
	err = guard(func() error {
		points, err := r.points(-1)
		if err == nil {
			out, err = points[0].plan()
		}
		return err
	})
	return out, r.locate(err)
}

func (p *point) plan() (*result.Plan, error) {
	out := &result.Plan{}
	unit, err := p.Unit(0)
	if err != nil {
		return nil, err
	}
	add := func(keyword string, s *ir.Statement, law *ir.Law) {
		entry := result.Definition{Keyword: keyword, Name: s.Name, Shape: s.Value.Shape.String()}
		if law != nil {
			entry.Law = law.Name
		}
		if law != nil && law.Process != nil && law.Process.Axis == nil {
			entry.Shape = "a distribution"
		}
		out.Definitions = append(out.Definitions, entry)
	}
	for _, v := range p.Params {
		add("param", &v.Statement, v.Law)
	}
	for _, in := range unit.Inputs {
		add("input", &in.Statement, nil)
	}
	for _, v := range unit.Latents {
		add("latent", &v.Statement, v.Law)
	}
	for _, s := range unit.Statements {
		if !slices.ContainsFunc(unit.Reports, func(report *ir.Statement) bool { return report.Name == s.Name }) {
			add("let", s, nil)
		}
	}
	for _, o := range unit.Observations {
		for _, name := range o.Names {
			add("observe", &ir.Statement{Name: name, Value: p.Graph.Zeros(o.OutcomeShape()...)}, o.Law)
		}
	}
	for _, s := range slices.Concat(unit.Reports, p.Reports) {
		add("report", s, nil)
	}

	foreign, runs := foreignSteps(p.Graph)
	out.Steps = foreign

	d, err := p.plannedDesign()
	if errors.Is(err, errNoData) {
		return out, nil
	} else if err != nil {
		return nil, err
	}
	out.Units, out.Missing = d.Units(), d.Missing
	for _, c := range d.Cohorts {
		out.Cases += c.Cases
	}
	if !runs {
		out.Likelihood = "chosen when the model runs"
		return out, nil
	}
	if p.hasMeasure() {
		out.Likelihood, out.Steps = posterior.Exact, []result.Step{{Name: "method", Detail: conjugateMethod}}
		if !p.simulates() {
			_, err = conjugate.New(p.Model).Update(d)
		}
		return out, err
	}
	fitter := &posterior.Fitter{Design: d, Engine: p.runner.engine()}
	out.Likelihood = fitter.Resolve(posterior.Auto)
	steps, err := fitter.Plan(out.Likelihood)
	out.Steps = append(steps, foreign...)
	return out, err
}

// foreignSteps describes the operators that the compiler cannot see into, and reports whether all can run.
func foreignSteps(g *ir.Graph) (steps []result.Step, runs bool) {
	runs = true
	for _, op := range g.ForeignOps() {
		if step := (result.Step{Name: op.Name(), Detail: op.Method()}); !slices.Contains(steps, step) {
			steps = append(steps, step)
		}
		runs = runs && op.Runs()
	}
	return steps, runs
}

// plannedDesign returns the data file, or the units of the simulation without their observations.
func (p *point) plannedDesign() (*design.Design, error) {
	if !p.simulates() {
		return p.fileDesign()
	}
	layout, err := p.layout()
	if err != nil {
		return nil, err
	}
	return layout.Design(p.Model, random.Key(p.runner.Seed, "data"), false)
}
