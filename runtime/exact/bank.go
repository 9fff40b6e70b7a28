package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// kernels pairs draws of a bank with a panel of units. The batch is the draws.
type kernels struct {
	*simulate.Bank
	across *ir.Dim
	// wide gives the unit's leaves that differ among the panel a value for each of its units.
	wide  ir.Substitution
	shift *ir.Node
	// logs gives log p − shift for each pair. sums gives the sum of p/exp(shift) for each unit, and slopes that
	// with its gradient.
	logs         *lanes.Program
	sums, slopes *lanes.Program
	// pairCost is the work for one pair, in operations.
	pairCost float64
}

func newKernels(c *cohort, key uint64) (k *kernels, err error) {
	const narrowest, widest = 64, 1024
	bank, err := simulate.NewBank(c.Unit, key, true)
	if err != nil {
		return nil, err
	}
	failure := ir.Try(func() {
		u, forward := c.Unit, bank.Wide(bank.Forward.Signal)[0]
		// A panel is wide enough to repay what is computed once for each draw.
		width := min(max(simulate.CeilPower(ir.Work(ir.Random, forward)), narrowest), widest, len(c.members))
		k = &kernels{Bank: bank, across: ir.NewDim("unit", width, ir.Sample)}
		k.shift = u.Model.Graph.Leaf(ir.Observed, "shift", k.across)
		k.wide = ir.Substitution{u.X: u.X.Widen(k.across), u.Present: u.Present.Widen(k.across)}
		if wide, _ := c.Over(c.Inputs, nil); c.Cases > 1 {
			for leaf := range wide {
				k.wide[leaf] = leaf.Widen(k.across)
			}
		}
		err = k.compile(k.logDensity(c))
	})
	if failure != nil {
		return nil, failure
	}
	return k, err
}

// logDensity returns log p − shift, over the panel and the draws.
func (k *kernels) logDensity(c *cohort) *ir.Node {
	u := c.Unit
	if c.Cases > 1 || c.classes != nil || slices.ContainsFunc(u.Observations, func(o *ir.Observation) bool { return !o.Law.Normal }) {
		arguments := ir.Frontier(ir.Random, func(n *ir.Node) bool { return !n.DependsOn(ir.Observed) }, c.density)
		separated := ir.Pairs(arguments, ir.Hoist(ir.Separate(arguments...)...)).Of(c.density)
		return k.wide.Of(k.Wide(separated)[0]).Sub(k.shift)
	}
	// A normal log density is a sum of products, of something of the unit and something of the draw. Centring
	// keeps the terms small.
	g, present := u.Model.Graph, k.wide[u.Present]
	masked := func(mask, n *ir.Node) *ir.Node { return ir.Select(mask, n, g.Number(0)) }
	centre := masked(present, k.wide[u.X]).Sum(k.across).Div(present.Sum(k.across).Max(g.Number(1)))
	x := masked(present, k.wide[u.X].Sub(centre))
	signal, variance := k.Forward.Signal.Sub(centre), k.Forward.NoiseVariance
	pull, precision := signal.Div(variance), variance.Reciprocal()
	rest := signal.Mul(pull).Add(variance.Times(2 * math.Pi).Log()).Times(-0.5)
	term, shapes := ir.NewDim("term", 3*u.Entry.Len+1, ir.Inner), []ir.Shape{{u.Entry}, {u.Entry}, {u.Entry}, nil}
	ofUnit := ir.Flatten(term, shapes, []*ir.Node{x, x.Square().Times(-0.5), present, k.shift})
	ofDraw := ir.Flatten(term, shapes, []*ir.Node{masked(u.Counted, pull), masked(u.Counted, precision), masked(u.Counted, rest), g.Number(-1)})
	return ir.Contract(ofUnit, k.Wide(ofDraw)[0], term)
}

