package fields

import (
	"math"
	"slices"
	"sort"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/fields/hartley"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

// box is a grid that is taken as periodic, with its modes.
type box struct {
	*hartley.Basis
	volume     *ir.Node
	wavenumber *ir.Node // |k| of each mode
	frequency  *ir.Node // |k|² in radians a cell, which is constant
}

func newBox(axes grid) box {
	g, periods := axes.graph(), make([]int, len(axes))
	for i, axis := range axes {
		periods[i] = axis.Dim.Len
	}
	b := box{Basis: hartley.NewBasis(axes.dims(), periods...), volume: g.Number(float64(axes.dims().Size()))}
	for i, axis := range axes {
		omega := b.Frequency(g, i)
		b.volume = b.volume.Mul(axis.Step())
		b.wavenumber = ir.Accumulate(b.wavenumber, omega.Div(axis.Step()).Square())
		b.frequency = ir.Accumulate(b.frequency, omega.Square())
	}
	b.wavenumber, b.frequency = b.Flatten(b.wavenumber).Sqrt(), b.Flatten(b.frequency)
	return b
}

// modeVariances returns the box of a call's circles, and P(k)/volume for each of its modes.
func modeVariances(c *ir.Call) (box, *ir.Node) {
	axes := gridOf(c.Axes("axes"))
	for _, axis := range axes {
		if !axis.Periodic {
			ir.Failf("a spectrum needs circles, and %s is an interval; use circle(length, points = n), or matern", axis.Dim.Name)
		}
	}
	b := newBox(axes)
	// The spectrum is never asked for its value at 0, where it may be infinite.
	nonzero := b.frequency.Positive()
	power := c.Func("spectrum").Numbers(ir.Select(nonzero, b.wavenumber, b.wavenumber.Pick(b.Modes, 1)))
	if power.Shape.Meets(b.Points) {
		ir.Failf("the spectrum must be the same at all points")
	}
	return b, guard.NonNegative(power, "the spectrum").Div(b.volume)
}

// generator returns that of the nonzero modes, with the given variances.
func (b box) generator(variances *ir.Node) generator {
	nonzero, merit := b.frequency.Positive(), b.frequency.Plus(1).Reciprocal()
	if b.wavenumber.IsConstant() {
		merit = b.wavenumber.Add(nonzero.Not()).Reciprocal()
	}
	if variances.IsConstant() && slices.Equal(variances.Shape, merit.Shape) {
		merit = variances
	}
	return spectral(b.Basis, variances.Sqrt().Mul(nonzero), merit.Mul(nonzero))
}

// copies returns zeros over the dimensions along which the spectrum varies from field to field.
func (b box) copies(variances *ir.Node) *ir.Node {
	return variances.Graph.Zeros(variances.Shape.Without(b.Modes)...)
}

func buildGaussianField(c *ir.Call) ir.Value {
	b, variances := modeVariances(c)
	return b.generator(variances).law(c.Graph, "gaussian_field", b.Points, b.copies(variances))
}

// buildLognormalField makes shift·(exp(g − var g/2) − 1), whose covariance is shift²·(exp(cov g) − 1).
func buildLognormalField(c *ir.Call) ir.Value {
	b, variances := modeVariances(c)
	shift := guard.Positive(uniform(c, "shift", b.Points), "shift")
	ir.Joined(shift, variances)
	gaussian := b.logVariances(variances.Mul(b.frequency.Positive()).Div(shift.Square()))
	half := gaussian.Sum(b.Modes).Times(0.5)
	return b.generator(gaussian).then(func(g *ir.Node) *ir.Node { return g.Sub(half).Expm1().Mul(shift) }).
		law(c.Graph, "lognormal_field", b.Points, b.copies(variances), shift)
}

// logVariances returns the variances of the modes of g, given those of exp(g)/E exp(g).
//
// The mean of such a field over the box cannot be constant, so its variance is free. It is set to the
// least that is possible, at which g has no zero mode: Σ log(1 + ξ + offset) = 0 over all lags.
func (b box) logVariances(variances *ir.Node) *ir.Node {
	const newtonSteps, tolerance = 5, 0.01
	const message = "no lognormal field has this spectrum and shift; raise shift, or give the spectrum a slower fall at high k"
	g, xi := variances.Graph, b.Synthesize(variances)
	xi = xi.Require(g.Number(-1).Less(xi), message)
	for range newtonSteps {
		xi = xi.Sub(xi.Log1p().Sum(b.Points...).Div(xi.Plus(1).Reciprocal().Sum(b.Points...)))
	}
	exact := b.Analyze(xi.Log1p()).Times(1 / float64(b.Modes.Len))
	kept := exact.Max(g.Number(0)).Mul(b.frequency.Positive())
	lost := exact.Sub(kept).Abs().Sum(b.Modes)
	return kept.Require(lost.LessEqual(kept.Sum(b.Modes).Times(tolerance)).Hold(), message)
}

func buildBandPowers(c *ir.Call) ir.Value {
	u := c.Node("u")
	if len(u.Axes()) == 0 {
		ir.Failf("u must be a field, not %v", u.Shape)
	}
	b := newBox(gridOf(u.Axes()))
	if !b.wavenumber.IsConstant() {
		ir.Failf("band_powers needs axes whose ends are constants")
	}
	edges := c.Node("edges")
	if len(edges.Shape) != 1 || edges.Shape[0].Kind != ir.Listed || edges.Shape[0].Len < 2 || !edges.IsConstant() {
		ir.Failf("edges must be a constant list of at least 2 wavenumbers")
	}
	bands, size := ir.List(edges.Shape[0].Len-1), float64(b.Modes.Len)
	average := linear.NewSparse("band average", b.Modes, bands, bandWeights(b.wavenumber.Fold(), edges.Fold()))
	return average.Of(b.Analyze(u.Deepened(1)).Square()).Mul(b.volume.Times(1 / (size * size)))
}

// bandWeights returns the matrix that averages the nonzero modes in each half-open band.
func bandWeights(wavenumbers, edges []float64) []linear.Entry {
	for i := range len(edges) - 1 {
		if !(edges[i] < edges[i+1]) {
			ir.Failf("edges must increase, and %g is followed by %g", edges[i], edges[i+1])
		}
	}
	const rounding = 1e-12 // a mode on an edge belongs to the band above it
	var entries []linear.Entry
	counts := make([]float64, len(edges)-1)
	for mode, k := range wavenumbers {
		if band := sort.SearchFloat64s(edges, k*(1+rounding)) - 1; k > 0 && band >= 0 && band < len(counts) {
			entries = append(entries, linear.Entry{Row: band, Col: mode})
			counts[band]++
		}
	}
	if band := slices.Index(counts, 0); band >= 0 {
		least := math.Inf(1)
		for _, k := range wavenumbers[1:] {
			least = min(least, k)
		}
		ir.Failf("no mode lies in the band from %g to %g; widen it (the grid's wavenumbers run from %.4g to %.4g)",
			edges[band], edges[band+1], least, slices.Max(wavenumbers))
	}
	for i := range entries {
		entries[i].Weight = 1 / counts[entries[i].Row]
	}
	return entries
}
