package lattice

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// With D the diagonal and r the residual, a solution has |D⁻¹r| ≤ tolerance·|x|.
	tolerance = 1e-12
	// It must also explain b: |D⁻¹r| + rounding·|x| ≤ unexplained·|D⁻¹b|. A singular matrix passes the
	// first test with a huge x, and fails this one.
	rounding, unexplained = 1e-16, 1e-3
	// overcorrection makes up for the energy that the steps between merged nodes add.
	overcorrection = 1.8
)

// Solver is the workspace for solving a system in a number of lanes.
type Solver struct {
	system     *System
	lanes      int
	stages     []stage
	transposed bool
	proven     bool // the factor is complete, and has passed the check in every lane

	chunk, sum             []float64
	residual, size, wanted []float64 // the squares of |D⁻¹r|, |x| and |D⁻¹b|, for each lane
	krylov                 *krylov
	second                 *secondOpinion
}

// stage is a level with the matrix in use, and room for a cycle.
type stage struct {
	*plan
	matrix     []vec.Operand
	entries    vec.Operand
	x, b, rest []float64
}

// NewSolver returns a workspace.
func (s *System) NewSolver(lanes int) *Solver {
	solver := &Solver{
		system: s, lanes: lanes, chunk: vec.Make(4 * chunkNodes * lanes), sum: vec.Make(lanes),
		residual: vec.Make(lanes), size: vec.Make(lanes), wanted: vec.Make(lanes),
	}
	for i, l := range s.levels {
		st, size := stage{plan: l.plan()}, l.Nodes()*lanes
		if i > 0 {
			st.x, st.b = vec.Make(size), vec.Make(size)
		}
		if st.coarsening != nil {
			st.rest = vec.Make(size)
		}
		solver.stages = append(solver.stages, st)
	}
	return solver
}

// Use sets the matrix for the solves that follow, with what [System.Factor] made of it.
func (s *Solver) Use(matrix []vec.Operand, factor vec.Operand, transposed bool) {
	s.transposed, s.proven = transposed, false
	for i, l := range s.system.levels {
		st := &s.stages[i]
		if st.entries = below(factor, l.factorAt); i == 0 {
			st.matrix = append(st.matrix[:0], matrix...)
		} else {
			st.matrix = l.matrix(st.matrix[:0], factor)
		}
		if transposed {
			Transpose(l.Pattern, st.matrix)
		}
	}
}

// Solve sets x to the solution for the right-hand side b, and to NaN in the lanes where it finds none.
// Once a complete factor has passed the check, further solves with it are not checked.
func (s *Solver) Solve(x []float64, b vec.Operand) {
	s.cycle(0, x, b)
	if s.proven {
		return
	}
	if s.check(x, b) {
		s.proven = len(s.stages) == 1 && !slices.Contains(s.size, 0)
		return
	}
	s.iterate(x, b)
	for lane := range s.lanes {
		if !s.solved(lane) {
			s.solveAgain(x, b, lane)
		}
	}
}

// cycle sets x to an approximate solution on one level: smooth, correct from the next level, smooth.
func (s *Solver) cycle(level int, x []float64, b vec.Operand) {
	st := &s.stages[level]
	vec.Copy(x, b, len(x)/s.lanes, s.lanes)
	st.substitute(x, st.entries, s.lanes, s.transposed)
	if st.coarsening == nil {
		return
	}
	next, rest := &s.stages[level+1], dense(st.rest, s.lanes)
	st.stencil.multiply(st.rest, x, &b, st.matrix, s.lanes)
	clear(next.b)
	st.coarsening.restrict.Add(next.b, rest, 1, s.lanes)
	s.cycle(level+1, next.x, dense(next.b, s.lanes))
	st.coarsening.prolong.Add(x, dense(next.x, s.lanes), overcorrection, s.lanes)
	st.stencil.multiply(st.rest, x, &b, st.matrix, s.lanes)
	st.substitute(st.rest, st.entries, s.lanes, s.transposed)
	vec.Binary(vec.Add, x, dense(x, 0), dense(st.rest, 0), 1, len(x))
}

// check measures x, b and the residual, and reports whether all lanes are solved.
func (s *Solver) check(x []float64, b vec.Operand) bool {
	clear(s.residual)
	clear(s.size)
	clear(s.wanted)
	finest := &s.stages[0]
	for i := range finest.stencil {
		c := &finest.stencil[i]
		given := below(b, c.first)
		c.multiply(s.chunk, x, finest.matrix, s.lanes)
		vec.Binary(vec.Sub, s.chunk, given, dense(s.chunk, s.lanes), c.count, s.lanes)
		s.addScaledSquares(s.residual, dense(s.chunk, s.lanes), c)
		s.addScaledSquares(s.wanted, given, c)
		s.addSquares(s.size, x[c.first*s.lanes:], c)
	}
	return s.all(s.solved)
}

func (s *Solver) addScaledSquares(total []float64, values vec.Operand, c *chunk) {
	vec.Binary(vec.Div, s.chunk, values, below(s.stages[0].matrix[0], c.first), c.count, s.lanes)
	s.addSquares(total, s.chunk, c)
}

func (s *Solver) addSquares(total, values []float64, c *chunk) {
	vec.SumProducts(s.sum, dense(values, s.lanes), dense(values, s.lanes), c.count, s.lanes)
	for lane, sum := range s.sum {
		total[lane] += sum
	}
}

func (s *Solver) solved(lane int) bool {
	r, x := math.Sqrt(s.residual[lane]), math.Sqrt(s.size[lane])
	return r <= tolerance*x && r+rounding*x <= unexplained*math.Sqrt(s.wanted[lane])
}

// settled reports whether iterating cannot improve a lane.
func (s *Solver) settled(lane int) bool { return s.solved(lane) || math.IsNaN(s.residual[lane]) }

func (s *Solver) all(holds func(lane int) bool) bool {
	for lane := range s.lanes {
		if !holds(lane) {
			return false
		}
	}
	return true
}

// secondOpinion is the workspace of the fallback, which takes one lane at a time.
type secondOpinion struct {
	*Solver
	matrix    []vec.Operand
	factor, x []float64
}

// solveAgain replaces one lane of x by the fallback's solution, or by NaN.
func (s *Solver) solveAgain(x []float64, b vec.Operand, lane int) {
	if s.system.fallback == nil || math.IsNaN(s.wanted[lane]) {
		for i := lane; i < len(x); i += s.lanes {
			x[i] = math.NaN()
		}
		return
	}
	general, nodes := s.system.fallback(), s.system.Nodes()
	if s.second == nil {
		s.second = &secondOpinion{Solver: general.NewSolver(1), factor: vec.Make(general.size), x: vec.Make(nodes)}
	}
	o := s.second
	o.matrix = append(o.matrix[:0], s.stages[0].matrix...)
	if s.system.Symmetric {
		o.matrix = append(o.matrix, o.matrix[1:]...)
	}
	for a, array := range o.matrix {
		o.matrix[a] = oneLane(array, lane)
	}
	general.Factor(o.factor, o.matrix, 1)
	o.Use(o.matrix, dense(o.factor, 1), false)
	o.Solve(o.x, oneLane(b, lane))
	for i, v := range o.x {
		x[i*s.lanes+lane] = v
	}
}
