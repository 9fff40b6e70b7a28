package moments

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/emulate"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// patch emulates the moments around one mode. Their level and slope come from many draws at the anchor. The
// terms of higher degree are fitted to nodes, which share a few draws: the error of those draws cancels
// with their own level and slope at the anchor.
type patch struct {
	*emulator
	anchor *local
	chart  chart

	// draws is the number in each half of a node's draws, and base their expansion at the anchor.
	draws int
	base  halves
	nodes []*node

	terms        []emulate.Term
	coefficients [][]float64 // by term
	// errors holds samples of the coefficients' error, one for each of the [Perturbations].
	errors [Perturbations][][]float64
	// rough says that the nodes needed more draws than the budget allowed.
	rough bool
}

// halves is packed moments from two independent sets of draws: their mean, and half their difference, which
// is a sample of the mean's error.
type halves struct{ value, noise []float64 }

func halvesOf(a, b []float64) halves {
	for i := range a {
		a[i], b[i] = (a[i]+b[i])/2, (a[i]-b[i])/2
	}
	return halves{a, b}
}

// node is the moments at one θ. They are NaN if the model fails there, or the covariance is singular.
type node struct {
	Site
	halves
}

func (n *node) failed() bool { return !ir.Finite(n.value...) }

// moveTo anchors the patch at a mode, with at least so many draws. The nodes stay.
func (p *patch) moveTo(ctx context.Context, mode Mode, draws int) error {
	p.anchor, p.chart, p.terms, p.coefficients = p.local.fork(), nil, nil, nil
	clear(p.errors[:])
	lower, upper := p.local.cohort.Unit.Model.Bounds()
	for _, entry := range p.entries {
		p.chart = append(p.chart, newCoordinate(mode.Theta[entry], mode.SD[entry], lower[entry], upper[entry]))
	}
	if err := p.anchor.Focus(ctx, mode.Theta); err != nil {
		return err
	}
	// A rare outcome may leave the covariance of the first draws singular.
	for try := 0; ; try++ {
		draws = max(draws, p.anchor.Draws())
		if err := p.anchor.Extend(ctx, draws); err != nil {
			return err
		}
		if try == singularTries || ir.Finite(p.expansion(p.anchor.tally.sums.Without(simulate.All))...) {
			break
		}
		draws *= 4
	}
	p.draws, p.base = max(p.draws, p.local.fewDraws(), simulate.CeilPower(4*float64(p.length))), halves{}
	return nil
}

// singularTries is how often the draws are quadrupled before a covariance is taken to be singular.
const singularTries = 3

// variables returns θ in the chart.
func (p *patch) variables(theta []float64) []float64 {
	at := make([]float64, len(p.chart))
	for k, c := range p.chart {
		at[k] = c.at(theta[p.entries[k]])
	}
	return at
}

// distance returns the square of the distance to the anchor, in standard deviations.
func (p *patch) distance(theta []float64) (square float64) {
	for k, c := range p.chart {
		d := (theta[p.entries[k]] - c.centre) / c.sd
		square += d * d
	}
	return square
}

// holds reports whether θ is in the part of the range that the posterior was seen to reach, or nearly so.
func (p *patch) holds(theta []float64) bool {
	for k, x := range p.variables(theta) {
		if c := p.chart[k]; !(x >= c.lower/leastMargin || c.lower <= c.least) || !(x <= c.upper/leastMargin || c.upper >= c.most) {
			return false
		}
	}
	return true
}

// expansion packs the anchor's sums, with slopes in the chart's variables.
func (p *patch) expansion(sums []float64) []float64 {
	packed := p.pack(p.anchor.tally.moments(sums), p.entries)
	stride := len(packed) / (1 + len(p.chart))
	for k, c := range p.chart {
		floats.Scale(c.sd, packed[(1+k)*stride:][:stride])
	}
	return packed
}

// inHalves runs count pairs of jobs, each on one half of the nodes' draws.
func (p *patch) inHalves(ctx context.Context, count int, job func(i int, span simulate.Span) ([]float64, error)) ([]halves, error) {
	results, err := p.local.engine.Pool.Each(ctx, "emulating", 2*count, func(i int) ([]float64, error) {
		return job(i/2, simulate.Span{Replicate: i % 2, To: p.draws})
	})
	var all []halves
	for pair := range slices.Chunk(results, 2) {
		all = append(all, halvesOf(pair[0], pair[1]))
	}
	return all, err
}

