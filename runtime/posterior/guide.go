package posterior

import (
	"cmp"
	"context"
	"math/rand/v2"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// From sampledCost on, the modes of the likelihood are first sought on one unit in sampledShare.
	sampledCost, sampledShare = 2e5, 16
	// Such a sample has at least so many units and values, and so many values for each parameter.
	leastUnits, leastValues, valuesPerParameter = 16, 128, 16
	// guidePairs is the most pairs of opposite starts that are put around a guide.
	guidePairs = 2
)

// guides returns the modes of a posterior that resembles this one, or nil if none is cheap to know: those of a
// study's pilot, or of a sample of the units. share is how many units that posterior has for each of this one's.
func (l *landscape) guides(ctx context.Context) (peaks []*peak, share float64, err error) {
	if l.study != nil {
		// Of a rugged likelihood, other data have other modes. Emulated moments hold only around the pilot's.
		pilot, emulated := *l.study.pilot.landscapeOf(l.isExact), l.shares && !l.isExact && l.study.pilot.surrogate.Emulated()
		if pilot != nil && (emulated || len(pilot.peaks) < rugged && l.source.Everywhere()) {
			return pilot.peaks, 1, nil
		}
	}
	sample, err := l.sample()
	if sample == nil || sample.locate(ctx) != nil { // the search on all the units will say why it fails
		return nil, 0, cmp.Or(err, ctx.Err())
	}
	return sample.peaks, float64(sample.Design.Units()) / float64(l.Design.Units()), nil
}

// sample returns the landscape of some of the units, or nil if that would save little.
func (l *landscape) sample() (*landscape, error) {
	const gain = 3
	values := max(leastValues, valuesPerParameter*l.Space.Dim)
	units := max(l.Design.Units()/sampledShare, leastUnits, values*l.Design.Units()/max(l.Design.Values(), 1))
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
	return sample, nil
}

// follow expects the modes of the guides, with their variances times share. It returns them as starts, with opposite
// points some way down their sides, since with other data one mode may part in two.
func (l *landscape) follow(guides []*peak, share float64) (starts [][]float64) {
	const deviations = 2
	source := rand.NewPCG(l.key("guides"), 0)
	for _, p := range guides {
		expected := &peak{Mode: sampler.Mode{X: p.X, Covariance: &mat.SymDense{}}, centre: p.centre}
		expected.Covariance.ScaleSym(share, p.Covariance)
		l.peaks, starts = append(l.peaks, expected), append(starts, p.X)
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
