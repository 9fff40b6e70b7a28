package figures

import (
	"cmp"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/result"
)

// Units shows the posteriors of the reports inside the unit block: a number in all the units, and a function
// or a value for each row in the first few.
func Units(r *result.Posterior) Figure {
	var panels []*chart.Panel
	label := cmp.Or(r.UnitColumn, "unit")
	for _, report := range r.UnitReports {
		for k, name := range report.Entries {
			panels = append(panels, rankedUnits(r, report, k, name))
		}
		if len(report.Entries) > 0 || len(report.Axes) > 1 {
			continue
		}
		along := "row"
		if len(report.Axes) == 1 {
			along = "grid point of " + report.Axes[0]
		}
		for u, mean := range first(report.Mean, 3) {
			x := counting(len(mean))
			panel := &chart.Panel{Title: label + " " + r.UnitLabels[u], X: chart.Axis{Label: along, Whole: true}, Y: chart.Axis{Label: report.Name}}
			panel.Add(chart.Band(modelStyle.Faded(0.2), x, numbers(report.Lower[u]), numbers(report.Upper[u])), chart.Line(modelStyle, x, numbers(mean)))
			panels = append(panels, panel)
		}
	}
	return newFigure("units", "Posteriors within the units", "Posterior means with their "+percent(r.Level)+" intervals. Of many units, only some are shown.", panels)
}

// rankedUnits shows one entry of a report, with the units in order of its mean.
func rankedUnits(r *result.Posterior, report result.UnitReport, k int, name string) *chart.Panel {
	const mostUnits, mostNamed = 100, 12
	order := mapped(counting(len(report.Mean)), func(place float64) int { return int(place) - 1 })
	slices.SortStableFunc(order, func(u, v int) int { return cmp.Compare(report.Mean[u][k], report.Mean[v][k]) })
	panel := &chart.Panel{X: chart.Axis{Label: "rank of the " + cmp.Or(r.UnitColumn, "unit"), Whole: true}, Y: chart.Axis{Label: name}}
	labels := mapped(order, func(u int) string { return r.UnitLabels[u] })
	if len(order) <= mostNamed && !slices.ContainsFunc(labels, func(label string) bool { return len(label)*len(labels) > 3*mostNamed }) {
		panel.X = chart.Axis{Label: cmp.Or(r.UnitColumn, "unit"), Names: labels}
	}
	var x, mean, lower, upper []float64
	for rank := 0; rank < len(order); rank += (len(order) + mostUnits - 1) / mostUnits {
		u := order[rank]
		x, mean = append(x, float64(rank+1)), append(mean, float64(report.Mean[u][k]))
		lower, upper = append(lower, float64(report.Lower[u][k])), append(upper, float64(report.Upper[u][k]))
	}
	dots := modelStyle.Sized(2.2)
	if len(x) > 3*mostNamed {
		dots = modelStyle.Sized(1.1)
	}
	panel.Add(chart.Whiskers(modelStyle.Sized(1).Faded(0.6), x, lower, upper), chart.Dots(dots, x, mean))
	return panel
}
