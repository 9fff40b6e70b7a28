// Package special holds the special functions that the library's laws need, as graph operations with
// derivatives of every order.
package special

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// LogSqrt2Pi is log √(2π).
const LogSqrt2Pi = 0.91893853320467274178032973640562

// Φ is about to underflow at farTail, where its logarithm is farLogTail.
const (
	farTail    = -37
	farLogTail = -689
)

// Below returns the condition x < c, for choosing between two formulas of one smooth function.
func Below(x *ir.Node, c float64) *ir.Node { return x.Less(x.Graph.Number(c)).Hold() }

// Erf returns the error function, by its series near 0.
func Erf(x *ir.Node) *ir.Node {
	s := x.Square()
	series := s.Times(-1.0 / 42).Plus(0.1).Mul(s).Plus(-1.0 / 3).Mul(s).Plus(1).Mul(x).Times(2 / math.SqrtPi)
	return ir.Select(Below(s, 4e-4), series, x.Erfc().Neg().Plus(1))
}

// LogNormalDensity returns log φ(x).
func LogNormalDensity(x *ir.Node) *ir.Node { return x.Square().Times(-0.5).Plus(-LogSqrt2Pi) }

// LogNormalCDF returns log Φ(x), accurately in both tails.
func LogNormalCDF(x *ir.Node) *ir.Node { return ir.Apply(logNormalCDF{}, x) }

// NormalQuantileOfLog returns Φ⁻¹(exp(logP)), also where exp(logP) underflows.
func NormalQuantileOfLog(logP *ir.Node) *ir.Node { return ir.Apply(normalQuantileOfLog{}, logP) }

// entrywise is the signature of a function of one number.
type entrywise struct{}

func (entrywise) Signature() ir.Signature { return ir.Signature{Args: []ir.Shape{nil}} }

func (entrywise) Cost() float64 { return 60 }

type logNormalCDF struct{ entrywise }

func (logNormalCDF) Name() string { return "log normal cdf" }

func (logNormalCDF) Kernel(lanes ir.Lanes) ir.Kernel {
	rest := vec.Make(lanes.Count)
	return func(out []float64, args [][]float64) error {
		for i, x := range args[0] {
			out[i] = math.Abs(x) * (1 / math.Sqrt2)
		}
		vec.Unary(vec.Erfc, out, out)
		for i, twice := range out {
			out[i], rest[i] = twice/2, -twice/2
		}
		vec.Unary(vec.Log, out, out)
		vec.Unary(vec.Log1p, rest, rest)
		for i, x := range args[0] {
			if x > 0 {
				out[i] = rest[i]
			} else if x < farTail {
				out[i] = -x*x/2 - LogSqrt2Pi - tailCorrection(x*x)
			}
		}
		return nil
	}
}

// tailCorrection returns log(φ(x)/Φ(x)) in the far tail, given x², by the asymptotic series.
func tailCorrection(square float64) float64 {
	r := 1 / square
	return math.Log(square)/2 + r*(1+r*(-2.5+r*(37.0/3+r*(-353.0/4+r*4081/5))))
}

func (logNormalCDF) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	return reverseHazard(n.Args[0], n).Scale(d[0])
}

// reverseHazard returns φ(x)/Φ(x), given log Φ(x).
func reverseHazard(x, logCDF *ir.Node) *ir.Node {
	r := x.Square().Reciprocal()
	series := r.Times(74).Plus(-10).Mul(r).Plus(2).Mul(r).Plus(-1).Mul(r).Plus(-1).Mul(x)
	return ir.Select(Below(x, farTail), series, LogNormalDensity(x).Sub(logCDF).Exp())
}

type normalQuantileOfLog struct{ entrywise }

func (normalQuantileOfLog) Name() string { return "normal quantile" }

func (normalQuantileOfLog) Kernel(ir.Lanes) ir.Kernel {
	return func(out []float64, args [][]float64) error {
		vec.Unary(vec.Exp, out, args[0])
		vec.Unary(vec.NormalQuantile, out, out)
		for i, logP := range args[0] {
			if logP < farLogTail && !math.IsInf(logP, -1) {
				out[i] = farQuantile(logP)
			}
		}
		return nil
	}
}

// farQuantile solves for x² by a fixed-point iteration, which gains three digits a step.
func farQuantile(logP float64) float64 {
	square := -2 * logP
	for range 5 {
		square = -2 * (logP + LogSqrt2Pi + tailCorrection(square))
	}
	return -math.Sqrt(square)
}

func (normalQuantileOfLog) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	return reverseHazard(n, n.Args[0]).Reciprocal().Scale(d[0])
}
