// Package figures turns results into charts, each with its caption. A function that finds nothing to show
// returns a figure with no panels.
package figures

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/result"
)

// Figure is a chart with what a reader needs to understand it.
type Figure struct {
	// Name is fit for a file, and holds nothing that a user wrote.
	Name    string
	Caption string
	chart.Sheet
}

// mostPanels keeps a figure to one printed page.
const mostPanels = 12

func newFigure(name, title, caption string, panels []*chart.Panel) Figure {
	if len(panels) > mostPanels {
		caption += fmt.Sprintf(" These are the first %d of %d panels.", mostPanels, len(panels))
		panels = panels[:mostPanels]
	}
	columns := 3
	if len(panels) == 4 {
		columns = 2
	}
	return Figure{name, caption, chart.Sheet{Title: title, Columns: columns, Panels: panels}}
}

// styleOf gives a likelihood its look in every figure. Blue and red are as in Koers, Szabó and van der Vaart.
// The widths differ so that curves that coincide can all be seen, in grey too.
func styleOf(likelihood string) chart.Style {
	switch likelihood {
	case "exact":
		return chart.Style{Label: likelihood, Color: chart.Blue, Size: 2.6}
	case "calibrated":
		return chart.Style{Label: likelihood, Color: chart.Green, Size: 1.9, Corners: 4}
	case "surrogate":
		return chart.Style{Label: "Gaussian surrogate", Color: chart.Vermillion, Size: 1.2, Corners: 3}
	}
	return chart.Style{Label: likelihood, Color: chart.Purple, Size: 1.2, Corners: 5}
}

var (
	truthStyle = chart.Style{Label: "truth", Color: chart.Ink, Dashes: chart.Dotted, Size: 1.3}
	dataStyle  = chart.Style{Label: "data", Color: chart.Ink, Size: 1.7}
	guideStyle = chart.Style{Color: chart.Grey, Size: 0.7}
)

func mapped[S, T any](from []S, f func(S) T) []T {
	to := make([]T, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}

func numbers(v result.Vector) []float64 {
	return mapped(v, func(x result.Number) float64 { return float64(x) })
}

// counting returns 1, …, n.
func counting(n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(i + 1)
	}
	return x
}

func first[T any](all []T, most int) []T { return all[:min(len(all), most)] }

func percent(probability result.Number) string {
	return fmt.Sprintf("%.4g%%", 100*float64(probability))
}

// Swept returns the settings that tell a point of a sweep from the others.
func Swept(at result.At) result.At {
	return slices.DeleteFunc(slices.Clone(at), func(s result.Setting) bool { return !s.Swept })
}
