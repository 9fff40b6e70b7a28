package ir

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// maxOperands is the most arrays that a native kernel walks at once, its result included.
const maxOperands = 4

// offsets holds one position or stride for each array of a kernel.
type offsets [maxOperands]int

// loop is one level of a walk over several arrays.
type loop struct {
	count  int
	stride offsets
}

// nest is a walk over several arrays, outermost loop first.
type nest []loop

// strideOf returns the distance between neighbours along d in an array laid out as layout, or 0 if
// the array lacks d.
func strideOf(layout Shape, d *Dim, width int) int {
	at := slices.Index(layout, d)
	if at < 0 {
		return 0
	}
	return layout[at+1:].SizeAt(width)
}

// newNest walks dims through arrays with the given layouts. It drops loops of one step and fuses
// neighbours that are contiguous in every array.
func newNest(dims Shape, width int, layouts ...Shape) nest {
	var loops nest
	for _, d := range dims {
		next := loop{count: d.lenAt(width)}
		if next.count == 1 {
			continue
		}
		var whole offsets
		for i, layout := range layouts {
			next.stride[i] = strideOf(layout, d, width)
			whole[i] = next.stride[i] * next.count
		}
		if last := len(loops) - 1; last >= 0 && loops[last].stride == whole {
			loops[last] = loop{loops[last].count * next.count, next.stride}
		} else {
			loops = append(loops, next)
		}
	}
	return loops
}

// pop splits off the innermost loop; an empty nest gives a loop of one step.
func (n nest) pop() (nest, loop) {
	if len(n) == 0 {
		return nil, loop{count: 1}
	}
	return n[:len(n)-1], n[len(n)-1]
}

// starts lists the positions that the walk visits.
func (n nest) starts() []offsets {
	starts := []offsets{{}}
	for _, l := range n {
		longer := make([]offsets, 0, len(starts)*l.count)
		for _, at := range starts {
			for range l.count {
				longer = append(longer, at)
				for i := range at {
					at[i] += l.stride[i]
				}
			}
		}
		starts = longer
	}
	return starts
}

// sweep is a walk whose two innermost loops are left to a vector kernel. Array 0 is the dense result.
type sweep struct {
	starts     []offsets
	rows, cols loop
}

func newSweep(out Shape, width int, args ...Shape) *sweep {
	outer, cols := newNest(out, width, append([]Shape{out}, args...)...).pop()
	outer, rows := outer.pop()
	return &sweep{outer.starts(), rows, cols}
}

func (s *sweep) operand(data []float64, at *offsets, array int) vec.Operand {
	return vec.Operand{Data: data[at[array]:], Row: s.rows.stride[array], Col: s.cols.stride[array]}
}

// copier returns a function that fills an array laid out as to from one laid out as from, repeating
// it over the dimensions that it lacks.
func copier(from, to Shape, width int) func(dst, src []float64) {
	s := newSweep(to, width, from)
	return func(dst, src []float64) {
		for i := range s.starts {
			at := &s.starts[i]
			vec.Copy(dst[at[0]:], s.operand(src, at, 1), s.rows.count, s.cols.count)
		}
	}
}

// sameLayout reports whether two layouts put the same entries in the same places.
func sameLayout(a, b Shape, width int) bool {
	single := func(d *Dim) bool { return d.lenAt(width) == 1 }
	return slices.Equal(slices.DeleteFunc(slices.Clone(a), single), slices.DeleteFunc(slices.Clone(b), single))
}

// arranger returns a function that gives an array in the layout to, copying only if it must.
func arranger(from, to Shape, width int) func(src []float64) []float64 {
	if sameLayout(from, to, width) {
		return func(src []float64) []float64 { return src }
	}
	buffer, fill := vec.Make(to.SizeAt(width)), copier(from, to, width)
	return func(src []float64) []float64 {
		fill(buffer, src)
		return buffer
	}
}

// rearranged returns a copy of values, which are laid out as from, in the layout to.
func rearranged(values []float64, from, to Shape) []float64 {
	out := make([]float64, to.Size())
	copier(from, to, 1)(out, values)
	return out
}
