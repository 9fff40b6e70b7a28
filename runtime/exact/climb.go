package exact

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	maxIterations = 200
	// probeStep is the distance, in standard deviations, over which gradients are differenced.
	probeStep = 0.05
	// longestStep bounds a move in z.
	longestStep = 2
	// A search ends with a step that is shorter than its tolerance, in standard deviations.
	rough, precise = 0.4, 0.02
)

// climber is Newton's method on its way to one mode of one unit. The curvature comes from differences of the
// gradient along a basis. If the basis is not complete, subspace iteration turns it towards the directions
// that the data inform most.
type climber struct {
	frame
	member int
	height float64 // log p − |z|²/2 at the centre; −∞ until a point has been accepted

	step    []float64 // from the centre to the point on trial
	length  float64   // of the step, in standard deviations
	reach   float64   // the bound on the step's length in z
	turned  []float64 // the basis for that point
	spacing []float64 // of the differences along it
	aligned bool      // the basis has been turned at that point
	hollow  bool      // the centre is no maximum, whatever the gradient
	done    bool
}

// logMass is Laplace's approximation to the mode's part of the likelihood.
func (c *climber) logMass() float64 { return c.height - c.logPeak }

// launch adds a climber that starts at the frame's centre.
func (w *worker) launch(member int, from *frame) *climber {
	n := len(w.climbers)
	if n == cap(w.climbers) || w.climbers[:n+1][n] == nil {
		w.climbers = append(w.climbers, &climber{})
	}
	w.climbers = w.climbers[:n+1]
	c := w.climbers[n]
	c.set(from)
	c.member, c.height, c.reach, c.aligned, c.done = member, math.Inf(-1), longestStep, false, false
	c.turned = append(c.turned[:0], from.basis...)
	clear(sized(&c.step, w.dim))
	for j := range sized(&c.spacing, c.rank) {
		row := from.lower[j*c.rank:][:c.rank]
		c.spacing[j] = probeStep / math.Sqrt(dot(row, row))
	}
	return c
}

// coldFrame returns where a search starts when nothing is known: at 0, and narrow, so that the first
// differences are local.
func (c *cohort) coldFrame() *frame {
	const precision = 100
	d, r := c.dim, c.rank
	f, matrix := &frame{centre: make([]float64, d), rank: r, basis: make([]float64, r*d)}, make([]float64, r*r)
	for j := range r {
		f.basis[j*d+j], matrix[j*r+j] = 1, precision
	}
	if r < d {
		vec.Normals(f.basis, 0, 0, r, d)
		orthonormalise(f.basis, d)
	}
	f.setPrecision(matrix)
	return f
}

// climb advances all the climbers together until they have arrived or failed.
func (w *worker) climb(theta []float64, tolerance float64) error {
	each := w.rank + 1
	for range maxIterations {
		active := 0
		for _, c := range w.climbers {
			if !c.done {
				active++
			}
		}
		if active == 0 {
			break
		}
		w.reserve(active * each)
		first := 0
		for _, c := range w.climbers {
			if !c.done {
				w.probe(c, first)
				first += each
			}
		}
		if err := w.run(givesSlope, theta); err != nil {
			return err
		}
		first = 0
		for _, c := range w.climbers {
			if !c.done {
				w.advance(c, first, tolerance)
				first += each
			}
		}
	}
	return nil
}

// probe lays out the point on trial, and its neighbour along each direction.
func (w *worker) probe(c *climber, first int) {
	w.assign(first, c.rank+1, c.member)
	for e, centre := range c.centre {
		row := w.points[e*len(w.owner)+first:][:c.rank+1]
		row[0] = centre + c.step[e]
		for j, h := range c.spacing {
			row[j+1] = row[0] + h*c.turned[j*w.dim+e]
		}
	}
}

// advance accepts the point on trial and plans the next step, or shortens the step that led there.
func (w *worker) advance(c *climber, first int, tolerance float64) {
	const slack, retreat = 1e-9, 0.3
	height := w.value[first]
	if !(height > c.height-slack*(1+math.Abs(height))) || !w.measure(c, first) {
		floats.Scale(retreat, c.step)
		c.length, c.reach, c.aligned = retreat*c.length, math.Sqrt(dot(c.step, c.step)), false
		c.done = math.IsInf(c.height, -1) || c.length < tolerance/4
		return
	}
	c.height = height
	for e := range c.centre {
		c.centre[e], c.step[e] = c.centre[e]+c.step[e], 0
	}
	if c.rank < w.dim && !c.aligned {
		c.aligned = true
		return
	}
	gradient := sized(&w.scratch[1], w.dim)
	for e, z := range c.centre {
		gradient[e] = w.slope[e*len(w.owner)+first] - z
	}
	copy(c.step, gradient)
	w.covary(&c.frame, c.step)
	c.length, c.aligned = math.Sqrt(max(dot(gradient, c.step), 0)), false
	if c.hollow && c.length > 0 && c.length < 1 {
		floats.Scale(1/c.length, c.step)
		c.length = 1
	}
	if c.done = c.length < tolerance; c.done {
		floats.Add(c.centre, c.step)
		c.height += c.length * c.length / 2
		return
	}
	c.reach = min(3*c.reach+1e-3, longestStep)
	if size := math.Sqrt(dot(c.step, c.step)); size > c.reach {
		floats.Scale(c.reach/size, c.step)
		c.length *= c.reach / size
	}
}

// measure sets the frame's precision from the gradients at the probes, and reports whether they are finite.
func (w *worker) measure(c *climber, first int) bool {
	// keep holds a direction in the basis if the data say nothing about it.
	const keep = 1e-3
	d, r, n := w.dim, c.rank, len(w.owner)
	images, precision := sized(&w.scratch[1], r*d), sized(&w.scratch[2], r*r)
	size := 0.0
	for j, h := range c.spacing {
		for e := range d {
			images[j*d+e] = (w.slope[e*n+first] - w.slope[e*n+first+1+j]) / h
			size += math.Abs(images[j*d+e])
		}
	}
	if !(size < 1e100) {
		return false
	}
	if copy(precision, images); r < d {
		vec.Dots(precision, r, images, d, c.turned, d, r, r, d)
		copy(c.basis, c.turned)
		floats.AddScaledTo(c.turned, images, keep, c.basis)
		orthonormalise(c.turned, d)
	}
	// Each pair of directions is measured twice, and the shorter difference is the more accurate.
	for i, hi := range c.spacing {
		for j, hj := range c.spacing[:i] {
			precision[j*r+i] = (hi*hi*precision[j*r+i] + hj*hj*precision[i*r+j]) / (hi*hi + hj*hj)
		}
	}
	for i := range r {
		precision[i*r+i]++
		c.spacing[i] = probeStep / math.Sqrt(max(math.Abs(precision[i*r+i]), 1))
	}
	c.hollow = c.setPrecision(precision)
	return true
}

// searchPoints returns how many values cost as much as following one mode.
func (c *cohort) searchPoints() int {
	const newtonSteps, slopeCost = 2, 3
	return newtonSteps * slopeCost * (c.rank + 1)
}
