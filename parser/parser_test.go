package parser

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/alecthomas/participle/v2"

	"github.com/hbm-lang/hbm/lang/syntax"
)

const everyStatement = `import "ops.hbm"
# How many.
# At least one.
const p = 3
param b[p, 2] ~ normal(0, 1)  # slopes
axis t = interval(0, 1, points = 10,)
fn g(a, b = 1,) = a +
  b
fn h(a) { let c = a; return -c }
unit by subject {
  input z[3]
  input dose[] default 0 from "Dose (mg)"
  latent θ ~ normal(
    0, # centre

    1,
  )
  observe time, status from 'Dead' ~ survival(hazard = θ) if dose == 0 and
    not z[1]
  observe y = b[1:2, :]
  report data = θ
}
data simulate(units = 2) at b = 1, z ~ uniform(0, 1),
run fisher at b = [1, 2],
  p = 2
run posterior`

// show writes an expression with all its parentheses.
func show(e syntax.Expr) string {
	switch e := e.(type) {
	case *syntax.Binary:
		return fmt.Sprintf("(%s %s %s)", show(e.X), e.Op, show(e.Y))
	case *syntax.Unary:
		return fmt.Sprintf("(%s %s)", e.Op, show(e.X))
	case *syntax.Number:
		return fmt.Sprint(e.Value)
	case *syntax.String:
		return "<" + e.Value + ">"
	}
	return e.Where().Text()
}

func TestExpressions(t *testing.T) {
	for text, want := range map[string]string{
		"a + b * c":              "(a + (b * c))",
		"a - b - c":              "((a - b) - c)",
		"a / b @ c":              "((a / b) @ c)",
		"-a^2":                   "(- (a ^ 2))",
		"-a * b":                 "((- a) * b)",
		"a^b^c":                  "(a ^ (b ^ c))",
		"a^-b^c * d":             "((a ^ (- (b ^ c))) * d)",
		"not a < b and c or d":   "(((not (a < b)) and c) or d)",
		"1e-3 + .5 + 2. + 1E+2":  "(((0.001 + 0.5) + 2) + 100)",
		"f(x)[1]^2":              "(f(x)[1] ^ 2)",
		"not * and and or":       "((not * and) and or)",
		"x<-1":                   "(x < (- 1))",
		`"C:\new" == 'say "hi"'`: `(<C:\new> == <say "hi">)`,
	} {
		e, err := Expr("e", text)
		if err != nil {
			t.Errorf("%s: %v", text, err)
		} else if got := show(e); got != want {
			t.Errorf("%s parses as %s, want %s", text, got, want)
		}
	}
}

func TestStatements(t *testing.T) {
	for _, text := range []string{everyStatement, "\ufeff" + strings.ReplaceAll(everyStatement, "\n", "\r\n")} {
		file, err := File("m.hbm", []byte(text))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, s := range file.Stmts {
			syntax.Walk(s, func(n syntax.Node) {
				if s, ok := n.(syntax.Stmt); ok {
					got = append(got, fmt.Sprint(s.Head().Keyword, s.Where().Position().Line, s.Head().Doc))
				}
			})
		}
		const want = "import1 const4How many.\nAt least one. param5slopes axis6 fn7 return7 fn9 let9 return9 " +
			"unit10 input11 input12 latent13 observe18 observe20 report21 data23 run24 run26"
		if strings.Join(got, " ") != want {
			t.Errorf("got  %q\nwant %q", strings.Join(got, " "), want)
		}
		dose := file.Stmts[6].(*syntax.Unit).Body[1].(*syntax.Input)
		if !dose.PerRow || dose.From.Value != "Dose (mg)" || show(dose.Default) != "0" {
			t.Errorf("input dose is %+v", dose)
		}
	}
}

