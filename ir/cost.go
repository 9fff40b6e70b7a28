package ir

import "github.com/hbm-lang/hbm/backends/vec"

// transcendentalCost is that of a vector exp or log, in additions.
const transcendentalCost = 10

// Cost returns the rough number of arithmetic operations in n itself, for one member of the batch.
func (n *Node) Cost() float64 {
	switch op := n.Op.(type) {
	case *Leaf, number, *table:
		return 0
	case unaryOp:
		if f := vec.UnaryOp(op); f != vec.Abs && f != vec.Floor {
			return transcendentalCost * n.Shape.volume()
		}
	case contract:
		// A product that stays in registers is cheaper than a pass over memory.
		return n.Shape.volume() * (1 + op.dims.volume()/2)
	case take:
		return 8 * n.Shape.volume()
	case put:
		return 8*n.Args[0].Shape.volume() + n.Shape.volume()
	case Primitive:
		signature := op.Signature()
		if costly, ok := op.(Costly); ok {
			return costly.Cost() * n.Shape.Without(signature.Result...).volume()
		}
		return 2 * n.Shape.volume()
	}
	return n.Shape.volume()
}

// Footprint returns the rough bytes of workspace that n's kernel may take, on blocks of width members of
// the batch: a copy of each of its arrays in another layout.
func (n *Node) Footprint(width int) float64 {
	_, sums := n.Op.(contract)
	if _, primitive := n.Op.(Primitive); !primitive && !sums {
		return 0
	}
	entries := n.Shape.SizeAt(width)
	for _, arg := range n.Args {
		entries += arg.Shape.SizeAt(width)
	}
	return 8 * float64(entries)
}

// Work returns the cost of the nodes behind the outputs that depend on one of the roles.
func Work(roles Role, outputs ...*Node) float64 {
	total := 0.0
	for _, n := range Behind(roles, outputs...) {
		total += n.Cost()
	}
	return total
}

// typicalCases is how many different inputs a fit is expected to have.
const typicalCases = 100

// rate is how often a typical fit computes n, for each parameter value that it tries.
func (n *Node) rate() float64 {
	rate := 1e-3
	if n.DependsOn(Parameter) {
		rate *= 1e3
	}
	if n.DependsOn(Covariate | Observed) {
		rate *= typicalCases
	}
	if n.DependsOn(Random) {
		rate *= 1e4
	}
	return rate
}

// outpaces reports whether work is better moved from n to m: off the draws first, and then off whatever
// is computed more often.
func (n *Node) outpaces(m *Node) bool {
	if n.DependsOn(Random) != m.DependsOn(Random) {
		return n.DependsOn(Random)
	}
	return n.rate() > m.rate()
}

// StagedCost weighs each node's cost by how often it is computed. It ranks equivalent graphs.
func StagedCost(outputs ...*Node) float64 {
	total := 0.0
	for _, n := range Sorted(outputs...) {
		total += n.rate() * n.Cost()
	}
	return total
}
