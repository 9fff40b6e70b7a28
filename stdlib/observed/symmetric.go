package observed

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

var symmetricFunction = &ir.Function{
	Name: "symmetric", Group: group,
	Doc: "The law whose density at x is proportional to exp(`log_density`), read at the distance |x − `center`|. " +
		"`log_density` is a field over an interval that starts at 0, and the density is zero beyond its end.",
	Example: `axis s = interval(0, 8, points = 33)
param center ~ normal(0, 2)
param shape ~ riemann_liouville(s, alpha = 1.5, polynomial_sd = 1)
unit {
  observe x ~ symmetric(center, log_density = shape)
}
data simulate(units = 200) at center = 1, shape = -s^2 / 2
`,
	Params: []ir.Param{{Name: "center"}, {Name: "log_density"}},
	Build:  func(c *ir.Call) ir.Value { return symmetricOf(c.Node("center"), c.Node("log_density")).law() },
}

// symmetric has, a fraction f of the way across a cell, the density exp(level + f·slope) / (2·step·total).
type symmetric struct {
	cells
	center             *ir.Node
	level, slope, mass *ir.Node // over the cells
	total              *ir.Node
	shape              ir.Shape
}

func symmetricOf(center, logDensity *ir.Node) symmetric {
	s := symmetric{cells: cellsOf(logDensity, "log_density"), center: center}
	if !s.axis.Start.IsZero() {
		ir.Failf("log_density is a field over the distance from the centre, so its axis %s must start at 0", s.axis.Dim.Name)
	}
	atCentre := logDensity.Pick(s.axis.Dim, 0)
	s.shape = ir.Joined(center, atCentre)
	s.level, s.slope = s.left(logDensity).Sub(atCentre), s.rise(logDensity)
	// Each cell's mass is measured from its higher end, so that a steep cell cannot overflow.
	rising := s.slope.Positive().Hold()
	top, fall := ir.Select(rising, s.level.Add(s.slope), s.level), ir.Select(rising, s.slope.Neg(), s.slope)
	s.mass = top.Exp().Mul(overArgument((*ir.Node).Expm1, fall, 1.0/2, 1.0/6, 1.0/24))
	s.total = s.mass.Sum(s.dim)
	return s
}

// seriesRadius is how near 0 a cubic series is better than the ratio that it stands for.
const seriesRadius = 1e-3

// overArgument returns f(x)/x, whose series is 1 + a·x + b·x² + c·x³ + ….
func overArgument(f func(*ir.Node) *ir.Node, x *ir.Node, a, b, c float64) *ir.Node {
	small := x.Abs().Less(x.Graph.Number(seriesRadius)).Hold()
	safe := ir.Select(small, x.Graph.Number(1), x)
	return ir.Select(small, x.Times(c).Plus(b).Mul(x).Plus(a).Mul(x).Plus(1), f(safe).Div(safe))
}

func (s symmetric) law() *ir.Law {
	return &ir.Law{
		Name: "symmetric", Shape: s.shape, Draw: s.draw, LogDensity: s.logDensity,
		Lower: s.center.Sub(s.axis.End), Upper: s.center.Add(s.axis.End),
	}
}

func (s symmetric) logDensity(x *ir.Node) *ir.Node {
	g, step := x.Graph, s.axis.Step()
	position := x.Sub(s.center).Abs().Mul(step.Reciprocal())
	cell := position.Floor().Min(g.Number(float64(s.dim.Len - 1))).Hold()
	normalised := s.level.Sub(s.total.Mul(step).Times(2).Log())
	density := normalised.Take(s.dim, cell).Add(position.Sub(cell).Mul(s.slope.Take(s.dim, cell)))
	return ir.Select(g.Number(float64(s.dim.Len)).Less(position).Hold(), g.Number(math.Inf(-1)), density)
}

// draw is the quantile at Φ(z).
func (s symmetric) draw(shape ir.Shape) *ir.Node {
	g := s.center.Graph
	z := g.Noise(shape...)
	target := g.Number(1).Sub(z.Abs().Times(1 / math.Sqrt2).Erfc()).Mul(s.total)
	accrued := s.before(s.mass)
	cell := s.search(accrued, target)
	// f solves (exp(f·slope) − 1)/slope = rest.
	rest := target.Sub(accrued.Take(s.dim, cell)).Mul(s.level.Take(s.dim, cell).Neg().Exp())
	growth := rest.Mul(s.slope.Take(s.dim, cell)).Max(g.Number(-1))
	f := rest.Mul(overArgument((*ir.Node).Log1p, growth, -1.0/2, 1.0/3, -1.0/4)).Min(g.Number(1))
	distance := s.coordinate(cell, f)
	return s.center.Add(ir.Select(z.Positive().Hold(), distance, distance.Neg()))
}
