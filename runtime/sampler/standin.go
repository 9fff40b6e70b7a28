package sampler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/emulate"
)

const (
	// A density is worth a stand-in from this cost on, and in up to so many dimensions and modes.
	standInCost, standInDim, standInModes = 5e4, 24, 4
	// A fit takes the cube of its terms. That may be termShare of the cost of the draws, up to maxTerms.
	maxTerms, termShare = 700, 0.06
	// standInEffort bounds a job's evaluations for each draw. A stand-in that takes more is probably wrong.
	standInEffort = 16
	// The tolerances bound the root mean square error in the log density, and so the error of a mean in standard
	// deviations. Most of that error averages out. Each is set beside the error of its way of sampling.
	chainTolerance, planeTolerance = 0.04, 0.004
	// chainRim is the share of a dome's reach within which its polynomial has nodes on all sides.
	chainRim = 0.9
	// doublingGain is the most that twice the nodes can be hoped to divide the error by.
	doublingGain = 4
	// maxSamplings bounds how often the draws may show a stand-in to be wrong.
	maxSamplings = 3
)

// standIn is a polynomial for each mode of a costly density. Beyond their rims it is the density itself, so that
// the tails are exact. Quadrature would spend most of its time there, so in the plane it is zero beyond rims that
// hold all the mass.
type standIn struct {
	Target
	Options
	domes          []*dome
	tolerance, rim float64
	// mostNodes keeps the evaluations for one mode to a small part of those that sampling would take.
	mostNodes int
	rounds    int
}

// sampleStandIn draws from a stand-in that matches the density, both at points that it was not fitted to and at
// its own draws. It returns nil if the density is cheap, or none is found.
func sampleStandIn(ctx context.Context, t Target, modes []Mode, o Options) (*Draws, error) {
	s := &standIn{Target: t, Options: o, tolerance: chainTolerance, rim: chainRim, mostNodes: min(max(o.Draws/6, 200), 1000)}
	if t.Dim == 2 {
		s.tolerance, s.rim, s.mostNodes = planeTolerance, 1, 60
	}
	for _, c := range newAtlas(modes, quadratureDepth) {
		s.domes = append(s.domes, &dome{chart: c, top: modes[c.mode].LogDensity, mostTerms: int(min(math.Cbrt(termShare*t.Cost*float64(o.Draws)), maxTerms))})
	}
	// Fitting takes longer in more dimensions.
	if t.Cost < standInCost*max(square(float64(t.Dim)/8), 1) || t.Dim < 2 || t.Dim > standInDim || len(s.domes) > standInModes {
		return nil, nil
	}
	for _, c := range s.domes {
		if fitted, err := s.fitDome(ctx, c); !fitted || t.Dim == 2 && !s.enclosed(c) {
			return nil, err
		}
	}
	for range maxSamplings {
		cheap := t
		cheap.New = s.newDensity
		draws, err := sampleDirectly(ctx, cheap, modes, o)
		if errors.Is(err, errLaborious) {
			break
		} else if err != nil {
			return nil, err
		}
		if misfit, err := s.checkDraws(ctx, draws); err != nil || !(misfit <= doublingGain*doublingGain) {
			return nil, err
		} else if misfit <= 1 {
			return draws, nil
		}
	}
	return nil, nil
}

// evaluate runs jobs that each return nodes of a dome, as [value, z…, gradient…].
func (s *standIn) evaluate(ctx context.Context, n int, job func(i int, e *evaluator) []float64) (nodes []emulate.Node, err error) {
	s.rounds++
	results, err := s.each(ctx, fmt.Sprintf("fitting a stand-in, round %d", s.rounds), n, job)
	for row := range slices.Chunk(slices.Concat(results...), 1+2*s.Dim) {
		nodes = append(nodes, emulate.Node{Value: row[0], At: row[1:][:s.Dim], Gradient: row[1+s.Dim:]})
	}
	return nodes, err
}

