package ir

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/hbm-lang/hbm/backends/memory"
)

// Role is a set of the kinds of leaf that a value depends on.
type Role uint16

// The roles of leaves.
const (
	Parameter Role = 1 << iota // shared by all units, and unknown
	Covariate                  // a unit's known input
	Latent                     // a random value whose law has not been lowered yet
	Noise                      // independent standard normals
	Observed                   // data
	Estimated                  // a statistic of simulated draws
	Bound                      // an argument of a function body
	tangent                    // the seed of a derivative that is about to be transposed
	inBatch                    // the value, or one behind it, runs over the batch

	// Supplied is the roles of all leaves.
	Supplied = inBatch - 1
	// Random is the roles that differ from draw to draw.
	Random = Latent | Noise
	// Moving is the roles that differ from one use of a set of draws to the next.
	Moving = Parameter | Covariate
)

// maxEntries bounds one array, so that sizes cannot overflow.
const maxEntries = 1 << 40

// Work on a grid takes about bytesPerPoint in all. Grids of up to alwaysFits points are not asked about.
const bytesPerPoint, alwaysFits = 400, 1 << 17

// Graph owns a set of nodes. It is safe for concurrent use.
type Graph struct {
	mu     sync.Mutex
	nodes  map[nodeKey]*Node
	shapes map[string]*Shape
	axes   map[*Dim]*Axis
}

type nodeKey struct {
	op   Op
	args string
}

// NewGraph returns an empty graph.
func NewGraph() *Graph {
	return &Graph{nodes: map[nodeKey]*Node{}, shapes: map[string]*Shape{}, axes: map[*Dim]*Axis{}}
}

// Node is an array of numbers, defined by an op on other nodes. Its fields are read-only.
type Node struct {
	Op    Op
	Args  []*Node
	Shape Shape
	Graph *Graph

	id      int
	roles   Role
	folded  atomic.Pointer[[]float64]
	batched atomic.Pointer[Node]
}

// DependsOn reports whether a leaf with one of the roles is behind n.
func (n *Node) DependsOn(roles Role) bool { return n.roles&roles != 0 }

// IsConstant reports whether n is known at compile time.
func (n *Node) IsConstant() bool { return n.roles == 0 }

func (g *Graph) node(op Op, shape Shape, args ...*Node) *Node {
	if shape.volume() > maxEntries {
		Failf("%v has too many entries", shape)
	}
	if points := shape.gridPoints(); points > alwaysFits && points*bytesPerPoint > memory.Limit() {
		Failf("%v needs about %.0f MB, and this process may use %.0f MB; use fewer points", shape.OfKind(Grid), points*bytesPerPoint/(1<<20), memory.Limit()/(1<<20))
	}
	ids := make([]byte, 0, 4*len(args))
	var roles Role
	for _, arg := range args {
		ids = binary.LittleEndian.AppendUint32(ids, uint32(arg.id))
		roles |= arg.roles
	}
	if leaf, ok := op.(*Leaf); ok {
		roles = leaf.Role
	}
	if shape.Has(Batch) {
		roles |= inBatch
	}
	key := nodeKey{op, string(ids)}
	g.mu.Lock()
	defer g.mu.Unlock()
	n, known := g.nodes[key]
	if !known {
		n = &Node{Op: op, Args: slices.Clone(args), Shape: shape, Graph: g, id: len(g.nodes), roles: roles}
		g.nodes[key] = n
	}
	return n
}

