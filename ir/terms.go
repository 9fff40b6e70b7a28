package ir

import "slices"

// term is outer·inner. Where separation failed, the inner moves too.
type term struct {
	outer, inner *Node
	// padded says that the inner has zeros where the term takes no part, as in one entry of a list or
	// one branch of a where. An outer that is not finite must not reach those places.
	padded bool
}

func (t term) mixed() bool { return t.inner.DependsOn(Moving) }

func (t term) value() *Node {
	if t.padded {
		return t.outer.Scale(t.inner)
	}
	return t.outer.Mul(t.inner)
}

// wholeTerm returns n as one term.
func wholeTerm(n *Node) term {
	if _, literal := n.Literal(); literal || n.DependsOn(Moving) && !n.DependsOn(Random) {
		return term{outer: n.compact(), inner: n.Graph.Number(1)}
	}
	factor, rest := n.compact().splitFactor()
	return term{outer: n.Graph.Number(factor), inner: rest}
}

// bare returns the term with the constant factor of its outer moved to the inner.
func (t term) bare() term {
	factor, rest := t.outer.splitFactor()
	if rest.IsConstant() {
		rest, t.inner = rest.Graph.Number(1), rest.Mul(t.inner)
	}
	return term{rest, t.inner.Times(factor), t.padded}
}

type terms []term

func (ts terms) mixed() bool { return slices.ContainsFunc(ts, term.mixed) }

func (ts terms) sum() *Node {
	var total *Node
	for _, t := range ts.gathered(anyTerm) {
		total = Accumulate(total, t.value())
	}
	return total
}

// plus adds a term, merging it with one that has the same inner.
func (ts terms) plus(t term) terms {
	if _, literal := t.inner.Literal(); literal {
		t = term{outer: t.outer.Mul(t.inner.compact()), inner: t.inner.Graph.Number(1)}
	}
	if i := slices.IndexFunc(ts, func(u term) bool { return u.inner == t.inner }); i >= 0 {
		ts[i].outer, ts[i].padded = ts[i].outer.Add(t.outer), ts[i].padded || t.padded
		return ts
	}
	return append(ts, t)
}

func anyTerm(term) bool { return true }

// gathered merges the terms whose outers agree up to a constant, among those that pass the test.
func (ts terms) gathered(test func(term) bool) terms {
	var merged terms
	at := map[*Node]int{}
	for _, t := range ts {
		if !t.mixed() && test(t) {
			b := t.bare()
			if i, known := at[b.outer]; known {
				merged[i] = term{b.outer, merged[i].bare().inner.Add(b.inner), merged[i].padded || t.padded}
				continue
			}
			at[b.outer] = len(merged)
		}
		merged = append(merged, t)
	}
	return merged
}
