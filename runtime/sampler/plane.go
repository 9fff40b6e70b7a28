package sampler

import (
	"context"
	"math"

	"gonum.org/v1/gonum/floats"
)

// plane is a density of two variables as a mixture of sheets, one for each mode.
type plane struct {
	sheets  []*sheet
	weights []float64
	logMass float64
}

func integratePlane(ctx context.Context, t Target, a atlas, modes int, o Options) (*Draws, error) {
	var p plane
	for k := range a {
		s, err := traceSheet(ctx, t, a, k)
		if err != nil {
			return nil, err
		}
		p.sheets, p.weights = append(p.sheets, s), append(p.weights, s.marginal.logMass)
	}
	p.logMass = normalise(p.weights)
	masses := make([]float64, modes)
	for k, c := range a {
		masses[c.mode] = p.weights[k]
	}
	chains := stratifiedChains(2, o, p.draw)
	return &Draws{Method: Quadrature, Chains: chains, Modes: masses, Grid: p.grid()}, nil
}

// draw sets x from a point of the unit square, and returns the log density there.
func (p *plane) draw(x []float64, u, v float64) float64 {
	k, u := pick(p.weights, u)
	var logMarginal float64
	var gap int
	x[0], logMarginal, gap = p.sheets[k].marginal.quantile(u)
	c := p.sheets[k].conditional(x[0], gap)
	// The far digits of u choose the slice, which keeps y all but monotone in v.
	_, coin := math.Modf(u * (1 << 30))
	side, _ := pick(c.weights[:], coin)
	y, _, _ := c.slices[side].quantile(v)
	x[1] = c.carry(c.slices[side], y)
	return p.logMass + p.logDensity(k, math.Exp(logMarginal)*c.density(x[1]), x[0], x[1])
}

// logDensity returns the normalised log density at a point where that of sheet k is known.
func (p *plane) logDensity(k int, known, x, y float64) float64 {
	sum := p.weights[k] * known
	for other, s := range p.sheets {
		if other != k {
			sum += p.weights[other] * s.density(x, y)
		}
	}
	return math.Log(sum)
}

// grid takes, for each cell of each marginal, the cells of the nearer slice, weighted by the midpoint rule.
func (p *plane) grid() *Grid {
	const negligible = 1e-10
	size := 0
	for _, s := range p.sheets {
		size += len(s.marginal.cells) * len(s.slices[len(s.slices)/2].cells)
	}
	g := &Grid{X: make([]float64, 0, 2*size), Probability: make([]float64, 0, size), LogDensity: make([]float64, 0, size)}
	for k, s := range p.sheets {
		for _, column := range s.marginal.cells {
			x, marginal := column.middle(), math.Exp(column.f[1])
			c := s.conditional(x, column.gap)
			near := c.slices[floats.MaxIdx(c.weights[:])]
			for _, row := range near.cells {
				probability := p.weights[k] * marginal * column.width * math.Exp(row.f[1]) * row.width
				if probability < negligible {
					continue
				}
				y := c.carry(near, row.middle())
				g.X = append(g.X, x, y)
				g.Probability = append(g.Probability, probability)
				g.LogDensity = append(g.LogDensity, p.logDensity(k, marginal*c.density(y), x, y))
			}
		}
	}
	floats.Scale(1/floats.Sum(g.Probability), g.Probability)
	return g
}
