package moments

import (
	"context"
	"fmt"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/emulate"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// maxEmulated bounds the entries of θ that an emulator takes on.
const maxEmulated = 24

// emulator gives the moments over the regions of θ that a posterior needs, as one polynomial for each mode.
// Beyond those regions they are NaN.
type emulator struct {
	packing
	local *local
	// entries lists those of θ that the moments depend on.
	entries []int
	patches []*patch

	graph *Graph
	// linear is the leaf of the terms up to degree one, and higher that of the rest, if there are any.
	linear, higher *ir.Node
	tables         map[int]ir.Values
}

func newEmulator(l *local) *emulator {
	return &emulator{packing: newPacking(l.cohort), local: l, entries: l.entries()}
}

// entries lists those of θ that the moments depend on.
func (l *local) entries() []int {
	forward := l.tally.bank.Forward
	return l.cohort.Unit.Model.EntriesBehind(forward.Signal, forward.NoiseVariance)
}

// affordable returns an error if the moments depend on too many parameters to be emulated.
func (l *local) affordable() error {
	if count := len(l.entries()); count > maxEmulated {
		return fmt.Errorf("the moments must be simulated anew for each value of %d parameters, and the limit is %d; "+
			"use fewer, or let them enter the observations linearly", count, maxEmulated)
	}
	return nil
}

func (e *emulator) Method() (string, string) {
	method, description := e.local.engine.sampling()
	nodes := 0
	for _, p := range e.patches {
		nodes += 1 + len(p.nodes)
	}
	return method, fmt.Sprintf("%s, emulated from %d parameter values", description, nodes)
}

func (e *emulator) Graph() *Graph                { return e.graph }
func (e *emulator) Tables(without int) ir.Values { return e.tables[without] }
func (*emulator) Global() bool                   { return true }

func (e *emulator) Draws() (draws int) {
	for _, p := range e.patches {
		draws = max(draws, p.anchor.Draws())
	}
	return draws
}

// Focus only checks, since an emulator is refined by regions.
func (e *emulator) Focus(_ context.Context, theta []float64) error {
	if !e.patches[e.patchOf(theta)].holds(theta) {
		return plan.Unreliablef("%s lies outside the region in which the moments were emulated", e.local.cohort.Unit.Model.Describe(theta))
	}
	return nil
}

func (e *emulator) Extend(ctx context.Context, draws int) error {
	for _, p := range e.patches {
		if err := p.anchor.Extend(ctx, draws); err != nil {
			return err
		}
	}
	e.tabulate()
	return nil
}

// patchOf returns the patch whose anchor is fewest standard deviations away.
func (e *emulator) patchOf(theta []float64) int {
	distances := make([]float64, len(e.patches))
	for i, p := range e.patches {
		distances[i] = p.distance(theta)
	}
	return floats.MinIdx(distances)
}

func (e *emulator) tabulate() {
	var higher []float64
	for _, p := range e.patches {
		higher = e.byCase(higher, slices.Concat(p.coefficients...))
	}
	e.tables = map[int]ir.Values{}
	for without := simulate.All; without < simulate.Replicates; without++ {
		var linear []float64
		for _, p := range e.patches {
			linear = e.byCase(linear, p.expansion(p.anchor.tally.sums.Without(without)))
		}
		if e.tables[without] = (ir.Values{e.linear: linear}); e.higher != nil {
			e.tables[without][e.higher] = higher
		}
	}
}

// Perturbations is the number of independent errors in an emulator's terms of higher degree: the noise in its
// nodes, and what the polynomial misses.
const Perturbations = 2

// Perturbed returns the moments with a sample of one of those errors added. They serve for evaluation only.
func (s *Set) Perturbed(kind int) *Set {
	perturbed := &Set{Design: s.Design, Engine: s.Engine, Sources: slices.Clone(s.Sources)}
	for k, source := range s.Sources {
		if e, ok := source.(*emulator); ok && e.higher != nil {
			var change []float64
			for _, p := range e.patches {
				change = e.byCase(change, slices.Concat(p.errors[kind]...))
			}
			moved, tables := *e, e.tables[simulate.All]
			floats.Add(change, tables[e.higher])
			moved.tables = map[int]ir.Values{simulate.All: {e.linear: tables[e.linear], e.higher: change}}
			perturbed.Sources[k] = &moved
		}
	}
	return perturbed
}

// publish builds the graph and the tables from the patches as they now are.
func (e *emulator) publish() {
	u := e.local.cohort.Unit
	g, whole, number := u.Model.Graph, ir.NewDim("parameter", len(u.Model.Names), ir.Inner), ir.NewDim("number", e.size(), ir.Inner)
	all, theta := u.Model.Stacked(whole), make([]*ir.Node, len(e.entries))
	for k, entry := range e.entries {
		theta[k] = all.Pick(whole, entry)
	}
	linearTerms := []emulate.Term{make(emulate.Term, len(theta))}
	for k := range theta {
		linearTerms = append(linearTerms, make(emulate.Term, len(theta)))
		linearTerms[1+k][k] = 1
	}

	var linear, higher basis
	inside := g.Number(0)
	for i, chosen := range e.choices(theta) {
		p := e.patches[i]
		at, within := p.chart.graph(g, theta)
		inside = inside.Add(chosen.Mul(within))
		linear.add(linearTerms, at, chosen)
		higher.add(p.terms, at, chosen)
	}
	var numbers *ir.Node
	e.linear, numbers = linear.combine(number)
	if e.higher = nil; len(higher.dims) > 0 {
		leaf, rest := higher.combine(number)
		e.higher, numbers = leaf, numbers.Add(rest)
	}
	numbers = numbers.Require(inside, "the parameters lie outside the region in which the moments were emulated")
	e.graph = &Graph{Moments: unpack(numbers, number, u.Index), Noise: g.Zeros(u.Entry)}
	e.tabulate()
}

// choices is patchOf as a graph: 1 for the patch that serves θ, and 0 for the others.
func (e *emulator) choices(theta []*ir.Node) []*ir.Node {
	g := e.local.cohort.Unit.Model.Graph
	distances, chosen := make([]*ir.Node, len(e.patches)), make([]*ir.Node, len(e.patches))
	for i, p := range e.patches {
		distances[i] = g.Number(0)
		for k, c := range p.chart {
			distances[i] = distances[i].Add(theta[k].Plus(-c.centre).Times(1 / c.sd).Square())
		}
	}
	for i, own := range distances {
		chosen[i] = g.Number(1)
		for _, earlier := range distances[:i] {
			chosen[i] = chosen[i].Mul(own.Less(earlier))
		}
		for _, later := range distances[i+1:] {
			chosen[i] = chosen[i].Mul(own.LessEqual(later))
		}
	}
	return chosen
}

// basis gathers the terms of several patches.
type basis struct {
	dims   ir.Shape
	values []*ir.Node
}

// add appends the terms at a point, or zeros where chosen is 0.
func (b *basis) add(terms []emulate.Term, at []*ir.Node, chosen *ir.Node) {
	if len(terms) == 0 {
		return
	}
	g, d := chosen.Graph, ir.NewDim("term", len(terms), ir.Inner)
	product := g.Ones(d)
	for k, x := range at {
		powers := []*ir.Node{g.Number(1)}
		for _, t := range terms {
			for len(powers) <= t[k] {
				powers = append(powers, powers[len(powers)-1].Mul(x))
			}
		}
		power := ir.NewDim("power", len(powers), ir.Inner)
		product = product.Mul(ir.Stack(power, powers...).Take(power, g.Tabulate(d, func(t int) float64 { return float64(terms[t][k]) })))
	}
	b.dims, b.values = append(b.dims, d), append(b.values, ir.Select(chosen, product, g.Number(0)))
}

// combine returns a leaf for the coefficients, laid out as [term][number], and the sum that they weigh.
func (b *basis) combine(number *ir.Dim) (coefficients, sum *ir.Node) {
	count := 0
	for _, d := range b.dims {
		count += d.Len
	}
	term := ir.NewDim("term", count, ir.Listed)
	coefficients = b.values[0].Graph.Leaf(ir.Estimated, "coefficient", term, number)
	return coefficients, ir.Contract(coefficients, ir.Concat(term, b.dims, b.values), term)
}
