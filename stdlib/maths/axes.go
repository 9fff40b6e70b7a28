package maths

import (
	"math"
	"runtime"
	"sync"
	"weak"

	"github.com/hbm-lang/hbm/ir"
)

// maxEntries bounds the points of an axis and the entries of a generated list.
const maxEntries = 1 << 20

func axisFunctions() []*ir.Function {
	return []*ir.Function{{
		Name: "interval", Group: "Axes",
		Doc:     "An even grid from `start` to `end`, both included. Inside `unit`, the ends may depend on inputs.",
		Example: example("axis t = interval(0, 2, points = 21)\n", "mean(theta * t)"),
		Params:  []ir.Param{{Name: "start"}, {Name: "end"}, {Name: "points"}},
		Build: func(c *ir.Call) ir.Value {
			return newAxis(c, c.Scalar("start"), c.Scalar("end"), false, "an interval must be finite, and end above its start")
		},
	}, {
		Name: "circle", Group: "Axes",
		Doc:     "An even, periodic grid from 0 up to `length`, which is the same place as 0.",
		Example: example("axis x = circle(2 * pi, points = 16)\n", "mean(theta * sin(x)^2)"),
		Params:  []ir.Param{{Name: "length"}, {Name: "points"}},
		Build: func(c *ir.Call) ir.Value {
			return newAxis(c, c.Graph.Number(0), c.Scalar("length"), true, "a circle's length must be positive and finite")
		},
	}}
}

func newAxis(c *ir.Call, start, end *ir.Node, periodic bool, requirement string) *ir.Axis {
	g, length := c.Graph, end.Sub(start)
	if length.DependsOn(ir.Parameter | ir.Random) {
		ir.Failf("an axis may depend on constants and inputs only; to stretch it by an unknown, multiply its coordinate")
	}
	end = end.Require(length.Positive().Mul(length.Less(g.Number(math.Inf(1)))), requirement)
	points := c.Count("points", 2, maxEntries)
	axis := g.NewAxis(max(2, c.Points(points)), start, end, periodic)
	if axis.Dim.Len != points {
		key := weak.Make(axis)
		coarsened.Store(key, points)
		runtime.AddCleanup(axis, func(key weak.Pointer[ir.Axis]) { coarsened.Delete(key) }, key)
	}
	return axis
}

// coarsened holds the points that each living, coarsened axis asked for, which a file's shape must match.
var coarsened sync.Map // weak.Pointer[ir.Axis] → int

func requestedPoints(axis *ir.Axis) int {
	if points, ok := coarsened.Load(weak.Make(axis)); ok {
		return points.(int)
	}
	return axis.Dim.Len
}
