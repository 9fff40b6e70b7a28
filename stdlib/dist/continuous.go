package dist

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

func continuousFunctions() []*ir.Function {
	a, b, rate := ir.Param{Name: "a"}, ir.Param{Name: "b"}, ir.Param{Name: "rate"}
	return []*ir.Function{
		function("lognormal", "The law of exp(x), for x of the law normal(mean, sd).", "lognormal(theta, 0.5)",
			func(a []*ir.Node) *ir.Law { return logNormal(a[0], a[1]) }, ir.Param{Name: "mean"}, ir.Param{Name: "sd"}),
		function("uniform", "The uniform law from `a` to `b`.", "uniform(theta - 1, 1)",
			func(a []*ir.Node) *ir.Law { return uniform(a[0], a[1]) }, a, b),
		function("exponential", "The exponential law, with mean 1/rate.", "exponential(theta)",
			func(a []*ir.Node) *ir.Law { return exponential(a[0]) }, rate),
		function("gamma", "The gamma law, with mean shape/rate.", "gamma(3, theta)",
			func(a []*ir.Node) *ir.Law { return gammaLaw(a[0], a[1]) }, ir.Param{Name: "shape"}, rate),
		function("beta", "The beta law on 0 to 1, with mean a/(a + b).", "beta(10 * theta, 3)",
			func(a []*ir.Node) *ir.Law { return betaLaw(a[0], a[1]) }, a, b),
		{
			Name: "flat", Group: group,
			Doc:     "The improper prior with the same density everywhere. Nothing can be drawn from it.",
			Example: "param theta ~ flat()\nunit {\n  observe y ~ normal(theta, 1)\n}\ndata simulate(units = 50) at theta = 0.5\n",
			Build:   func(*ir.Call) ir.Value { return flat(nil, nil, nil) },
		},
	}
}

func flat(shape ir.Shape, lower, upper *ir.Node) *ir.Law {
	return &ir.Law{
		Name: "flat", Shape: shape, Lower: lower, Upper: upper,
		LogDensity: func(x *ir.Node) *ir.Node { return onlyIf(within(x, lower, upper), x.Graph.Zeros(x.Shape...)) },
	}
}

func logNormal(mean, sd *ir.Node) *ir.Law {
	logs := normal("lognormal", mean, sd)
	average := logs.Mean.Add(logs.Variance.Times(0.5)).Exp()
	logsFromNormal := fromNormalOf(logs)
	return completed(sd.Graph, ir.Law{
		Name: logs.Name, Shape: logs.Shape, Lower: sd.Graph.Number(0),
		Mean: average, Variance: logs.Variance.Expm1().Mul(average.Square()),
		LogDensity: func(x *ir.Node) *ir.Node {
			// At 0 the square gives −∞, which the Jacobian must not cancel.
			return logs.LogDensity(x.Log()).Sub(x.Log().Scale(x.Positive().Hold()))
		},
		LogCDF:      func(x *ir.Node) *ir.Node { return logs.LogCDF(x.Log()) },
		LogSurvival: func(x *ir.Node) *ir.Node { return logs.LogSurvival(x.Log()) },
	}, func(z *ir.Node) *ir.Node { return logsFromNormal(z).Exp() })
}

func uniform(a, b *ir.Node) *ir.Law {
	g, shape, width := a.Graph, ir.Joined(a, b), b.Sub(a)
	width = width.Require(a.Less(b).Mul(width.Less(g.Number(math.Inf(1)))), "uniform(a, b) needs finite ends with a < b")
	quantile := func(p *ir.Node) *ir.Node { return a.Add(width.Mul(p)) }
	return completed(g, ir.Law{
		Name: "uniform", Shape: shape, Lower: a, Upper: b,
		Mean: quantile(g.Number(0.5)), Variance: width.Square().Times(1.0 / 12),
		LogDensity:  func(*ir.Node) *ir.Node { return width.Log().Neg() },
		LogCDF:      func(x *ir.Node) *ir.Node { return x.Sub(a).Div(width).Log() },
		LogSurvival: func(x *ir.Node) *ir.Node { return b.Sub(x).Div(width).Log() },
		Quantile:    quantile,
	}, func(z *ir.Node) *ir.Node { return quantile(z.NormalCDF()) })
}

func exponential(rate *ir.Node) *ir.Law {
	checked := guard.Positive(rate, "the rate of exponential")
	mean := checked.Reciprocal()
	logSurvival := func(x *ir.Node) *ir.Node { return checked.Neg().Mul(x) }
	return completed(rate.Graph, ir.Law{
		Name: "exponential", Shape: rate.Shape, Lower: rate.Graph.Number(0), Mean: mean, Variance: mean.Square(),
		LogDensity:  func(x *ir.Node) *ir.Node { return rate.Log().Add(logSurvival(x)) },
		LogCDF:      func(x *ir.Node) *ir.Node { return logComplement(logSurvival(x)) },
		LogSurvival: logSurvival,
	}, func(z *ir.Node) *ir.Node { return special.LogNormalCDF(z.Neg()).Mul(mean.Neg()) })
}

// gammaLaw returns the gamma law with mean shape/rate.
func gammaLaw(shape, rate *ir.Node) *ir.Law {
	g, dims := rate.Graph, ir.Joined(shape, rate)
	shape, rate = guard.Positive(shape, "the shape of gamma"), guard.Positive(rate, "the rate of gamma")
	law := ir.Law{
		Name: "gamma", Shape: dims, Lower: g.Number(0), Mean: shape.Div(rate), Variance: shape.Div(rate.Square()),
		LogDensity: func(x *ir.Node) *ir.Node {
			return shape.Plus(-1).Scale(x.Log()).Sub(rate.Mul(x)).Add(shape.Mul(rate.Log()).Sub(special.LogGamma(shape)))
		},
	}
	law.LogCDF, law.LogSurvival = tailsOf(func(x *ir.Node) *ir.Node { return special.Gamma.Odds(x.Log().Add(rate.Log()), shape) })
	return completed(g, law, func(z *ir.Node) *ir.Node {
		return special.Gamma.FromNormal(z, shape).Exp().Mul(rate.Reciprocal())
	})
}

// betaLaw returns the beta law with mean a/(a + b).
func betaLaw(a, b *ir.Node) *ir.Law {
	g, shape := a.Graph, ir.Joined(a, b)
	a, b = guard.Positive(a, "the a of beta"), guard.Positive(b, "the b of beta")
	total := a.Add(b)
	law := ir.Law{
		Name: "beta", Shape: shape, Lower: g.Number(0), Upper: g.Number(1),
		Mean: a.Div(total), Variance: a.Mul(b).Div(total.Square().Mul(total.Plus(1))),
		LogDensity: func(x *ir.Node) *ir.Node {
			return a.Plus(-1).Scale(x.Log()).Add(b.Plus(-1).Scale(x.Neg().Log1p())).Sub(special.LogBeta(a, b))
		},
	}
	law.LogCDF, law.LogSurvival = tailsOf(func(x *ir.Node) *ir.Node { return special.Beta.Odds(special.Logit(x), a, b) })
	return completed(g, law, func(z *ir.Node) *ir.Node { return special.Beta.FromNormal(z, a, b).Logistic() })
}
