package report

import (
	"fmt"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/figures"
	"github.com/hbm-lang/hbm/runtime/result"
)

// grid is a table of the page. Its first Labels columns hold names, and the rest numbers.
type grid struct {
	Title  string
	Labels int
	Head   []string
	Rows   [][]string
	Notes  []string
	// Omitted counts the rows that are left to results.json.
	Omitted int
}

// add adds a table that has rows, without the columns that are empty throughout.
func (s *section) add(g grid) {
	const mostRows = 100
	if len(g.Rows) == 0 {
		return
	}
	g.Omitted = max(len(g.Rows)-mostRows, 0)
	g.Rows = g.Rows[:len(g.Rows)-g.Omitted]
	for k := len(g.Head) - 1; k >= 0; k-- {
		if slices.ContainsFunc(g.Rows, func(row []string) bool { return row[k] != "" }) {
			continue
		}
		for i, row := range g.Rows {
			g.Rows[i] = slices.Delete(row, k, k+1)
		}
		if g.Head = slices.Delete(g.Head, k, k+1); k < g.Labels {
			g.Labels--
		}
	}
	s.Blocks = append(s.Blocks, block{Table: &g})
}

// withError writes a Monte Carlo figure, with its standard error unless that is too small to show.
func withError(x, err result.Number) string {
	if !x.IsFinite() || !err.IsFinite() || float64(err) <= 1e-5*math.Abs(float64(x)) {
		return figure(x)
	}
	return within(x, err) + " ± " + within(err, err)
}

func posteriorGrid(sets []figures.Fits) grid {
	g := grid{Title: "Posterior summaries", Labels: 3, Head: []string{"data", "", "likelihood", "mean", "sd", "interval", "level"}}
	for _, fits := range sets {
		label := ""
		if len(sets) > 1 {
			label = fits.Label()
		}
		for _, name := range fits[0].Names {
			for _, r := range fits {
				s, sd := r.Summary[name], fits[0].Summary[name].SD
				g.Rows = append(g.Rows, []string{
					label, name, r.Likelihood, within(s.Mean, sd), within(s.SD, sd),
					within(s.Lower, sd) + " to " + within(s.Upper, sd), fmt.Sprintf("%.4g%%", 100*float64(r.Level)),
				})
				label = ""
			}
		}
	}
	return g
}

func samplerGrid(fits figures.Fits) grid {
	g := grid{Title: "Accuracy of the draws", Labels: 2, Head: []string{"", "likelihood", "error of mean", "bulk ESS", "tail ESS", "R̂"}}
	for _, r := range fits {
		g.Notes = append(g.Notes, fmt.Sprintf("The %s posterior has %s, by %s; %s.", r.Likelihood, count(r.Sampler.Draws, "draw"), r.Sampler.Method, r.Method))
		for _, name := range r.Names {
			s := r.Summary[name]
			g.Rows = append(g.Rows, []string{name, r.Likelihood, within(s.MCSE, s.MCSE), within(s.ESSBulk, 10), within(s.ESSTail, 10), within(s.RHat, 0.05)})
		}
	}
	return g
}

func outlierGrid(r *result.Posterior) grid {
	g := grid{Title: "Units that the model would hardly ever produce", Labels: 1, Head: []string{"unit", "root mean square of its whitened residuals"}}
	if r.Check != nil {
		for _, o := range r.Check.Outliers {
			g.Rows = append(g.Rows, []string{o.Unit, within(o.Distance, 1)})
		}
	}
	return g
}

func fisherGrid(r *result.Fisher) grid {
	g := grid{
		Title: "Information in one unit, ± its Monte Carlo error", Labels: 2,
		Head: []string{"at", "", "V (claimed)", "J (score variance)", "G (real)", "I (exact)", "functions known", "efficient"},
	}
	for _, p := range r.Points {
		for k, name := range r.Params {
			entry := func(value, err result.Matrix) string {
				if k >= min(len(value), len(err)) {
					return ""
				}
				return withError(value[k][k], err[k][k])
			}
			exact := entry(p.Exact, p.ExactError)
			if lower := entry(p.ExactLower, p.ExactLowerError); exact == "" && lower != "" {
				exact = "≥ " + lower
			}
			g.Rows = append(g.Rows, []string{
				figures.Swept(p.At).String(), name,
				entry(p.Surrogate, p.SurrogateError), entry(p.ScoreVariance, p.ScoreVarianceError), entry(p.Godambe, p.GodambeError), exact,
				entry(p.Ordinary, p.OrdinaryError), entry(p.Efficient, p.EfficientError),
			})
		}
	}
	return g
}

func coverageGrid(r *result.Coverage) grid {
	g := grid{
		Title: fmt.Sprintf("The %.4g%% intervals; a fit that failed counts as a miss", 100*float64(r.Level)), Labels: 3,
		Head: []string{"at", "", "likelihood", "coverage (%)", "width", "bias", "spread", "failed"},
	}
	for _, p := range r.Points {
		for _, name := range r.Names {
			for _, likelihood := range r.Likelihoods {
				if m, studied := p.Methods[likelihood][name]; studied {
					g.Rows = append(g.Rows, []string{
						figures.Swept(p.At).String(), name, likelihood, fmt.Sprintf("%.1f ± %.1f", 100*float64(m.Coverage), 100*float64(m.CoverageError)),
						within(m.Width, m.Width/10), within(m.Bias, m.Width/10), within(m.Spread, m.Width/10), fmt.Sprint(p.FailedBy[likelihood]),
					})
				}
			}
		}
	}
	return g
}

func momentsGrid(r *result.Moments) grid {
	g := grid{Title: "Moments, ± their Monte Carlo errors", Labels: 2, Head: []string{"at", "", "mean", "variance"}}
	for _, p := range r.Points {
		for k, name := range r.Names[:min(len(r.Names), len(p.Mean))] {
			g.Rows = append(g.Rows, []string{figures.Swept(p.At).String(), name, withError(p.Mean[k], p.MeanError[k]), withError(p.Cov[k][k], p.CovError[k][k])})
		}
	}
	return g
}
