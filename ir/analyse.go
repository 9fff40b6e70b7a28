package ir

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// NotPolynomial is the degree of what is no polynomial, or one of too high a degree to matter.
const NotPolynomial = 1 << 10

// Degree returns the highest degree of the outputs, as polynomials in the leaves with one of the roles.
func Degree(roles Role, outputs ...*Node) int {
	degrees := Degrees(roles, outputs...)
	highest := 0
	for _, n := range outputs {
		highest = max(highest, degrees[n])
	}
	return highest
}

// Degrees gives the [Degree] of each node behind the outputs.
func Degrees(roles Role, outputs ...*Node) map[*Node]int {
	degrees := map[*Node]int{}
	for _, n := range Behind(roles, outputs...) {
		degree := 0
		for i, arg := range n.Args {
			switch {
			case n.isProduct():
				degree += degrees[arg]
			case n.linearIn(i):
				degree = max(degree, degrees[arg])
			case degrees[arg] > 0:
				degree = NotPolynomial
			}
		}
		degrees[n] = min(max(degree, 1), NotPolynomial)
	}
	return degrees
}

// Exponent returns a if n is exp(a), and nil otherwise.
func (n *Node) Exponent() *Node {
	if n.Op == unaryOp(vec.Exp) {
		return n.Args[0]
	}
	return nil
}

// MergeExponentials writes products, quotients and roots of random exponentials as single ones.
func MergeExponentials(outputs ...*Node) []*Node {
	return rewrite(outputs, nil, func(n *Node) *Node {
		if !n.DependsOn(Random) || n.Op != opMul && n.Op != opDiv && n.Op != unaryOp(vec.Sqrt) {
			return n
		}
		factors, exponents := make([]*Node, len(n.Args)), make([]*Node, len(n.Args))
		for i, arg := range n.Args {
			factors[i], exponents[i] = splitExponential(arg)
		}
		var exponent *Node
		switch n.Op {
		case opMul:
			exponent = exponents[0].Add(exponents[1])
		case opDiv:
			exponent = exponents[0].Sub(exponents[1])
		default:
			exponent = exponents[0].Times(0.5)
		}
		if exponent.IsZero() {
			return n
		}
		return n.With(factors...).Mul(exponent.Exp())
	})
}

// splitExponential writes n as factor·exp(exponent), with a random exponent or 0.
func splitExponential(n *Node) (factor, exponent *Node) {
	random := func(n *Node) bool { return n.Exponent() != nil && n.DependsOn(Random) }
	if random(n) {
		return n.Graph.Number(1), n.Exponent()
	}
	if i := slices.IndexFunc(n.Args, random); n.Op == opMul && i >= 0 {
		return n.Args[1-i], n.Args[i].Exponent()
	}
	return n, n.Graph.Number(0)
}

// Unguarded returns n without the requirements that it places on random values.
func Unguarded(n *Node) *Node {
	return rewrite([]*Node{n}, nil, func(n *Node) *Node {
		if n.IsRequirement() && n.DependsOn(Random) {
			return n.Graph.Ones(n.Shape...)
		}
		return n
	})[0]
}

// HasJump reports whether an output can jump at a point that depends on every one of the given sets
// of roles.
func HasJump(on []Role, outputs ...*Node) bool {
	nodes := sortedWhere(outputs, func(n *Node) bool {
		_, held := n.Op.(hold)
		return !held && !slices.ContainsFunc(on, func(roles Role) bool { return !n.DependsOn(roles) })
	})
	return slices.ContainsFunc(nodes, func(n *Node) bool {
		op, ok := n.Op.(Jumper)
		return ok && op.Jumps()
	})
}

// Cause returns the node at which n first stopped being finite, or nil if it is finite. v must hold
// the leaves, for a batch of one.
func (v Values) Cause(n *Node) *Node {
	broken := func(n *Node) bool {
		values, err := v.Evaluate(n, 1)
		return err == nil && !Finite(values...)
	}
	if !broken(n) {
		return nil
	}
	for {
		// A literal infinity or NaN is a bound or a marker, and never the cause.
		cause := -1
		for i, arg := range slices.Backward(n.Args) {
			if _, literal := arg.Literal(); !literal && broken(n.used(i)) {
				cause = i
			}
		}
		if cause < 0 || n.IsRequirement() && !broken(n.Args[0].Args[0]) {
			return n
		}
		n = n.Args[cause]
	}
}

// used returns an argument, with 0 in the entries of a branch that is not taken.
func (n *Node) used(arg int) *Node {
	if _, branches := n.Op.(selectOp); branches && arg > 0 {
		only := make([]*Node, len(n.Args))
		only[arg] = n.Args[arg]
		return LinearTangent(n, only)
	}
	return n.Args[arg]
}

// Failure says in words why n can give NaN or infinity for finite arguments.
func (n *Node) Failure() string {
	if op, ok := n.Op.(Fallible); ok && op.Failure() != "" {
		return op.Failure()
	}
	return n.Op.Name() + " gave a value that is not finite"
}

// Carried returns the dimensions that all the sources have, and that no op on the way from them to the outputs acts on.
// Along those, each entry of an output depends on the same entry of the sources alone.
func Carried(sources []*Node, outputs ...*Node) Shape {
	dims, reached := sources[0].Shape, map[*Node]bool{}
	for _, source := range sources {
		dims, reached[source] = dims.Within(source.Shape), true
	}
	for _, n := range Sorted(outputs...) {
		if slices.ContainsFunc(n.Args, func(arg *Node) bool { return reached[arg] }) {
			dims, reached[n] = dims.Without(n.along()...), true
		}
	}
	return dims
}
