// Package libtest lets tests call the library as a model does.
package libtest

import (
	"io/fs"
	"math"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/parser"
	"github.com/hbm-lang/hbm/stdlib"
)

// Check lowers a model, which may read the files.
func Check(source string, files fstest.MapFS) (*ir.Model, error) {
	file, err := parser.File("model.hbm", []byte(source))
	if err != nil {
		return nil, err
	}
	read := func(path string) ([]byte, error) { return fs.ReadFile(files, path) }
	return check.Model(file, check.Config{
		Library: stdlib.Library(),
		Loader:  check.Loader{ReadFile: read, ParseFile: parser.File, ParseExpr: parser.Expr},
	})
}

// Model lowers a model that must be free of errors.
func Model(t testing.TB, source string, files fstest.MapFS) *ir.Model {
	t.Helper()
	model, err := Check(source, files)
	if err != nil {
		t.Fatal(err)
	}
	return model
}

// Statements returns a model that has the statements at top level.
func Statements(lines ...string) string {
	return strings.Join(lines, "\n") + "\nunit {\n observe unused ~ normal(0, 1)\n}\n"
}

// Last returns the last value that a model names at top level.
func Last(model *ir.Model) *ir.Node { return model.Statements[len(model.Statements)-1].Value }

// Law returns the law that an expression stands for, after the definitions, with its model.
func Law(t testing.TB, definitions, law string) (*ir.Law, *ir.Model) {
	t.Helper()
	model := Model(t, definitions+"\nunit {\n observe y ~ "+law+"\n}\n", nil)
	unit, err := model.Unit(1)
	if err != nil {
		t.Fatal(err)
	}
	return unit.Observations[0].Law, model
}

// Refuses checks that a model is refused with a message that holds the words.
func Refuses(t testing.TB, source string, files fstest.MapFS, words string) {
	t.Helper()
	if _, err := Check(source, files); err == nil || !strings.Contains(err.Error(), words) {
		t.Errorf("%s\ngives the error %v, which should say %q", source, err, words)
	}
}

// Evaluate computes n at the values of its leaves, which it leaves as they are.
func Evaluate(t testing.TB, n *ir.Node, at ir.Values) []float64 {
	t.Helper()
	values := ir.Values{}
	for leaf, v := range at {
		values[leaf] = v
	}
	result, err := values.Evaluate(n, 1)
	if err != nil {
		t.Fatal(err)
	}
	return result
}

// Near checks each entry to within tolerance·max(1, |want|). An infinity must match exactly.
func Near(t testing.TB, what string, got []float64, tolerance float64, want ...float64) {
	t.Helper()
	near := len(got) == len(want)
	for i := 0; near && i < len(want); i++ {
		near = got[i] == want[i] || math.Abs(got[i]-want[i])/max(1, math.Abs(want[i])) <= tolerance
	}
	if !near {
		t.Errorf("%s is %v, and should be %v", what, got, want)
	}
}

// Covariance returns the covariance matrix of a draw that is linear in one leaf of noise.
func Covariance(t testing.TB, draw *ir.Node, at ir.Values) []float64 {
	t.Helper()
	noise, n := ir.Leaves(ir.Noise, draw)[0], draw.Shape.Size()
	covariance := make([]float64, n*n)
	for k := range noise.Shape.Size() {
		unit := make([]float64, noise.Shape.Size())
		unit[k] = 1
		column := Evaluate(t, ir.Substitution{noise: draw.Graph.Constant(unit, noise.Shape...)}.Of(draw), at)
		for i := range covariance {
			covariance[i] += column[i/n] * column[i%n]
		}
	}
	return covariance
}
