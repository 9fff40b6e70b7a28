package report

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/runtime/result"
)

// maxRows keeps a table within a screen.
const maxRows = 30

func (p *page) posterior(model string, r *result.Posterior) {
	p.line("%s: %s", model, describeData(r))
	p.line("%s\n", r.Method)
	tail := float64(1-r.Level) / 2
	rows := [][]string{{"", "mean", "sd", fmt.Sprintf("%.4g%%", 100*tail), fmt.Sprintf("%.4g%%", 100*(1-tail))}}
	for i, name := range r.Names[:min(len(r.Names), maxRows)] {
		fits, labels := []*result.Posterior{r}, []string{""}
		if r.Calibration != nil && r.Calibration.Alone != nil {
			fits, labels = append(fits, r.Calibration.Alone), []string{r.Likelihood, "Gaussian surrogate alone"}
		} else if i == 0 {
			labels[0] = r.Likelihood
		}
		from, to := math.Inf(1), math.Inf(-1)
		for _, fit := range fits {
			s := fit.Summary[name]
			from, to = min(from, float64(s.Lower-(s.Median-s.Lower)/2)), max(to, float64(s.Upper+(s.Upper-s.Median)/2))
		}
		for k, fit := range fits {
			s, sd := fit.Summary[name], r.Summary[name].SD
			rows = append(rows, []string{name, within(s.Mean, sd), within(s.SD, sd), within(s.Lower, sd), within(s.Upper, sd), sparkline(fit.Draws[name], from, to), labels[k]})
			if k > 0 {
				rows[len(rows)-1][0] = ""
			}
		}
	}
	if len(r.Names) > 0 {
		p.table("lrrrrl", rows)
	}
	if hidden := len(r.Names) - maxRows; hidden > 0 {
		p.line("… and %d more; see --json", hidden)
	}
	for _, name := range r.CurveNames {
		c := r.Curves[name]
		p.line("%s: a function of %s, within ±%s of its mean with probability %s", name, strings.Join(c.Axes, " and "), figure(c.BandRadius), percent(float64(r.Level)))
	}
	p.units(r)
	p.line("")
	for _, sentence := range Verdict(r) {
		p.line("%s", sentence)
	}
}

func describeData(r *result.Posterior) string {
	text := count(r.Units, "unit") + ", " + count(r.Values[1], "value")
	if r.Values[0] != r.Values[1] {
		text = fmt.Sprintf("%s, %d to %d values", count(r.Units, "unit"), r.Values[0], r.Values[1])
	}
	if r.Units > 1 {
		text += " each"
	}
	if r.Missing > 0 {
		text += fmt.Sprintf(", %d missing", r.Missing)
	}
	switch {
	case r.Simulated:
		text += ", simulated at " + r.At.String()
	case len(r.At) > 0:
		text += ", with " + r.At.String()
	}
	return text
}

// sparkline draws a histogram of the draws between two values.
func sparkline(chains [][]float64, from, to float64) string {
	bars, counts := []rune("▁▂▃▄▅▆▇█"), make([]int, 11)
	for _, draws := range chains {
		for _, x := range draws {
			if bin := (x - from) / (to - from) * float64(len(counts)); bin >= 0 && bin < float64(len(counts)) {
				counts[int(bin)]++
			}
		}
	}
	var line []rune
	for _, n := range counts {
		if most := slices.Max(counts); most > 0 {
			line = append(line, bars[(n*(len(bars)-1)+most/2)/most])
		}
	}
	return string(line)
}
