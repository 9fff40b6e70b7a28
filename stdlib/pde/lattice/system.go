package lattice

import (
	"sync"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// A grid is factored whole up to the first cross-section, and otherwise coarsened to the second.
	directSection, coarsestSection = 260, 130
	// The complete factorisation that stands behind multigrid takes some hundred megabytes at these
	// limits on the cross-section, and on its product with the number of nodes.
	fallbackSection, fallbackVolume = 700, 140_000_000
)

// System is the plan for solving with the matrices of one pattern. It is safe for concurrent use.
type System struct {
	*Pattern
	levels   []*level
	size     int
	fallback func() *System // nil if there is none
}

// level is one grid of the hierarchy. The last is factored completely, and the others incompletely.
type level struct {
	*Pattern
	matrixAt, factorAt int // in the result of Factor, which lacks the finest matrix
	plan               func() *plan
}

// plan is the part of a level that is put off until something is solved.
type plan struct {
	*factorization
	stencil    stencil
	coarsening *coarsening // nil on the last level
}

// NewSystem analyses the pattern, which must not change afterwards.
func NewSystem(p *Pattern) *System {
	section := p.crossSection()
	s := newSystem(p, section <= directSection)
	if (len(s.levels) > 1 || p.Symmetric) && section <= fallbackSection && section*p.Nodes() <= fallbackVolume {
		s.fallback = sync.OnceValue(func() *System {
			general := *p
			general.Symmetric = false
			return newSystem(&general, true)
		})
	}
	return s
}

func newSystem(p *Pattern, direct bool) *System {
	s := &System{Pattern: p}
	for !direct && p.crossSection() > coarsestSection {
		coarse := p.coarser()
		s.addLevel(incompleteFill(p), coarse)
		p = coarse
	}
	s.addLevel(completeFill(p), nil)
	return s
}

func (s *System) addLevel(f *fill, coarse *Pattern) {
	p := f.pattern
	l := &level{Pattern: p, matrixAt: s.size}
	if len(s.levels) > 0 {
		s.size += p.Arrays() * p.Nodes()
	}
	l.factorAt = s.size
	s.size += f.factorSize()
	l.plan = sync.OnceValue(func() *plan {
		made := &plan{factorization: f.compile(), stencil: newStencil(p)}
		if coarse != nil {
			made.coarsening = newCoarsening(p, coarse)
		}
		return made
	})
	s.levels = append(s.levels, l)
}

// FactorSize returns the number of entries that [System.Factor] writes for each lane.
func (s *System) FactorSize() int { return s.size }

// SolveCost returns the rough number of arithmetic operations in one solve.
func (s *System) SolveCost() float64 {
	if len(s.levels) > 1 {
		return 200 * float64(s.size)
	}
	return 4 * float64(s.size)
}

// Factor prepares the solves with a matrix. It writes dst as [entry][lane].
func (s *System) Factor(dst []float64, matrix []vec.Operand, lanes int) {
	var arrays [maxArrays]vec.Operand
	for i, l := range s.levels {
		plan := l.plan()
		plan.factor(dst[l.factorAt*lanes:], matrix, lanes)
		if plan.coarsening == nil {
			return
		}
		next := s.levels[i+1]
		sums := dst[next.matrixAt*lanes : next.factorAt*lanes]
		clear(sums)
		for a := range matrix {
			plan.coarsening.sums[a].Add(sums, matrix[a], 1, lanes)
		}
		matrix = next.matrix(arrays[:0], dense(dst, lanes))
	}
}

// maxArrays is the size of the fullest stencil.
const maxArrays = 27

// matrix appends the arrays of a coarse level's matrix to dst.
func (l *level) matrix(dst []vec.Operand, factor vec.Operand) []vec.Operand {
	for a := range l.Arrays() {
		dst = append(dst, below(factor, l.matrixAt+a*l.Nodes()))
	}
	return dst
}
