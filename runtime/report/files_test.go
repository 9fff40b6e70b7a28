package report_test

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"html"
	"maps"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
)

// markup would add an element with the id "broken" if it were ever taken for more than text.
const markup = `</text></svg></pre><b id='broken'>{{.}}`

// groupedModel has a function as a parameter and a latent field, and markup wherever a user can write.
const groupedModel = `# ` + markup + `
axis t = interval(0, 1, points = 9)
axis s = interval(0, 1, points = 5)
param 速度 ~ normal(0, 2)
param σ ~ halfnormal(1)
param trend ~ brownian(t)
unit by subject {
  input time[]
  latent w ~ brownian(t)
  latent shift ~ normal(0, 1)
  let sheet = w * s
  report level = 速度 + shift
  observe y ~ normal(level + trend[t = time] + w[t = time], σ)
}
run posterior(draws = 400)
`

const plainModel = `
param theta ~ uniform(0, 5)
param offset ~ normal(0, 1)
axis t = interval(0, 1, points = 12)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(offset + project(cumint((f - theta)^2, t), legendre(t, 2)), 0.3)
}
data simulate(units = 60) at theta = 1, offset = 0
`

func runWithFigures(t testing.TB, name, source string, options hbm.Options) *result.Run {
	t.Helper()
	model, err := hbm.Parse(name, []byte(source), hbm.Config{})
	if err != nil {
		t.Fatal(err)
	}
	options.Out = t.TempDir()
	run, err := model.Run(t.Context(), options)
	if err != nil {
		t.Fatal(err)
	}
	return run
}

func groupedRun(t testing.TB) *result.Run {
	table := "subject,time,y\n"
	for row := range 20 {
		table += fmt.Sprintf("%d%s,%g,%.2f\n", row/5, "<b id='broken'>&", float64(row%5)/4, math.Sin(float64(row*row)))
	}
	return runWithFigures(t, "<b id='broken'>.hbm", groupedModel, hbm.Options{Data: markup + ".csv", DataReader: strings.NewReader(table)})
}

func everyTask(t testing.TB) *result.Run {
	return runWithFigures(t, "plain.hbm", plainModel+`
run posterior(likelihood = ["surrogate", "calibrated"], draws = 400) at units = [30, 60]
run fisher(exact = false) at theta = [0.5, 1, 2]
run coverage(replicates = 10, likelihood = "bvm") at units = [30, 60]
run moments
`, hbm.Options{})
}

