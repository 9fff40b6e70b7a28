package ir

import (
	"cmp"
	"slices"
)

// Sorted returns the outputs and all nodes behind them, each after its arguments.
func Sorted(outputs ...*Node) []*Node {
	return sortedWhere(outputs, func(*Node) bool { return true })
}

// sortedWhere is Sorted, but neither lists nor looks behind the nodes that enter refuses.
func sortedWhere(outputs []*Node, enter func(*Node) bool) []*Node {
	var order []*Node
	seen := map[*Node]bool{}
	var visit func(*Node)
	visit = func(n *Node) {
		if seen[n] || !enter(n) {
			return
		}
		seen[n] = true
		for _, arg := range n.Args {
			visit(arg)
		}
		order = append(order, n)
	}
	for _, n := range outputs {
		visit(n)
	}
	return order
}

// Behind returns, in the order of Sorted, the nodes that depend on one of the roles.
func Behind(roles Role, outputs ...*Node) []*Node {
	return sortedWhere(outputs, func(n *Node) bool { return n.DependsOn(roles) })
}

// Leaves returns the leaves with one of the roles that are behind the outputs, oldest first.
func Leaves(roles Role, outputs ...*Node) []*Node {
	leaves := slices.DeleteFunc(Behind(roles, outputs...), func(n *Node) bool { return !n.IsLeaf() })
	slices.SortFunc(leaves, func(a, b *Node) int { return cmp.Compare(a.id, b.id) })
	return leaves
}

// Substitution says which nodes are to stand for which. A replacement may have more dimensions than
// the node that it replaces, and is repeated over those that it lacks.
type Substitution map[*Node]*Node

// Substitute rebuilds the outputs with the replacements made. It does not look into a replacement.
func Substitute(with Substitution, outputs ...*Node) []*Node {
	return rewrite(outputs, with, func(n *Node) *Node { return n })
}

// Of returns one node with the replacements made.
func (s Substitution) Of(n *Node) *Node { return Substitute(s, n)[0] }

// rewrite rebuilds the graph from the leaves up, passing each rebuilt node through improve.
func rewrite(outputs []*Node, with Substitution, improve func(*Node) *Node) []*Node {
	done := map[*Node]*Node{}
	var visit func(*Node) *Node
	visit = func(n *Node) *Node {
		result, known := done[n]
		if known {
			return result
		}
		if replacement, ok := with[n]; ok {
			result = replacement.Expand(n.Shape...)
		} else if args := mapped(n.Args, visit); slices.Equal(args, n.Args) {
			result = improve(n)
		} else {
			result = improve(n.With(args...))
		}
		done[n] = result
		return result
	}
	return mapped(outputs, visit)
}

func mapped(nodes []*Node, f func(*Node) *Node) []*Node {
	results := make([]*Node, len(nodes))
	for i, n := range nodes {
		results[i] = f(n)
	}
	return results
}

// Frontier returns the outermost nodes behind the outputs that pass the test, in the order found.
// It looks only at nodes that depend on one of the roles.
func Frontier(roles Role, test func(*Node) bool, outputs ...*Node) []*Node {
	var found []*Node
	passed := map[*Node]bool{}
	sortedWhere(outputs, func(n *Node) bool {
		if !n.DependsOn(roles) || passed[n] {
			return false
		}
		if passed[n] = test(n); passed[n] {
			found = append(found, n)
		}
		return !passed[n]
	})
	return found
}
