package surrogate

import (
	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// scorer computes the surrogate's score on the draws of a bank. Its set-up finds all that it needs of one group's
// moments, which can cost far more than a draw.
type scorer struct {
	setUp, program *lanes.Program
	// given holds the program's leaves for the outputs of the set-up, and size counts their entries.
	given     []*ir.Node
	size      int
	setUpCost float64
}

// The outputs of a scorer's program, for draws with the unit's Weight.
const (
	ofProducts   = iota // Σ weight·s·sᵀ
	ofFarSquares        // the diagonal of that, over the draws of next to no weight
	ofEachDraw          // s
)

type scorerKey struct {
	graph  *moments.Graph
	stored *closedform.Features
}

func scorerOf(graph *moments.Graph, bank *simulate.Bank) (*scorer, error) {
	u, key := bank.Unit, scorerKey{graph: graph}
	if bank.Stores() {
		key.stored = bank.Features
	}
	sl, err := slopesOf(u, graph)
	if err != nil {
		return nil, err
	}
	return plan.Keep(u, key, func() (s *scorer, err error) {
		g := u.Model.Graph
		x := g.Leaf(ir.Latent, "draw", u.Entry)
		score, with := sl.score(x), ir.Substitution{x: bank.Wide(bank.Forward.Sample)[0]}
		known := ir.Frontier(ir.Supplied, func(n *ir.Node) bool { return !n.DependsOn(ir.Random) }, score)
		s = &scorer{setUpCost: ir.Work(ir.Supplied&^ir.Parameter, known...)}
		for _, n := range known {
			with[n] = g.Leaf(ir.Estimated, "known", n.Shape...)
			s.given, s.size = append(s.given, with[n]), s.size+n.Shape.Size()
		}
		if s.setUp, err = lanes.Compile(known...); err != nil {
			return nil, err
		}
		score = with.Of(score).Expand(ir.Batch)
		weighted, far := score.Mul(u.Weight), u.Weight.Less(g.Number(simulate.FarWeight))
		s.program, err = lanes.Compile(sl.outer(weighted, score, ir.Batch), ir.Contract(weighted.Mul(score), far, ir.Batch), score)
		return s, err
	})
}

// prepare returns the values of the given leaves.
func (s *scorer) prepare(leaves ir.Values) ([][]float64, error) {
	m := s.setUp.Borrow()
	defer m.Release()
	m.BindAll(leaves)
	err := m.Run(0, nil)
	return m.Outputs(), err
}