// filesOf requires that every figure was drawn and is well-formed.
func filesOf(t *testing.T, run *result.Run, source string) map[string][]byte {
	t.Helper()
	files, err := report.Files(run, source)
	if err != nil {
		t.Fatal(err)
	}
	for path, content := range files {
		if strings.HasSuffix(path, ".svg") {
			if err := xml.Unmarshal(content, new(struct{})); err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
	for _, excuse := range []string{"could not be drawn", "There is no figure"} {
		if _, reason, found := bytes.Cut(files["report.html"], []byte(excuse)); found {
			t.Errorf("%s%.200s", excuse, reason)
		}
	}
	return files
}

func requireFigures(t *testing.T, files map[string][]byte, names ...string) {
	t.Helper()
	for _, name := range names {
		if files["figures/"+name+".svg"] == nil {
			t.Errorf("%s is not among %v", name, slices.Sorted(maps.Keys(files)))
		}
	}
}

func TestEveryTaskGetsItsFigures(t *testing.T) {
	run := everyTask(t)
	files := filesOf(t, run, plainModel)
	requireFigures(t, files, "posterior", "corner", "corner-2", "histograms", "residuals", "latents", "information", "coverage", "coverage-sweep", "moments")
	for _, label := range []string{"units = 30", "units = 60", "Gaussian surrogate", "calibrated", "normal limit", "truth"} {
		if !bytes.Contains(files["figures/posterior.svg"], []byte(">"+label+"<")) {
			t.Errorf("the densities lack %q", label)
		}
	}
	if again := filesOf(t, run, plainModel); !maps.EqualFunc(files, again, bytes.Equal) {
		t.Error("the same run gave other files")
	}
}

func TestUsersTextStaysText(t *testing.T) {
	files := filesOf(t, groupedRun(t), groupedModel)
	requireFigures(t, files, "posterior", "curves", "units", "predictions", "latents", "chains")
	for path, content := range files {
		if bytes.Contains(content, []byte("<b id")) {
			t.Errorf("%s holds a user's markup", path)
		}
	}
	if !strings.Contains(html.UnescapeString(string(files["report.html"])), groupedModel) {
		t.Error("the page does not hold the model as it was written")
	}
}

// posteriorOf returns a posterior of that many parameters, with these draws for each.
func posteriorOf(params int, draw func(param, i int) float64) *result.Posterior {
	r := &result.Posterior{
		Likelihood: "exact", Level: 0.95, Sampler: result.Sampler{Method: "nuts"},
		Summary: map[string]result.Summary{}, Draws: map[string][][]float64{},
	}
	for k := range params {
		name, chain := fmt.Sprintf("beta[%d]", k+1), make([]float64, 100)
		for i := range chain {
			chain[i] = draw(k, i)
		}
		r.Names, r.Summary[name], r.Draws[name] = append(r.Names, name), result.Summary{}, [][]float64{chain[:50], chain[50:]}
	}
	r.Params = r.Names
	return r
}

func TestOddDrawsAreDrawn(t *testing.T) {
	for name, draw := range map[string]func(k, i int) float64{
		"constant":   func(int, int) float64 { return 3 },
		"two values": func(_, i int) float64 { return float64(i % 2) },
		"one stray":  func(k, i int) float64 { return float64(i / (99 - k)) },
		"NaN":        func(int, int) float64 { return math.NaN() },
		"some Inf":   func(k, i int) float64 { return 1 / float64((i+k)%7) },
		"rounding":   func(k, i int) float64 { return 1 + 1e-16*float64(i*k%5) },
		"vast":       func(k, i int) float64 { return math.Exp(float64(7*i - k)) },
		"tiny":       func(k, i int) float64 { return 1e-310 * float64(i*i%(k+9)) },
	} {
		t.Run(name, func(t *testing.T) {
			requireFigures(t, filesOf(t, &result.Run{Results: []result.Result{posteriorOf(3, draw)}}, ""), "posterior", "corner")
		})
	}
}

func TestManyParametersLeaveThePageSmall(t *testing.T) {
	r := posteriorOf(2000, func(k, i int) float64 { return math.Sin(float64(i * (k + 1))) })
	page := filesOf(t, &result.Run{Results: []result.Result{r}}, "")["report.html"]
	if len(page) > 500<<10 || !bytes.Contains(page, []byte("the first 12 of 2000 panels")) {
		t.Errorf("the page has %d bytes, or does not say what it leaves out", len(page))
	}
}

func TestEfficientInformationNeedsNoSurrogate(t *testing.T) {
	one := func(x result.Number) result.Matrix { return result.Matrix{{x}} }
	point := result.FisherPoint{Efficient: one(0.625), EfficientError: one(0), Ordinary: one(1), OrdinaryError: one(0)}
	files := filesOf(t, &result.Run{Results: []result.Result{&result.Fisher{Params: []string{"a"}, Points: []result.FisherPoint{point}}}}, "")
	if requireFigures(t, files, "information"); !bytes.Contains(files["report.html"], []byte("<td>0.625</td>")) {
		t.Error("the table lacks the efficient information")
	}
}

func TestAFailedFigureCostsOnlyItself(t *testing.T) {
	r := posteriorOf(1, func(_, i int) float64 { return float64(i) })
	r.Fields = []result.Field{{Name: "a field with no axes"}}
	files, err := report.Files(&result.Run{Results: []result.Result{r}}, "")
	if requireFigures(t, files, "posterior", "chains"); err != nil || !bytes.Contains(files["report.html"], []byte("could not be drawn")) {
		t.Errorf("the page does not report the failure: %v", err)
	}
}

func BenchmarkFiles(b *testing.B) {
	run := everyTask(b)
	for b.Loop() {
		if _, err := report.Files(run, plainModel); err != nil {
			b.Fatal(err)
		}
	}
}
