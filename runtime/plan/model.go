// Package plan prepares a checked model for computing: it lays the parameters out as one vector θ,
// lowers a unit's laws to maps of standard normals, and traces a failure back to its statement.
package plan

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Model is a checked model with its parameter vector. It is safe for concurrent use.
type Model struct {
	*ir.Model
	Blocks []Block
	Names  []string // of the entries of θ
	// charted writes each parameter that has a chart in its coordinates.
	charted ir.Substitution

	mu    sync.Mutex
	units map[int]*Unit
}

// Block is one parameter's part of θ.
type Block struct {
	Param *ir.Variable
	// Leaf and Law are those of the parameter, or of its coordinates if its law has a chart.
	Leaf   *ir.Node
	Law    *ir.Law
	Offset int
}

// Of returns the block's part of a vector like θ.
func (b Block) Of(theta []float64) []float64 { return theta[b.Offset:][:b.Leaf.Shape.Size()] }

// IsFunction reports whether the parameter is a field.
func (b Block) IsFunction() bool { return len(b.Leaf.Shape.OfKind(ir.Grid)) > 0 }

// maxParameters bounds the entries of θ. Fits keep dense matrices over them.
const maxParameters = 20_000

// New lays out a model's parameters. It calls [ir.Failf] if there are too many.
func New(model *ir.Model) *Model {
	m := &Model{Model: model, charted: ir.Substitution{}, units: map[int]*Unit{}}
	for _, p := range model.Params {
		b, name := Block{Param: p, Leaf: p.Value, Law: p.Law, Offset: len(m.Names)}, p.Name
		if chart := p.Law.Chart; chart != nil {
			name += ".coordinate"
			b.Law = chart.Law
			b.Leaf = m.Graph.Leaf(ir.Parameter, name, p.Value.Shape.Without(p.Law.Shape...).With(chart.Law.Shape...)...)
			m.charted[p.Value] = chart.Value(b.Leaf)
		}
		if count := len(m.Names) + b.Leaf.Shape.Size(); count > maxParameters {
			ir.Failf("%s: with %s the parameters have %d entries, and the limit is %d", p.Place, p.Name, count, maxParameters)
		}
		m.Blocks, m.Names = append(m.Blocks, b), append(m.Names, EntryNames(name, b.Leaf.Shape)...)
	}
	return m
}

// EntryNames returns "a" for a number, and "a[1,1]", "a[1,2]", … for an array.
func EntryNames(name string, shape ir.Shape) []string {
	if len(shape) == 0 {
		return []string{name}
	}
	names, positions := make([]string, shape.Size()), make([]string, len(shape))
	for i := range names {
		for k, rest := len(shape)-1, i; k >= 0; k, rest = k-1, rest/shape[k].Len {
			positions[k] = fmt.Sprint(rest%shape[k].Len + 1)
		}
		names[i] = name + "[" + strings.Join(positions, ",") + "]"
	}
	return names
}

// InTheta returns n as a function of the blocks' leaves.
func (m *Model) InTheta(n *ir.Node) *ir.Node { return m.charted.Of(n) }

// AllInTheta is InTheta for several nodes.
func (m *Model) AllInTheta(nodes []*ir.Node) []*ir.Node { return ir.Substitute(m.charted, nodes...) }

// Summarised returns the parameters, and then the reports at top level.
func (m *Model) Summarised() []*ir.Statement {
	var statements []*ir.Statement
	for _, p := range m.Params {
		statements = append(statements, &p.Statement)
	}
	return append(statements, m.Reports...)
}

// Over evaluates functions of θ at many points, which are laid out as [point][entry of θ]. The results are
// laid out as [entry][point].
func (m *Model) Over(points []float64, outputs ...*ir.Node) ([][]float64, error) {
	entry := ir.NewDim("parameter", len(m.Names), ir.Inner)
	theta := m.Graph.Leaf(ir.Parameter, "theta", entry)
	return OverPoints(theta, points, ir.Substitute(m.Unstack(theta, entry), m.AllInTheta(outputs)...))
}

