package ode

import (
	"slices"

	"gonum.org/v1/gonum/graph"
	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"

	"github.com/hbm-lang/hbm/ir"
)

// Past these sizes, adaptive steps cost less than the closed form and than the matrix exponential.
const maxPoles, maxTerms, maxDense = 6, 100, 6

// linearSystem is y′ = A·y + b with constant A and b.
type linearSystem struct {
	matrix  [][]*ir.Node
	forcing []*ir.Node
	// blocks makes A block triangular, with blocks of one or two states that follow those that feed them.
	// If it is nil, there is no closed form, and the system takes a matrix exponential.
	blocks [][]int
}

// newLinearSystem returns nil if the rates are not of that form, or the system is too large.
func newLinearSystem(t *ir.Node, y, rates []*ir.Node) *linearSystem {
	if dependOn(t, rates) || !ir.AffineIn(y, rates...) {
		return nil
	}
	origin := ir.Pairs(y, zeros(t.Graph, len(y)))
	l := &linearSystem{matrix: jacobian(rates, y), forcing: ir.Substitute(origin, rates...)}
	l.blocks = blocks(l.matrix)
	if slices.ContainsFunc(l.blocks, func(block []int) bool { return len(block) > 2 }) || l.transforms(y, l.forcing, t) == nil {
		l.blocks = nil
	}
	if l.blocks == nil && len(y) > maxDense {
		return nil
	}
	return l
}

// blocks returns the sets of states that feed each other, upstream first.
func blocks(matrix [][]*ir.Node) [][]int {
	feeds := simple.NewDirectedGraph()
	for i := range matrix {
		feeds.AddNode(simple.Node(i))
	}
	for i, row := range matrix {
		for j, rate := range row {
			if i != j && !rate.IsZero() {
				feeds.SetEdge(simple.Edge{F: simple.Node(j), T: simple.Node(i)})
			}
		}
	}
	var sets [][]int
	for _, component := range slices.Backward(topo.TarjanSCC(feeds)) {
		sets = append(sets, sortedIDs(component))
	}
	return sets
}

func sortedIDs(nodes []graph.Node) []int {
	ids := make([]int, len(nodes))
	for i, n := range nodes {
		ids[i] = int(n.ID())
	}
	slices.Sort(ids)
	return ids
}

// with returns the system with replacements made in its coefficients.
func (l *linearSystem) with(replacements ir.Substitution) *linearSystem {
	all := ir.Substitute(replacements, slices.Concat(l.forcing, slices.Concat(l.matrix...))...)
	rows := slices.Collect(slices.Chunk(all, len(l.forcing)))
	return &linearSystem{matrix: rows[1:], forcing: rows[0], blocks: l.blocks}
}

// discriminant returns the squared distance between the eigenvalues of a block of two.
func (l *linearSystem) discriminant(block []int) *ir.Node {
	a, p, q := l.matrix, block[0], block[1]
	return a[p][p].Sub(a[q][q]).Square().Add(a[p][q].Mul(a[q][p]).Times(4))
}

// oscillates counts the blocks with complex eigenvalues, for which flow is wrong.
func (l *linearSystem) oscillates() *ir.Node {
	zero := l.forcing[0].Graph.Number(0)
	count := zero
	for _, block := range l.blocks {
		if len(block) == 2 {
			count = count.Add(l.discriminant(block).Less(zero))
		}
	}
	return count
}

// transform is the Laplace transform Σ weight / Π (s − pole).
type transform []fraction

type fraction struct {
	weight *ir.Node
	poles  []*ir.Node
}

// plus returns f + weight·g / Π (s − pole).
func (f transform) plus(weight *ir.Node, g transform, poles ...*ir.Node) transform {
	for _, term := range g {
		term = fraction{weight.Mul(term.weight), slices.Concat(term.poles, poles)}
		if term.weight.IsZero() {
			continue
		}
		if i := slices.IndexFunc(f, func(known fraction) bool { return slices.Equal(known.poles, term.poles) }); i >= 0 {
			f[i].weight = f[i].weight.Add(term.weight)
		} else {
			f = append(f, term)
		}
	}
	return f
}