func (k *kernels) compile(logs *ir.Node) (err error) {
	for _, n := range ir.Behind(ir.Random, logs) {
		if n.Shape.Has(k.across) {
			k.pairCost += n.Cost() / float64(k.across.Len)
		}
	}
	logs = logs.Expand(ir.Batch)
	values, slopes, along := k.Unit.Model.Differentiate(logs)
	density := values[0].Exp()
	if k.logs, err = lanes.Compile(logs); err != nil {
		return err
	}
	if k.sums, err = lanes.Compile(logs.Exp().Sum(ir.Batch)); err != nil {
		return err
	}
	k.slopes, err = lanes.Compile(density.Sum(ir.Batch), density.Scale(slopes[0]).Sum(ir.Batch).Expand(along, k.across))
	return err
}

// panel is some units that are paired with the bank together.
type panel struct {
	*kernels
	members []int
	values  ir.Values
}

// panels cuts members into panels. The last one is padded with copies of a member.
func (k *kernels) panels(c *cohort, members []int) (panels []*panel) {
	byUnit, table := c.Data(c.Inputs)
	for members := range slices.Chunk(members, k.across.Len) {
		p := &panel{k, members, ir.Values{k.shift: make([]float64, k.across.Len)}}
		padded := append(slices.Clone(members), slices.Repeat(members[:1], k.across.Len-len(members))...)
		for leaf, values := range c.Member(members[0]) {
			switch wide := k.wide[leaf]; {
			case wide == nil:
				p.values[leaf] = values
			case table.Values[byUnit[leaf]] == nil:
				p.values[wide] = design.Gather(values, 1, make([]int, len(padded)))
			default:
				p.values[wide] = design.Gather(table.Values[byUnit[leaf]], len(c.members), padded)
			}
		}
		panels = append(panels, p)
	}
	return panels
}

func (p *panel) borrow(program *lanes.Program, theta []float64) *lanes.Machine {
	m := program.Borrow()
	m.BindAll(p.values)
	p.Unit.Model.Bind(m, theta)
	return m
}

// effective returns each member's effective number of draws at θ, and its log-likelihood.
func (p *panel) effective(theta []float64, draws int) (counts, logs []float64, err error) {
	m, n := p.borrow(p.logs, theta), len(p.members)
	defer m.Release()
	tops, sums, squares := slices.Repeat([]float64{-math.MaxFloat32}, n), make([]float64, n), make([]float64, n)
	var weights []float64
	for r := 0; r < simulate.Replicates && err == nil; r++ {
		err = p.Run(m, simulate.Span{Replicate: r, To: simulate.Share(draws, r)}, func(_, width int) {
			for i := range n {
				weights = append(weights[:0], m.Output(0)[i*width:][:width]...)
				if top := floats.Max(weights); top > tops[i] {
					fall := math.Exp(tops[i] - top)
					tops[i], sums[i], squares[i] = top, sums[i]*fall, squares[i]*fall*fall
				}
				floats.AddConst(-tops[i], weights)
				vec.Unary(vec.Exp, weights, weights)
				sums[i], squares[i] = sums[i]+floats.Sum(weights), squares[i]+floats.Dot(weights, weights)
			}
		})
	}
	counts, logs = make([]float64, n), make([]float64, n)
	for i, sum := range sums {
		if sum > 0 {
			counts[i], logs[i] = sum*sum/squares[i], p.values[p.shift][i]+tops[i]+math.Log(sum/float64(draws))
		}
	}
	return counts, logs, err
}

// sum returns, for each replicate, the sums over its draws as [1 + parameter][unit].
func (p *panel) sum(theta []float64, draws int, gradient bool) (*simulate.Sums, error) {
	program := p.sums
	if gradient {
		program = p.slopes
	}
	m, sums := p.borrow(program, theta), &simulate.Sums{}
	defer m.Release()
	for r := range sums {
		if err := p.Run(m, simulate.Span{Replicate: r, To: simulate.Share(draws, r)}, nil); err != nil {
			return nil, err
		}
		sums[r] = slices.Concat(m.Outputs()...)
	}
	return sums, nil
}

// logLikelihood returns that of the members from their sums over so many draws, and adds its gradient to grad.
func (p *panel) logLikelihood(sums []float64, draws int, grad []float64) (total float64) {
	for i := range p.members {
		total += p.values[p.shift][i] + math.Log(sums[i]/float64(draws))
		for j := range grad {
			grad[j] += sums[(j+1)*p.across.Len+i] / sums[i]
		}
	}
	return total
}
