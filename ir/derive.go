package ir

import (
	"maps"
	"slices"
)

// Forward differentiates the outputs: each node in seeds moves by its seed, which may have further
// dimensions, for several directions at once. It returns the outputs too, in a form that shares its
// work with the tangents.
func Forward(seeds Substitution, outputs ...*Node) (values, tangents []*Node) {
	var roles Role
	moves := map[*Node]*Node{}
	var directions Shape
	for n, seed := range seeds {
		roles |= n.roles
		moves[n] = seed.Expand(n.Shape...)
		directions = directions.With(seed.Shape.Without(n.Shape...)...)
	}
	joint := Substitution{}
	for _, n := range sortedWhere(outputs, func(n *Node) bool { return n.DependsOn(roles) && seeds[n] == nil }) {
		d := mapped(n.Args, func(arg *Node) *Node { return moves[arg] })
		if !slices.ContainsFunc(d, func(t *Node) bool { return t != nil }) {
			continue
		}
		var t *Node
		if op, ok := n.Op.(Linearizer); ok {
			joint[n], t = op.Linearize(n, d)
		} else {
			t = tangentOf(n, d)
		}
		if t != nil && !t.IsZero() {
			moves[n] = t.Expand(n.Shape...)
		}
	}
	tangents = mapped(outputs, func(n *Node) *Node { return orZero(moves[n], n).Expand(directions...) })
	all := substituteThrough(joint, slices.Concat(outputs, tangents))
	return all[:len(outputs)], all[len(outputs):]
}

// substituteThrough is Substitute for replacements that may themselves use replaced nodes.
func substituteThrough(with Substitution, outputs []*Node) []*Node {
	if len(with) == 0 {
		return outputs
	}
	resolved := Substitution{}
	for _, n := range slices.SortedFunc(maps.Keys(with), func(a, b *Node) int { return a.id - b.id }) {
		resolved[n] = resolved.Of(with[n])
	}
	return Substitute(resolved, outputs...)
}

func tangentOf(n *Node, d []*Node) *Node {
	switch op := n.Op.(type) {
	case Differentiable:
		return op.Tangent(n, d)
	case Linear:
		return LinearTangent(n, d)
	}
	Failf("%s has no derivative", n.Op.Name())
	return nil
}

// LinearTangent returns the part of a [Linear] node's tangent that is due to its linear arguments.
func LinearTangent(n *Node, d []*Node) *Node {
	args := slices.Clone(n.Args)
	for i, arg := range args {
		if n.linearIn(i) {
			args[i] = orZero(d[i], arg)
		}
	}
	return n.With(args...)
}

// Reverse returns the derivative of Σ cotangent·output in each of the nodes wrt, the sum being over
// the output's dimensions. Further dimensions of the cotangent carry through. Like Forward, it also
// returns the output.
func Reverse(output, cotangent *Node, wrt ...*Node) (value *Node, gradients []*Node) {
	seeds := Substitution{}
	for _, n := range wrt {
		seeds[n] = n.Graph.Leaf(tangent, "tangent", n.Shape...)
	}
	values, tangents := Forward(seeds, output)
	pulled := map[*Node]*Node{tangents[0]: cotangent.Expand(output.Shape...)}
	for _, n := range slices.Backward(Behind(tangent, tangents[0])) {
		for i, arg := range n.Args {
			if pulled[n] != nil && arg.DependsOn(tangent) {
				pulled[arg] = Accumulate(pulled[arg], transposed(n, i, pulled[n]))
			}
		}
	}
	directions := cotangent.Shape.Without(output.Shape...)
	return values[0], mapped(wrt, func(n *Node) *Node { return orZero(pulled[seeds[n]], n).Expand(directions...) })
}

// Gradient returns a scalar output, and its derivative in each of the nodes wrt.
func Gradient(output *Node, wrt ...*Node) (value *Node, gradients []*Node) {
	return Reverse(output, output.Graph.Number(1), wrt...)
}

// transposed applies the transpose of the map from one argument of n to n.
func transposed(n *Node, arg int, cotangent *Node) *Node {
	op, ok := n.Op.(interface {
		Transpose(n *Node, arg int, cotangent *Node) *Node
	})
	if !ok || !n.isProduct() && !n.linearIn(arg) {
		Failf("%s has no transpose", n.Op.Name())
	}
	result := op.Transpose(n, arg, cotangent.Expand(n.Shape...))
	if primitive, ok := n.Op.(Primitive); ok {
		signature := primitive.Signature()
		carried := n.Args[arg].Shape.Without(signature.Args[arg]...)
		result = result.Sum(n.Shape.Without(signature.Result...).Without(carried...)...)
	}
	return result.Expand(n.Args[arg].Shape...)
}
