package task

import (
	"context"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

var fisherTask = &task{ir.Task{
	Name:    "fisher",
	Doc:     "The informations of one unit: what the Gaussian surrogate claims, what it really knows, and the truth.",
	Options: []ir.Option{{Name: "exact", Doc: "Whether to compute the true information; true by default.", Most: 1, Whole: true}},
}, runFisher}

func runFisher(ctx context.Context, r *Runner, statement *ir.Run, points []*point) ([]result.Result, error) {
	out := &result.Fisher{Header: result.Header{Task: statement.Task}}
	for _, p := range points {
		theta, err := p.theta(ctx)
		if err != nil {
			return nil, err
		}
		d, err := p.population()
		if err != nil {
			return nil, err
		}
		set, err := r.engine().For(d)
		if err != nil {
			return nil, err
		}
		if _, err := set.Focus(ctx, theta); err != nil {
			return nil, err
		}
		info, err := surrogate.New(set).Information(ctx, theta)
		if err != nil {
			return nil, err
		}
		if !info.Settled {
			r.warnf("the informations did not reach their accuracy of 1%% within the budget; see their errors")
		}
		found := result.FisherPoint{At: p.at(theta), Information: informationOf(info)}
		_, found.Method = set.Method()
		if number(statement, "exact", 1) == 1 && surrogate.IsExact(d) {
			found.Exact, found.ExactError = found.Surrogate, found.SurrogateError
			found.ExactLower, found.ExactLowerError = found.Exact, found.ExactError
		}
		out.Params, out.Points = p.Names, append(out.Points, found)
	}
	return []result.Result{out}, nil
}

// inputPoints is the number of Sobol points that stand for the law of the inputs.
const inputPoints = 2048

// population returns the units that an information is averaged over.
func (p *point) population() (*design.Design, error) {
	layout, err := p.layout()
	if err != nil {
		return nil, err
	}
	base := 1
	if layout.Base != nil {
		base = layout.Base.Units()
	}
	if layout.Units = base; layout.IsRandom() {
		layout.Units *= (inputPoints + base - 1) / base
	}
	return layout.Design(p.Model, random.Key(p.runner.Seed, "population"), true)
}

func informationOf(info *surrogate.Information) result.Information {
	return result.Information{
		Surrogate: result.SquareOf(info.V.Value), SurrogateError: result.SquareOf(info.V.Error),
		ScoreVariance: result.SquareOf(info.J.Value), ScoreVarianceError: result.SquareOf(info.J.Error),
		Godambe: result.SquareOf(info.G.Value), GodambeError: result.SquareOf(info.G.Error),
	}
}
