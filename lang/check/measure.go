package check

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// A random measure has a posterior only in the conjugate cases, which this file holds a model to.

const (
	supportedWithMeasure = "a random measure must be the only param, with `observe x ~ P` for a distribution, " +
		"or `observe time, status ~ survival(cumulative_hazard = H)` for a hazard"
	inPlaceOfMeasure = "for covariates or more unknowns, give a Gaussian random function to survival or symmetric"
)

// measureTasks lists the tasks, and measureLikelihoods the likelihoods, that serve a random measure.
var measureTasks, measureLikelihoods = []string{impliedTask, "coverage"}, []string{"auto", "exact"}

// measure lowers a param or a latent whose law is a process.
func (ev *evaluator) measure(s *scope, stmt *syntax.Draw, role ir.Role, law *ir.Law) *ir.Variable {
	if role != ir.Parameter || len(stmt.Shape) > 0 || stmt.PerRow {
		ev.fail(stmt.Law, "write `param "+stmt.Name.Name+" ~ …` at the top level", "%s can only be the prior of a single param", law.Name)
		ev.define(s, stmt.Name, stmt.Head(), nil)
		return &ir.Variable{Statement: statementOf(stmt.Name, nil)}
	}
	m, value := ir.NewMeasure(ev.graph, stmt.Name.Name, law.Process)
	ev.model.Measure = m
	ev.define(s, stmt.Name, stmt.Head(), value)
	return &ir.Variable{Statement: statementOf(stmt.Name, m.Leaf), Law: law}
}

// checkMeasure refuses what a random measure cannot be combined with. A distribution that no report
// reads is given one.
func (ev *evaluator) checkMeasure() {
	m := ev.model.Measure
	if m == nil || ev.failures > 0 || ev.incomplete {
		return
	}
	var params []*syntax.Draw
	for _, stmt := range ev.main.Stmts {
		if draw, ok := stmt.(*syntax.Draw); ok {
			params = append(params, draw)
		}
	}
	if len(params) > 1 {
		ev.fail(params[1].Name, inPlaceOfMeasure, "this second param is not supported: %s", supportedWithMeasure)
		return
	}
	observations := ev.unit.checked.Observations
	for _, stmt := range ev.unit.stmt.Body {
		if observe, ok := stmt.(*syntax.Observe); ok {
			if !isConjugate(m, observations[0].Law) {
				ev.fail(observe.Value, inPlaceOfMeasure, "this observation is not supported: %s", supportedWithMeasure)
			}
			observations = observations[1:]
		} else if word := stmt.Head().Keyword; word == "latent" || word == "report" {
			ev.fail(keyword(stmt), "remove it; a report may stand at the top level", "a %s in the unit is not supported: %s", word, supportedWithMeasure)
		}
	}
	if m.Axis == nil && len(ev.model.Reports) == 0 {
		median := statementOf(params[0].Name, m.Read(ir.Quantile, ev.graph.Number(0.5)))
		median.Name += ".median"
		ev.model.Reports = append(ev.model.Reports, &median)
	}
}

func isConjugate(m *ir.Measure, law *ir.Law) bool {
	life := law.Lifetime
	if life == nil {
		return law.From == m
	}
	risk, known := life.Risk.Literal()
	return life.Cumulative == m.Leaf && known && risk == 1 && !life.Informative
}

// checkMeasureTask refuses a task that a random measure does not have.
func (ev *evaluator) checkMeasureTask(task *syntax.Task, run *ir.Run) {
	switch unsupported := func(name string) bool { return !slices.Contains(measureLikelihoods, name) }; {
	case ev.model.Measure == nil || run == nil:
	case !slices.Contains(measureTasks, run.Task):
		ev.fail(task, inPlaceOfMeasure, "a random measure has the tasks posterior and coverage, and not %s", run.Task)
	case slices.ContainsFunc(run.Choices["likelihood"], unsupported):
		ev.fail(task, "leave the likelihood out", `a random measure has only the likelihood "exact"`)
	}
}

// truth completes the setting of a random distribution, whose value is its position among the truths.
func (ev *evaluator) truth(entry syntax.Setting, setting *ir.Setting, value ir.Value) *ir.Setting {
	law, ok := value.(*ir.Law)
	if !ok || len(law.Shape) > 0 || law.Draw == nil || law.LogCDF == nil || law.Quantile == nil {
		ev.fail(entry.Value, "write `"+setting.Name+" = normal(0, 1)` or the like",
			"the truth of a random distribution is a proper law of one number, not %s", value.Describe())
		return nil
	}
	m := ev.model.Measure
	setting.Law, setting.Values = law, []*ir.Node{ev.graph.Number(float64(len(m.Truths)))}
	m.Truths = append(m.Truths, law)
	return setting
}

// variableNode returns the node behind numbers or a random measure, and nil for any other value.
func variableNode(v ir.Value) *ir.Node {
	switch v := v.(type) {
	case *ir.Node:
		return v
	case ir.RandomHazard:
		return v.Leaf
	case ir.RandomDistribution:
		return v.Leaf
	}
	return nil
}
