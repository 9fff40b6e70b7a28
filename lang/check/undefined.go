package check

import (
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// unknown says why a name was not found.
func (ev *evaluator) unknown(s *scope, name *syntax.Ident, wanted func(ir.Value) bool) {
	if s.unsure || ev.stopped {
		return
	}
	if b := ev.lookup(s, name.Name, anything); b != nil {
		ev.fail(name, "multiplication is written with *, and an index with [ ]", "%s is %s, not a function", b.name, b.value.Describe())
		return
	}
	if d, ok := misplaced(s, name, s.tree != ev.main); ok {
		ev.report(d)
		return
	}
	kind, mend := "function", ""
	if wanted(ir.Text("")) {
		kind = "name"
	}
	if near := syntax.Nearest(name.Name, ev.visible(s, wanted)); near != "" {
		mend = "did you mean " + near + "?"
	} else if kind == "function" {
		mend = "`hbm doc` lists the library"
	} else if s.isUnit {
		mend = fmt.Sprintf("if it is a column of the data, declare it with `input %s`", name.Name)
	}
	ev.fail(name, mend, "unknown %s %s", kind, name.Name)
}

// visible lists the names in reach whose values are wanted, the innermost first.
func (ev *evaluator) visible(s *scope, wanted func(ir.Value) bool) (names []string) {
	collect := func(bindings []*binding) {
		for _, b := range bindings {
			if b.value == nil || wanted(b.value) {
				names = append(names, b.name)
			}
		}
	}
	for v := s.view(); v.scope != nil; v = v.scope.outer {
		collect(v.scope.bindings[:v.count])
	}
	for _, f := range ev.Library.Functions {
		names = append(names, f.Name)
	}
	for i := range s.sources {
		collect(ev.librarySource(i).bindings)
	}
	return append(names, slices.Sorted(maps.Keys(predeclared))...)
}

// misplaced explains the use of a name that its file defines out of reach.
func misplaced(s *scope, name *syntax.Ident, imported bool) (syntax.Diagnostic, bool) {
	stmt, definition, unit := definitionOf(name.Name, s.tree.Stmts)
	if stmt == nil {
		return syntax.Diagnostic{}, false
	}
	d := syntax.Diagnostic{Span: name.Span, Notes: []syntax.Note{{Span: definition.Span, Message: "it is defined here"}}}
	switch keyword := stmt.Head().Keyword; {
	case within(name, stmt) && keyword == "fn":
		d.Message, d.Notes = name.Name+" calls itself, and functions cannot be recursive", nil
	case within(name, stmt):
		d.Message, d.Notes = name.Name+" is used in its own definition", nil
	case imported && keyword != "fn" && keyword != "const":
		d.Message, d.Mend = name.Name+" is not imported: only fn and const are", "pass it to the function as an argument"
	case unit != nil && !within(name, unit):
		d.Message = name.Name + " belongs to each unit, and cannot be used outside the unit block"
		d.Mend = "priors and other top-level statements may use constants, axes and parameters"
	default:
		d.Message, d.Mend = name.Name+" is used before its definition", "move the definition up"
	}
	return d, true
}

// definitionOf finds the statement that defines a name, and the unit that holds it.
func definitionOf(name string, stmts []syntax.Stmt) (syntax.Stmt, *syntax.Ident, *syntax.Unit) {
	for _, stmt := range stmts {
		for _, declared := range syntax.Declared(stmt) {
			if declared.Name == name {
				return stmt, declared, nil
			}
		}
		if unit, ok := stmt.(*syntax.Unit); ok {
			if inner, declared, _ := definitionOf(name, unit.Body); inner != nil {
				return inner, declared, unit
			}
		}
	}
	return nil, nil, nil
}

func within(inner, outer syntax.Node) bool {
	a, b := inner.Where(), outer.Where()
	return a.Source == b.Source && b.Start <= a.Start && a.End <= b.End
}
