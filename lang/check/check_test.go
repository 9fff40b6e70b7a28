package check_test

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
	"github.com/hbm-lang/hbm/stdlib"
)

var tasks = []*ir.Task{
	{Name: "posterior", Options: []ir.Option{
		{Name: "likelihood", Choices: []string{"exact", "surrogate"}, Several: true},
		{Name: "draws", Least: 1, Most: 1e6, Whole: true},
	}},
	{Name: "moments", Options: []ir.Option{{Name: "method", Choices: []string{"mc", "qmc"}}}},
	{Name: "fisher", Options: []ir.Option{{Name: "exact", Most: 1, Whole: true}}},
}

// library adds functions that exercise each part of a signature.
func library() *ir.Library {
	base := stdlib.Library()
	return &ir.Library{
		Sources: append(slices.Clip(base.Sources), ir.Source{Name: "extra.hbm", Text: "# The second entry.\nfn second(v) = v[2]"}),
		Functions: append(slices.Clip(base.Functions),
			&ir.Function{
				Name:   "apply",
				Params: []ir.Param{{Name: "f", Type: ir.FuncType}, {Name: "to", Default: "2 * pi"}},
				Build:  func(c *ir.Call) ir.Value { return c.Func("f").Numbers(c.Node("to")) },
			},
			&ir.Function{
				Name:   "lazy",
				Params: []ir.Param{{Name: "f", Type: ir.FuncType}},
				Build: func(c *ir.Call) ir.Value {
					return &ir.Law{Name: "lazy", Draw: func(ir.Shape) *ir.Node { return c.Func("f").Numbers(c.Graph.Number(3)) }}
				},
			},
			&ir.Function{
				Name: "tally", TakesCoordinates: true,
				Params: []ir.Param{{Name: "axes", Type: ir.AxisType, Variadic: true, Optional: true}, {Name: "plus", Default: "0"}},
				Build: func(c *ir.Call) ir.Value {
					return c.Node("plus").Plus(float64(100*len(c.Coordinates) + 10*len(c.Axes("axes"))))
				},
			},
			&ir.Function{
				Name:   "solve",
				Params: []ir.Param{{Name: "f", Type: ir.FuncType}},
				Build:  func(c *ir.Call) ir.Value { return c.Func("f").Numbers(c.Graph.Leaf(ir.Bound, "t")) },
			},
			&ir.Function{Name: "pair", Build: func(*ir.Call) ir.Value {
				return &ir.Law{Name: "pair", Outcomes: 2, Shape: ir.Shape{ir.List(2)}, Event: ir.Shape{ir.List(2)}}
			}},
		),
	}
}

// readTestdata reads from this package's testdata and nowhere else.
func readTestdata(path string) ([]byte, error) {
	if !filepath.IsLocal(path) || !strings.HasPrefix(path, "testdata") {
		return nil, fs.ErrNotExist
	}
	return os.ReadFile(path)
}

func config() check.Config {
	return check.Config{
		Library: library(), Tasks: tasks,
		Loader: check.Loader{ReadFile: readTestdata, ParseFile: parser.File, ParseExpr: parser.Expr},
	}
}

type failer interface{ Fatal(...any) }

func lower(t failer, text string, c check.Config) (*ir.Model, error) {
	file, err := parser.File("testdata/m.hbm", []byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return check.Model(file, c)
}

func mustLower(t failer, text string) *ir.Model {
	model, err := lower(t, text, config())
	if err != nil {
		t.Fatal(err)
	}
	return model
}

const someUnit = "\nunit { observe obs ~ normal(0, 1) }\n"

var expectation = regexp.MustCompile(`#! (.*)`)

// TestDiagnostics checks that each file gives one error on each line that ends
// in "#! part | part", with those parts in its text, and no other error.
func TestDiagnostics(t *testing.T) {
	paths, _ := filepath.Glob("testdata/errors/*.hbm")
	if len(paths) == 0 {
		t.Fatal("no cases")
	}
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			text, _ := os.ReadFile(path)
			file, syntaxErr := parser.File(path, expectation.ReplaceAll(text, nil))
			_, checkErr := check.Model(file, config())
			var parsed, checked syntax.Diagnostics
			errors.As(syntaxErr, &parsed)
			errors.As(checkErr, &checked)
			got := map[int][]string{}
			for _, d := range slices.Concat(parsed, checked) {
				at := d.Span
				for _, note := range d.Notes {
					if at.Source != file.Source {
						at = note.Span
					}
				}
				got[at.Position().Line] = append(got[at.Position().Line], d.Error())
			}
			for i, line := range strings.Split(string(text), "\n") {
				want, messages := expectation.FindStringSubmatch(line), got[i+1]
				if len(messages) != len(want)/2 || want != nil && !containsAll(messages[0], strings.Split(want[1], " | ")) {
					t.Errorf("line %d: %s\ngot %s", i+1, line, strings.Join(messages, "\n"))
				}
			}
		})
	}
}

