package sampler

import (
	"context"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
)

const (
	chainDepth  = 12   // how far below the greatest log mass a mode still gets a chart
	fewDraws    = 8    // in a chain, below which nothing is diagnosed
	maxThinning = 32   // sweeps for each draw
	maxEffort   = 1000 // leapfrogs for each draw, past which no more work is begun
)

// acceptances are the mean acceptance probabilities that the step may be tuned for.
var acceptances = [...]float64{0.8, 0.95, 0.99}

// run is a set of Markov chains. They advance in stages, between which they share what they have learnt.
type run struct {
	Target
	Options
	atlas     atlas
	positions [][]float64
	stages    int
	checks    int
	warmup    int

	caution     int // index into acceptances
	leaps       int // in each sweep
	glideEvery  int // sweeps for each trajectory
	searchEvery int // trajectories for each that looks for its U-turn; the rest are strides

	traces    []trace
	thinning  float64 // sweeps for each draw in the traces
	leapfrogs int     // so far, warm-up included
}

func runChains(ctx context.Context, t Target, modes []Mode, o Options) (*Draws, error) {
	r := &run{Target: t, Options: o, atlas: newAtlas(modes, chainDepth), glideEvery: 1, searchEvery: 1}
	for _, phase := range []func(context.Context) error{r.warmUp, r.planLeaps, r.draw} {
		if err := phase(ctx); err != nil {
			return nil, err
		}
	}
	if r.stuck() {
		return nil, ErrStuck
	}
	draws := &Draws{Method: NUTS}
	var points []float64
	for _, tr := range r.traces {
		c := tr.chain()
		c.Warmup, c.InverseMetric = r.warmup, r.atlas[0].factor.variances()
		draws.Chains = append(draws.Chains, c)
		if len(r.atlas) > 1 {
			points = append(points, c.X...)
		}
	}
	draws.Modes = r.atlas.masses(len(modes), points, nil)
	return draws, nil
}

// stage runs n jobs, each with random numbers of its own.
func (r *run) stage(ctx context.Context, label string, n int, job func(int, *evaluator, *rand.Rand) []float64) ([][]float64, error) {
	r.stages++
	return r.each(ctx, fmt.Sprintf("%s, stage %d", label, r.stages), n, func(i int, e *evaluator) []float64 {
		return job(i, e, r.stream(r.stages, i))
	})
}

// draw fills the traces, and starts afresh with shorter steps while trajectories diverge.
func (r *run) draw(ctx context.Context) error {
	for {
		if err := r.converge(ctx); err != nil || !r.needsShorterSteps() {
			return err
		}
		r.shortenSteps()
		if _, _, err := r.tune(ctx, 2*firstWindow); err != nil {
			return err
		}
	}
}

func (r *run) needsShorterSteps() bool {
	return r.caution+1 < len(acceptances) && !r.exhausted() && slices.ContainsFunc(r.traces, trace.diverged)
}

// shortenSteps moves to the next acceptance target. The rate of rejection goes as the square of the step.
func (r *run) shortenSteps() {
	r.caution++
	for _, c := range r.atlas {
		c.step *= math.Sqrt((1 - acceptances[r.caution]) / (1 - acceptances[r.caution-1]))
	}
}

// converge makes new traces, and lengthens and thins them until they have mixed, or the effort is spent.
func (r *run) converge(ctx context.Context) error {
	r.traces, r.thinning = make([]trace, r.Chains), 0
	for thinning := 1.0; ; {
		if err := r.extend(ctx, thinning); err != nil {
			return err
		}
		if thinning >= maxThinning || r.exhausted() || r.needsShorterSteps() {
			return nil
		}
		growth, err := r.shortfall(ctx)
		if err != nil || growth <= 1 {
			return err
		}
		if thinning > 2 { // the short cuts are failing somewhere
			r.glideEvery, r.searchEvery = 1, 1
		}
		thinning = min(thinning*clamp(1.2*growth, 1.4, 4), maxThinning)
	}
}

func (r *run) exhausted() bool { return r.leapfrogs > maxEffort*max(r.Draws, 1000) || r.late() }

func (r *run) late() bool { return r.InTime != nil && !r.InTime() }

// extend runs on until the chains are thinning times as long as their share of
// the draws, and keeps that share, spread evenly over old sweeps and new.
func (r *run) extend(ctx context.Context, thinning float64) error {
	results, err := r.stage(ctx, "sampling", r.Chains, func(i int, e *evaluator, rng *rand.Rand) []float64 {
		n := float64(r.chainLength(i))
		draws := int(math.Ceil(n * (thinning - r.thinning) / thinning))
		return r.record(newWalker(e, r.atlas, r.positions[i], rng), max(int(n*(thinning-r.thinning)), draws), draws)
	})
	if err != nil {
		return err
	}
	for i, result := range results {
		fresh := trace(slices.Collect(slices.Chunk(result, traceHeader+r.Dim)))
		for _, row := range fresh {
			r.leapfrogs += int(row[leapfrogsColumn])
		}
		r.traces[i] = append(r.traces[i].thin(r.chainLength(i)-len(fresh)), fresh...)
		r.positions[i] = fresh[len(fresh)-1][traceHeader:]
	}
	r.thinning = thinning
	return nil
}

// record makes so many sweeps, and returns the rows of a trace for evenly spaced draws among them.
func (r *run) record(w *walker, sweeps, draws int) []float64 {
	rows := make([]float64, 0, draws*(traceHeader+r.Dim))
	leapfrogs, divergent := 0, false
	for sweep := 0; sweep < sweeps && w.err == nil; sweep++ {
		if sweep%r.glideEvery == 0 {
			follow := (*nuts).stride
			if sweep%(r.glideEvery*r.searchEvery) == 0 {
				follow = (*nuts).move
			}
			w.glide(follow, 1)
			leapfrogs, divergent = leapfrogs+w.last.leapfrogs, divergent || w.last.divergent
		}
		for range r.leaps {
			w.leap()
		}
		if len(r.atlas) > 1 {
			w.hop()
		}
		if kept(sweep, sweeps, draws) {
			t := w.last
			t.leapfrogs, t.divergent = leapfrogs, divergent
			rows = appendRow(rows, w.here, t)
			leapfrogs, divergent = 0, false
		}
	}
	return rows
}
