package sampler

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// chart maps coordinates z, in which one mode is close to a standard normal, to
// the target's: y = mean + Lz, and then xᵢ = bendᵢ(yᵢ).
type chart struct {
	mode    int // its index among the modes given
	logMass float64
	mean    []float64
	factor  *factor
	logDet  float64
	bends   []bend  // nil for none
	spread  float64 // the root mean square of z under the target
	step    float64 // of the leapfrog integrator
}

// bend is a smooth increasing map that skews one coordinate and is linear in both tails:
// with u = (y − centre)/scale, x = y + skew·scale·(√(u² + 4) − 2), for |skew| < 1.
type bend struct{ centre, scale, skew float64 }

// apply returns x, dx/dy and d log(dx/dy)/dy.
func (b bend) apply(y float64) (x, slope, logSlopeRate float64) {
	u := (y - b.centre) / b.scale
	root := math.Sqrt(u*u + 4)
	slope = 1 + b.skew*u/root
	return y + b.skew*b.scale*(root-2), slope, 4 * b.skew / (root * root * root * b.scale * slope)
}

func (b bend) invert(x float64) float64 {
	v, rest := (x-b.centre)/b.scale+2*b.skew, 1-b.skew*b.skew
	return b.centre + b.scale*(v-b.skew*math.Sqrt(v*v+4*rest))/rest
}

// place sets x from z, and returns log |dx/dz|. It leaves the bends' derivatives in slopes and rates.
func (c *chart) place(x, z, slopes, rates []float64) float64 {
	c.factor.mul(x, z)
	floats.Add(x, c.mean)
	if c.bends == nil {
		return c.logDet
	}
	for i, b := range c.bends {
		x[i], slopes[i], rates[i] = b.apply(x[i])
	}
	return c.logDet + math.Log(floats.Prod(slopes))
}

// locate sets z from x, and returns log |dx/dz|.
func (c *chart) locate(z, x []float64) float64 {
	copy(z, x)
	stretch := 1.0
	for i, b := range c.bends {
		z[i] = b.invert(x[i])
		_, slope, _ := b.apply(z[i])
		stretch *= slope
	}
	floats.Sub(z, c.mean)
	c.factor.solve(z)
	return c.logDet + math.Log(stretch)
}

// freedom is the degrees of freedom of the Student t that stands for the mode.
func (c *chart) freedom() float64 { return 8 + float64(len(c.mean)) }

// logStudent is the log density of that t at z, up to a constant shared by all charts.
func (c *chart) logStudent(z []float64) float64 {
	nu, n := c.freedom(), float64(len(z))
	return -n*math.Log(c.spread) - (nu+n)/2*math.Log1p(floats.Dot(z, z)/(nu*c.spread*c.spread))
}

// atlas is a chart for each mode that may hold mass, the heaviest first.
type atlas []*chart

// newAtlas takes the Laplace approximation of each mode whose mass is within e^depth of the greatest.
func newAtlas(modes []Mode, depth float64) atlas {
	heaviest := slices.MaxFunc(modes, func(a, b Mode) int { return cmp.Compare(a.LogMass, b.LogMass) }).LogMass
	var a atlas
	for i, m := range modes {
		if m.LogMass < heaviest-depth {
			continue
		}
		l := factorise(m.Covariance)
		a = append(a, &chart{mode: i, logMass: m.LogMass - heaviest, mean: m.X, factor: l, logDet: l.logDet(), spread: 1})
	}
	slices.SortStableFunc(a, func(p, q *chart) int { return cmp.Compare(q.logMass, p.logMass) })
	return a
}

// logMixture returns the log density at x of the mixture of the charts' Student ts, and
// fills shares with the log of each one's part in it. The shares divide space smoothly among the modes.
func (a atlas) logMixture(shares, x, work []float64) float64 {
	for k, c := range a {
		logJacobian := c.locate(work, x)
		shares[k] = c.logMass + c.logStudent(work) - logJacobian
	}
	total := floats.LogSumExp(shares)
	floats.AddConst(-total, shares)
	return total
}

// masses divides points, laid end to end, among the given number of modes. Nil weights are equal.
func (a atlas) masses(modes int, points, weights []float64) []float64 {
	masses, dim := make([]float64, modes), len(a[0].mean)
	if len(a) == 1 {
		masses[a[0].mode] = 1
		return masses
	}
	shares, work := make([]float64, len(a)), make([]float64, dim)
	for p := range len(points) / dim {
		weight := 1.0
		if weights != nil {
			weight = weights[p]
		}
		a.logMixture(shares, points[p*dim:][:dim], work)
		for k, c := range a {
			masses[c.mode] += weight * math.Exp(shares[k])
		}
	}
	floats.Scale(1/floats.Sum(masses), masses)
	return masses
}
