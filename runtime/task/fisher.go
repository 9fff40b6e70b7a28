package task

import (
	"context"
	"errors"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/fisher"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

var fisherTask = &task{ir.Task{
	Name:    "fisher",
	Doc:     "The informations of one unit: what the Gaussian surrogate claims, what it really knows, and the truth.",
	Options: []ir.Option{{Name: "exact", Doc: "Whether to compute the true information; true by default.", Most: 1, Whole: true}},
}, runFisher}

func runFisher(ctx context.Context, statement *ir.Run, p *point) ([]result.Result, error) {
	r := p.runner
	out := &result.Fisher{Header: result.Header{Task: statement.Task}}
	theta, err := p.theta(ctx)
	if err != nil {
		return nil, err
	}
	layout, err := p.layout()
	if err != nil {
		return nil, err
	}
	units, err := fisher.NewPopulation(r.engine(), p.Model, layout)
	if err != nil {
		return nil, err
	}
	found := result.FisherPoint{At: p.at(theta)}
	if out.Params = p.Names; p.HasFunction() {
		out.Params, err = r.addEfficient(ctx, &found, units, theta)
	} else {
		err = r.addInformations(ctx, &found, units, theta, number(statement, "exact", 1) == 1)
	}
	if err != nil {
		return nil, err
	}
	out.Points = append(out.Points, found)
	return []result.Result{out}, nil
}

// trusted is the relative error past which a figure is not offered as the true information.
const trusted = 0.1

// addInformations sets V, J and G, and I if it is wanted. I may exist where the others do not.
func (r *Runner) addInformations(ctx context.Context, found *result.FisherPoint, units *fisher.Population, theta []float64, exact bool) error {
	info, failure := units.Surrogate(ctx, theta)
	if failure == nil {
		found.Information, found.Method = informationOf(info), units.Method()
		r.warnUnless(info.Settled, "V, J and G")
	}
	if !exact || failure != nil && !errors.Is(failure, plan.ErrUnreliable) {
		return failure
	}
	truth, err := units.Truth(ctx, theta, info)
	if failure != nil {
		if err != nil || truth.Exact.Value == nil {
			return failure
		}
		r.warnf("V, J and G are left out: %v", failure)
	}
	if err != nil {
		return err
	}
	r.warnUnless(truth.Settled, "the true information")
	if truth.Exact.Shortfall(0)*surrogate.Tolerance <= trusted {
		found.Exact, found.ExactError = matrices(truth.Exact)
	}
	found.ExactLower, found.ExactLowerError = matrices(truth.Lower)
	found.ExactUpper, found.ExactUpperError = matrices(truth.Upper)
	found.ExactMethod = truth.Method
	return nil
}

// addEfficient sets the informations about the finite parameters, and returns their names.
func (r *Runner) addEfficient(ctx context.Context, found *result.FisherPoint, units *fisher.Population, theta []float64) ([]string, error) {
	e, err := units.Efficient(ctx, theta)
	if err != nil {
		return nil, err
	}
	r.warnUnless(e.Settled, "the efficient information")
	if !e.Resolved {
		r.warnf("the efficient information was still falling at the finest changes of the functions that were tried; read it as an upper bound")
	}
	found.Efficient, found.EfficientError = matrices(e.Efficient)
	found.Ordinary, found.OrdinaryError = matrices(e.Ordinary)
	return e.Names, nil
}

func (r *Runner) warnUnless(settled bool, figures string) {
	if !settled {
		r.warnf("%s did not reach the accuracy of 1%% with the draws that the budget and the limits allow; see the errors", figures)
	}
}

// matrices returns a figure and its error, or nil for one that is not known.
func matrices(f surrogate.Figure) (value, err result.Matrix) {
	if f.Value == nil {
		return nil, nil
	}
	return result.SquareOf(f.Value), result.SquareOf(f.Error)
}

func informationOf(info *surrogate.Information) result.Information {
	return result.Information{
		Surrogate: result.SquareOf(info.V.Value), SurrogateError: result.SquareOf(info.V.Error),
		ScoreVariance: result.SquareOf(info.J.Value), ScoreVarianceError: result.SquareOf(info.J.Error),
		Godambe: result.SquareOf(info.G.Value), GodambeError: result.SquareOf(info.G.Error),
	}
}
