// Package simulate draws from a model: streams of standard normals for its noise, banks of draws that
// serve every parameter value, and synthetic data sets.
package simulate

import (
	"slices"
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
	dims  int
	tilt  *Tilt // nil if the draws follow their own law
	// Scrambling is costly, so the points are made when they are first read, and the forks are kept.
	sobol func() *random.Sobol
	forks sync.Map
}

type sobolEntry struct{ entry, dim int }

// NewStream returns a stream for the leaves. If quasi is set, their leading entries take the
// coordinates of scrambled Sobol points, in turn.
func NewStream(key uint64, leaves []*ir.Node, quasi bool) *Stream {
	s := &Stream{leaves: leaves, quasi: make([][]sobolEntry, len(leaves))}
	for rank := 0; quasi && rank < sobolDims; rank++ {
		for i, leaf := range leaves {
			leading := leaf.Op.(*ir.Leaf).Leading
			switch {
			case s.dims == sobolDims || rank >= leaf.Shape.Size() || leading != nil && rank >= len(leading):
				continue
			case leading != nil:
				s.quasi[i] = append(s.quasi[i], sobolEntry{leading[rank], s.dims})
			default:
				s.quasi[i] = append(s.quasi[i], sobolEntry{rank, s.dims})
			}
			s.dims++
		}
	}
	return s.with(key, nil)
}

// with returns a stream for the same leaves.
func (s *Stream) with(key uint64, tilt *Tilt) *Stream {
	sobol := sync.OnceValue(func() *random.Sobol { return random.NewSobol(key, s.dims) })
	return &Stream{key: key, leaves: s.leaves, quasi: s.quasi, dims: s.dims, tilt: tilt, sobol: sobol}
}

// Fork returns an independent stream for the same leaves.
func (s *Stream) Fork(index int) *Stream {
	fork, known := s.forks.Load(index)
	if !known {
		fork, _ = s.forks.LoadOrStore(index, s.with(random.Key(s.key, "fork", uint64(index)), s.tilt))
	}
	return fork.(*Stream)
}

// Dims returns the number of entries that take Sobol points.
func (s *Stream) Dims() int { return s.dims }

// Wide returns the substitution that puts the leaves over the batch.
func (s *Stream) Wide() ir.Substitution {
	wide := ir.Substitution{}
	for _, leaf := range s.leaves {
		wide[leaf] = leaf.Batched()
	}
	return wide
}

// Reader makes the draws of a stream, a block at a time. It serves one goroutine.
type Reader struct {
	*Stream
	// The block at hand begins at first.
	first                     int
	leading, weights, scratch []float64
}

// Leading returns the Sobol coordinates of some draws, as [coordinate][draw], and their weights. The next call
// overwrites them.
func (r *Reader) Leading(first, width int) (coordinates, weights []float64) {
	if first == r.first && width == len(r.weights) {
		return r.leading, r.weights
	}
	if width != len(r.weights) {
		r.leading, r.weights = vec.Make(r.dims*width), slices.Repeat([]float64{1}, width)
	}
	r.first = first
	for dim := range r.dims {
		r.sobol().Normals(r.leading[dim*width:][:width], dim, uint64(first))
	}
	if r.tilt != nil {
		r.scratch = slices.Grow(r.scratch[:0], 2*len(r.leading))
		r.tilt.apply(r.leading, r.weights, r.scratch[:2*len(r.leading)])
	}
	return r.leading, r.weights
}

// Weights is a source for the draws' importance weights.
func (r *Reader) Weights(dst []float64, first, width int) {
	if r.tilt == nil {
		vec.Copy(dst, vec.Operand{Data: []float64{1}}, 1, width)
		return
	}
	_, weights := r.Leading(first, width)
	copy(dst, weights)
}

func (r *Reader) source(leaf int) lanes.Source {
	key, size, quasi := random.Key(r.key, "leaf", uint64(leaf)), r.leaves[leaf].Shape.Size(), r.quasi[leaf]
	return func(dst []float64, first, width int) {
		if len(quasi) < size {
			vec.Normals(dst, key, uint64(first), size, width)
		}
		for _, q := range quasi {
			if row := dst[q.entry*width:][:width]; r.tilt == nil {
				r.sobol().Normals(row, q.dim, uint64(first))
			} else {
				leading, _ := r.Leading(first, width)
				copy(row, leading[q.dim*width:])
			}
		}
	}
}

// Feed makes member k of the machine's batch draw k of the stream.
func (s *Stream) Feed(m *lanes.Machine) *Reader {
	r := &Reader{Stream: s}
	for i, leaf := range s.leaves {
		m.Feed(leaf.Batched(), r.source(i))
	}
	return r
}

// At returns one draw.
func (s *Stream) At(draw int) ir.Values {
	r, values := &Reader{Stream: s}, ir.Values{}
	for i, leaf := range s.leaves {
		values[leaf] = make([]float64, leaf.Shape.Size())
		r.source(i)(values[leaf], draw, 1)
	}
	return values
}
