package ir

import "slices"

// maxLookups bounds the terms of a value that is written as lookups.
const maxLookups = 6

// ShareLookups rewrites a contraction of two values that each unit looks up in shared tables, at its own
// position, as a lookup in the contracted tables: Σ A[i]·B[i] is computed once for every i, and not once for
// every unit. Interpolation counts as two lookups. It returns n itself unless that costs less.
func ShareLookups(n *Node) *Node {
	if _, ok := n.Op.(contract); !ok {
		return n
	}
	var l lookupForm
	var left, right terms
	if Try(func() { left, right = l.of(n.Args[0]), l.of(n.Args[1]) }) != nil || left == nil || right == nil || l.index == nil {
		return n
	}
	// The tables' own dimension must not turn up in what the units compute.
	if slices.ContainsFunc(Behind(Covariate, n), func(m *Node) bool { return m.Shape.With(m.along()...).Has(l.dim) && m.Op != Op(take{l.dim}) }) {
		return n
	}
	var shared *Node
	for _, a := range left {
		for _, b := range right {
			shared = Accumulate(shared, a.outer.Mul(b.outer).Mul(n.With(a.inner, b.inner).Take(l.dim, l.index)))
		}
	}
	if StagedCost(shared) < StagedCost(n) {
		return shared.Expand(n.Shape...)
	}
	return n
}

// lookupForm writes values as Σ outer·inner[index], where each outer is one number and no inner depends on
// the unit. The first lookup that it meets sets the dimension and the index.
type lookupForm struct {
	dim   *Dim
	index *Node
	depth int
}

// of returns nil if n has no such form.
func (l *lookupForm) of(n *Node) (found terms) {
	const maxDepth = 12
	one := n.Graph.Number(1)
	switch op, isTake := n.Op.(take); {
	case !n.DependsOn(Covariate):
		return terms{{outer: one, inner: n}}
	case len(n.Shape) == 0:
		return terms{{outer: n, inner: one}}
	case isTake:
		return l.ofTake(op.dim, n.Args[0], n.Args[1])
	case l.depth == maxDepth:
		return nil
	}
	l.depth++
	defer func() { l.depth-- }()
	if n.Op == opMul || n.Op == opScale {
		found = l.ofProduct(n)
	} else {
		found = l.ofLinear(n)
	}
	if len(found) > maxLookups {
		return nil
	}
	return found
}

func (l *lookupForm) ofProduct(n *Node) (all terms) {
	left, right := l.of(n.Args[0]), l.of(n.Args[1])
	for _, a := range left {
		for _, b := range right {
			all = append(all, term{outer: a.outer.Mul(b.outer), inner: a.inner.Mul(b.inner)})
		}
	}
	return all
}

func (l *lookupForm) ofLinear(n *Node) (all terms) {
	for i, arg := range n.Args {
		if !n.linearIn(i) {
			if arg.DependsOn(Covariate) {
				return nil
			}
			continue
		}
		own := l.of(arg)
		if own == nil {
			return nil
		}
		for _, t := range own {
			only := make([]*Node, len(n.Args))
			only[i] = t.inner.Expand(arg.Shape...)
			all = append(all, term{outer: t.outer, inner: LinearTangent(n, only)})
		}
	}
	return all
}

func (l *lookupForm) ofTake(d *Dim, table, index *Node) terms {
	if table.DependsOn(Covariate) || len(index.Shape) > 0 {
		return nil
	}
	// The next entry is the same entry of a shifted table.
	if isOne := func(arg *Node) bool { return arg.is(1) }; index.Op == opAdd && slices.ContainsFunc(index.Args, isOne) {
		rest := NewDim("rest", d.Len-1, Inner)
		index = index.Args[1-slices.IndexFunc(index.Args, isOne)]
		table = Concat(d, Shape{rest, nil}, []*Node{table.Slice(d, 1, rest), table.Pick(d, d.Len-1)})
	}
	if l.index == nil {
		l.dim, l.index = d, index
	}
	if l.dim != d || l.index != index {
		return nil
	}
	return terms{{outer: table.Graph.Number(1), inner: table}}
}