// fitDome doubles the nodes around a mode until the new ones were foreseen, and reports whether that came about.
func (s *standIn) fitDome(ctx context.Context, c *dome) (fitted bool, err error) {
	nodes, err := s.evaluate(ctx, 2*s.Dim, func(i int, e *evaluator) []float64 { return c.probeAxis(e, i/2, float64(2*(i%2)-1)) })
	if err != nil || !c.setReach(nodes) {
		return false, err
	}
	cloud := random.NewSobol(random.Key(s.Key, "stand-in"), s.Dim)
	for used, count := 0, 2*s.Dim+4; ; used, count = used+count, max(used+count, 16) {
		points := make([][]float64, count)
		for i := range points {
			points[i] = c.scatter(cloud, used+i)
		}
		more, err := s.evaluateAt(ctx, c, points)
		if err != nil {
			return false, err
		}
		misfit := math.Inf(1)
		if c.surface != nil {
			hope := math.Pow(doublingGain, math.Floor(math.Log2(float64(s.mostNodes)/float64(used+count))))
			if c.surface.Len() >= c.mostTerms {
				hope = min(hope, doublingGain/2)
			}
			if misfit = c.misfit(more) / s.tolerance; !(misfit <= max(hope, 1)) {
				return false, nil
			}
		}
		if fitted = c.refit(append(nodes, more...)); !fitted || misfit <= 1 {
			return fitted, nil
		}
		nodes = nil
	}
}

func (s *standIn) evaluateAt(ctx context.Context, c *dome, points [][]float64) ([]emulate.Node, error) {
	return s.evaluate(ctx, len(points), func(i int, e *evaluator) []float64 { return c.node(e, points[i]) })
}

// checkDraws compares the stand-in with the density at some of its draws, the outermost among them. It returns
// the misfit over its tolerance, and fits the domes again if that is over 1.
func (s *standIn) checkDraws(ctx context.Context, draws *Draws) (misfit float64, err error) {
	own := make([][][]float64, len(s.domes))
	for _, chain := range draws.Chains {
		for x := range slices.Chunk(chain.X, s.Dim) {
			z := make([]float64, s.Dim)
			if k := s.nearest(x, z); s.domes[k].radius(z) <= s.rim {
				own[k] = append(own[k], z)
			}
		}
	}
	for k, c := range s.domes {
		points := emulate.Extremes(own[k])
		for i, count := 0, min(2*s.Dim, 16, len(own[k])); i < count; i++ {
			points = append(points, own[k][i*len(own[k])/count])
		}
		nodes, err := s.evaluateAt(ctx, c, points)
		if err != nil {
			return 0, err
		} else if len(nodes) == 0 {
			continue
		}
		ownMisfit := c.misfit(nodes) / s.tolerance
		if misfit = max(misfit, ownMisfit); !(ownMisfit <= 1) && !c.refit(nodes) {
			return math.Inf(1), nil
		}
	}
	return misfit, nil
}

// enclosed reports whether next to no mass crosses the rim of a dome in the plane.
func (s *standIn) enclosed(c *dome) bool {
	const spokes = 32
	z, work := make([]float64, 2), make([]float64, 2*c.surface.Len())
	for spoke := range spokes {
		z[0], z[1] = math.Sincos(2 * math.Pi * float64(spoke) / spokes)
		if floats.Scale(1/c.radius(z), z); c.depth(c.surface.At(z, nil, work)) < thinDepth {
			return false
		}
	}
	return true
}

// nearest returns the dome in whose radii x lies least far out, and sets z to its coordinates there.
func (s *standIn) nearest(x, z []float64) (best int) {
	least := math.Inf(1)
	for k := 0; k < len(s.domes) && len(s.domes) > 1; k++ {
		if s.domes[k].locate(z, x); s.domes[k].radius(z) < least {
			best, least = k, s.domes[k].radius(z)
		}
	}
	s.domes[best].locate(z, x)
	return best
}

var errLaborious = errors.New("the stand-in is hard to sample")

// standInDensity is the workspace for evaluating a stand-in.
type standInDensity struct {
	*standIn
	z, work []float64
	calls   int
	whole   Density
}

func (s *standIn) newDensity() Density {
	d := &standInDensity{standIn: s, whole: s.New(), z: make([]float64, s.Dim)}
	for _, c := range s.domes {
		d.work = make([]float64, max(len(d.work), 2*c.surface.Len()))
	}
	return d
}

func (d *standInDensity) LogDensity(x, grad []float64) (float64, error) {
	if d.calls++; d.calls > standInEffort*max(d.Draws, 1000) {
		return 0, errLaborious
	}
	c := d.domes[d.nearest(x, d.z)]
	switch outside := c.radius(d.z) > d.rim; {
	case outside && d.Dim == 2:
		return negInf, nil
	case outside:
		d.calls += 4 * standInEffort
		return d.whole.LogDensity(x, grad)
	case grad == nil:
		return c.top + c.surface.At(d.z, nil, d.work), nil
	}
	value := c.surface.At(d.z, grad, d.work)
	c.factor.solveTransposed(grad)
	return c.top + value, nil
}
