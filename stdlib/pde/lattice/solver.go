package lattice

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// With D the diagonal and r the residual, a solution has |D⁻¹r| ≤ tolerance·|x|.
	tolerance = 1e-11
	// Under high contrast a small residual can hide a large error, so the last correction that a cycle
	// proposed must also be at most steady·|x|.
	steady = 1e-6
	// It must also explain b: |D⁻¹r| + rounding·|x| ≤ unexplained·|D⁻¹b|. A singular matrix passes the
	// first test with a huge x, and fails this one.
	rounding, unexplained = 1e-16, 1e-3
)

// Solver is the workspace for solving a system in a number of lanes.
type Solver struct {
	system *System
	lanes  int
	stages []stage
	proven bool // the factor is exact, and has passed the check

	spare                  [2][]float64
	sum                    []float64
	residual, size, wanted []float64 // the squares of |D⁻¹r|, |x| and |D⁻¹b|, for each lane
	correction             []float64 // the square of the last one
	krylov                 *krylov
	second                 *secondOpinion
}

// stage is a level with the matrix in use, and room for a cycle.
type stage struct {
	*plan
	lanes       int
	matrix      []vec.Operand
	entries     vec.Operand // of the factor
	transposed  bool        // the matrix is the transpose of the one that was factored
	x, b        []float64
	line, whole []float64 // room for one line, and on the last level for the grid
}

// NewSolver returns a workspace.
func (s *System) NewSolver(lanes int) *Solver {
	solver := &Solver{system: s, lanes: lanes}
	for _, scalars := range []*[]float64{&solver.sum, &solver.residual, &solver.size, &solver.wanted, &solver.correction} {
		*scalars = vec.Make(lanes)
	}
	for i, l := range s.levels {
		st := stage{plan: l.plan(), lanes: lanes}
		if st.line = vec.Make(st.lines[0].count * lanes); i > 0 {
			st.x, st.b = vec.Make(l.Nodes()*lanes), vec.Make(l.Nodes()*lanes)
		}
		solver.stages = append(solver.stages, st)
	}
	if len(s.levels) > 1 {
		solver.spare = [2][]float64{vec.Make(s.Nodes() * lanes), vec.Make(s.Nodes() * lanes)}
	}
	return solver
}

// Use sets the matrix for the solves that follow, with what [System.Factor] made of it.
func (s *Solver) Use(matrix []vec.Operand, factor vec.Operand, transposed bool) {
	s.proven = false
	for i, l := range s.system.levels {
		st := &s.stages[i]
		if st.entries, st.transposed = below(factor, l.factorAt), transposed; i == 0 {
			st.matrix = append(st.matrix[:0], matrix...)
		} else {
			st.matrix = l.matrix(st.matrix[:0], factor)
		}
		if transposed {
			Transpose(l.Pattern, st.matrix)
		}
	}
}

// Solve sets x to the solution for the right-hand side b, and to NaN in the lanes where it finds none. There may
// be several sides, end to end.
// Once an exact factor has passed the check, further solves with it are not checked.
func (s *Solver) Solve(x []float64, b vec.Operand) {
	// Even a smoother is exact at the isolated nodes, so no residual of theirs reaches a coarser grid.
	finest := &s.stages[0]
	finest.solve(x, b, finest)
	for at, size := 0, s.system.Nodes()*s.lanes; at < len(x) && !s.proven; at += size {
		s.complete(x[at:][:size], below(b, at/s.lanes))
	}
}

// complete checks a first solution, and improves it if it must.
func (s *Solver) complete(x []float64, b vec.Operand) {
	finest := &s.stages[0]
	clear(s.correction)
	// Cholesky's method is backward stable wherever it gets through, so its residual need not be formed.
	_, factored := finest.inverse.(*factorization)
	if factored && s.system.Symmetric && s.measure(x, b, false) || s.check(x, b) {
		tested := !slices.Contains(s.size, 0) || finest.entries.Col == 0 && slices.Max(s.size) > 0
		s.proven = len(s.stages) == 1 && tested
		return
	}
	s.iterate(x, b)
	for lane := range s.lanes {
		if !s.solved(lane) {
			s.solveAgain(x, b, lane)
		}
	}
}

// cycle sets x to an approximate solution on one level: that of the next level, smoothed.
func (s *Solver) cycle(level int, x, b []float64) {
	st := &s.stages[level]
	if st.coarsening == nil {
		st.solve(x, vec.Dense(b, s.lanes), st)
		return
	}
	next, rest := &s.stages[level+1], s.spare[0][:len(x)]
	st.coarsening.down(next.b, b, s.spare, s.lanes)
	s.cycle(level+1, next.x, next.b)
	st.coarsening.up(x, next.x, s.spare, s.lanes)
	st.residual(rest, x, vec.Dense(b, s.lanes))
	st.solve(rest, vec.Dense(rest, s.lanes), st)
	vec.Binary(vec.Add, x, vec.Dense(x, 0), vec.Dense(rest, 0), 1, len(x))
}

// residual sets dst to b − A·x.
func (w *stage) residual(dst, x []float64, b vec.Operand) {
	for i := range w.lines {
		w.lines[i].residual(w.lines[i].of(dst, w.lanes), x, b, w.matrix, w.lanes)
	}
}

// check measures x, b and the residual, and reports whether all lanes are solved.
func (s *Solver) check(x []float64, b vec.Operand) bool { return s.measure(x, b, true) }

func (s *Solver) measure(x []float64, b vec.Operand, withResidual bool) bool {
	clear(s.residual)
	clear(s.size)
	clear(s.wanted)
	finest := &s.stages[0]
	for i := range finest.lines {
		l := &finest.lines[i]
		if withResidual {
			l.residual(finest.line, x, b, finest.matrix, s.lanes)
			s.addScaledSquares(s.residual, vec.Dense(finest.line, s.lanes), l)
		}
		s.addScaledSquares(s.wanted, below(b, l.first), l)
		s.addProducts(s.size, l.of(x, s.lanes), l.of(x, s.lanes))
	}
	return s.all(s.solved)
}

// addScaledSquares adds the squares of a line's values, each divided by its diagonal entry.
func (s *Solver) addScaledSquares(total []float64, values vec.Operand, l *line) {
	finest := &s.stages[0]
	vec.Binary(vec.Div, finest.line, values, below(finest.matrix[0], l.first), l.count, s.lanes)
	s.addProducts(total, finest.line, finest.line)
}

// addProducts adds the dot product of a and b in each lane.
func (s *Solver) addProducts(total, a, b []float64) {
	if s.lanes == 1 {
		vec.Dots(s.sum, 1, a, 0, b, 0, 1, 1, len(a))
	} else {
		vec.SumProducts(s.sum, vec.Dense(a, s.lanes), vec.Dense(b, s.lanes), len(a)/s.lanes, s.lanes)
	}
	for lane, sum := range s.sum {
		total[lane] += sum
	}
}

func (s *Solver) solved(lane int) bool {
	r, x := math.Sqrt(s.residual[lane]), math.Sqrt(s.size[lane])
	return r <= tolerance*x && math.Sqrt(s.correction[lane]) <= steady*x && r+rounding*x <= unexplained*math.Sqrt(s.wanted[lane])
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
	o.Use(o.matrix, vec.Dense(o.factor, 1), false)
	o.Solve(o.x, oneLane(b, lane))
	for i, v := range o.x {
		x[i*s.lanes+lane] = v
	}
}
