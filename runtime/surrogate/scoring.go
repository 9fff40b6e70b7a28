package surrogate

import (
	"context"
	"errors"
	"math"

	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	// exhaustion is the multiple of its patience at which a calibration stops, unless J looks hopeless.
	exhaustion = 8
	// looseTolerance moves the coverage of a 95% interval by a third of a point.
	looseTolerance = 0.03
	// A J whose relative error is still hopeless after so many draws, or rough at the end, is taken to
	// be infinite.
	hopeless, hopelessDraws = 0.25, 1 << 19
	rough, maxScoreDraws    = 0.1, 1 << 24
	// partSlack is how much rougher than their average the J of one part may be.
	partSlack = 3
	// A squared score has heavy tails, so an error that falls faster than the root of the draws has probably
	// missed a rare large one. The error expected from the round before then stands, and may be this much over
	// its target.
	carriedSlack = 1.25
)

// scoring finds J from the tallies of all the cohorts, given the moments.
type scoring struct {
	*Surrogate
	tallies []*scoreTally
	v       []float64
	// first is the number of draws to begin with. Past patience draws, less accuracy is asked for.
	first    int
	patience float64
}

// estimate uses importance sampling where that helps, and plain draws where it does not or cannot be trusted.
func (s scoring) estimate(ctx context.Context) (j simulate.Jackknife, settled bool, err error) {
	if err := s.extend(ctx, s.first); err != nil {
		return j, false, err
	}
	tilted, err := s.tilted(ctx)
	if tilted != nil {
		j, settled, err = tilted.settle(ctx)
		if err == nil && tilted.reachesFarEnough() || ctx.Err() != nil || errors.Is(err, work.ErrShareDone) {
			return j, settled, err
		}
	} else if err != nil {
		return j, false, err
	}
	return s.settle(ctx)
}

func (s scoring) extend(ctx context.Context, draws int) error {
	for _, t := range s.tallies {
		if err := t.extend(ctx, draws); err != nil {
			return err
		}
	}
	return nil
}

// measure returns J as it now is, its error over the target, and the largest such ratio for J and G when the
// target gives way to the cost.
func (s scoring) measure(draws int) (j simulate.Jackknife, ofJ, ratio float64) {
	j, _ = simulate.NewJackknife(simulate.Replicates, func(without int) ([]float64, error) {
		total := make([]float64, len(s.v))
		for _, t := range s.tallies {
			t.average(total, t.sums.Without(without))
		}
		return total, nil
	})
	g := godambeOf(j, func(_ int, j []float64) ([]float64, []float64) { return s.v, j })
	ofJ = Figure{j.Value, j.Error()}.Shortfall(0)
	ratio = max(ofJ, Figure{g.Value, g.Error()}.Shortfall(draws))
	if float64(draws)*ratio*ratio > s.patience {
		ratio *= Tolerance / looseTolerance
	}
	if s.Part > 0 {
		ratio /= partSlack
	}
	return j, ofJ, ratio
}

// settle adds draws until J and G are accurate.
func (s scoring) settle(ctx context.Context) (j simulate.Jackknife, settled bool, err error) {
	draws, growth := s.first, simulate.Growth{Pool: s.Engine.Pool}
	all := work.Simulations{
		Count: len(s.tallies), Draws: func(k int) int { return s.tallies[k].draws },
		Double: func(k, times int) error { return s.tallies[k].extend(ctx, times*draws) },
	}
	if err := s.extend(ctx, draws); err != nil {
		return j, false, err
	}
	for expected := 0.0; ; {
		j, ofJ, ratio := s.measure(draws)
		if ratio <= 1 && expected <= carriedSlack {
			if 0 < ratio && ratio < expected {
				j.Inflate(expected / ratio)
			}
			return j, true, nil
		}
		if !s.reachesFarEnough() {
			return j, false, nil
		}
		factor := growth.Next(draws, ratio)
		expected = ratio / math.Sqrt(float64(factor))
		ended := factor == 1 || draws >= maxScoreDraws
		if relative := ofJ * Tolerance; relative > hopeless && draws >= hopelessDraws || relative > rough && ended {
			cause := "It may be infinite"
			if factor == 1 {
				cause = "The budget has run out, so raise --budget. It may also be infinite"
			}
			return j, false, plan.Unreliablef("the variance of the surrogate's score is still uncertain by %.0f%% after %d draws%s. "+
				"%s, as it is for observations with no fourth moment, and then the surrogate cannot be calibrated; "+
				`observe a transform with lighter tails, such as the logarithm, or give the observations a law and use likelihood = "exact"`,
				100*relative, draws, s.Model.Circumstances(s.tallies[0].theta, ""), cause)
		}
		if ended || float64(draws) > exhaustion*s.patience && ofJ*Tolerance <= hopeless {
			return j, false, nil
		}
		if err := growth.Grow(draws, ratio, factor, all); err != nil {
			return j, false, err
		}
		draws *= factor
	}
}
