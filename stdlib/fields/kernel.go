package fields

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// The range of the Matérn smoothness.
const minSmoothness, maxSmoothness = 0.01, 100

// bell returns exp(−x²/2).
func bell(x *ir.Node) *ir.Node { return x.Square().Times(-0.5).Exp() }

// mixture is the correlation Σ weight·bell(r/scale), summed over dim. Both Matérn and
// squared-exponential correlations have this form, which is positive definite in any number of
// dimensions and makes each term a product over the axes.
type mixture struct {
	dim           *ir.Dim
	scale, weight *ir.Node
}

// maternShares returns the weights, along d, of evenly spaced values of v = log (scale/length)². In
// a Matérn correlation eᵛ has a gamma law with mean 1 and shape ν, whose density the trapezoid rule
// integrates with geometric convergence. The first weight also stands for all the values below it.
func maternShares(smoothness, v, step *ir.Node, d *ir.Dim) *ir.Node {
	density := v.Sub(v.Expm1()).Mul(smoothness).Exp()
	// Far to the left, the density falls by a constant ratio at each step.
	tail := smoothness.Mul(step).Expm1().Reciprocal()
	weight := density.Mul(counting(v.Graph, d, 0).Not().Mul(tail).Plus(1))
	return weight.Div(weight.Sum(d))
}

// maternCorrelation returns the correlation at distance r, in units of the length.
func maternCorrelation(r, smoothness *ir.Node) *ir.Node {
	below, above := 72, 16 // the nodes on each side of v = 0
	step := smoothness.Plus(2).Pow(r.Graph.Number(-0.5)).Times(0.85)
	if nu, known := smoothness.Literal(); known {
		if p := nu - 0.5; p == math.Floor(p) && p <= 10 {
			return halfIntegerMatern(r.Times(math.Sqrt(2*nu)), int(p))
		}
		weighs := func(j int) bool {
			v := float64(j) * step.Fold()[0]
			return nu*(v-math.Expm1(v)) > -20
		}
		for !weighs(-below) {
			below--
		}
		for !weighs(above) {
			above--
		}
	}
	d := inner("scale", below+1+above)
	v := counting(r.Graph, d, -below).Mul(step)
	sum := expSum{r.Graph.Intern(ir.Shape{d}), r.Graph.Intern(r.Shape.Without(smoothness.Shape...))}
	return ir.Apply(sum, maternShares(smoothness, v, step, d), v.Neg().Exp().Times(-0.5), r.Square())
}

// halfIntegerMatern returns the correlation for ν = p + ½ at x = √(2ν)·r: e⁻ˣ times a polynomial.
func halfIntegerMatern(x *ir.Node, p int) *ir.Node {
	sum := x.Graph.Number(1)
	for k := p; k > 0; k-- {
		sum = sum.Mul(x).Times(2 * float64(p-k+1) / float64(k*(2*p-k+1))).Plus(1)
	}
	return sum.Mul(x.Neg().Exp())
}

// A filter one cell wide is negligible beyond filterLags cells, and its transform beyond the first
// alias. Narrower ones are summed over lags, and wider ones over aliases.
const filterLags = 9

// sampledSpectrum returns Σ weight(|j|)·cos(ωj) over all whole j, for ω from 0 to π and a filter of
// the given width in cells. By Poisson's formula it is also Σ transform(ω + 2πj).
func sampledSpectrum(omega, width *ir.Node, weight, transform func(*ir.Node) *ir.Node) *ir.Node {
	g, lags := omega.Graph, inner("lag", filterLags+1)
	lag := counting(g, lags, 0)
	narrow := ir.Contract(weight(lag).Mul(lag.Positive().Plus(1)), omega.Mul(lag).Cos(), lags)
	wide := transform(omega).Add(transform(omega.Plus(2 * math.Pi))).Add(transform(omega.Plus(-2 * math.Pi)))
	// Both agree at the switch, so it is no jump.
	return ir.Select(width.Less(g.Number(1)).Hold(), narrow, wide)
}

// rootTwoPi is the integral of bell.
const rootTwoPi = math.Sqrt2 * math.SqrtPi

// bellSpectrum returns the spectrum of bell(j/scale) over whole j.
func bellSpectrum(omega, scale *ir.Node) *ir.Node {
	return sampledSpectrum(omega, scale,
		func(lag *ir.Node) *ir.Node { return bell(lag.Div(scale)) },
		func(w *ir.Node) *ir.Node { return bell(w.Mul(scale)).Mul(scale.Times(rootTwoPi)) })
}

// bellOn returns bell(lag/scale) along an axis, both in cells. On a circle it sums over all the ways
// round, which keeps it positive definite.
func bellOn(axis *ir.Axis, lag, scale *ir.Node) *ir.Node {
	if !axis.Periodic {
		return bell(lag.Div(scale))
	}
	period := float64(axis.Cells())
	lag = lag.Abs().Min(lag.Abs().Neg().Plus(period))
	dual := scale.Reciprocal().Times(period / (2 * math.Pi))
	return bellSpectrum(lag.Times(2*math.Pi/period), dual).Div(dual.Times(rootTwoPi))
}
