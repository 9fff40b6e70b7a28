package task

import (
	"context"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/sampler"
)

const (
	defaultDraws = 4000
	defaultLevel = 0.95
)

var (
	likelihoodOption = ir.Option{
		Name: "likelihood", Doc: "One likelihood, or a list of them.", Several: true,
		Choices: []string{posterior.Auto, posterior.Surrogate, posterior.BvM, posterior.Calibrated, posterior.Exact},
	}
	levelOption = ir.Option{Name: "level", Doc: "The probability of the intervals; 0.95 by default.", Least: 0.01, Most: 0.9999}
)

var posteriorTask = &task{ir.Task{
	Name: "posterior",
	Doc:  "The posterior of the parameters and reports. By default the likelihood is exact where that is cheap, and otherwise calibrated.",
	Options: []ir.Option{
		likelihoodOption,
		{Name: "draws", Doc: "The number of draws in all chains together; 4000 by default.", Least: 40, Most: 1e7, Whole: true},
		levelOption,
	},
}, runPosterior}

func runPosterior(ctx context.Context, statement *ir.Run, p *point) (results []result.Result, err error) {
	request := fitRequest{point: p, draws: int(number(statement, "draws", defaultDraws)), level: number(statement, "level", defaultLevel)}
	if err := p.HoldsDraws(request.draws, statement.Place); err != nil {
		return nil, err
	}
	if p.hasMeasure() {
		out, err := p.measurePosterior(ctx, request.draws, request.level)
		if err != nil {
			return nil, err
		}
		return []result.Result{out}, nil
	}
	if request.fitter, request.truth, err = p.data(ctx); err != nil {
		return nil, err
	}
	for _, name := range choices(statement, "likelihood", posterior.Auto) {
		out, err := request.run(ctx, name)
		if err != nil {
			return nil, err
		}
		results = append(results, out)
	}
	return results, nil
}

// data returns the fitter of the point's data, and the truth if they are simulated.
func (p *point) data(ctx context.Context) (fitter *posterior.Fitter, truth []float64, err error) {
	if !p.simulates() {
		fitter, err = p.fileFitter()
		return fitter, nil, err
	}
	d, truth, err := p.observed(ctx)
	if err == nil {
		fitter, err = p.newFitter(d)
	}
	return fitter, truth, err
}

// observed returns the point's data, and the truth if they are simulated.
func (p *point) observed(ctx context.Context) (d *design.Design, truth []float64, err error) {
	if !p.simulates() {
		d, err = p.fileDesign()
		return d, nil, err
	}
	if d, truth, err = p.simulated(ctx); err == nil && p.set != nil {
		p.runner.warnf("because of the at clause, the posterior is for data simulated on the design of %s, and not for the values in it", p.set.Name)
	}
	return d, truth, err
}

// fitRequest is a posterior task at one point.
type fitRequest struct {
	*point
	fitter *posterior.Fitter
	truth  []float64
	draws  int
	level  float64
}

func (q *fitRequest) run(ctx context.Context, likelihood string) (*result.Posterior, error) {
	fit, err := q.fitter.Fit(ctx, likelihood, q.draws)
	if err != nil {
		return nil, err
	}
	for _, warning := range fit.Warnings {
		q.runner.warnf("%s", warning)
	}
	out, err := q.describe(fit)
	for _, add := range []func(context.Context, *posterior.Fit, *result.Posterior) error{
		q.addCalibration, q.addChains, q.addUnitReports, q.addChecks, q.addGridShift, q.addEmpirical, q.addDisplay,
	} {
		if err == nil {
			err = add(ctx, fit, out)
		}
	}
	return out, err
}

func (q *fitRequest) addCalibration(ctx context.Context, fit *posterior.Fit, out *result.Posterior) error {
	if fit.Information == nil {
		return nil
	}
	out.Calibration = &result.Calibration{Information: informationOf(fit.Information), SurrogateCoverage: map[string]result.Number{}}
	z := distuv.UnitNormal.Quantile((1 + q.level) / 2)
	for i, ratio := range fit.SpreadRatios {
		out.Calibration.SurrogateCoverage[q.Names[i]] = result.Number(2*distuv.UnitNormal.CDF(z/ratio) - 1)
	}
	if fit.Draws.Method != sampler.Quadrature {
		return nil
	}
	alone, err := q.fitter.Fit(ctx, posterior.Surrogate, q.draws)
	if err == nil {
		out.Calibration.Alone, err = q.describe(alone)
	}
	return err
}

// opening returns a result that describes the data and the likelihood.
func (q *fitRequest) opening(d *design.Design, likelihood, method string, logLik float64) *result.Posterior {
	return &result.Posterior{
		Header: result.Header{Task: "posterior"}, Likelihood: likelihood, Method: method,
		At: q.at(q.truth), Simulated: q.simulates(), Units: d.Units(), Missing: d.Missing,
		Values:   [2]int{d.Cohorts[0].Unit.Entry.Len, d.Cohorts[len(d.Cohorts)-1].Unit.Entry.Len},
		Estimate: map[string]result.Number{}, LogLik: result.Number(logLik), Level: result.Number(q.level),
	}
}

func (q *fitRequest) describe(fit *posterior.Fit) (*result.Posterior, error) {
	out := q.opening(q.fitter.Design, fit.Likelihood, fit.Method(), fit.LogLik)
	out.LogLikError = result.Number(fit.LogLikError)
	out.Sampler = result.Sampler{
		Method: fit.Draws.Method, Chains: len(fit.Draws.Chains), Divergences: fit.Divergences(),
		ModeMasses: result.VectorOf(fit.Draws.Modes),
	}
	for _, chain := range fit.Draws.Chains {
		out.Sampler.Draws += len(chain.LogDensity)
	}
	for _, b := range q.Blocks {
		for i, value := range b.Of(fit.Estimate) {
			if name := q.Names[b.Offset+i]; !b.IsFunction() {
				out.Params, out.Estimate[name] = append(out.Params, name), result.Number(value)
			}
		}
	}
	if fit.Limit != nil {
		out.Limit = &result.Limit{Mean: result.VectorOf(fit.Estimate), Cov: make(result.Matrix, len(fit.Estimate))}
		for i := range fit.Estimate {
			for k := range fit.Estimate {
				out.Limit.Cov[i] = append(out.Limit.Cov[i], result.Number(fit.Limit.At(i, k)))
			}
		}
	}
	distance, known, err := fit.Distance()
	if err != nil {
		return nil, err
	}
	if known {
		out.BvMDistance = new(result.Number(distance))
	}
	if divergences := out.Sampler.Divergences; divergences > out.Sampler.Draws/200 {
		q.runner.warnf("%d of %d trajectories diverged, so a narrow part of the posterior may be missed", divergences, out.Sampler.Draws)
	}
	return out, q.summarise(fit, out)
}
