package special

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// Family is a family of laws on the whole line, with positive shapes and a log-concave density.
//
// Its distribution function F is given as the log odds, log F − log(1 − F), which is one smooth number
// that is accurate in both tails.
type Family struct {
	// density and densityNode return the log density at t.
	density     func(t float64, shapes []float64) float64
	densityNode func(t *ir.Node, shapes []*ir.Node) *ir.Node
	// tail returns the log probability on the side of t where it is quick to compute.
	tail func(t, logDensity float64, shapes []float64) (logP float64, upper bool)
	// guess returns a rough quantile at Φ(z).
	guess func(z float64, shapes []float64) float64

	// quantile inverts odds, and fromNormal is the quantile at Φ(z).
	odds, quantile, fromNormal *ir.Pointwise
}

// Odds returns the log odds of a value below t.
func (f *Family) Odds(t *ir.Node, shapes ...*ir.Node) *ir.Node {
	return ir.Apply(f.odds, append([]*ir.Node{t}, shapes...)...)
}

// FromNormal returns the quantile at Φ(z).
func (f *Family) FromNormal(z *ir.Node, shapes ...*ir.Node) *ir.Node {
	if slices.ContainsFunc(shapes, func(s *ir.Node) bool { return len(s.Shape) > 0 || s.DependsOn(ir.Supplied&^ir.Parameter) }) {
		return ir.Apply(f.quantile, append([]*ir.Node{normalOddsNode(z)}, shapes...)...)
	}
	return ir.Apply(tabulated{f.fromNormal, f}, append([]*ir.Node{z}, shapes...)...)
}

// Logit returns the log odds of p.
func Logit(p *ir.Node) *ir.Node { return p.Log().Sub(p.Neg().Log1p()) }

// normalOddsNode returns the log odds of Φ(z).
func normalOddsNode(z *ir.Node) *ir.Node { return LogNormalCDF(z).Sub(LogNormalCDF(z.Neg())) }

// withOps gives the family its graph operations. The slope of the odds in t has a closed form, those
// in the shapes are differenced, and the quantile is differentiated implicitly.
func (f *Family) withOps(name string, shapes int) *Family {
	f.odds = &ir.Pointwise{Label: name + " odds", Arity: 1 + shapes, Eval: func(at []float64) float64 { return f.oddsAt(at[0], at[1:]) }}
	f.odds.Partial = func(n *ir.Node, arg int) *ir.Node {
		if arg == 0 {
			return f.logSlope(n.Args[0], n, n.Args[1:]).Exp()
		}
		return ir.Apply(differenced{f.odds, arg}, n.Args...)
	}
	f.quantile = &ir.Pointwise{Label: name + " quantile", Arity: 1 + shapes, Eval: func(at []float64) float64 { return f.solve(at[0], at[1:]) }}
	f.quantile.Partial = func(t *ir.Node, arg int) *ir.Node {
		slope := f.logSlope(t, t.Args[0], t.Args[1:]).Neg().Exp()
		if arg == 0 {
			return slope
		}
		return ir.Apply(differenced{f.odds, arg}, append([]*ir.Node{t}, t.Args[1:]...)...).Mul(slope).Neg()
	}
	f.fromNormal = &ir.Pointwise{Label: name + " quantile", Arity: 1 + shapes, Eval: func(at []float64) float64 { return f.solve(normalOdds(at[0]), at[1:]) }}
	return f
}

// normalOdds is normalOddsNode for a number.
func normalOdds(z float64) float64 {
	tail := math.Log(math.Erfc(math.Abs(z)/math.Sqrt2) / 2)
	if -math.Abs(z) < farTail {
		tail = -z*z/2 - LogSqrt2Pi - tailCorrection(z*z)
	}
	return math.Copysign(logComplement(tail)-tail, z)
}

// logSlope returns the logarithm of d(odds)/dt = density/(F·(1 − F)).
func (f *Family) logSlope(t, odds *ir.Node, shapes []*ir.Node) *ir.Node {
	return f.densityNode(t, shapes).Add(odds.Softplus()).Add(odds.Neg().Softplus())
}

func invalid(x float64, shapes []float64) bool {
	return math.IsNaN(x) || slices.ContainsFunc(shapes, func(s float64) bool { return !(s > 0 && s <= math.MaxFloat64) })
}

// tails returns the log density at t, and the log probabilities below and above it.
func (f *Family) tails(t float64, shapes []float64) (density, below, above float64) {
	density = f.density(t, shapes)
	logP, upper := f.tail(t, density, shapes)
	if upper {
		return density, logComplement(logP), logP
	}
	return density, logP, logComplement(logP)
}

func (f *Family) oddsAt(t float64, shapes []float64) float64 {
	switch {
	case invalid(t, shapes):
		return math.NaN()
	case math.IsInf(t, 0):
		return t
	}
	_, below, above := f.tails(t, shapes)
	return below - above
}

// logComplement returns log(1 − p), given log p.
func logComplement(logP float64) float64 {
	if logP < -math.Ln2 {
		return math.Log1p(-math.Exp(logP))
	}
	return math.Log(-math.Expm1(min(logP, 0)))
}

func softplus(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }

const (
	maxNewtonSteps = 1000
	// newtonTolerance bounds the last residual, whose square is the error that is left.
	newtonTolerance = 1e-8
)

// solve runs Newton's method on the log probability of the smaller tail. That is concave in t, so the
// steps close in from one side after the first.
func (f *Family) solve(odds float64, shapes []float64) float64 {
	switch {
	case invalid(odds, shapes):
		return math.NaN()
	case math.IsInf(odds, 0):
		return odds
	}
	target, side := -softplus(math.Abs(odds)), math.Copysign(1, odds)
	t := f.guess(-side*roughNormalQuantile(target), shapes)
	for range maxNewtonSteps {
		density, logP, above := f.tails(t, shapes)
		if side > 0 {
			logP = above
		}
		residual := logP - target
		// From where the tail is flat, a full step could leave the range of floating point.
		step := side * residual * math.Exp(logP-density)
		t += math.Copysign(min(math.Abs(step), 2+math.Abs(t)), step)
		if !(math.Abs(residual) > newtonTolerance*(1-target) && math.Abs(step) > 1e-15*math.Abs(t)) {
			return t
		}
	}
	return math.NaN()
}

func roughNormalQuantile(logP float64) float64 {
	if logP < -30 {
		return farQuantile(logP)
	}
	return -math.Sqrt2 * math.Erfcinv(2*math.Exp(logP))
}
