// Package fields holds the Gaussian and lognormal random fields, the fractional processes, and the
// filters and summaries that go with them.
//
// Each law is a smooth map of standard normals whose size is fixed before the parameters are known.
// A line or a set of points uses a factor of its covariance matrix, circles use their spectrum, and
// other grids use the sum of a short-range part on a torus and a long-range part of low rank.
package fields

import "github.com/hbm-lang/hbm/ir"

// The headings of the reference.
const (
	laws      = "Random functions"
	operators = "Linear operators"
	summaries = "Summaries"
)

// placeType leaves out single numbers, so that they go to the parameters after it.
var placeType = &ir.Type{Name: "an axis, an input for each row or a list of points", Accepts: func(v ir.Value) bool {
	x, ok := v.(ir.Numeric)
	return ok && len(x.Node().Shape) > 0
}}

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	places := ir.Param{Name: "axes", Type: placeType, Variadic: true}
	circles := ir.Param{Name: "axes", Type: ir.AxisType, Variadic: true}
	time, sd := ir.Param{Name: "t", Type: ir.AxisType}, ir.Param{Name: "sd", Default: "1"}
	spectrum := ir.Param{Name: "spectrum", Type: ir.FuncType}
	return []*ir.Function{
		{
			Name: "matern", Group: laws, Build: buildMatern,
			Params: []ir.Param{places, {Name: "smoothness"}, {Name: "length"}, sd},
			Doc: "A stationary Gaussian field with the Matérn covariance, for any smoothness from 0.01 to 100. " +
				"At smoothness 1.5 the covariance is sd²(1 + √3 r/length) exp(−√3 r/length). " +
				"It takes one to three axes, or coordinates of points: inputs for each row, or lists.",
			Example: `param range ~ uniform(0.05, 0.6)
axis x = interval(0, 1, points = 17)
axis y = interval(0, 1, points = 17)
unit {
  latent g ~ matern(x, y, smoothness = 1.5, length = range, sd = 1)
  observe v ~ normal(g[x = [0.25, 0.5], y = [0.5, 0.5]], 0.1)
}
data simulate(units = 100) at range = 0.2
`,
		},
		{
			Name: "squared_exponential", Group: laws, Build: buildSquaredExponential,
			Params: []ir.Param{places, {Name: "length"}, sd},
			Doc: "A stationary Gaussian field with covariance sd² exp(−r²/(2 length²)). " +
				"It takes one to three axes, or coordinates of points: inputs for each row, or lists.",
			Example: `param range ~ uniform(0.1, 1)
unit {
  latent f ~ squared_exponential([0, 0.2, 0.5, 1], length = range, sd = 1)
  observe y ~ normal(f, 0.1)
}
data simulate(units = 100) at range = 0.4
`,
		},
		{
			Name: "fractional_brownian", Group: laws, Build: buildFractionalBrownian,
			Params: []ir.Param{time, {Name: "hurst"}},
			Doc:    "Fractional Brownian motion: 0 at the start of t, with increments of variance lag^(2 hurst), for hurst between 0 and 1.",
			Example: `param hurst ~ uniform(0.1, 0.9)
axis t = interval(0, 1, points = 21)
unit {
  latent f ~ fractional_brownian(t, hurst)
  observe y ~ normal(f[t = [0.1, 0.5, 1]], 0.05)
}
data simulate(units = 100) at hurst = 0.7
`,
		},
		{
			Name: "riemann_liouville", Group: laws, Build: buildRiemannLiouville,
			Params: []ir.Param{time, {Name: "alpha"}, {Name: "polynomial_sd", Default: "0"}},
			Doc: "The process ∫₀ᵗ (t − s)^(alpha − ½) dB(s) + polynomial_sd Σ Zₖ tᵏ, for k = 0…⌈alpha⌉, " +
				"with time measured from the start of t. Its paths have almost alpha derivatives, for alpha from 0.02 to 10.",
			Example: `param alpha ~ uniform(0.5, 2)
axis t = interval(0, 1, points = 21)
unit {
  latent f ~ riemann_liouville(t, alpha)
  observe y ~ normal(f[t = [0.5, 1]], 0.05)
}
data simulate(units = 100) at alpha = 1.2
`,
		},
		{
			Name: "gaussian_field", Group: laws, Build: buildGaussianField,
			Params: []ir.Param{circles, spectrum},
			Doc: "A stationary Gaussian field on circles. The spectrum is a function P of the angular wavenumber |k|, " +
				"and the variance is the sum of P(k)/volume over the nonzero modes.",
			Example: spectrumExample("gaussian_field(x, y, spectrum = power)"),
		},
		{
			Name: "lognormal_field", Group: laws, Build: buildLognormalField,
			Params: []ir.Param{circles, spectrum, {Name: "shift"}},
			Doc: "A shifted lognormal field on circles, with mean 0 and values above −shift. " +
				"The spectrum is that of the field itself, not of its logarithm, in the convention of gaussian_field.",
			Example: spectrumExample("lognormal_field(x, y, spectrum = power, shift = 2)"),
		},
		{
			Name: "band_powers", Group: summaries, Build: buildBandPowers,
			Params: []ir.Param{{Name: "u"}, {Name: "edges"}},
			Doc: "The mean periodogram of a field over the nonzero modes with edges[i] ≤ |k| < edges[i + 1]. " +
				"It estimates the spectrum of gaussian_field without bias.",
			Example: spectrumExample("gaussian_field(x, y, spectrum = power)"),
		},
		{
			Name: "autocovariance", Group: summaries, Build: buildAutocovariance,
			Params: []ir.Param{{Name: "u"}, {Name: "lags"}},
			Doc: "The sum of products of u, less its mean, with itself at each lag, divided by the whole length. " +
				"Lags count the entries of a list or the rows of a unit, and are distances along the axes of a field.",
			Example: `param range ~ uniform(0.1, 1)
axis t = interval(0, 10, points = 51)
unit {
  latent f ~ matern(t, smoothness = 0.5, length = range)
  observe c = autocovariance(f, lags = [0, 0.2, 0.6])
}
data simulate(units = 50) at range = 0.4
`,
		},
		{
			Name: "smooth", Group: operators, Build: buildSmooth,
			Params: []ir.Param{{Name: "u"}, {Name: "axes", Type: ir.AxisType, Variadic: true, Optional: true}, {Name: "width"}},
			Doc: "The convolution of u with a normal density of standard deviation width, along the given axes or all of them. " +
				"The ends of an interval act as mirrors, so that constants and integrals are kept.",
			Example: `param width ~ uniform(0.02, 0.3)
axis x = interval(0, 1, points = 41)
unit {
  let blurred = smooth(abs(x - 0.5), x, width = width)
  observe y ~ normal(blurred[x = 0.5], 0.02)
}
data simulate(units = 20) at width = 0.1
`,
		},
	}
}

func spectrumExample(law string) string {
	return `param amplitude ~ uniform(0.1, 4)
axis x = circle(2 * pi, points = 16)
axis y = circle(2 * pi, points = 16)
fn power(k) = amplitude / (1 + k^2)
unit {
  latent g ~ ` + law + `
  observe bands = band_powers(g, edges = [0.5, 2.5, 4.5, 8])
}
data simulate(units = 10) at amplitude = 1
`
}
