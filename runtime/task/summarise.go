package task

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/summary"
)

// accuracy is the Monte Carlo error, in standard deviations, past which a mean gets a warning.
const accuracy = 0.06

// summarise fills in the summaries of the numbers and the curves of the fields.
func (q *fitRequest) summarise(fit *posterior.Fit, out *result.Posterior) error {
	quantities, err := fit.Quantities()
	if err != nil {
		return err
	}
	if err := fit.Check(quantities); err != nil {
		return err
	}
	q.tabulate(fit, quantities, out)
	return nil
}

// sampling knows how the draws of a quantity were made.
type sampling interface {
	Describe(q posterior.Quantity, entry int, level float64) summary.Scalar
	ByChain(draws []float64) [][]float64
}

func (q *fitRequest) tabulate(fit sampling, quantities []posterior.Quantity, out *result.Posterior) {
	out.Names, out.CurveNames, out.Paths = []string{}, []string{}, map[string]result.Matrix{}
	out.Summary, out.Curves, out.Draws = map[string]result.Summary{}, map[string]result.Curve{}, map[string][][]float64{}
	for _, quantity := range quantities {
		grid := quantity.Value.Shape.OfKind(ir.Grid)
		for k, name := range plan.EntryNames(quantity.Name, quantity.Value.Shape.Without(grid...)) {
			if len(grid) > 0 {
				out.CurveNames = append(out.CurveNames, name)
				draws := quantity.Draws[k*grid.Size():][:grid.Size()]
				if out.Curves[name] = curveOf(quantity.Value.Axes(), draws, q.level); len(grid) == 1 {
					out.Paths[name] = pathsOf(draws)
				}
				continue
			}
			s := fit.Describe(quantity, k, q.level)
			q.runner.requireFinite("the posterior of "+name, s.Mean, s.SD)
			if s.MCSE > accuracy*s.SD && q.draws >= defaultDraws/2 && s.SD > 1e-12*math.Abs(s.Mean) {
				q.runner.warnf("the Monte Carlo error of the mean of %s is %.2f of its standard deviation", name, s.MCSE/s.SD)
			}
			out.Names, out.Summary[name], out.Draws[name] = append(out.Names, name), summaryOf(s), fit.ByChain(quantity.Draws[k])
		}
	}
}

// shownPaths is how many draws of a curve a result keeps.
const shownPaths = 12

// pathsOf picks a few of the draws, which are laid out as [point][draw].
func pathsOf(draws [][]float64) result.Matrix {
	paths := make(result.Matrix, shownPaths)
	for i := range paths {
		for _, values := range draws {
			paths[i] = append(paths[i], result.Number(values[i*len(values)/shownPaths]))
		}
	}
	return paths
}

func summaryOf(s summary.Scalar) result.Summary {
	type n = result.Number
	return result.Summary{
		Mean: n(s.Mean), SD: n(s.SD), Lower: n(s.Lower), Median: n(s.Median), Upper: n(s.Upper),
		MCSE: n(s.MCSE), ESSBulk: n(s.ESSBulk), ESSTail: n(s.ESSTail), RHat: n(s.RHat),
	}
}

// curveOf summarises draws that are laid out as [point][draw].
func curveOf(axes []*ir.Axis, draws [][]float64, level float64) result.Curve {
	c := summary.DescribeCurve(draws, level)
	curve := result.Curve{
		Mean: result.VectorOf(c.Mean), Lower: result.VectorOf(c.Lower), Upper: result.VectorOf(c.Upper),
		BandLower: result.VectorOf(c.BandLower), BandUpper: result.VectorOf(c.BandUpper), BandRadius: result.Number(c.BandRadius),
		WeightedLower: result.VectorOf(c.WeightedLower), WeightedUpper: result.VectorOf(c.WeightedUpper),
	}
	for _, axis := range axes {
		curve.Axes, curve.Grids = append(curve.Axes, axis.Dim.Name), append(curve.Grids, result.VectorOf(axis.Node().Fold()))
	}
	curve.Grid = curve.Grids[0]
	return curve
}
