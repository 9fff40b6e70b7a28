// Package summary reduces posterior draws to estimates, intervals, bands and
// convergence diagnostics.
//
// The diagnostics follow Vehtari, Gelman, Simpson, Carpenter and Bürkner,
// "Rank-normalization, folding, and localization: an improved R̂ for assessing
// convergence of MCMC". No function changes the draws that it is given.
package summary

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat"
)

// Scalar describes the draws of one quantity.
type Scalar struct {
	Mean, SD             float64
	Lower, Median, Upper float64 // the equal-tailed interval and its middle
	MCSE                 float64 // Monte Carlo standard error of Mean
	ESSBulk, ESSTail     float64
	RHat                 float64
}

// Describe summarises chains of draws, with an interval of probability level.
// Stratified says that each chain is an independently randomised stratified
// sample, whose error shows only in the spread of the chains' means.
//
// Constant draws have no error and an R̂ of 1. A NaN among the draws makes every
// figure NaN; an infinity leaves those that rest on ranks. Chains of fewer than
// four draws have NaN diagnostics.
func Describe(chains [][]float64, level float64, stratified bool) Scalar {
	nan := math.NaN()
	s := Scalar{nan, nan, nan, nan, nan, nan, nan, nan, nan}
	p, ok := pool(chains)
	if !ok {
		return s
	}
	s.Lower, s.Median, s.Upper = p.quantile((1-level)/2), p.quantile(0.5), p.quantile((1+level)/2)
	if p.constant() {
		n := float64(len(p.values))
		s.Mean, s.SD, s.MCSE, s.ESSBulk, s.ESSTail, s.RHat = s.Median, 0, 0, n, n, 1
		return s
	}
	s.Mean, s.SD = stat.MeanStdDev(p.values, nil)
	if p.half < 2 {
		return s
	}
	s.ESSBulk, s.RHat = p.mixing()
	s.ESSTail = min(p.quantileESS(0.05), p.quantileESS(0.95))
	if stratified && len(chains) > 1 {
		s.MCSE = errorOfChainMeans(chains)
	} else {
		s.MCSE = s.SD / math.Sqrt(centre(slices.Clone(p.split()), p.half).ess())
	}
	return s
}

// Mixing returns the bulk effective sample size and the R̂ of Describe, for less
// work, except that both are NaN for chains that never move.
func Mixing(chains [][]float64) (essBulk, rHat float64) {
	p, ok := pool(chains)
	if !ok || p.half < 2 || p.constant() {
		return math.NaN(), math.NaN()
	}
	return p.mixing()
}

func errorOfChainMeans(chains [][]float64) float64 {
	means := make([]float64, len(chains))
	for i, chain := range chains {
		means[i] = stat.Mean(chain, nil)
	}
	return stat.StdErr(stat.StdDev(means, nil), float64(len(means)))
}
