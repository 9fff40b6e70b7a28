package special

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// Gamma is the family of log X, for X of a gamma law with rate 1. Its shape is that of X.
var Gamma = (&Family{
	density: func(t float64, s []float64) float64 { return gammaDensity(t, s[0]) },
	densityNode: func(t *ir.Node, s []*ir.Node) *ir.Node {
		return s[0].Mul(t).Sub(t.Exp()).Sub(LogGamma(s[0]))
	},
	tail:  gammaTail,
	guess: gammaGuess,
}).withOps("gamma", 1)

// Beta is the family of log(X/(1 − X)), for X of a beta law. Its two shapes are those of X.
var Beta = (&Family{
	density: betaDensity,
	densityNode: func(t *ir.Node, s []*ir.Node) *ir.Node {
		return s[0].Mul(t.Neg().Softplus()).Add(s[1].Mul(t.Softplus())).Add(LogBeta(s[0], s[1])).Neg()
	},
	tail:  betaTail,
	guess: betaGuess,
}).withOps("beta", 2)

// gammaDensity returns a·t − eᵗ − log Γ(a). For a large shape it cancels the large terms by hand.
func gammaDensity(t, a float64) float64 {
	if a < shift {
		normaliser, _ := math.Lgamma(a)
		return a*t - math.Exp(t) - normaliser
	}
	series, logA := 0.0, math.Log(a)
	for m := len(stirling) - 1; m >= 0; m-- {
		series = series/(a*a) + stirling[m]
	}
	return logA/2 - LogSqrt2Pi - series/a - a*(math.Expm1(t-logA)-(t-logA))
}

// betaDensity writes the density as that of two gamma variables, given that they add up to a + b.
func betaDensity(t float64, shapes []float64) float64 {
	a, b := shapes[0], shapes[1]
	total := math.Log(a + b)
	return gammaDensity(total-softplus(-t), a) + gammaDensity(total-softplus(t), b) - gammaDensity(total, a+b)
}

// maxTerms lets the fractions converge for shapes up to about 10¹⁵.
const maxTerms = 1 << 21

// lentz evaluates a continued fraction b₀ + a₁/(b₁ + a₂/(b₂ + …)) from the top down.
type lentz struct{ value, c, d float64 }

// extend takes in one more level, and reports whether the value is still moving.
func (l *lentz) extend(a, b float64) bool {
	const tiny = 1e-300 // keeps a denominator from being exactly 0
	l.c, l.d = b+a/l.c+tiny, 1/(b+a*l.d+tiny)
	l.value *= l.c * l.d
	return math.Abs(l.c*l.d-1) > 4e-16
}

// lowerFraction returns the density divided by the lower tail, by formula 8.17.22 of the NIST Digital
// Library of Mathematical Functions, with b·x given as one number. At x = 0 it is that of the gamma law.
func lowerFraction(a, x, bx float64) float64 {
	l := lentz{value: 1, c: 1}
	for m := 0.0; m < maxTerms; m++ {
		n := a + 2*m
		odd := l.extend(-(a+m)/n*((a+m)*x+bx)/(n+1), 1)
		even := l.extend((m+1)/(n+1)*(bx-(m+1)*x)/(n+2), 1)
		if !odd && !even {
			return a * l.value
		}
	}
	return math.NaN()
}

func gammaTail(t, logDensity float64, shapes []float64) (logP float64, upper bool) {
	a, x := shapes[0], math.Exp(t)
	if x < a+1 {
		return logDensity - math.Log(lowerFraction(a, 0, x)), false
	}
	// Legendre's fraction for the upper tail.
	l := lentz{value: x + 1 - a, c: x + 1 - a}
	for m := 1.0; m < maxTerms; m++ {
		if !l.extend(m*(a-m), x+2*m+1-a) {
			return logDensity - math.Log(l.value), true
		}
	}
	return math.NaN(), true
}

func betaTail(t, logDensity float64, shapes []float64) (logP float64, upper bool) {
	a, b, ratio := shapes[0], shapes[1], math.Exp(-t)
	if upper = ratio*(a+1) < b+1; upper {
		a, b, ratio = b, a, 1/ratio
	}
	x := 1 / (1 + ratio)
	return logDensity - math.Log(lowerFraction(a, x, b*x)), upper
}

// gammaGuess is the cube-root approximation of Wilson and Hilferty. Where that nears 0 it takes the
// leading term of the lower tail, xᵃ/Γ(a + 1).
func gammaGuess(z float64, shapes []float64) float64 {
	a := shapes[0]
	if root := 1 - 1/(9*a) + z/(3*math.Sqrt(a)); root > 0.4 {
		return math.Log(a * root * root * root)
	}
	normaliser, _ := math.Lgamma(a + 1)
	return (math.Log(max(math.Erfc(-z/math.Sqrt2)/2, 1e-300)) + normaliser) / a
}

// betaGuess is a normal law at the mode.
func betaGuess(z float64, shapes []float64) float64 {
	a, b := shapes[0], shapes[1]
	return math.Log(a/b) + z*math.Sqrt(1/a+1/b)
}
