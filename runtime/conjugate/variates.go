package conjugate

import (
	"math"
	"math/rand/v2"

	"gonum.org/v1/gonum/stat/distuv"
)

// source draws the variates that measures are made of.
type source struct {
	*rand.Rand
	stream rand.Source
}

// negligibleLog is minus the logarithm of a mass that counts as none.
const negligibleLog = 60

// gamma returns a Gamma(shape, 1) variate. A shape below 1 goes by Gamma(a) = Gamma(a + 1)·exp(−E/a).
func (r source) gamma(shape float64) float64 {
	switch {
	case shape == 1:
		return r.ExpFloat64()
	case shape > 1:
		return distuv.Gamma{Alpha: shape, Beta: 1, Src: r.stream}.Rand()
	}
	e := r.ExpFloat64()
	if e >= negligibleLog*shape {
		return 0
	}
	return r.gamma(shape+1) * math.Exp(-e/shape)
}

// logGamma returns the logarithm of a Gamma(shape, 1) variate, which does not underflow.
func (r source) logGamma(shape float64) float64 {
	return math.Log(r.gamma(shape+1)) - r.ExpFloat64()/shape
}

// maxSpacings is the most exponentials that are quicker than two gammas.
const maxSpacings = 12

// logBetaComplement returns log(1 − s), for s ~ Beta(a, b).
func (r source) logBetaComplement(a, b float64) (sum float64) {
	if a <= maxSpacings && a == math.Floor(a) {
		for i := range int(a) {
			sum -= r.ExpFloat64() / (b + float64(i))
		}
		return sum
	}
	odds := r.logGamma(a) - r.logGamma(b)
	return -max(odds, 0) - math.Log1p(math.Exp(-math.Abs(odds)))
}

// temperedStable returns a variate with E exp(−λX) = exp(−τ((1 + λ)^σ − 1)).
//
// Up to τ = 1 it is exact: a stable variate (Kanter, "Stable densities under change of scale and total
// variation inequalities") is kept with probability exp(−X). Beyond that, where rejection is slow, it is
// the shifted gamma variate with the same first three cumulants.
func (r source) temperedStable(sigma, tau float64) float64 {
	if tau > 1 {
		scale := 1 - sigma/2
		return sigma*tau*sigma/(2-sigma) + scale*r.gamma(sigma*tau*(1-sigma)/(scale*scale))
	}
	for tau > 0 {
		angle := math.Pi * (1 - r.Float64())
		ratio := math.Sin((1-sigma)*angle) / r.ExpFloat64()
		x := math.Sin(sigma*angle) / ratio * math.Exp(math.Log(tau*ratio/math.Sin(angle))/sigma)
		if x < r.ExpFloat64() {
			return x
		}
	}
	return 0
}
