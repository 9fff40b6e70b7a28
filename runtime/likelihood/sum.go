// Package likelihood turns graphs that sum over units into functions of θ, with their gradients.
package likelihood

import (
	"maps"
	"sync"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// Func is a log-likelihood. It is safe for concurrent use.
type Func interface {
	// LogDensity returns the value at θ, and fills grad unless it is nil. Where the model fails, the
	// value is NaN or −∞.
	LogDensity(theta, grad []float64) (float64, error)
	// Cost returns the rough number of operations in one value.
	Cost() float64
}

// Sum is a log-likelihood made of terms.
type Sum struct {
	model *plan.Model
	terms []term
}

// term has a program for the value, and one for the value and the gradient. Each is compiled when it
// is first needed.
type term struct {
	value, gradient func() (loaded, error)
	total           *ir.Node
	members         int
}

type loaded struct {
	program *lanes.Repeated
	table   *lanes.Table
}

type programKey struct {
	total    *ir.Node
	gradient bool
}

// Add adds the scalar total, which is a sum over the batch in the table.
func (s *Sum) Add(unit *plan.Unit, total *ir.Node, table *lanes.Table) {
	load := func(gradient bool) func() (loaded, error) {
		return sync.OnceValues(func() (loaded, error) {
			program, err := plan.Keep(unit, programKey{total, gradient}, func() (*lanes.Repeated, error) {
				if gradient {
					return lanes.CompileRepeated(differentiate(unit.Model, total))
				}
				return lanes.CompileRepeated(total)
			})
			if err != nil {
				return loaded{}, err
			}
			prepared, err := program.Prepare(table)
			return loaded{program, prepared}, err
		})
	}
	s.model, s.terms = unit.Model, append(s.terms, term{load(false), load(true), total, table.Count})
}

// Cost returns the rough number of operations in one value.
func (s *Sum) Cost() (cost float64) {
	for _, t := range s.terms {
		for _, n := range ir.Behind(ir.Parameter, t.total) {
			if n.Shape.Has(ir.Batch) {
				cost += float64(t.members-1) * n.Cost()
			}
			cost += n.Cost()
		}
	}
	return cost
}

// maxForward is the most parameters for which forward mode might beat reverse mode.
const maxForward = 3

func differentiate(model *plan.Model, total *ir.Node) (value, gradient *ir.Node) {
	value, parts := ir.Gradient(total, model.Leaves()...)
	gradient = ir.Flatten(ir.NewDim("parameter", len(model.Names), ir.Inner), ir.ShapesOf(model.Leaves()), parts)
	if len(model.Names) > maxForward {
		return value, gradient
	}
	// One pass for each parameter leaves out what that parameter does not move.
	entry, slopes := ir.NewDim("parameter", len(model.Names), ir.Inner), make([]*ir.Node, len(model.Names))
	for k := range slopes {
		unit := make([]*ir.Node, len(slopes))
		for i := range unit {
			unit[i] = model.Graph.Number(0)
		}
		unit[k] = model.Graph.Number(1)
		seeds := model.Unstack(ir.Stack(entry, unit...), entry)
		maps.DeleteFunc(seeds, func(_, seed *ir.Node) bool { return seed.IsZero() })
		_, tangents := ir.Forward(seeds, total)
		slopes[k] = tangents[0]
	}
	if forward := ir.Stack(entry, slopes...); ir.StagedCost(total, forward) < ir.StagedCost(value, gradient) {
		return total, forward
	}
	return value, gradient
}

// LogDensity adds up the terms.
func (s *Sum) LogDensity(theta, grad []float64) (float64, error) {
	total := 0.0
	clear(grad)
	for _, t := range s.terms {
		load := t.value
		if grad != nil {
			load = t.gradient
		}
		l, err := load()
		if err != nil {
			return 0, err
		}
		m := l.program.Borrow()
		m.Load(l.table)
		s.model.Bind(m, theta)
		if err := m.Run(l.table.Count, nil); err != nil {
			return 0, err
		}
		total += m.Output(0)[0]
		for i := range grad {
			grad[i] += m.Output(1)[i]
		}
		m.Release()
	}
	return total, nil
}
