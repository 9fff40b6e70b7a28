package simulate

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Tilt widens the law of a stream's Sobol coordinates in a few directions, for importance sampling of a
// quantity with heavy tails. The weights are bounded, since no direction is narrowed.
type Tilt struct {
	dims       int
	directions []float64 // orthonormal, as [direction][coordinate]
	stretches  []float64 // of the standard deviation
}

const (
	// A direction is widened if its variance would grow by leastVariance, and then by mostVariance at most.
	leastVariance, mostVariance = 1.4, 4
	// maxWeight bounds the product of the stretches.
	maxWeight = 8
	// Draws of less than lostWeight are left out, as a model may fail so far from its usual range.
	lostWeight = 1e-11
	// FarWeight marks the far draws that are kept. Those below it show how much the lost ones may matter.
	FarWeight = 1e-7
)

// NewTilt takes the second moments of the coordinates, weighted by the quantity, from so many effective draws.
// It returns nil if no direction stands out from their noise.
func NewTilt(second []float64, dims int, effective float64) *Tilt {
	var eigen mat.EigenSym
	var vectors mat.Dense
	if dims == 0 || !ir.Finite(second...) || !eigen.Factorize(mat.NewSymDense(dims, second), true) {
		return nil
	}
	eigen.VectorsTo(&vectors)
	// Noise alone gives eigenvalues up to the edge of the Marchenko–Pastur law.
	edge, values := 1+math.Sqrt(float64(dims)/effective), eigen.Values(nil)
	t := &Tilt{dims: dims}
	for k := dims - 1; k >= 0 && values[k] > max(1.1*edge*edge, leastVariance); k-- {
		stretch := math.Sqrt(min(values[k], mostVariance))
		if stretch*floats.Prod(t.stretches) <= maxWeight {
			t.directions, t.stretches = append(t.directions, mat.Col(nil, k, &vectors)...), append(t.stretches, stretch)
		}
	}
	if t.stretches == nil {
		return nil
	}
	return t
}

// apply widens standard normals, which are laid out as [coordinate][draw], and sets their weights.
func (t *Tilt) apply(z, weights, scratch []float64) {
	width, count := len(weights), len(t.stretches)
	along, moves := scratch[:count*width], scratch[count*width:][:len(z)]
	vec.Gemm(along, width, vec.Dense(t.directions, t.dims), z, width, count, width, t.dims)
	clear(weights)
	for k, stretch := range t.stretches {
		logStretch := math.Log(stretch)
		for lane, u := range along[k*width:][:width] {
			weights[lane] += logStretch - (stretch*stretch-1)*u*u/2
			along[k*width+lane] = (stretch - 1) * u
		}
	}
	vec.Unary(vec.Exp, weights, weights)
	for lane, weight := range weights {
		for k := 0; k < count && weight < lostWeight; k++ {
			weights[lane], along[k*width+lane] = 0, 0
		}
	}
	vec.Gemm(moves, width, vec.Operand{Data: t.directions, Row: 1, Col: t.dims}, along, width, t.dims, width, count)
	floats.Add(z, moves)
}
