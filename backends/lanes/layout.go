package lanes

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// layout assigns each node a buffer. A buffer is used again once its last reader has run.
type layout struct {
	buffers []buffer
	of      map[*ir.Node]int
	// fixed and perLane count the floats in the buffers without and with lanes.
	fixed, perLane int
}

type buffer struct {
	size  int // for each lane, if it has lanes
	lanes bool
}

func planLayout(p *Program) *layout {
	m := &layout{of: map[*ir.Node]int{}}
	lastReader, kept := map[*ir.Node]*ir.Node{}, map[*ir.Node]bool{}
	for _, n := range p.outputs {
		kept[n] = true
	}
	for _, nodes := range p.schedule {
		for _, n := range nodes {
			kept[n] = kept[n] || reduces(n) || n.IsLeaf() && !inBatch(n)
			for _, arg := range n.Args {
				lastReader[arg] = n
				kept[arg] = kept[arg] || p.stage[arg] != p.stage[n]
			}
		}
	}
	for _, nodes := range p.schedule {
		free := map[buffer][]int{}
		for _, n := range nodes {
			var dying []*ir.Node
			for _, arg := range n.Args {
				if !arg.IsConstant() && !kept[arg] && lastReader[arg] == n && !slices.Contains(dying, arg) {
					dying = append(dying, arg)
				}
			}
			overwritten := slices.IndexFunc(dying, func(arg *ir.Node) bool { return slices.Equal(arg.Shape, n.Shape) })
			if overwritten >= 0 && n.IsPointwise() {
				m.of[n] = m.of[dying[overwritten]]
				dying = slices.Delete(dying, overwritten, overwritten+1)
			} else {
				m.of[n] = m.allocate(n, free)
			}
			for _, arg := range dying {
				b := m.buffers[m.of[arg]]
				free[b] = append(free[b], m.of[arg])
			}
		}
	}
	return m
}

// allocate finds a buffer for n. Sums and bound leaves hold their values between runs of their stage,
// so they take one that nothing else has used.
func (m *layout) allocate(n *ir.Node, free map[buffer][]int) int {
	want := buffer{n.Shape.Size(), inBatch(n)}
	lasting := !want.lanes && (n.IsLeaf() || reduces(n))
	if last := len(free[want]) - 1; last >= 0 && !lasting {
		index := free[want][last]
		free[want] = free[want][:last]
		return index
	}
	if want.lanes {
		m.perLane += want.size
	} else {
		m.fixed += want.size
	}
	m.buffers = append(m.buffers, want)
	return len(m.buffers) - 1
}
