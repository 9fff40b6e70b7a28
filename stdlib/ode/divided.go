package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

const (
	// separation is the least distance between two poles, relative to the scale of the slower one. The
	// solution is even in that distance, so widening it costs an error of separation²/24.
	separation = 1e-4
	// Poles whose spread times the time is under clustered take a series of seriesTerms.
	clustered, seriesTerms = 0.5, 10
)

// separated returns the roots with a given sum and squared distance, and their distance. They are kept a
// little apart, smoothly, so that quotients by the distance and their derivatives stay accurate.
func separated(sum, distanceSquared, scaleSquared *ir.Node) (low, high, distance *ir.Node) {
	distance = distanceSquared.Add(scaleSquared.Times(separation * separation).Hold()).Sqrt()
	return sum.Sub(distance).Times(0.5), sum.Add(distance).Times(0.5), distance
}

// exponentials builds divided differences of λ ↦ exp(λt), for 0 ≤ t ≤ span. They are the inverse Laplace
// transforms of 1/Π (s − λ).
type exponentials struct{ t, span *ir.Node }

// difference returns weight times the divided difference at the poles.
func (e exponentials) difference(weight *ir.Node, poles []*ir.Node) *ir.Node {
	switch {
	case len(slices.Compact(slices.Clone(poles))) == 1:
		return e.series(weight, poles, poles[0], 1)
	case len(poles) == 2:
		return e.pair(weight, poles[0], poles[1])
	}
	poles = sorted(poles)
	table := make([]*ir.Node, len(poles)-1)
	one := weight.Graph.Number(1)
	for i := range table {
		table[i] = e.pair(one, poles[i], poles[i+1])
	}
	for width := 3; width <= len(poles); width++ {
		for i := range len(poles) - width + 1 {
			low, high := poles[i], poles[i+width-1]
			spread := high.Sub(low)
			near := e.series(one, poles[i:i+width], low.Add(high).Times(0.5), seriesTerms)
			far := table[i+1].Sub(table[i]).Mul(spread.Plus(tiny).Reciprocal())
			table[i] = ir.Select(spread.Mul(e.t).Less(weight.Graph.Number(clustered)).Hold(), near, far)
		}
	}
	return weight.Mul(table[0])
}

// pair returns weight·(exp(at) − exp(bt))/(a − b), with neither cancellation nor needless overflow.
func (e exponentials) pair(weight, a, b *ir.Node) *ir.Node {
	scaleSquared := a.Square().Min(b.Square()).Add(e.span.Reciprocal().Square())
	_, high, distance := separated(a.Add(b), a.Sub(b).Square(), scaleSquared)
	return weight.Div(distance.Neg()).Mul(high.Mul(e.t).Exp().Mul(distance.Neg().Mul(e.t).Expm1()))
}

// series expands about a centre c: exp(ct)·Σ_k h_k(poles − c)·t^(k+m−1)/(k+m−1)!, for m poles, where h_k is
// the complete homogeneous polynomial of degree k.
func (e exponentials) series(weight *ir.Node, poles []*ir.Node, centre *ir.Node, terms int) *ir.Node {
	g := weight.Graph
	h := zeros(g, terms)
	h[0] = weight
	for _, pole := range poles {
		for k := 1; k < terms; k++ {
			h[k] = h[k].Add(pole.Sub(centre).Mul(h[k-1]))
		}
	}
	sum := g.Number(0)
	for k, coefficient := range slices.Backward(h) {
		factorial := 1.0
		for i := 2; i < k+len(poles); i++ {
			factorial *= float64(i)
		}
		sum = sum.Mul(e.t).Add(coefficient.Times(1 / factorial))
	}
	return sum.Mul(e.t.Pow(g.Number(float64(len(poles) - 1)))).Mul(centre.Mul(e.t).Exp())
}

// sorted puts the values in rising order. Selections keep both derivatives at a tie, as Min and Max do not.
func sorted(values []*ir.Node) []*ir.Node {
	values = slices.Clone(values)
	for i := range values {
		for j := i; j > 0; j-- {
			a, b := values[j-1], values[j]
			swap := b.Less(a).Hold()
			values[j-1], values[j] = ir.Select(swap, b, a), ir.Select(swap, a, b)
		}
	}
	return values
}
