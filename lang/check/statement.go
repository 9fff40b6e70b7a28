package check

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// lowerModel lowers the main file. Its data and run statements come last,
// since their at clauses name what the unit block defines.
func (ev *evaluator) lowerModel() {
	s := fileScope(&origin{tree: ev.main, sources: len(ev.Library.Sources)})
	top := block{s, &ev.model.Axes, &ev.model.Reports, &ev.model.Statements}
	var data []*syntax.Data
	var tasks []*syntax.Task
	for _, stmt := range ev.main.Stmts {
		ev.uses = nil
		switch stmt := stmt.(type) {
		case *syntax.Data:
			data = append(data, stmt)
		case *syntax.Run:
			tasks = append(tasks, stmt.Task)
		default:
			ev.topLevel(top, stmt)
		}
	}
	if ev.unit == nil && !ev.incomplete && ev.failures == 0 {
		ev.fail(syntax.Span{Source: ev.main.Source}, "add `unit { observe y ~ law }`", "the model has no unit block, so it observes nothing")
	}
	ev.checkUnitNames(s)
	ev.checkMeasure()
	for i, stmt := range data {
		if i > 0 {
			ev.fail(keyword(stmt), "keep one; --data replaces it", "a model has only one data statement")
		}
		ev.model.Data = ev.data(s, stmt)
	}
	if len(ev.Do) > 0 {
		tasks = ev.Do
	}
	for _, task := range tasks {
		run := ev.run(s, task)
		ev.checkMeasureTask(task, run)
		ev.model.Runs = append(ev.model.Runs, run)
	}
	if len(tasks) == 0 {
		ev.model.Runs = []*ir.Run{{Place: ev.main.Source.Name, Task: impliedTask}}
	}
}

func (ev *evaluator) topLevel(top block, stmt syntax.Stmt) {
	switch stmt := stmt.(type) {
	case *syntax.Import:
		ev.importFile(top.scope, stmt, 0)
		return
	case *syntax.Unit:
		ev.defineUnit(top.scope, stmt)
		return
	case *syntax.Draw:
		if stmt.Keyword == "param" {
			ev.model.Params = append(ev.model.Params, ev.variable(top.scope, stmt, ir.Parameter, nil))
			return
		}
	}
	if !ev.definition(top, stmt) {
		mend := "move it into `unit { … }`"
		if stmt.Head().Keyword == "return" {
			mend = "it ends the block of an fn"
		}
		ev.outOfPlace(top.scope, stmt, "at the top level", mend)
	}
}

// block is the top level or a unit, with the lists that its definitions join.
type block struct {
	*scope
	axes                *[]*ir.Axis
	reports, statements *[]*ir.Statement
}

// definition lowers a statement that both kinds of block allow, and reports whether it is one.
func (ev *evaluator) definition(b block, stmt syntax.Stmt) bool {
	switch stmt := stmt.(type) {
	case *syntax.Fn:
		ev.defineFn(b.scope, stmt)
	case *syntax.Bad:
		ev.skip(b.scope, stmt)
	case *syntax.Define:
		if stmt.Keyword == "const" && b.isUnit {
			return false
		}
		value := ev.definedValue(b, stmt)
		if n, ok := value.(*ir.Node); ok {
			named := statementOf(stmt.Name, n)
			*b.statements = append(*b.statements, &named)
			if stmt.Keyword == "report" {
				*b.reports = append(*b.reports, &named)
			}
		}
		ev.define(b.scope, stmt.Name, stmt.Head(), value)
	default:
		return false
	}
	return true
}

func statementOf(name *syntax.Ident, value *ir.Node) ir.Statement {
	return ir.Statement{Name: name.Name, Place: name.Location(), Value: value}
}

func (ev *evaluator) definedValue(b block, stmt *syntax.Define) ir.Value {
	switch stmt.Keyword {
	case "const":
		return ev.constant(b.scope, stmt)
	case "axis":
		return ev.axis(b, stmt)
	}
	value := named(stmt.Name, ev.eval(b.scope, stmt.Value))
	if stmt.Keyword == "report" {
		n := ev.numeric(stmt.Value, value)
		if n == nil {
			return nil
		}
		value = n
	}
	if n, ok := value.(*ir.Node); ok && isNaN(n) && ev.fold(stmt.Value, stmt.Name.Name, n) == nil {
		return nil
	}
	return value
}

