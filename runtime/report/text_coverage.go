package report

import (
	"fmt"
	"math"

	"github.com/hbm-lang/hbm/runtime/result"
)

func (p *page) coverage(model string, r *result.Coverage) {
	for i, point := range r.Points {
		if i > 0 {
			p.line("")
		}
		p.line("%s: %d data sets of %s, simulated at %s\n", model, r.Replicates, count(point.Units, "unit"), point.At)
		rows := [][]string{{"", "", fmt.Sprintf("%.4g%% covers", 100*float64(r.Level)), "width", "bias", "spread"}}
		for _, name := range r.Names[:min(len(r.Names), maxRows)] {
			label := name
			for _, likelihood := range r.Likelihoods {
				if m, ok := point.Methods[likelihood][name]; ok {
					covers := fmt.Sprintf("%.1f%% ± %.1f", 100*float64(m.Coverage), 100*float64(m.CoverageError))
					rows = append(rows, []string{label, likelihood, covers, within(m.Width, m.Width/10), within(m.Bias, m.Width/10), within(m.Spread, m.Width/10)})
					label = ""
				}
			}
		}
		p.table("llr", rows)
	}
	p.line("")
	for _, sentence := range coverageVerdict(r) {
		p.line("%s", sentence)
	}
}

// coverageVerdict says for each likelihood whether its intervals keep their promise, or where they are
// furthest from it.
func coverageVerdict(r *result.Coverage) (sentences []string) {
	const errorsApart = 3
	level := float64(r.Level)
	chance := errorsApart * math.Sqrt(level*(1-level)/float64(r.Replicates))
	for _, likelihood := range r.Likelihoods {
		lowest, highest := [2]string{}, [2]string{}
		least, most := level-chance, level+chance
		for _, point := range r.Points {
			for _, name := range r.Names {
				m, ok := point.Methods[likelihood][name]
				where := [2]string{forName(name, len(r.Names)), ""}
				if len(r.Points) > 1 {
					where[1] = fmt.Sprintf(" at %s", point.At)
				}
				if share := float64(m.Coverage); ok && share < least {
					least, lowest = share, where
				} else if ok && share > most {
					most, highest = share, where
				}
			}
		}
		switch {
		case least < level-chance:
			sentences = append(sentences, fmt.Sprintf("The %s intervals%s cover too seldom: %s of the time%s.", likelihood, lowest[0], percent(least), lowest[1]))
		case most > level+chance:
			sentences = append(sentences, fmt.Sprintf("The %s intervals%s cover more often than they claim: %s of the time%s.", likelihood, highest[0], percent(most), highest[1]))
		default:
			sentences = append(sentences, fmt.Sprintf("The %s intervals cover as often as they claim, as far as %d replicates can tell.", likelihood, r.Replicates))
		}
	}
	return sentences
}
