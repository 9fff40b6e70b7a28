package lattice

import (
	"sync"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// A grid is factored whole up to this cross-section, and this product of it with the number of
	// nodes. Memory sets the limits: with several solves, a factor beats multigrid well past them.
	directSection, directVolume = 270, 20_000_000
	// A larger one is coarsened to this cross-section, and until the coarsest grid's share of the
	// nodes makes its factor cheap.
	coarsestSection, coarsestShare = 300, 1.0 / 12
	// The complete factorisation that stands behind multigrid takes some hundred megabytes at these
	// limits.
	fallbackSection, fallbackVolume = 700, 140_000_000
)

// System is the plan for solving with the matrices of one pattern. It is safe for concurrent use.
type System struct {
	*Pattern
	levels   []*level
	size     int
	fallback func() *System // nil if there is none
}

// level is one grid of the hierarchy. The last has an exact inverse, and the others a smoother.
type level struct {
	*Pattern
	matrixAt, factorAt int // in the result of Factor, which lacks the finest matrix
	plan               func() *plan
}

// plan is the part of a level that is put off until something is solved.
type plan struct {
	inverse
	lines      stencil
	coarsening *coarsening // nil on the last level
}

// inverse is a way to solve with a matrix, exactly or nearly.
type inverse interface {
	factor(dst []float64, matrix []vec.Operand, lanes int)
	// solve sets x, which may be b itself, by the matrix and the factor of the stage. It may hold several
	// sides, end to end.
	solve(x []float64, b vec.Operand, w *stage)
}

// NewSystem analyses the pattern, which must have a link along each axis, and must not change afterwards.
func NewSystem(p *Pattern) *System {
	return newSystem(p, p.crossSection() <= directSection && p.crossSection()*p.Nodes() <= directVolume)
}

func newSystem(p *Pattern, direct bool) *System {
	s, section := &System{Pattern: p}, p.crossSection()
	switch {
	case section == 1 && !p.Periodic[p.lineAxis()]:
		s.addSweep(p, nil)
	case direct:
		if s.addDissection(p); !p.Symmetric {
			return s
		}
	default:
		last := p
		for last.crossSection() > coarsestSection || float64(last.Nodes()) > coarsestShare*float64(p.Nodes()) {
			coarse := last.coarser()
			s.addSweep(last, coarse)
			last = coarse
		}
		s.addDissection(last)
	}
	if section <= fallbackSection && section*p.Nodes() <= fallbackVolume {
		s.fallback = sync.OnceValue(func() *System {
			general := *p
			general.Symmetric = false
			fallback := &System{Pattern: &general}
			fallback.addDissection(&general)
			return fallback
		})
	}
	return s
}

func (s *System) addSweep(p, coarse *Pattern) {
	s.addLevel(p, sweepSize(p), func(made *plan) {
		if made.inverse = newSweep(p, made.lines); coarse != nil {
			made.coarsening = newCoarsening(p, coarse)
		}
	})
}

func (s *System) addDissection(p *Pattern) {
	f := newFill(p)
	s.addLevel(p, f.factorSize(), func(made *plan) { made.inverse = f.compile() })
}

func (s *System) addLevel(p *Pattern, factorSize int, complete func(*plan)) {
	l := &level{Pattern: p, matrixAt: s.size}
	if len(s.levels) > 0 {
		s.size += p.Arrays() * p.Nodes()
	}
	l.factorAt = s.size
	s.size += factorSize
	l.plan = sync.OnceValue(func() *plan {
		made := &plan{lines: newStencil(p)}
		complete(made)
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
	return 4*float64(s.size) + 4*float64(s.Arrays()*s.Nodes())
}

// Factor prepares the solves with a matrix. It writes dst as [entry][lane].
func (s *System) Factor(dst []float64, matrix []vec.Operand, lanes int) {
	for i, l := range s.levels {
		plan := l.plan()
		if plan.factor(dst[l.factorAt*lanes:], matrix, lanes); plan.coarsening != nil {
			next := s.levels[i+1]
			plan.coarsening.matrix(dst[next.matrixAt*lanes:next.factorAt*lanes], dst[next.factorAt*lanes:], matrix, lanes)
			matrix = next.matrix(nil, vec.Dense(dst, lanes))
		}
	}
}

// Multiply sets dst to matrix·x. The matrix may have entries at isolated nodes.
func (s *System) Multiply(dst, x []float64, matrix []vec.Operand, lanes int) {
	lines := s.levels[0].plan().lines
	for i := range lines {
		lines[i].multiply(lines[i].of(dst, lanes), x, matrix, lanes)
	}
}

// matrix appends the arrays of a coarse level's matrix to dst.
func (l *level) matrix(dst []vec.Operand, factor vec.Operand) []vec.Operand {
	for a := range l.Arrays() {
		dst = append(dst, below(factor, l.matrixAt+a*l.Nodes()))
	}
	return dst
}
