package figures

import (
	"fmt"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/report/density"
	"github.com/hbm-lang/hbm/runtime/result"
)

// Latents shows draws of a unit's random functions.
func Latents(r *result.Posterior) Figure {
	panels := mapped(r.Fields, func(f result.Field) *chart.Panel {
		if len(f.Axes) == 2 {
			return heatPanel(f.Name, f.Axes, f.Grids, f.Draws[0])
		}
		panel := &chart.Panel{X: chart.Axis{Label: f.Axes[0]}, Y: chart.Axis{Label: f.Name}}
		for i, draw := range f.Draws {
			panel.Add(chart.Line(chart.Nth(i).Sized(1.1), f.Grids[0], draw))
		}
		return panel
	})
	return newFigure("latents", "Sample latents and their images",
		"Draws from the model at the estimate, not reconstructions of the data. One colour is one draw throughout, and a map shows the first draw.", panels)
}

// heatPanel takes logarithmic colours for positive values that have a long upper tail.
func heatPanel(title string, axes []string, grids [][]float64, values []float64) *chart.Panel {
	s := density.Of(values)
	scale := chart.Axis{Log: s.Quantile(0) > 0 && s.Quantile(1) > 5*s.Quantile(0.5)}
	heat := &chart.Heat{X: grids[0], Y: grids[1], Values: values, Scale: scale}
	return &chart.Panel{Title: title, X: chart.Axis{Label: axes[0]}, Y: chart.Axis{Label: axes[1]}, Heat: heat}
}

// Curves shows the posterior of each function.
func Curves(r *result.Posterior) Figure {
	var panels []*chart.Panel
	for _, name := range r.CurveNames {
		switch c := r.Curves[name]; len(c.Axes) {
		case 1:
			panels = append(panels, curvePanel(r, name))
		default:
			panels = append(panels, surfacePanels(c, name)...)
		}
	}
	return newFigure("curves", "Posteriors of functions",
		"The darker band holds each point with the stated probability, and the lighter one holds the whole curve with it.", panels)
}

func curvePanel(r *result.Posterior, name string) *chart.Panel {
	c, x, level := r.Curves[name], numbers(r.Curves[name].Grid), percent(r.Level)
	panel := &chart.Panel{X: chart.Axis{Label: c.Axes[0]}, Y: chart.Axis{Label: name}}
	panel.Add(
		chart.Band(modelStyle.Named(level+" band").Faded(0.12), x, numbers(c.BandLower), numbers(c.BandUpper)),
		chart.Band(modelStyle.Named(level+" pointwise").Faded(0.28), x, numbers(c.Lower), numbers(c.Upper)),
	)
	for _, path := range r.Paths[name] {
		panel.Add(chart.Line(modelStyle.Named("posterior draws").Sized(0.5).Faded(0.5), x, numbers(path)))
	}
	panel.Add(chart.Line(modelStyle.Named("posterior mean").Sized(1.9), x, numbers(c.Mean)))
	if corrected, exists := r.Corrected[name]; exists {
		style := chart.Style{Label: "without the prior's bias", Color: chart.Green}
		panel.Add(chart.Line(style, x, numbers(corrected.Mean)))
		for _, edge := range []result.Vector{corrected.BandLower, corrected.BandUpper} {
			panel.Add(chart.Line(style.Named("").Sized(0.7).Broken(chart.Dashed), x, numbers(edge)))
		}
	}
	classical := r.Classical[name]
	panel.Add(chart.Line(chart.Style{Label: classical.Name, Color: chart.Vermillion, Size: 1.1}, x, numbers(classical.Values)), chart.Line(truthStyle, x, r.Truth[name]))
	return panel
}

// surfacePanels shows a function of two axes or more, at the start of all but the last two.
func surfacePanels(c result.Curve, name string) []*chart.Panel {
	hidden := len(c.Axes) - 2
	for k, axis := range c.Axes[:hidden] {
		name += fmt.Sprintf(", %s = %.3g", axis, float64(c.Grids[k][0]))
	}
	axes, grids := c.Axes[hidden:], mapped(c.Grids[hidden:], numbers)
	widths := make([]float64, len(grids[0])*len(grids[1]))
	for i := range widths {
		widths[i] = float64(c.Upper[i] - c.Lower[i])
	}
	return []*chart.Panel{
		heatPanel(name+": posterior mean", axes, grids, numbers(c.Mean[:len(widths)])),
		heatPanel(name+": width of the interval", axes, grids, widths),
	}
}
