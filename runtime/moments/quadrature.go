package moments

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

const (
	maxQuadratureDims = 4
	maxNodes          = 4096
	// checkedCases is how many cases the rule is tested on.
	checkedCases = 32
)

// orders lists the numbers of nodes that are tried along each normal.
var orders = []int{5, 8, 12, 18, 27, 40, 60}

var errSlowQuadrature = errors.New("quadrature does not converge")

// quadrature is a tensor Gauss–Hermite rule, refined until a finer one changes nothing. Each normal has
// a dimension of its own, so a node that depends on one of them is computed once for each of its nodes.
type quadrature struct {
	errorless
	cohort  *design.Cohort
	forward *plan.Forward
	noise   []*ir.Node
	levels  rule
}

// rule holds a position in orders for each normal.
type rule [maxQuadratureDims]int

func normalsIn(leaves []*ir.Node) int {
	count := 0
	for _, leaf := range leaves {
		count += leaf.Shape.Size()
	}
	return count
}

func suitsQuadrature(f *plan.Forward) bool {
	return normalsIn(ir.Leaves(ir.Noise, f.Signal, f.NoiseVariance)) <= maxQuadratureDims &&
		!ir.HasJump([]ir.Role{ir.Random}, f.Signal, f.NoiseVariance)
}

func newQuadrature(c *design.Cohort, f *plan.Forward) *quadrature {
	return &quadrature{cohort: c, forward: f, noise: ir.Leaves(ir.Noise, f.Signal, f.NoiseVariance)}
}

func (q *quadrature) nodes(levels rule) int {
	count := 1
	for _, level := range levels[:normalsIn(q.noise)] {
		count *= orders[level]
	}
	return count
}

func (q *quadrature) Method() (string, string) {
	return Quadrature, fmt.Sprintf("Gauss–Hermite quadrature on %d nodes", q.nodes(q.levels))
}

func (q *quadrature) Graph() *Graph { return q.graphOf(q.levels) }

func (q *quadrature) graphOf(levels rule) *Graph {
	u := q.cohort.Unit
	graph, _ := plan.Keep(u, levels, func() (*Graph, error) {
		g, at, weight := u.Model.Graph, ir.Substitution{}, u.Model.Graph.Number(1)
		var dims ir.Shape
		for _, leaf := range q.noise {
			entries := make([]*ir.Node, leaf.Shape.Size())
			for i := range entries {
				nodes, weights := random.GaussHermite(orders[levels[len(dims)]])
				d := ir.NewDim("node", len(nodes), ir.Sample)
				entries[i], weight, dims = g.Constant(nodes, d), weight.Mul(g.Constant(weights, d)), append(dims, d)
			}
			flat := ir.NewDim("normal", len(entries), ir.Inner)
			at[leaf] = ir.Stack(flat, entries...).Split(flat, leaf.Shape)
		}
		factor := ir.NewDim("node", dims.Size(), ir.Sample)
		return integrator(func(x *ir.Node, ix closedform.Index) (closedform.Moments, bool) {
			if !x.DependsOn(ir.Random) {
				return closedform.Of(x, ix)
			}
			x = at.Of(x)
			mean := ir.Contract(x, weight, dims...)
			loadings := x.Sub(mean).Mul(weight.Sqrt()).Merge(dims, factor)
			return closedform.Moments{Mean: mean, Cov: ix.Outer(loadings, loadings, factor), Loadings: loadings, Factor: factor}, true
		}).integrate(u.Index, q.forward.Signal, q.forward.NoiseVariance), nil
	})
	return graph
}

// evaluate returns the means and covariances of some cases, as [entry][case].
func (q *quadrature) evaluate(levels rule, theta []float64) (mean, cov []float64, err error) {
	c, graph := q.cohort, q.graphOf(levels)
	cases := make([]int, min(c.Cases, checkedCases))
	for i := range cases {
		cases[i] = i * c.Cases / len(cases)
	}
	wide, table := c.Over(c.Inputs, cases)
	counted, zero := c.Unit.Counted, c.Unit.Model.Graph.Number(0)
	outputs := ir.Substitute(wide, ir.Select(counted, graph.Mean, zero), ir.Select(c.Unit.Outer(counted, counted), graph.Total(c.Unit.Index), zero))
	program, err := lanes.Compile(outputs[0].Expand(ir.Batch), outputs[1].Expand(ir.Batch))
	if err != nil {
		return nil, nil, err
	}
	m := program.Borrow()
	m.Load(table)
	c.Unit.Model.Bind(m, theta)
	values, err := m.Collect(0, len(cases))
	return values[0], values[1], err
}

// Focus raises the order along each normal in turn, until the change is below the error that all the
// units could share without moving the estimate.
func (q *quadrature) Focus(ctx context.Context, theta []float64) error {
	tolerance := min(2e-4, 0.01/math.Sqrt(float64(q.cohort.Set.Units())))
	p := q.cohort.Unit.Entry.Len
	mean, cov, err := q.evaluate(q.levels, theta)
	for k := 0; k < normalsIn(q.noise) && err == nil; err = errors.Join(err, ctx.Err()) {
		finer := q.levels
		if finer[k]++; finer[k] == len(orders) || q.nodes(q.levels) > maxNodes || !ir.Finite(slices.Concat(mean, cov)...) {
			return errSlowQuadrature
		}
		var finerMean, finerCov []float64
		if finerMean, finerCov, err = q.evaluate(finer, theta); err != nil {
			break
		}
		cases, agree := len(mean)/p, true
		for at := range cov {
			i, j, c := at/cases/p, at/cases%p, at%cases
			si, sj := math.Sqrt(finerCov[(i*p+i)*cases+c]), math.Sqrt(finerCov[(j*p+j)*cases+c])
			agree = agree && math.Abs(cov[at]-finerCov[at]) <= tolerance*si*sj && math.Abs(mean[i*cases+c]-finerMean[i*cases+c]) <= tolerance*si
		}
		if agree {
			k++
		} else {
			q.levels, mean, cov = finer, finerMean, finerCov
		}
	}
	return err
}