// constant returns the value of a const statement, or what replaces it.
func (ev *evaluator) constant(s *scope, stmt *syntax.Define) (value ir.Value) {
	name, e := stmt.Name.Name, stmt.Value
	if !s.library {
		ev.constNames = append(ev.constNames, name)
		if n := ev.constants[name]; n != nil {
			return ev.try(stmt.Name, func() ir.Value { return ev.transplant(n) })
		}
		if replacement := ev.Set[name]; replacement != nil {
			e = replacement
		}
	}
	value = named(stmt.Name, ev.independent(s, e, anyRole, "a const must be known before the run", "use let in place of const"))
	if n, ok := value.(*ir.Node); ok && ev.fold(e, name, n) == nil {
		return nil
	}
	return value
}

// transplant copies a constant from any graph into this one.
func (c *checker) transplant(n *ir.Node) *ir.Node {
	if !slices.Equal(lists(n), n.Shape) {
		ir.Failf("a const can be varied to a number, a list or a matrix, not to %v", n.Shape)
	}
	return c.graph.Constant(n.Fold(), n.Shape...)
}

// unnamedAxis is the name that [ir.Graph.NewAxis] gives.
const unnamedAxis = "axis"

// named gives a new axis its name, and returns any value as it is.
func named(name *syntax.Ident, v ir.Value) ir.Value {
	if axis, ok := v.(*ir.Axis); ok && axis.Dim.Name == unnamedAxis && name.Name != unnamedAxis {
		axis.Dim.Name = name.Name
	}
	return v
}

func (ev *evaluator) axis(b block, stmt *syntax.Define) ir.Value {
	value := ev.eval(b.scope, stmt.Value)
	axis, ok := value.(*ir.Axis)
	if !ok {
		if value != nil {
			ev.fail(stmt.Value, "write interval(a, b, points = n) or circle(length, points = n)", "expected an axis, found %s", value.Describe())
		}
		return nil
	}
	if axis.Dim.Name != unnamedAxis {
		return ev.fail(stmt.Value, "write let for a second name, or repeat its definition for a second axis", "this is already the axis %s", axis.Dim.Name)
	}
	if axis = ev.regrid(b.scope, stmt, axis); axis == nil {
		return nil
	}
	*b.axes = append(*b.axes, axis)
	return named(stmt.Name, axis)
}

// regrid builds an axis again with its cells halved and doubled as often as the variation asks.
func (ev *evaluator) regrid(s *scope, stmt *syntax.Define, written *ir.Axis) *ir.Axis {
	cells := written.Cells()
	for _, name := range ev.coarsened {
		if name == stmt.Name.Name {
			cells = (cells + 1) / 2
		}
	}
	for _, name := range ev.refined {
		if name == stmt.Name.Name {
			cells *= 2
		}
	}
	if cells == written.Cells() {
		return written
	}
	ev.points = func(int) int { return cells + written.Dim.Len - written.Cells() }
	defer func() { ev.points = nil }()
	coarse, _ := ev.eval(s, stmt.Value).(*ir.Axis)
	return coarse
}

func keyword(stmt syntax.Stmt) syntax.Span {
	head := stmt.Head()
	return syntax.Span{Source: head.Source, Start: head.Start, End: min(head.End, head.Start+len(head.Keyword))}
}

// skip passes over a statement with a syntax error.
func (ev *evaluator) skip(s *scope, stmt *syntax.Bad) {
	ev.incomplete = true
	s.unsure = s.unsure || stmt.Keyword == "import"
	ev.poison(s, stmt)
}

func (ev *evaluator) outOfPlace(s *scope, stmt syntax.Stmt, where, mend string) {
	ev.fail(keyword(stmt), mend, "%s cannot stand %s", stmt.Head().Keyword, where)
	ev.poison(s, stmt)
}

// poison defines the names of a faulty statement, so that their uses raise no errors.
func (ev *evaluator) poison(s *scope, stmt syntax.Stmt) {
	for _, name := range syntax.Declared(stmt) {
		if s.find(name.Name, anything) == nil {
			ev.define(s, name, &syntax.Statement{Keyword: "let", Doc: stmt.Head().Doc}, nil)
		}
	}
}
