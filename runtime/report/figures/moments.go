package figures

import (
	"math"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/result"
)

func meanAndSD(p result.MomentsPoint, k int) spread {
	if k >= len(p.Mean) {
		return spread{math.NaN(), math.NaN()}
	}
	return spread{float64(p.Mean[k]), math.Sqrt(float64(p.Cov[k][k]))}
}

// Moments shows each observed value's mean along a sweep, or else the moments at each point.
func Moments(r *result.Moments) Figure {
	var panels []*chart.Panel
	sweep := tracks(r.Points, func(p result.MomentsPoint) result.At { return p.At })
	for _, t := range sweep {
		for k, name := range r.Names {
			marks := ribbon(chart.Nth(0).Named("mean ± standard deviation"), t.x, mapped(t.points, func(p result.MomentsPoint) spread { return meanAndSD(p, k) }))
			panels = append(panels, &chart.Panel{Title: t.title, X: t.axis, Y: chart.Axis{Label: name}, Marks: marks})
		}
	}
	if sweep == nil {
		for _, p := range r.Points {
			panels = append(panels, momentPanels(r, p)...)
		}
	}
	return newFigure("moments", "Moments of one unit's observations", "Standard deviations and correlations include the noise.", panels)
}

func momentPanels(r *result.Moments, p result.MomentsPoint) []*chart.Panel {
	const mostNamed = 6
	title, places, entry := Swept(p.At).String(), counting(len(p.Mean)), chart.Axis{Label: "observed value", Whole: true}
	if len(places) <= mostNamed && len(places) == len(r.Names) {
		entry.Names = r.Names
	}
	var spreads []spread
	var correlations []float64
	for i, row := range p.Cov {
		spreads = append(spreads, meanAndSD(p, i))
		for k, c := range row {
			correlations = append(correlations, float64(c)/math.Sqrt(float64(p.Cov[i][i]*p.Cov[k][k])))
		}
	}
	panels := []*chart.Panel{{Title: title, X: entry, Y: chart.Axis{Label: "mean ± standard deviation"}, Marks: pins(chart.Nth(0), places, spreads)}}
	if len(places) > 1 {
		position := chart.Axis{Label: entry.Label, Whole: true}
		heat := &chart.Heat{X: places, Y: places, Values: correlations, Scale: chart.Axis{Min: -1, Max: 1}}
		panels = append(panels, &chart.Panel{Title: titled("correlation", title), X: position, Y: position, Heat: heat})
	}
	for _, name := range r.Params {
		slopes := &chart.Panel{Title: title, X: entry, Y: chart.Axis{Label: "d mean / d " + name}}
		slopes.Add(chart.Level(guideStyle, 0), chart.Dots(chart.Nth(0).Sized(3), places, numbers(p.DMean[name])))
		panels = append(panels, slopes)
	}
	return panels
}