// Intern returns one pointer for all equal lists of dimensions, so that an op can hold a list and
// stay comparable.
func (g *Graph) Intern(dims Shape) *Shape {
	var key []byte
	for _, d := range dims {
		if d == nil {
			key = append(key, math.MaxUint8)
			continue
		}
		key = binary.AppendVarint(binary.AppendVarint(append(key, byte(d.Kind)), d.rank), int64(d.Len))
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	shape, known := g.shapes[string(key)]
	if !known {
		own := slices.Clone(dims)
		shape = &own
		g.shapes[string(key)] = shape
	}
	return shape
}

// Leaf is a value that is supplied when the graph is run.
type Leaf struct {
	Label string
	Role  Role
	// Leading lists the entries of a Noise leaf that matter most, best first, for quasi-Monte Carlo.
	// If it is nil, the entries are in that order already.
	Leading []int
}

// Name returns the leaf's label.
func (l *Leaf) Name() string { return l.Label }

// Leaf returns a new leaf.
func (g *Graph) Leaf(role Role, label string, dims ...*Dim) *Node {
	return g.node(&Leaf{Label: label, Role: role}, ShapeOf(dims...))
}

// Noise returns new standard normals. The first entries should be those that matter most.
func (g *Graph) Noise(dims ...*Dim) *Node { return g.RankedNoise(nil, dims...) }

// RankedNoise returns new standard normals, of which those at the flat positions leading matter most.
func (g *Graph) RankedNoise(leading []int, dims ...*Dim) *Node {
	return g.node(&Leaf{Label: "noise", Role: Noise, Leading: leading}, ShapeOf(dims...))
}

// Widen returns a new leaf like the leaf n, with more dimensions.
func (n *Node) Widen(dims ...*Dim) *Node {
	leaf := *n.Op.(*Leaf)
	return n.Graph.node(&leaf, n.Shape.With(dims...))
}

// Batched returns the leaf that is like the leaf n, over the batch. Each call gives the same one.
func (n *Node) Batched() *Node {
	if n.batched.Load() == nil {
		n.batched.CompareAndSwap(nil, n.Widen(Batch))
	}
	return n.batched.Load()
}

// IsPointwise reports whether each entry of n comes from the same entry of its arguments, by a kernel
// that may write over an argument of its own shape.
func (n *Node) IsPointwise() bool {
	switch n.Op.(type) {
	case binaryOp, unaryOp, selectOp, hold:
		return true
	}
	return false
}

// IsLeaf reports whether n is supplied when the graph is run.
func (n *Node) IsLeaf() bool {
	_, ok := n.Op.(*Leaf)
	return ok
}

// number is a scalar constant, by its bits so that NaN equals itself.
type number uint64

func (v number) Name() string { return fmt.Sprint(math.Float64frombits(uint64(v))) }

// table is a constant array.
type table struct{ values []float64 }

func (*table) Name() string { return "table" }

// Number returns a scalar constant.
func (g *Graph) Number(value float64) *Node {
	return g.node(number(math.Float64bits(value)), nil)
}

// Constant returns an array that is laid out over dims in the order given. It keeps values.
func (g *Graph) Constant(values []float64, dims ...*Dim) *Node {
	shape := ShapeOf(dims...)
	if len(values) != shape.Size() {
		panic(fmt.Sprintf("ir: %d values for %v", len(values), shape))
	}
	if len(dims) == 0 {
		return g.Number(values[0])
	}
	if !slices.Equal(shape, dims) {
		values = rearranged(values, dims, shape)
	}
	return g.node(&table{values}, shape)
}

// Tabulate returns the constant whose entry i along d is entry(i).
func (g *Graph) Tabulate(d *Dim, entry func(i int) float64) *Node {
	values := make([]float64, d.Len)
	for i := range values {
		values[i] = entry(i)
	}
	return g.Constant(values, d)
}

// Zeros returns 0 over dims.
func (g *Graph) Zeros(dims ...*Dim) *Node { return g.Number(0).Expand(dims...) }

// Ones returns 1 over dims.
func (g *Graph) Ones(dims ...*Dim) *Node { return g.Number(1).Expand(dims...) }

// Literal returns n's value if n is one known number, repeated over its dimensions.
func (n *Node) Literal() (float64, bool) {
	bits, ok := n.compact().Op.(number)
	return math.Float64frombits(uint64(bits)), ok
}

func (n *Node) is(value float64) bool {
	v, ok := n.Literal()
	return ok && v == value
}

// IsZero reports whether n is zero by construction.
func (n *Node) IsZero() bool { return n.is(0) }
