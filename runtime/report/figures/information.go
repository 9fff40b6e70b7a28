package figures

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/result"
)

// information is one of the curves of the fisher task.
type information struct {
	symbol string
	style  chart.Style
	of     func(result.FisherPoint) (value, err result.Matrix)
}

// informations returns the curves that a result has, and says how to read them.
func informations(r *result.Fisher) (shown []information, caption string) {
	if r.Points[0].Efficient != nil {
		return []information{
			{"efficient", styleOf("exact").Named("efficient information"), func(p result.FisherPoint) (_, _ result.Matrix) { return p.Efficient, p.EfficientError }},
			{"ordinary", chart.Style{Label: "if the functions were known", Color: chart.Orange, Size: 1.2, Corners: 3}, func(p result.FisherPoint) (_, _ result.Matrix) { return p.Ordinary, p.OrdinaryError }},
		}, "The gap is the cost of not knowing the functions."
	}
	shown = []information{
		{"I", styleOf("exact").Named("I, the true information"), func(p result.FisherPoint) (_, _ result.Matrix) { return p.Exact, p.ExactError }},
		{"I", styleOf("exact").Named("lower bound on I").Sized(1.2).Broken(chart.Dashed), func(p result.FisherPoint) (_, _ result.Matrix) { return p.ExactLower, p.ExactLowerError }},
		{"G", styleOf("calibrated").Named("G, what the surrogate knows"), func(p result.FisherPoint) (_, _ result.Matrix) { return p.Godambe, p.GodambeError }},
		{"V", styleOf("surrogate").Named("V, what it claims"), func(p result.FisherPoint) (_, _ result.Matrix) { return p.Surrogate, p.SurrogateError }},
	}
	if !slices.ContainsFunc(r.Points, func(p result.FisherPoint) bool { return p.Exact == nil }) {
		shown = slices.Delete(shown, 1, 2)
	}
	return shown, "The surrogate is overconfident where V lies above G, and wastes data where G lies below I."
}

// at returns a diagonal entry with two standard errors, or NaN if the point has none.
func (i information) at(p result.FisherPoint, k int) spread {
	value, err := i.of(p)
	if k >= len(value) || k >= len(err) {
		return spread{math.NaN(), math.NaN()}
	}
	return spread{float64(value[k][k]), 2 * float64(err[k][k])}
}

// Informations shows V, G and I along a sweep, or side by side at each point.
func Informations(r *result.Fisher) Figure {
	shown, caption := informations(r)
	axis := func(k int) chart.Axis {
		return chart.Axis{Label: "information on " + r.Params[k], FromZero: true, Log: farApart(r, shown, k)}
	}
	var panels []*chart.Panel
	sweep := tracks(r.Points, func(p result.FisherPoint) result.At { return p.At })
	for k := range r.Params {
		for _, t := range sweep {
			panel := &chart.Panel{Title: t.title, X: t.axis, Y: axis(k)}
			for _, i := range shown {
				panel.Add(ribbon(i.style, t.x, mapped(t.points, func(p result.FisherPoint) spread { return i.at(p, k) }))...)
			}
			panels = append(panels, panel)
		}
		if sweep == nil {
			panels = append(panels, mapped(r.Points, func(p result.FisherPoint) *chart.Panel { return sideBySide(p, shown, k, axis(k)) })...)
		}
	}
	return newFigure("information", "Information in one unit", caption+" Bands and whiskers are two Monte Carlo errors each way.", panels)
}

// farApart reports whether the informations differ so much that the least would vanish on a linear axis.
func farApart(r *result.Fisher, shown []information, k int) bool {
	const ratio = 10
	apart := 0
	for _, p := range r.Points {
		values := slices.DeleteFunc(mapped(shown, func(i information) float64 { return i.at(p, k).value }), math.IsNaN)
		if len(values) > 0 && slices.Min(values) > 0 && slices.Max(values) > ratio*slices.Min(values) {
			apart++
		}
	}
	return 4*apart > len(r.Points)
}

func sideBySide(p result.FisherPoint, shown []information, k int, y chart.Axis) *chart.Panel {
	panel := &chart.Panel{Title: Swept(p.At).String(), X: chart.Axis{Names: []string{}}, Y: y}
	for _, i := range slices.Backward(shown) {
		if s := i.at(p, k); !math.IsNaN(s.value) && !slices.Contains(panel.X.Names, i.symbol) {
			panel.X.Names = append(panel.X.Names, i.symbol)
			panel.Add(pins(i.style, []float64{float64(len(panel.X.Names))}, []spread{s})...)
		}
	}
	return panel
}
