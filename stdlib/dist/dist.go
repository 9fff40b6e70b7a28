// Package dist holds the library's distributions of numbers, vectors and matrices.
//
// A draw of a law of numbers is its quantile at Φ(z), for one standard normal z, computed from
// whichever tail is nearer. Draws are therefore smooth in the law's arguments, and accurate in both tails.
package dist

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	return slices.Concat(continuousFunctions())
}

// function describes a law whose arguments are all numbers.
func function(name, doc, example string, build func(args []*ir.Node) *ir.Law, params ...ir.Param) *ir.Function {
	return &ir.Function{
		Name: name, Group: group, Doc: doc, Example: example, Params: params,
		Build: func(c *ir.Call) ir.Value {
			args := make([]*ir.Node, len(params))
			for i, p := range params {
				args[i] = c.Node(p.Name)
			}
			return build(args)
		},
	}
}

const group = "Distributions"

// observed returns a model that observes the law, which uses theta.
func observed(law string) string {
	return "param theta ~ uniform(0.1, 0.9)\nunit {\n  observe y ~ " + law + "\n}\ndata simulate(units = 50) at theta = 0.5\n"
}

// positive guards an argument, which is named as in "the rate of gamma".
func positive(x *ir.Node, argument string) *ir.Node {
	return x.Require(x.Positive(), argument+" must be positive")
}

func nonNegative(x *ir.Node) *ir.Node { return x.Graph.Number(0).LessEqual(x) }

func between(x, lower, upper *ir.Node) *ir.Node { return lower.LessEqual(x).Mul(x.LessEqual(upper)) }

// complement returns 1 − p.
func complement(p *ir.Node) *ir.Node { return p.Graph.Number(1).Sub(p) }

// onlyIf returns a log probability where possible holds, and −∞ elsewhere.
func onlyIf(possible, logP *ir.Node) *ir.Node {
	return ir.Select(possible, logP, logP.Graph.Number(math.Inf(-1)))
}

// drawnBy returns the Draw of a law that is an increasing map of one standard normal.
func drawnBy(g *ir.Graph, transform func(z *ir.Node) *ir.Node) func(ir.Shape) *ir.Node {
	return func(shape ir.Shape) *ir.Node { return transform(g.Noise(shape...)) }
}
