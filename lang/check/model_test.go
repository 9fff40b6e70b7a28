package check_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

const grouped = `const n = 2
const weights = [1, 2]
axis t = interval(0, 1, points = 10)
axis c = circle(1, points = 10)
param effect[n] ~ normal(0, 1)
param curve ~ brownian(t)

unit by subject {
  input arm
  input time[] from "Time (h)"
  input mdv[] default 0
  axis own = interval(0, arm, points = 5)
  latent e[] ~ normal(0, 1)
  let level = effect[arm] + curve[t = time]
  observe y ~ normal(level + e, 1) if mdv == 0
  observe flag ~ normal(0, 1)
  observe both[2] ~ normal(0, 1)
  observe when, status from "Dead" ~ pair()
  report first = effect[1]
}

data simulate(units = 4, rows = 3) at effect = 1, curve = t, arm = 1, time = [0, 0.5, 1], mdv ~ uniform(0, 1)
run posterior(["exact", "surrogate"], draws = 10) at effect = [[1, 2], [3, 4]], units = [5, 50], n = [2, 3], weights = [1, 2, 3]
`

func TestUnitIsLoweredForEachRowCount(t *testing.T) {
	model := mustLower(t, grouped)
	units := make([]*ir.Unit, 8)
	var all sync.WaitGroup
	for i := range units {
		all.Go(func() { units[i], _ = model.Unit(2 + i%2) })
	}
	all.Wait()
	unit := units[0]
	if model.GroupBy != "subject" || unit != units[2] || unit.Rows.Len != 2 || units[1].Rows.Len != 3 {
		t.Fatalf("got %+v and %+v", unit, units[1])
	}
	var got []string
	for _, o := range unit.Observations {
		got = append(got, fmt.Sprint(o.Names, o.Shape, o.When != nil))
	}
	want := []string{
		"[y] a number over the unit's rows true", "[flag] a number over the unit's rows false",
		"[both] a list of 2 false", "[when Dead] a list of 2 over the unit's rows false",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
	if in := unit.Inputs; in[1].Column != "Time (h)" || !in[1].PerRow || in[1].Default != nil || *in[2].Default != 0 {
		t.Errorf("got inputs %+v and %+v", in[1], in[2])
	}
	values := ir.Values{
		model.Params[0].Value: {10, 20}, model.Params[1].Value: floats.Span(make([]float64, 10), 0, 2),
		unit.Inputs[0].Value: {2}, unit.Inputs[1].Value: {0.25, 1},
	}
	level, err := values.Evaluate(unit.Statements[0].Value, 1)
	if err != nil || !floats.EqualApprox(level, []float64{20.5, 22}, 1e-14) || unit.Statements[0].Place != "testdata/m.hbm:14:7" {
		t.Errorf("level is %v, %v, at %s", level, err, unit.Statements[0].Place)
	}
}

func describe(settings []*ir.Setting) string {
	var b strings.Builder
	for _, s := range settings {
		fmt.Fprintf(&b, "%s %d", s.Name, s.Target)
		for _, v := range s.Values {
			fmt.Fprintf(&b, " %.1f", v.Fold()[:min(3, v.Shape.Size())])
		}
		if s.Law != nil {
			b.WriteString(" " + s.Law.Name)
		}
		b.WriteString("; ")
	}
	return b.String()
}

func TestDataAndRuns(t *testing.T) {
	model := mustLower(t, grouped)
	data, run := model.Data, model.Runs[0]
	const truth = "effect 0 [1.0 1.0]; curve 0 [0.0 0.1 0.2]; arm 1 [1.0]; time 1 [0.0 0.5 1.0]; mdv 1 uniform; "
	if !data.Simulate || data.Units != 4 || data.Rows != 3 || describe(data.At) != truth {
		t.Errorf("got %+v at %s", data, describe(data.At))
	}
	const sweep = "effect 0 [1.0 2.0] [3.0 4.0]; units 3 [5.0] [50.0]; n 2 [2.0] [3.0]; weights 2 [1.0 2.0 3.0]; "
	if run.Numbers["draws"] != 10 || len(run.Choices["likelihood"]) != 2 || describe(run.At) != sweep {
		t.Errorf("got %+v at %s", run, describe(run.At))
	}
	model = mustLower(t, `data "../d.csv"`+someUnit)
	if model.Data.Path != "d.csv" || len(model.Runs) != 1 || model.Runs[0].Task != "posterior" {
		t.Errorf("got %+v and %+v", model.Data, model.Runs)
	}
}

func TestCommandLineReplacements(t *testing.T) {
	const text = "import \"lib/ops.hbm\"\nconst noise = nothing\nreport r = double(noise)\nrun nonsense" + someUnit
	c := config()
	five, _ := parser.Expr("--set", "2 + 3")
	task, _ := parser.Task("--do", "fisher(exact = false)")
	c.Set, c.Do = map[string]syntax.Expr{"noise": five, "two": five}, []*syntax.Task{task}
	model, err := lower(t, text, c)
	if err != nil || model.Reports[0].Value.Fold()[0] != 25 || model.Runs[0].Task != "fisher" {
		t.Fatalf("got %+v, %v", model, err)
	}
	c.Set["nosie"] = five
	var unknown *check.UnknownConstantError
	if _, err := lower(t, text, c); !errors.As(err, &unknown) || !strings.Contains(err.Error(), "did you mean noise?") {
		t.Errorf("got %v", err)
	}
}

func TestVariationsAddUp(t *testing.T) {
	model := mustLower(t, grouped[:strings.Index(grouped, "run ")])
	first, err := model.Vary(ir.Variation{Constants: map[string]*ir.Node{"n": model.Graph.Number(4)}, Coarsen: []string{"t", "c"}})
	if err != nil {
		t.Fatal(err)
	}
	second, err := first.Vary(ir.Variation{Coarsen: []string{"t", "own"}})
	if err != nil {
		t.Fatal(err)
	}
	for model, want := range map[*ir.Model][4]int{model: {2, 10, 10, 5}, first: {4, 6, 5, 5}, second: {4, 4, 5, 3}} {
		unit, _ := model.Unit(7)
		got := [4]int{model.Params[0].Value.Shape.Size(), model.Axes[0].Dim.Len, model.Axes[1].Dim.Len, unit.Axes[0].Dim.Len}
		if got != want {
			t.Errorf("got sizes %v, want %v", got, want)
		}
	}
}

func TestFunctionsCanBeCalledAfterTheCheck(t *testing.T) {
	model := mustLower(t, "fn good(a) = a^2\nfn bad(a) = a[1]\nparam p ~ lazy(good)\nparam q ~ lazy(bad)"+someUnit)
	if got := model.Params[0].Law.Draw(nil).Fold()[0]; got != 9 {
		t.Errorf("got %g", got)
	}
	if err := ir.Try(func() { model.Params[1].Law.Draw(nil) }); err == nil || !strings.Contains(err.Error(), "m.hbm:2:15: too many positions") {
		t.Errorf("got %v", err)
	}
}
