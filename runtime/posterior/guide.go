package posterior

import (
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// From sampledCost on, the modes of the likelihood are first sought on one unit in sampledShare.
	sampledCost, sampledShare = 2e5, 16
	// Such a sample has at least so many units, and so many for each parameter.
	leastSample, unitsPerParameter = 128, 16
	// guidePairs is the most pairs of opposite starts that are put around a guide.
	guidePairs = 2
)

// guides returns the modes of a posterior that resembles this one, or nil if none is cheap to know: those of a
// study's pilot, or of a sample of the units.
func (l *landscape) guides(ctx context.Context) ([]*peak, error) {
	if l.study != nil {
		// Of a rugged likelihood, other data have other modes. Emulated moments hold only around the pilot's.
		pilot, emulated := *l.study.pilot.landscapeOf(l.isExact), l.shares && !l.isExact && l.study.pilot.surrogate.Emulated()
		if pilot != nil && (emulated || len(pilot.peaks) < rugged && l.source.Everywhere()) {
			return pilot.peaks, nil
		}
	}
	const gain = 4
	units := max(l.Design.Units()/sampledShare, leastSample, unitsPerParameter*l.Space.Dim)
	if gain*units > l.Design.Units() || !l.source.Everywhere() || l.Design.Model.HasFunction() {
		return nil, nil
	}
	whole, err := l.source.Likelihood(simulate.All)
	if err != nil || whole.Cost() < sampledCost {
		return nil, err
	}
	d, err := design.New(l.Design.Model, l.Design.Set.Sample(units, l.key("sample")))
	if err != nil {
		return nil, err
	}
	sample, err := (&Fitter{Design: d, Space: l.Space, Engine: l.Engine, Pool: l.Pool, Seed: l.Seed}).newLandscape(l.isExact)
	if err != nil {
		return nil, err
	}
	if part, err := sample.source.Likelihood(simulate.All); err != nil || 2*part.Cost() > whole.Cost() {
		return nil, err
	}
	if sample.locate(ctx) != nil { // the search on all the units will say why
		return nil, ctx.Err()
	}
	return sample.peaks, nil
}

// startsAround returns the modes of the guides, and opposite points some way down their sides. With other data
// one mode may part in two.
func (l *landscape) startsAround(guides []*peak) (starts [][]float64) {
	const deviations = 2
	source := rand.NewPCG(l.key("guides"), 0)
	for _, p := range guides {
		starts = append(starts, p.X)
		normal, ok := distmv.NewNormal(make([]float64, len(p.X)), p.Covariance, nil)
		for pair := 0; ok && len(guides) < rugged && pair < min(len(p.X), guidePairs); pair++ {
			signs := make([]float64, len(p.X))
			for i := range signs {
				signs[i] = float64(source.Uint64()>>63)*2 - 1
			}
			step := normal.TransformNormal(nil, signs)
			starts = append(starts, floats.AddScaledTo(signs, p.X, deviations, step), floats.AddScaledTo(step, p.X, -deviations, step))
		}
	}
	return starts
}
