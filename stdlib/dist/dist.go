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

const group = "Distributions"

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	return slices.Concat(scaledFunctions(), continuousFunctions(), countFunctions(), limitFunctions(), jointFunctions())
}

// function describes a law whose arguments are all numbers. The example observes the call given.
func function(name, doc, call string, build func(args []*ir.Node) *ir.Law, params ...ir.Param) *ir.Function {
	return &ir.Function{
		Name: name, Group: group, Doc: doc, Example: observed(call), Params: params,
		Build: func(c *ir.Call) ir.Value {
			args := make([]*ir.Node, len(params))
			for i, p := range params {
				args[i] = c.Node(p.Name)
			}
			return build(args)
		},
	}
}

// observed returns a model that observes the law, which uses theta.
func observed(law string) string {
	return "param theta ~ uniform(0.1, 0.9)\nunit {\n  observe y ~ " + law + "\n}\ndata simulate(units = 50) at theta = 0.5\n"
}

func nonNegative(x *ir.Node) *ir.Node { return x.Graph.Number(0).LessEqual(x) }

// within returns the condition lower ≤ x ≤ upper, where nil is no bound.
func within(x, lower, upper *ir.Node) *ir.Node {
	inside := x.Graph.Number(1)
	if lower != nil {
		inside = lower.LessEqual(x)
	}
	if upper != nil {
		inside = inside.Mul(x.LessEqual(upper))
	}
	return inside
}

// complement returns 1 − p.
func complement(p *ir.Node) *ir.Node { return p.Graph.Number(1).Sub(p) }

// logComplement returns log(1 − p), given log p.
func logComplement(logP *ir.Node) *ir.Node { return logP.Expm1().Neg().Log() }

// onlyIf returns a log probability where possible holds, and −∞ elsewhere.
func onlyIf(possible, logP *ir.Node) *ir.Node {
	return ir.Select(possible, logP, logP.Graph.Number(math.Inf(-1)))
}

// completed fills in a law of numbers from the increasing map that turns a standard normal into a
// draw. The law's own density and tails need only hold inside its bounds.
func completed(g *ir.Graph, law ir.Law, fromNormal func(z *ir.Node) *ir.Node) *ir.Law {
	inner, zero := law, g.Number(0)
	law.Draw = func(shape ir.Shape) *ir.Node { return fromNormal(g.Noise(shape...)) }
	if law.Quantile == nil {
		law.Quantile = func(p *ir.Node) *ir.Node { return fromNormal(p.NormalQuantile()) }
	}
	law.LogDensity = func(x *ir.Node) *ir.Node { return onlyIf(within(x, inner.Lower, inner.Upper), inner.LogDensity(x)) }
	// clamped is the tail inside the bounds, and its limits outside them.
	clamped := func(tail func(*ir.Node) *ir.Node, before, after *ir.Node) func(*ir.Node) *ir.Node {
		return func(x *ir.Node) *ir.Node {
			logP := tail(x)
			if inner.Lower != nil && inner.Discrete {
				logP = ir.Select(x.Less(inner.Lower), before, logP)
			} else if inner.Lower != nil {
				logP = ir.Select(x.LessEqual(inner.Lower).Hold(), before, logP)
			}
			if inner.Upper != nil {
				logP = ir.Select(inner.Upper.LessEqual(x).Hold(), after, logP)
			}
			return logP
		}
	}
	never := g.Number(math.Inf(-1))
	law.LogCDF, law.LogSurvival = clamped(inner.LogCDF, never, zero), clamped(inner.LogSurvival, zero, never)
	return &law
}

// tailsOf returns the log probabilities below and above x, from the log odds of the first.
func tailsOf(odds func(x *ir.Node) *ir.Node) (logCDF, logSurvival func(x *ir.Node) *ir.Node) {
	return func(x *ir.Node) *ir.Node { return odds(x).Neg().Softplus().Neg() },
		func(x *ir.Node) *ir.Node { return odds(x).Softplus().Neg() }
}