func containsAll(text string, parts []string) bool {
	return !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) })
}

func TestLimits(t *testing.T) {
	doubling, chain, constants := "fn f0(x) = x + 1\n", "fn f0(x) = x\n", "axis t = interval(0, 1, points = 1000)\naxis s = interval(0, 1, points = 10000)\n"
	for i := range 100 {
		doubling += fmt.Sprintf("fn f%d(x) = f%d(f%[2]d(x))\n", i+1, i)
		chain += fmt.Sprintf("fn f%d(x) = f%d(x)\n", i+1, i)
		constants += fmt.Sprintf("let c%d = t * s + %[1]d\n", i)
	}
	for text, want := range map[string]string{
		doubling + "let a = f40(1)":                    "expand to more than the limit",
		chain + "let a = f100(1)":                      "nested deeper than the limit",
		"fn w(f) = f(f) + f(f)\nlet a = w(w)":          "cannot be recursive",
		"fn f(" + strings.Repeat("a, ", 300) + ") = 1": "limit of 256 arguments",
		constants:                              "constants have more than the limit",
		"let a = [[[[[[[[[1]]]]]]]]]":          "lists are nested deeper",
		strings.Repeat("report r = no\n", 500): "stopped after 100 errors",
	} {
		_, err := lower(t, text+someUnit, config())
		if err == nil || !strings.Contains(err.Error(), want) || len(err.Error()) > 30_000 {
			t.Errorf("want %q, got %.2000v", want, err)
		}
	}
}

func TestBrokenImports(t *testing.T) {
	for name, want := range map[string]string{
		"circle_a": "circle_b.hbm:1:8: testdata/lib/circle_a.hbm is imported in a circle",
		"broken":   "broken.hbm:1:11: this ( is never closed",
		"whole":    "whole.hbm:2:16: theta is not imported",
	} {
		_, err := lower(t, `import "lib/`+name+`.hbm"; let a = f(1)`+someUnit, config())
		var ds syntax.Diagnostics
		if !errors.As(err, &ds) || len(ds) != 1 || !strings.Contains(err.Error(), want) {
			t.Errorf("want %q, got %v", want, err)
		}
	}
}

func TestInfo(t *testing.T) {
	const text = `import "lib/ops.hbm"
# The rate.
param rate[2] ~ normal(0, 1)
fn g(v) = double(v) + second(v)
unit { observe y ~ normal(g(rate), nowhere) }`
	c := config()
	c.Info = &check.Info{}
	if _, err := lower(t, text, c); err == nil {
		t.Fatal("no error")
	}
	got := map[string]string{}
	for at, symbol := range c.Info.Uses {
		description := symbol.Kind + "; " + symbol.Type
		if symbol.Definition.Source != nil {
			description += "; " + filepath.Base(symbol.Definition.Location()) + "; " + symbol.Doc
		}
		got[filepath.Base(at.Location())] = description
	}
	for at, want := range map[string]string{
		"m.hbm:5:29": "param; a list of 2; m.hbm:3:7; The rate.",
		"m.hbm:4:18": "argument; a list of 2; m.hbm:4:6; ",
		"m.hbm:4:11": "fn; double(x, factor = two); ops.hbm:4:4; Twice a value.",
		"m.hbm:4:23": "fn; second(v); extra.hbm:2:4; The second entry.",
		"m.hbm:5:20": "fn; normal(mean, sd)",
	} {
		if got[at] != want {
			t.Errorf("%s: got %q, want %q", at, got[at], want)
		}
	}
}

// FuzzModel checks that any tree, even a partial one, gives a model or errors that can be shown.
func FuzzModel(f *testing.F) {
	paths, _ := filepath.Glob("testdata/*/*.hbm")
	for _, path := range paths {
		text, _ := os.ReadFile(path)
		f.Add(string(expectation.ReplaceAll(text, nil)))
	}
	f.Add(grouped)
	f.Fuzz(func(t *testing.T, text string) { survives(t, text) })
}

func survives(t failer, text string) {
	file, syntaxErr := parser.File("testdata/errors/m.hbm", []byte(text))
	c := config()
	c.Info = &check.Info{}
	model, err := check.Model(file, c)
	if err != nil {
		if err.Error() == "" || errors.Is(err, check.ErrIncomplete) && syntaxErr == nil {
			t.Fatal("an error without a cause")
		}
		return
	}
	unit, err := model.Unit(0)
	if err != nil || len(unit.Observations) == 0 {
		t.Fatal("a model without observations", err)
	}
	for _, o := range unit.Observations {
		if o.Law == nil || !o.Shape.Covers(o.Law.Shape) {
			t.Fatal("an observation without its law")
		}
	}
	for _, v := range slices.Concat(model.Params, unit.Latents) {
		if v.Law == nil || !v.Value.Shape.Covers(v.Law.Shape) {
			t.Fatal("a variable without its law")
		}
	}
}

func BenchmarkModel(b *testing.B) {
	for b.Loop() {
		mustLower(b, grouped)
	}
}
