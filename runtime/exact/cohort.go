package exact

import (
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// The programs of a cohort. Each runs over a batch of points.
const (
	givesValue    = iota // log p
	givesSlope           // log p, and its gradient in z
	givesGradient        // the gradients of Σ weight·log p in θ and in z
	givesReports         // the unit's reports, end to end
	programKinds
)

// cohort is the units that share a graph.
type cohort struct {
	*design.Cohort
	*integrand
	// members counts from 0. A member's place in arrays over all the units is offset further on.
	members []int
	offset  int
	// rank is the number of directions in which a unit's posterior may differ from its prior.
	rank     int
	programs [programKinds]func() (program, error)
	cold     func() *frame
	idle     sync.Pool
}

// program is compiled for a cohort, and its table has a member for each unit.
type program struct {
	*lanes.Repeated
	table *lanes.Table
}

type programKey struct {
	output *ir.Node
	kind   int
}

func newCohort(units *design.Cohort, f *integrand, offset int) *cohort {
	// Each observed value informs one direction, and a few more take up the curvature of the forward map.
	const spareRank = 4
	c := &cohort{Cohort: units, integrand: f, offset: offset, rank: units.Unit.Entry.Len + spareRank}
	if 2*c.rank >= c.dim || c.normal {
		c.rank = c.dim
	}
	for member := range c.Units {
		c.members = append(c.members, member)
	}
	c.cold = sync.OnceValue(c.coldFrame)
	data := sync.OnceValues(func() (ir.Substitution, *lanes.Table) { return c.Data(c.Inputs) })
	for kind := range c.programs {
		c.programs[kind] = sync.OnceValues(func() (p program, err error) {
			wide, table := data()
			output := f.density
			if kind == givesReports {
				if output, err = reportsOf(c.Unit, f); err != nil {
					return p, err
				}
			}
			output = wide.Of(f.fromZ.Of(output)).Expand(ir.Batch)
			p.Repeated, err = plan.Keep(c.Unit, programKey{output, kind}, func() (*lanes.Repeated, error) {
				return lanes.CompileRepeated(c.outputs(kind, output)...)
			})
			if err == nil {
				p.table, err = p.Prepare(table)
			}
			return p, err
		})
	}
	return c
}

func (c *cohort) outputs(kind int, n *ir.Node) []*ir.Node {
	switch kind {
	case givesSlope:
		value, slope := ir.Gradient(n, c.z)
		if c.dim > maxQuadrature {
			return []*ir.Node{value, slope[0]}
		}
		// Forward mode follows only the normals, where a solver would follow each of its arguments.
		entry := c.z.Shape[0]
		values, slopes := ir.Forward(ir.Substitution{c.z: n.Graph.Identity(ir.NewDim("normal", entry.Len, ir.Direction), entry)}, n)
		if ir.StagedCost(values[0], slopes[0]) < ir.StagedCost(value, slope[0]) {
			return []*ir.Node{values[0], slopes[0]}
		}
		return []*ir.Node{value, slope[0]}
	case givesGradient:
		leaves := c.Unit.Model.Leaves()
		_, parts := ir.Reverse(n, c.weightLeaf, append(leaves, c.z)...)
		entry := ir.NewDim("parameter", len(c.Unit.Model.Names), ir.Inner)
		return []*ir.Node{ir.Flatten(entry, ir.ShapesOf(leaves), parts[:len(leaves)]), parts[len(leaves)]}
	}
	return []*ir.Node{n}
}

// pointCost is the rough number of operations for one point, with its placing and weighing.
func (c *cohort) pointCost() float64 {
	const handling = 100
	return handling + ir.Work(ir.Random, c.density) + 4*float64(c.dim*c.rank)
}

// blocks cuts members into runs whose searches for modes fit the cache together.
func (c *cohort) blocks(members []int) [][]int {
	const entries, worthAThread = 1 << 15, 1e4
	most := 64
	if c.pointCost() > worthAThread {
		most = 16
	}
	return slices.Collect(slices.Chunk(members, min(max(entries/(1+c.dim*(c.rank+1)), 1), most)))
}
