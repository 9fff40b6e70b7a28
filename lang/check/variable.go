package check

import (
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// variable lowers a param or a latent. Rows is nil outside "unit by".
func (ev *evaluator) variable(s *scope, stmt *syntax.Draw, role ir.Role, rows *ir.Dim) *ir.Variable {
	law := ev.law(stmt.Law, ev.eval(s, stmt.Law), "write `let "+stmt.Name.Name+" = …` to name a value")
	switch {
	case law == nil:
	case law.Process != nil:
		return ev.measure(s, stmt, role, law)
	case law.Outcomes > 1:
		ev.fail(stmt.Law, "", "%s has %d outcomes, and can only be observed", law.Describe(), law.Outcomes)
		law = nil
	case role == ir.Parameter && law.Discrete:
		ev.fail(stmt.Law, "", "a prior must be continuous, and %s is not", law.Describe())
	case role == ir.Latent && law.Draw == nil:
		ev.fail(stmt.Law, "give it a proper law, such as a wide normal", "a latent is drawn, and %s cannot be drawn from", law.Describe())
	}
	shape, ok := ev.drawnShape(s, stmt.Variable, law, rows)
	if !ok {
		ev.define(s, stmt.Name, stmt.Head(), nil)
		return &ir.Variable{Statement: statementOf(stmt.Name, nil)}
	}
	leaf := ev.graph.Leaf(role, stmt.Name.Name, shape...)
	ev.define(s, stmt.Name, stmt.Head(), leaf)
	return &ir.Variable{Statement: statementOf(stmt.Name, leaf), Law: law}
}

// law returns a value as a law, or nil if it is not one.
func (ev *evaluator) law(at syntax.Node, v ir.Value, mend string) *ir.Law {
	if p, isRandom := v.(ir.RandomDistribution); isRandom {
		return p.Law()
	}
	law, ok := v.(*ir.Law)
	if f, isFunction := v.(function); isFunction {
		mend = "call it: " + f.signature().Signature()
	}
	if !ok && v != nil {
		ev.fail(at, mend, "expected a law after ~, found %s", v.Describe())
	}
	return law
}

// declaredShape returns the dimensions in a variable's brackets.
func (ev *evaluator) declaredShape(s *scope, v syntax.Variable, rows *ir.Dim) (shape ir.Shape, ok bool) {
	if v.PerRow && rows == nil {
		ev.fail(v.Name, "write `unit by column` to group the rows, or give a length in the brackets",
			"%s[] has a value for each row of a unit, which needs `unit by`", v.Name.Name)
		return nil, false
	}
	if v.PerRow {
		return ir.Shape{rows}, true
	}
	for i, e := range v.Shape {
		if length, valid := ev.count(s, e, "the length", 1, maxEntries); valid {
			shape = append(shape, ir.NestedList(len(v.Shape)-1-i, length))
		}
	}
	return shape, len(shape) == len(v.Shape) && ev.fits(v.Name, shape)
}

// drawnShape returns the shape of a variable that is drawn from a law, which may be nil after an error.
func (ev *evaluator) drawnShape(s *scope, v syntax.Variable, law *ir.Law, rows *ir.Dim) (ir.Shape, bool) {
	declared, ok := ev.declaredShape(s, v, rows)
	if !ok || law == nil {
		return nil, false
	}
	if len(v.Shape) > 0 && !declared.Covers(law.Shape.OfKind(ir.Listed)) {
		ev.fail(v.Name, "drop the brackets to take the law's shape", "the shapes disagree: %s is %v, and its law gives %v", v.Name.Name, declared, law.Shape)
		return nil, false
	}
	shape := law.Shape.With(declared...)
	return shape, ev.fits(v.Name, shape)
}
