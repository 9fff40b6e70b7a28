package task

import (
	"context"
	"errors"
	"slices"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/coverage"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	defaultReplicates = 1000
	// chainDraws is the draws of a replicate that quadrature cannot serve. Their error in an interval's
	// ends is as often inwards as outwards.
	chainDraws = 1000
)

var coverageTask = &task{ir.Task{
	Name: "coverage",
	Doc:  "How often the intervals hold the truth, over data sets simulated from the model. By default it compares the surrogate, the calibrated likelihood and the one that a default fit uses.",
	Options: []ir.Option{
		{Name: "replicates", Doc: "The number of data sets; 1000 by default.", Least: 2, Most: 1e6, Whole: true},
		likelihoodOption,
		levelOption,
	},
}, runCoverage}

func runCoverage(ctx context.Context, statement *ir.Run, p *point) ([]result.Result, error) {
	r := p.runner
	out := &result.Coverage{
		Header: result.Header{Task: statement.Task}, Levels: result.VectorOf(coverage.Levels),
		Level: result.Number(number(statement, "level", defaultLevel)), Replicates: int(number(statement, "replicates", defaultReplicates)),
	}
	study := &coverage.Study{Level: float64(out.Level)}
	setUp := p.setUpStudy
	if p.hasMeasure() {
		setUp = p.setUpMeasureStudy
	}
	at, units, err := setUp(ctx, study, choices(statement, "likelihood"))
	if err != nil {
		return nil, err
	}
	found, warnings, err := study.Run(ctx, r.Pool, out.Replicates)
	if err != nil {
		return nil, err
	}
	for _, warning := range warnings {
		r.warnf("%s", warning)
	}
	found.At, found.Units = at, units
	out.Points, out.Likelihoods = append(out.Points, found), study.Likelihoods
	for _, t := range study.Targets {
		out.Names = append(out.Names, t.Name)
	}
	return []result.Result{out}, nil
}

func union(names []string, more ...string) []string {
	for _, name := range more {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (p *point) replicateKey(i int) uint64 { return random.Key(p.runner.Seed, "replicate", uint64(i)) }

// setUpStudy fits a pilot data set, whose moments the replicates share.
func (p *point) setUpStudy(ctx context.Context, study *coverage.Study, asked []string) (at result.At, units int, err error) {
	pilot, truth, err := p.simulated(ctx)
	if err != nil {
		return nil, 0, err
	}
	fitter, err := p.newFitter(pilot)
	if err != nil {
		return nil, 0, err
	}
	draws := defaultDraws
	if fitter.Space.Dim > 1 {
		draws = chainDraws
	}
	pilots, err := p.pilotFits(ctx, fitter, asked, draws)
	if err != nil {
		return nil, 0, err
	}
	for _, fit := range pilots {
		study.Likelihoods = union(study.Likelihoods, fit.Likelihood)
	}
	shared, err := posterior.NewStudy(ctx, pilots, truth)
	if err != nil {
		return nil, 0, err
	}
	for _, warning := range shared.Warnings {
		p.runner.warnf("%s", warning)
	}
	if study.Targets, err = p.targets(pilots[0], truth); err != nil {
		return nil, 0, err
	}
	layout, err := p.layout()
	study.Replicate = func(i int) (fit func(string) ([]posterior.Quantity, error), err error) {
		d, key := pilot, p.replicateKey(i)
		if layout.IsRandom() {
			if d, err = layout.Design(p.Model, key, false); err != nil {
				return nil, err
			}
		}
		if d, err = simulate.Observe(ctx, p.runner.Pool.Inner(), d, truth, key); err != nil {
			return nil, err
		}
		return replicateFit(ctx, shared, d, key, draws), nil
	}
	return p.at(truth), pilot.Units(), err
}

// pilotFits fits the likelihoods that were asked for, or else those of the default that the model allows.
func (p *point) pilotFits(ctx context.Context, fitter *posterior.Fitter, asked []string, draws int) (pilots []*posterior.Fit, err error) {
	names := asked
	if len(asked) == 0 {
		names = []string{posterior.Surrogate, posterior.Calibrated, posterior.Auto}
		if len(fitter.Design.Cohorts[0].Unit.Latents) == 0 || p.HasFunction() {
			names = names[2:]
		}
	}
	fitBy := fitter.FitEach()
	for _, name := range names {
		if slices.ContainsFunc(pilots, func(fit *posterior.Fit) bool { return fit.Likelihood == fitter.Resolve(name) }) {
			continue
		}
		switch fit, failure := fitBy(ctx, name, draws); {
		case failure == nil:
			pilots = append(pilots, fit)
		case len(asked) > 0 || !errors.Is(failure, plan.ErrUnreliable):
			return nil, failure
		default:
			p.runner.warnf("the %s likelihood is left out of the study: %v", name, failure)
			err = failure
		}
	}
	if len(pilots) == 0 {
		return nil, err
	}
	return pilots, nil
}

func (p *point) targets(pilot *posterior.Fit, truth []float64) ([]coverage.Target, error) {
	quantities, err := pilot.Quantities()
	if err != nil {
		return nil, err
	}
	nodes := make([]*ir.Node, len(quantities))
	for i, q := range quantities {
		nodes[i] = q.Value
	}
	truths, err := p.Over(truth, nodes...)
	if err != nil {
		return nil, err
	}
	return coverage.Targets(quantities, truths), nil
}

func replicateFit(ctx context.Context, study *posterior.Study, d *design.Design, key uint64, draws int) func(string) ([]posterior.Quantity, error) {
	fitTo := study.Replicate(d, key)
	return func(likelihood string) (quantities []posterior.Quantity, err error) {
		err = guard(func() error {
			fit, err := fitTo(ctx, likelihood, draws)
			if err != nil {
				return err
			}
			if quantities, err = fit.Quantities(); err != nil {
				return err
			}
			return fit.Check(quantities)
		})
		return quantities, err
	}
}

// setUpMeasureStudy is setUpStudy for a random measure, whose posterior is exact.
func (p *point) setUpMeasureStudy(ctx context.Context, study *coverage.Study, _ []string) (at result.At, units int, err error) {
	units, truths, trial, err := p.measureTrial(ctx)
	if err != nil {
		return nil, 0, err
	}
	quantities, err := trial(random.Key(p.runner.Seed, "data"), chainDraws)
	study.Likelihoods, study.Targets = []string{posterior.Exact}, coverage.Targets(quantities, truths)
	study.Replicate = func(i int) (func(string) ([]posterior.Quantity, error), error) {
		return func(string) ([]posterior.Quantity, error) { return trial(p.replicateKey(i), chainDraws) }, nil
	}
	return p.at(nil), units, err
}
