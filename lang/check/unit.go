package check

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// nominalRows is the row count at which a "unit by" is checked.
const nominalRows = 3

// unitBlock is the unit statement, with the lowering that was checked.
type unitBlock struct {
	stmt    *syntax.Unit
	sees    view
	checked *unitLowering
	byRows  memo[*ir.Unit]
}

// unitLowering lowers the block for one row count.
type unitLowering struct {
	*evaluator
	*ir.Unit
	scope    *scope
	grouped  bool
	observed float64 // entries so far
	columns  map[string]syntax.Span
}

func (ev *evaluator) defineUnit(s *scope, stmt *syntax.Unit) {
	if ev.unit != nil {
		ev.report(syntax.Diagnostic{
			Span: keyword(stmt), Message: "a model has only one unit block", Mend: "put all the observations in the first",
			Notes: []syntax.Note{{Span: keyword(ev.unit.stmt), Message: "the first one"}},
		})
		return
	}
	block := &unitBlock{stmt: stmt, sees: s.view()}
	ev.unit = block
	block.checked = ev.lowerUnit(nominalRows)
	if stmt.By != nil {
		ev.model.GroupBy = stmt.By.Value
		if strings.TrimSpace(stmt.By.Value) == "" {
			ev.fail(stmt.By, "", "the name of a column cannot be empty")
		}
	}
	ev.model.Unit = ev.unitWith
	observes := slices.ContainsFunc(stmt.Body, func(s syntax.Stmt) bool { return s.Head().Keyword == "observe" })
	if !observes && !ev.incomplete {
		ev.fail(keyword(stmt), "add `observe y ~ law` to it", "the unit has no observe statement, so no data bear on the model")
	}
}

// unitWith is [ir.Model.Unit].
func (c *checker) unitWith(rows int) (*ir.Unit, error) {
	if rows < 0 {
		return nil, fmt.Errorf("a unit cannot have %d rows", rows)
	}
	if rows == 0 || c.unit.stmt.By == nil {
		return c.unit.checked.Unit, nil
	}
	return c.unit.byRows.get(strconv.Itoa(rows), func() (*ir.Unit, error) {
		ev := &evaluator{checker: c}
		unit := ev.lowerUnit(rows).Unit
		if err := ev.errors.Err(); err != nil {
			return nil, err
		}
		return unit, nil
	})
}

func (ev *evaluator) lowerUnit(rows int) *unitLowering {
	stmt := ev.unit.stmt
	u := &unitLowering{evaluator: ev, Unit: &ir.Unit{}, scope: ev.unit.sees.inner(stmt.Span), columns: map[string]syntax.Span{}}
	u.scope.isUnit = true
	// A block whose first line could not be read may have been meant as grouped.
	if u.grouped = stmt.By != nil || len(stmt.Body) > 0 && stmt.Body[0].Where() == stmt.Span; u.grouped {
		u.Rows = ir.NewDim("rows", rows, ir.Rows)
	}
	for _, inner := range stmt.Body {
		ev.uses = nil
		u.statement(inner)
	}
	return u
}

func (u *unitLowering) statement(stmt syntax.Stmt) {
	switch stmt := stmt.(type) {
	case *syntax.Input:
		u.input(stmt)
		return
	case *syntax.Observe:
		u.observe(stmt)
		return
	case *syntax.Draw:
		if stmt.Keyword == "latent" {
			u.Latents = append(u.Latents, u.variable(u.scope, stmt, ir.Latent, u.Rows))
			return
		}
	}
	if !u.definition(block{u.scope, &u.Axes, &u.Reports, &u.Statements}, stmt) {
		mend := "move it out of the block"
		if stmt.Head().Keyword == "param" {
			mend = "all units share a param, so move it out; what differs between units is a latent"
		}
		u.outOfPlace(u.scope, stmt, "in a unit", mend)
	}
}

// header returns the name of a column in the data file.
func (u *unitLowering) header(c syntax.Column) string {
	if c.From == nil {
		return c.Name.Name
	}
	if strings.TrimSpace(c.From.Value) == "" {
		u.fail(c.From, "", "the name of a column cannot be empty")
	}
	return c.From.Value
}

func (u *unitLowering) input(stmt *syntax.Input) {
	in := &ir.Input{Statement: statementOf(stmt.Name, nil), Column: u.header(stmt.Column), PerRow: stmt.PerRow}
	u.Inputs = append(u.Inputs, in)
	if stmt.Default != nil {
		finite := interval{least: -math.MaxFloat64, most: math.MaxFloat64}
		if v, ok := u.scalar(stmt.Default, "the default", u.numbers(u.scope, stmt.Default), finite); ok {
			in.Default = &v
		}
	}
	shape, ok := u.declaredShape(u.scope, stmt.Variable, u.Rows)
	if !ok {
		u.define(u.scope, stmt.Name, stmt.Head(), nil)
		return
	}
	in.Value = u.graph.Leaf(ir.Covariate, in.Name, shape...)
	u.define(u.scope, stmt.Name, stmt.Head(), in.Value)
}

