package fields

import (
	"fmt"
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/fields/hartley"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

// The range of the Riemann–Liouville order.
const minAlpha, maxAlpha = 0.02, 10

// timeAxis returns the axis t, which must be an interval.
func timeAxis(c *ir.Call) *ir.Axis {
	t := c.Axis("t")
	if t.Periodic {
		ir.Failf("this process needs an interval, and %s is a circle", t.Dim.Name)
	}
	return t
}

// fromZero puts a first point of 0 before a process over the later points.
func fromZero(t *ir.Axis, later *ir.Dim) func(*ir.Node) *ir.Node {
	return func(u *ir.Node) *ir.Node {
		return ir.Concat(t.Dim, ir.Shape{nil, later}, []*ir.Node{u.Graph.Number(0), u})
	}
}

// pinned returns the generator of a process that starts at 0, from its covariance at the later points.
func pinned(t *ir.Axis, c covariance) generator {
	factor, modes := c.factor(quarterSines(c.row.Len))
	return product(fromZero(t, c.row)(factor), modes)
}

// power returns |x|ᵖ for p > 0.
func power(x, p *ir.Node) *ir.Node {
	zero := x.Not()
	return x.Abs().Add(zero).Log().Mul(p).Exp().Mul(zero.Not())
}

func buildFractionalBrownian(c *ir.Call) ir.Value {
	t := timeAxis(c)
	hurst := uniform(c, "hurst", ir.Shape{t.Dim})
	hurst = hurst.Require(hurst.Positive().Mul(hurst.Less(c.Graph.Number(1))), "hurst must lie between 0 and 1")
	build := fractionalByMatrix
	if t.Dim.Len > maxConstantLine || t.Dim.Len > maxVaryingLine && !hurst.IsConstant() {
		build = fractionalByTransform
	}
	return build(t, hurst).times(t.Length().Log().Mul(hurst).Exp()).law(c.Graph, "fractional_brownian", ir.Shape{t.Dim}, hurst)
}

// fractionalByMatrix factors the covariance (s²ᴴ + t²ᴴ − |s − t|²ᴴ)/2 on an axis of length 1.
func fractionalByMatrix(t *ir.Axis, hurst *ir.Node) generator {
	g, n := hurst.Graph, t.Cells()
	c := newCovariance(n)
	half := func(cells *ir.Node) *ir.Node { return power(cells.Times(1/float64(n)), hurst.Times(2)).Times(0.5) }
	i, j := counting(g, c.row, 1), counting(g, c.col, 1)
	c.matrix = half(i).Add(half(j)).Sub(half(i.Sub(j)))
	return pinned(t, c)
}

// fractionalByTransform sums the increments, which are stationary. Their circulant embedding has no
// negative eigenvalue for any Hurst index, so the result is exact.
func fractionalByTransform(t *ir.Axis, hurst *ir.Node) generator {
	g, steps := hurst.Graph, inner("step", t.Cells())
	period := 2 * hartley.FastPeriod(steps.Len)
	lags := inner("lag", period)
	basis, whole := hartley.NewBasis(ir.Shape{steps}, period), hartley.NewBasis(ir.Shape{lags}, period)

	// The second difference of lag²ᴴ/2, in a form that does not cancel.
	lag, p := g.Tabulate(lags, func(j int) float64 { return float64(min(j, period-j)) }), hurst.Times(2)
	near := lag.Less(g.Number(2))
	side := func(sign float64) *ir.Node {
		return lag.Max(g.Number(2)).Reciprocal().Times(sign).Log1p().Mul(p).Expm1()
	}
	correlation := ir.Select(near, power(lag.Plus(1), p).Add(power(lag.Plus(-1), p)).Sub(power(lag, p).Times(2)),
		power(lag, p).Mul(side(1).Add(side(-1)))).Times(0.5)

	variances := whole.Analyze(correlation).Rename(whole.Modes, basis.Modes).Times(1 / float64(period)).Max(g.Number(varianceFloor))
	increments := spectral(basis, variances.Sqrt(), basis.Frequency(g, 0).Neg())
	return increments.then(func(u *ir.Node) *ir.Node { return linear.Scan(u, g.Number(1), steps) }).
		then(fromZero(t, steps)).times(hurst.Times(-math.Log(float64(steps.Len))).Exp())
}

func buildRiemannLiouville(c *ir.Call) ir.Value {
	t := timeAxis(c)
	event := ir.Shape{t.Dim}
	alpha, sd := uniform(c, "alpha", event), guard.NonNegative(uniform(c, "polynomial_sd", event), "polynomial_sd")
	ir.Joined(alpha, sd)
	alpha = alpha.Require(between(alpha, minAlpha, maxAlpha), fmt.Sprintf("alpha must be from %g to %d", minAlpha, maxAlpha))
	return riemannLiouville(t, alpha, sd).law(c.Graph, "riemann_liouville", event, alpha, sd)
}

func riemannLiouville(t *ir.Axis, alpha, sd *ir.Node) generator {
	c, scale := integralCovariance(t.Cells(), alpha), t.Length().Log().Mul(alpha).Exp()
	if sd.IsZero() {
		return pinned(t, c).times(scale)
	}
	powers, degrees := monomials(t, alpha)
	powers = powers.Mul(sd)
	if !c.isConstant() || !powers.IsConstant() || len(powers.Shape) > 2 {
		return product(powers, degrees).plus(pinned(t, c).times(scale))
	}
	// One factor for both parts needs no more noise than there are points.
	joint := newCovariance(t.Dim.Len)
	rough := fromZero(t, c.col)(fromZero(t, c.row)(c.matrix).Rename(t.Dim, joint.row)).Rename(t.Dim, joint.col)
	joint.matrix = rough.Mul(scale.Square()).Add(ir.Contract(powers.Rename(t.Dim, joint.row), powers.Rename(t.Dim, joint.col), degrees))
	return joint.generator(ir.Shape{t.Dim}, nil)
}

// monomials returns tᵏ for k = 0…⌈alpha⌉, with t measured from the start of the axis.
func monomials(t *ir.Axis, alpha *ir.Node) (powers *ir.Node, degrees *ir.Dim) {
	g, most := alpha.Graph, float64(maxAlpha)
	if value, known := alpha.Literal(); known {
		most = math.Ceil(value)
	}
	degrees = inner("degree", int(most)+1)
	terms := make([]*ir.Node, degrees.Len)
	for k := range terms {
		terms[k] = counting(g, t.Dim, 0).Mul(t.Step()).Pow(g.Number(float64(k)))
	}
	return ir.Stack(degrees, terms...).Mul(counting(g, degrees, -1).Less(alpha)), degrees
}

// integralCovariance returns ∫ (s − u)ᵃ(t − u)ᵃ du, with a = alpha − ½, at the later points of an axis
// of length 1. The integral over one cell depends only on how far s and t lie beyond it, and the
// tanh-sinh rule takes it to rounding in spite of the singular end.
func integralCovariance(cells int, alpha *ir.Node) covariance {
	const step, first, count = 0.125, -49, 76
	g, c, nodes := alpha.Graph, newCovariance(cells), inner("node", count)
	tau := counting(g, nodes, first).Times(step)
	sinh, cosh := tau.Exp().Sub(tau.Neg().Exp()).Times(math.Pi/2), tau.Exp().Add(tau.Neg().Exp()).Times(math.Pi/2)
	logU, logRest := sinh.Neg().Softplus().Neg(), sinh.Softplus().Neg() // u = logistic(π sinh τ), and 1 − u
	logWeight := logU.Add(logRest).Add(cosh.Times(step / float64(cells)).Log())
	root := func(d *ir.Dim) *ir.Node {
		distance := counting(g, d, 0).Add(logU.Exp()).Log().Plus(-math.Log(float64(cells)))
		return distance.Mul(alpha.Plus(-0.5)).Add(logWeight.Times(0.5)).Exp()
	}
	c.matrix = ir.Apply(diagonalSums{row: c.row, col: c.col}, ir.Contract(root(c.row), root(c.col), nodes))
	return c
}

// diagonalSums takes running sums down the diagonals of a square matrix, or up them.
type diagonalSums struct {
	row, col *ir.Dim
	upwards  bool
}

func (diagonalSums) Name() string { return "diagonal sums" }

func (op diagonalSums) Signature() ir.Signature {
	return ir.Signature{Args: []ir.Shape{{op.col, op.row}}, Result: ir.Shape{op.col, op.row}}
}

func (diagonalSums) LinearIn(int) bool { return true }

func (op diagonalSums) Transpose(_ *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(diagonalSums{op.row, op.col, !op.upwards}, cotangent)
}

func (op diagonalSums) Kernel(lanes ir.Lanes) ir.Kernel {
	n, w := op.row.Len, lanes.Count
	return func(out []float64, args [][]float64) error {
		copy(out, args[0])
		for i := 1; i < n; i++ {
			to, from := out[(i*n+1)*w:], out[(i-1)*n*w:]
			if op.upwards {
				to, from = out[(n-1-i)*n*w:], out[((n-i)*n+1)*w:]
			}
			vec.Binary(vec.Add, to, vec.Operand{Data: to, Col: 1}, vec.Operand{Data: from, Col: 1}, 1, (n-1)*w)
		}
		return nil
	}
}