// OverPoints is Over for functions of any one vector leaf.
func OverPoints(leaf *ir.Node, points []float64, outputs []*ir.Node) ([][]float64, error) {
	outputs = ir.Substitute(ir.Substitution{leaf: leaf.Batched()}, outputs...)
	for i, n := range outputs {
		outputs[i] = n.Expand(ir.Batch)
	}
	program, err := lanes.Compile(outputs...)
	if err != nil {
		return nil, err
	}
	machine, length := program.Borrow(), leaf.Shape.Size()
	machine.Feed(leaf.Batched(), func(dst []float64, first, width int) {
		vec.Copy(dst, vec.Operand{Data: points[first*length:], Row: 1, Col: length}, length, width)
	})
	return machine.Collect(0, len(points)/length)
}

// HasFunction reports whether some parameter is a field.
func (m *Model) HasFunction() bool { return slices.ContainsFunc(m.Blocks, Block.IsFunction) }

// Leaves returns the blocks' leaves.
func (m *Model) Leaves() []*ir.Node {
	leaves := make([]*ir.Node, len(m.Blocks))
	for i, b := range m.Blocks {
		leaves[i] = b.Leaf
	}
	return leaves
}

// EntriesBehind lists the entries of θ in the blocks that the outputs depend on.
func (m *Model) EntriesBehind(outputs ...*ir.Node) (entries []int) {
	used := ir.Leaves(ir.Parameter, outputs...)
	for _, b := range m.Blocks {
		for i := 0; i < b.Leaf.Shape.Size() && slices.Contains(used, b.Leaf); i++ {
			entries = append(entries, b.Offset+i)
		}
	}
	return entries
}

// Values returns θ by leaf.
func (m *Model) Values(theta []float64) ir.Values {
	values := ir.Values{}
	for _, b := range m.Blocks {
		values[b.Leaf] = b.Of(theta)
	}
	return values
}

// Bind gives θ to a machine.
func (m *Model) Bind(machine *lanes.Machine, theta []float64) {
	for _, b := range m.Blocks {
		machine.Bind(b.Leaf, b.Of(theta))
	}
}

// Stacked returns θ as one vector over d.
func (m *Model) Stacked(d *ir.Dim) *ir.Node {
	return ir.Flatten(d, ir.ShapesOf(m.Leaves()), m.Leaves())
}

// Unstack returns the substitution that reads the blocks from a vector like θ over d.
func (m *Model) Unstack(vector *ir.Node, d *ir.Dim) ir.Substitution {
	parts := ir.Substitution{}
	for _, b := range m.Blocks {
		parts[b.Leaf] = vector.Segment(d, b.Offset, b.Leaf.Shape)
	}
	return parts
}

// Differentiate returns the outputs, and their derivatives in each entry of θ along a new dimension.
func (m *Model) Differentiate(outputs ...*ir.Node) (values, slopes []*ir.Node, along *ir.Dim) {
	along = ir.NewDim("parameter", len(m.Names), ir.Direction)
	entry := along.Twin()
	values, slopes = ir.Forward(m.Unstack(m.Graph.Identity(along, entry), entry), outputs...)
	return values, slopes, along
}

// Moved returns the outputs with entry k of θ moved by step[k], for each k along the dimension.
func (m *Model) Moved(step *ir.Node, along *ir.Dim, outputs ...*ir.Node) []*ir.Node {
	entry := along.Twin()
	return ir.Substitute(m.Unstack(m.Stacked(entry).Add(m.Graph.Identity(along, entry).Mul(step)), entry), outputs...)
}

// Describe returns θ as "a = 1, b = 2", leaving out functions.
func (m *Model) Describe(theta []float64) string {
	var parts []string
	for _, b := range m.Blocks {
		for i, v := range b.Of(theta) {
			if !b.IsFunction() {
				parts = append(parts, fmt.Sprintf("%s = %.6g", m.Names[b.Offset+i], v))
			}
		}
	}
	return strings.Join(parts, ", ")
}

// Bounds returns the box that holds the prior's support.
func (m *Model) Bounds() (lower, upper []float64) {
	for _, b := range m.Blocks {
		lower = append(lower, fixedBound(b.Law.Lower, b.Leaf, -1)...)
		upper = append(upper, fixedBound(b.Law.Upper, b.Leaf, 1)...)
	}
	return lower, upper
}

func fixedBound(bound, leaf *ir.Node, sign int) []float64 {
	if bound == nil || !bound.IsConstant() {
		bound = leaf.Graph.Number(math.Inf(sign))
	}
	return bound.Expand(leaf.Shape...).Fold()
}
