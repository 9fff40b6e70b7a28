package summary

import (
	"math"
	"math/bits"
	"slices"

	"gonum.org/v1/gonum/dsp/fourier"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"
)

// directLags is the lag from which one FFT is cheaper than further dot products.
const directLags = 256

// centred is a set of chains of equal length, each less its own mean.
type centred struct {
	values  []float64
	length  int
	within  float64   // W, the mean of the chains' variances
	total   float64   // var⁺ = W(n − 1)/n + the variance of the chains' means
	lagSums []float64 // Σ x(t)x(t + lag) for every lag, once a long one is wanted
}

// centre takes over values, which holds chains of the given length end to end.
func centre(values []float64, length int) *centred {
	means := make([]float64, 0, len(values)/length)
	for chain := range slices.Chunk(values, length) {
		mean := stat.Mean(chain, nil)
		floats.AddConst(-mean, chain)
		means = append(means, mean)
	}
	squares := floats.Dot(values, values)
	return &centred{
		values: values,
		length: length,
		within: squares / float64(len(values)-len(means)),
		total:  squares/float64(len(values)) + stat.Variance(means, nil),
	}
}

func (c *centred) rHat() float64 {
	if c.total == 0 {
		return 1
	}
	return math.Sqrt(c.total / c.within)
}

// ess sums the autocorrelations by Geyer's initial monotone sequence of pairs.
func (c *centred) ess() float64 {
	n := float64(len(c.values))
	if c.total == 0 {
		return n
	}
	even, odd := 1.0, c.correlation(1)
	sum, pair := 0.0, math.Inf(1)
	for lag := 2; lag < c.length-2 && even+odd > 0; lag += 2 {
		pair = min(pair, even+odd)
		sum += pair
		even, odd = c.correlation(lag), c.correlation(lag+1)
	}
	if even+odd < 0 {
		even = max(even, 0)
	}
	return n / max(2*sum-1+even, 1/math.Log10(n))
}

func (c *centred) correlation(lag int) float64 {
	return 1 - (c.within-c.lagSum(lag)/float64(len(c.values)))/c.total
}

func (c *centred) lagSum(lag int) float64 {
	if lag >= directLags {
		if c.lagSums == nil {
			c.lagSums = c.allLagSums()
		}
		return c.lagSums[lag]
	}
	sum := 0.0
	for chain := range slices.Chunk(c.values, c.length) {
		sum += floats.Dot(chain[lag:], chain[:c.length-lag])
	}
	return sum
}

// allLagSums inverts the summed power spectra of the zero-padded chains.
func (c *centred) allLagSums() []float64 {
	size := 2 << bits.Len(uint(c.length-1))
	fft := fourier.NewFFT(size)
	padded := make([]float64, size)
	spectrum, power := make([]complex128, size/2+1), make([]complex128, size/2+1)
	for chain := range slices.Chunk(c.values, c.length) {
		copy(padded, chain)
		for i, s := range fft.Coefficients(spectrum, padded) {
			power[i] += complex((real(s)*real(s)+imag(s)*imag(s))/float64(size), 0)
		}
	}
	return fft.Sequence(padded, power)
}
