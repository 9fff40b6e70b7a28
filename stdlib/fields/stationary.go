package fields

import (
	"fmt"
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
)

// The longest intervals whose covariance is factored as a matrix: once, or for each parameter value.
const (
	maxConstantLine = 1025
	maxVaryingLine  = 257
)

// family is a stationary, isotropic correlation.
type family interface {
	// at returns the correlation at a distance.
	at(r *ir.Node) *ir.Node
	// isConstant reports whether the correlation is known at compile time.
	isConstant() bool
	// on returns a generator of unit variance.
	on(axes grid) generator
}

// stationaryLaw returns the law of sd times a field with the correlation that build returns.
func stationaryLaw(c *ir.Call, name string, build func(shapeArg func(name string) *ir.Node) family) *ir.Law {
	axes, coordinates := places(c)
	event, sd := ir.Joined(coordinates...), guard.NonNegative(c.Node("sd"), "sd")
	args := []*ir.Node{sd}
	f := build(func(name string) *ir.Node {
		args = append(args, uniform(c, name, event))
		return c.Node(name)
	})
	ir.Joined(append(args, coordinates...)...)
	if axes == nil {
		return onPoints(f, coordinates).times(sd).law(c.Graph, name, event, args...)
	}
	law := f.on(axes).times(sd).law(c.Graph, name, event, args...)
	if m, ok := f.(matern); ok && m.isExponential() && len(axes) == 1 && !axes[0].Periodic {
		law.Chain = ir.StationaryChain(axes[0].Dim, axes[0].Step().Div(m.length).Neg(), sd)
	}
	return law
}

// places returns the coordinates that a field is wanted at, and their axes if they are a grid.
func places(c *ir.Call) (axes grid, coordinates []*ir.Node) {
	circle := false
	for _, v := range c.Args["axes"] {
		if axis, ok := v.(*ir.Axis); ok {
			axes, circle = append(axes, axis), circle || axis.Periodic
		}
		coordinates = append(coordinates, columns(v.(ir.Numeric).Node())...)
	}
	if len(axes) == len(coordinates) {
		return gridOf(c.Axes("axes")), coordinates
	}
	if circle {
		ir.Failf("a circle cannot be mixed with points; give its angle's sine and cosine as coordinates")
	}
	return nil, coordinates
}

// columns splits a matrix with a point in each row into a list for each coordinate.
func columns(x *ir.Node) []*ir.Node {
	lists := x.Shape.OfKind(ir.Listed)
	if len(lists) != 2 {
		return []*ir.Node{x}
	}
	coordinates := make([]*ir.Node, lists[1].Len)
	for i := range coordinates {
		coordinates[i] = x.Pick(lists[1], i).Rename(lists[0], ir.List(lists[0].Len))
	}
	return coordinates
}

// onPoints factors the covariance between scattered points.
func onPoints(f family, coordinates []*ir.Node) generator {
	points := ir.Joined(coordinates...)
	c := newCovariance(points.Size())
	var squares *ir.Node
	for _, x := range coordinates {
		squares = ir.Accumulate(squares, x.Merge(points, c.row).Sub(x.Merge(points, c.col)).Square())
	}
	c.matrix = f.at(squares.Sqrt())
	return c.generator(points, nil)
}

// isShortLine reports whether the grid is one interval on which a matrix is quickest.
func isShortLine(f family, axes grid) bool {
	limit := maxVaryingLine
	if f.isConstant() && axes[0].Length().IsConstant() {
		limit = maxConstantLine
	}
	return len(axes) == 1 && !axes[0].Periodic && axes[0].Dim.Len <= limit
}

// onLine factors the Toeplitz covariance along an interval.
func onLine(f family, axis *ir.Axis) generator {
	g, n := axis.Start.Graph, axis.Dim.Len
	c, lags := newCovariance(n), inner("lag", n)
	distance := counting(g, c.row, 0).Sub(counting(g, c.col, 0)).Abs()
	c.matrix = f.at(counting(g, lags, 0).Mul(axis.Step())).Take(lags, distance)
	return c.generator(ir.Shape{axis.Dim}, cosines(n))
}

// matern is the Matérn correlation.
type matern struct{ smoothness, length *ir.Node }

func buildMatern(c *ir.Call) ir.Value {
	return stationaryLaw(c, "matern", func(arg func(string) *ir.Node) family {
		nu := arg("smoothness")
		message := fmt.Sprintf("smoothness must be from %g to %d; beyond that use squared_exponential", minSmoothness, maxSmoothness)
		return matern{nu.Require(between(nu, minSmoothness, maxSmoothness), message), guard.Positive(arg("length"), "length")}
	})
}

