package moments

import (
	"context"
	"math"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/emulate"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// region is the sites of one patch. Their points are the chart's variables, in quarters of their range.
type region struct {
	sites  []Site
	points [][]float64
	units  []float64
}

func (r region) scaled(at []float64) []float64 {
	return floats.DivTo(make([]float64, len(at)), at, r.units)
}

// enclose sizes the patch for the sites, and reports whether its size changed.
func (p *patch) enclose(sites []Site) (r region, changed bool) {
	r.sites = sites
	for _, site := range sites {
		r.points = append(r.points, p.variables(site.Theta))
	}
	for k := range p.chart {
		lower, upper := 0.0, 0.0
		for _, at := range r.points {
			lower, upper = min(lower, at[k]), max(upper, at[k])
		}
		changed = p.chart[k].enclose(lower, upper) || changed
		r.units = append(r.units, max(upper-lower, 1e-3)/4)
	}
	for _, at := range r.points {
		floats.Div(at, r.units)
	}
	return r, changed
}

const (
	// A patch has at most so many nodes, and so many more for each parameter.
	baseNodes, nodesPerParameter = 100, 100
	// noiseShare is the part of the tolerance that the Monte Carlo error of the nodes may take.
	noiseShare = 0.9
	// Once a check has failed, the next must pass with this to spare, so that later ones seldom fail.
	spare = 0.6
)

// refine probes the patch, and fits it again with the probes as nodes, until a round of probes passes.
func (p *patch) refine(ctx context.Context, r region) (changed bool, err error) {
	if p.base.value == nil {
		if err := p.prepare(ctx); err != nil {
			return false, err
		}
		p.fit(r)
		changed = true
	}
	for round, limit := 0, 1.0; ; round, limit, changed = round+1, spare, true {
		probes := p.probes(r, max(1+len(p.chart), min(round, 1)*len(p.nodes)/8))
		start := time.Now()
		if err := p.simulateNodes(ctx, probes); err != nil {
			return false, err
		}
		perNode := time.Since(start) / time.Duration(max(len(probes), 1))
		worst, miss, noise, err := p.judge(ctx, probes)
		if err != nil {
			return false, err
		}
		p.nodes = append(p.nodes, probes...)
		// Across a jump the noise is not smooth in θ, so more nodes would not remove it.
		noisy := noise > noiseShare || round >= 3 && miss > limit && miss < 3*noise
		p.rough = noisy && (4*p.draws > caseStride || !p.local.engine.Pool.Affords(4*perNode*time.Duration(len(p.nodes))))
		switch {
		case noisy && !p.rough:
			err = p.redraw(ctx)
		case miss <= limit || p.rough && miss <= 3*noise:
			return changed, nil
		case len(p.nodes) > baseNodes+nodesPerParameter*len(p.chart):
			err = plan.Unreliablef("the moments vary too sharply to be emulated: after %d parameter values they are still off by %.2g standard deviations at %s; "+
				"narrow the priors", len(p.nodes), miss*worst.tolerance(), p.local.cohort.Unit.Model.Describe(worst.Theta))
		}
		if err != nil {
			return false, err
		}
		p.fit(r)
	}
}

// prepare simulates the base, with enough draws for its covariance to be regular.
func (p *patch) prepare(ctx context.Context) error {
	err := p.simulateBase(ctx)
	for try := 0; err == nil && !ir.Finite(p.base.value...); try++ {
		if try == singularTries {
			return p.singular(p.anchor.tally.theta)
		}
		err = p.redraw(ctx)
	}
	return err
}

// redraw simulates the base and the nodes again, with four times the draws.
func (p *patch) redraw(ctx context.Context) error {
	p.draws *= 4
	if err := p.simulateBase(ctx); err != nil {
		return err
	}
	return p.simulateNodes(ctx, p.nodes)
}

func (p *patch) singular(theta []float64) error {
	return plan.Unreliablef("the covariance of the observations is singular in %d draws at %s; add noise, or observe fewer values",
		p.draws, p.local.cohort.Unit.Model.Describe(theta))
}

// probes returns new nodes at the count sites that lie farthest from the old ones, and as many more from the bulk
// of the posterior, where the tolerance is tight.
func (p *patch) probes(r region, count int) (probes []*node) {
	known := [][]float64{make([]float64, len(p.chart))}
	for _, n := range p.nodes {
		known = append(known, r.scaled(p.variables(n.Theta)))
	}
	for _, depth := range []float64{math.Inf(1), 2 + float64(len(p.chart))/2} {
		var sites []Site
		var points [][]float64
		for i, site := range r.sites {
			if site.Depth <= depth {
				sites, points = append(sites, site), append(points, r.points[i])
			}
		}
		for _, i := range emulate.Farthest(points, known, count) {
			probes, known = append(probes, &node{Site: sites[i]}), append(known, points[i])
		}
	}
	return probes
}

// judge returns the probe with the largest miss, that miss, and the probes' typical noise, over their tolerances.
func (p *patch) judge(ctx context.Context, probes []*node) (worst *node, miss, noise float64, err error) {
	for _, n := range probes {
		if !n.failed() {
			ownMiss, ownNoise := p.errorsAt(n)
			if noise = math.Hypot(noise, ownNoise/math.Sqrt(float64(len(probes)))); ownMiss >= miss {
				worst, miss = n, ownMiss
			}
		} else if n.matters(len(p.chart)) {
			if err := p.explain(ctx, n); err != nil {
				return nil, 0, 0, err
			}
			noise = math.Inf(1)
		}
	}
	return worst, miss, noise, nil
}

// explain returns the cause of a node's failure, or nil if more draws may mend it.
func (p *patch) explain(ctx context.Context, n *node) error {
	t, err := p.plainAt(n.Theta)
	for half := 0; half < 2 && err == nil; half++ {
		_, err = t.run(ctx, simulate.Span{Replicate: half, To: p.draws})
	}
	if err == nil && p.draws > p.local.fewDraws()<<(2*singularTries) {
		return p.singular(n.Theta)
	}
	return err
}
