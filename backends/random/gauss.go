package random

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/integrate/quad"
)

// GaussHermite returns the n-point Gauss rule for the standard normal law:
// E f(Z) ≈ Σ weights[i]·f(nodes[i]), exactly for polynomials of degree below
// 2n. The nodes increase.
func GaussHermite(n int) (nodes, weights []float64) {
	nodes, weights = gauss(quad.Hermite{}, n, math.Inf(-1), math.Inf(1))
	for i := range nodes {
		nodes[i] *= math.Sqrt2
		weights[i] /= math.SqrtPi
	}
	return nodes, weights
}

// GaussLegendre returns the n-point Gauss rule for the uniform law on [0, 1].
// The nodes increase.
func GaussLegendre(n int) (nodes, weights []float64) {
	nodes, weights = gauss(quad.Legendre{}, n, 0, 1)
	if n > 0 && weights[0] == 0 {
		// gonum's table lacks the outermost weights for n = 26. All must sum to 1.
		outer := (1 - floats.Sum(weights)) / 2
		weights[0], weights[n-1] = outer, outer
	}
	return nodes, weights
}

func gauss(rule quad.FixedLocationer, n int, low, high float64) (nodes, weights []float64) {
	nodes, weights = make([]float64, n), make([]float64, n)
	rule.FixedLocations(nodes, weights, low, high)
	if !slices.IsSorted(nodes) {
		slices.Reverse(nodes)
		slices.Reverse(weights)
	}
	return nodes, weights
}
