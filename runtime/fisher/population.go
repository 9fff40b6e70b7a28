package fisher

import (
	"context"
	"slices"
	"time"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// The Sobol points in each design that stand for a law of the inputs: at first and at most, and the same
// where each point costs a simulation, or as much.
const (
	firstPoints, maxPoints                   = 128, 8192
	firstSimulatedPoints, maxSimulatedPoints = 4, 64
)

// accuracy is the relative error that an information may have.
const accuracy = 0.01

// Population is the units that an information is averaged over.
type Population struct {
	engine *moments.Engine
	// designs has one design if the inputs are fixed. If they follow a law it has one for each replicate,
	// with Sobol points of its own, so that their spread shows the error of the points.
	designs []*design.Design

	layout simulate.Layout
	model  *plan.Model
	points int
	sets   []*moments.Set // by design, once the surrogate has been found
}

// NewPopulation returns the units of a layout, whose own number of units it ignores.
func NewPopulation(engine *moments.Engine, model *plan.Model, layout simulate.Layout) (*Population, error) {
	p := &Population{engine: engine, layout: layout, model: model}
	return p, p.spread(firstPoints)
}

// spread makes the designs, with at least that many points each.
func (p *Population) spread(points int) error {
	layout, count := p.layout, 1
	if layout.Units = 1; layout.Base != nil {
		layout.Units = layout.Base.Units()
	}
	if layout.IsRandom() {
		layout.Units, count = layout.Units*((points+layout.Units-1)/layout.Units), simulate.Replicates
	}
	p.points, p.designs, p.sets = layout.Units, make([]*design.Design, count), nil
	for r := range p.designs {
		var err error
		if p.designs[r], err = layout.Design(p.model, random.Key(p.engine.Seed, "population", uint64(r)), true); err != nil {
			return err
		}
	}
	return nil
}

// Method describes how Surrogate found the moments.
func (p *Population) Method() string {
	if p.sets == nil {
		return ""
	}
	_, description := p.sets[0].Method()
	return description
}

// Surrogate returns V, J and G. Their errors include that of the points that stand for the inputs' law,
// and it adds points until that is small.
func (p *Population) Surrogate(ctx context.Context, theta []float64) (*surrogate.Information, error) {
	const growth = 4
	most, err := p.sizeForMoments(ctx, theta)
	if err != nil {
		return nil, err
	}
	for {
		began := time.Now()
		parts, err := p.byDesign(ctx, theta)
		if err != nil {
			return nil, err
		}
		if len(parts) == 1 {
			return parts[0], nil
		}
		info, shortfall := pooled(parts, p.independent())
		if shortfall <= 1 || p.points >= most || !p.engine.Pool.Affords(growth*time.Since(began)) {
			info.Settled = info.Settled && shortfall <= 1
			return info, nil
		}
		if err := p.spread(min(growth*p.points, most)); err != nil {
			return nil, err
		}
	}
}

// sizeForMoments tries the moments on one point, and gives the designs as many as suits their cost. It
// returns the most that they should grow to.
func (p *Population) sizeForMoments(ctx context.Context, theta []float64) (most int, err error) {
	if len(p.designs) == 1 {
		return 0, nil
	}
	layout := p.layout
	layout.Units = 1
	d, err := layout.Design(p.model, random.Key(p.engine.Seed, "population"), true)
	if err != nil {
		return 0, err
	}
	set, err := p.engine.For(d)
	if err == nil && set.Global() {
		_, err = set.Focus(ctx, theta) // quadrature may give way to simulation
	}
	if err != nil {
		return 0, err
	}
	const costlyPoint = 2e5
	graph := set.Sources[0].Graph()
	switch method, _ := set.Method(); {
	case !set.Global() || ir.Work(ir.Covariate, graph.Mean, graph.Cov) > costlyPoint:
		return maxSimulatedPoints, p.spread(firstSimulatedPoints)
	case method == moments.Exact && d.Cohorts[0].Unit.Entry.Len == 1:
		return maxPoints, p.spread(scorePoints)
	}
	return maxPoints, nil
}

// focus finds the moments of each design near θ.
func (p *Population) focus(ctx context.Context, theta []float64) error {
	const checkedPoints = 16
	sets := make([]*moments.Set, len(p.designs))
	for r, d := range p.designs {
		// A rule that was checked on enough of the inputs holds for the rest.
		if r > 0 && sets[r-1].Draws() == 0 && r*p.points >= checkedPoints {
			if same, applies := sets[r-1].For(d); applies {
				sets[r] = same
				continue
			}
		}
		var err error
		if sets[r], err = p.engine.For(d); err != nil {
			return err
		}
		if _, err := sets[r].Focus(ctx, theta); err != nil {
			return err
		}
	}
	p.sets = sets
	return nil
}

func (p *Population) byDesign(ctx context.Context, theta []float64) (parts []*surrogate.Information, err error) {
	if err := p.focus(ctx, theta); err != nil {
		return nil, err
	}
	for r, set := range p.sets {
		s := surrogate.New(set)
		if p.independent() {
			s.Part = r + 1
		}
		part, err := s.Information(ctx, theta)
		if err != nil {
			return nil, err
		}
		parts = append(parts, part)
	}
	return parts, nil
}

// independent reports whether there are several designs that need share no draws, since their moments have none.
func (p *Population) independent() bool {
	return len(p.sets) > 1 && !slices.ContainsFunc(p.sets, func(s *moments.Set) bool { return s.Draws() > 0 })
}

// pooled averages V and J over the designs, and then forms G. It returns the error that their spread shows,
// over its target. That of any draws they share is added afterwards.
func pooled(parts []*surrogate.Information, independent bool) (info *surrogate.Information, shortfall float64) {
	var v, j, vErrors, jErrors, gErrors repeats
	info = &surrogate.Information{Settled: true}
	for _, part := range parts {
		v, j, info.Settled = append(v, part.V.Value), append(j, part.J.Value), info.Settled && part.Settled
		vErrors, jErrors, gErrors = append(vErrors, part.V.Error), append(jErrors, part.J.Error), append(gErrors, part.G.Error)
	}
	g, _ := simulate.NewJackknife(len(parts), func(without int) ([]float64, error) {
		return surrogate.Godambe(v.meanWithout(without), j.meanWithout(without)), nil
	})
	info.V, info.J, info.G = v.figure(), j.figure(), surrogate.Figure{Value: g.Value, Error: g.Error()}
	shortfall = max(info.V.Shortfall(0), info.J.Shortfall(0), info.G.Shortfall(0)) * surrogate.Tolerance / accuracy
	if !independent {
		info.V, info.J, info.G = widened(info.V, vErrors.mean()), widened(info.J, jErrors.mean()), widened(info.G, gErrors.mean())
	}
	return info, shortfall
}

// meanWithout returns the mean of all the estimates but one, or of [simulate.All].
func (r repeats) meanWithout(i int) []float64 {
	return slices.Delete(slices.Clone(r), max(i, 0), i+1).mean()
}

// curvature returns V for the moments as they now are, with the error of the inputs' points alone.
func (p *Population) curvature(theta []float64) (surrogate.Figure, error) {
	var v repeats
	for _, set := range p.sets {
		part, err := surrogate.New(set).Curvature(theta)
		if err != nil {
			return surrogate.Figure{}, err
		}
		v = append(v, part.Value)
	}
	return v.figure(), nil
}
