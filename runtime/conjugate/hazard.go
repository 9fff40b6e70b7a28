package conjugate

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// hazard is the posterior of an extended beta process (Hjort, "Nonparametric Bayes estimators based on
// beta processes in models for life history data"). Where d of the Y at risk have their event, it jumps by
// Beta(a + d − 1, b + Y − d). Elsewhere its Lévy measure is the prior's times (1 − s)^Y.
//
// The marks are the times at which it is read. Span i runs up to and includes mark i.
type hazard struct {
	Sample
	queries []query
	marks   []float64
	markOf  []int // by query

	events    []event
	eventsEnd []int // by span: the number of events up to its end
	drift     drift
}

// event holds the shapes of the beta law of a jump.
type event struct{ a, b float64 }

// onGrid returns the interpolant of a field over the axis.
func onGrid(grid, field []float64) func(t float64) float64 {
	return func(t float64) float64 {
		i := min(max(countUpTo(grid, t), 1), len(grid)-1)
		return between(grid[i-1], grid[i], t, field[i-1], field[i])
	}
}

func (m *Model) newHazard(s Sample) *hazard {
	h := &hazard{Sample: s, queries: m.queries, marks: m.points(ir.CumulativeHazard, ir.SurvivalCurve)}
	for _, q := range m.queries {
		h.markOf = append(h.markOf, sort.SearchFloat64s(h.marks, q.at))
	}
	grid := m.Measure.Axis.Node().Fold()
	a, b, base := onGrid(grid, m.Measure.A.Fold()), onGrid(grid, m.Measure.B.Fold()), onGrid(grid, m.Measure.Cumulative.Fold())
	h.eventsEnd = make([]int, len(h.marks))
	var pieces []piece
	from, next := grid[0], 0 // next is the first value of the sample that is yet to come
	for _, to := range distinct(slices.Concat(h.marks, s.values)) {
		span, atRisk := min(sort.SearchFloat64s(h.marks, to), len(h.marks)-1), 0.0
		if next < len(s.values) {
			atRisk = s.atRisk[next]
		}
		if rise, middle := base(to)-base(from), (from+to)/2; rise > 0 {
			pieces = append(pieces, newPiece(span, rise, a(middle), b(middle), atRisk))
		}
		if next < len(s.values) && s.values[next] == to {
			if d := s.counts[next]; d > 0 {
				h.events = append(h.events, event{a(to) + (d - 1), b(to) + (atRisk - d)})
			}
			next++
		}
		h.eventsEnd[span], from = len(h.events), to
	}
	h.drift = newDrift(pieces, len(h.marks))
	return h
}

func (h *hazard) sampler(random source) func([]float64) {
	logs, falls := make([]float64, len(h.events)), make([]float64, len(h.events)) // log(1 − s) and −s
	cumulative, survival := make([]float64, len(h.marks)), make([]float64, len(h.marks))
	return func(answers []float64) {
		h.drift.draw(random, cumulative, survival)
		for i, e := range h.events {
			logs[i] = random.logBetaComplement(e.a, e.b)
		}
		vec.Unary(vec.Expm1, falls, logs)
		from := 0
		for span, to := range h.eventsEnd {
			cumulative[span] -= floats.Sum(falls[from:to])
			survival[span] += floats.Sum(logs[from:to])
			from = to
		}
		floats.CumSum(cumulative, cumulative)
		vec.Unary(vec.Exp, survival, floats.CumSum(survival, survival))
		h.answer(cumulative, survival, answers)
	}
}

func (h *hazard) plugIn(answers []float64) {
	cumulative, survival := h.Curves(h.marks)
	h.answer(cumulative, survival, answers)
}

// answer picks the answers from the two curves at the marks.
func (h *hazard) answer(cumulative, survival, answers []float64) {
	for i, q := range h.queries {
		if answers[i] = cumulative[h.markOf[i]]; q.functional == ir.SurvivalCurve {
			answers[i] = survival[h.markOf[i]]
		}
	}
}

// answerSmoothHazard answers the queries for a cumulative hazard that is a field.
func (m *Model) answerSmoothHazard(field, answers []float64) {
	cumulative := onGrid(m.Measure.Axis.Node().Fold(), field)
	for i, q := range m.queries {
		if answers[i] = cumulative(q.at) - field[0]; q.functional == ir.SurvivalCurve {
			answers[i] = math.Exp(-answers[i])
		}
	}
}
