package dist

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

func scaledFunctions() []*ir.Function {
	location, scale := ir.Param{Name: "location"}, ir.Param{Name: "scale"}
	return []*ir.Function{
		function("normal", "The normal law.", "normal(theta, 1)",
			func(a []*ir.Node) *ir.Law { return normal("normal", a[0], a[1]) }, ir.Param{Name: "mean"}, ir.Param{Name: "sd"}),
		function("halfnormal", "The law of the absolute value of normal(0, sd).", "halfnormal(theta)",
			func(a []*ir.Node) *ir.Law { return halfNormal(a[0]) }, ir.Param{Name: "sd"}),
		function("cauchy", "The Cauchy law, which has no mean.", "cauchy(theta, 1)",
			func(a []*ir.Node) *ir.Law { return cauchy(a[0], a[1]) }, location, scale),
		function("halfcauchy", "The law of the absolute value of cauchy(0, scale).", "halfcauchy(theta)",
			func(a []*ir.Node) *ir.Law { return halfCauchy(a[0]) }, scale),
		function("student_t", "Student's t law with `df` degrees of freedom. Its variance is finite for df > 2.", "student_t(10, theta, 1)",
			func(a []*ir.Node) *ir.Law { return studentT(a[0], a[1], a[2]) }, ir.Param{Name: "df"}, location, scale),
		function("laplace", "The law with density exp(−|x − location|/scale)/(2 scale).", "laplace(theta, 1)",
			func(a []*ir.Node) *ir.Law { return laplace(a[0], a[1]) }, location, scale),
	}
}

// standard is a law with location 0 and scale 1.
type standard struct {
	name, scaleName string
	shape           ir.Shape // that of its other arguments
	mean, variance  *ir.Node
	// logKernel is the log density less logConstant.
	logKernel   func(u *ir.Node) *ir.Node
	logConstant *ir.Node
	// logSurvival is nil for a symmetric law. The others start at 0.
	logCDF, logSurvival, fromNormal func(u *ir.Node) *ir.Node
}

// at returns the law of location + scale·U. Draws and moments allow a scale of 0, which the density does not.
func (s standard) at(location, scale *ir.Node) *ir.Law {
	requirement := "the " + s.scaleName + " of " + s.name + " must be positive"
	strict, loose := scale.Require(scale.Positive(), requirement), scale.Require(nonNegative(scale), requirement)
	reduced := func(x *ir.Node) *ir.Node { return x.Sub(location).Mul(strict.Reciprocal()) }
	law := ir.Law{
		Name: s.name, Shape: ir.Joined(location, scale, scale.Graph.Zeros(s.shape...)),
		LogDensity:  func(x *ir.Node) *ir.Node { return s.logKernel(reduced(x)).Add(s.logConstant.Sub(strict.Log())) },
		LogCDF:      func(x *ir.Node) *ir.Node { return s.logCDF(reduced(x)) },
		LogSurvival: func(x *ir.Node) *ir.Node { return s.logCDF(reduced(x).Neg()) },
	}
	if s.logSurvival != nil {
		law.Lower, law.LogSurvival = location, func(x *ir.Node) *ir.Node { return s.logSurvival(reduced(x)) }
	}
	if s.variance != nil {
		law.Mean, law.Variance = location.Add(loose.Mul(s.mean)), loose.Square().Mul(s.variance)
	}
	return completed(scale.Graph, law, func(z *ir.Node) *ir.Node { return location.Add(loose.Mul(s.fromNormal(z))) })
}

func normal(name string, mean, sd *ir.Node) *ir.Law {
	g := sd.Graph
	law := standard{
		name: name, scaleName: "sd", mean: g.Number(0), variance: g.Number(1),
		logKernel: normalKernel, logConstant: g.Number(-special.LogSqrt2Pi),
		logCDF:     special.LogNormalCDF,
		fromNormal: func(z *ir.Node) *ir.Node { return z },
	}.at(mean, sd)
	law.Normal = true
	return law
}

func normalKernel(u *ir.Node) *ir.Node { return u.Square().Times(-0.5) }

func halfNormal(sd *ir.Node) *ir.Law {
	g := sd.Graph
	return standard{
		name: "halfnormal", scaleName: "sd", mean: g.Number(math.Sqrt(2 / math.Pi)), variance: g.Number(1 - 2/math.Pi),
		logKernel: normalKernel, logConstant: g.Number(math.Ln2 - special.LogSqrt2Pi),
		logCDF:      func(u *ir.Node) *ir.Node { return special.Erf(u.Times(1 / math.Sqrt2)).Log() },
		logSurvival: func(u *ir.Node) *ir.Node { return special.LogNormalCDF(u.Neg()).Plus(math.Ln2) },
		fromNormal: func(z *ir.Node) *ir.Node {
			// Near 0 the quantile is s + s³/6, which keeps the digits that 1 − Φ(z) loses.
			s := z.NormalCDF().Times(math.Sqrt(math.Pi / 2))
			series := s.Square().Times(1.0 / 6).Plus(1).Mul(s)
			return ir.Select(special.Below(z, -3.5), series, z.Neg().NormalCDF().Times(0.5).NormalQuantile().Neg())
		},
	}.at(g.Number(0), sd)
}

