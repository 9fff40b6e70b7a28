package report

import (
	"slices"

	"github.com/hbm-lang/hbm/runtime/result"
)

func (p *page) fisher(model string, r *result.Fisher) {
	first := r.Points[0]
	fixed := slices.DeleteFunc(slices.Clone(first.At), func(s result.Setting) bool { return s.Swept })
	if len(fixed) > 0 {
		p.line("%s: information for each unit, at %s", model, fixed)
	} else {
		p.line("%s: information for each unit", model)
	}
	p.line("moments: %s\n", first.Method)
	rows := [][]string{{"", "", "V (claimed)", "J (score variance)", "G (real)", "I (exact)"}}
	for _, point := range r.Points {
		label := slices.DeleteFunc(slices.Clone(point.At), func(s result.Setting) bool { return !s.Swept }).String()
		for k, name := range r.Params[:min(len(r.Params), len(point.Surrogate), maxRows)] {
			exact := "–"
			if point.Exact != nil {
				exact = figure(point.Exact[k][k])
			} else if point.ExactLower != nil {
				exact = "≥ " + figure(point.ExactLower[k][k])
			}
			rows = append(rows, []string{label, name, figure(point.Surrogate[k][k]), figure(point.ScoreVariance[k][k]), figure(point.Godambe[k][k]), exact})
			label = ""
		}
	}
	if len(r.Points) == 1 {
		for i := range rows {
			rows[i] = rows[i][1:]
		}
	}
	p.table("llr"[max(2-len(r.Points), 0):], rows)
	p.line("")
	for _, sentence := range FisherVerdict(r) {
		p.line("%s", sentence)
	}
}
