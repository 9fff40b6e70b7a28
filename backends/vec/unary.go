package vec

import "math"

// UnaryOp is a pointwise function of one value.
type UnaryOp uint8

// The unary functions. They treat special values as package math does, and are
// accurate to a few units in the last place, also far into the tails.
const (
	Neg UnaryOp = iota
	Abs
	Sqrt
	Floor
	Exp
	Expm1
	Log
	Log1p
	Sin
	Cos
	Tanh
	Erfc
	NormalQuantile // Φ⁻¹
)

var unaryFuncs = [...]func(float64) float64{
	Neg: func(x float64) float64 { return -x }, Abs: math.Abs, Sqrt: math.Sqrt, Floor: math.Floor,
	Exp: exp, Expm1: math.Expm1, Log: log, Log1p: math.Log1p, Sin: math.Sin, Cos: math.Cos,
	Tanh: math.Tanh, Erfc: math.Erfc, NormalQuantile: normalQuantile,
}

// Unary sets each dst[i] to op(src[i]). The two may be the same slice.
func Unary(op UnaryOp, dst, src []float64) {
	require(op <= NormalQuantile && len(dst) <= len(src))
	switch {
	case len(dst) == 0:
	case active == portable:
		f := unaryFuncs[op]
		for i := range dst {
			dst[i] = f(src[i])
		}
	case unarySIMD(int(op), &dst[0], &src[0], len(dst)) != 0:
		// Sin or Cos has left huge arguments, which need a long reduction, in dst.
		for i, x := range dst {
			if math.Abs(x) > 2 {
				dst[i] = unaryFuncs[op](x)
			}
		}
	}
}

// exp avoids the early overflow of math.Exp on amd64.
func exp(x float64) float64 {
	if x > 709 {
		return math.E * math.Exp(x-1)
	}
	return math.Exp(x)
}

// log avoids the wrong results of math.Log for subnormal numbers on amd64.
func log(x float64) float64 {
	if x < 0x1p-1022 {
		return math.Log(x*0x1p54) - 54*math.Ln2
	}
	return math.Log(x)
}

// normalQuantile polishes a first guess by Newton's method: on Φ in the middle,
// and on log Φ in the tails.
func normalQuantile(p float64) float64 {
	const sqrt2Pi = math.Sqrt2 * math.SqrtPi
	switch {
	case p > 0.5:
		return -normalQuantile(1 - p)
	case p == 0:
		return math.Inf(-1)
	case p > 0.25:
		x := math.Sqrt2 * math.Erfinv(2*p-1)
		return x - (math.Erf(x/math.Sqrt2)/2-(p-0.5))*sqrt2Pi*math.Exp(x*x/2)
	case p > 1e-8:
		x := -math.Sqrt2 * math.Erfcinv(2*p)
		return x - (math.Erfc(-x/math.Sqrt2)/2-p)*sqrt2Pi*math.Exp(x*x/2)
	}
	logP := log(p)
	z := math.Sqrt(-2*logP - math.Log(-4*math.Pi*logP))
	for range 3 {
		// Φ(−z) = φ(z)/hazard, by Laplace's continued fraction.
		hazard := z
		for k := 24.0; k > 0; k-- {
			hazard = z + k/hazard
		}
		z -= (z*z/2 + logP + math.Log(sqrt2Pi*hazard)) / hazard
	}
	return -z
}
