package figures

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/report/density"
	"github.com/hbm-lang/hbm/runtime/result"
)

var limitStyle = chart.Style{Label: "normal limit", Color: chart.Grey, Dashes: chart.Dashed, Size: 1}

// Densities shows the posterior of each number, with the data sets of a sweep side by side.
func Densities(sets []Fits) Figure {
	var names []string
	for _, fits := range sets {
		for _, name := range fits[0].Names {
			if !slices.Contains(names, name) {
				names = append(names, name)
			}
		}
	}
	var panels []*chart.Panel
	for _, name := range names {
		var row []*chart.Panel
		for _, fits := range sets {
			if _, known := fits[0].Summary[name]; !known {
				continue
			}
			panel := &chart.Panel{}
			if len(panels)+len(row) < mostPanels {
				panel = densityPanel(fits, name)
			}
			if row = append(row, panel); len(sets) > 1 {
				panel.Title = fits.Label()
			}
		}
		shareRange(row)
		panels = append(panels, row...)
	}
	figure := newFigure("posterior", "Posterior densities", "Each density is smoothed from the draws. A dashed curve is the normal limit of the posterior of the same colour.", panels)
	if len(sets) == 2 || len(sets) == 4 && len(names) > 1 {
		figure.Columns = len(sets)
	}
	return figure
}

// shareRange gives the panels one horizontal range, unless that would squeeze a density out of sight.
func shareRange(row []*chart.Panel) {
	const squeeze = 8
	from, to, narrowest := math.Inf(1), math.Inf(-1), math.Inf(1)
	for _, p := range row {
		from, to, narrowest = min(from, p.X.Min), max(to, p.X.Max), min(narrowest, p.X.Max-p.X.Min)
	}
	for _, p := range row {
		if to-from <= squeeze*narrowest {
			p.X.Min, p.X.Max = from, to
		}
	}
}

// rangeOf returns an axis that holds all the posteriors of a number, and the truth.
func rangeOf(fits Fits, name string) chart.Axis {
	ends := slices.Clone(fits[0].Truth[name])
	for _, r := range fits {
		from, to := density.Of(r.Draws[name]...).Range()
		ends = append(ends, from, to)
	}
	from, to := density.Of(ends).Quantile(0), density.Of(ends).Quantile(1)
	return chart.Axis{Label: name, Min: from - 0.03*(to-from), Max: to + 0.03*(to-from)}
}

func densityPanel(fits Fits, name string) *chart.Panel {
	panel := &chart.Panel{X: rangeOf(fits, name), Y: chart.Axis{Label: "posterior density", FromZero: true}}
	var limits []chart.Mark
	for i, r := range fits {
		style, sample := styleOf(r.Likelihood), density.Of(r.Draws[name]...)
		if sample.IsConstant() {
			panel.Add(chart.Upright(style, sample.Quantile(0.5)))
			continue
		}
		x, y := sample.Curve(r.Sampler.Method == "quadrature" && len(r.Params) == 1)
		if i == 0 {
			panel.Add(chart.Band(style.Named("").Faded(0.12), x, make([]float64, len(x)), y))
		}
		panel.Add(chart.Line(style, x, y))
		if limit, exists := normalLimit(r, name, floats.Max(y)); exists {
			limits = append(limits, limit)
		}
	}
	if len(limits) > 0 {
		panel.Add(chart.Key(limitStyle))
	}
	panel.Add(limits...)
	for _, truth := range fits[0].Truth[name] {
		panel.Add(chart.Upright(truthStyle, truth))
	}
	return panel
}

// normalLimit draws a parameter's limit, except where it would tower over the posterior's own peak.
func normalLimit(r *result.Posterior, name string, peak float64) (mark chart.Mark, exists bool) {
	k := limitOf(r, name)
	if k < 0 || r.Likelihood == "bvm" {
		return mark, false
	}
	law := distuv.Normal{Mu: float64(r.Limit.Mean[k]), Sigma: math.Sqrt(float64(r.Limit.Cov[k][k]))}
	x := floats.Span(make([]float64, 65), law.Mu-4*law.Sigma, law.Mu+4*law.Sigma)
	y := mapped(x, func(x float64) float64 {
		if law.Prob(x) > 3*peak {
			return math.NaN()
		}
		return law.Prob(x)
	})
	return chart.Line(dashedFor(r), x, y), true
}

// dashedFor is darker than the posterior's own colour, so that it shows where the two coincide.
func dashedFor(r *result.Posterior) chart.Style {
	style, own := limitStyle.Named(""), styleOf(r.Likelihood).Color
	style.Color.R, style.Color.G, style.Color.B = own.R/3*2, own.G/3*2, own.B/3*2
	return style
}
