package ir

import "slices"

// Region is the body of a function, in scalars, closed over nothing: whatever it took from outside
// is one of its Captures. An op holds the region and takes the captured values as arguments, where
// staging and derivatives see them.
type Region struct {
	Inputs, Captures []*Node // Bound leaves
	Outputs          []*Node
}

// BoundScalars returns count new Bound leaves.
func (g *Graph) BoundScalars(label string, count int) []*Node {
	leaves := make([]*Node, count)
	for i := range leaves {
		leaves[i] = g.Leaf(Bound, label)
	}
	return leaves
}

// Enclose returns the region that computes the outputs from the Bound leaves inputs, and the values
// that it captures: the largest subgraphs that vary but not with the inputs. The outputs are scalars,
// as [Unroll] gives them.
func Enclose(inputs, outputs []*Node) (*Region, []*Node) {
	inside := Reach(inputs, outputs...)
	captured := Frontier(^Role(0), func(n *Node) bool { return !inside[n] && len(n.Shape) == 0 }, outputs...)
	region, with := &Region{Inputs: inputs}, Substitution{}
	for _, n := range captured {
		with[n] = n.Graph.Leaf(Bound, "capture")
		region.Captures = append(region.Captures, with[n])
	}
	region.Outputs = Substitute(with, outputs...)
	return region, captured
}

// Call builds the body on other inputs and captures, which may have any dimensions. Without captures,
// it keeps the region's own.
func (r *Region) Call(inputs []*Node, captures ...*Node) []*Node {
	return Substitute(Pairs(slices.Concat(r.Inputs, r.Captures), slices.Concat(inputs, captures)), r.Outputs...)
}

// JumpsWith reports whether an op in the body may jump as some inputs move, while it is free of the inputs
// except. A comparison that is used only under [Node.Hold] does not count.
func (r *Region) JumpsWith(moving, except []*Node) bool {
	moved, excepted := Reach(moving, r.Outputs...), Reach(except, r.Outputs...)
	jumps := func(n *Node) bool {
		op, ok := n.Op.(Jumper)
		return ok && op.Jumps() && moved[n] && !excepted[n]
	}
	return slices.ContainsFunc(r.Outputs, jumps) || slices.ContainsFunc(Behind(Bound, r.Outputs...), func(n *Node) bool {
		return n.Op != hold{} && slices.ContainsFunc(n.Args, jumps)
	})
}

// Pairs returns the substitution of each of to for the node at its position in from.
func Pairs(from, to []*Node) Substitution {
	with := make(Substitution, len(to))
	for i, n := range to {
		with[from[i]] = n
	}
	return with
}

// Reach returns the Bound leaves inputs, and the nodes behind the outputs that depend on them.
func Reach(inputs []*Node, outputs ...*Node) map[*Node]bool {
	reached := map[*Node]bool{}
	for _, n := range inputs {
		reached[n] = true
	}
	for _, n := range Behind(Bound, outputs...) {
		if slices.ContainsFunc(n.Args, func(arg *Node) bool { return reached[arg] }) {
			reached[n] = true
		}
	}
	return reached
}

// AffineIn reports whether the outputs are, by construction, affine in the Bound leaves inputs.
func AffineIn(inputs []*Node, outputs ...*Node) bool {
	reached := Reach(inputs, outputs...)
	for n := range reached {
		for i, arg := range n.Args {
			if reached[arg] && !n.linearIn(i) && (!n.isProduct() || reached[n.Args[1-i]]) {
				return false
			}
		}
	}
	return true
}

// Comparison returns the two sides of n, if it is left < right or left ≤ right.
func (n *Node) Comparison() (left, right *Node, ok bool) {
	if n.Op != opLess && n.Op != opUpTo {
		return nil, nil, false
	}
	return n.Args[0], n.Args[1], true
}

// AwaitsTranspose reports whether n is a tangent of reverse mode, which only [Linear] ops and
// products may take.
func (n *Node) AwaitsTranspose() bool { return n.DependsOn(tangent) }

// FactorTangent writes the tangent n, which awaits its transpose, as Σ patterns[k]·amounts[k]. Only the
// amounts are tangents, and they lack the dimension d. A change that one scalar makes to a whole array
// takes one term; otherwise there is a term for each entry.
func (n *Node) FactorTangent(d *Dim) (patterns, amounts []*Node) {
	g := n.Graph
	amounts = Frontier(tangent, func(m *Node) bool {
		return !m.Shape.Has(d) || m.IsLeaf() || len(m.along()) > 0
	}, n)
	if len(amounts) > d.Len || slices.ContainsFunc(amounts, func(m *Node) bool { return m.Shape.Has(d) }) {
		amounts = nil
		for i := range d.Len {
			unit := make([]float64, d.Len)
			unit[i] = 1
			patterns, amounts = append(patterns, g.Constant(unit, d)), append(amounts, n.Pick(d, i))
		}
		return patterns, amounts
	}
	for _, amount := range amounts {
		with := Substitution{}
		for _, other := range amounts {
			with[other] = g.Number(0)
		}
		with[amount] = g.Number(1)
		patterns = append(patterns, with.Of(n).compact())
	}
	return patterns, amounts
}
