package moments

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// coordinate maps one parameter to a variable of a polynomial, which is 0 at the centre and grows by 1 for a
// standard deviation there. For a positive parameter it is a logarithm.
type coordinate struct {
	centre, sd float64
	// bend is the distance from the centre to the logarithm's pole, or 0 if the map is linear.
	bend float64
	// The polynomial holds for the variable from lower to upper. least and most are the prior's bounds on it.
	lower, upper, least, most float64
}

func newCoordinate(centre, sd, least, most float64) coordinate {
	c := coordinate{centre: centre, sd: sd, lower: math.Inf(-1), upper: math.Inf(1)}
	if least >= 0 {
		// The pole lies a little below 0, so that a posterior may reach 0.
		c.bend = centre + max(centre, sd)/8
	}
	c.least, c.most = c.at(least), c.at(most)
	return c
}

func (c coordinate) at(theta float64) float64 {
	if c.bend == 0 {
		return (theta - c.centre) / c.sd
	}
	return math.Log1p((theta-c.centre)/c.bend) * c.bend / c.sd
}

// The range of a variable is set to wideMargin times that of the posterior, and must stay between the other two.
const leastMargin, wideMargin, mostMargin = 1.4, 2.5, 12

// enclose makes the range suit a posterior that runs from lower to upper, and reports whether it had to change.
func (c *coordinate) enclose(lower, upper float64) bool {
	reach := max(upper-lower, 1e-3) / 4
	lower, upper = min(lower, -reach), max(upper, reach)
	if c.lower <= max(leastMargin*lower, c.least) && c.upper >= min(leastMargin*upper, c.most) && c.upper-c.lower <= mostMargin*(upper-lower) {
		return false
	}
	c.lower, c.upper = wideMargin*lower, wideMargin*upper
	return true
}

// chart has a coordinate for each parameter that the moments depend on.
type chart []coordinate

// graph returns the variables, and 1 if they are all in range.
func (ch chart) graph(g *ir.Graph, theta []*ir.Node) (at []*ir.Node, within *ir.Node) {
	within = g.Number(1)
	for k, c := range ch {
		x := theta[k].Plus(-c.centre)
		if c.bend != 0 {
			x = x.Times(1 / c.bend).Log1p().Times(c.bend)
		}
		x = x.Times(1 / c.sd)
		at, within = append(at, x), within.Mul(g.Number(c.lower).LessEqual(x)).Mul(x.LessEqual(g.Number(c.upper)))
	}
	return at, within
}
