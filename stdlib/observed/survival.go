package observed

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/linear"
	"github.com/hbm-lang/hbm/stdlib/maths/special"
)

var survivalFunction = &ir.Function{
	Name: "survival", Group: group,
	Doc: "A time and a status: 1 for an event, 0 for a time that is censored. The hazard is `risk` times `hazard`, " +
		"a field over an interval; or give `cumulative_hazard`, a field or a beta process. Follow-up ends with the axis. " +
		"The law of the `censoring` time is needed only to simulate and for informations, and enters the likelihood only if it has unknowns.",
	Example: `axis t = interval(0, 2, points = 21)
param theta ~ normal(0, 2)
param eta ~ riemann_liouville(t, alpha = 1.5, polynomial_sd = 1)
unit {
  input z
  observe time, status ~ survival(hazard = exp(eta), risk = exp(theta * z), censoring = exponential(0.3))
}
data simulate(units = 200) at theta = 0.5, eta = -t / 2, z ~ normal(0, 1)
`,
	Params: []ir.Param{
		{Name: "hazard", Optional: true}, {Name: "cumulative_hazard", Optional: true},
		{Name: "risk", Default: "1"}, {Name: "censoring", Type: ir.LawType, Optional: true},
	},
	Build: func(c *ir.Call) ir.Value { return survivalOf(c).law() },
}

// survival has, a fraction f of the way across a cell, the hazard risk·(level + f·slope), and the
// cumulative hazard risk·(accrued + step·(f·level + f²·slope/2)).
type survival struct {
	cells
	level, slope, accrued *ir.Node // over the cells
	cumulative            *ir.Node // over the axis
	risk                  *ir.Node
	censoring             *ir.Law // may be nil
}

var outcomes = ir.List(2)

func survivalOf(c *ir.Call) survival {
	var s survival
	switch hazard, cumulative := c.Node("hazard"), c.Node("cumulative_hazard"); {
	case (hazard == nil) == (cumulative == nil):
		ir.Failf("survival takes either hazard or cumulative_hazard")
	case hazard != nil:
		s = fromHazard(hazard)
	default:
		s = fromCumulative(cumulative)
	}
	s.risk = nonNegative(c.Node("risk"), "the risk")
	if c.Has("censoring") {
		s.censoring = c.Law("censoring")
		if s.censoring.Draw == nil || s.censoring.LogSurvival == nil {
			ir.Failf("censoring must be a proper law of single numbers, and %s is not", s.censoring.Describe())
		}
	}
	return s
}

func fromHazard(hazard *ir.Node) survival {
	s := survival{cells: cellsOf(hazard, "hazard")}
	hazard = nonNegative(hazard, "the hazard")
	s.level, s.slope = s.left(hazard), s.rise(hazard)
	s.cumulative = linear.Cumint(hazard, s.axis)
	s.accrued = s.left(s.cumulative)
	return s
}

func fromCumulative(cumulative *ir.Node) survival {
	s := survival{cells: cellsOf(cumulative, "cumulative_hazard"), cumulative: cumulative}
	s.level = nonNegative(s.rise(cumulative), "the slope of the cumulative hazard").Div(s.axis.Step())
	s.slope, s.accrued = cumulative.Graph.Zeros(s.dim), s.left(cumulative).Sub(cumulative.Pick(s.axis.Dim, 0))
	return s
}

func (s survival) law() *ir.Law {
	shape := s.cumulative.Shape.Without(s.axis.Dim).With(s.risk.Shape...)
	if s.censoring != nil {
		shape = shape.With(s.censoring.Shape...)
	}
	if len(shape) > len(shape.OfKind(ir.Rows)) {
		ir.Failf("survival describes one time for each row, but its risk, hazard and censoring give %v", shape)
	}
	return &ir.Law{
		Name: "survival", Shape: shape.With(outcomes), Event: ir.Shape{outcomes}, Outcomes: 2, Discrete: true,
		Draw: s.draw, LogDensity: s.logDensity,
		Lifetime: &ir.Lifetime{Axis: s.axis, Cumulative: s.cumulative, Risk: s.risk, Informative: s.isInformative()},
	}
}

// isInformative reports whether the law of the censoring has unknowns.
func (s survival) isInformative() bool {
	return s.censoring != nil && s.censoring.Draw(s.censoring.Shape).DependsOn(ir.Parameter|ir.Latent)
}

// logDensity is status·log hazard − cumulative hazard.
func (s survival) logDensity(x *ir.Node) *ir.Node {
	time, status := x.Pick(outcomes, 0), x.Pick(outcomes, 1)
	time = time.Require(status.Equal(status.Square()), "the status must be 1 for an event, or 0 for a censored time")
	cell, f := s.axis.Locate(time)
	level, slope := s.level.Take(s.dim, cell), s.slope.Take(s.dim, cell)
	elapsed := f.Mul(s.axis.Step())
	cumulative := s.accrued.Take(s.dim, cell).Add(elapsed.Mul(level)).Add(elapsed.Mul(f).Times(0.5).Mul(slope))
	logHazard := level.Add(f.Mul(slope)).Log().Add(s.risk.Log())
	density := status.Scale(logHazard).Sub(s.risk.Mul(cumulative))
	if !s.isInformative() {
		return density
	}
	uncensored := status.Max(s.axis.End.LessEqual(time))
	return density.Add(ir.Select(uncensored, s.censoring.LogSurvival(time), s.censoring.LogDensity(time)))
}

// draw finds the time at which the cumulative hazard reaches a standard exponential.
func (s survival) draw(shape ir.Shape) *ir.Node {
	g, each := s.risk.Graph, shape.Without(outcomes)
	target := special.LogNormalCDF(g.Noise(each...).Neg()).Neg().Div(s.risk)
	total := s.cumulative.Pick(s.axis.Dim, s.dim.Len).Sub(s.cumulative.Pick(s.axis.Dim, 0))
	happens := target.Less(total)
	target = ir.Select(happens, target, g.Number(0))

	cell := s.search(s.accrued, target)
	level, slope := s.level.Take(s.dim, cell), s.slope.Take(s.dim, cell)
	rest := target.Sub(s.accrued.Take(s.dim, cell)).Div(s.axis.Step())
	// This root of f·level + f²·slope/2 = rest does not cancel.
	f := rest.Times(2).Div(level.Add(level.Square().Add(slope.Mul(rest).Times(2)).Max(g.Number(0)).Sqrt()))
	time, status := ir.Select(happens, s.coordinate(cell, f).Min(s.axis.End), s.axis.End), happens
	if s.censoring != nil {
		lost := s.censoring.Draw(each).Max(s.axis.Start)
		time, status = time.Min(lost), status.Mul(time.LessEqual(lost))
	}
	return ir.Stack(outcomes, time, status).Expand(shape...)
}
