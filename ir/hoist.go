package ir

import "slices"

const (
	// hoistEffort bounds the nodes that Hoist may look at, so that a long graph stays quick to plan.
	hoistEffort = 400_000
	// worthwhile is the share of the cost that a rewrite must get below.
	worthwhile = 0.98
)

// Hoist moves weighted sums inwards through linear maps, where that is cheaper: W·L(x) becomes
// (LᵀW)·x, and LᵀW is computed less often than x. A chain of linear maps collapses to one matrix,
// and a solve that is linear in the only random term costs one adjoint solve for each weight.
func Hoist(outputs ...*Node) []*Node {
	h := hoister{effort: hoistEffort}
	tried := map[*Node]bool{}
	for h.effort > 0 {
		nodes := Sorted(outputs...)
		at := slices.IndexFunc(nodes, func(n *Node) bool {
			_, ok := n.Op.(contract)
			return ok && !tried[n] && n.Args[0].rate() != n.Args[1].rate()
		})
		if at < 0 {
			break
		}
		n := nodes[at]
		tried[n] = true
		h.effort -= len(nodes)
		weights, x := n.Args[0], n.Args[1]
		if weights.rate() > x.rate() {
			weights, x = x, weights
		}
		if better := h.push(weights, x, n.along()); better != n {
			if changed := Substitute(Substitution{n: better}, outputs...); h.cost(changed...) < h.cost(outputs...)-(1-worthwhile)*n.rate()*n.Cost() {
				outputs = changed
			}
		}
	}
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
	if h.effort <= 0 || x.rate() <= weights.rate() || !x.Shape.Covers(dims) {
		return plain
	}
	var pushed *Node
	if Try(func() { pushed = h.through(weights, x, dims) }) != nil || pushed == nil || h.cost(pushed) >= h.cost(plain) {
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
	if x.isProduct() {
		return h.throughProduct(weights, x, dims)
	}
	if _, ok := x.Op.(Linear); !ok {
		return nil
	}
	commutes, transposes := !x.along().Meets(weights.Shape), dims.Covers(x.along().Within(x.Shape))
	for i, arg := range x.Args {
		if !x.linearIn(i) {
			commutes = commutes && !arg.Shape.Meets(weights.Shape)
			transposes = transposes && arg.rate() < x.rate()
		}
	}
	switch x.Op.(type) {
	case broadcast, take, put: // their transposes sum over dimensions that may be free here
		transposes = transposes && dims.Covers(x.Shape)
		commutes = commutes && x.Args[0].Shape.Covers(dims) && x.along() != nil
	}
	args, total := slices.Clone(x.Args), (*Node)(nil)
	for i, arg := range x.Args {
		switch {
		case !x.linearIn(i):
		case commutes:
			args[i] = h.push(weights, arg, dims)
		case transposes && dims.Covers(x.Shape):
			total = Accumulate(total, h.push(transposed(x, i, weights), arg, arg.Shape))
		default:
			return nil
		}
	}
	if commutes {
		return x.With(args...)
	}
	return total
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
