package measures

import "github.com/hbm-lang/hbm/ir"

const examplePrior = "dirichlet_process(mass = 1, base = normal(0, 3))"

var (
	randomDistribution = ir.TypeOf[ir.RandomDistribution]("a random distribution")
	distribution       = ir.Param{Name: "P", Type: &ir.Type{
		Name:    "a random distribution or a law",
		Accepts: func(v ir.Value) bool { return randomDistribution.Accepts(v) || ir.LawType.Accepts(v) },
	}}
)

var readings = []*ir.Function{{
	Name: "cdf", Group: group, Params: []ir.Param{distribution, {Name: "x"}},
	Doc:     "The probability that a random distribution or a law gives to the values up to `x`, which may be a list or an axis.",
	Example: distributionExample(examplePrior, "cdf(P, t)"),
	Build: func(c *ir.Call) ir.Value {
		x := c.Node("x")
		if p, ok := c.Value("P").(ir.RandomDistribution); ok {
			return p.Read(ir.CDF, x.Require(x.Equal(x), "x must be a number"))
		}
		return lawOfNumbers(c, x).LogCDF(x).Exp()
	},
}, {
	Name: "quantile", Group: group, Params: []ir.Param{distribution, {Name: "q"}},
	Doc:     "The least value at which `cdf(P, x)` reaches `q`, which may be a list or an axis.",
	Example: distributionExample(examplePrior, "quantile(P, [0.25, 0.5, 0.75])"),
	Build: func(c *ir.Call) ir.Value {
		q := c.Node("q")
		q = q.Require(q.Positive().Mul(q.Less(c.Graph.Number(1))), "q must be above 0 and below 1")
		if p, ok := c.Value("P").(ir.RandomDistribution); ok {
			return p.Read(ir.Quantile, q)
		}
		return lawOfNumbers(c, q).Quantile(q)
	},
}, {
	Name: "expect", Group: group, Params: []ir.Param{{Name: "P", Type: randomDistribution}, {Name: "f", Type: ir.FuncType}},
	Doc:     "The mean of `f(x)` under a random distribution. `f` may use constants, and may return a list or a field.",
	Example: distributionExample(examplePrior, "expect(P, abs)"),
	Build: func(c *ir.Call) ir.Value {
		return c.Value("P").(ir.RandomDistribution).Expect(func(x *ir.Node) *ir.Node { return c.Func("f").Numbers(x) })
	},
}, {
	Name: "survival_curve", Group: group, Params: []ir.Param{{Name: "H"}},
	Doc: "The probability of surviving past each time, under the cumulative hazard `H`. For a beta process, which jumps, " +
		"it is the product integral Π(1 − dH); for a field it is exp(−H).",
	Example: hazardExample("beta_process(t, concentration = 1, base = t)", "survival_curve(H)"),
	Build: func(c *ir.Call) ir.Value {
		if h, ok := c.Value("H").(ir.RandomHazard); ok {
			return h.Read(ir.SurvivalCurve, h.Axis.Node())
		}
		return c.Node("H").Neg().Exp()
	},
}}

// lawOfNumbers returns the argument P, a law that is to be read at x.
func lawOfNumbers(c *ir.Call, x *ir.Node) *ir.Law {
	law := c.Law("P")
	if law.LogCDF == nil || law.Quantile == nil {
		ir.Failf("%s is not a proper law of single numbers", law.Describe())
	}
	ir.Joined(c.Graph.Zeros(law.Shape...), x)
	return law
}
