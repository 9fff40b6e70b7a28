// Package moments finds the mean and covariance of a unit's observations, as graphs in θ and the inputs.
//
// It takes the best method that the graph allows: a closed form; Gauss–Hermite quadrature over a few
// scalar latents; one bank of draws for every θ, where θ separates from the latents; and otherwise
// simulation at one θ, or an emulator over the θ that a posterior reaches. Simulated statistics
// enter the graph as leaves, so that whatever is computed from the moments can be computed again
// without each replicate, which gives its error and its bias.
package moments

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/work"
)

// The methods. Quadrature cannot be asked for.
const (
	Auto       = "auto"
	Exact      = "exact"
	Quadrature = "quadrature"
	QMC        = "qmc"
	MC         = "mc"
)

// Graph holds the moments of X. Its covariance is Cov + diag(Noise).
type Graph struct {
	closedform.Moments
	Noise *ir.Node
}

// Total returns the whole covariance of X.
func (g *Graph) Total(ix closedform.Index) *ir.Node {
	zero := g.Mean.Graph.Number(0)
	return g.Cov.Add(ir.Select(g.Mean.Graph.Identity(ix.Entry, ix.Pair), g.Noise, zero))
}

// Source gives the moments of one cohort.
type Source interface {
	// Method returns one of the methods, and a few words on how it is applied.
	Method() (name, description string)
	// Graph returns the same pointer until Focus changes it.
	Graph() *Graph
	// Focus makes the moments accurate near θ. It comes before Tables and Extend.
	Focus(ctx context.Context, theta []float64) error
	// Tables gives the graph's Estimated leaves, as [entry][case] or for all cases, without one
	// replicate or with [simulate.All].
	Tables(without int) ir.Values
	// Draws is 0 if the moments have no Monte Carlo error.
	Draws() int
	// Extend raises the number of draws.
	Extend(ctx context.Context, draws int) error
	// Global reports whether the graph holds at every θ where it is finite, and not only to first order
	// at the focus.
	Global() bool
}

// Engine plans moments, and shares banks of draws between designs and parameter values.
type Engine struct {
	Pool   *work.Pool
	Seed   uint64
	Method string
	// Draws fixes the number of draws. If it is 0 they follow the accuracy that is needed.
	Draws int
	// Revisits says that informations will be wanted at several θ, which can share costly draws.
	Revisits bool

	banks  map[*plan.Unit]*simulate.Bank
	shared map[*plan.Unit]*separated
}

// Set holds the moments of a design.
type Set struct {
	*design.Design
	Engine  *Engine
	Sources []Source // by cohort
}

// For plans the moments of a design. It simulates nothing yet.
func (e *Engine) For(d *design.Design) (*Set, error) {
	s := &Set{Design: d, Engine: e}
	for _, c := range d.Cohorts {
		source, err := e.plan(c, e.Method != QMC && e.Method != MC)
		if err != nil {
			return nil, err
		}
		s.Sources = append(s.Sources, source)
	}
	return s, nil
}

// Bank returns the unit's bank.
func (e *Engine) Bank(unit *plan.Unit) (*simulate.Bank, error) {
	if e.banks == nil {
		e.banks, e.shared = map[*plan.Unit]*simulate.Bank{}, map[*plan.Unit]*separated{}
	}
	var err error
	if e.banks[unit] == nil {
		e.banks[unit], err = simulate.NewBank(unit, random.Key(e.Seed, "bank", uint64(unit.Entry.Len)), e.Method != MC)
	}
	return e.banks[unit], err
}

func (e *Engine) plan(c *design.Cohort, deterministic bool) (source Source, err error) {
	bank, err := e.Bank(c.Unit)
	if err != nil {
		return nil, err
	}
	if deterministic {
		graph, err := closedForm(c.Unit)
		switch {
		case err != nil:
			return nil, err
		case graph != nil:
			return exact{graph: graph}, nil
		case suitsQuadrature(bank.Forward):
			return newQuadrature(c, bank.Forward), nil
		}
	}
	if e.Method == Exact {
		return nil, errors.New(`the moments of this model have no closed form; use method = "auto"`)
	}
	failure := ir.Try(func() {
		if !separates(bank) {
			source, err = newLocal(e, c, bank)
			return
		}
		if e.shared[c.Unit] == nil {
			e.shared[c.Unit], err = newSeparated(e, bank)
		}
		source = e.shared[c.Unit]
	})
	return source, errors.Join(failure, err)
}

