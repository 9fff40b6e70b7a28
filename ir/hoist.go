package ir

import (
	"iter"
	"slices"
)

const (
	// hoistEffort bounds the nodes that Hoist may look at, so that a long graph stays quick to plan.
	hoistEffort = 400_000
	// pushEffort is what building one candidate counts for.
	pushEffort = 20
	// worthwhile is the share of the cost that a rewrite must get below.
	worthwhile = 0.98
)

// Hoist moves weighted sums inwards through linear maps, where that is cheaper: W·L(x) becomes
// (LᵀW)·x, and LᵀW is computed less often than x. A chain of linear maps collapses to one matrix,
// and a solve that is linear in the only random term costs one adjoint solve for each weight.
func Hoist(outputs ...*Node) []*Node {
	h := hoister{effort: hoistEffort}
	outputs = h.improve(outputs, slices.All, isWeightedSum, func(n *Node) *Node {
		weights, x := n.Args[0], n.Args[1]
		if weights.outpaces(x) {
			weights, x = x, weights
		}
		return h.push(weights, x, n.along())
	})
	if !slices.ContainsFunc(Behind(Random, outputs...), (*Node).IsSolver) {
		return outputs
	}
	return h.improve(outputs, slices.Backward, func(n *Node) bool { return n.reads() && n.Shape.Size() <= maxReadouts }, h.readout)
}

func isWeightedSum(n *Node) bool {
	_, ok := n.Op.(contract)
	return ok && n.Args[0].rate() != n.Args[1].rate()
}

// improve rewrites the nodes that suit, in the given order, and keeps each change that lowers the cost.
// It then tries the others together, since work that they share is only spared if all of them change.
func (h *hoister) improve(outputs []*Node, order func([]*Node) iter.Seq2[int, *Node], suits func(*Node) bool, rewrite func(*Node) *Node) []*Node {
	tried, declined := map[*Node]bool{}, Substitution{}
	adopt := func(change Substitution, gain float64) bool {
		after := Substitute(change, outputs...)
		if h.cost(after...) >= h.cost(outputs...)-gain {
			return false
		}
		outputs = after
		return true
	}
	for changed := true; changed && h.effort > 0; {
		changed = false
		for _, n := range order(Sorted(outputs...)) {
			if tried[n] || h.effort <= 0 || !suits(n) {
				continue
			}
			tried[n] = true
			better := n
			if Try(func() { better = rewrite(n) }) != nil || better == n {
				continue
			}
			if changed = adopt(Substitution{n: better}, (1-worthwhile)*n.rate()*n.Cost()); changed {
				break
			}
			declined[n] = better
		}
	}
	adopt(declined, (1-worthwhile)*h.cost(outputs...))
	return outputs
}

type hoister struct{ effort int }

func (h *hoister) cost(outputs ...*Node) float64 {
	h.effort -= len(Sorted(outputs...))
	return StagedCost(outputs...)
}

// push returns the cheapest form that it finds of Contract(weights, x, dims...).
func (h *hoister) push(weights, x *Node, dims Shape) *Node {
	plain := Contract(weights, x, dims...)
	if h.effort <= 0 || !x.outpaces(weights) || !x.Shape.Covers(dims) {
		return plain
	}
	var pushed *Node
	h.effort -= pushEffort
	if Try(func() { pushed = h.through(weights, x, dims) }) != nil || pushed == nil || h.effort <= 0 || h.cost(pushed) >= h.cost(plain) {
		return plain
	}
	return pushed.Expand(plain.Shape...)
}

// through moves the sum past x's own op, or returns nil.
func (h *hoister) through(weights, x *Node, dims Shape) *Node {
	if op, ok := x.Op.(Absorber); ok {
		if absorbed := op.Absorb(x, weights, dims); absorbed != nil {
			return absorbed
		}
	}
	free := weights.Shape.Without(x.Shape...)
	if slices.ContainsFunc(x.Args, func(arg *Node) bool { return arg.Shape.Meets(free) }) {
		return nil
	}
	if x.hidesFailures() {
		return nil
	}
	if x.isProduct() {
		return h.throughProduct(weights, x, dims)
	}
	if _, ok := x.Op.(Linear); !ok {
		return nil
	}
	// The transpose must not sum over the dimensions that x merely carries and the weights leave free.
	carried := x.Shape.Without(dims...)
	commutes, transposes := !x.along().Meets(weights.Shape), !carried.Meets(x.along())
	for i, arg := range x.Args {
		if !x.linearIn(i) {
			commutes = commutes && !arg.Shape.Meets(weights.Shape)
			transposes = transposes && arg.rate() < x.rate() && !arg.Shape.Meets(carried)
		}
	}
	switch x.Op.(type) {
	case broadcast, take, put: // their transposes sum over dimensions that may be free here
		transposes = transposes && len(carried) == 0
		commutes = commutes && x.Args[0].Shape.Covers(dims) && x.along() != nil
	}
	args, total := slices.Clone(x.Args), (*Node)(nil)
	for i, arg := range x.Args {
		switch {
		case !x.linearIn(i):
		case commutes:
			args[i] = h.push(weights, arg, dims)
		case transposes:
			total = Accumulate(total, h.push(transposed(x.without(carried), i, weights), arg, arg.Shape.Without(carried...)))
		default:
			return nil
		}
	}
	if commutes {
		return x.With(args...)
	}
	return total
}

// without returns the same linear map as n, on arguments that lack the dimensions that it carries.
func (n *Node) without(carried Shape) *Node {
	if len(carried) == 0 {
		return n
	}
	args := slices.Clone(n.Args)
	for i, arg := range args {
		if n.linearIn(i) {
			args[i] = n.Graph.Leaf(tangent, "argument", arg.Shape.Without(carried...)...)
		}
	}
	return n.With(args...)
}

// throughProduct moves a factor out of the sum, or into the weights.
func (h *hoister) throughProduct(weights, x *Node, dims Shape) *Node {
	slow, fast := x.Args[0], x.Args[1]
	inner := x.along()
	if len(inner) == 0 && !fast.Shape.Meets(dims) || slow.Shape.Meets(dims) && slow.rate() > fast.rate() {
		slow, fast = fast, slow
	}
	switch {
	case !slow.Shape.Meets(dims) && slow.rate() > weights.rate():
		return Contract(slow, h.push(weights, fast, dims), inner...)
	case slow.rate() < x.rate() && !inner.Meets(weights.Shape):
		merged := Contract(weights, slow, dims.Without(fast.Shape...)...)
		return h.push(merged, fast, dims.Within(fast.Shape).With(inner...))
	}
	return nil
}
