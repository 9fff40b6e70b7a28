// Package measures holds the library's priors for unknown distributions and cumulative hazards, and the
// functions that read them. Package conjugate draws from their posteriors.
package measures

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

const group = "Random measures"

// Functions returns the package's library functions.
func Functions() []*ir.Function { return slices.Concat(priors, readings) }

var baseLaw, timeAxis = ir.Param{Name: "base", Type: ir.LawType}, ir.Param{Name: "t", Type: ir.AxisType}

var priors = []*ir.Function{{
	Name: "dirichlet_process", Group: group, Params: []ir.Param{{Name: "mass"}, baseLaw},
	Doc:     "A prior for an unknown distribution. Its mean is the law `base`, which weighs as much as `mass` observations.",
	Example: distributionExample("dirichlet_process(mass = 1, base = normal(0, 3))", "cdf(P, t)"),
	Build:   func(c *ir.Call) ir.Value { return pitmanYor(c, "dirichlet_process", 0) },
}, {
	Name: "pitman_yor", Group: group, Params: []ir.Param{{Name: "discount"}, {Name: "mass"}, baseLaw},
	Doc: "A prior for an unknown distribution, whose sticks are Beta(1 − discount, mass + j·discount). " +
		"With a discount above 0 its posterior is inconsistent for continuous data; the bias is reported and corrected.",
	Example: distributionExample("pitman_yor(discount = 0.25, mass = 1, base = normal(0, 3))", "cdf(P, t)"),
	Build:   func(c *ir.Call) ir.Value { return pitmanYor(c, "pitman_yor", number(c, "discount")) },
}, {
	Name: "beta_process", Group: group, Params: []ir.Param{timeAxis, {Name: "concentration"}, {Name: "base"}},
	Doc: "A prior for a cumulative hazard, with the Lévy measure c·s⁻¹(1 − s)^(c−1) ds d(base). " +
		"Its mean is the rising field `base`, which weighs as much as c = `concentration` units at risk.",
	Example: hazardExample("beta_process(t, concentration = 1, base = t)", "H[t = 1]"),
	Build: func(c *ir.Call) ir.Value {
		return extendedBeta(c, "beta_process", c.Graph.Number(1), shapeField(c, "concentration"))
	},
}, {
	Name: "extended_beta_process", Group: group, Params: []ir.Param{timeAxis, {Name: "a"}, {Name: "b"}, {Name: "base"}},
	Doc: "A prior for a cumulative hazard, with the Lévy measure s⁻¹·Beta(s; a, b) ds d(base). " +
		"Its posterior settles on `a` times the true hazard, so it is consistent only for a = 1.",
	Example: hazardExample("extended_beta_process(t, a = 2, b = 1, base = t)", "H[t = 1]"),
	Build: func(c *ir.Call) ir.Value {
		return extendedBeta(c, "extended_beta_process", shapeField(c, "a"), shapeField(c, "b"))
	},
}}

func distributionExample(prior, report string) string {
	return "axis t = interval(-4, 4, points = 41)\nparam P ~ " + prior + "\nunit {\n  observe x ~ P\n}\nreport r = " + report +
		"\ndata simulate(units = 50) at P = normal(1, 1)\n"
}

func hazardExample(prior, report string) string {
	return "axis t = interval(0, 2, points = 21)\nparam H ~ " + prior +
		"\nunit {\n  observe time, status ~ survival(cumulative_hazard = H, censoring = exponential(0.25))\n}\nreport r = " + report +
		"\ndata simulate(units = 50) at H = t\n"
}

const onlyConstants = "%s must be constant, since only then is the posterior conjugate; compare several values with a const and a sweep"

// largest bounds the weight of a prior. Past it, rounding would swallow the data.
const largest = 1e9

func number(c *ir.Call, name string) float64 {
	if !c.Node(name).IsConstant() {
		ir.Failf(onlyConstants, name)
	}
	return c.Number(name)
}

func pitmanYor(c *ir.Call, name string, discount float64) *ir.Law {
	mass, base := number(c, "mass"), c.Law("base")
	switch {
	case !(discount >= 0 && discount < 1):
		ir.Failf("the discount must be at least 0 and below 1, not %g", discount)
	case !(mass > -discount && mass <= largest):
		ir.Failf("the mass must be above %g and at most %g, not %g", 0-discount, largest, mass)
	case len(base.Shape) > 0 || base.LogCDF == nil || base.Quantile == nil:
		ir.Failf("base must be a proper law of one number, and %s is not", base.Describe())
	case !base.Quantile(c.Graph.Number(0.5)).IsConstant():
		ir.Failf(onlyConstants, "the arguments of base")
	case discount > 0 && base.Discrete:
		ir.Failf("with a discount, base must be continuous, and %s is not; dirichlet_process takes any base", base.Describe())
	}
	return &ir.Law{Name: name, Process: &ir.Process{Name: name, Discount: discount, Mass: mass, Base: base}}
}

// field returns an argument that must be a constant number, or a constant field over the axis.
func field(c *ir.Call, name string) (*ir.Node, []float64) {
	n, t := c.Node(name), c.Axis("t").Dim
	if !n.IsConstant() {
		ir.Failf(onlyConstants, name)
	}
	if len(n.Shape.Without(t)) > 0 {
		ir.Failf("%s must be a number or a field over %s, not %v", name, t.Name, n.Shape)
	}
	return n, n.Expand(t).Fold()
}

func shapeField(c *ir.Call, name string) *ir.Node {
	n, values := field(c, name)
	if !(slices.Min(values) > 0 && slices.Max(values) <= largest) {
		ir.Failf("%s must be above 0 and at most %g", name, largest)
	}
	return n
}

func extendedBeta(c *ir.Call, name string, a, b *ir.Node) *ir.Law {
	t := c.Axis("t")
	if t.Periodic || !t.Node().IsConstant() {
		ir.Failf("%s must be an interval with constant ends", t.Dim.Name)
	}
	base, values := field(c, "base")
	if rise := values[len(values)-1] - values[0]; !slices.IsSorted(values) || !(rise > 0) || math.IsInf(rise, 0) {
		ir.Failf("base is a guess at the cumulative hazard, so it must be finite and rise along %s, as %[1]s / 10 does", t.Dim.Name)
	}
	process := &ir.Process{Name: name, Axis: t, A: a.Expand(t.Dim), B: b.Expand(t.Dim), Cumulative: base}
	return &ir.Law{Name: name, Shape: ir.Shape{t.Dim}, Event: ir.Shape{t.Dim}, Process: process}
}
