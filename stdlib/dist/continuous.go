package dist

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

func continuousFunctions() []*ir.Function {
	return []*ir.Function{
		function("normal", "The normal law.", observed("normal(theta, 1)"),
			func(a []*ir.Node) *ir.Law { return Normal(a[0], a[1]) }, ir.Param{Name: "mean"}, ir.Param{Name: "sd"}),
		function("halfnormal", "The law of the absolute value of normal(0, sd).", observed("halfnormal(theta)"),
			func(a []*ir.Node) *ir.Law { return halfNormal(a[0]) }, ir.Param{Name: "sd"}),
		function("uniform", "The uniform law from `a` to `b`.", observed("uniform(theta - 1, 1)"),
			func(a []*ir.Node) *ir.Law { return uniform(a[0], a[1]) }, ir.Param{Name: "a"}, ir.Param{Name: "b"}),
	}
}

// Normal returns the normal law.
func Normal(mean, sd *ir.Node) *ir.Law {
	g, shape := mean.Graph, ir.Joined(mean, sd)
	strict, loose := positive(sd, "the sd of normal"), sd.Require(nonNegative(sd), "the sd of normal must be positive")
	return &ir.Law{
		Name: "normal", Shape: shape, Normal: true, Mean: mean, Variance: loose.Square(),
		Draw: drawnBy(g, func(z *ir.Node) *ir.Node { return mean.Add(loose.Mul(z)) }),
		LogDensity: func(x *ir.Node) *ir.Node {
			return x.Sub(mean).Div(strict).Square().Times(-0.5).Sub(strict.Log().Plus(math.Log(2*math.Pi) / 2))
		},
	}
}

func halfNormal(sd *ir.Node) *ir.Law {
	zero := sd.Graph.Number(0)
	whole := Normal(zero, sd)
	return &ir.Law{
		Name: "halfnormal", Shape: sd.Shape, Lower: zero,
		Draw:       drawnBy(sd.Graph, func(z *ir.Node) *ir.Node { return z.Neg().NormalCDF().Times(0.5).NormalQuantile().Neg().Mul(sd) }),
		LogDensity: func(x *ir.Node) *ir.Node { return onlyIf(nonNegative(x), whole.LogDensity(x).Plus(math.Ln2)) },
		Quantile:   func(p *ir.Node) *ir.Node { return complement(p).Times(0.5).NormalQuantile().Neg().Mul(sd) },
	}
}

func uniform(a, b *ir.Node) *ir.Law {
	g, shape := a.Graph, ir.Joined(a, b)
	width := b.Sub(a)
	width = width.Require(a.Less(b).Mul(width.Less(g.Number(math.Inf(1)))), "uniform(a, b) needs finite ends with a < b")
	logShare := func(length *ir.Node) *ir.Node { return length.Div(width).Max(g.Number(0)).Min(g.Number(1)).Log() }
	quantile := func(p *ir.Node) *ir.Node { return a.Add(width.Mul(p)) }
	return &ir.Law{
		Name: "uniform", Shape: shape, Lower: a, Upper: b,
		Mean: quantile(g.Number(0.5)), Variance: width.Square().Times(1.0 / 12),
		Draw:        drawnBy(g, func(z *ir.Node) *ir.Node { return quantile(z.NormalCDF()) }),
		LogDensity:  func(x *ir.Node) *ir.Node { return onlyIf(between(x, a, b), width.Log().Neg()) },
		LogCDF:      func(x *ir.Node) *ir.Node { return logShare(x.Sub(a)) },
		LogSurvival: func(x *ir.Node) *ir.Node { return logShare(b.Sub(x)) },
		Quantile:    quantile,
	}
}
