package posterior

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/result"
)

// Plan describes how a likelihood would be computed, and what that would cost.
func (f *Fitter) Plan(name string) ([]result.Step, error) {
	last := len(f.Design.Cohorts) - 1
	unit := f.Design.Cohorts[last].Unit
	if name == Exact && likelihood.IsExplicit(unit) {
		terms, err := likelihood.Conditional(unit)
		var densities []*ir.Node
		for _, t := range terms {
			densities = append(densities, t.Value)
		}
		return []result.Step{{Name: "method", Detail: "explicit density"}, costs("each parameter value", ir.Parameter, densities...)}, err
	}
	s, err := f.Surrogate()
	if err != nil {
		return nil, err
	}
	_, method := s.Set.Method()
	graph := s.Sources[last].Graph()
	forward, _ := unit.Forward()
	steps := []result.Step{{Name: "moments", Detail: method}, costs("each parameter value", ir.Parameter, graph.Mean, graph.Cov, graph.Noise)}
	return append(steps, costs("each draw", ir.Random, forward.Sample)), nil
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
