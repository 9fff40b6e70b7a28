package posterior

import (
	"context"
	"slices"

	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// UnitPosteriors returns the posterior of the reports in each unit, in the order of the data. Whatever the
// likelihood, the latents follow their exact law given θ and the unit's data, and θ follows the fit.
func (fit *Fit) UnitPosteriors(ctx context.Context, level float64) ([]exact.UnitPosterior, error) {
	l := fit.landscape
	in, err := exact.New(l.Design)
	if err != nil {
		return nil, err
	}
	regions, err := l.regionsAround(l.peaks[:1])
	if err != nil {
		return nil, err
	}
	request := exact.UnitRequest{Region: regions[0], Level: level, Key: l.key("units")}
	dim := l.Space.Dim
	if fit.Likelihood == BvM {
		dim = len(fit.Estimate)
	}
	points := slices.Collect(slices.Chunk(fit.points(), dim))
	count := min(thetasFor(in, l.Design.Units()), len(points))
	for i := range count {
		request.Thetas = append(request.Thetas, points[i*len(points)/count])
	}
	if fit.Likelihood != BvM {
		if request.Thetas, err = l.thetas(request.Thetas); err != nil {
			return nil, err
		}
	}
	return in.UnitPosteriors(ctx, l.Pool, request)
}

// thetasFor returns how many draws of θ to average over. The more units there are, the less θ adds to the
// uncertainty about one of them; unless nothing else is uncertain.
func thetasFor(in *exact.Integral, units int) int {
	const fewest, most, pairs = 64, 512, 1 << 14
	if in.Dim == 0 {
		return 4 * most
	}
	return min(max(simulate.CeilPower(pairs/float64(units)), fewest), most)
}