func (u *unitLowering) observe(stmt *syntax.Observe) {
	o := &ir.Observation{Place: stmt.Outcomes[0].Name.Location(), Law: u.observedLaw(stmt)}
	u.Observations = append(u.Observations, o)
	shape, ok := u.observedShape(stmt, o.Law)
	o.Shape = shape
	if stmt.If != nil {
		o.When = u.numeric(stmt.If, u.independent(u.scope, stmt.If, ir.Parameter|ir.Latent, "the condition may use only inputs and constants", ""))
	}
	if ok && o.When != nil && len(o.When.Shape.Without(u.Rows)) > 0 {
		u.fail(stmt.If, "", "the condition must be one number for each row, not %v", o.When.Shape)
	} else if ok && o.When != nil && !shape.Covers(o.When.Shape) {
		u.fail(stmt.If, "", "the condition picks rows, but the observation is %v, which does not run over them", shape)
	}
	for _, outcome := range stmt.Outcomes {
		o.Names = append(o.Names, u.observedColumn(outcome))
		var described ir.Value
		if ok {
			described = observation{shape.Without(outcomesOf(o.Law)...)}
		}
		u.define(u.scope, outcome.Name, stmt.Head(), described)
	}
}

// observation is what an observed name stands for.
type observation struct{ shape ir.Shape }

func (o observation) Describe() string { return o.shape.String() }

// observedColumn returns an outcome's column, which no other may read.
func (u *unitLowering) observedColumn(c syntax.Column) string {
	header := u.header(c)
	key := strings.ToLower(strings.TrimSpace(header))
	if first, taken := u.columns[key]; taken && first.Text() != c.Name.Text() {
		u.report(syntax.Diagnostic{
			Span: c.Name.Span, Message: fmt.Sprintf("the column %q is observed twice", header),
			Mend:  "the names of columns match without regard to case",
			Notes: []syntax.Note{{Span: first, Message: "it is first observed here"}},
		})
	}
	u.columns[key] = c.Name.Span
	return header
}

func (u *unitLowering) observedLaw(stmt *syntax.Observe) *ir.Law {
	value, name := u.eval(u.scope, stmt.Value), stmt.Outcomes[0].Name.Name
	if !stmt.Exact {
		law := u.law(stmt.Value, value, "write `observe "+name+" = …` for a value that is measured without noise")
		if law != nil && law.Process != nil {
			u.fail(stmt.Value, "write `param P ~ "+law.Name+"(…)` at the top level", "%s is a prior, and cannot be observed: %s", law.Name, supportedWithMeasure)
			return nil
		}
		return law
	}
	if law, ok := value.(*ir.Law); ok {
		u.fail(stmt.Value, "write `observe "+name+" ~ …`", "expected a value after =, found %s", law.Describe())
		return nil
	}
	if n := u.numeric(stmt.Value, value); n != nil {
		return ir.PointMass(n)
	}
	return nil
}

// outcomesOf returns the dimension that runs over a law's names, if it has several.
func outcomesOf(law *ir.Law) ir.Shape {
	if law.Outcomes > 1 {
		return ir.Shape{ir.List(law.Outcomes)}
	}
	return nil
}

func (u *unitLowering) observedShape(stmt *syntax.Observe, law *ir.Law) (ir.Shape, bool) {
	first := stmt.Outcomes[0]
	if law != nil && len(stmt.Outcomes) != max(law.Outcomes, 1) {
		u.fail(first.Name, "give one name for each outcome; a list takes a single name",
			"%s has %d outcome(s), but %d name(s) are given", law.Describe(), max(law.Outcomes, 1), len(stmt.Outcomes))
		return nil, false
	}
	for _, outcome := range stmt.Outcomes {
		if len(stmt.Outcomes) > 1 && len(outcome.Shape) > 0 {
			u.fail(outcome.Shape[0], "", "the outcomes of one law take no lengths")
			return nil, false
		}
	}
	shape, ok := u.drawnShape(u.scope, first.Variable, law, u.Rows)
	if !ok {
		return nil, false
	}
	if u.grouped && len(shape.Without(outcomesOf(law)...)) == 0 {
		shape = shape.With(u.Rows)
	}
	before := u.observed
	if u.observed += entries(shape); u.observed > maxObserved && before <= maxObserved {
		u.fail(first.Name, "observe a summary, such as project(u, basis) or the values at a few points",
			"a unit's observations have %.0f entries; the limit is %d", u.observed, maxObserved)
	}
	return shape, true
}

// checkUnitNames refuses a later top-level name that the results or an at
// clause could not tell from one of the unit's.
func (ev *evaluator) checkUnitNames(top *scope) {
	if ev.unit == nil {
		return
	}
	inner := ev.unit.checked.scope
	for _, b := range top.bindings[ev.unit.sees.count:] {
		if i, taken := inner.index[b.name]; taken && !slices.Contains([]string{"let", "fn"}, inner.bindings[i].keyword) {
			ev.redefined(b.place, inner.bindings[i])
		}
	}
}
