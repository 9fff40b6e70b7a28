package figures

import (
	"fmt"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/report/density"
	"github.com/hbm-lang/hbm/runtime/result"
)

// mostCornered is the most parameters whose pairs can be read on a page.
const mostCornered = 6

// Corner shows the posterior of each pair of parameters.
func Corner(fits Fits) Figure {
	all := slices.DeleteFunc(slices.Clone(fits[0].Params), func(name string) bool { return fits[0].Draws[name] == nil })
	names := first(all, mostCornered)
	figure := newFigure("corner", "Pairs of parameters", "The regions hold 68% and 95% of each posterior. A dashed ellipse holds 95% of its normal limit.", nil)
	if len(names) < 2 {
		return figure
	}
	if len(all) > len(names) {
		figure.Caption += fmt.Sprintf(" These are the first %d of %d parameters.", len(names), len(all))
	}
	figure.Columns, figure.Joined, figure.Panels = len(names), true, make([]*chart.Panel, len(names)*len(names))
	axes := mapped(names, func(name string) chart.Axis { return rangeOf(fits, name) })
	for row, y := range names {
		for column, x := range names[:row+1] {
			var panel *chart.Panel
			if column == row {
				panel = densityPanel(fits, x)
				panel.Y.Label, panel.Y.Bare = "", true
			} else {
				panel = &chart.Panel{X: axes[column], Y: axes[row], Marks: pairMarks(fits, x, y)}
			}
			if column > 0 {
				panel.Y.Label, panel.Y.Bare = "", true
			}
			if row < len(names)-1 {
				panel.X.Label, panel.X.Bare = "", true
			}
			figure.Panels[row*len(names)+column] = panel
		}
	}
	return figure
}

func pairMarks(fits Fits, x, y string) (marks []chart.Mark) {
	for i, r := range fits {
		style, xs, ys := styleOf(r.Likelihood).Named(""), slices.Concat(r.Draws[x]...), slices.Concat(r.Draws[y]...)
		plane := density.PlaneOf(xs, ys)
		switch {
		case plane == nil:
			marks = append(marks, chart.Dots(style.Sized(1), first(xs, 200), first(ys, 200)))
		case i == 0:
			marks = append(marks, chart.Region(style.Faded(0.25), plane.Region(0.95)), chart.Region(style.Faded(0.55), plane.Region(0.68)))
		default:
			marks = append(marks, chart.Outline(style.Sized(0.9), append(plane.Region(0.95), plane.Region(0.68)...)))
		}
	}
	marks = append(marks, limitEllipse(fits[0], x, y))
	return append(marks, chart.Dots(chart.Style{Color: chart.Ink, Size: 2.2, Corners: 4}, fits[0].Truth[x], fits[0].Truth[y]))
}

// limitEllipse maps the circle that holds 95% of a standard normal by the Cholesky factor of the limit.
func limitEllipse(r *result.Posterior, x, y string) chart.Mark {
	const corners = 48
	i, k := limitOf(r, x), limitOf(r, y)
	if i < 0 || k < 0 {
		return chart.Mark{}
	}
	mean, cov, radius := numbers(r.Limit.Mean), r.Limit.Cov, math.Sqrt(-2*math.Log(0.05))
	a := math.Sqrt(float64(cov[i][i]))
	b := float64(cov[i][k]) / a
	c := math.Sqrt(max(float64(cov[k][k])-b*b, 0))
	outline := make([]chart.Point, corners)
	for n := range outline {
		sin, cos := math.Sincos(2 * math.Pi * float64(n) / corners)
		outline[n] = chart.Point{X: mean[i] + radius*a*cos, Y: mean[k] + radius*(b*cos+c*sin)}
	}
	return chart.Outline(dashedFor(r), [][]chart.Point{outline})
}
