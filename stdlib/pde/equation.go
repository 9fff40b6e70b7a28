package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/pde/lattice"
)

// equation is a discretised equation. At a fixed node u = boundary, and at any other node i,
//
//	Σⱼ weightᵢⱼ·(uᵢ − uⱼ) + volumeᵢ·sinkᵢ·uᵢ = volumeᵢ·Σ sourcesᵢ.
type equation struct {
	*domain
	links           []link
	volume, sink    *ir.Node
	sources         []*ir.Node
	fixed, boundary *ir.Node
}

// link holds, at node i, the weight that i gives to i + step, and the weight that it gets back.
// Both are 0 where the step leaves the grid.
type link struct {
	step      lattice.Point
	out, back *ir.Node
}

// equilibrium solves the equation.
func (e *equation) equilibrium() *ir.Node {
	free, given := e.fixed.Not(), e.fixed.Scale(e.boundary)
	system, matrix := e.matrix(free.Mul(e.volume))
	if !slices.Contains(system.Isolated, true) {
		anchors := e.fixed.Add(e.sink.Abs()).Sum(e.dims...)
		matrix[0] = matrix[0].Require(anchors.Positive(),
			"the solution is not unique: fix part of the boundary, or give a potential or a transfer")
	}
	load := e.inflow(system, given)
	for _, source := range e.sources {
		load = load.Add(free.Mul(e.volume).Scale(source))
	}
	factor := ir.Apply(factorise{system}, matrix...)
	return given.Add(ir.Apply(solve{system: system}, append(matrix, factor, load)...))
}

// evolve adds ∂u/∂t to the equation and marches from the start of t, or adds −∂u/∂t and marches from its end.
func (e *equation) evolve(t *ir.Axis, initial *ir.Node, backward bool) *ir.Node {
	ir.Joined(initial, e.boundary, e.sink, e.sources[0])
	pace := t.Step().Div(e.volume)
	for i, l := range e.links {
		e.links[i] = link{l.step, l.out.Mul(pace), l.back.Mul(e.beyond(pace, l.step))}
	}
	free, given := e.fixed.Not(), e.fixed.Scale(e.boundary)
	span := free.Mul(t.Step())
	system, matrix := e.matrix(span)
	matrix[0] = matrix[0].Require(e.graph.Number(-1).Less(span.Scale(e.sink)),
		"the solution grows too fast for the time step; give the axis "+t.Dim.Name+" more points")

	data := marchData{initial: free.Scale(initial), steady: e.graph.Number(0), timed: e.graph.Number(0)}
	data.addLoad(e.inflow(system, given), t.Dim)
	for _, source := range e.sources {
		data.addLoad(span.Scale(source), t.Dim)
	}
	return given.Add(clock{system, t.Dim, backward}.march(matrix, data))
}

// matrix returns the rows of the free nodes without their links to fixed nodes, and rows of the
// identity for the fixed nodes. The sink counts with the given weight.
func (e *equation) matrix(sinkWeight *ir.Node) (*system, []*ir.Node) {
	p, free := e.pattern(e.fixed), e.fixed.Not()
	p.Symmetric = e.symmetric()
	total := e.graph.Number(0)
	for _, l := range e.links {
		p.Links = append(p.Links, l.step)
		total = total.Add(l.out).Add(e.beyond(l.back, l.step.Neg()))
	}
	diagonal := free.Scale(total).Add(e.fixed).Add(sinkWeight.Scale(e.sink))
	return newSystem(e.domain, p), e.arrays(diagonal, func(l link) (out, back *ir.Node) {
		open := free.Mul(e.beyond(free, l.step)).Neg()
		return open, open
	})
}

func (e *equation) symmetric() bool {
	return !slices.ContainsFunc(e.links, func(l link) bool { return l.out != l.back })
}

// arrays returns the matrix that has the diagonal, and the weights of the links times their masks.
func (e *equation) arrays(diagonal *ir.Node, masks func(link) (out, back *ir.Node)) []*ir.Node {
	arrays, returning := []*ir.Node{diagonal}, []*ir.Node{}
	for _, l := range e.links {
		out, back := masks(l)
		arrays, returning = append(arrays, out.Scale(l.out)), append(returning, back.Scale(l.back))
	}
	if e.symmetric() {
		return arrays
	}
	return append(arrays, returning...)
}

// inflow returns what the free nodes get from the values given at the fixed nodes.
func (e *equation) inflow(s *system, given *ir.Node) *ir.Node {
	if given.IsZero() {
		return e.graph.Number(0)
	}
	free := e.fixed.Not()
	weights := e.arrays(e.graph.Number(0), func(l link) (out, back *ir.Node) {
		if e.symmetric() {
			return e.graph.Number(1), e.graph.Number(1)
		}
		return free, e.beyond(free, l.step) // a fixed node's own weights may be infinite
	})
	return free.Scale(product{s}.of(weights, given))
}
