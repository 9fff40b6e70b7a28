// Package maths holds the library's axes, elementary functions, reductions, lists and matrices, and
// reads constants from files.
package maths

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

const group = "Mathematics"

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	return slices.Concat(axisFunctions(), pointwiseFunctions(), reductions(), listFunctions(), matrixFunctions(),
		tableFunctions(), []*ir.Function{readFunction()})
}

// example returns a model that observes mean, after the definitions.
func example(definitions, mean string) string {
	return "param theta ~ uniform(0.1, 0.9)\n" + definitions +
		"unit {\n  observe y ~ normal(" + mean + ", 0.1)\n}\ndata simulate(units = 20) at theta = 0.5\n"
}

// ofOne describes a function of one numeric argument.
func ofOne(name, doc, example string, f func(*ir.Node) *ir.Node) *ir.Function {
	return &ir.Function{
		Name: name, Group: group, Doc: doc, Example: example,
		Params: []ir.Param{{Name: "x"}},
		Build:  func(c *ir.Call) ir.Value { return f(c.Node("x")) },
	}
}
