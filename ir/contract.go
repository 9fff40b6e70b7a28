package ir

// contract is the sum of a product over some dimensions: every dot product, matrix product and sum.
type contract struct{ dims *Shape }

// identity is the unit matrix.
type identity struct{ i, j *Dim }

// Identity returns the unit matrix over two dimensions of the same length.
func (g *Graph) Identity(i, j *Dim) *Node {
	shape := ShapeOf(i, j)
	return g.node(identity{shape[0], shape[1]}, shape)
}

func (identity) Name() string { return "identity" }

func (identity) rebuild(n *Node, _ []*Node) *Node { return n }

func (op identity) kernel(*Node, int) Kernel {
	return func(out []float64, _ [][]float64) error {
		clear(out)
		for k := range op.i.Len {
			out[k*(op.i.Len+1)] = 1
		}
		return nil
	}
}

// Sum returns the sum of n over dims. Where n lacks one, it counts as repeated along it.
func (n *Node) Sum(dims ...*Dim) *Node {
	if len(dims) == 0 {
		return n
	}
	g, x, over := n.Graph, n.compact(), ShapeOf(dims...)
	shape := n.Shape.Without(over...)
	if x.IsZero() {
		return g.Zeros(shape...)
	}
	if repeated := over.Without(x.Shape...); len(repeated) > 0 {
		count := g.Number(float64(repeated.Size()))
		if repeated.Has(Batch) {
			count = count.Mul(contracted(g.Ones(Batch), g.Ones(Batch), Shape{Batch}))
		}
		return x.Sum(over.Without(repeated...)...).Mul(count).Expand(shape...)
	}
	if x.Op == opMul {
		return Contract(x.Args[0], x.Args[1], over...).Expand(shape...)
	}
	return contracted(x, g.Ones(over...), over).Expand(shape...)
}

// Contract returns the sum of a·b over dims.
func Contract(a, b *Node, dims ...*Dim) *Node {
	shape := a.Shape.With(b.Shape...).Without(dims...)
	a, b = a.compact(), b.compact()
	if a.IsZero() || b.IsZero() {
		return a.Graph.Zeros(shape...)
	}
	over := ShapeOf(dims...)
	shared := over.Within(a.Shape).Within(b.Shape)
	onlyB := over.Within(b.Shape).Without(shared...)
	a, b = a.Sum(over.Without(shared...).Without(onlyB...)...), b.Sum(onlyB...)
	if len(shared) == 0 {
		return a.Mul(b).Expand(shape...)
	}
	for _, pair := range [][2]*Node{{a, b}, {b, a}} {
		eye, other := pair[0], pair[1]
		if _, ok := eye.Op.(identity); ok && len(shared) == 1 && !other.Shape.Covers(eye.Shape) {
			return other.Rename(shared[0], eye.Shape.Without(shared[0])[0]).Expand(shape...)
		}
	}
	return contracted(a, b, shared).Expand(shape...)
}

// contracted builds the node itself. Both operands must have all of dims.
func contracted(a, b *Node, dims Shape) *Node {
	if b.id < a.id {
		a, b = b, a
	}
	g := a.Graph
	return g.node(contract{g.Intern(dims)}, a.Shape.With(b.Shape...).Without(dims...), a, b).settled()
}

func (contract) Name() string { return "contract" }

func (op contract) along() Shape { return *op.dims }

func (op contract) rebuild(_ *Node, args []*Node) *Node {
	return Contract(args[0], args[1], *op.dims...)
}

func (op contract) Tangent(n *Node, d []*Node) *Node {
	a, b := n.Args[0], n.Args[1]
	return n.With(orZero(d[0], a), b).Add(n.With(a, orZero(d[1], b)))
}

func (op contract) Transpose(n *Node, arg int, cotangent *Node) *Node {
	return Contract(cotangent, n.Args[1-arg], n.Shape.Without(n.Args[arg].Shape...)...)
}

// isProduct reports whether n is linear in either of its two arguments, given the other.
func (n *Node) isProduct() bool {
	_, ok := n.Op.(contract)
	return ok || n.Op == opMul || n.Op == opScale
}