// transforms returns that of each state, or nil if they are too long. There is a fraction for each path
// that leads to a state, so in a compartment model no weight is negative and nothing cancels.
func (l *linearSystem) transforms(initial, forcing []*ir.Node, span *ir.Node) []transform {
	one, zero := span.Graph.Number(1), span.Graph.Number(0)
	states, terms := make([]transform, len(initial)), 0
	for _, block := range l.blocks {
		sources := make([]transform, len(block))
		for k, i := range block {
			sources[k] = sources[k].plus(one, transform{{initial[i], nil}, {forcing[i], []*ir.Node{zero}}})
			for j, rate := range l.matrix[i] {
				sources[k] = sources[k].plus(rate, states[j])
			}
		}
		for k, i := range block {
			states[i] = l.resolved(block, k, sources, span)
			terms += len(states[i])
			if terms > maxTerms || slices.ContainsFunc(states[i], func(f fraction) bool { return len(f.poles) > maxPoles }) {
				return nil
			}
		}
	}
	return states
}

// resolved returns entry k of (s − B)⁻¹·sources, for the block B.
func (l *linearSystem) resolved(block []int, k int, sources []transform, span *ir.Node) transform {
	a, i, one := l.matrix, block[k], span.Graph.Number(1)
	if len(block) == 1 {
		return transform{}.plus(one, sources[0], a[i][i])
	}
	other, discriminant := block[1-k], l.discriminant(block).Max(span.Graph.Number(0))
	low, high, _ := separated(a[i][i].Add(a[other][other]), discriminant, span.Reciprocal().Square())
	return transform{}.plus(one, sources[k], low).
		plus(high.Sub(a[other][other]), sources[k], low, high).
		plus(a[i][other], sources[1-k], low, high)
}

// flow returns the state after a time, which is at most span.
func (l *linearSystem) flow(initial, forcing []*ir.Node, elapsed, span *ir.Node) []*ir.Node {
	if l.blocks == nil {
		matrix, states := l.denseFlows(forcing, elapsed)
		for i, row := range matrix {
			states[i] = addProducts(states[i], initial, row)
		}
		return states
	}
	states, e := make([]*ir.Node, len(initial)), exponentials{elapsed, span}
	for i, f := range l.transforms(initial, forcing, span) {
		states[i] = elapsed.Graph.Number(0)
		for _, term := range f {
			states[i] = states[i].Add(e.difference(term.weight, term.poles))
		}
	}
	return states
}

// flows returns exp(A·elapsed), and the state that the forcing alone gives in that time.
func (l *linearSystem) flows(elapsed, span *ir.Node) (matrix [][]*ir.Node, forced []*ir.Node) {
	if l.blocks == nil {
		return l.denseFlows(l.forcing, elapsed)
	}
	g, n := elapsed.Graph, len(l.forcing)
	matrix = make([][]*ir.Node, n)
	for j := range n {
		unit := zeros(g, n)
		unit[j] = g.Number(1)
		for i, entry := range l.flow(unit, zeros(g, n), elapsed, span) {
			matrix[i] = append(matrix[i], entry)
		}
	}
	return matrix, l.flow(zeros(g, n), l.forcing, elapsed, span)
}

// denseFlows is flows by the exponential of [A b; 0 0], or of A if there is no forcing.
func (l *linearSystem) denseFlows(forcing []*ir.Node, elapsed *ir.Node) (matrix [][]*ir.Node, forced []*ir.Node) {
	n, size := len(forcing), len(forcing)
	if !allZero(forcing) {
		size++
	}
	entries := zeros(elapsed.Graph, size*size)
	for i, row := range l.matrix {
		copy(entries[i*size:][:size], slices.Concat(row, forcing[i:i+1]))
	}
	op := newExponential(size)
	entries = ir.Apply(op, ir.FromEntries(op.core(), entries).Mul(elapsed)).Entries(op.core())
	forced = zeros(elapsed.Graph, n)
	for i := range n {
		row := entries[i*size:][:size]
		row[i], matrix = row[i].Plus(1), append(matrix, row[:n])
		if size > n {
			forced[i] = row[n]
		}
	}
	return matrix, forced
}

func zeros(g *ir.Graph, n int) []*ir.Node { return slices.Repeat([]*ir.Node{g.Number(0)}, n) }

func allZero(values []*ir.Node) bool {
	return !slices.ContainsFunc(values, func(n *ir.Node) bool { return !n.IsZero() })
}
