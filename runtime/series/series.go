// Package series gives the likelihood of a long Gaussian series in time that is linear in its length.
//
// It applies where each observed value reads a few entries of Markov chains and of independent normals: x = μ + A·z + ε,
// with sparse A, a sparse precision Q for z, and a diagonal covariance D for ε. Eliminating z from the sparse matrix
//
//	Q   Aᵀ  0
//	A  −D   r        r = x − μ
//	0   rᵀ  0
//
// leaves −Σ in the middle, and eliminating that leaves rᵀ·Σ⁻¹·r. Taken in the order of time, this is a Kalman filter.
// A running sum joins z, and its recurrence joins A.
package series

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// shortest is the fewest entries of a series. Latents with fewer may be read from anywhere along it.
const shortest = 32

// Series is the log density of a unit's X.
type Series struct {
	Density *ir.Node
	// layout is the node that holds the matrix's layout, which starts with so many rows.
	layout *ir.Node
	rows   int
}

type key struct{}

// Of returns nil if the unit is not such a series.
func Of(u *plan.Unit) *Series {
	f, err := u.Forward()
	if err != nil || !f.Gaussian || u.Entry.Len < shortest {
		return nil
	}
	s, _ := plan.Keep(u, key{}, func() (*Series, error) { return build(u, f.Noisy), nil }) // what fails here is left to dense matrices
	return s
}

// Cost returns the rough number of operations for the whole cohort, going by its first unit. It is high if values that
// read the same entries lie far apart.
func (s *Series) Cost(c *design.Cohort) (float64, error) {
	layout, err := c.Member(0).Evaluate(s.layout, 1)
	if err != nil {
		return 0, err
	}
	return float64(len(c.Units)) * (ir.Work(ir.Parameter, s.Density) + productCost*products(layout[:s.rows])), nil
}

// matrix collects the entries on and below the diagonal, which add up where they share a place.
type matrix struct {
	shapes                []ir.Shape
	rows, columns, values []*ir.Node
}

func (m *matrix) add(shape ir.Shape, row, column, value *ir.Node) {
	m.shapes, m.values = append(m.shapes, shape), append(m.values, value)
	m.rows, m.columns = append(m.rows, row), append(m.columns, column)
}

// eliminate returns the nodes of the [layout] and of the [elimination].
func (m *matrix) eliminate(all *unknowns) (arranged, total *ir.Node) {
	count := 0
	for _, shape := range m.shapes {
		count += shape.Size()
	}
	op := &layout{all, ir.NewDim("nonzero", count, ir.Inner), ir.NewDim("slot", all.size()+count, ir.Inner)}
	arranged = ir.Apply(op, ir.Flatten(op.entry, m.shapes, m.rows), ir.Flatten(op.entry, m.shapes, m.columns))
	return arranged, ir.Apply(elimination{layout: op}, arranged, ir.Flatten(op.entry, m.shapes, m.values))
}

func build(u *plan.Unit, noisy bool) *Series {
	g, chains := u.Model.Graph, map[*ir.Node]*ir.Chain{}
	latents := u.DrawLatents(func(l *ir.Variable) *ir.Node {
		if l.Law.Stepwise != nil {
			return l.Law.Stepwise(l.Value.Shape)
		} else if l.Law.Chain == nil {
			return nil
		}
		z := g.Noise(l.Value.Shape...)
		chains[z] = l.Law.Chain
		return z.Mul(l.Law.Chain.Scale)
	})
	lowered := func(n *ir.Node) *ir.Node { return u.Lowered(latents, n) }
	signal := lowered(u.Join(func(o *ir.Observation) *ir.Node { return o.Law.Mean }))
	variance := lowered(u.Join(func(o *ir.Observation) *ir.Node { return o.Law.Variance }))
	leaves, sums := ir.Leaves(ir.Noise, signal), runningSums(signal)
	if !isStable(sums, chains) {
		return nil
	}
	all := &unknowns{observed: u.Entry.Len, noisy: noisy}
	positions, sources := all.number(slices.Concat(leaves, sums)), map[*ir.Node]ir.Tap{}
	for _, z := range leaves {
		sources[z] = ir.Tap{Position: positions[z], Weight: g.Number(1)}
	}
	var m matrix
	for _, sum := range sums {
		steps := ir.Taps(sum.Args[0], sources)
		if steps == nil {
			return nil
		}
		sources[sum] = m.tie(all, sum, positions[sum], steps)
	}
	taps := ir.Taps(signal, sources)
	// Without noise, a value might be a function of the short latents alone, which come last.
	if taps == nil || all.long == 0 || !noisy && all.long < len(all.order) {
		return nil
	}
	logDetQ, zero, centre := g.Number(0), g.Number(0), ir.Substitution{}
	for _, z := range leaves {
		centre[z] = zero
		if chains[z] == nil {
			m.add(z.Shape, positions[z], positions[z], g.Number(1))
			continue
		}
		decay, precision := lowered(chains[z].Decay), lowered(chains[z].Variance).Reciprocal()
		before := delayed(positions[z], chains[z].Along)
		m.add(z.Shape, positions[z], positions[z], precision)
		m.add(z.Shape, positions[z], before, decay.Mul(precision).Neg())
		m.add(z.Shape, before, before, decay.Square().Mul(precision))
		logDetQ = logDetQ.Add(precision.Log().Sum(z.Shape...))
	}
	// An absent entry gets mean 0 and variance 1, and is independent of the rest.
	entries, own := ir.Shape{u.Entry}, g.Tabulate(u.Entry, func(i int) float64 { return float64(len(all.order) + 1 + i) })
	for _, tap := range taps {
		m.add(entries, own, ir.Select(u.Present, tap.Position, zero), ir.Select(u.Present, tap.Weight, zero))
	}
	m.add(entries, own, own, ir.Select(u.Present, variance, g.Number(1)).Neg())
	m.add(entries, g.Number(float64(all.size())), own, ir.Select(u.Present, u.X.Sub(centre.Of(signal)), zero))

	arranged, total := m.eliminate(all)
	if arranged.DependsOn(ir.Parameter) || total.DependsOn(ir.Random) {
		return nil
	}
	constant := u.Present.Sum(u.Entry).Times(math.Log(2 * math.Pi))
	return &Series{total.Sub(logDetQ).Add(constant).Times(-0.5), arranged, all.size()}
}

// delayed returns the entry before each one along d, and 0 for the first.
func delayed(n *ir.Node, d *ir.Dim) *ir.Node {
	cells := ir.NewDim("cell", d.Len-1, ir.Inner)
	return ir.Concat(d, ir.Shape{nil, cells}, []*ir.Node{n.Graph.Number(0), n.Slice(d, 0, cells)})
}
