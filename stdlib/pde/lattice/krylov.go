package lattice

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
)

// The iteration restarts from the true residual after each round. A complete factor needs only a
// few steps, to mend the rounding errors of an indefinite matrix.
const (
	rounds                    = 4
	cycleSteps, refiningSteps = 40, 1
)

// krylov holds the vectors of BiCGStab (van der Vorst, "Bi-CGSTAB: a fast and smoothly converging
// variant of Bi-CG"), and its scalars for each lane.
type krylov struct {
	r, shadow, p, v, z, t                  []float64
	rho, alpha, omega, factor, over, under []float64
}

func newKrylov(size, lanes int) *krylov {
	k := new(krylov)
	for _, vector := range []*[]float64{&k.r, &k.shadow, &k.p, &k.v, &k.z, &k.t} {
		*vector = vec.Make(size)
	}
	for _, scalars := range []*[]float64{&k.rho, &k.alpha, &k.omega, &k.factor, &k.over, &k.under} {
		*scalars = vec.Make(lanes)
	}
	return k
}

// iterate improves x, which has just been checked, and leaves it checked.
func (s *Solver) iterate(x []float64, b vec.Operand) {
	steps := cycleSteps
	if len(s.stages) == 1 {
		steps = refiningSteps
	}
	for round := 0; round < rounds && !s.all(s.settled); round++ {
		if s.krylov == nil {
			s.krylov = newKrylov(len(x), s.lanes)
		}
		k, finest := s.krylov, &s.stages[0]
		finest.residual(k.r, x, b)
		copy(k.shadow, k.r)
		copy(k.p, k.r)
		s.dots(k.rho, k.shadow, k.r)
		for range steps {
			if s.step(x); s.all(s.settled) {
				break
			}
			s.turn()
		}
		s.check(x, b)
	}
}

// step moves along p, and then along the residual that is left.
func (s *Solver) step(x []float64) {
	k := s.krylov
	s.precondition(k.v, k.p)
	s.dots(k.under, k.shadow, k.v)
	s.divide(k.alpha, k.rho, k.under)
	if s.advance(x, k.alpha, k.v); s.all(s.settled) {
		return
	}
	s.precondition(k.t, k.r)
	s.dots(k.over, k.t, k.r)
	s.dots(k.under, k.t, k.t)
	s.divide(k.omega, k.over, k.under)
	s.advance(x, k.omega, k.t)
}

// precondition sets z to a cycle's solution for b, and image to A·z.
func (s *Solver) precondition(image, b []float64) {
	s.cycle(0, s.krylov.z, b)
	s.system.Multiply(image, s.krylov.z, s.stages[0].matrix, s.lanes)
}

// advance adds length·z to x, takes length·image from the residual, and measures all three.
func (s *Solver) advance(x, length, image []float64) {
	k := s.krylov
	for lane, v := range length {
		k.factor[lane] = -v
	}
	clear(s.residual)
	clear(s.size)
	clear(s.correction)
	for i := range s.stages[0].lines {
		l := &s.stages[0].lines[i]
		moved, r, z := l.of(x, s.lanes), l.of(k.r, s.lanes), l.of(k.z, s.lanes)
		s.combine(moved, moved, length, z)
		s.addProducts(s.correction, z, z)
		s.combine(r, r, k.factor, l.of(image, s.lanes))
		s.addProducts(s.size, moved, moved)
		s.addScaledSquares(s.residual, vec.Dense(r, s.lanes), l)
	}
}

// turn sets the next direction, r + β·(p − ω·v).
func (s *Solver) turn() {
	k := s.krylov
	s.combine(k.p, k.p, k.factor, k.v) // advance left −ω in factor
	s.dots(k.over, k.shadow, k.r)
	for lane, rho := range k.over {
		k.over[lane], k.under[lane], k.rho[lane] = rho*k.alpha[lane], k.rho[lane]*k.omega[lane], rho
	}
	s.divide(k.factor, k.over, k.under)
	s.combine(k.p, k.r, k.factor, k.p)
}

// combine sets dst to a + factor·b, with one factor for each lane.
func (s *Solver) combine(dst, a, factor, b []float64) {
	vec.MulAdd(dst, vec.Dense(factor, 0), vec.Dense(b, s.lanes), vec.Dense(a, s.lanes), len(dst)/s.lanes, s.lanes)
}

func (s *Solver) dots(dst, a, b []float64) {
	clear(dst)
	s.addProducts(dst, a, b)
}

// divide gives 0 in the lanes that are settled or have broken down, so that they stand still.
func (s *Solver) divide(dst, over, under []float64) {
	for lane := range dst {
		if dst[lane] = over[lane] / under[lane]; s.settled(lane) || math.IsNaN(dst[lane]) || math.IsInf(dst[lane], 0) {
			dst[lane] = 0
		}
	}
}
