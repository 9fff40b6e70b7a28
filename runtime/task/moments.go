package task

import (
	"context"
	"slices"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

var momentsTask = &task{ir.Task{
	Name: "moments",
	Doc:  "The mean and covariance of one unit's observations, with their derivatives in the parameters.",
	Options: []ir.Option{
		{Name: "method", Doc: "How to compute them; auto by default.", Choices: []string{moments.Auto, moments.Exact, moments.QMC, moments.MC}},
		{Name: "draws", Doc: "The number of draws; by default, enough for an error of 0.5%.", Least: 2 * simulate.Replicates, Most: 1 << 40, Whole: true},
	},
}, runMoments}

func runMoments(ctx context.Context, statement *ir.Run, p *point) ([]result.Result, error) {
	r := p.runner
	engine := r.engineFor(choices(statement, "method", moments.Auto)[0], int(number(statement, "draws", 0)))
	out := &result.Moments{Header: result.Header{Task: statement.Task}}
	theta, err := p.theta(ctx)
	if err != nil {
		return nil, err
	}
	d, at, err := p.firstUnit(theta)
	if err != nil {
		return nil, err
	}
	set, err := engine.For(d)
	if err != nil {
		return nil, err
	}
	if engine.Draws > 0 {
		r.Pool.Divide()
	}
	found, err := set.At(ctx, theta)
	if err != nil {
		return nil, err
	}
	if !found.Settled {
		r.warnf("the moments did not reach their accuracy of 0.5%% within the budget; see their errors")
	}
	method, detail := set.Method()
	out.Method = method
	out.Params, out.Names = p.Names, d.Cohorts[0].Unit.EntryNames()
	out.Points = append(out.Points, r.momentsPoint(found, p.Names, result.MomentsPoint{At: at, Method: detail, Draws: set.Draws()}))
	return []result.Result{out}, nil
}

// firstUnit returns the design of one unit, and the point's values with that unit's inputs in the place
// of their laws.
func (p *point) firstUnit(theta []float64) (*design.Design, result.At, error) {
	layout, err := p.layout()
	if err != nil {
		return nil, nil, err
	}
	if layout.Units = 1; layout.Base != nil {
		bare := *layout.Base
		bare.Count, bare.Observed, layout.Base = bare.Units(), nil, &bare
	}
	d, err := layout.Design(p.Model, random.Key(p.runner.Seed, "data"), false)
	if err != nil {
		return nil, nil, err
	}
	at, c := slices.DeleteFunc(p.at(theta), func(s result.Setting) bool { return s.Law != "" }), d.Cohorts[0]
	for _, in := range c.Unit.Inputs {
		if s := p.setting(in.Name); s == nil || s.Law != nil {
			at = append(at, settingOf(in.Name, in.Value.Shape, c.Inputs[in.Value], false))
			p.runner.warnf("the moments are those of the first unit; choose another %s with \"at %[1]s = …\"", in.Name)
		}
	}
	return d, at, nil
}

func (r *Runner) momentsPoint(found *moments.Point, params []string, out result.MomentsPoint) result.MomentsPoint {
	convert := func(n moments.Numbers) (result.Vector, result.Matrix, map[string]result.Vector, map[string]result.Matrix) {
		meanSlopes, covSlopes := map[string]result.Vector{}, map[string]result.Matrix{}
		for k, name := range params {
			r.requireFinite("a derivative of the moments in "+name, slices.Concat(n.MeanSlope[k], n.CovSlope[k])...)
			meanSlopes[name], covSlopes[name] = result.VectorOf(n.MeanSlope[k]), result.SquareOf(n.CovSlope[k])
		}
		r.requireFinite("a moment", slices.Concat(n.Mean, n.Cov)...)
		return result.VectorOf(n.Mean), result.SquareOf(n.Cov), meanSlopes, covSlopes
	}
	out.Mean, out.Cov, out.DMean, out.DCov = convert(found.Value)
	out.MeanError, out.CovError, out.DMeanError, out.DCovError = convert(found.Error)
	return out
}

// requireFinite warns of figures that will be written as null.
func (r *Runner) requireFinite(what string, values ...float64) {
	if !ir.Finite(values...) {
		r.warnf("%s is not finite", what)
	}
}
