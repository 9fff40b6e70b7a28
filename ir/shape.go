package ir

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// Kind is what a dimension runs over. Arrays are laid out in the order of the kinds, so that the
// long, independent dimensions come last and become vector lanes.
type Kind uint8

// The kinds of dimension, outermost first.
const (
	Direction Kind = iota // tangent directions
	Listed                // the entries of a list or matrix
	Rows                  // a unit's rows
	Grid                  // the points of an axis
	Inner                 // private to an operator or a pass
	Sample                // quadrature nodes or stored draws
	batched
)

// Dim is a dimension. Two dimensions are the same only if they are the same pointer.
type Dim struct {
	Name string
	Len  int
	Kind Kind
	rank int64 // order within the kind
}

// Batch is the dimension of unbounded length, over draws or units. Its Len of 1 is nominal.
var Batch = &Dim{Name: "batch", Len: 1, Kind: batched}

var (
	dimsMade atomic.Int64
	lists    sync.Map // [2]int{depth, length} → *Dim
)

// NewDim returns a dimension unlike any other.
func NewDim(name string, length int, kind Kind) *Dim {
	return &Dim{Name: name, Len: length, Kind: kind, rank: dimsMade.Add(1)}
}

// List returns the dimension that all lists of this length share. It also numbers a matrix's columns.
func List(length int) *Dim { return NestedList(0, length) }

// NestedList returns the dimension of a list whose entries are nested depth deep: depth 1 numbers
// a matrix's rows.
func NestedList(depth, length int) *Dim {
	d, _ := lists.LoadOrStore([2]int{depth, length}, &Dim{Name: "list", Len: length, Kind: Listed, rank: -int64(depth)})
	return d.(*Dim)
}

// Depth returns the depth that a list dimension was made with.
func (d *Dim) Depth() int { return int(-d.rank) }

// Twin returns a new dimension of the same length, for the second index of a square matrix.
func (d *Dim) Twin() *Dim { return NewDim(d.Name+"'", d.Len, Inner) }

func (d *Dim) lenAt(width int) int {
	if d == Batch {
		return width
	}
	return d.Len
}

func compareDims(a, b *Dim) int {
	return cmp.Or(cmp.Compare(a.Kind, b.Kind), cmp.Compare(a.rank, b.rank), cmp.Compare(a.Len, b.Len))
}

// Shape is a list of dimensions, outermost first. A node's shape is always in canonical order: by
// kind, then by age.
type Shape []*Dim

// ShapeOf returns the dimensions in canonical order, each once.
func ShapeOf(dims ...*Dim) Shape {
	s := slices.Clone(dims)
	slices.SortFunc(s, compareDims)
	return slices.Compact(s)
}

// Has reports whether d is in s.
func (s Shape) Has(d *Dim) bool { return slices.Contains(s, d) }

// Covers reports whether all of dims are in s.
func (s Shape) Covers(dims Shape) bool {
	return !slices.ContainsFunc(dims, func(d *Dim) bool { return !s.Has(d) })
}

// Meets reports whether any of dims is in s.
func (s Shape) Meets(dims Shape) bool { return slices.ContainsFunc(dims, s.Has) }

// With returns the union, in canonical order.
func (s Shape) With(dims ...*Dim) Shape { return ShapeOf(slices.Concat(s, dims)...) }

// Without returns s less dims.
func (s Shape) Without(dims ...*Dim) Shape {
	return slices.DeleteFunc(slices.Clone(s), Shape(dims).Has)
}

// Within returns the dimensions of s that are also in other.
func (s Shape) Within(other Shape) Shape { return s.Without(s.Without(other...)...) }

// OfKind returns the dimensions of one kind.
func (s Shape) OfKind(kind Kind) Shape {
	return slices.DeleteFunc(slices.Clone(s), func(d *Dim) bool { return d.Kind != kind })
}

// Size returns the number of entries for each member of the batch.
func (s Shape) Size() int { return s.SizeAt(1) }

// SizeAt returns the number of entries in a block of width members of the batch.
func (s Shape) SizeAt(width int) int {
	size := 1
	for _, d := range s {
		size *= d.lenAt(width)
	}
	return size
}

// volume is Size as a float, which cannot overflow.
func (s Shape) volume() float64 {
	volume := 1.0
	for _, d := range s {
		volume *= float64(d.Len)
	}
	return volume
}

// gridPoints is the volume of the axes alone.
func (s Shape) gridPoints() float64 {
	points := 1.0
	for _, d := range s {
		if d.Kind == Grid {
			points *= float64(d.Len)
		}
	}
	return points
}

// String describes the shape as a user would: "a list of 3 over x (65) × y (65)".
func (s Shape) String() string {
	var lengths, axes []string
	for _, d := range s {
		switch d.Kind {
		case Listed:
			lengths = append(lengths, fmt.Sprint(d.Len))
		case Rows:
			axes = append(axes, "the unit's rows")
		default:
			axes = append(axes, fmt.Sprintf("%s (%d)", d.Name, d.Len))
		}
	}
	var text string
	switch {
	case len(lengths) == 1:
		text = "a list of " + lengths[0]
	case len(lengths) > 1:
		text = "a " + strings.Join(lengths, "×") + " matrix"
	case len(s.OfKind(Grid)) > 0:
		text = "a field"
	default:
		text = "a number"
	}
	if len(axes) > 0 {
		text += " over " + strings.Join(axes, " × ")
	}
	return text
}

// Joined returns the shape that a user's values broadcast to. It fails if two of them are lists of
// different lengths; the graph itself would take their outer product.
func Joined(values ...*Node) Shape {
	var joined Shape
	for _, v := range values {
		for _, d := range v.Shape.OfKind(Listed) {
			for _, e := range joined.OfKind(Listed) {
				if d != e && d.rank == e.rank {
					Failf("the shapes disagree: %v and %v", joined, v.Shape)
				}
			}
		}
		joined = joined.With(v.Shape...)
	}
	return joined
}
