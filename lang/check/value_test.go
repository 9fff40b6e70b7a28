package check_test

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/ir"
)

const prelude = `import "lib/ops.hbm"
import "lib/inner/two.hbm"
axis x = interval(0, 1, points = 3)
axis y = interval(0, 2, points = 3)
axis c = circle(4, points = 4)
const v = [10, 20, 30]
const m = [[1, 2, 3], [4, 5, 6]]
const cube = [m, 10 * m]
const normal = 7
let u = x + 10 * y
fn scaled(a, by = 2, plus = a * by) { let v = a * by; fn add(w) = w + plus; return add(v) }
fn at(x) = u[x = x, y = 0]
fn twice(f, a) = f(f(a))
fn adder(a) { fn add(b) = a + b; return add }
`

func valueOf(t failer, expression string) *ir.Node {
	return mustLower(t, prelude+"report r = "+expression+someUnit).Reports[0].Value
}

func TestValues(t *testing.T) {
	for _, c := range []struct {
		text, shape string
		want        []float64
	}{
		{"-2^2 + 2^3^2 / 4 - +1", "a number", []float64{123}},
		{"[1 < 2, 2 <= 2, 1 > 2, 1 >= 2, 1 == 1, 1 != 1]", "a list of 6", []float64{1, 1, 0, 0, 1, 0}},
		{"[2 and -2, 2 and 0, 0 or -3, false or 0, not 5, not 0]", "a list of 6", []float64{1, 0, 1, 0, 0, 1}},
		{"m + v", "a 2×3 matrix", []float64{11, 22, 33, 14, 25, 36}},
		{"m @ v", "a list of 2", []float64{140, 320}},
		{"[1, -1] @ m", "a list of 3", []float64{-3, -3, -3}},
		{"v @ v", "a number", []float64{1400}},
		{"[1, 2] @ [x, 1]", "a field over x (3)", []float64{2, 2.5, 3}},
		{"v * x", "a list of 3 over x (3)", []float64{0, 5, 10, 0, 10, 20, 0, 15, 30}},
		{"[v[2], m[2, 1], m[1][3], second(v)]", "a list of 4", []float64{20, 4, 3, 20}},
		{"m[:, 2] + [1, 1]", "a list of 2", []float64{3, 6}},
		{"m[2:, :2]", "a 1×2 matrix", []float64{4, 5}},
		{"m[[2, 1], [3, 1, 1]]", "a 2×3 matrix", []float64{6, 4, 4, 3, 1, 1}},
		{"cube[:, 2, 2:3]", "a 2×2 matrix", []float64{5, 6, 50, 60}},
		{"cube[:, :, 1]", "a 2×2 matrix", []float64{1, 4, 10, 40}},
		{"[5][1] + [[5]][1, 1]", "a number", []float64{10}},
		{"u[x = 0.25]", "a field over y (3)", []float64{0.25, 10.25, 20.25}},
		{"u[x = [0.1, 1], y = [2, 0.3]]", "a list of 2", []float64{20.1, 4}},
		{"[x, -x][x = [0.1, 0.7]]", "a 2×2 matrix", []float64{0.1, 0.7, -0.1, -0.7}},
		{"[x, -x][2, x = 1]", "a number", []float64{-1}},
		{"u[x = y / 2, y = x] - (y / 2 + 10 * x)", "a field over x (3) × y (3)", make([]float64, 9)},
		{"c[c = [3.5, 5, -1]]", "a list of 3", []float64{1.5, 1, 3}},
		{"at(0.3)", "a number", []float64{0.3}},
		{"[scaled(1), scaled(1, 3), scaled(plus = 0, a = 5)]", "a list of 3", []float64{4, 6, 10}},
		{"[twice(double, 1), twice(sqrt, 16), adder(1)(2), normal]", "a list of 4", []float64{4, 2, 3, 7}},
		{"[apply(double), apply(sqrt, 9)]", "a list of 2", []float64{4 * math.Pi, 3}},
		{"[tally(), tally(x, y, 1), tally(2), tally(c, x = 1, plus = 3)]", "a list of 4", []float64{0, 21, 2, 113}},
	} {
		n := valueOf(t, c.text)
		if n.Describe() != c.shape || !floats.EqualApprox(n.Fold(), c.want, 1e-13) {
			t.Errorf("%s is %s %v, want %s %v", c.text, n.Describe(), n.Fold(), c.shape, c.want)
		}
	}
}