func (m matern) at(r *ir.Node) *ir.Node { return maternCorrelation(r.Div(m.length), m.smoothness) }

// isExponential reports whether the correlation is exp(−r/length), which along a line is that of a Markov chain.
func (m matern) isExponential() bool {
	nu, known := m.smoothness.Literal()
	return known && nu == 0.5
}

func (m matern) isConstant() bool { return m.smoothness.IsConstant() && m.length.IsConstant() }

func (m matern) on(axes grid) generator {
	if isShortLine(m, axes) {
		return onLine(m, axes[0])
	}
	s := newSplit(axes)
	nu, known := m.smoothness.Literal()
	if !known {
		nu = maxSmoothness
	}
	// The scales are fixed, and only their weights move. A length below shortest gives white noise.
	const longest = 1e6
	shortest, step := s.finest/100, 1.2/math.Sqrt(nu+2.5)
	length := m.length.Div(s.unit)
	length = length.Require(length.LessEqual(s.g.Number(longest*s.widest)), "length must be at most a million times that of the axes").
		Max(s.g.Number(shortest))
	below := int(math.Ceil(2 * math.Log(s.cut/(shortest/100)) / step))
	above := int(math.Ceil(2 * math.Log(100*longest*s.widest/s.cut) / step))
	all := inner("scale", below+above)
	logScale := counting(s.g, all, -below).Plus(0.5).Times(step / 2).Plus(math.Log(s.cut))
	weight := maternShares(m.smoothness, logScale.Sub(length.Log()).Times(2), s.g.Number(step), all)
	part := func(start, count int) mixture {
		d := inner("scale", count)
		return mixture{d, logScale.Exp().Slice(all, start, d), weight.Slice(all, start, d)}
	}
	return s.generator(part(0, below), part(below, above), 1)
}

// squaredExponential is the correlation bell(r/length).
type squaredExponential struct{ length *ir.Node }

func buildSquaredExponential(c *ir.Call) ir.Value {
	return stationaryLaw(c, "squared_exponential", func(arg func(string) *ir.Node) family {
		return squaredExponential{guard.Positive(arg("length"), "length")}
	})
}

func (e squaredExponential) at(r *ir.Node) *ir.Node { return bell(r.Div(e.length)) }

func (e squaredExponential) isConstant() bool { return e.length.IsConstant() }

// on uses that the correlation is a product over the axes.
func (e squaredExponential) on(axes grid) generator {
	lines := make([]generator, len(axes))
	for i, axis := range axes {
		lines[i] = e.along(axis)
	}
	return tensor(lines)
}

func (e squaredExponential) along(axis *ir.Axis) generator {
	if isShortLine(e, grid{axis}) {
		return onLine(e, axis)
	}
	// The one scale moves, so it passes smoothly from the short part to the long between cut/overlap
	// and cut·overlap.
	const overlap = 1.5
	s := newSplit(grid{axis})
	d, scale := inner("scale", 1), e.length.Div(s.unit)
	phase := scale.Times(1 / s.cut).Log().Times(9 / math.Log(overlap))
	return s.generator(mixture{d, scale, phase.Neg().Logistic()}, mixture{d, scale, phase.Logistic()}, overlap)
}

// tensor returns the generator whose covariance is the product of those of lines. It ranks modes by the
// sum of the squares of their ranks along each line.
func tensor(lines []generator) generator {
	if len(lines) == 1 {
		return lines[0]
	}
	var dims ir.Shape
	merits := []float64{0}
	for _, line := range lines {
		ranks := make([]float64, line.modes.Len)
		for k := range ranks {
			if ranks[k] = maxLeading; line.leading == nil {
				ranks[k] = float64(k)
			}
		}
		for rank, k := range line.leading {
			ranks[k] = float64(rank)
		}
		var product []float64
		for _, merit := range merits {
			for _, rank := range ranks {
				product = append(product, merit-rank*rank)
			}
		}
		dims, merits = append(dims, line.modes), product
	}
	modes := inner("mode", dims.Size())
	return generator{modes, greatest(merits), func(noise *ir.Node) *ir.Node {
		u := noise.Split(modes, dims)
		for _, line := range lines {
			u = line.apply(u)
		}
		return u
	}}
}
