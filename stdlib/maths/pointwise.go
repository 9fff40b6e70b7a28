package maths

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

func pointwiseFunctions() []*ir.Function {
	return []*ir.Function{
		unary("exp", "The exponential function.", (*ir.Node).Exp),
		unary("expm1", "exp(x) − 1, accurate near 0.", (*ir.Node).Expm1),
		unary("log", "The natural logarithm.", (*ir.Node).Log),
		unary("log1p", "log(1 + x), accurate near 0.", (*ir.Node).Log1p),
		unary("sqrt", "The square root.", (*ir.Node).Sqrt),
		unary("abs", "The absolute value.", (*ir.Node).Abs),
		unary("floor", "The greatest whole number that is at most x.", (*ir.Node).Floor),
		unary("sin", "The sine of an angle in radians.", (*ir.Node).Sin),
		unary("cos", "The cosine of an angle in radians.", (*ir.Node).Cos),
		unary("tanh", "The hyperbolic tangent.", (*ir.Node).Tanh),
		unary("logistic", "1/(1 + exp(−x)), the inverse of `logit`.", (*ir.Node).Logistic),
		unary("softplus", "log(1 + exp(x)), without overflow.", (*ir.Node).Softplus),
		unary("erf", "The error function.", special.Erf),
		unary("lgamma", "The logarithm of the absolute value of the gamma function.", special.LogGamma),
		unary("normal_cdf", "The probability that a standard normal is below x.", (*ir.Node).NormalCDF),
		{
			Name: "where", Group: group,
			Doc:     "`a` where the condition holds (is not 0), and `b` elsewhere.",
			Example: example("", "where([1, 2, 3] < 2, theta, 0)"),
			Params:  []ir.Param{{Name: "condition"}, {Name: "a"}, {Name: "b"}},
			Build: func(c *ir.Call) ir.Value {
				condition, a, b := c.Node("condition"), c.Node("a"), c.Node("b")
				ir.Joined(condition, a, b)
				return ir.Select(condition, a, b)
			},
		},
	}
}

func unary(name, doc string, f func(*ir.Node) *ir.Node) *ir.Function {
	return ofOne(name, doc, example("", "theta + "+name+"(theta)"), f)
}
