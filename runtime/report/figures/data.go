package figures

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/report/density"
	"github.com/hbm-lang/hbm/runtime/result"
)

var modelStyle = chart.Style{Color: chart.Blue, Size: 1.5}

// Predictions shows observations within their posterior predictive intervals.
func Predictions(r *result.Posterior) Figure {
	panels := mapped(r.Series, func(s result.Series) *chart.Panel {
		whole := !slices.ContainsFunc(s.X, isFraction)
		panel := &chart.Panel{Title: s.Unit, X: chart.Axis{Label: s.Input, Whole: whole}, Y: chart.Axis{Label: s.Name}}
		interval, median := modelStyle.Named(percent(r.Level)+" predictive interval"), modelStyle.Named("predicted median")
		if s.Counted && len(s.X) < 20 || len(s.X) < 3 {
			panel.Add(chart.Whiskers(interval.Faded(0.25).Sized(7), s.X, s.Lower, s.Upper), chart.Dots(median.Sized(2.5), s.X, s.Middle))
		} else {
			panel.Add(chart.Band(interval.Faded(0.2), s.X, pooled(s, s.Lower), pooled(s, s.Upper)), chart.Line(median, s.X, pooled(s, s.Middle)))
		}
		dots := dataStyle
		if len(s.X) > 100 {
			dots = dots.Sized(1.1).Faded(0.7)
		}
		panel.Add(chart.Dots(dots, s.X, s.Data))
		return panel
	})
	return newFigure("predictions", "The data against the fitted model",
		"The intervals are for a new unit with the same inputs: they include the parameters' uncertainty, the latents and the noise. Of many units, an even selection is shown.", panels)
}

// pooled averages the quantiles of different units that have nearly the same input, which takes out most of
// their simulation's noise. The window is symmetric, so that it does not bend a line.
func pooled(s result.Series, quantiles []float64) []float64 {
	if s.Unit != "" {
		return quantiles
	}
	reach, means := (s.X[len(s.X)-1]-s.X[0])/40, make([]float64, len(s.X))
	for i, x := range s.X {
		k := 0
		for k < i && i+k+1 < len(s.X) && x-s.X[i-k-1] <= reach && s.X[i+k+1]-x <= reach {
			k++
		}
		means[i] = stat.Mean(quantiles[i-k:i+k+1], nil)
	}
	return means
}

func isFraction(x float64) bool { return x != math.Floor(x) }

// Histograms shows each observed column over the units, against the counts that the fitted model expects.
func Histograms(r *result.Posterior) Figure {
	return newFigure("histograms", "The spread of the data against the fitted model",
		"Under the model, about 19 in 20 bars end within the band. A heavy tail is cut off.", mapped(r.Marginals, histogram))
}

func histogram(m result.Marginal) *chart.Panel {
	data, predicted := density.Of(m.Data), density.Of(m.Predicted)
	whole := !slices.ContainsFunc(data, isFraction) && !slices.ContainsFunc(predicted, isFraction)
	panel := &chart.Panel{X: chart.Axis{Label: m.Name, Whole: whole}, Y: chart.Axis{Label: "units", FromZero: true, Whole: true}}
	if len(data) == 0 || len(predicted) == 0 {
		return panel
	}
	edges, n, simulated := bins(data, predicted, whole), float64(len(data)), float64(len(predicted))
	var expected, lower, upper []float64
	for _, count := range predicted.Counts(edges) {
		// The root of a binomial count has the variance (1 − p)/4, to which the simulation adds its own.
		p := count / simulated
		root, radius := math.Sqrt(n*p), 0.98*math.Sqrt((1-p)*(1+n/simulated))
		low, high := max(root-radius, 0), root+radius
		expected, lower, upper = append(expected, n*p), append(lower, low*low), append(upper, high*high)
	}
	x, seen := chart.Steps(edges, data.Counts(edges))
	stepped := func(heights []float64) []float64 { _, y := chart.Steps(edges, heights); return y }
	panel.Add(
		chart.Band(guideStyle.Named("data").Faded(0.3), x, make([]float64, len(x)), seen),
		chart.Band(modelStyle.Named("95% predictive band").Faded(0.2), x, stepped(lower), stepped(upper)),
		chart.Line(dataStyle.Named("").Sized(0.8), x, seen),
		chart.Line(modelStyle.Named("fitted model"), x, stepped(expected)),
	)
	return panel
}

// bins returns round edges over both samples. Whole numbers lie inside their bins.
func bins(data, predicted density.Sample, whole bool) (edges []float64) {
	from, to := data.Range()
	least, most := predicted.Range()
	from, to = min(from, max(least, predicted.Quantile(0.005))), max(to, min(most, predicted.Quantile(0.995)))
	step := chart.RoundStep(max((to-from)/min(2*math.Sqrt(float64(len(data))), 40), 1e-9*math.Abs(to), 1e-100))
	shift := 0.0
	if whole {
		step, shift = max(step, 1), -0.5
	}
	for k := math.Floor(from / step); len(edges) < 2 || edges[len(edges)-1] <= to; k++ {
		edges = append(edges, k*step+shift)
	}
	return edges
}

// Residuals shows the quantiles of the whitened residuals against those that the model gives.
func Residuals(r *result.Posterior) Figure {
	var panels []*chart.Panel
	if c := r.Check; c != nil && len(c.Residuals) > 0 {
		panel := &chart.Panel{X: chart.Axis{Label: "quantile under the model"}, Y: chart.Axis{Label: "quantile in the data"}}
		expected := numbers(c.Expected)
		panel.Add(chart.Line(guideStyle, expected, expected), chart.Dots(modelStyle.Sized(1.9), expected, numbers(c.Residuals)))
		panels = append(panels, panel)
	}
	return newFigure("residuals", "Whitened residuals",
		"Each unit's residuals are whitened by its covariance and compared with those of simulated units. If the model is right, normal or not, the dots follow the line.", panels)
}
