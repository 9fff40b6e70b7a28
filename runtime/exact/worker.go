package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// worker holds a batch of points and the machines that run on it. It serves one goroutine.
type worker struct {
	*cohort
	machines [programKinds]*lanes.Machine

	// Point k is for the member owner[k]. points and slope are laid out as [entry of z][point].
	owner                []int
	points, slope        []float64
	value, weight, extra []float64

	climbers []*climber
	mixture  []component
	scratch  [5][]float64
}

func (c *cohort) borrow() *worker {
	if w, ok := c.idle.Get().(*worker); ok {
		return w
	}
	return &worker{cohort: c}
}

func (w *worker) release() { w.idle.Put(w) }

// sized returns the array with length n, and no particular contents.
func sized[T any](array *[]T, n int) []T {
	*array = slices.Grow((*array)[:0], n)[:n]
	return *array
}

// reserve makes room for n points.
func (w *worker) reserve(n int) {
	sized(&w.owner, n)
	sized(&w.points, n*w.dim)
	sized(&w.value, n)
	sized(&w.weight, n)
	sized(&w.extra, n)
}

// assign gives count points, from first on, to a member.
func (w *worker) assign(first, count, member int) {
	for k := range count {
		w.owner[first+k] = member
	}
}

// machine returns one that reads the worker's points, with θ bound.
func (w *worker) machine(kind int, theta []float64) (*lanes.Machine, error) {
	if w.machines[kind] == nil {
		p, err := w.programs[kind]()
		if err != nil {
			return nil, err
		}
		m := p.Borrow()
		for leaf, values := range p.table.Values {
			if leaf.Shape.Has(ir.Batch) {
				m.Feed(leaf, w.byOwner(values))
			} else {
				m.Bind(leaf, values)
			}
		}
		m.Feed(w.z, w.feedPoints)
		m.Feed(w.weightLeaf, func(dst []float64, first, _ int) { clear(dst[copy(dst, w.weight[first:]):]) })
		w.machines[kind] = m
	}
	w.Unit.Model.Bind(w.machines[kind], theta)
	return w.machines[kind], nil
}

// padded returns the number of lanes to run. A machine binds its kernels anew for each width of a last block,
// so the widths are kept few. The lanes past the last point repeat the block's first, and have no weight.
func (w *worker) padded(kind int) int {
	const widths, vector = 4, 8
	p, _ := w.programs[kind]()
	step := max(p.Width()/widths, min(p.Width(), vector))
	return (len(w.owner) + step - 1) / step * step
}

// used returns how many lanes of a block hold points.
func (w *worker) used(first, width int) int { return min(width, len(w.owner)-first) }

func (w *worker) feedPoints(dst []float64, first, width int) {
	n, used := len(w.owner), w.used(first, width)
	if used == width {
		vec.Copy(dst, rows(w.points[first:], n), w.dim, width)
		return
	}
	vec.Copy(dst, vec.Operand{Data: w.points[first:], Row: n}, w.dim, width)
	for entry := range w.dim {
		copy(dst[entry*width:], w.points[entry*n+first:][:used])
	}
}

// byOwner returns the source that gives each point its owner's values, which are laid out as [entry][member].
func (w *worker) byOwner(values []float64) lanes.Source {
	return func(dst []float64, first, width int) {
		owners, count := w.owner[first:][:w.used(first, width)], len(w.members)
		vec.Copy(dst, vec.Operand{Data: values[owners[0]:], Row: count}, len(dst)/width, width)
		others := slices.IndexFunc(owners, func(member int) bool { return member != owners[0] })
		for entry := 0; others >= 0 && entry*width < len(dst); entry++ {
			from, to := values[entry*count:][:count], dst[entry*width+others:][:len(owners)-others]
			for k, member := range owners[others:] {
				to[k] = from[member]
			}
		}
	}
}

// run evaluates the points. It sets value to log p − |z|²/2, or to −∞ where the model fails. For givesSlope it
// also sets slope to the gradient of log p.
func (w *worker) run(kind int, theta []float64) error {
	m, err := w.machine(kind, theta)
	if err != nil {
		return err
	}
	n := len(w.owner)
	vec.SumProducts(w.value, rows(w.points, n), rows(w.points, n), w.dim, n)
	return m.Run(w.padded(kind), func(first, width int) {
		for k, logP := range m.Output(0)[:w.used(first, width)] {
			if !(logP < math.Inf(1)) {
				logP = math.Inf(-1)
			}
			w.value[first+k] = logP - w.value[first+k]/2
		}
		if kind == givesSlope {
			w.keepSlope(m, first, width)
		}
	})
}

func (w *worker) keepSlope(m *lanes.Machine, first, width int) {
	n, block := len(w.owner), m.Output(1)
	slope := sized(&w.slope, n*w.dim)
	for entry := range w.dim {
		copy(slope[entry*n+first:], block[entry*width:][:w.used(first, width)])
	}
}

// weigh turns the values of the points from…to−1, which are logarithms, into weights that sum to 1. It returns
// the logarithm of their sum.
func (w *worker) weigh(from, to int) float64 {
	logs, weights := w.value[from:to], w.weight[from:to]
	top := floats.Max(logs)
	if !(top > math.Inf(-1)) {
		clear(weights)
		return math.Inf(-1)
	}
	for k, v := range logs {
		weights[k] = v - top
	}
	vec.Unary(vec.Exp, weights, weights)
	sum := floats.Sum(weights)
	floats.Scale(1/sum, weights)
	return top + math.Log(sum)
}

// addGradient adds Σ weight·∂log p/∂θ to grad, and sets slope to weight·∂log p/∂z.
func (w *worker) addGradient(theta, grad []float64) error {
	m, err := w.machine(givesGradient, theta)
	if err != nil {
		return err
	}
	// A point of no weight may be one where the model fails, so a sound one takes its place.
	n, sound := len(w.owner), floats.MaxIdx(w.weight)
	for k, weight := range w.weight {
		if weight == 0 {
			w.owner[k] = w.owner[sound]
			for entry := range w.dim {
				w.points[entry*n+k] = w.points[entry*n+sound]
			}
		}
	}
	err = m.Run(w.padded(givesGradient), func(first, width int) { w.keepSlope(m, first, width) })
	floats.Add(grad, m.Output(0))
	return err
}

// effective returns the effective number of draws that have these weights, which sum to 1 or 0.
func effective(weights []float64) float64 {
	if squares := floats.Dot(weights, weights); squares > 0 {
		return 1 / squares
	}
	return 0
}

// rows views an array whose rows lie stride apart, and column one that has a single value for each row.
func rows(data []float64, stride int) vec.Operand {
	return vec.Operand{Data: data, Row: stride, Col: 1}
}
func column(data []float64) vec.Operand { return vec.Operand{Data: data, Row: 1} }

// transposed views the transpose of an array whose rows lie stride apart.
func transposed(data []float64, stride int) vec.Operand {
	return vec.Operand{Data: data, Row: 1, Col: stride}
}
