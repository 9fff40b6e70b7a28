package sampler

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
)

const (
	differenceStep = 0.01  // in conditional standard deviations
	flatCurvature  = 1e-10 // the least eigenvalue believed of a Hessian with a unit diagonal
)

// polish alternates between measuring the curvature and climbing with it, until
// the point stays where the curvature was measured. It leaves that in c.metric.
// With widths set, directions in which the curvature misleads get the width seen in the density.
// It reports whether the point came to rest.
func (c *climber) polish(tolerance float64, widths bool) bool {
	// In many dimensions a measurement is costly, and a given gain is a smaller move in each.
	still := 2e-3 * max(1, float64(len(c.x)*len(c.x))/100)
	for range 30 {
		before := c.value
		c.holdAtBounds()
		escaped := c.measure(widths)
		c.history = c.history[:0]
		c.climb(tolerance, c.after(100+2*len(c.x)))
		if c.err != nil || !escaped && c.value-before < still {
			return true
		}
	}
	return false
}

// measure sets c.metric to the inverse curvature. At a saddle it also moves to higher ground, and reports so.
func (c *climber) measure(widths bool) (escaped bool) {
	n := len(c.x)
	if n > denseLimit {
		for i := range n {
			c.curvatureColumn(c.work, i)
		}
		c.metric = diagonalFactor(c.scale)
		return false
	}
	values, axes := eigen(c.scaledCurvature())
	axis := make([]float64, n)
	for k, value := range values {
		floats.Mul(mat.Col(axis, k, axes), c.scale)
		c.zeroHeld(axis)
		if value < -1e-6 && !escaped {
			escaped = c.escape(axis)
		}
		sd := 1 / math.Sqrt(max(math.Abs(value), flatCurvature))
		if widths {
			sd = c.width(axis, sd)
		}
		for i, scale := range c.scale {
			axes.Set(i, k, axes.At(i, k)*scale*sd)
		}
	}
	c.metric = factorise(outer(axes))
	return escaped
}

// scaledCurvature returns minus the Hessian in units of c.scale, with the identity for held coordinates.
func (c *climber) scaledCurvature() *mat.SymDense {
	n := len(c.x)
	columns := mat.NewDense(n, n, nil)
	for i, held := range c.held {
		if !held {
			c.curvatureColumn(columns.RawRowView(i), i)
		}
	}
	h := mat.NewSymDense(n, nil)
	for i := range n {
		if c.held[i] {
			h.SetSym(i, i, 1)
			continue
		}
		for j := i; j < n; j++ {
			if !c.held[j] {
				h.SetSym(i, j, (columns.At(i, j)+columns.At(j, i))/2*c.scale[i]*c.scale[j])
			}
		}
	}
	return h
}

// curvatureColumn sets dst = −∂grad/∂xᵢ by differences, central where the domain
// allows, and corrects c.scale[i] until the step agrees with the curvature found.
func (c *climber) curvatureColumn(dst []float64, i int) {
	for range 8 {
		step := max(differenceStep*c.scale[i], 1e-13*math.Abs(c.x[i]))
		ahead, behind := c.neighbour(&c.trial, i, step), c.neighbour(&c.best, i, -step)
		span := ahead.x[i] - behind.x[i]
		if span == 0 {
			clear(dst)
			c.scale[i] /= 30
			continue
		}
		floats.Scale(1/span, floats.SubTo(dst, behind.grad, ahead.grad))
		ratio := 1 / (math.Sqrt(math.Abs(dst[i])) * c.scale[i])
		if !finite(ratio) || ratio == 0 {
			return
		}
		if 0.2 < ratio && ratio < 30 {
			c.scale[i] *= ratio
			return
		}
		c.scale[i] *= clamp(math.Sqrt(ratio), 1e-3, 30)
	}
}

// neighbour evaluates p one step along coordinate i. Outside the domain it returns the current point.
func (c *climber) neighbour(p *point, i int, step float64) *point {
	copy(p.x, c.x)
	p.x[i] = clamp(c.x[i]+step, c.lower[i], c.upper[i])
	if p.value = c.at(p.x, p.grad); p.value == negInf {
		return &c.point
	}
	return p
}

// along returns the log density at a distance along an axis, kept within the box, and leaves that place in c.trial.x.
func (c *climber) along(axis []float64, distance float64) float64 {
	for i, a := range axis {
		c.trial.x[i] = clamp(c.x[i]+distance*a, c.lower[i], c.upper[i])
	}
	return c.at(c.trial.x, nil)
}

// escape looks both ways along an axis for higher ground that the gradient does not show, and moves there.
func (c *climber) escape(axis []float64) bool {
	for _, distance := range []float64{0.3, -0.3, 0.01, -0.01} {
		if c.along(axis, distance) > c.value+1e-12*(1+math.Abs(c.value)) {
			if c.trial.value = c.at(c.trial.x, c.trial.grad); c.trial.value > c.value {
				c.point, c.trial = c.trial, c.point
				return true
			}
		}
	}
	return false
}

// width returns sd if the density falls roughly as a normal's would along the
// axis, by ½ on its gentler side. Otherwise it returns the distance at which it does.
func (c *climber) width(axis []float64, sd float64) float64 {
	short, long := 0.0, math.Inf(1)
	least, most := 0.05, 8.0 // the curvature has the benefit of the doubt
	for range 24 {
		switch fall := c.value - max(c.along(axis, sd), c.along(axis, -sd)); {
		case fall > most:
			long = sd
		case fall < least:
			short = sd
		default:
			return sd
		}
		least, most = 0.2, 1.5
		switch {
		case long < 1.5*short:
			return short
		case short == 0:
			sd /= 4
		case math.IsInf(long, 1):
			sd *= 2
		default:
			sd = math.Sqrt(short * long)
		}
	}
	return sd
}
