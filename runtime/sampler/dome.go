package sampler

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/emulate"
)

// dome is a polynomial for the log density around one mode, less its top, in the coordinates of the mode's chart.
type dome struct {
	*chart
	top float64
	// reach holds how far the mass goes down and up each axis.
	reach     [][2]float64
	nodes     []emulate.Node
	surface   *emulate.Surface
	mostTerms int
}

const (
	// Depths are measured from that of a typical draw, in units of their spread. Next to no mass lies below
	// emptyDepth, and little below thinDepth.
	emptyDepth, thinDepth = 6, 4
	// maxSkewness is how many times further, or less far, than a normal law a mode may reach along an axis.
	maxSkewness = 3
)

// depth returns how far a value lies below those of typical draws.
func (c *dome) depth(value float64) float64 {
	half := float64(len(c.mean)) / 2
	return max(-value-half, 0) / (1 + math.Sqrt(half))
}

// normalReach is the distance at which a standard normal is empty.
func (c *dome) normalReach() float64 {
	half := float64(len(c.mean)) / 2
	return math.Sqrt(2 * (half + emptyDepth*(1+math.Sqrt(half))))
}

// allowance is how many times the tolerance the error may be, where the log density has that value.
func (c *dome) allowance(value float64) float64 {
	depth := c.depth(value)
	return 1 + depth*min(depth, thinDepth)
}

// node evaluates the density at z, and returns [value, z…, gradient…].
func (c *dome) node(e *evaluator, z []float64) []float64 {
	var x, gradient, pulled []float64
	allocate(len(z), &x, &gradient, &pulled)
	c.place(x, z, nil, nil)
	value := e.at(x, gradient) - c.top
	c.factor.mulTransposed(pulled, gradient)
	return slices.Concat([]float64{value}, z, pulled)
}

// probeAxis returns nodes along one axis, the last of them about where the mass ends.
func (c *dome) probeAxis(e *evaluator, axis int, side float64) (nodes []float64) {
	const steps = 3
	z, normal := make([]float64, len(c.mean)), c.normalReach()
	z[axis] = side * normal
	for range steps {
		node := c.node(e, z)
		nodes = append(nodes, node...)
		// The fall is taken to go as a power of the distance.
		share, power := -2*node[0]/(normal*normal), node[1+len(z)+axis]*z[axis]/node[0]
		if share > 0.85 && share < 1.5 || !(share > 0 && power > 0) {
			break
		}
		z[axis] *= clamp(math.Pow(1.1/share, 1/power), 0.5, 2)
	}
	return nodes
}

// setReach takes the nodes of all the probes, and reports whether the mode is near enough to normal.
func (c *dome) setReach(nodes []emulate.Node) bool {
	c.reach = make([][2]float64, len(c.mean))
	ends := make([]float64, 2*len(c.mean))
	for _, n := range nodes {
		for axis, z := range n.At {
			if z != 0 {
				c.reach[axis][sideOf(z)], ends[2*axis+sideOf(z)] = math.Abs(z), n.Value
			}
		}
	}
	for i, value := range ends {
		if skew := c.reach[i/2][i%2] / c.normalReach(); skew > maxSkewness || skew < 1.0/maxSkewness || c.depth(value) < thinDepth || value == negInf {
			return false
		}
	}
	return true
}

func sideOf(z float64) int {
	if z < 0 {
		return 0
	}
	return 1
}

// radius is 1 where the mass is expected to end.
func (c *dome) radius(z []float64) float64 {
	total := 0.0
	for axis, x := range z {
		total += square(x / c.reach[axis][sideOf(x)])
	}
	return math.Sqrt(total)
}

// scatter returns point i of a cloud that has the mode's reach on each side, and is somewhat wider.
func (c *dome) scatter(cloud *random.Sobol, i int) []float64 {
	z, stretch := make([]float64, len(c.mean)), []float64{1, 1.25, 1.6}[i%3]/c.normalReach()
	for axis := range z {
		cloud.Normals(z[axis:][:1], axis, uint64(i))
		z[axis] *= stretch * c.reach[axis][sideOf(z[axis])]
	}
	floats.Scale(1/max(c.radius(z), 1), z)
	return z
}

// misfit returns the root mean square of the polynomial's errors at new nodes, each over its allowance.
func (c *dome) misfit(nodes []emulate.Node) float64 {
	total, work := 0.0, make([]float64, 2*c.surface.Len())
	for _, n := range nodes {
		value := c.surface.At(n.At, nil, work)
		total += square((value - n.Value) / c.allowance(max(value, n.Value)))
	}
	return math.Sqrt(total / float64(len(nodes)))
}

// refit adds nodes, and reports whether there is a polynomial. There is none if the density ends among them.
func (c *dome) refit(nodes []emulate.Node) bool {
	for _, n := range nodes {
		if n.Value == negInf {
			return false
		}
		n.Tolerance = c.allowance(n.Value)
		c.nodes = append(c.nodes, n)
	}
	c.surface = emulate.FitSurface(c.nodes, c.mostTerms)
	return c.surface != nil
}
