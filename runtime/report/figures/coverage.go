package figures

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/result"
)

// widestFirst orders likelihoods so that a thin line is drawn over a thick one.
func widestFirst(likelihoods []string) []string {
	return slices.SortedStableFunc(slices.Values(likelihoods), func(a, b string) int { return trust(a) - trust(b) })
}

// chance returns the percentages between which an honest study's coverage falls 19 times in 20.
func chance(r *result.Coverage, levels []float64) (middle, lower, upper []float64) {
	return bounds(mapped(levels, func(level float64) spread {
		return spread{100 * level, 196 * math.Sqrt(level*(1-level)/float64(r.Replicates))}
	}))
}

var chanceStyle = guideStyle.Named("as claimed, within chance").Faded(0.3)

func inPercent(shares result.Vector) []float64 {
	return mapped(shares, func(share result.Number) float64 { return 100 * float64(share) })
}

// Calibration shows the coverage against the nominal level, for each quantity at each point.
func Calibration(r *result.Coverage) Figure {
	var panels []*chart.Panel
	levels := make([]float64, 101)
	for i := range levels {
		levels[i] = float64(i) / 100
	}
	nominal, lower, upper := chance(r, levels)
	for _, name := range r.Names {
		for _, point := range r.Points {
			panel := &chart.Panel{
				Title: titled(name, Swept(point.At).String()),
				X:     chart.Axis{Label: "nominal level (%)", Max: 100}, Y: chart.Axis{Label: "coverage (%)", Max: 100},
			}
			panel.Add(chart.Band(chanceStyle, nominal, lower, upper), chart.Line(guideStyle, nominal, nominal))
			for _, likelihood := range widestFirst(r.Likelihoods) {
				style, x, y := styleOf(likelihood), inPercent(r.Levels), inPercent(point.Methods[likelihood][name].ByLevel)
				panel.Add(chart.Line(style.Named("").Sized(1), x, y), chart.Dots(style.Sized(2.1), x, y))
			}
			panels = append(panels, panel)
		}
	}
	return newFigure("coverage", "Coverage against the nominal level",
		"The share of simulated data sets whose interval held the truth. Intervals that fall below the diagonal are too narrow.", panels)
}

// CoverageSweep shows the coverage at the study's level along a sweep.
func CoverageSweep(r *result.Coverage) Figure {
	var panels []*chart.Panel
	for _, name := range r.Names {
		for _, t := range tracks(r.Points, func(p result.CoveragePoint) result.At { return p.At }) {
			panel := &chart.Panel{Title: titled(name, t.title), X: t.axis, Y: chart.Axis{Label: "coverage (%)"}}
			panel.Add(chart.Level(guideStyle.Named("nominal level").Broken(chart.Dashed), 100*float64(r.Level)))
			for _, likelihood := range widestFirst(r.Likelihoods) {
				panel.Add(ribbon(styleOf(likelihood), t.x, mapped(t.points, func(p result.CoveragePoint) spread {
					m, studied := p.Methods[likelihood][name]
					if !studied {
						return spread{math.NaN(), math.NaN()}
					}
					return spread{100 * float64(m.Coverage), 200 * float64(m.CoverageError)}
				}))...)
			}
			panels = append(panels, panel)
		}
	}
	return newFigure("coverage-sweep", "Coverage of the "+percent(r.Level)+" intervals", "Bands are two Monte Carlo errors each way.", panels)
}
