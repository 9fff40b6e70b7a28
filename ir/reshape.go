package ir

import (
	"fmt"
	"slices"
)

// broadcast repeats its argument over more dimensions. The pointwise builders move it outwards, so
// that it is seldom computed.
type broadcast struct{ shape *Shape }

// Expand returns n repeated over those of dims that it lacks.
func (n *Node) Expand(dims ...*Dim) *Node {
	if n.Shape.Covers(dims) {
		return n
	}
	shape := n.Shape.With(dims...)
	return n.Graph.node(broadcast{n.Graph.Intern(shape)}, shape, n.compact())
}

// compact returns n without the dimensions that it is merely repeated over.
func (n *Node) compact() *Node {
	if _, ok := n.Op.(broadcast); ok {
		return n.Args[0]
	}
	return n
}

func (broadcast) Name() string { return "broadcast" }

func (op broadcast) rebuild(_ *Node, args []*Node) *Node { return args[0].Expand(*op.shape...) }

func (broadcast) kernel(n *Node, width int) Kernel {
	return copyingKernel(n.Args[0].Shape, n.Shape, width)
}

func copyingKernel(from, to Shape, width int) Kernel {
	fill := copier(from, to, width)
	return func(out []float64, args [][]float64) error {
		fill(out, args[0])
		return nil
	}
}

func (broadcast) LinearIn(int) bool { return true }

func (broadcast) Transpose(n *Node, _ int, cotangent *Node) *Node { return cotangent.sumTo(n, 0) }

// reshape reads the dimensions from, in order, as the dimensions to. One side is a single dimension.
type reshape struct{ from, to *Shape }

// Rename returns n with the dimension from replaced by to, of the same length.
func (n *Node) Rename(from, to *Dim) *Node { return n.reshape(Shape{from}, Shape{to}) }

// Merge flattens the dimensions from, the first slowest, into to.
func (n *Node) Merge(from Shape, to *Dim) *Node { return n.reshape(from, Shape{to}) }

// Split undoes Merge.
func (n *Node) Split(from *Dim, to Shape) *Node { return n.reshape(Shape{from}, to) }

// Deepened nests n's lists deeper by some levels, to make room for lists within their entries.
func (n *Node) Deepened(by int) *Node {
	for _, d := range n.Shape.OfKind(Listed) {
		n = n.Rename(d, NestedList(d.Depth()+by, d.Len))
	}
	return n
}

// Swap exchanges two dimensions of the same length, which transposes a square matrix.
func (n *Node) Swap(i, j *Dim) *Node {
	k := i.Twin()
	return n.Rename(i, k).Rename(j, i).Rename(k, j)
}

func (n *Node) reshape(from, to Shape) *Node {
	g, rest := n.Graph, n.Shape.Without(from...)
	if from.Size() != to.Size() || rest.Meets(to) {
		panic(fmt.Sprintf("ir: cannot reshape %v of %v to %v", from, n.Shape, to))
	}
	shape, x := rest.With(to...), n.compact()
	if slices.Equal(from, to) || !x.Shape.Meets(from) && len(from) > 0 {
		return x.Expand(shape...)
	}
	if _, literal := x.Literal(); literal {
		return x.Expand(shape...)
	}
	if inner, ok := x.Op.(reshape); ok && slices.Equal(*inner.to, from) && slices.Equal(*inner.from, to) {
		return x.Args[0].Expand(shape...)
	}
	x = x.Expand(from...)
	op := reshape{g.Intern(from), g.Intern(to)}
	return g.node(op, x.Shape.Without(from...).With(to...), x).settled().Expand(shape...)
}

func (reshape) Name() string { return "reshape" }

func (op reshape) along() Shape { return op.from.With(*op.to...) }

func (op reshape) rebuild(_ *Node, args []*Node) *Node { return args[0].reshape(*op.from, *op.to) }

func (op reshape) kernel(n *Node, width int) Kernel {
	from, to := n.Args[0].Shape, n.Shape
	if len(*op.to) == 1 {
		to = spliced(to, (*op.to)[0], *op.from)
	} else {
		from = spliced(from, (*op.from)[0], *op.to)
	}
	return copyingKernel(from, to, width)
}

// spliced returns the layout with parts in the place of whole.
func spliced(layout Shape, whole *Dim, parts Shape) Shape {
	at := slices.Index(layout, whole)
	return slices.Concat(layout[:at], parts, layout[at+1:])
}

func (reshape) LinearIn(int) bool { return true }

func (op reshape) Transpose(_ *Node, _ int, cotangent *Node) *Node {
	return cotangent.reshape(*op.to, *op.from)
}
