package check

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// A node knows what it depends on, but a law or a function does not. For those,
// the evaluator notes the names that the defining statement uses.

// dependency is a statement's first use of a name that depends on a role.
type dependency struct {
	role ir.Role
	name *syntax.Ident
	is   bool // the name itself has the role
}

var roleNames = map[ir.Role]string{ir.Parameter: "a parameter", ir.Covariate: "an input", ir.Latent: "a latent"}

func rolesOf(n *ir.Node) []ir.Role {
	return slices.DeleteFunc([]ir.Role{ir.Latent, ir.Parameter, ir.Covariate}, func(r ir.Role) bool { return !n.DependsOn(r) })
}

// depend notes the use of a name.
func (ev *evaluator) depend(name *syntax.Ident, b *binding) {
	for _, role := range b.roles {
		if !slices.ContainsFunc(ev.uses, func(d dependency) bool { return d.role == role }) {
			ev.uses = append(ev.uses, dependency{role, name, b.keyword == "param" || b.keyword == "input" || b.keyword == "latent"})
		}
	}
}

// dependencies returns the roles behind a value of the current statement.
func (ev *evaluator) dependencies(v ir.Value) (roles []ir.Role) {
	if n := variableNode(v); n != nil {
		return rolesOf(n)
	}
	for _, d := range ev.uses {
		roles = append(roles, d.role)
	}
	return roles
}

// independent evaluates an expression that must depend on none of the roles.
// The rule, which says so, starts the error message.
func (ev *evaluator) independent(s *scope, e syntax.Expr, roles ir.Role, rule, mend string) ir.Value {
	ev.uses = nil
	v := ev.eval(s, e)
	if v == nil {
		return nil
	}
	behind := ev.dependencies(v)
	for _, d := range ev.uses {
		if d.role&roles == 0 || !slices.Contains(behind, d.role) {
			continue
		}
		verb := "depends on"
		if d.is {
			verb = "is"
		}
		return ev.fail(d.name, mend, "%s, but %s %s %s", rule, d.name.Name, verb, roleNames[d.role])
	}
	return v
}

const anyRole = ir.Parameter | ir.Covariate | ir.Latent
