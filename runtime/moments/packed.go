package moments

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/blas/blas64"
	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/lapack/lapack64"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
)

// packing writes the moments of each case as μ, d and U, where Σ = L·Lᵀ, L = diag(eᵈ)·(I + U) and U is
// strictly lower triangular. Any such numbers give a covariance, and rescaling the entries changes d alone.
type packing struct {
	length int // of an observation
	// weights holds the root of the number of units in each case, as if the cohort were all the data.
	weights []float64
}

func newPacking(c *design.Cohort) packing {
	weights := make([]float64, c.Cases)
	for _, g := range c.Groups {
		weights[g.Case] += float64(g.Size) * float64(c.Set.Units()) / float64(len(c.Units))
	}
	for k, w := range weights {
		weights[k] = math.Sqrt(w)
	}
	return packing{c.Unit.Entry.Len, weights}
}

// size returns the count of numbers for one case.
func (pk packing) size() int { return pk.length * (pk.length + 2) }

// parts cuts one case out of numbers that are laid out as [case][number].
func (pk packing) parts(packed []float64, k int) (mean, logScale, lower []float64) {
	p, own := pk.length, packed[k*pk.size():][:pk.size()]
	return own[:p], own[p:][:p], own[2*p:]
}

// solve overwrites b, which has as many rows as L, with L⁻¹·b.
func (pk packing) solve(factor, b []float64) {
	p := pk.length
	blas64.Implementation().Dtrsm(blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, p, len(b)/p, 1, factor, p, b, len(b)/p)
}

// pack returns the numbers of all the cases, and then their slopes in the given entries of θ, as
// [order][case][number]. They are NaN for a covariance that is singular.
func (pk packing) pack(cases []Numbers, entries []int) []float64 {
	p, stride := pk.length, len(cases)*pk.size()
	packed, factor, change := make([]float64, (1+len(entries))*stride), make([]float64, p*p), make([]float64, p*p)
	for k, n := range cases {
		if !pk.factorise(factor, n.Cov) {
			return slices.Repeat([]float64{math.NaN()}, len(packed))
		}
		mean, logScale, lower := pk.parts(packed, k)
		copy(mean, n.Mean)
		for i := range p {
			logScale[i] = math.Log(factor[i*p+i])
			floats.ScaleTo(lower[i*p:][:i], 1/factor[i*p+i], factor[i*p:][:i])
		}
		for order, entry := range entries {
			pk.differentiate(change, factor, n.CovSlope[entry])
			meanSlope, scaleSlope, lowerSlope := pk.parts(packed[(1+order)*stride:], k)
			copy(meanSlope, n.MeanSlope[entry])
			for i := range p {
				scaleSlope[i] = change[i*p+i] / factor[i*p+i]
				for j := range i {
					lowerSlope[i*p+j] = change[i*p+j]/factor[i*p+i] - lower[i*p+j]*scaleSlope[i]
				}
			}
		}
	}
	return packed
}

// factorise sets the lower triangle of factor to L, and reports whether there is one.
func (pk packing) factorise(factor, cov []float64) bool {
	const rounding = 1e-13
	p := pk.length
	copy(factor, cov)
	_, ok := lapack64.Potrf(blas64.Symmetric{Uplo: blas.Lower, N: p, Stride: p, Data: factor})
	for i := range p {
		ok = ok && factor[i*p+i]*factor[i*p+i] > rounding*cov[i*p+i]
	}
	return ok
}

// differentiate sets change to L·Φ(L⁻¹·∂Σ·L⁻ᵀ), where Φ keeps the lower triangle and halves the diagonal.
func (pk packing) differentiate(change, factor, covSlope []float64) {
	p, impl := pk.length, blas64.Implementation()
	copy(change, covSlope)
	pk.solve(factor, change)
	impl.Dtrsm(blas.Right, blas.Lower, blas.Trans, blas.NonUnit, p, p, 1, factor, p, change, p)
	for i := range p {
		change[i*p+i] /= 2
		clear(change[i*p+i+1 : (i+1)*p])
	}
	impl.Dtrmm(blas.Left, blas.Lower, blas.NoTrans, blas.NonUnit, p, p, 1, factor, p, change, p)
}

// whiten returns a small change of the numbers at a point, in Fisher's metric. Its length is the standard
// deviation of what the change does to the log-likelihood, and bounds how many standard deviations it moves
// an estimate.
func (pk packing) whiten(at, change []float64) []float64 {
	p := pk.length
	white, factor := make([]float64, len(change)), make([]float64, p*p)
	for k, weight := range pk.weights {
		_, logScale, lower := pk.parts(at, k)
		ofMean, ofScale, ofLower := pk.parts(change, k)
		mean, _, spread := pk.parts(white, k)
		floats.ScaleTo(mean, weight, ofMean)
		for i := range p {
			scale := math.Exp(logScale[i])
			for j := range i {
				factor[i*p+j] = scale * lower[i*p+j]
				spread[i*p+j] = weight * (ofScale[i]*factor[i*p+j] + scale*ofLower[i*p+j])
			}
			factor[i*p+i], spread[i*p+i] = scale, weight*ofScale[i]*scale
		}
		pk.solve(factor, mean)
		pk.solve(factor, spread)
		for i := range p {
			spread[i*p+i] *= math.Sqrt2
		}
	}
	return white
}

// byCase appends rows of numbers to a table, turning [row][case][number] into [row][number][case].
func (pk packing) byCase(table, rows []float64) []float64 {
	size, cases := pk.size(), len(pk.weights)
	table = slices.Grow(table, len(rows))
	for row := range slices.Chunk(rows, size*cases) {
		for number := range size {
			for k := range cases {
				table = append(table, row[k*size+number])
			}
		}
	}
	return table
}

// unpack returns the moments that the numbers along a dimension stand for.
func unpack(numbers *ir.Node, along *ir.Dim, ix closedform.Index) closedform.Moments {
	p := ix.Entry.Len
	row, column := ir.NewDim("row", p, ir.Inner), ir.NewDim("column", p, ir.Inner)
	scale, lower := numbers.Segment(along, p, ir.Shape{row}).Exp(), numbers.Segment(along, 2*p, ir.Shape{row, column})
	factor := lower.Add(numbers.Graph.Identity(row, column)).Mul(scale).Rename(row, ix.Entry)
	return closedform.Moments{Mean: numbers.Segment(along, 0, ir.Shape{ix.Entry}), Cov: ix.Outer(factor, factor, column)}
}
