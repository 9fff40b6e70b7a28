package ir

// Op is what a node computes. An Op must be comparable (a pointer, or a struct of comparable
// fields): equal ops on equal arguments are one node.
type Op interface {
	Name() string
}

// Kernel computes a node's entries from those of its arguments. It may keep a workspace, and so
// serves one goroutine. Where the mathematics fails it writes NaN; an error ends the run.
type Kernel func(out []float64, args [][]float64) error

// Primitive is the interface for operators that the graph's own arithmetic cannot express. It works
// on the core dimensions in its signature, and sees all other dimensions flattened into lanes.
type Primitive interface {
	Op
	Signature() Signature
	// Kernel returns a kernel for arrays laid out as [core dimensions…][lane].
	Kernel(Lanes) Kernel
}

// Signature gives the core dimensions of a primitive, in the order that its kernel wants them.
type Signature struct {
	Args   []Shape
	Result Shape
	// Shares says that the kernel accepts one copy of an argument that is the same in all lanes.
	Shares bool
	// Gangs says that the kernel of an op with one linear argument accepts several of those end to end, for the
	// same other arguments, and is quicker for it.
	Gangs bool
}

// Lanes describes the arrays that a primitive's kernel will be given.
type Lanes struct {
	Count  int
	Shared []bool // argument i has one lane, which serves all; only if the signature Shares
}

// Differentiable is an op with a forward derivative. Reverse mode transposes the result, so the
// tangent must be built from arithmetic and [Linear] ops.
type Differentiable interface {
	// Tangent returns the change in n for the changes d in its arguments. Nil stands for zero.
	Tangent(n *Node, d []*Node) *Node
}

// Linearizer is an op that gets its value and its derivative from one computation, as an adaptive
// solver does. The value takes the place of n in the differentiated graph.
type Linearizer interface {
	Linearize(n *Node, d []*Node) (value, tangent *Node)
}

// Linear is an op that is linear in some of its arguments, jointly, given the others. It needs to be
// [Differentiable] only if those others have derivatives.
type Linear interface {
	LinearIn(arg int) bool
	// Transpose applies the transposed map, from the result to one argument. It must not use the
	// values of the linear arguments, nor that of n.
	Transpose(n *Node, arg int, cotangent *Node) *Node
}

// Absorber is a [Linear] op that knows a cheaper form of a weighted sum of its result.
type Absorber interface {
	// Absorb returns the equivalent of Contract(weights, n, dims...), or nil.
	Absorb(n, weights *Node, dims Shape) *Node
}

// Costly is a primitive that does much more than read and write its arrays.
type Costly interface {
	// Cost returns the rough number of arithmetic operations for one lane.
	Cost() float64
}

// Fallible is an op that can say why it gave NaN or infinity for finite arguments.
type Fallible interface {
	Failure() string
}

// Jumper is an op whose result can jump as its arguments move, so that the pathwise derivative of an
// expectation through it is wrong.
type Jumper interface {
	Jumps() bool
}

// native is one of the graph's own ops, which handle strides and broadcasting themselves.
type native interface {
	Op
	// rebuild applies the op to other arguments, through the simplifying builder.
	rebuild(n *Node, args []*Node) *Node
	kernel(n *Node, width int) Kernel
}

// Kernel returns a kernel for n, on blocks of width members of the batch.
func (n *Node) Kernel(width int) Kernel {
	if op, ok := n.Op.(native); ok {
		return op.kernel(n, width)
	}
	return primitiveKernel(n, width)
}

// With returns n's op applied to other arguments.
func (n *Node) With(args ...*Node) *Node {
	if op, ok := n.Op.(native); ok {
		return op.rebuild(n, args)
	}
	return Apply(n.Op.(Primitive), args...)
}

// linearIn reports whether n is linear in that argument, jointly with its other linear arguments.
func (n *Node) linearIn(arg int) bool {
	op, ok := n.Op.(Linear)
	return ok && op.LinearIn(arg)
}

// along returns the dimensions that n's op acts on, as against those that it carries through.
func (n *Node) along() Shape {
	switch op := n.Op.(type) {
	case Primitive:
		signature := op.Signature()
		dims := ShapeOf(signature.Result...)
		for _, core := range signature.Args {
			dims = dims.With(core...)
		}
		return dims
	case interface{ along() Shape }:
		return op.along()
	}
	return nil
}
