package sampler

import (
	"context"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	firstWindow  = 20     // transitions of each walker; later windows double
	warmupEffort = 300000 // leapfrogs, past which no window is begun
	maxWindows   = 6
	leapLimit    = 300 // the largest dimension in which leaps are tried
	trialLeaps   = 30
)

// scatterStarts places a walker for each chain, and at least one in each mode, wider than the Laplace approximation.
func (r *run) scatterStarts(ctx context.Context) (err error) {
	for _, c := range r.atlas {
		c.step = 1.2 / math.Sqrt(math.Sqrt(float64(r.Dim)))
	}
	walkers := max(r.Chains, len(r.atlas))
	r.positions, err = r.stage(ctx, "starting chains", walkers, func(i int, e *evaluator, rng *rand.Rand) []float64 {
		c := r.atlas[i%len(r.atlas)]
		var x, z, grad, slopes, rates []float64
		allocate(r.Dim, &x, &z, &grad, &slopes, &rates)
		top, n := e.at(c.mean, nil), float64(r.Dim)
		for radius := 1 + 1.5/math.Sqrt(n); radius > 1e-3; radius *= 0.7 {
			for j := range z {
				z[j] = radius * rng.NormFloat64()
			}
			if c.place(x, z, slopes, rates); e.at(x, grad) > top-10-2*n {
				return x
			}
		}
		return c.mean
	})
	return err
}

// adaptation is the outcome of the last window of warm-up.
type adaptation struct {
	misfit  float64
	logMass float64 // a rough estimate for the region that the walkers are in
	// settled says that the charts are good enough, and tuned that the steps were found on them as they are.
	settled, tuned bool
}

// warmUp fits the charts and their steps.
func (r *run) warmUp(ctx context.Context) error {
	a, err := r.adapt(ctx, true)
	if err == nil && !a.settled {
		a, err = r.adaptAfresh(ctx, a)
	}
	if err != nil {
		return err
	}
	switch {
	case a.misfit < 0.15:
		if r.searchEvery = 8; a.tuned {
			return nil
		}
	case a.misfit > 0.7: // the curvature varies, and a step fit for the bulk would shun the narrow parts
		r.shortenSteps()
	}
	_, _, err = r.tune(ctx, firstWindow)
	return err
}

// adapt starts the walkers and refits the charts in doubling windows, until a window's draws
// hardly improve them. If impatient, it gives up when the charts prove useless.
func (r *run) adapt(ctx context.Context, impatient bool) (a adaptation, err error) {
	if err := r.scatterStarts(ctx); err != nil {
		return a, err
	}
	var earlier []point
	for window := 0; !a.settled; window++ {
		points, leapfrogs, err := r.tune(ctx, firstWindow<<window)
		if err != nil {
			return a, err
		}
		gain, misfit := r.refit(slices.Concat(earlier, points))
		earlier, a.misfit, a.tuned, a.logMass = points, misfit, gain == 0 && r.Dim > bendLimit, r.roughLogMass(points)
		if impatient && (a.logMass == negInf || leapfrogs > 100 || misfit > 10 || r.atlas[0].step < 0.02) {
			break
		}
		// Long trajectories are worth more draws, since a better fit pays back on every later one.
		a.settled = misfit < 0.01 && gain < 0.05 ||
			window > 0 && gain < 0.1+0.25*misfit && (leapfrogs < 12 || window > 2) ||
			window == maxWindows-1 || r.leapfrogs > warmupEffort || window > 0 && r.late()
	}
	return a, nil
}

// roughLogMass is the mean log density of the points plus the main chart's entropy, up to a
// constant. It is −Inf if some coordinate seldom moves, as in a region finer than floating point.
func (r *run) roughLogMass(points []point) float64 {
	sum, moves := points[0].value, make([]int, r.Dim)
	for k, p := range points[1:] {
		sum += p.value
		for i, x := range p.x {
			if x != points[k].x[i] {
				moves[i]++
			}
		}
	}
	if slices.Min(moves) < len(points)/4 {
		return negInf
	}
	return sum/float64(len(points)) + r.atlas[0].logDet
}

// adaptAfresh is for modes that say nothing of where the mass is, such as the neck of a funnel.
// It tries a unit chart at the origin, and goes back to the modes unless that finds clearly more mass.
func (r *run) adaptAfresh(ctx context.Context, atModes adaptation) (adaptation, error) {
	modes, origin := r.atlas, make([]float64, r.Dim)
	r.atlas = atlas{{mode: modes[0].mode, mean: origin, factor: diagonalFactor(filled(r.Dim, 1)), spread: 1}}
	r.leapfrogs = 0
	a, err := r.adapt(ctx, false)
	if err != nil || a.logMass > atModes.logMass+3 {
		return a, err
	}
	r.atlas, r.leapfrogs = modes, 0
	return r.adapt(ctx, false)
}