// arccot is π/2 − arctan.
var arccot = &ir.Pointwise{
	Label: "arccot", Arity: 1,
	Eval:    func(at []float64) float64 { return math.Atan2(1, at[0]) },
	Partial: func(n *ir.Node, _ int) *ir.Node { return n.Args[0].Square().Plus(1).Reciprocal().Neg() },
}

func cauchyKernel(u *ir.Node) *ir.Node { return u.Square().Log1p().Neg() }

func cauchyLogSurvival(u *ir.Node) *ir.Node { return ir.Apply(arccot, u).Times(1 / math.Pi).Log() }

// halfCauchyFromNormal returns tan(Φ(z)·π/2), with the cosine written as a sine of the other tail.
func halfCauchyFromNormal(z *ir.Node) *ir.Node {
	return z.NormalCDF().Times(math.Pi / 2).Sin().Div(z.Neg().NormalCDF().Times(math.Pi / 2).Sin())
}

func cauchy(location, scale *ir.Node) *ir.Law {
	return standard{
		name: "cauchy", scaleName: "scale",
		logKernel: cauchyKernel, logConstant: scale.Graph.Number(-math.Log(math.Pi)),
		logCDF: func(u *ir.Node) *ir.Node { return cauchyLogSurvival(u.Neg()) },
		fromNormal: func(z *ir.Node) *ir.Node {
			half := halfCauchyFromNormal(z)
			return half.Sub(half.Reciprocal()).Times(0.5)
		},
	}.at(location, scale)
}

func halfCauchy(scale *ir.Node) *ir.Law {
	return standard{
		name: "halfcauchy", scaleName: "scale",
		logKernel: cauchyKernel, logConstant: scale.Graph.Number(math.Log(2 / math.Pi)),
		logCDF:      func(u *ir.Node) *ir.Node { return cauchyLogSurvival(u.Reciprocal()).Plus(math.Ln2) },
		logSurvival: func(u *ir.Node) *ir.Node { return cauchyLogSurvival(u).Plus(math.Ln2) },
		fromNormal:  halfCauchyFromNormal,
	}.at(scale.Graph.Number(0), scale)
}

// odd extends a smooth odd function from a formula that is accurate for x ≥ 0.
func odd(x *ir.Node, f func(magnitude *ir.Node) *ir.Node) *ir.Node {
	sign := special.Below(x, 0).Times(-2).Plus(1)
	return f(x.Mul(sign)).Mul(sign)
}

// studentT uses that U = √df·sinh(t/2), where t is the logit of a beta(df/2, df/2) variable.
func studentT(df, location, scale *ir.Node) *ir.Law {
	g, df := df.Graph, guard.Positive(df, "the df of student_t")
	half, root := df.Times(0.5), df.Sqrt()
	s := standard{
		name: "student_t", scaleName: "scale", shape: df.Shape,
		logKernel:   func(u *ir.Node) *ir.Node { return u.Square().Mul(df.Reciprocal()).Log1p().Mul(half.Plus(0.5).Neg()) },
		logConstant: special.LogBeta(half, g.Number(0.5)).Add(root.Log()).Neg(),
		fromNormal: func(z *ir.Node) *ir.Node {
			t := special.Beta.FromNormal(z, half, half)
			return t.Times(0.5).Expm1().Sub(t.Times(-0.5).Expm1()).Mul(root.Times(0.5))
		},
	}
	s.logCDF, _ = tailsOf(func(u *ir.Node) *ir.Node {
		arsinh := odd(u.Div(root), func(v *ir.Node) *ir.Node { return v.Square().Plus(1).Sqrt().Add(v).Log() })
		return special.Beta.Odds(arsinh.Times(2), half, half)
	})
	// A constant df that is too small leaves the law without moments, which is no fault.
	_ = ir.Try(func() {
		finite := df.Require(g.Number(2).Less(df), "student_t has a variance only for df > 2")
		s.mean, s.variance = g.Number(0), finite.Div(df.Plus(-2))
	})
	return s.at(location, scale)
}

func laplace(location, scale *ir.Node) *ir.Law {
	g := scale.Graph
	return standard{
		name: "laplace", scaleName: "scale", mean: g.Number(0), variance: g.Number(2),
		logKernel: func(u *ir.Node) *ir.Node { return u.Abs().Neg() }, logConstant: g.Number(-math.Ln2),
		logCDF: func(u *ir.Node) *ir.Node {
			return ir.Select(special.Below(u, 0), u.Plus(-math.Ln2), u.Neg().Exp().Times(-0.5).Log1p())
		},
		fromNormal: func(z *ir.Node) *ir.Node {
			return odd(z, func(v *ir.Node) *ir.Node { return special.LogNormalCDF(v.Neg()).Plus(math.Ln2).Neg() })
		},
	}.at(location, scale)
}
