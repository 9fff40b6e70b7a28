package ir

import (
	"math"
	"slices"
	"sync"
)

// core returns d as a signature's core shape; nil stands for a single entry with no dimension.
func core(d *Dim) Shape {
	if d == nil {
		return nil
	}
	return Shape{d}
}

var partDims sync.Map // length → *Dim

// partOf returns the dimension of a run of entries on its way into or out of a longer vector. Runs of
// one length share it, so that equal joins are one node.
func partOf(length int) *Dim {
	d, _ := partDims.LoadOrStore(length, &Dim{Name: "part", Len: length, Kind: Inner, rank: math.MaxInt64})
	return d.(*Dim)
}

// slice takes consecutive entries of from.
type slice struct {
	from, to *Dim
	start    int
}

// Pick returns entry i of n along d, counting from 0.
func (n *Node) Pick(d *Dim, i int) *Node { return n.Slice(d, i, nil) }

// Slice returns the entries of n along from that begin at start, as the dimension to.
func (n *Node) Slice(from *Dim, start int, to *Dim) *Node {
	if start < 0 || start+core(to).Size() > from.Len {
		Failf("the position is outside 1…%d", from.Len)
	}
	shape, x := n.Shape.Without(from).With(core(to)...), n.compact()
	switch {
	case !x.Shape.Has(from):
		return x.Expand(shape...)
	case core(to).Size() == from.Len:
		return n.Split(from, core(to))
	}
	if whole, ok := x.Op.(concat); ok && whole.to == from {
		starts := whole.starts()
		for i, part := range *whole.parts {
			if offset := start - starts[i]; offset >= 0 && offset+core(to).Size() <= core(part).Size() {
				if part == nil {
					return x.Args[i].Expand(shape...)
				}
				return x.Args[i].Slice(part, offset, to).Expand(shape...)
			}
		}
	}
	return Apply(slice{from, to, start}, x).Expand(shape...)
}

func (slice) Name() string { return "slice" }

func (op slice) Signature() Signature {
	return Signature{Args: []Shape{{op.from}}, Result: core(op.to)}
}

func (op slice) rebuild(_ *Node, args []*Node) *Node { return args[0].Slice(op.from, op.start, op.to) }

func (op slice) kernel(n *Node, width int) Kernel { return primitiveKernel(n, width) }

func (op slice) Kernel(lanes Lanes) Kernel {
	return func(out []float64, args [][]float64) error {
		copy(out, args[0][op.start*lanes.Count:])
		return nil
	}
}

func (slice) LinearIn(int) bool { return true }

func (op slice) Transpose(n *Node, _ int, cotangent *Node) *Node {
	zero, after := n.Graph.Number(0), op.from.Len-op.start-core(op.to).Size()
	return Concat(op.from,
		Shape{partOf(op.start), op.to, partOf(after)},
		[]*Node{zero, cotangent, zero})
}

// Segment returns the entries of n along from that begin at start, as an array over shape.
func (n *Node) Segment(from *Dim, start int, shape Shape) *Node {
	if len(shape) == 0 {
		return n.Pick(from, start)
	}
	if len(shape) == 1 {
		return n.Slice(from, start, shape[0])
	}
	part := partOf(shape.Size())
	return n.Slice(from, start, part).Split(part, shape)
}

// Flatten joins values[i], each flattened over shapes[i], into the dimension to. Segment undoes it.
func Flatten(to *Dim, shapes []Shape, values []*Node) *Node {
	parts, flat := make(Shape, len(values)), slices.Clone(values)
	for i, shape := range shapes {
		switch {
		case len(values) == 1:
			return values[0].Merge(shape, to)
		case len(shape) == 1:
			parts[i] = shape[0]
		case len(shape) > 1:
			parts[i] = partOf(shape.Size())
			flat[i] = values[i].Merge(shape, parts[i])
		}
	}
	return Concat(to, parts, flat)
}

// ShapesOf returns the shape of each node.
func ShapesOf(nodes []*Node) []Shape {
	shapes := make([]Shape, len(nodes))
	for i, n := range nodes {
		shapes[i] = n.Shape
	}
	return shapes
}

// concat joins its arguments end to end.
type concat struct {
	parts *Shape
	to    *Dim
}

// starts returns where each part begins.
func (op concat) starts() []int {
	starts := make([]int, len(*op.parts)+1)
	for i, part := range *op.parts {
		starts[i+1] = starts[i] + core(part).Size()
	}
	return starts
}

// Stack makes the values the entries along to.
func Stack(to *Dim, values ...*Node) *Node { return Concat(to, make(Shape, len(values)), values) }

// Concat joins values[i], along its dimension parts[i], into the dimension to. A nil part is a
// single entry.
func Concat(to *Dim, parts Shape, values []*Node) *Node {
	var kept Shape
	var args []*Node
	length := 0
	for i, part := range parts {
		if size := core(part).Size(); size > 0 {
			kept, args = append(kept, part), append(args, values[i])
			length += size
		}
	}
	if length != to.Len {
		panic("ir: the parts do not fill the joined dimension")
	}
	if len(args) == 1 {
		return args[0].Merge(core(kept[0]), to)
	}
	return Apply(concat{args[0].Graph.Intern(kept), to}, args...)
}

func (concat) Name() string { return "concat" }

func (op concat) Signature() Signature {
	signature := Signature{Result: Shape{op.to}}
	for _, part := range *op.parts {
		signature.Args = append(signature.Args, core(part))
	}
	return signature
}

func (op concat) Kernel(lanes Lanes) Kernel {
	starts := op.starts()
	for i := range starts {
		starts[i] *= lanes.Count
	}
	return func(out []float64, args [][]float64) error {
		for i, arg := range args {
			copy(out[starts[i]:], arg)
		}
		return nil
	}
}

func (concat) LinearIn(int) bool { return true }

func (op concat) Transpose(_ *Node, arg int, cotangent *Node) *Node {
	return cotangent.Slice(op.to, op.starts()[arg], (*op.parts)[arg])
}
