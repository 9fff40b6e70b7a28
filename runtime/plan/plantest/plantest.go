// Package plantest lowers models that are given as text, for tests of the passes and the back ends.
package plantest

import (
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/parser"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/stdlib"
)

// Model checks a model's text, as the file model.hbm.
func Model(t testing.TB, source string) *plan.Model {
	t.Helper()
	file, err := parser.File("model.hbm", []byte(source))
	if err != nil {
		t.Fatal(err)
	}
	checked, err := check.Model(file, check.Config{
		Library: stdlib.Library(),
		Loader:  check.Loader{ReadFile: os.ReadFile, ParseFile: parser.File, ParseExpr: parser.Expr},
	})
	if err != nil {
		t.Fatal(err)
	}
	return plan.New(checked)
}

// Unit is a unit with its optimised signal.
type Unit struct {
	*plan.Unit
	Signal  *ir.Node
	latents ir.Substitution
}

// Lower returns the model's unit with that many rows.
func Lower(t testing.TB, source string, rows int) *Unit {
	t.Helper()
	u, err := Model(t, source).Unit(rows)
	if err != nil {
		t.Fatal(err)
	}
	f, err := u.Forward()
	if err != nil {
		t.Fatal(err)
	}
	return &Unit{u, f.Signal.Expand(u.Entry), f.Latents}
}

// PlainSignal returns the signal as it was written, on the same noise. Each law must have a mean.
func (u *Unit) PlainSignal() *ir.Node {
	return u.Lowered(u.latents, u.Join(func(o *ir.Observation) *ir.Node { return o.Law.Mean })).Expand(u.Entry)
}

// Evaluate computes n one node at a time, with no batch.
func Evaluate(t testing.TB, n *ir.Node, at ir.Values) []float64 {
	t.Helper()
	values, err := maps.Clone(at).Evaluate(n, 1)
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// Differences returns n's central differences, as [entry of the leaves][entry of n].
func Differences(t testing.TB, n *ir.Node, at ir.Values, leaves []*ir.Node) (slopes []float64) {
	t.Helper()
	const step = 1e-6
	for _, leaf := range leaves {
		for k := range at[leaf] {
			moved := func(by float64) []float64 {
				there := maps.Clone(at)
				there[leaf] = slices.Clone(at[leaf])
				there[leaf][k] += by
				return Evaluate(t, n, there)
			}
			above, below := moved(step), moved(-step)
			for i := range above {
				slopes = append(slopes, (above[i]-below[i])/(2*step))
			}
		}
	}
	return slopes
}