func TestTask(t *testing.T) {
	task, err := Task("--do", `moments(method = "mc") at theta = [1, 2], z ~ uniform(0, 1)`)
	if err != nil {
		t.Fatal(err)
	}
	if task.Name.Name != "moments" || task.Args[0].Name.Name != "method" || task.At[0].Drawn || !task.At[1].Drawn {
		t.Errorf("got %+v", task)
	}
	for _, text := range []string{"", "3", "fisher at", "fisher theta = 1"} {
		if _, err := Task("--do", text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestErrors(t *testing.T) {
	for _, c := range []struct{ text, at, want string }{
		{"let a = f(1, 2\nlet b = 2", "1:10", "this ( is never closed"},
		{"let a = f(1]", "1:12", "expected ), found ]"},
		{"let a = 1)", "1:10", "closes nothing"},
		{"let a = 1 +\nlet b = 2", "1:12", "expected a value after +"},
		{"let a = f(1 * , 2)", "1:15", "expected a value after *, found `,`"},
		{"let a = f(1,, 2)", "1:13", "unexpected `,`"},
		{"let a = f(x = )", "1:15", "expected a value after ="},
		{"let a = 2 x", "1:11", "expected an operator"},
		{"let a = f(2 x)", "1:13", "expected an operator"},
		{"let a <- 2", "1:7", "let name = value"},
		{"param a = normal(0, 1)", "1:9", "param name ~ law"},
		{"param a", "1:8", "ends too soon"},
		{"parm a ~ normal(0, 1)", "1:1", "did you mean `param`?"},
		{"y ~ normal(0, 1)", "1:1", "put param, latent or observe"},
		{"y = 2", "1:1", "let y = "},
		{"let a = 1\n  + 2", "2:3", "end the line above"},
		{"let θ = −1", "1:9", "typographic minus"},
		{"data “a.csv”", "1:6", "typographic quote"},
		{`data "a.csv”`, "1:12", "typographic quote"},
		{`data "a.csv`, "1:6", "never closed"},
		{"data a", "1:6", `data "file.csv"`},
		{"let a = b ** 2", "1:11", "write `^`"},
		{"let a = b\u200b", "1:10", "invisible character U+200B"},
		{"let a = 0 < b < 1", "1:15", "do not chain"},
		{"let a = (1, 2)", "1:9", "square brackets"},
		{"let a = [1, 0; 0, 1]", "1:14", "a matrix is written"},
		{"let a = [1:3]", "1:11", "linspace"},
		{"let a = b[]", "1:10", "index is empty"},
		{"let a = 1e999", "1:9", "too large"},
		{"unit {\n observe y ~ f() if a = 0\n}", "2:23", "write == to compare"},
		{"unit {\n let a = 1\n", "1:6", "this { is never closed"},
		{"let a = 1 // one", "1:11", "starts with #"},
		{"\xff\xfel\x00", "1:1", "not UTF-8"},
		{"const c = " + strings.Repeat("(", 1e5), "1:", "nested deeper"},
		{"const c = 1" + strings.Repeat("+1", 1e5), "1:", "nested deeper"},
		{"const c = " + strings.Repeat("not ", 1e5), "1:", "nested deeper"},
		{"const c = v" + strings.Repeat("[1]", 1e5), "1:", "nested deeper"},
		{strings.Repeat("#", MaxSourceBytes+1), "1:1", "larger than the limit"},
	} {
		_, err := File("m.hbm", []byte(c.text))
		var ds syntax.Diagnostics
		if !errors.As(err, &ds) || len(ds) != 1 || !strings.HasPrefix(err.Error(), "m.hbm:"+c.at) ||
			!strings.Contains(err.Error(), c.want) || len(err.Error()) > 1000 {
			t.Errorf("%.40q: want one error at %s with %q, got\n%.1000v", c.text, c.at, c.want, err)
		}
	}
}

func TestRecovery(t *testing.T) {
	file, err := File("m.hbm", []byte("const a = (1\nunit {\n  let b = *\n  let c = 2\n  observe y ~ f(\n}\nrun posterior\nrun 3"))
	var ds syntax.Diagnostics
	errors.As(err, &ds)
	var lines []int
	for _, d := range ds {
		lines = append(lines, d.Span.Position().Line)
	}
	if fmt.Sprint(lines) != "[1 3 5 8]" {
		t.Fatalf("errors on lines %v:\n%v", lines, err)
	}
	body := file.Stmts[1].(*syntax.Unit).Body
	if body[0].(*syntax.Bad).Names[0].Name != "b" || body[1].(*syntax.Define).Name.Name != "c" {
		t.Errorf("the unit holds %v", body)
	}
}

// FuzzFile checks that any text gives a tree whose spans lie in the source,
// and errors that can be shown.
func FuzzFile(f *testing.F) {
	for _, seed := range []string{everyStatement, "unit {{{", "fn f(", "let a = b[:]", "“", "\ufeff", "{", "and\nor\n", "run a at b = 1,,"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		file, fileErr := File("m.hbm", []byte(text))
		for _, s := range file.Stmts {
			syntax.Walk(s, func(n syntax.Node) {
				if at := n.Where(); at.Start < 0 || at.End <= at.Start || at.End > len(text) {
					t.Errorf("%T spans %d to %d", n, at.Start, at.End)
				}
			})
		}
		e, exprErr := Expr("m.hbm", text)
		task, taskErr := Task("m.hbm", text)
		if e == nil && exprErr == nil || task == nil && taskErr == nil {
			t.Error("neither a tree nor an error")
		}
		if err := errors.Join(fileErr, exprErr, taskErr); err != nil && !strings.HasPrefix(err.Error(), "m.hbm:") {
			t.Errorf("an error without a position: %v", err)
		}
	})
}

func BenchmarkGrammar(b *testing.B) {
	for b.Loop() {
		participle.MustBuild[statement](participle.Lexer(vocabulary{}))
	}
}

func BenchmarkFile(b *testing.B) {
	for b.Loop() {
		if _, err := File("m.hbm", []byte(everyStatement)); err != nil {
			b.Fatal(err)
		}
	}
}
