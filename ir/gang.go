package ir

import "slices"

// Gang joins the solves that differ only in their right-hand sides, so that one pass over a factor serves them
// all. It leaves apart those that are computed at different rates, or of which one needs another.
func Gang(outputs ...*Node) []*Node {
	var gangs [][]*Node
	for _, n := range Behind(Random, outputs...) {
		if op, ok := n.Op.(Primitive); !ok || !op.Signature().Gangs {
			continue
		}
		if i := slices.IndexFunc(gangs, n.canJoin); i >= 0 {
			gangs[i] = append(gangs[i], n)
		} else {
			gangs = append(gangs, []*Node{n})
		}
	}
	i := slices.IndexFunc(gangs, func(gang []*Node) bool { return len(gang) > 1 })
	if i < 0 {
		return outputs
	}
	first, side := gangs[i][0], NewDim("side", len(gangs[i]), Direction)
	args, load := slices.Clone(first.Args), first.load()
	args[load] = Stack(side, mapped(gangs[i], func(n *Node) *Node { return n.Args[load] })...)
	return Gang(Substitute(Pairs(gangs[i], first.With(args...).Entries(Shape{side})), outputs...)...)
}

// load returns the position of the first argument that n is linear in.
func (n *Node) load() (arg int) {
	for !n.linearIn(arg) {
		arg++
	}
	return arg
}

func (n *Node) canJoin(gang []*Node) bool {
	first, load := gang[0], n.load()
	if n.Op != first.Op || n.roles != first.roles || !slices.Equal(n.Shape, first.Shape) {
		return false
	}
	for i, arg := range n.Args {
		if i != load && arg != first.Args[i] {
			return false
		}
	}
	return !slices.ContainsFunc(Sorted(n.Args[load]), func(behind *Node) bool { return slices.Contains(gang, behind) })
}
