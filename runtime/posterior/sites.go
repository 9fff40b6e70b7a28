package posterior

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distmv"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/runtime/sampler"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// widenTo makes the fitter's moments accurate over a region that holds the given values of θ, as well as the
// surrogate posterior of its own data.
func (f *Fitter) widenTo(ctx context.Context, thetas [][]float64) error {
	l, _, err := f.explore(ctx, Surrogate)
	if err != nil {
		return err
	}
	if s, ok := l.source.(*surrogateSource); ok {
		s.widened = append(s.widened, thetas...)
	}
	return l.focus(ctx)
}

// sites returns the values of θ at which emulated moments must hold: those around the peaks, the maxima of the
// likelihood, and all that have been drawn or asked for.
func (s *surrogateSource) sites(ctx context.Context) (sites []moments.Site, err error) {
	like, err := s.Likelihood(simulate.All)
	if err != nil {
		return nil, err
	}
	points := slices.Clone(s.drawn)
	for _, p := range s.peaks {
		points = append(points, s.around(p)...)
	}
	density := prior.Posterior{Space: s.fitter.Space, Likelihood: like}
	const jobs = 8
	results, err := s.fitter.Pool.Each(ctx, "surveying the posterior", jobs, func(job int) (values []float64, err error) {
		for _, x := range points[job*len(points)/jobs : (job+1)*len(points)/jobs] {
			value, err := density.LogDensity(x, nil)
			if err != nil {
				return nil, err
			}
			values = append(values, value)
		}
		return values, nil
	})
	if err != nil {
		return nil, err
	}
	values, top := slices.Concat(results...), math.Inf(-1)
	for _, value := range values {
		if value > top {
			top = value
		}
	}
	deepest := 12 + float64(s.fitter.Space.Dim)
	for i, x := range points {
		site := moments.Site{Depth: top - values[i], Drawn: i < len(s.drawn)}
		if site.Depth < deepest || site.Drawn && site.Depth < 10*deepest {
			if site.Theta, err = s.fitter.Space.Theta(x); err != nil {
				return nil, err
			}
			sites = append(sites, site)
		}
	}
	for _, theta := range s.widened {
		sites = append(sites, moments.Site{Theta: theta, Depth: 2, Drawn: true})
	}
	for _, p := range s.peaks {
		sites = append(sites, moments.Site{Theta: p.centre, Depth: s.peaks[0].LogMass - p.LogMass})
		if site, ok := s.maximum(ctx, like, p); ok {
			sites = append(sites, site)
		}
	}
	return sites, ctx.Err()
}

// around returns a peak's mode, and Sobol points of its normal approximation, most of them stretched.
func (s *surrogateSource) around(p *peak) [][]float64 {
	dim := len(p.X)
	points := [][]float64{p.X}
	normal, ok := distmv.NewNormal(make([]float64, dim), p.Covariance, nil)
	if !ok {
		return points
	}
	sobol, z := random.NewSobol(s.fitter.key("sites"), min(dim, random.MaxSobol)), make([]float64, dim)
	for k := range 128 * min(dim, 8) {
		for i := range min(dim, random.MaxSobol) {
			sobol.Normals(z[i:][:1], i, uint64(k))
		}
		stretch := []float64{1, 1.4, 2}[k%3]
		points = append(points, floats.AddScaledTo(make([]float64, dim), p.X, stretch, normal.TransformNormal(nil, z)))
	}
	return points
}

// maximum returns the site of the likelihood's maximum near a peak. It is followed for a dozen standard
// deviations at most, since there may be none.
func (s *surrogateSource) maximum(ctx context.Context, like likelihood.Func, p *peak) (moments.Site, bool) {
	const deviations = 12
	lower, upper := s.Model.Bounds()
	for i, sd := range p.mode().SD {
		lower[i], upper[i] = max(lower[i], p.centre[i]-deviations*sd), min(upper[i], p.centre[i]+deviations*sd)
	}
	theta, _, err := sampler.Maximize(ctx, prior.Confined{Space: s.fitter.Space, Likelihood: like}, p.centre, lower, upper, p.spread)
	precision := inverse(p.spread.RawSymmetric().Data)
	if err != nil || precision == nil {
		return moments.Site{}, false
	}
	gap := mat.NewVecDense(len(theta), floats.SubTo(make([]float64, len(theta)), theta, p.centre))
	return moments.Site{Theta: theta, Depth: s.peaks[0].LogMass - p.LogMass + mat.Inner(gap, precision, gap)/2}, true
}
