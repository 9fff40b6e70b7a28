package figures

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/report/density"
	"github.com/hbm-lang/hbm/runtime/result"
)

// The most numbers and chains that are traced, and the most draws of each chain.
const mostTraced, mostChains, tracePoints = 3, 6, 200

// Chains shows the traces and ranks of the numbers that mixed worst. Independent draws have no such figure.
func Chains(r *result.Posterior) Figure {
	var traces, ranks []*chart.Panel
	worst := slices.SortedStableFunc(slices.Values(r.Names), func(a, b string) int { return cmp.Compare(r.Summary[a].ESSBulk, r.Summary[b].ESSBulk) })
	worst = slices.DeleteFunc(worst, func(name string) bool { return r.Sampler.Method != "nuts" || density.Of(r.Draws[name]...).IsConstant() })
	for _, name := range first(worst, mostTraced) {
		traces, ranks = append(traces, tracePanel(r, name)), append(ranks, rankPanel(r, name))
	}
	figure := newFigure("chains", "Sampler diagnostics",
		"Thinned traces of the numbers with the fewest effective draws, and how each chain's draws rank among all. Chains that agree overlap, and have flat ranks.", append(traces, ranks...))
	figure.Columns = max(len(traces), 2)
	return figure
}

func chainStyle(i int) chart.Style { return chart.Nth(i).Named(fmt.Sprintf("chain %d", i+1)) }

func tracePanel(r *result.Posterior, name string) *chart.Panel {
	s := r.Summary[name]
	panel := &chart.Panel{Title: fmt.Sprintf("%.0f effective draws", float64(s.ESSBulk)), X: chart.Axis{Label: "draw"}, Y: chart.Axis{Label: name}}
	var divergedAt, diverged []float64
	for i, draws := range first(r.Draws[name], mostChains) {
		var x, y []float64
		for k, draw := range draws {
			if k%((len(draws)+tracePoints-1)/tracePoints) == 0 {
				x, y = append(x, float64(k+1)), append(y, draw)
			}
			if i < len(r.Records) && k < len(r.Records[i].Divergent) && r.Records[i].Divergent[k] {
				divergedAt, diverged = append(divergedAt, float64(k+1)), append(diverged, draw)
			}
		}
		panel.Add(chart.Line(chainStyle(i).Named("").Sized(0.6).Faded(0.8), x, y))
	}
	panel.Add(chart.Dots(dataStyle.Named("divergence"), first(divergedAt, tracePoints), diverged))
	return panel
}

func rankPanel(r *result.Posterior, name string) *chart.Panel {
	const bins = 10
	panel := &chart.Panel{X: chart.Axis{Label: "rank of " + name + " (%)", Max: 100}, Y: chart.Axis{Label: "share of the chain (%)", FromZero: true}}
	panel.Add(chart.Level(guideStyle, 100/bins), chart.Level(guideStyle.Faded(0), 150/bins))
	all := density.Of(r.Draws[name]...)
	var edges, percents []float64
	for k := range bins + 1 {
		edges, percents = append(edges, all.Quantile(float64(k)/bins)), append(percents, 100*float64(k)/bins)
	}
	for i, draws := range first(r.Draws[name], mostChains) {
		x, y := chart.Steps(percents, mapped(density.Of(draws).Counts(edges), func(n float64) float64 { return 100 * n / float64(len(draws)) }))
		panel.Add(chart.Line(chainStyle(i), x, y))
	}
	return panel
}
