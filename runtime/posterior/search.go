package posterior

import (
	"context"
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// The first scan may take firstScanWork operations, and a later one lastScanWork. Each evaluation costs
	// callCost beyond its arithmetic.
	firstScanWork, lastScanWork, callCost = 2e7, 5e10, 3000
	// A scan has from minScan to maxScan points, and is scanGrowth times the one before.
	minScan, maxScan, scanGrowth = 64, 1 << 19, 8
	// maxScanDim is the most parameters in which points spread over the prior can be hoped to find a mode.
	maxScanDim = 12
	// rugged is the number of rival modes that shows a likelihood to have many, as a frequency does.
	rugged, veryRugged = 3, 10
)

// search looks for modes that the starts missed. A small scan of the prior suffices if it finds nothing. Where
// it finds a better mode, or the likelihood is rugged, scans grow until two in a row add nothing.
func (l *landscape) search(ctx context.Context) error {
	if !l.source.Everywhere() || l.Space.Dim > maxScanDim {
		return nil
	}
	if _, integrated := l.source.(*integralSource); integrated {
		return l.searchSurrogate(ctx)
	}
	cost := l.likelihood.Cost() + callCost
	count, quiet := max(min(256*l.Space.Dim, int(firstScanWork/cost)), minScan), 1
	if len(l.peaks) >= rugged {
		quiet = 0
	}
	// With dozens of rivals, the best mode may be one that even a large scan can miss.
	worthMore := func() bool { return len(l.peaks) >= veryRugged && float64(count)*cost < lastScanWork/10 }
	for round, scanned := 0, 0; quiet < 2 || worthMore(); round, scanned, count = round+1, scanned+count, min(count*scanGrowth, maxScan) {
		if scanned > 2*maxScan || float64(count)*cost > lastScanWork {
			if quiet > 0 {
				break
			}
			return plan.Unreliablef("the likelihood has many modes, and the search was still finding better ones after %d points; "+
				"narrow the priors, above all that of a frequency or a location", scanned)
		}
		best := l.peaks[0].LogMass
		if err := l.scan(ctx, round, count); err != nil {
			return err
		}
		const better = 1
		if quiet++; l.peaks[0].LogMass > best+better || round == 0 && len(l.peaks) >= rugged {
			quiet = 0
		}
	}
	return nil
}

// searchSurrogate climbs from those modes of the surrogate that are new, if that adds little work. Far from the data
// a coarse quadrature is too rough to be scanned itself.
func (l *landscape) searchSurrogate(ctx context.Context) error {
	const apart, cheap = 3, 1e6 // standard deviations, and operations
	guide, err := l.newLandscape(false)
	if err != nil || !guide.source.Everywhere() {
		return nil // the exact likelihood does not need the surrogate to exist
	}
	if like, err := guide.source.Likelihood(simulate.All); err != nil || like.Cost() > min(l.likelihood.Cost(), cheap+l.likelihood.Cost()/8) || guide.locate(ctx) != nil {
		return ctx.Err()
	}
	starts := l.modePoints()
	for _, p := range guide.peaks {
		if err := p.linearise(l.Space); err != nil {
			return err
		}
		region := exact.Region{Centre: p.centre, Scale: p.mode().SD}
		if !slices.ContainsFunc(l.peaks, func(known *peak) bool { return region.Distance(known.centre) < apart }) {
			starts = append(starts, p.X)
		}
	}
	if len(starts) == len(l.peaks) {
		return nil
	}
	return l.climb(ctx, starts)
}

// scan climbs from the most promising of count points. Every fourth is the best mode with one coordinate
// drawn afresh, which finds the right frequency or phase once the other parameters are about right.
func (l *landscape) scan(ctx context.Context, round, count int) error {
	points, err := l.Space.Starts(l.key(fmt.Sprint("scan ", round)), count)
	if err != nil {
		return err
	}
	for i := 0; i < len(points); i += 4 {
		coordinate := i / 4 % l.Space.Dim
		drawn := points[len(points)-1-i/4][coordinate]
		points[i] = slices.Clone(l.peaks[0].X)
		points[i][coordinate] = drawn
	}
	starts, err := sampler.Scan(ctx, l.target(l.likelihood, "modes"), l.modes(), points, 4<<min(round, 3))
	if err != nil || len(starts) == 0 {
		return err
	}
	return l.climb(ctx, append(l.modePoints(), starts...))
}
