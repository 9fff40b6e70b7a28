package ir

import "sync"

// Process is the law of a random measure. Its arguments are constants. With Base it is a Pitman–Yor
// process, a law of distributions; with Axis it is an extended beta process, a law of cumulative hazards.
type Process struct {
	Name string

	// The sticks are Beta(1 − Discount, Mass + j·Discount), at places drawn from Base.
	Discount, Mass float64
	Base           *Law

	// Jumps of size s come at the rate s⁻¹·Beta(s; A, B) ds dCumulative. All three are fields over Axis.
	Axis             *Axis
	A, B, Cumulative *Node
}

// Measure is a parameter whose law is a [Process]. The graph sees it only through its readings.
type Measure struct {
	*Process
	// Leaf is the parameter's Value. For a hazard it is the cumulative hazard on the grid. For a
	// distribution it is a position in Truths, the laws that at clauses give to simulate from.
	Leaf   *Node
	Truths []*Law

	readings sync.Map // by leaf
}

// Functional is a way to read numbers off a measure.
type Functional uint8

// The functionals of a distribution, and then those of a hazard.
const (
	CDF Functional = iota
	Quantile
	Expectation
	CumulativeHazard
	SurvivalCurve
)

// Reading is a Parameter leaf that stands for a functional of a measure.
type Reading struct {
	Functional Functional
	// Argument has the shape of Leaf. It holds constant points or probabilities, or else an integrand,
	// which is a function of the leaf Variable alone.
	Leaf, Argument, Variable *Node
}

// NewMeasure returns the parameter of that name, and the value that the name stands for.
func NewMeasure(g *Graph, name string, process *Process) (*Measure, Value) {
	m := &Measure{Process: process}
	if process.Axis == nil {
		m.Leaf = g.Leaf(Parameter, name)
		return m, RandomDistribution{m}
	}
	m.Leaf = g.Leaf(Parameter, name, process.Axis.Dim)
	m.readings.Store(m.Leaf, Reading{Functional: CumulativeHazard, Leaf: m.Leaf, Argument: process.Axis.Node()})
	return m, RandomHazard{m}
}

// Read returns a new reading at constant points or probabilities.
func (m *Measure) Read(f Functional, at *Node) *Node {
	if !at.IsConstant() {
		Failf("a random measure can be read only at constants")
	}
	return m.add(Reading{Functional: f, Argument: at})
}

func (m *Measure) add(r Reading) *Node {
	r.Leaf = m.Leaf.Graph.Leaf(Parameter, m.Leaf.Op.Name(), r.Argument.Shape...)
	m.readings.Store(r.Leaf, r)
	return r.Leaf
}

// Reading returns the reading that n stands for, if it is one.
func (m *Measure) Reading(n *Node) (Reading, bool) {
	found, _ := m.readings.Load(n)
	r, ok := found.(Reading)
	return r, ok
}

// At is [Axis.At] for a field u that is computed point by point from readings. It takes them afresh at
// the coordinate, because a measure is not linear between grid points.
func (m *Measure) At(axis *Axis, u, coordinate *Node) *Node {
	moved := map[*Node]*Node{}
	var move func(n *Node) *Node
	move = func(n *Node) *Node {
		switch r, isReading := m.Reading(n); {
		case !n.Shape.Has(axis.Dim):
			return n
		case moved[n] != nil:
		case isReading && r.Argument == axis.Node():
			axis.Locate(coordinate) // fails beyond the axis
			moved[n] = m.Read(r.Functional, coordinate)
		case n.IsPointwise() && n.DependsOn(Parameter):
			args := make([]*Node, len(n.Args))
			for i, arg := range n.Args {
				args[i] = move(arg)
			}
			moved[n] = n.With(args...)
		default:
			moved[n] = axis.At(n, coordinate)
		}
		return moved[n]
	}
	return move(u)
}

// RandomHazard is a random cumulative hazard. In arithmetic it is a field.
type RandomHazard struct{ *Measure }

// Describe returns "a random cumulative hazard".
func (RandomHazard) Describe() string { return "a random cumulative hazard" }

// Node returns the cumulative hazard at the grid points.
func (h RandomHazard) Node() *Node { return h.Leaf }

// RandomDistribution is an unknown distribution of numbers.
type RandomDistribution struct{ *Measure }

// Describe returns "a random distribution".
func (RandomDistribution) Describe() string { return "a random distribution" }

// Expect returns a new reading: the integral of f.
func (p RandomDistribution) Expect(f func(x *Node) *Node) *Node {
	x := p.Leaf.Graph.Leaf(Observed, "x")
	integrand := f(x)
	if integrand.DependsOn(Supplied &^ Observed) {
		Failf("the function may use only its argument and constants; expand it, as in expect(P, square) - mean(P)^2")
	}
	return p.add(Reading{Functional: Expectation, Argument: integrand, Variable: x})
}

// Mean returns a new reading: the mean.
func (p RandomDistribution) Mean() *Node { return p.Expect((*Node).Node) }

// Law returns the law of an observation. It has no density, and draws from the truth that Leaf picks.
func (p RandomDistribution) Law() *Law {
	g, name := p.Leaf.Graph, p.Leaf.Op.Name()
	return &Law{Name: name, From: p.Measure, Draw: func(shape Shape) *Node {
		if len(p.Truths) == 0 {
			Failf("to simulate from %s, give its truth, as in \"at %[1]s = normal(0, 1)\"", name)
		}
		draw := p.Truths[0].Draw(shape)
		for i, truth := range p.Truths[1:] {
			draw = Select(p.Leaf.Equal(g.Number(float64(i+1))), truth.Draw(shape), draw)
		}
		return draw
	}}
}