// refit gives each chart the points that it owns. It returns the largest fall in misfit, and the largest misfit left.
func (r *run) refit(points []point) (gain, misfit float64) {
	owned := make([][]point, len(r.atlas))
	shares, work := make([]float64, len(r.atlas)), make([]float64, r.Dim)
	for _, p := range points {
		r.atlas.logMixture(shares, p.x, work)
		k := floats.MaxIdx(shares)
		owned[k] = append(owned[k], p)
	}
	for k, c := range r.atlas {
		if len(owned[k]) >= firstWindow/2 {
			before, after := c.refit(owned[k])
			gain, misfit = max(gain, before-after), max(misfit, after)
		}
	}
	return gain, misfit
}

// tune runs every walker for a window while steering its step towards the wanted
// acceptance, and then sets each chart's step to the geometric mean of those used in it.
// It returns the draws but for the first few, and the mean length of a trajectory.
func (r *run) tune(ctx context.Context, length int) (points []point, leapfrogs float64, err error) {
	const header, skipped = 4, 3 // a record starts with the chart, log step, leapfrogs and log density
	results, err := r.stage(ctx, "warming up", len(r.positions), func(i int, e *evaluator, rng *rand.Rand) []float64 {
		w := newWalker(e, r.atlas, r.positions[i], rng)
		records := make([]float64, 0, length*(header+2*r.Dim))
		logStretch := 0.0
		for t := 0; t < length && e.err == nil; t++ {
			w.glide((*nuts).move, math.Exp(logStretch))
			gain := 1 / math.Sqrt((1-acceptances[r.caution])*float64(2*t+6))
			change := clamp(gain*(w.last.accept-acceptances[r.caution]), -0.7, 0.7)
			logStretch += change
			records = append(records, float64(slices.Index(r.atlas, w.chart)), math.Log(w.last.step)+change, float64(w.last.leapfrogs), w.here.value)
			records = append(append(records, w.here.x...), w.here.grad...)
		}
		return records
	})
	if err != nil {
		return nil, 0, err
	}
	logSteps, counts := make([]float64, len(r.atlas)), make([]float64, len(r.atlas))
	for i, records := range results {
		for t, record := range slices.Collect(slices.Chunk(records, header+2*r.Dim)) {
			r.positions[i] = record[header:][:r.Dim]
			if t >= skipped {
				points = append(points, point{x: r.positions[i], grad: record[header+r.Dim:], value: record[3]})
				leapfrogs += record[2]
			}
			if k := int(record[0]); t >= length/3 && k >= 0 {
				logSteps[k] += record[1]
				counts[k]++
			}
		}
	}
	for k, c := range r.atlas {
		if counts[k] > 0 {
			c.step = math.Exp(logSteps[k] / counts[k])
		}
	}
	r.warmup, r.leapfrogs = r.warmup+length, r.leapfrogs+int(leapfrogs)
	return points, leapfrogs / float64(len(points)), nil
}

// planLeaps tries independence proposals, which need no gradient. If enough are
// accepted it plans so many for each draw that the chain stays put one time in five.
// The trial also lets the walkers find the modes in proportion to their masses.
func (r *run) planLeaps(ctx context.Context) error {
	if r.Dim > leapLimit && len(r.atlas) == 1 {
		return nil
	}
	results, err := r.stage(ctx, "trying proposals", r.Chains, func(i int, e *evaluator, rng *rand.Rand) []float64 {
		w := newWalker(e, r.atlas, r.positions[i], rng)
		accepted := 0.0
		for range trialLeaps {
			if accepted += w.leap(); len(r.atlas) > 1 {
				w.hop()
			}
		}
		return append(slices.Clone(w.here.x), accepted/trialLeaps)
	})
	if err != nil {
		return err
	}
	rate := 0.0
	for i, result := range results {
		r.positions[i] = result[:r.Dim]
		rate += result[r.Dim] / float64(r.Chains)
	}
	r.positions = r.positions[:r.Chains]
	switch {
	case rate > 0.3:
		r.leaps, r.glideEvery = int(math.Ceil(math.Log(0.2)/math.Log(1-min(rate, 0.9)))), int(20*rate*rate)+1
	case len(r.atlas) > 1:
		r.leaps = 1
	}
	return nil
}
