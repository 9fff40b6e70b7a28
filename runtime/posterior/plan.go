package posterior

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/result"
)

// Plan describes how a likelihood would be computed, and what that would cost.
func (f *Fitter) Plan(name string) ([]result.Step, error) {
	last := len(f.Design.Cohorts) - 1
	unit := f.Design.Cohorts[last].Unit
	if name == Exact && (likelihood.IsExplicit(unit) || !f.surrogateIsExact()) {
		in, err := exact.New(f.Design)
		if err != nil {
			return nil, err
		}
		return planIntegral(in), nil
	}
	s, err := f.ensureSurrogate()
	if err != nil {
		return nil, err
	}
	_, method := s.Method()
	if !s.Global() {
		method += ", emulated between them"
	}
	graph := s.Sources[last].Graph()
	forward, _ := unit.Forward()
	steps := []result.Step{{Name: "moments", Detail: method}, costs("each parameter value", ir.Parameter, graph.Mean, graph.Cov, graph.Noise)}
	if density := s.AsSeries(last); density != nil {
		steps[1] = costs("each parameter value", ir.Parameter, density)
	}
	steps = append(steps, costs("each draw", ir.Random, forward.Sample))
	if in, err := exact.New(f.Design); name != Exact && err == nil {
		steps = append(steps, result.Step{Name: `likelihood = "exact"`, Detail: planIntegral(in)[0].Detail})
	}
	return steps, nil
}

// planIntegral describes the exact likelihood: its method, and then its cost.
func planIntegral(in *exact.Integral) []result.Step {
	method := func(format string, args ...any) result.Step {
		return result.Step{Name: "method", Detail: fmt.Sprintf(format, args...)}
	}
	switch {
	case in.Dim == 0:
		return []result.Step{method("explicit density"), costs("each parameter value", ir.Parameter, in.Density)}
	case in.SuitsQuadrature():
		return []result.Step{
			method("%d-dimensional Gauss–Hermite quadrature around each unit's modes, if that is seen to converge", in.Dim),
			costs("each node", ir.Parameter|ir.Random, in.Density),
		}
	case in.Jumps:
		return []result.Step{method("a shared bank of draws, since the density jumps with the latents"), costs("each draw", ir.Random, in.Density)}
	}
	return []result.Step{
		method("a shared bank of %d-dimensional draws, and importance sampling for units that it misses", in.Dim),
		costs("each draw", ir.Random, in.Density),
	}
}

// costs gives the work that depends on the roles, and names the operators that take most of it.
func costs(name string, roles ir.Role, outputs ...*ir.Node) result.Step {
	const share = 0.1
	total := ir.Work(roles, outputs...)
	var heavy []string
	for _, n := range ir.Behind(roles, outputs...) {
		if _, named := n.Op.(ir.Costly); named && n.Cost() > share*total && !slices.Contains(heavy, n.Op.Name()) {
			heavy = append(heavy, n.Op.Name())
		}
	}
	step := result.Step{Name: name, Detail: fmt.Sprintf("about %.0f operations", total)}
	if len(heavy) > 0 {
		step.Detail += ", much of it in " + strings.Join(heavy, " and ")
	}
	return step
}
