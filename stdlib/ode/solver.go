package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// maxOrder is the highest derivative of a solution.
const maxOrder = 4

// solver is the primitive that solves a system for jets of its data. A jet of order r has 2^r parts:
// part c is the mixed derivative in the directions whose bits are set in c, and part 0 is the value.
// The result is over the times, the parts and the states.
type solver struct {
	*system
	order int
	// present has a byte for each part and slot, which is 0 where the datum is zero and takes no argument.
	present string
}

// solve returns the solution's jet, given those of the data as [part][slot].
func (s *system) solve(order int, data []*ir.Node) *ir.Node {
	present, start := make([]byte, len(data)), s.slots().start
	var args []*ir.Node
	for i, datum := range data {
		if !datum.IsZero() || i == start {
			present[i], args = 1, append(args, datum)
		}
	}
	return ir.Apply(solver{s, order, string(present)}, args...)
}

// positions returns the place of each argument among the data.
func (op solver) positions() []int {
	var positions []int
	for i := range len(op.present) {
		if op.present[i] != 0 {
			positions = append(positions, i)
		}
	}
	return positions
}

func (solver) Name() string { return "ode" }

func (op solver) Signature() ir.Signature {
	signature := ir.Signature{Result: ir.Shape{op.output, op.parts[op.order], op.state}, Shares: true}
	for _, i := range op.positions() {
		signature.Args = append(signature.Args, op.core(i%op.slots().count))
	}
	return signature
}

// Cost assumes a few steps of twelve stages for each output.
func (op solver) Cost() float64 {
	return float64(len(ir.Behind(ir.Bound, op.region.Outputs...))+10*len(op.y)) * 12 * float64(20+2*op.output.Len) * float64(op.parts[op.order].Len)
}

func (op solver) Jumps() bool { return op.jumpy }

func (solver) Failure() string {
	return "ode could not go on: the solution or its rates are not finite, or it needs more than 100,000 steps"
}

// Linearize solves for a jet of the next order, with a lane for each direction. Where it pays, and always
// in reverse mode, the directions are a basis and the tangent is a product with the Jacobian.
func (op solver) Linearize(n *ir.Node, d []*ir.Node) (value, tangent *ir.Node) {
	if op.order == maxOrder {
		ir.Failf("ode has derivatives up to order %d only", maxOrder)
	}
	basis := newBasis(d, op.Signature().Args, n.Shape)
	if basis == nil {
		_, tangent = op.extended(n, d)
		return n, tangent
	}
	directions := ir.NewDim("direction", len(basis.amounts), ir.Inner)
	values, jacobian := op.extended(n, basis.seeds(directions))
	return values.Pick(directions, 0), jacobian.Scale(ir.Stack(directions, basis.amounts...)).Sum(directions)
}

// extended returns n and its derivative along the seeds, from one solve.
func (op solver) extended(n *ir.Node, seeds []*ir.Node) (value, tangent *ir.Node) {
	data := zeros(n.Graph, 2*len(op.present))
	for arg, i := range op.positions() {
		if data[i] = n.Args[arg]; seeds[arg] != nil {
			data[len(op.present)+i] = seeds[arg]
		}
	}
	jet, half, whole := op.solve(op.order+1, data).Expand(n.Shape.Without(op.parts[op.order])...), op.parts[op.order], op.parts[op.order+1]
	return jet.Slice(whole, 0, half), jet.Slice(whole, half.Len, half)
}

// basis writes the tangent of each argument as Σ patterns[argument][k]·amounts[k].
type basis struct {
	amounts  []*ir.Node
	patterns []map[int]*ir.Node
}

// newBasis returns nil for forward tangents that are cheaper to follow as they are.
func newBasis(d []*ir.Node, cores []ir.Shape, result ir.Shape) *basis {
	b := &basis{patterns: make([]map[int]*ir.Node, len(d))}
	var directions ir.Shape
	reverse := false
	for arg, tangent := range d {
		if tangent == nil {
			continue
		}
		reverse = tangent.AwaitsTranspose()
		directions = directions.With(tangent.Shape.Without(cores[arg]...).Without(result...)...)
		switch {
		case len(cores[arg]) == 0:
			b.add(arg, []*ir.Node{tangent.Graph.Number(1)}, []*ir.Node{tangent})
		case reverse:
			patterns, amounts := tangent.FactorTangent(cores[arg][0])
			b.add(arg, patterns, amounts)
		default:
			return nil
		}
	}
	if !reverse && directions.Size() < len(b.amounts) {
		return nil
	}
	return b
}

func (b *basis) add(arg int, patterns, amounts []*ir.Node) {
	b.patterns[arg] = map[int]*ir.Node{}
	for i, amount := range amounts {
		if !slices.Contains(b.amounts, amount) {
			b.amounts = append(b.amounts, amount)
		}
		k := slices.Index(b.amounts, amount)
		b.patterns[arg][k] = ir.Accumulate(b.patterns[arg][k], patterns[i])
	}
}

// seeds returns each argument's patterns along directions.
func (b *basis) seeds(directions *ir.Dim) []*ir.Node {
	seeds := make([]*ir.Node, len(b.patterns))
	for arg, patterns := range b.patterns {
		if patterns == nil {
			continue
		}
		entries := zeros(b.amounts[0].Graph, directions.Len)
		for k, pattern := range patterns {
			entries[k] = pattern
		}
		seeds[arg] = ir.Stack(directions, entries...)
	}
	return seeds
}
