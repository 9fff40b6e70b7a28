// Package simulate draws from a model: streams of standard normals for its noise, banks of draws that
// serve every parameter value, and synthetic data sets.
package simulate

import (
	"sync"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// sobolDims is how many noise entries get Sobol points. Later ones gain too little to repay their cost.
const sobolDims = 48

// Stream gives values to Noise leaves. A draw is a function of the key and of its number alone.
type Stream struct {
	key    uint64
	leaves []*ir.Node
	// quasi lists the entries of each leaf that take Sobol points.
	quasi [][]sobolEntry
}

type sobolEntry struct{ entry, dim int }

// NewStream returns a stream for the leaves. If quasi is set, their leading entries take the
// coordinates of scrambled Sobol points, in turn.
func NewStream(key uint64, leaves []*ir.Node, quasi bool) *Stream {
	s := &Stream{key: key, leaves: leaves, quasi: make([][]sobolEntry, len(leaves))}
	dim := 0
	for rank := 0; quasi && rank < sobolDims; rank++ {
		for i, leaf := range leaves {
			leading := leaf.Op.(*ir.Leaf).Leading
			switch {
			case dim == sobolDims || rank >= leaf.Shape.Size() || leading != nil && rank >= len(leading):
				continue
			case leading != nil:
				s.quasi[i] = append(s.quasi[i], sobolEntry{leading[rank], dim})
			default:
				s.quasi[i] = append(s.quasi[i], sobolEntry{rank, dim})
			}
			dim++
		}
	}
	return s
}

// Fork returns an independent stream for the same leaves.
func (s *Stream) Fork(index int) *Stream {
	return &Stream{random.Key(s.key, "fork", uint64(index)), s.leaves, s.quasi}
}

// Wide returns the substitution that puts the leaves over the batch.
func (s *Stream) Wide() ir.Substitution {
	wide := ir.Substitution{}
	for _, leaf := range s.leaves {
		wide[leaf] = leaf.Batched()
	}
	return wide
}

func (s *Stream) sources() []lanes.Source {
	dims := 0
	for _, entries := range s.quasi {
		dims += len(entries)
	}
	// Scrambling is costly, and a machine that reads stored draws never calls these sources.
	sobol := sync.OnceValue(func() *random.Sobol { return random.NewSobol(s.key, dims) })
	sources := make([]lanes.Source, len(s.leaves))
	for i, leaf := range s.leaves {
		key, size, quasi := random.Key(s.key, "leaf", uint64(i)), leaf.Shape.Size(), s.quasi[i]
		sources[i] = func(dst []float64, first, width int) {
			if len(quasi) < size {
				vec.Normals(dst, key, uint64(first), size, width)
			}
			for _, q := range quasi {
				sobol().Normals(dst[q.entry*width:][:width], q.dim, uint64(first))
			}
		}
	}
	return sources
}

// Feed makes member k of the machine's batch draw k of the stream.
func (s *Stream) Feed(m *lanes.Machine) {
	for i, source := range s.sources() {
		m.Feed(s.leaves[i].Batched(), source)
	}
}

// At returns one draw.
func (s *Stream) At(draw int) ir.Values {
	values := ir.Values{}
	for i, source := range s.sources() {
		values[s.leaves[i]] = make([]float64, s.leaves[i].Shape.Size())
		source(values[s.leaves[i]], draw, 1)
	}
	return values
}
