package sampler

import (
	"context"
	"math"
)

// quadratureDepth is how far below the greatest log mass a mode is still integrated.
const quadratureDepth = 20

// integrate draws from a target of one or two dimensions by inverting its interpolated distribution function.
func integrate(ctx context.Context, t Target, modes []Mode, o Options) (*Draws, error) {
	a := newAtlas(modes, quadratureDepth)
	if t.Dim == 2 {
		return integratePlane(ctx, t, a, len(modes), o)
	}
	seeds := make([]seed, len(a))
	for k, c := range a {
		seeds[k] = seed{c.mean[0], c.factor.entries[0]}
	}
	e, x := newEvaluator(ctx, t.New()), make([]float64, 1)
	l, err := traceLine(e, seeds, func(v float64) float64 {
		x[0] = v
		return e.at(x, nil)
	})
	if err != nil {
		return nil, err
	}
	if l.empty() {
		return nil, ErrNoSupport
	}
	tab, err := tabulate(l, 24)
	if err != nil {
		return nil, err
	}
	grid := &Grid{}
	allocate(len(tab.cells), &grid.X, &grid.Probability, &grid.LogDensity)
	for i := range tab.cells {
		grid.X[i], grid.Probability[i], grid.LogDensity[i] = tab.cells[i].middle(), tab.probability(i), tab.cells[i].f[1]
	}
	chains := stratifiedChains(1, o, func(x []float64, u, _ float64) (logDensity float64) {
		x[0], logDensity, _ = tab.quantile(u)
		return logDensity + tab.logMass
	})
	return &Draws{Method: Quadrature, Chains: chains, Modes: a.masses(len(modes), grid.X, grid.Probability), Grid: grid}, nil
}

// traceLine resolves a log density f that calls e.
func traceLine(e *evaluator, seeds []seed, f func(float64) float64) (*line, error) {
	const usualNodes = 32
	l := &line{x: make([]float64, 0, usualNodes), f: make([]float64, 0, usualNodes)}
	values := make([]float64, 0, usualNodes)
	return l, l.resolve(seeds, func(nodes []float64) ([]float64, error) {
		values = values[:0]
		for _, x := range nodes {
			values = append(values, f(x))
		}
		return values, e.err
	})
}

// stratifiedChains maps points (u, v) of the unit square to draws. In each chain u
// takes one value in each of n equal strata, and v follows it round a randomly
// shifted golden-ratio lattice. The draws are stored in random order.
func stratifiedChains(dim int, o Options, draw func(x []float64, u, v float64) (logDensity float64)) []Chain {
	chains := make([]Chain, o.Chains)
	for k := range chains {
		n, rng := o.chainLength(k), o.stream(0, k)
		c := Chain{X: make([]float64, n*dim), LogDensity: make([]float64, n)}
		v := rng.Float64()
		for stratum, place := range rng.Perm(n) {
			if v += math.Phi - 1; v >= 1 {
				v--
			}
			c.LogDensity[place] = draw(c.X[place*dim:][:dim], (float64(stratum)+rng.Float64())/float64(n), v)
		}
		chains[k] = c
	}
	return chains
}
