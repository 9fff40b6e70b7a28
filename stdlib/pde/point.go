package pde

import "github.com/hbm-lang/hbm/ir"

var pointSourceFunction = &ir.Function{
	Name: "point_source", Group: group,
	Doc: "A field whose integral is `weight`, all of it at one point, for use as a source. " +
		"Lists of coordinates give the sum over several points.",
	Example: `param pumping ~ uniform(0, 5)
axis x = interval(0, 1, points = 17)
axis y = interval(0, 1, points = 17)
unit {
  latent w ~ brownian(x)
  let head = elliptic(x, y, diffusion = exp(w), source = 1 - point_source(x = 0.3, y = 0.6, weight = pumping))
  observe level ~ normal(head[x = 0.5, y = 0.5], 0.02)
}
data simulate(units = 20) at pumping = 2
`,
	Params:           []ir.Param{{Name: "weight", Default: "1"}},
	TakesCoordinates: true,
	Build:            pointSource,
}

// pointSource shares the weight among the corners of the point's cell, as the transpose of
// interpolation does, and divides by the size of each corner's own cell.
func pointSource(c *ir.Call) ir.Value {
	if len(c.Coordinates) == 0 {
		ir.Failf("point_source needs a coordinate on each axis, as in point_source(x = 0.5, y = 0.5)")
	}
	field := c.Graph.Number(1)
	var places []*ir.Node
	for _, coordinate := range c.Coordinates {
		places = append(places, coordinate.Value)
	}
	points := ir.Joined(places...)
	ir.Joined(append(places, c.Node("weight"))...)
	for _, coordinate := range c.Coordinates {
		axis := coordinate.Axis
		if points.Has(axis.Dim) {
			ir.Failf("the place of a point source cannot vary along %s", axis.Dim.Name)
		}
		cell, fraction := axis.Locate(coordinate.Value)
		next := cell.Plus(1)
		next = next.Mul(next.Less(c.Graph.Number(float64(axis.Dim.Len)))).Hold()
		// Outside the axis the cell is NaN and Put adds nothing, but the total must not be 0.
		known := fraction.Neg().Plus(1).Add(fraction).Hold()
		corners := fraction.Neg().Plus(1).Put(axis.Dim, cell).Add(fraction.Put(axis.Dim, next))
		field = field.Mul(corners.Mul(known).Div(share(axis).Mul(axis.Step())))
	}
	return ir.Contract(field, c.Node("weight"), points.OfKind(ir.Listed)...)
}