func drawMatrix(t *rapid.T, rows, cols int) (*mat.Dense, string) {
	values := rapid.SliceOfN(rapid.Float64Range(-4, 4), rows*cols, rows*cols).Draw(t, "entries")
	var text []string
	for i := range rows {
		text = append(text, strings.ReplaceAll(fmt.Sprint(values[i*cols:(i+1)*cols]), " ", ","))
	}
	return mat.NewDense(rows, cols, values), "[" + strings.Join(text, ",") + "]"
}

func TestProductsAndRangesAgreeWithGonum(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		upTo := func(least, most int) int { return rapid.IntRange(least, most).Draw(t, "size") }
		rows, inner, cols := upTo(1, 3), upTo(1, 3), upTo(1, 3)
		a, aText := drawMatrix(t, rows, inner)
		b, bText := drawMatrix(t, inner, cols)
		from, column := upTo(1, rows), upTo(1, cols)
		var product mat.Dense
		product.Mul(a, b)
		for text, want := range map[string][]float64{
			aText + "@" + bText: product.RawMatrix().Data,
			fmt.Sprintf("(%s @ %s)[%d:, %d]", aText, bText, from, column): mat.Col(nil, column-1, &product)[from-1:],
			fmt.Sprintf("%s @ %s[:, %d]", aText, bText, column):           mat.Col(nil, column-1, &product),
			fmt.Sprintf("%s[%d] @ %s", aText, from, bText):                product.RawRowView(from - 1),
		} {
			if got := valueOf(t, text).Fold(); !floats.EqualApprox(got, want, 1e-12) {
				t.Fatalf("%s is %v, want %v", text, got, want)
			}
		}
	})
}

// wildExpression draws an expression that parses, and may mean nothing.
func wildExpression(t *rapid.T, depth int) string {
	pick := func(from ...string) string { return rapid.SampledFrom(from).Draw(t, "part") }
	if depth == 0 {
		return pick("0", "1", "2", "0.5", "-1", "inf", "x", "y", "c", "v", "m", "cube", "u", "p", "k", "time", "e", `"a"`, "double", "exp", "[1]")
	}
	form := pick("(E+E)", "(E/E)", "(E)^(E)", "(E@E)", "(E<E)", "[E,E]", "(E)[E]", "(E)[E:E]", "(E)[:,E]", "(E)[x=E]", "(E)[y=E,x=E]",
		"(E)[c=E]", "scaled(E,E)", "twice(E,E)", "apply(E,E)", "normal(E,E)", "brownian(E)", "interval(E,E,E)", "sum(E)", "lazy(E)", "tally(E,x=E)")
	for strings.Contains(form, "E") {
		form = strings.Replace(form, "E", wildExpression(t, rapid.IntRange(0, depth-1).Draw(t, "depth")), 1)
	}
	return form
}

func TestWildModelsGiveAModelOrErrors(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		e := func() string { return wildExpression(t, 3) }
		survives(t, strings.ReplaceAll(prelude, "lib/", "../lib/")+fmt.Sprintf(`param p ~ normal(0, 1)
unit by g { input k; input time[]; latent e[3] ~ normal(0, 1)
  let a = %s; latent l[%s] ~ %s; observe o = %s if %s }
run moments(%s) at p = %s, time = %s, v = %s, k ~ %s`, e(), e(), e(), e(), e(), e(), e(), e(), e(), e()))
	})
}
