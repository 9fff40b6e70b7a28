package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// memory is the number of steps from which the climber infers curvature.
const memory = 24

// point is a position with its log density and gradient.
type point struct {
	x, grad []float64
	value   float64
}

// secant is a step s, the fall y of the gradient along it, and sᵀy.
type secant struct {
	s, y []float64
	sy   float64
}

// climber maximises within a box by limited-memory BFGS. Unlike a general
// optimiser it steps back from failed evaluations, and measures progress in
// units of log density, so that the scale of the coordinates does not matter.
type climber struct {
	*evaluator
	point
	lower, upper []float64
	scale        []float64 // a running guess at each coordinate's conditional standard deviation
	metric       *factor   // if known, a covariance to use in place of scale
	held         []bool    // coordinates that the gradient presses against a bound
	history      []secant
	trial, best  point

	direction, work, weights []float64
}

func newClimber(e *evaluator, start, scale []float64) *climber {
	n := len(start)
	c := &climber{
		evaluator: e, scale: slices.Clone(scale), held: make([]bool, n),
		lower: filled(n, negInf), upper: filled(n, -negInf),
		history: make([]secant, 0, memory), weights: make([]float64, memory),
	}
	allocate(n, &c.x, &c.grad, &c.trial.x, &c.trial.grad, &c.best.x, &c.best.grad, &c.direction, &c.work)
	copy(c.x, start)
	c.value = c.at(c.x, c.grad)
	return c
}

// climb steps until less than tolerance seems left to gain, or nothing can be
// gained, and then reports true. It reports false if stop ends it first.
func (c *climber) climb(tolerance float64, stop func() bool) bool {
	for gained := math.Inf(1); !stop() && c.err == nil; {
		c.holdAtBounds()
		slope := c.chooseDirection()
		if !(slope > 0) || slope < 2*tolerance && (c.metric != nil || gained < 100*tolerance) {
			return true
		}
		before, step := c.value, 1.0
		if len(c.history) == 0 && c.metric == nil {
			step = 1 / math.Sqrt(slope) // one unit of scale
		}
		if !c.search(step, slope) {
			if len(c.history) == 0 {
				return true
			}
			c.history = c.history[:0]
		}
		gained = c.value - before
	}
	return false
}

// after returns a stopping rule that allows so many more evaluations.
func (c *climber) after(evaluations int) func() bool {
	limit := c.calls + evaluations
	return func() bool { return c.calls >= limit }
}

// blocked reports whether coordinate i is on a bound that a move of the given sign would cross.
func (c *climber) blocked(i int, move float64) bool {
	return c.x[i] <= c.lower[i] && move <= 0 || c.x[i] >= c.upper[i] && move >= 0
}

func (c *climber) holdAtBounds() {
	for i, g := range c.grad {
		if held := c.blocked(i, g); held != c.held[i] {
			c.held[i], c.history = held, c.history[:0]
		}
	}
}

func (c *climber) zeroHeld(v []float64) {
	for i, held := range c.held {
		if held {
			v[i] = 0
		}
	}
}

// chooseDirection multiplies the gradient by the inverse curvature, by the
// two-loop recursion, and returns the slope along the result.
func (c *climber) chooseDirection() float64 {
	d := c.direction
	copy(d, c.grad)
	c.zeroHeld(d)
	for k, h := range slices.Backward(c.history) {
		c.weights[k] = floats.Dot(h.s, d) / h.sy
		floats.AddScaled(d, -c.weights[k], h.y)
	}
	if c.metric != nil {
		c.metric.mulTransposed(c.work, d)
		c.metric.mul(d, c.work)
		c.zeroHeld(d)
	} else {
		floats.Mul(d, c.scale)
		floats.Mul(d, c.scale)
	}
	for k, h := range c.history {
		floats.AddScaled(d, c.weights[k]-floats.Dot(h.y, d)/h.sy, h.s)
	}
	for i := range d {
		if c.blocked(i, d[i]) {
			d[i] = 0
		}
	}
	return floats.Dot(d, c.grad)
}

// search moves along the direction, bent at the bounds, to a point that meets
// Wolfe's conditions or failing that is higher. It reports whether it moved.
func (c *climber) search(step, slope float64) bool {
	low, high, moved := 0.0, math.Inf(1), false
	rounding := 1e-13 * (1 + math.Abs(c.value))
	for try := 0; try < 40 && (!moved || try <= 12); try++ {
		promised, slopeThere := c.tryStep(step)
		gain := c.trial.value - c.value
		// Where rounding hides the gain, the fall in the slope shows it.
		if gain > 0 && gain >= 1e-4*promised || gain >= -rounding && math.Abs(slopeThere) < 0.5*slope && promised > 0 {
			c.trial, c.best = c.best, c.trial
			low, moved = step, true
			if slopeThere < 0.7*slope {
				break
			}
		} else if high = step; step*slope < rounding {
			break
		}
		switch {
		case math.IsInf(high, 1):
			step *= clamp(slope/max(slope-slopeThere, 0), 2, 8)
		case moved:
			step = (low + high) / 2
		default: // the top of the parabola through what is known
			step *= clamp(0.5*step*slope/(step*slope-gain), 0.1, 0.5)
		}
	}
	if moved {
		c.remember()
		c.point, c.best = c.best, c.point
	}
	return moved
}

// tryStep evaluates the trial point. It returns the gain that the gradient promised, and the slope there.
func (c *climber) tryStep(step float64) (promised, slope float64) {
	for i, d := range c.direction {
		c.trial.x[i] = clamp(c.x[i]+step*d, c.lower[i], c.upper[i])
	}
	c.trial.value = c.at(c.trial.x, c.trial.grad)
	for i, x := range c.trial.x {
		promised += (x - c.x[i]) * c.grad[i]
		if c.lower[i] < x && x < c.upper[i] {
			slope += c.direction[i] * c.trial.grad[i]
		}
	}
	return promised, slope
}

// remember records the step to the best point, if the density curves down along it.
func (c *climber) remember() {
	if len(c.history) == memory {
		oldest := c.history[0]
		c.history = append(slices.Delete(c.history, 0, 1), oldest)[:memory-1]
	}
	h := &c.history[:len(c.history)+1][len(c.history)]
	if h.s == nil {
		allocate(len(c.x), &h.s, &h.y)
	}
	floats.SubTo(h.s, c.best.x, c.x)
	c.zeroHeld(floats.SubTo(h.y, c.grad, c.best.grad))
	if h.sy = floats.Dot(h.s, h.y); h.sy > 0 && finite(h.sy) {
		c.history = c.history[:len(c.history)+1]
		c.rescale(h)
	}
}

// rescale applies the diagonal update of Gilbert and Lemaréchal, "Some numerical
// experiments with variable-storage quasi-Newton algorithms".
func (c *climber) rescale(h *secant) {
	var yy, ss float64
	for i, scale := range c.scale {
		yy += square(h.y[i] * scale)
		ss += square(h.s[i] / scale)
	}
	for i, scale := range c.scale {
		precision := (yy*(1-square(h.s[i]/scale)/ss)/square(scale) + square(h.y[i])) / h.sy
		if precision > 0 && finite(precision) && !c.held[i] {
			c.scale[i] = 1 / math.Sqrt(precision)
		}
	}
}

func square(v float64) float64 { return v * v }
