package fisher

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// paths draws a unit's X, with what it takes to find b = ∂E[φ(X)]/∂θ for any features φ.
//
// A continuous observation moves along its pathwise derivative. A discrete one stays, and adds φ times
// its score given the latents. If draws jump as θ moves, X is drawn again on either side of θ.
type paths struct {
	bank    *simulate.Bank
	program *lanes.Program
	// The program's rows are X, then the scores if there are any, and then the shifts of X: for each
	// entry of θ moved up by its entry of above, and then for each moved down by that of below.
	rows         int
	scored       bool
	sides        int // 0, 1 or 2
	above, below *ir.Node
	// cost is that of a draw. fresh is the part of it that the bank does not store.
	cost, fresh float64
	// reusable says that the draws are costly and stored, and may each meet new noise many times.
	reusable bool
}

type pathsKey struct{ bank *simulate.Bank }

func pathsOf(bank *simulate.Bank) (*paths, error) {
	u := bank.Unit
	return plan.Keep(u, pathsKey{bank}, func() (*paths, error) {
		p := &paths{bank: bank}
		x := present(u, bank.Forward.Sample)
		shapes, parts, err := p.motion(x)
		if err != nil {
			return nil, err
		}
		shapes, parts = append([]ir.Shape{{u.Entry}}, shapes...), append([]*ir.Node{x}, parts...)
		for _, shape := range shapes {
			p.rows += shape.Size()
		}
		rows := ir.Flatten(ir.NewDim("row", p.rows, ir.Inner), shapes, parts)
		wide := bank.Wide(rows)[0]
		p.cost, p.fresh = simulate.Cost(rows), simulate.Cost(wide)
		p.reusable = p.cost > costly && bank.Features != nil && !sharesNoise(wide, bank.Features.Nodes)
		p.program, err = lanes.Compile(wide)
		return p, err
	})
}

// costly is the cost of a draw past which it far outweighs its features.
const costly = 2e5

// sharesNoise reports whether a value over the batch reads noise that is behind the features.
func sharesNoise(wide *ir.Node, features []*ir.Node) bool {
	read := ir.Leaves(ir.Noise, wide)
	return slices.ContainsFunc(ir.Leaves(ir.Noise, features...), func(leaf *ir.Node) bool { return slices.Contains(read, leaf.Batched()) })
}

func present(u *plan.Unit, x *ir.Node) *ir.Node {
	return ir.Select(u.Present, x, x.Graph.Number(0)).Expand(u.Entry)
}

// motion returns the rows that follow X.
func (p *paths) motion(x *ir.Node) (shapes []ir.Shape, parts []*ir.Node, err error) {
	u, f, g := p.bank.Unit, p.bank.Forward, x.Graph
	byScore := func(o *ir.Observation) bool { return o.Law.Discrete && isRegular(u, o, f.Latents) }
	moves := func(o *ir.Observation) bool { return !byScore(o) }
	if slices.ContainsFunc(u.Observations, func(o *ir.Observation) bool { return moves(o) && drawJumps(u, f, o) }) {
		along := ir.NewDim("parameter", len(u.Model.Names), ir.Direction)
		p.sides, p.above, p.below = 2, g.Leaf(ir.Estimated, "step", along), g.Leaf(ir.Estimated, "step", along)
		shift := func(step *ir.Node) *ir.Node { return u.Model.Moved(step, along, x)[0].Sub(x) }
		return []ir.Shape{{along, u.Entry}, {along, u.Entry}}, []*ir.Node{shift(p.above), shift(p.below.Neg())}, nil
	}
	if p.scored = slices.ContainsFunc(u.Observations, byScore); p.scored {
		density, err := logDensity(u, byScore)
		if err != nil {
			return nil, nil, err
		}
		_, slopes, along := u.Model.Differentiate(ir.Hoist(ir.Separate(u.Lowered(f.Latents, density))...)...)
		shapes, parts = append(shapes, ir.Shape{along}), append(parts, atDraw(u, f, slopes[0]))
	}
	if slices.ContainsFunc(u.Observations, moves) {
		_, slopes, along := u.Model.Differentiate(x)
		moving := u.Join(func(o *ir.Observation) *ir.Node {
			if moves(o) {
				return g.Number(1)
			}
			return g.Number(0)
		})
		p.sides, p.above = 1, g.Leaf(ir.Estimated, "step", along)
		shapes, parts = append(shapes, ir.Shape{along, u.Entry}), append(parts, ir.Select(moving, slopes[0].Mul(p.above), g.Number(0)))
	}
	return shapes, parts, nil
}

func drawJumps(u *plan.Unit, f *plan.Forward, o *ir.Observation) bool {
	return jumps(u.Lowered(f.Latents, o.Law.Draw(o.Shape)))
}