// Focus makes the moments accurate near θ, and reports whether a graph or a table changed.
func (s *Set) Focus(ctx context.Context, theta []float64) (changed bool, err error) {
	if changed, err = s.CheckRules(ctx, [][]float64{theta}); err != nil {
		return false, err
	}
	for _, source := range s.Sources {
		if _, rule := source.(*quadrature); rule {
			continue
		}
		graph, draws := source.Graph(), source.Draws()
		if err := source.Focus(ctx, theta); err != nil {
			return false, err
		}
		changed = changed || graph != source.Graph() || draws != source.Draws()
	}
	return changed, nil
}

// CheckRules refines the quadrature rules until they hold at each θ, and reports whether one changed. A rule
// that does not converge gives way to simulation, which may not be global.
func (s *Set) CheckRules(ctx context.Context, thetas [][]float64) (changed bool, err error) {
	for _, theta := range thetas {
		for k, source := range s.Sources {
			if _, rule := source.(*quadrature); !rule {
				continue
			}
			graph := source.Graph()
			if err = source.Focus(ctx, theta); errors.Is(err, errSlowQuadrature) {
				if s.Sources[k], err = s.Engine.plan(s.Cohorts[k], false); err == nil && s.Sources[k].Global() {
					err = s.Sources[k].Focus(ctx, theta)
				}
			}
			if err != nil {
				return false, err
			}
			changed = changed || graph != s.Sources[k].Graph()
		}
	}
	return changed, nil
}

// Begin makes the first draws. It leaves quadrature rules to be checked where the estimate is, and what is not
// global to be sketched. θ serves only to describe a failure.
func (s *Set) Begin(ctx context.Context, theta []float64) (err error) {
	for _, source := range s.Sources {
		switch source := source.(type) {
		case *separated:
			err = source.Focus(ctx, theta)
		case *local:
			if err = source.affordable(); err == nil {
				err = source.tally.bank.Extend(ctx, s.Engine.Pool, simulate.Replicates*source.fewDraws())
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Global reports whether the graphs hold at every θ.
func (s *Set) Global() bool {
	for _, source := range s.Sources {
		if !source.Global() {
			return false
		}
	}
	return true
}

// Draws returns the most draws that a source has made.
func (s *Set) Draws() int {
	draws := 0
	for _, source := range s.Sources {
		draws = max(draws, source.Draws())
	}
	return draws
}

// Method describes the least exact of the sources.
func (s *Set) Method() (name, description string) {
	name, description = s.Sources[0].Method()
	for _, source := range s.Sources {
		if n, d := source.Method(); name == Exact || source.Draws() > 0 {
			name, description = n, d
		}
	}
	if draws := s.Draws(); draws > 0 {
		description += fmt.Sprintf(" (%d draws)", draws)
	}
	return name, description
}

// ByCase returns a cohort's inputs and tables, as [entry][case] or for all cases.
func (s *Set) ByCase(cohort, without int) ir.Values {
	values := maps.Clone(s.Cohorts[cohort].Inputs)
	maps.Copy(values, s.Sources[cohort].Tables(without))
	return values
}

// Jackknife evaluates a function of the moments, with its error.
func (s *Set) Jackknife(statistic func(without int) ([]float64, error)) (simulate.Jackknife, error) {
	return simulate.NewJackknife(min(s.Draws(), simulate.Replicates), statistic)
}

// Settle adds draws until shortfall, which returns an error over its target, is at most 1. It reports
// whether that was reached within the budget.
func (s *Set) Settle(ctx context.Context, shortfall func() (float64, error)) (reached bool, err error) {
	growth := simulate.Growth{Pool: s.Engine.Pool}
	all := work.Simulations{
		Count: len(s.Sources), Draws: func(k int) int { return s.Sources[k].Draws() },
		Double: func(k, _ int) error { return s.Sources[k].Extend(ctx, 2*s.Sources[k].Draws()) },
	}
	for {
		ratio, err := shortfall()
		// No number of draws mends a figure that is NaN; the caller traces it.
		if err != nil || ratio <= 1 || math.IsNaN(ratio) || s.Draws() == 0 || s.Engine.Draws > 0 {
			return true, err
		}
		factor := growth.Next(s.Draws(), ratio)
		if factor == 1 {
			return false, nil
		}
		if err := growth.Grow(s.Draws(), ratio, factor, all); err != nil {
			return false, err
		}
	}
}
