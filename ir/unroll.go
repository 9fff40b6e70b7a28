package ir

import (
	"math"
	"slices"
)

const (
	// maxUnrolled bounds the scalar operations that one array is written out as.
	maxUnrolled = 1 << 16
	// maxSelected is the longest table that is looked up by a chain of selections.
	maxSelected = 16
)

// Unroll returns the entries of n as scalars, in the order of its shape. What depends on the Bound
// leaves inputs is written out entry by entry, so that zeros drop out and equal entries are one node.
func Unroll(inputs []*Node, n *Node) []*Node {
	inside := Reach(inputs, n)
	u := unroller{entries: map[*Node][]*Node{}, opaque: restacked, opens: func(n *Node) bool {
		// Arithmetic on lists is opened outside too, to find the zeros of a matrix of rates.
		listed := len(n.Shape) > 0 && len(n.Shape.OfKind(Listed)) == len(n.Shape)
		return !n.IsLeaf() && (inside[n] || listed && (n.isPointwise() || n.isShuffle()))
	}}
	return u.of(n)
}

// Entries returns the entries of n over dims, the first slowest. They keep n's other dimensions.
func (n *Node) Entries(dims Shape) []*Node {
	if len(dims) == 0 {
		return []*Node{n}
	}
	var entries []*Node
	for i := range dims[0].Len {
		entries = append(entries, n.Pick(dims[0], i).Entries(dims[1:])...)
	}
	return entries
}

// FromEntries undoes [Node.Entries].
func FromEntries(dims Shape, entries []*Node) *Node {
	if len(dims) == 0 {
		return entries[0]
	}
	var parts []*Node
	for part := range slices.Chunk(entries, dims[1:].Size()) {
		parts = append(parts, FromEntries(dims[1:], part))
	}
	return Stack(dims[0], parts...)
}

// unroller writes arrays out as scalars.
type unroller struct {
	entries map[*Node][]*Node
	// opens says whether to look behind a node.
	opens func(*Node) bool
	// opaque returns the entries of a node that has no scalar form, given those of its arguments.
	opaque func(n *Node, args [][]*Node) []*Node
}

// restacked applies n's op to arrays that are put together again.
func restacked(n *Node, args [][]*Node) []*Node {
	whole := slices.Clone(n.Args)
	for i, arg := range whole {
		if !arg.IsConstant() {
			whole[i] = FromEntries(arg.Shape, args[i])
		}
	}
	return n.With(whole...).Entries(n.Shape)
}

func (n *Node) isPointwise() bool {
	switch n.Op.(type) {
	case binaryOp, unaryOp, selectOp, hold, *Pointwise:
		return true
	}
	return false
}

// isShuffle reports whether each entry of n is an entry of an argument.
func (n *Node) isShuffle() bool {
	switch n.Op.(type) {
	case broadcast, reshape, slice, concat:
		return true
	}
	return false
}

func (u *unroller) of(n *Node) []*Node {
	entries, known := u.entries[n]
	if !known {
		entries = u.write(n)
		u.entries[n] = entries
	}
	return entries
}

func checkUnrolled(dims Shape) {
	if dims.volume() > maxUnrolled {
		Failf("the function works on %v, which is more than %d numbers; compute that part outside it", dims, maxUnrolled)
	}
}

func (u *unroller) write(n *Node) []*Node {
	checkUnrolled(n.Shape)
	switch {
	case n.IsConstant():
		entries := make([]*Node, n.Shape.Size())
		for i, v := range n.Fold() {
			entries[i] = n.Graph.Number(v)
		}
		return entries
	case !u.opens(n):
		return n.Entries(n.Shape)
	case n.isPointwise():
		return u.pointwise(n)
	case n.isShuffle():
		return u.shuffled(n)
	}
	switch op := n.Op.(type) {
	case contract:
		return u.contracted(n, *op.dims)
	case take:
		if op.dim.Len <= maxSelected {
			return u.taken(n, op.dim)
		}
	}
	args := make([][]*Node, len(n.Args))
	for i, arg := range n.Args {
		if !arg.IsConstant() {
			args[i] = u.of(arg)
		}
	}
	return u.opaque(n, args)
}

// spread returns the entries of n, which are laid out as layout, at each step of a walk.
func (u *unroller) spread(n *Node, layout, walk Shape) []*Node {
	checkUnrolled(walk)
	entries, starts := u.of(n), newNest(walk, 1, layout).starts()
	spread := make([]*Node, len(starts))
	for i, at := range starts {
		spread[i] = entries[at[0]]
	}
	return spread
}

func (u *unroller) pointwise(n *Node) []*Node {
	args := make([][]*Node, len(n.Args))
	for i, arg := range n.Args {
		args[i] = u.spread(arg, arg.Shape, n.Shape)
	}
	entries, at := make([]*Node, n.Shape.Size()), make([]*Node, len(args))
	for i := range entries {
		for k := range at {
			at[k] = args[k][i]
		}
		entries[i] = n.With(at...)
	}
	return entries
}

// shuffled runs n's kernel on the positions of the arguments' entries, to see where they go.
func (u *unroller) shuffled(n *Node) []*Node {
	var pool []*Node
	positions := make([][]float64, len(n.Args))
	for i, arg := range n.Args {
		for _, entry := range u.of(arg) {
			positions[i], pool = append(positions[i], float64(len(pool))), append(pool, entry)
		}
	}
	moved := make([]float64, n.Shape.Size())
	if err := n.Kernel(1)(moved, positions); err != nil {
		Failf("%v", err)
	}
	entries := make([]*Node, len(moved))
	for i, at := range moved {
		entries[i] = pool[int(at)]
	}
	return entries
}

func (u *unroller) contracted(n *Node, dims Shape) []*Node {
	walk := slices.Concat(n.Shape, dims)
	a, b := u.spread(n.Args[0], n.Args[0].Shape, walk), u.spread(n.Args[1], n.Args[1].Shape, walk)
	entries, terms := make([]*Node, n.Shape.Size()), dims.Size()
	for i := range a {
		entries[i/terms] = Accumulate(entries[i/terms], a[i].Mul(b[i]))
	}
	return entries
}

func (u *unroller) taken(n *Node, d *Dim) []*Node {
	g, hidden := n.Graph, Shape{d.Twin()} // the index may run over d itself
	table := u.spread(n.Args[0], spliced(n.Args[0].Shape, d, hidden), slices.Concat(n.Shape, hidden))
	entries, outside := u.spread(n.Args[1], n.Args[1].Shape, n.Shape), g.Number(math.NaN())
	for i, index := range entries {
		picked := outside
		for k := d.Len - 1; k >= 0; k-- {
			picked = Select(index.Less(g.Number(float64(k+1))), table[i*d.Len+k], picked)
		}
		entries[i] = Select(index.Less(g.Number(0)), outside, picked)
	}
	return entries
}
