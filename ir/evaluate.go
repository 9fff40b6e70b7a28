package ir

import (
	"fmt"
	"math"

	"github.com/hbm-lang/hbm/backends/memory"
)

// maxFolded bounds the entries of one constant.
const maxFolded = 1 << 27

// Values holds the entries of nodes, each in the order of its shape.
type Values map[*Node][]float64

// Evaluate computes n, and adds it and all that is behind it to v, which must hold the leaves. The
// batch has width members. This is the plain way to run a graph, one node at a time.
func (v Values) Evaluate(n *Node, width int) ([]float64, error) {
	if values, known := v[n]; known {
		return values, nil
	}
	if values := n.folded.Load(); values != nil {
		return *values, nil
	}
	switch op := n.Op.(type) {
	case number:
		return []float64{math.Float64frombits(uint64(op))}, nil
	case *table:
		return op.values, nil
	case *Leaf:
		return nil, fmt.Errorf("%s has no value", op.Label)
	}
	if n.Shape.SizeAt(width) > maxFolded {
		return nil, fmt.Errorf("%w: an array would have %d entries, and the limit is %d", memory.ErrExhausted, n.Shape.SizeAt(width), maxFolded)
	}
	args := make([][]float64, len(n.Args))
	for i, arg := range n.Args {
		var err error
		if args[i], err = v.Evaluate(arg, width); err != nil {
			return nil, err
		}
	}
	if err := memory.Reserve(n.Footprint(width) + 8*float64(n.Shape.SizeAt(width))); err != nil {
		return nil, err
	}
	out := make([]float64, n.Shape.SizeAt(width))
	if err := n.Kernel(width)(out, args); err != nil {
		return nil, err
	}
	v[n] = out
	return out, nil
}

// Fold returns the entries of the constant n, which the caller must not change.
func (n *Node) Fold() []float64 {
	if n.folded.Load() == nil {
		FoldAll(n)
	}
	return *n.folded.Load()
}

// FoldAll computes constants that share work, for [Node.Fold] to return. It lets go of each value on the way
// once its last reader has run.
func FoldAll(constants ...*Node) {
	wanted := map[*Node]bool{}
	for _, n := range constants {
		if wanted[n] = true; !n.IsConstant() {
			Failf("this must be a constant")
		}
	}
	nodes, lastReader := sortedWhere(constants, func(n *Node) bool { return n.folded.Load() == nil }), map[*Node]*Node{}
	for _, n := range nodes {
		for _, arg := range n.Args {
			lastReader[arg] = n
		}
	}
	held := Values{}
	for _, n := range nodes {
		values, err := held.Evaluate(n, 1)
		if err != nil {
			Failf("%w", err)
		}
		if wanted[n] {
			n.folded.Store(&values)
		}
		for _, arg := range n.Args {
			if lastReader[arg] == n {
				delete(held, arg)
			}
		}
	}
}

// settled replaces a scalar constant by its number, which the builders can simplify.
func (n *Node) settled() *Node {
	if len(n.Shape) > 0 || !n.IsConstant() {
		return n
	}
	return n.Graph.Number(n.Fold()[0])
}
