package report

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/hbm-lang/hbm/runtime/result"
)

// The table of units keeps within a screen.
const maxUnitRows, maxUnitColumns = 12, 4

// units writes the first units' reports, each as its mean and standard deviation.
func (p *page) units(r *result.Posterior) {
	if len(r.UnitReports) == 0 {
		return
	}
	shown := min(len(r.UnitLabels), maxUnitRows)
	rows := [][]string{{cmp.Or(r.UnitColumn, "unit")}}
	for _, label := range r.UnitLabels[:shown] {
		rows = append(rows, []string{printable(label)})
	}
	var hidden []string
	for _, report := range r.UnitReports {
		room := maxUnitColumns + 1 - len(rows[0])
		for entry, name := range report.Entries[:min(len(report.Entries), room)] {
			rows[0] = append(rows[0], name)
			for u := range shown {
				sd := report.SD[u][entry]
				rows[u+1] = append(rows[u+1], within(report.Mean[u][entry], sd)+" ± "+within(sd, sd))
			}
		}
		if len(report.Entries) == 0 || len(report.Entries) > room {
			hidden = append(hidden, report.Name)
		}
	}
	p.line("")
	if len(rows[0]) > 1 {
		p.table("lr", rows)
		if more := len(r.UnitLabels) - shown; more > 0 {
			p.line("… and %s; see --json", count(more, "more unit"))
		}
	}
	if len(hidden) > 0 {
		p.line("For each unit's %s, see --json.", strings.Join(hidden, ", "))
	}
}

// printable escapes what a terminal would act on.
func printable(label string) string {
	if strings.ContainsFunc(label, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(label)
	}
	return label
}
