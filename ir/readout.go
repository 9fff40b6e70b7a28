package ir

import "slices"

const (
	// maxReadouts bounds the values that are each worth an adjoint solve.
	maxReadouts = 64
	// solverCost is the cost for each entry past which a linear op is taken for a solver.
	solverCost = 20
)

// IsSolver reports whether n is a linear op that costs much more than a pass over its result.
func (n *Node) IsSolver() bool {
	_, linear := n.Op.(Linear)
	_, primitive := n.Op.(Primitive)
	return linear && primitive && n.Cost() > solverCost*n.Shape.volume()
}

// reads reports whether n only picks, moves and weighs the entries of those arguments that are random.
func (n *Node) reads() bool {
	if _, own := n.Op.(native); !own || !n.DependsOn(Random) {
		return false
	}
	if n.isProduct() {
		factor, x := n.Args[0], n.Args[1]
		if factor.DependsOn(Random) {
			factor, x = x, factor
		}
		// A parameter that has been pulled out of a solve must stay out.
		return !factor.DependsOn(Random) && (!factor.DependsOn(Parameter) || x.DependsOn(Parameter))
	}
	for i, arg := range n.Args {
		if arg.DependsOn(Random) && !n.linearIn(i) {
			return false
		}
	}
	return true
}

// readout rewrites a few values that are read from random solutions, such as u[x = …], as weighted sums
// of those solutions, and moves the sums inwards. It returns n if that is not what n is.
func (h *hoister) readout(n *Node) *Node {
	region := sortedWhere([]*Node{n}, (*Node).reads)
	h.effort -= len(region)
	var sources []*Node
	for _, r := range region {
		for _, arg := range r.Args {
			if arg.DependsOn(Random) && !arg.reads() && !slices.Contains(sources, arg) {
				sources = append(sources, arg)
			}
		}
	}
	if !slices.ContainsFunc(sources, (*Node).IsSolver) {
		return n
	}
	g, readings, flat := n.Graph, NewDim("reading", n.Shape.Size(), Direction), NewDim("reading", n.Shape.Size(), Inner)
	weights := map[*Node]*Node{n: g.Identity(readings, flat).Split(flat, n.Shape)}
	for _, r := range slices.Backward(region) {
		for i, arg := range r.Args {
			if arg.DependsOn(Random) {
				weights[arg] = Accumulate(weights[arg], pullBack(r, i, weights[r]))
			}
		}
	}
	total, absent := g.Zeros(readings), Substitution{}
	for _, source := range sources {
		if !source.failsAsWhole() || source.IsSolver() && suitsForwardSolves(source, weights[source]) {
			return n
		}
		total, absent[source] = total.Add(h.push(weights[source], source, source.Shape)), g.Number(0)
	}
	return total.Split(readings, n.Shape).Add(absent.Of(n))
}

// pullBack is transposed, except that a weight of 0 cancels a factor that is not finite.
func pullBack(n *Node, arg int, weights *Node) *Node {
	if n.Op == opMul {
		return weights.Scale(n.Args[1-arg]).sumTo(n, arg)
	}
	return transposed(n, arg, weights)
}

// suitsForwardSolves reports whether one solve for each random number in the source, which serves all
// units, beats adjoint solves for weights that differ from unit to unit.
func suitsForwardSolves(solve, weights *Node) bool {
	if !weights.DependsOn(Covariate) || solve.DependsOn(Covariate) {
		return false
	}
	numbers := 0
	for _, fixed := range Frontier(Random, func(n *Node) bool { return !n.DependsOn(Moving) }, solve) {
		numbers += fixed.Shape.Size()
	}
	return numbers < typicalCases*weights.Shape.Without(solve.Shape...).Size()
}
