package lattice

import (
	"math"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/backends/vec"
)

var axisLinks = []Point{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}}

// problem is a matrix with a chosen solution, in each of several lanes.
type problem struct {
	*Pattern
	lanes  int
	arrays [][]float64
	want   []float64
}

// newProblem takes the weights that the two ends of each edge give each other, and adds sink to the diagonal.
func newProblem(p *Pattern, lanes int, sink float64, weights func(e edge) (out, back float64)) *problem {
	pr := &problem{Pattern: p, lanes: lanes, want: make([]float64, p.Nodes()*lanes)}
	for range p.Arrays() {
		pr.arrays = append(pr.arrays, make([]float64, len(pr.want)))
	}
	for i := range pr.want {
		at := p.place(i / lanes)
		pr.arrays[0][i], pr.want[i] = sink, math.Sin(float64(i%lanes)+0.02*float64(at.dot(Point{1, 2, 3})))+0.1*math.Sin(float64(i))
	}
	for e := range p.edges() {
		for lane := range lanes {
			out, back := weights(e)
			if p.Symmetric {
				back = out
			}
			pr.arrays[1+e.link][e.from*lanes+lane], pr.arrays[p.returning(e.link)][e.from*lanes+lane] = -out, -back
			pr.arrays[0][e.from*lanes+lane] += out
			pr.arrays[0][e.to*lanes+lane] += back
		}
	}
	return pr
}

// load multiplies the chosen solution by the matrix, one entry at a time.
func (pr *problem) load(transposed bool) []float64 {
	b := make([]float64, len(pr.want))
	for i, x := range pr.want {
		b[i] = pr.arrays[0][i] * x
	}
	for e := range pr.edges() {
		for lane := range pr.lanes {
			from, to := e.from*pr.lanes+lane, e.to*pr.lanes+lane
			out, back := pr.arrays[1+e.link][from], pr.arrays[pr.returning(e.link)][from]
			if transposed {
				out, back = back, out
			}
			b[from] += out * pr.want[to]
			b[to] += back * pr.want[from]
		}
	}
	return b
}

// misses returns the largest error in each lane.
func (pr *problem) misses(s *System, transposed bool) []float64 {
	var matrix []vec.Operand
	for _, array := range pr.arrays {
		matrix = append(matrix, vec.Dense(array, pr.lanes))
	}
	factor, x, solver := make([]float64, s.FactorSize()*pr.lanes), make([]float64, len(pr.want)), s.NewSolver(pr.lanes)
	s.Factor(factor, matrix, pr.lanes)
	solver.Use(matrix, vec.Dense(factor, pr.lanes), transposed)
	solver.Solve(x, vec.Dense(pr.load(transposed), pr.lanes))
	misses := make([]float64, pr.lanes)
	for i := range x {
		misses[i%pr.lanes] = max(misses[i%pr.lanes], math.Abs(x[i]-pr.want[i]))
	}
	return misses
}

func TestAnySmallPatternIsSolved(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		axes := rapid.IntRange(1, 3).Draw(t, "axes")
		p := &Pattern{Sizes: Point{1, 1, 1}, Links: axisLinks[:axes:axes], Symmetric: rapid.Bool().Draw(t, "symmetric")}
		for a := range axes {
			p.Sizes[a], p.Periodic[a] = rapid.IntRange(2, 24/axes).Draw(t, "size"), rapid.Bool().Draw(t, "periodic")
		}
		if axes > 1 && rapid.Bool().Draw(t, "diagonals") {
			p.Links = append(p.Links, Point{1, 1, 0}, Point{1, -1, 0})
		}
		random := rand.New(rand.NewPCG(rapid.Uint64().Draw(t, "seed"), 0))
		for range p.Nodes() {
			p.Isolated = append(p.Isolated, random.IntN(8) == 0)
		}
		pr := newProblem(p, rapid.IntRange(1, 13).Draw(t, "lanes"), 0.01, func(edge) (float64, float64) { return random.Float64(), random.Float64() })
		s := NewSystem(p)
		s.fallback = nil
		for lane, miss := range pr.misses(s, rapid.Bool().Draw(t, "transposed")) {
			if !(miss < 1e-11) {
				t.Fatalf("lane %d is out by %g", lane, miss)
			}
		}
	})
}

func TestMultigridNeedsNoFallback(t *testing.T) {
	plane := Pattern{Sizes: Point{139, 150, 1}, Links: axisLinks[:2], Symmetric: true}
	torus := Pattern{Sizes: Point{131, 133, 1}, Links: []Point{{1, 0, 0}, {0, 1, 0}, {1, 1, 0}, {1, -1, 0}}, Periodic: [MaxAxes]bool{true, true}}
	box := Pattern{Sizes: Point{30, 33, 35}, Links: axisLinks, Periodic: [MaxAxes]bool{false, false, true}}
	slab := Pattern{Sizes: Point{90, 3, 101}, Links: axisLinks, Symmetric: true}
	wave := func(p *Pattern, e edge) float64 {
		at := p.place(e.from)
		return math.Sin(9*float64(at[0])/float64(p.Sizes[0])) * math.Cos(11*float64(at[1])/float64(p.Sizes[1])+0.2*float64(at[2]))
	}
	for name, weights := range map[string]func(*Pattern, edge) (float64, float64){
		"contrast":   func(p *Pattern, e edge) (float64, float64) { return math.Exp(7 * wave(p, e)), math.Exp(7 * wave(p, e)) },
		"inclusions": func(p *Pattern, e edge) (float64, float64) { k := 1 + 1e4*math.Round(max(0, wave(p, e))); return k, k },
		"anisotropy": func(_ *Pattern, e edge) (float64, float64) { k := math.Pow(0.01, float64(e.link)); return k, k },
		"drift": func(p *Pattern, e edge) (float64, float64) {
			return 1 + max(0, 30*wave(p, e)), 1 + max(0, -30*wave(p, e))
		},
	} {
		for i, p := range []*Pattern{&plane, &torus, &box, &slab} {
			pr := newProblem(p, 1+i%2, 1e-3, func(e edge) (float64, float64) { return weights(p, e) })
			s := newSystem(p, false)
			s.fallback = nil
			if miss := pr.misses(s, i == 1)[0]; !(miss < 1e-4) {
				t.Errorf("%s on %v: the error is %g, with %d levels", name, p.Sizes, miss, len(s.levels))
			}
		}
	}
}

func TestLanesFailAlone(t *testing.T) {
	for _, sizes := range []Point{{40, 1, 1}, {20, 17, 1}, {17, 17, 17}} {
		p := &Pattern{Sizes: sizes, Symmetric: true}
		p.Links = axisLinks[:p.lineAxis()+1]
		pr := newProblem(p, 5, 0.1, func(edge) (float64, float64) { return 1, 1 })
		const indefinite, notANumber, infinite = 1, 2, 3
		for node := range p.Nodes() {
			pr.arrays[0][node*pr.lanes+indefinite] -= 0.737
		}
		pr.arrays[0][7*pr.lanes+notANumber], pr.want[7*pr.lanes+infinite] = math.NaN(), math.Inf(1)
		for lane, miss := range pr.misses(NewSystem(p), false) {
			if fails := lane == notANumber || lane == infinite; fails != math.IsNaN(miss) || miss > 1e-8 {
				t.Errorf("%v: lane %d is out by %g", sizes, lane, miss)
			}
		}
	}
}
