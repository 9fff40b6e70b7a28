package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat"
)

const (
	bendLimit = 32 // the largest dimension in which coordinates are skewed
	maxSkew   = 0.6
)

// A chart is fitted by minimising the Fisher divergence E|z + ∇log p(z)|² from a
// standard normal. Since it uses gradients, the fit to a normal target is exact
// from few draws, however they are spread.

// cloud is a set of draws (rows of y) with the gradient of their log density (rows of g), less the mean of each.
type cloud struct {
	y, g         *mat.Dense
	yMean, gMean []float64
}

// unbend returns the points in the coordinates y that the bends map to x.
func unbend(points []point, bends []bend) cloud {
	n, dim := len(points), len(points[0].x)
	c := cloud{y: mat.NewDense(n, dim, nil), g: mat.NewDense(n, dim, nil)}
	for r, p := range points {
		y, g := c.y.RawRowView(r), c.g.RawRowView(r)
		copy(y, p.x)
		copy(g, p.grad)
		for i, b := range bends {
			y[i] = b.invert(y[i])
			_, slope, rate := b.apply(y[i])
			g[i] = g[i]*slope + rate
		}
	}
	c.yMean, c.gMean = centreRows(c.y), centreRows(c.g)
	return c
}

func centreRows(m *mat.Dense) []float64 {
	n, dim := m.Dims()
	mean := make([]float64, dim)
	for r := range n {
		floats.AddScaled(mean, 1/float64(n), m.RawRowView(r))
	}
	for r := range n {
		floats.Sub(m.RawRowView(r), mean)
	}
	return mean
}

// whiten returns the draws and gradients in the coordinates L⁻¹y.
func (c cloud) whiten(l *factor) (z, g *mat.Dense) {
	n, dim := c.y.Dims()
	z, g = mat.DenseCopyOf(c.y), mat.NewDense(n, dim, nil)
	for r := range n {
		l.solve(z.RawRowView(r))
		l.mulTransposed(g.RawRowView(r), c.g.RawRowView(r))
	}
	return z, g
}

// misfit is the Fisher divergence for each dimension, under the best mean.
func (c cloud) misfit(l *factor) float64 {
	z, g := c.whiten(l)
	z.Add(z, g)
	residuals := z.RawMatrix().Data
	return floats.Dot(residuals, residuals) / float64(len(residuals))
}

// refit improves the chart from draws near it. It returns the misfit of the old chart and of the new.
func (c *chart) refit(points []point) (before, after float64) {
	dim := len(c.mean)
	draws := unbend(points, c.bends)
	before = draws.misfit(c.factor)
	if dim > bendLimit && before < 0.05 { // too little to gain for the cubic cost
		return before, before
	}
	c.fitLinear(draws)
	if dim <= bendLimit && len(points) >= 6*dim {
		if c.bends == nil {
			for i, v := range c.factor.variances() {
				c.bends = append(c.bends, bend{centre: c.mean[i], scale: math.Sqrt(v)})
			}
		}
		for range 2 {
			c.fitSkews(points, draws)
			draws = unbend(points, c.bends)
			c.fitLinear(draws)
		}
	}
	z, _ := draws.whiten(c.factor)
	c.spread = clamp(stat.StdDev(z.RawMatrix().Data, nil), 0.95, 1.3)
	return before, draws.misfit(c.factor)
}

// fitLinear sets the covariance Σ that solves Σ·Cov(g)·Σ = Cov(y), and the mean ȳ + Σḡ.
// A few imagined draws that agree with the present chart hold it where the real ones are silent.
func (c *chart) fitLinear(draws cloud) {
	dim := len(c.mean)
	z, g := draws.whiten(c.factor)
	n, _ := z.Dims()
	prior := 1 + float64(dim*dim)/float64(4*n)
	if dim > denseLimit {
		sd, zi, gi := c.factor.variances(), make([]float64, n), make([]float64, n)
		for i, variance := range sd {
			mat.Col(zi, i, z)
			mat.Col(gi, i, g)
			sd[i] = math.Sqrt(variance * math.Sqrt((floats.Dot(zi, zi)+1)/(floats.Dot(gi, gi)+1)))
		}
		c.factor = diagonalFactor(sd)
	} else {
		// With Cov(g) = RRᵀ and RᵀCov(z)R = VΛVᵀ, the solution is R⁻ᵀVΛ^½VᵀR⁻¹.
		r := factorise(scatter(g, prior)).dense()
		var half, root mat.Dense
		half.Mul(r.T(), factorise(scatter(z, prior)).dense())
		values, vectors := eigen(outer(&half))
		vectors.Apply(func(_, k int, v float64) float64 { return v * math.Sqrt(math.Sqrt(math.Abs(values[k]))) }, vectors)
		if half.Solve(r.T(), vectors) != nil {
			return
		}
		root.Mul(c.factor.dense(), &half)
		c.factor = factorise(outer(&root))
	}
	c.logDet = c.factor.logDet()
	white := make([]float64, dim)
	c.mean = make([]float64, dim)
	c.factor.mulTransposed(white, draws.gMean)
	c.factor.mul(c.mean, white)
	floats.Add(c.mean, draws.yMean)
}

// scatter returns MᵀM + prior·I.
func scatter(m mat.Matrix, prior float64) *mat.SymDense {
	s := outer(m.T())
	for i := range s.SymmetricDim() {
		s.SetSym(i, i, s.At(i, i)+prior)
	}
	return s
}

// fitSkews takes one damped Gauss–Newton step in the skews. Skew i moves only column i of
// the draws and gradients, at rates dy and dg, and so the residual by L⁻¹eᵢ·dy + Lᵀeᵢ·dg.
func (c *chart) fitSkews(points []point, draws cloud) {
	const nudge = 1e-4
	dim, nudged := len(c.bends), slices.Clone(c.bends)
	for i := range nudged {
		nudged[i].skew += nudge
	}
	moved := unbend(points, nudged)
	dy, dg := moved.y, moved.g
	dy.Sub(dy, draws.y)
	dg.Sub(dg, draws.g)

	l, inverse := c.factor.dense(), mat.NewDense(dim, dim, nil)
	for i := range dim { // row i is L⁻¹eᵢ
		inverse.Set(i, i, 1)
		c.factor.solve(inverse.RawRowView(i))
	}
	residuals, g := draws.whiten(c.factor)
	residuals.Add(residuals, g)
	jacobian := mat.NewDense(dim, len(points)*dim, nil) // transposed
	descent := mat.NewVecDense(dim, nil)
	for i := range dim {
		row := jacobian.RawRowView(i)
		for r := range points {
			floats.AddScaled(row[r*dim:][:dim], dy.At(r, i)/nudge, inverse.RawRowView(i))
			floats.AddScaled(row[r*dim:][:dim], dg.At(r, i)/nudge, l.RawRowView(i))
		}
		descent.SetVec(i, -floats.Dot(row, residuals.RawMatrix().Data))
	}
	var step mat.VecDense
	if step.SolveVec(scatter(jacobian.T(), 5), descent) != nil || !allFinite(step.RawVector().Data) {
		return
	}
	for i := range c.bends {
		c.bends[i].skew = clamp(c.bends[i].skew+clamp(step.AtVec(i), -0.3, 0.3), -maxSkew, maxSkew)
	}
}