// simulateBase finds the expansion of the nodes' draws at the anchor.
func (p *patch) simulateBase(ctx context.Context) error {
	found, err := p.inHalves(ctx, 1, func(_ int, span simulate.Span) ([]float64, error) {
		sums, err := p.anchor.tally.run(ctx, span)
		if err != nil {
			return nil, err
		}
		return p.expansion(sums), nil
	})
	if err == nil {
		p.base = found[0]
	}
	return err
}

// simulateNodes finds the moments at the nodes.
func (p *patch) simulateNodes(ctx context.Context, nodes []*node) error {
	found, err := p.inHalves(ctx, len(nodes), func(i int, span simulate.Span) ([]float64, error) {
		t, err := p.plainAt(nodes[i].Theta)
		if err != nil {
			return nil, err
		}
		sums, err := t.sum(ctx, span)
		if err != nil {
			return nil, err
		}
		return p.pack(t.moments(sums), nil), nil
	})
	for i, h := range found {
		nodes[i].halves = h
	}
	return err
}

// plainAt returns a tally without slopes at θ, which borrows the anchor's centres.
func (p *patch) plainAt(theta []float64) (*tally, error) {
	plain, err := p.local.plain()
	if err != nil {
		return nil, err
	}
	t := *plain
	t.cohort, t.theta, t.centres = p.local.cohort, theta, p.anchor.tally.centres
	return &t, nil
}

// remainder returns values less an expansion of degree one.
func remainder(values, expansion, at []float64) []float64 {
	rest := floats.SubTo(make([]float64, len(values)), values, expansion[:len(values)])
	for k, x := range at {
		floats.AddScaled(rest, -x, expansion[(1+k)*len(rest):][:len(rest)])
	}
	return rest
}

// unexplained subtracts the terms of higher degree from rest.
func (p *patch) unexplained(rest, at []float64) []float64 {
	for t, term := range p.terms {
		floats.AddScaled(rest, -term.At(at), p.coefficients[t])
	}
	return rest
}

// errorsAt returns the polynomial's miss at a node and the node's own Monte Carlo error, over its tolerance.
func (p *patch) errorsAt(n *node) (miss, noise float64) {
	at := p.variables(n.Theta)
	rest := p.unexplained(remainder(n.value, p.base.value, at), at)
	miss, noise = floats.Norm(p.whiten(n.value, rest), 2), floats.Norm(p.whiten(n.value, remainder(n.noise, p.base.noise, at)), 2)
	return miss / n.tolerance(), noise / n.tolerance()
}

// fit finds the terms of higher degree. A node counts as the nearest site does, and less if that is far.
func (p *patch) fit(r region) {
	var points, rests, noises, whites [][]float64
	var tolerances, gram []float64
	for _, n := range p.nodes {
		if n.failed() {
			continue
		}
		at := p.variables(n.Theta)
		nearest, distance := emulate.Nearest(r.points, r.scaled(at))
		rest := remainder(n.value, p.base.value, at)
		points, rests, whites = append(points, at), append(rests, rest), append(whites, p.whiten(p.base.value, rest))
		noises = append(noises, remainder(n.noise, p.base.noise, at))
		tolerances = append(tolerances, r.sites[nearest].tolerance()*(1+math.Pow(distance, 4)))
	}
	for _, a := range whites {
		for _, b := range whites {
			gram = append(gram, floats.Dot(a, b))
		}
	}
	polynomial := emulate.Fit(points, tolerances, gram)
	p.terms, p.coefficients = polynomial.Terms, polynomial.Coefficients(rests)
	// The misses, with signs that owe nothing to the nodes' places, are a wild bootstrap of the fit.
	signs := rand.New(rand.NewPCG(p.local.engine.Seed, uint64(len(rests))))
	for i, rest := range rests {
		floats.Scale(float64(2*signs.IntN(2)-1), p.unexplained(rest, points[i]))
	}
	p.errors = [...][][]float64{polynomial.Coefficients(noises), polynomial.Coefficients(rests)}
}
