package ir

import (
	"math"
	"math/rand/v2"
	"slices"
)

// A probe is worth this many operations, and this many stored entries.
const probeEffort, probeEntries = 1e8, 1 << 22

// probe finds the rough size of values that do not move, from one fixed draw of their noise and its
// mirror image. A pass consults it where the accuracy of a rewrite depends on magnitudes.
type probe struct {
	draws           [2]Values
	seen            map[*Node]bool
	random          *rand.Rand
	effort, entries float64
}

func newProbe() *probe {
	return &probe{draws: [2]Values{{}, {}}, seen: map[*Node]bool{}, random: rand.New(rand.NewPCG(1, 1))}
}

// extent returns the least and the greatest entry of n. They are NaN if n is too costly to look at,
// or comes from an op that may be another program.
func (p *probe) extent(n *Node) (least, greatest float64) {
	fresh := sortedWhere([]*Node{n}, func(n *Node) bool { return !p.seen[n] })
	effort, entries := p.effort, p.entries
	for _, n := range fresh {
		effort, entries = effort+n.Cost(), entries+n.Shape.volume()
	}
	if effort > probeEffort || entries > probeEntries || slices.ContainsFunc(fresh, isOpaque) {
		return math.NaN(), math.NaN()
	}
	p.effort, p.entries = effort, entries
	for _, n := range fresh {
		if p.seen[n] = true; n.IsLeaf() && n.DependsOn(Noise) {
			for range n.Shape.Size() {
				z := p.random.NormFloat64()
				p.draws[0][n], p.draws[1][n] = append(p.draws[0][n], z), append(p.draws[1][n], -z)
			}
		}
	}
	least, greatest = math.Inf(1), math.Inf(-1)
	for _, draw := range p.draws {
		values, err := draw.Evaluate(n, 1)
		if err != nil {
			return math.NaN(), math.NaN()
		}
		least, greatest = min(least, slices.Min(values)), max(greatest, slices.Max(values))
	}
	return least, greatest
}

func isOpaque(n *Node) bool {
	switch n.Op.(type) {
	case Linear, *Pointwise:
		return false
	case Primitive:
		return !n.IsConstant()
	}
	return false
}
