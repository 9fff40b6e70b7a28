// Package report presents results to people. It sees nothing but the results.
package report

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/hbm-lang/hbm/runtime/result"
)

// Text writes the summary of a run that the command prints.
func Text(w io.Writer, run *result.Run) error {
	var p page
	for i, r := range run.Results {
		if i > 0 {
			p.line("")
		}
		name := filepath.Base(run.Model)
		switch r := r.(type) {
		case *result.Moments:
			p.moments(name, r)
		case *result.Fisher:
			p.fisher(name, r)
		case *result.Posterior:
			p.posterior(name, r)
		case *result.Coverage:
			p.coverage(name, r)
		}
	}
	for i, warning := range run.Warnings {
		if i == 0 {
			p.line("")
		}
		p.line("Warning: %s.", warning)
	}
	_, err := io.WriteString(w, p.String())
	return err
}

// Plan writes what "hbm check" prints.
func Plan(w io.Writer, model string, plan *result.Plan) error {
	var p page
	var rows [][]string
	for _, d := range plan.Definitions {
		law := ""
		if d.Law != "" {
			law = "~ " + d.Law
		}
		rows = append(rows, []string{d.Keyword, d.Name, d.Shape, law})
	}
	p.line("%s is in order.\n", filepath.Base(model))
	p.table("llll", rows)
	rows = [][]string{{"data", "none"}}
	if plan.Units > 0 {
		rows[0][1] = fmt.Sprintf("%s, %s of inputs, %s", count(plan.Units, "unit"), count(plan.Cases, "set"), count(plan.Missing, "missing value"))
		rows = append(rows, []string{"likelihood", plan.Likelihood})
	}
	for _, step := range plan.Steps {
		rows = append(rows, []string{step.Name, step.Detail})
	}
	p.line("")
	p.table("ll", rows)
	_, err := io.WriteString(w, p.String())
	return err
}

type page struct{ strings.Builder }

func (p *page) line(format string, args ...any) { fmt.Fprintf(p, format+"\n", args...) }

// table aligns each column as its letter in alignment says, l or r. The last letter serves the rest.
func (p *page) table(alignment string, rows [][]string) {
	widths := map[int]int{}
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	for _, row := range rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			width := widths[i]
			if alignment[min(i, len(alignment)-1)] == 'l' {
				width = -width
			}
			cells[i] = fmt.Sprintf("%*s", width, cell)
		}
		p.line("%s", strings.TrimRight(strings.Join(cells, "   "), " "))
	}
}

// count returns "1 unit" or "2 units".
func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// figure writes x to four significant digits.
func figure(x result.Number) string {
	if !x.IsFinite() {
		return "–"
	}
	return fmt.Sprintf("%.4g", float64(x))
}

// within writes x to the second significant digit of its uncertainty.
func within(x, uncertainty result.Number) string {
	if !x.IsFinite() || !uncertainty.IsFinite() || uncertainty <= 0 {
		return figure(x)
	}
	last, size := int(math.Floor(math.Log10(float64(uncertainty))))-1, math.Abs(float64(x))
	if last < -7 || size >= 1e9 {
		return fmt.Sprintf("%.*e", min(max(int(math.Floor(math.Log10(max(size, float64(uncertainty)))))-last, 1), 12), float64(x))
	}
	return fmt.Sprintf("%.*f", max(-last, 0), float64(x))
}

// percent writes a probability with enough digits to tell it from 100%.
func percent(probability float64) string {
	switch {
	case probability > 0.9995:
		return "over 99.9%"
	case probability > 0.99:
		return fmt.Sprintf("%.1f%%", 100*probability)
	}
	return fmt.Sprintf("%.0f%%", 100*probability)
}
