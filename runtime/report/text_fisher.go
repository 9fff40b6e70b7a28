package report

import (
	"slices"

	"github.com/hbm-lang/hbm/runtime/result"
)

func (p *page) fisher(model string, r *result.Fisher) {
	first := r.Points[0]
	fixed := slices.DeleteFunc(slices.Clone(first.At), func(s result.Setting) bool { return s.Swept && len(r.Points) > 1 })
	if len(fixed) > 0 {
		p.line("%s: information for each unit, at %s", model, fixed)
	} else {
		p.line("%s: information for each unit", model)
	}
	if first.Method != "" {
		p.line("moments: %s", first.Method)
	}
	if first.ExactMethod != "" && !slices.ContainsFunc(r.Points, func(q result.FisherPoint) bool { return q.ExactMethod != first.ExactMethod }) {
		p.line("I: %s", first.ExactMethod)
	}
	p.line("")
	rows := [][]string{{"", "", "V (claimed)", "J (score variance)", "G (real)", "I (exact)"}}
	if first.Efficient != nil {
		rows[0] = []string{"", "", "functions known", "efficient"}
	}
	for _, point := range r.Points {
		label := slices.DeleteFunc(slices.Clone(point.At), func(s result.Setting) bool { return !s.Swept }).String()
		for k, name := range r.Params[:min(len(r.Params), maxRows)] {
			rows = append(rows, append([]string{label, name}, informationCells(point, k)...))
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

// informationCells returns the diagonal entries for one parameter.
func informationCells(point result.FisherPoint, k int) []string {
	const notable = 0.02
	cell := func(information, errors result.Matrix) string {
		switch {
		case k >= len(information):
			return "–"
		case errors[k][k] > notable*information[k][k]:
			return within(information[k][k], errors[k][k]) + " ± " + within(errors[k][k], errors[k][k])
		}
		return figure(information[k][k])
	}
	if point.Efficient != nil {
		return []string{cell(point.Ordinary, point.OrdinaryError), cell(point.Efficient, point.EfficientError)}
	}
	exact := cell(point.Exact, point.ExactError)
	if point.Exact == nil && point.ExactLower != nil {
		exact = "≥ " + cell(point.ExactLower, point.ExactLowerError)
	}
	return []string{cell(point.Surrogate, point.SurrogateError), cell(point.ScoreVariance, point.ScoreVarianceError), cell(point.Godambe, point.GodambeError), exact}
}
