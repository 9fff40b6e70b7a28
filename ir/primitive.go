package ir

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// minLanes is the fewest lanes that are worth running without gathering more by a copy.
const minLanes = 4

// Apply returns the primitive applied to args. An argument that lacks a core dimension is repeated
// along it, and dimensions outside the signature broadcast.
func Apply(op Primitive, args ...*Node) *Node {
	signature := op.Signature()
	args = slices.Clone(args)
	linear, isLinear := op.(Linear)
	vanishes := isLinear
	var extra Shape
	for i, arg := range args {
		args[i] = arg.Expand(signature.Args[i]...)
		extra = extra.With(arg.Shape.Without(signature.Args[i]...)...)
		vanishes = vanishes && (!linear.LinearIn(i) || arg.IsZero())
	}
	if extra.Meets(signature.Result) {
		Failf("%s cannot take %v here", op.Name(), extra.Within(signature.Result))
	}
	g, shape := args[0].Graph, extra.With(signature.Result...)
	if vanishes {
		return g.Zeros(shape...)
	}
	return g.node(op, shape, args...).settled()
}

// splitExtra divides the dimensions that a primitive carries along into those that become lanes
// and those over which its kernel is called repeatedly.
func splitExtra(n *Node, signature Signature, width int) (repeats, lanes Shape) {
	extra := n.Shape.Without(signature.Result...)
	// Several right-hand sides share one set of coefficients, which should not be copied for each.
	coefficients := coefficientDims(n, signature)
	if coefficients.SizeAt(width) >= minLanes {
		return extra.Without(coefficients...), coefficients
	}
	// Dimensions that already lie inside the core ones are lanes at no cost.
	core := n.along()
	lanes = slices.DeleteFunc(slices.Clone(extra), func(d *Dim) bool {
		return len(core) > 0 && compareDims(d, core[len(core)-1]) < 0
	})
	if lanes.SizeAt(width) < minLanes {
		// One argument may carry a dimension that is core to another. It can be a lane only if that other is
		// shared, as a matrix is by the columns of a right-hand side.
		_, linear := n.Op.(Linear)
		lanes = extra
		for i, dims := range signature.Args {
			if shared := linear && !n.linearIn(i) && signature.Shares && coefficients.SizeAt(width) == 1; !shared {
				lanes = lanes.Without(dims...)
			}
		}
	}
	return extra.Without(lanes...), lanes
}

// coefficientDims returns the dimensions that a linear op carries along in its other arguments.
func coefficientDims(n *Node, signature Signature) (dims Shape) {
	for i, arg := range n.Args {
		if _, linear := n.Op.(Linear); linear && !n.linearIn(i) {
			dims = dims.With(arg.Shape.Without(signature.Args[i]...)...)
		}
	}
	return dims
}

// primitiveKernel arranges n's arrays as [repeat][core][lane] around the primitive's own kernel.
func primitiveKernel(n *Node, width int) Kernel {
	op := n.Op.(Primitive)
	signature := op.Signature()
	repeats, laneDims := splitExtra(n, signature, width)
	lanes := Lanes{Count: laneDims.SizeAt(width), Shared: make([]bool, len(n.Args))}

	type operand struct {
		arrange func([]float64) []float64
		starts  []offsets
		size    int
	}
	// A gang is one call with all the repeats, if only the linear argument has them.
	gang := 1
	if signature.Gangs && !coefficientDims(n, signature).Meets(repeats) {
		gang = repeats.SizeAt(width)
	}
	operands := make([]operand, len(n.Args))
	for i, arg := range n.Args {
		own := arg.Shape.Without(signature.Args[i]...)
		inner := slices.Concat(signature.Args[i], laneDims)
		if lanes.Shared[i] = signature.Shares && own.Within(laneDims).SizeAt(width) == 1; lanes.Shared[i] {
			inner = signature.Args[i]
		}
		outer := repeats.Within(own)
		operands[i] = operand{
			arrange: arranger(arg.Shape, slices.Concat(outer, inner), width),
			starts:  newNest(repeats, width, outer).starts(),
			size:    inner.SizeAt(width),
		}
		if n.linearIn(i) {
			operands[i].size *= gang
		}
	}
	kernel := op.Kernel(lanes)
	count, size := repeats.SizeAt(width)/gang, signature.Result.Size()*lanes.Count*gang
	whole, views := make([][]float64, len(n.Args)), make([][]float64, len(n.Args))
	run := func(out []float64, args [][]float64) error {
		for i := range operands {
			whole[i] = operands[i].arrange(args[i])
		}
		for r := range count {
			for i := range operands {
				o := &operands[i]
				views[i] = whole[i][o.starts[r][0]*o.size:][:o.size]
			}
			if err := kernel(out[r*size:][:size], views); err != nil {
				return err
			}
		}
		return nil
	}
	layout := slices.Concat(repeats, signature.Result, laneDims)
	if sameLayout(layout, n.Shape, width) {
		return run
	}
	buffer, restore := vec.Make(count*size), copier(layout, n.Shape, width)
	return func(out []float64, args [][]float64) error {
		err := run(buffer, args)
		restore(out, buffer)
		return err
	}
}

// Pointwise is a primitive that applies a scalar Go function to each entry. Declare one as a package
// variable, and use it with [Apply].
type Pointwise struct {
	Label string
	Arity int
	Eval  func(args []float64) float64
	// Partial returns the derivative of n in one argument, or nil where it is zero.
	Partial func(n *Node, arg int) *Node
	// Discrete says that the result moves in jumps.
	Discrete bool
}

// Name returns the label.
func (p *Pointwise) Name() string { return p.Label }

// Signature has no core dimensions.
func (p *Pointwise) Signature() Signature { return Signature{Args: make([]Shape, p.Arity)} }

// Cost is that of a scalar library call, in vector operations.
func (*Pointwise) Cost() float64 { return 4000 }

// Jumps reports whether the function is discrete.
func (p *Pointwise) Jumps() bool { return p.Discrete }

// Kernel calls Eval for each lane.
func (p *Pointwise) Kernel(Lanes) Kernel {
	at := make([]float64, p.Arity)
	return func(out []float64, args [][]float64) error {
		for lane := range out {
			for i, arg := range args {
				at[i] = arg[lane]
			}
			out[lane] = p.Eval(at)
		}
		return nil
	}
}

// Tangent applies the chain rule to the partial derivatives.
func (p *Pointwise) Tangent(n *Node, d []*Node) *Node {
	var sum *Node
	for i := range d {
		if d[i] == nil || p.Partial == nil {
			continue
		}
		if slope := p.Partial(n, i); slope != nil {
			sum = Accumulate(sum, slope.Scale(d[i]))
		}
	}
	return sum
}
