package sampler

import (
	"cmp"
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

// Maximize climbs from start to a maximum of d within lower ≤ x ≤ upper, to about
// 10⁻⁶ standard deviations. Bounds may be infinite, or nil. A maximum on a bound
// is returned exactly on it, or just inside if the density fails there. The
// covariance is a hint of the scale, and may be nil. The error is ErrNoSupport
// if the density is not finite at the start.
func Maximize(ctx context.Context, d Density, start, lower, upper []float64, covariance *mat.SymDense) (x []float64, value float64, err error) {
	const tolerance = 1e-13 // ½(distance/sd)²
	n := len(start)
	if lower == nil {
		lower = filled(n, negInf)
	}
	if upper == nil {
		upper = filled(n, -negInf)
	}
	scale := filled(n, 1)
	if covariance != nil {
		scale = standardDeviations(covariance)
	}
	x, inLower, inUpper := make([]float64, n), make([]float64, n), make([]float64, n)
	for i := range x {
		if covariance == nil && start[i] != 0 {
			scale[i] = math.Abs(start[i])
		}
		margin := 1e-9 * min(scale[i], upper[i]-lower[i])
		inLower[i] = max(lower[i]+margin, math.Nextafter(lower[i], upper[i]))
		inUpper[i] = min(upper[i]-margin, math.Nextafter(upper[i], lower[i]))
		x[i] = clamp(start[i], inLower[i], inUpper[i])
	}
	c := newClimber(newEvaluator(ctx, d), x, scale)
	c.lower, c.upper = inLower, inUpper
	if c.value == negInf {
		return nil, negInf, cmp.Or(c.err, ErrNoSupport)
	}
	if n == 0 {
		return x, c.value, nil
	}
	if covariance != nil {
		c.metric = factorise(covariance)
	}
	for range n + 1 {
		c.climb(1e-6, c.after(200+20*n))
		c.polish(tolerance, false)
		if !c.leaveBound(scale) {
			break
		}
	}
	c.snap(lower, upper)
	return slices.Clone(c.x), c.value, c.err
}

// leaveBound tries a step inward from each bound reached. The gradient may
// vanish on a bound, as at a standard deviation of zero, with the maximum inside.
func (c *climber) leaveBound(scale []float64) bool {
	axis := make([]float64, len(c.x))
	for i := range c.x {
		if c.blocked(i, 0) {
			clear(axis)
			if axis[i] = scale[i]; c.escape(axis) {
				return true
			}
		}
	}
	return false
}

// snap moves coordinates that are all but on a true bound onto it, where the density allows.
func (c *climber) snap(lower, upper []float64) {
	for i, x := range c.x {
		bound := lower[i]
		if upper[i]-x < x-bound {
			bound = upper[i]
		}
		if !c.blocked(i, 0) && math.Abs(x-bound) > 1e-5*c.scale[i] {
			continue
		}
		c.x[i] = bound
		if value := c.at(c.x, nil); value >= c.value-1e-13*(1+math.Abs(c.value)) {
			c.value = value
		} else {
			c.x[i] = x
		}
	}
}
