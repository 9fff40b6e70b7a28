package report

import (
	"github.com/hbm-lang/hbm/runtime/result"
)

// maxColumns is the widest covariance that is printed.
const maxColumns = 6

func (p *page) moments(model string, r *result.Moments) {
	for i, point := range r.Points {
		if i > 0 {
			p.line("")
		}
		p.line("%s: moments at %s", model, point.At)
		p.line("%s\n", point.Method)
		params := r.Params[:min(len(r.Params), maxColumns/2)]
		rows := [][]string{{"", "mean"}}
		for _, name := range params {
			rows[0] = append(rows[0], "d/d "+name)
		}
		columns := len(point.Mean)
		if rows[0] = append(rows[0], "covariance"); columns > maxColumns {
			rows[0][len(rows[0])-1] = "variance"
		}
		for k, mean := range point.Mean[:min(columns, maxRows)] {
			row := []string{r.Names[min(k, len(r.Names)-1)], figure(mean)}
			for _, name := range params {
				if slopes := point.DMean[name]; slopes != nil {
					row = append(row, figure(slopes[k]))
				}
			}
			for j, c := range point.Cov[k] {
				if columns <= maxColumns || j == k {
					row = append(row, figure(c))
				}
			}
			rows = append(rows, row)
		}
		p.table("lr", rows)
		if columns > maxRows {
			p.line("… and %d more; see --json", columns-maxRows)
		}
		if len(params) < len(r.Params) {
			p.line("--json has the derivatives in all %d parameters", len(r.Params))
		}
	}
}
