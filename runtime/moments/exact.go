package moments

import (
	"context"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// errorless holds the methods that all sources without Monte Carlo error share.
type errorless struct{}

func (errorless) Tables(int) ir.Values              { return nil }
func (errorless) Draws() int                        { return 0 }
func (errorless) Extend(context.Context, int) error { return nil }
func (errorless) Global() bool                      { return true }

// exact is a closed form.
type exact struct {
	errorless
	graph *Graph
}

func (exact) Method() (string, string)               { return Exact, "closed form" }
func (e exact) Graph() *Graph                        { return e.graph }
func (exact) Focus(context.Context, []float64) error { return nil }

// integrator returns the moments of a function of noise, if it can.
type integrator func(x *ir.Node, ix closedform.Index) (closedform.Moments, bool)

// maxFeatures bounds the features whose covariance is worth finding once for every θ.
const maxFeatures = 600

// integrate applies the integrator to the signal and its noise level. Where one of them is linear in
// values that do not move, it integrates those alone, and the work is done once for every θ.
func (in integrator) integrate(ix closedform.Index, signal, noiseVariance *ir.Node) *Graph {
	of := func(x *ir.Node) (closedform.Moments, bool) {
		fixed := ir.Frontier(ir.Random, func(n *ir.Node) bool { return !n.DependsOn(ir.Moving) }, x)
		if ir.Degree(ir.Noise, x) > 1 {
			f := closedform.Stack(fixed)
			if linear := f.Of(x); f.Entry.Len <= maxFeatures && ir.Degree(ir.Random, linear) == 1 {
				if m, ok := in(f.Join(fixed), f.Index); ok {
					return f.Through(linear, ix, f.SpreadOf(m.Mean, m.Cov)), true
				}
			}
		}
		return in(x, ix)
	}
	ofSignal, ok := of(signal)
	if !ok {
		return nil
	}
	ofNoise, ok := of(noiseVariance)
	if !ok {
		return nil
	}
	return &Graph{ofSignal, ofNoise.Mean}
}

type closedFormKey struct{}

// closedForm returns nil if there is none.
func closedForm(u *plan.Unit) (*Graph, error) {
	return plan.Keep(u, closedFormKey{}, func() (*Graph, error) {
		f, err := u.Forward()
		if err != nil {
			return nil, err
		}
		if graph := integrator(closedform.Of).integrate(u.Index, f.Signal, f.NoiseVariance); graph != nil {
			return graph, nil
		}
		return matched(u), nil
	})
}

// matched covers signals that are linear in latents of any law. Only the latents' means and variances
// matter then, so normals with the same ones may stand in for them.
func matched(u *plan.Unit) *Graph {
	for _, o := range u.Observations {
		if !plan.HasMoments(o.Law) {
			return nil
		}
	}
	latents := u.DrawLatents(func(l *ir.Variable) *ir.Node {
		if !plan.HasMoments(l.Law) {
			return nil
		}
		return l.Law.Mean.Add(l.Law.Variance.Sqrt().Mul(u.Model.Graph.Noise(l.Value.Shape...)))
	})
	signal := u.Lowered(latents, u.Join(func(o *ir.Observation) *ir.Node { return o.Law.Mean }))
	variance := ir.Unguarded(u.Lowered(latents, u.Join(func(o *ir.Observation) *ir.Node { return o.Law.Variance })))
	if ir.Degree(ir.Noise, signal, variance) > 1 {
		return nil
	}
	return integrator(closedform.Of).integrate(u.Index, signal, variance)
}
