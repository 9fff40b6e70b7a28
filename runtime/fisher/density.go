package fisher

import (
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// logDensity returns that of the chosen observations given the latents, as a function of the unit's X.
func logDensity(u *plan.Unit, chosen func(*ir.Observation) bool) (*ir.Node, error) {
	terms, err := likelihood.Conditional(u)
	total := u.Model.Graph.Number(0)
	for i, term := range terms {
		if chosen(u.Observations[i]) {
			total = total.Add(term.Value)
		}
	}
	return total, err
}

func everyObservation(*ir.Observation) bool { return true }

// atDraw returns a function of the unit's X and latents as a function of its noise.
func atDraw(u *plan.Unit, f *plan.Forward, n *ir.Node) *ir.Node {
	drawn := ir.Substitution{u.X: f.Sample}
	maps.Copy(drawn, f.Latents)
	return drawn.Of(n)
}

// edgeMoves reports whether θ moves an end of the law's support, once the given latents are replaced.
// The derivative of the log density then misses the mass that crosses it.
func edgeMoves(law *ir.Law, latents ir.Substitution) bool {
	return slices.ContainsFunc([]*ir.Node{law.Lower, law.Upper}, func(end *ir.Node) bool {
		return end != nil && latents.Of(end).DependsOn(ir.Parameter)
	})
}

// jumps reports whether a function of the latents can jump as θ moves, at a place that is random.
func jumps(n *ir.Node) bool { return ir.HasJump([]ir.Role{ir.Parameter, ir.Random}, ir.Unguarded(n)) }

// isRegular reports whether the observation has a density whose derivative in θ is a score, once the
// given latents are replaced.
func isRegular(u *plan.Unit, o *ir.Observation, latents ir.Substitution) bool {
	if !likelihood.HasDensity(u) || edgeMoves(o.Law, latents) {
		return false
	}
	if plan.HasMoments(o.Law) {
		return !jumps(latents.Of(o.Law.Mean)) && !jumps(latents.Of(o.Law.Variance))
	}
	return !jumps(latents.Of(o.Law.LogDensity(u.Parts(u.X)[slices.Index(u.Observations, o)])))
}

func allRegular(u *plan.Unit, latents ir.Substitution) bool {
	return !slices.ContainsFunc(u.Observations, func(o *ir.Observation) bool { return !isRegular(u, o, latents) })
}

type completeKey struct{}

// completeScore returns the score that a unit would have if its latents were seen too, or else the noise
// behind them. It is nil if there is neither. Without latents it is the score itself.
func completeScore(u *plan.Unit) (*ir.Node, error) {
	return plan.Keep(u, completeKey{}, func() (*ir.Node, error) {
		f, err := u.Forward()
		if err != nil || !allRegular(u, nil) {
			return nil, err
		}
		density, err := logDensity(u, everyObservation)
		if err != nil {
			return nil, err
		}
		switch ofLatents := latentDensity(u); {
		case ofLatents != nil:
			density = density.Add(ofLatents)
		case allRegular(u, f.Latents):
			density = u.Lowered(f.Latents, density)
		default:
			return nil, nil
		}
		_, slopes, _ := u.Model.Differentiate(density)
		return atDraw(u, f, slopes[0]), nil
	})
}

// latentDensity returns the log density of the latents, or nil if they have no regular one.
func latentDensity(u *plan.Unit) *ir.Node {
	total := u.Model.Graph.Number(0)
	for _, l := range u.Latents {
		if l.Law.LogDensity == nil || edgeMoves(l.Law, nil) || len(l.Value.Axes()) > 0 {
			return nil
		}
		density := l.Law.LogDensity(l.Value).Sum(l.Value.Shape.Without(l.Law.Event...)...)
		if jumps(density) {
			return nil
		}
		total = total.Add(u.Model.InTheta(density))
	}
	return total
}

// isSmooth reports whether the latents are continuous functions of at most that many normals.
func isSmooth(u *plan.Unit, f *plan.Forward, normals int) bool {
	var latents []*ir.Node
	for _, l := range u.Latents {
		latents = append(latents, ir.Unguarded(f.Latents[l.Value]))
	}
	for _, leaf := range ir.Leaves(ir.Noise, latents...) {
		normals -= leaf.Shape.Size()
	}
	return normals >= 0 && !ir.HasJump([]ir.Role{ir.Random}, latents...)
}
