package check

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// targets gives what an at clause sets, by the keyword that defines the name.
var targets = map[string]ir.Target{"param": ir.SetsParam, "input": ir.SetsInput, "const": ir.SetsConst}

// settings lowers an at clause that may have at most limit combinations.
func (ev *evaluator) settings(s *scope, clause []syntax.Setting, limit int) (settings []*ir.Setting) {
	combinations, seen := 1, map[string]bool{}
	for _, entry := range clause {
		if seen[entry.Name.Name] {
			ev.fail(entry.Name, "write a list to try several values", "%s is set twice", entry.Name.Name)
		}
		seen[entry.Name.Name] = true
		setting := ev.setting(s, entry)
		if setting == nil {
			continue
		}
		switch total := combinations * max(len(setting.Values), 1); {
		case total <= limit:
			settings, combinations = append(settings, setting), total
		case limit == 1:
			ev.fail(entry.Value, "a list belongs in the at clause of a run statement", "the data are simulated at one value of %s, not at %d", setting.Name, total)
		default:
			ev.fail(entry.Value, "", "the at clause has more than the limit of %d combinations", limit)
		}
	}
	return settings
}

// setting lowers one entry, or returns nil after an error.
func (ev *evaluator) setting(s *scope, entry syntax.Setting) *ir.Setting {
	value := ev.independent(s, entry.Value, anyRole, "a setting must be a constant", "")
	target, current := ev.target(s, entry.Name)
	if current == nil || value == nil {
		return nil
	}
	setting := &ir.Setting{Name: entry.Name.Name, Place: entry.Name.Location(), Target: target}
	if m := ev.model.Measure; m != nil && m.Axis == nil && current == m.Leaf {
		return ev.truth(entry, setting, value)
	}
	if _, isLaw := value.(*ir.Law); isLaw || entry.Drawn {
		if setting.Law = ev.inputLaw(entry, target, current, value); setting.Law == nil {
			return nil
		}
		return setting
	}
	n := ev.numeric(entry.Value, value)
	values := ev.fold(entry.Value, setting.Name, n)
	if values == nil {
		return nil
	}
	if target != ir.SetsConst && slices.ContainsFunc(values, func(v float64) bool { return math.IsInf(v, 0) }) {
		ev.fail(entry.Value, "", "%s must be finite", setting.Name)
		return nil
	}
	if setting.Values = ev.sweep(entry, target, current, n); setting.Values == nil {
		return nil
	}
	return setting
}

// target finds what a name in an at clause sets, and a node of its shape.
func (ev *evaluator) target(s *scope, name *syntax.Ident) (ir.Target, *ir.Node) {
	scopes := []*scope{s}
	if ev.unit != nil {
		scopes = append(scopes, ev.unit.checked.scope)
	}
	var other *binding
	for _, in := range scopes {
		b := in.find(name.Name, anything)
		if b == nil {
			continue
		}
		target, settable := targets[b.keyword]
		if n := variableNode(b.value); b.value == nil || settable && n != nil {
			ev.info.use(name.Span, b)
			return target, n
		}
		other = b
	}
	switch {
	case name.Name == "units":
		return ir.SetsUnits, ev.graph.Number(1)
	case other != nil:
		ev.fail(name, "an at clause sets parameters, inputs, numeric constants and units", "%s is defined by %s, and cannot be set", other.name, other.keyword)
	case !s.unsure && !ev.stopped:
		ev.fail(name, suggest(name.Name, settableNames(scopes)), "there is no parameter, input or constant %s", name.Name)
	}
	return 0, nil
}

func settableNames(scopes []*scope) (names []string) {
	for _, s := range scopes {
		for _, b := range s.bindings {
			if _, settable := targets[b.keyword]; settable {
				names = append(names, b.name)
			}
		}
	}
	return append(names, "units")
}

// inputLaw returns the law that an input is drawn from.
func (ev *evaluator) inputLaw(entry syntax.Setting, target ir.Target, input *ir.Node, value ir.Value) *ir.Law {
	name := entry.Name.Name
	law := ev.law(entry.Value, value, "write `"+name+" = …` to fix it")
	switch {
	case law == nil:
	case target != ir.SetsInput:
		ev.fail(entry.Value, "write `"+name+" = value`", "only an input can follow a law, and %s is not one", name)
	case !entry.Drawn:
		ev.fail(entry.Value, "write `"+name+" ~ …`", "expected a value after =, found %s", law.Describe())
	case law.Draw == nil:
		ev.fail(entry.Value, "", "%s cannot be drawn from", law.Describe())
	case !input.Shape.Covers(law.Shape):
		ev.fail(entry.Value, "", "the shapes disagree: %s is %v, and the law gives %v", name, input.Shape, law.Shape)
	default:
		return law
	}
	return nil
}

// sweep returns the values that n gives a target: its entries if it has one
// list more than the target, and otherwise itself.
func (ev *evaluator) sweep(entry syntax.Setting, target ir.Target, current, n *ir.Node) []*ir.Node {
	shape := current.Shape
	if len(shape.OfKind(ir.Rows)) > 0 {
		shape = nil
		if len(n.Shape) == 1 {
			shape = lists(n) // the unit's rows
		}
	}
	values := []*ir.Node{n}
	if outer := lists(n); len(outer) == len(lists(current))+1 && len(current.Shape.OfKind(ir.Rows)) == 0 {
		if outer[0].Len > maxSweep {
			ev.fail(entry.Value, "", "the at clause has more than the limit of %d combinations", maxSweep)
			return nil
		}
		values = entriesOf(n)
	}
	if target == ir.SetsConst && len(lists(values[0])) == len(lists(current)) {
		shape = lists(values[0]) // a const may change its length
	}
	if !shape.Covers(values[0].Shape) {
		ev.fail(entry.Value, "", "the shapes disagree: %s is %v, and the value is %v", entry.Name.Name, current.Shape, n.Shape)
		return nil
	}
	for i, v := range values {
		values[i] = v.Expand(shape...)
		if target == ir.SetsUnits {
			if _, ok := ev.scalar(entry.Value, "units", v, counts(1, maxUnits)); !ok {
				return nil
			}
		}
	}
	return values
}

// entriesOf splits a constant along its outermost dimension, which is a list.
func entriesOf(n *ir.Node) (parts []*ir.Node) {
	rest := n.Shape[1:]
	for values := range slices.Chunk(n.Fold(), rest.Size()) {
		parts = append(parts, n.Graph.Constant(values, rest...))
	}
	return parts
}
