package ir

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// The arrays of a contraction, as positions in its offsets.
const (
	inResult = iota
	inLeft
	inRight
)

// kernel maps the contraction to one of three vector kernels, by where its innermost dimension lies,
// and copies an operand only if its layout does not suit that kernel.
func (op contract) kernel(n *Node, width int) Kernel {
	long := func(s Shape) Shape {
		return slices.DeleteFunc(slices.Clone(s), func(d *Dim) bool { return d.lenAt(width) == 1 })
	}
	out, summed := long(n.Shape), long(*op.dims)
	left, right := 0, 1
	if len(out) > 0 && !n.Args[right].Shape.Has(out[len(out)-1]) {
		left, right = right, left
	}
	a, b := long(n.Args[left].Shape), long(n.Args[right].Shape)

	var plan contraction
	switch {
	case len(out) == 0 || len(summed) > 0 && summed.Has(b[len(b)-1]):
		plan = contraction{a: innermost(a, summed), b: innermost(b, summed), run: dotsRun}
	case a.Has(out[len(out)-1]):
		plan = contraction{a: beneath(a, summed, out, width), b: beneath(b, summed, out, width), run: lanewiseRun}
	default:
		plan = contraction{a: gathered(a, summed, width), b: beneath(b, summed, out, width), run: gemmRun}
	}
	_, depth := newNest(summed, width, nil, plan.a, plan.b).pop()
	run := plan.run(newNest(out, width, out, plan.a, plan.b), depth)
	arrangeA, arrangeB := arranger(a, plan.a, width), arranger(b, plan.b, width)
	return func(out []float64, args [][]float64) error {
		run(out, arrangeA(args[left]), arrangeB(args[right]))
		return nil
	}
}

// contraction is a vector kernel with the layouts that it needs of the two operands.
type contraction struct {
	a, b Shape
	run  func(loops nest, depth loop) func(out, a, b []float64)
}

// innermost moves dims to the end of the layout.
func innermost(layout, dims Shape) Shape { return slices.Concat(layout.Without(dims...), dims) }

// gathered makes the summed dimensions neighbours, so that they are one loop.
func gathered(layout, summed Shape, width int) Shape {
	if len(newNest(summed, width, layout)) <= 1 {
		return layout
	}
	return slices.Concat(summed, layout.Without(summed...))
}

// beneath is gathered, with the result's innermost dimension last.
func beneath(layout, summed, out Shape, width int) Shape {
	return gathered(innermost(layout, out[len(out)-1:]), summed, width)
}

// popLeft splits off the longest loop that only the left operand takes part in.
func (n nest) popLeft() (nest, loop) {
	best := -1
	for i, l := range n {
		if l.stride[inRight] == 0 && (best < 0 || l.count > n[best].count) {
			best = i
		}
	}
	if best < 0 {
		return n, loop{count: 1}
	}
	return slices.Delete(slices.Clone(n), best, best+1), n[best]
}

// dotsRun sums over a dimension that is contiguous in both operands.
func dotsRun(loops nest, depth loop) func(out, a, b []float64) {
	cols := loop{count: 1}
	if outer, last := loops.pop(); last.stride[inLeft] == 0 {
		loops, cols = outer, last
	}
	loops, rows := loops.popLeft()
	starts := loops.starts()
	return func(out, a, b []float64) {
		for _, at := range starts {
			vec.Dots(out[at[inResult]:], rows.stride[inResult], a[at[inLeft]:], rows.stride[inLeft],
				b[at[inRight]:], cols.stride[inRight], rows.count, cols.count, depth.count)
		}
	}
}

// lanewiseRun serves operands that both vary along the lanes.
func lanewiseRun(loops nest, depth loop) func(out, a, b []float64) {
	loops, cols := loops.pop()
	if outer, rows := loops.pop(); rows.count > 2*depth.count && depth.count*cols.count < 256 {
		return shallowRun(outer.starts(), rows, cols, depth)
	}
	starts := loops.starts()
	return func(out, a, b []float64) {
		for _, at := range starts {
			vec.SumProducts(out[at[inResult]:],
				vec.Operand{Data: a[at[inLeft]:], Row: depth.stride[inLeft], Col: 1},
				vec.Operand{Data: b[at[inRight]:], Row: depth.stride[inRight], Col: 1}, depth.count, cols.count)
		}
	}
}

// shallowRun is lanewiseRun for short sums of many rows, which it adds up one term at a time.
func shallowRun(starts []offsets, rows, cols, depth loop) func(out, a, b []float64) {
	return func(out, a, b []float64) {
		for _, at := range starts {
			sums := out[at[inResult]:]
			for k := range depth.count {
				left := vec.Dense(a[at[inLeft]+k*depth.stride[inLeft]:], rows.stride[inLeft])
				right := vec.Dense(b[at[inRight]+k*depth.stride[inRight]:], rows.stride[inRight])
				if k == 0 {
					vec.Binary(vec.Mul, sums, left, right, rows.count, cols.count)
				} else {
					vec.MulAdd(sums, left, right, vec.Dense(sums, cols.count), rows.count, cols.count)
				}
			}
		}
	}
}

// gemmRun serves a left operand that is the same in all lanes.
func gemmRun(loops nest, depth loop) func(out, a, b []float64) {
	loops, cols := loops.pop()
	loops, rows := loops.popLeft()
	starts := loops.starts()
	return func(out, a, b []float64) {
		for _, at := range starts {
			weights := vec.Operand{Data: a[at[inLeft]:], Row: rows.stride[inLeft], Col: depth.stride[inLeft]}
			vec.Gemm(out[at[inResult]:], rows.stride[inResult], weights, b[at[inRight]:], depth.stride[inRight], rows.count, cols.count, depth.count)
		}
	}
}
