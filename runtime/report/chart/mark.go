// Package chart draws panels of lines, bands, dots and heat maps as SVG, with gonum/plot. It knows no
// statistics. Any numbers and any text may be given to it: what is not finite is left out, and text stays text.
package chart

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Point is a place in the data's coordinates.
type Point struct{ X, Y float64 }

type kind uint8

const (
	stroked kind = iota
	filled
	dotted
	upright // a line over the whole height, at the first point's X
	level   // a line over the whole width, at the first point's Y
)

// Mark is something drawn in a panel.
type Mark struct {
	Style
	kind  kind
	paths [][]Point
}

// drawable reports whether x is finite, with room for the arithmetic of an axis.
func drawable(x float64) bool { return math.Abs(x) < 1e300 }

// runs pairs x with y, and cuts the pairs into the stretches that are finite.
func runs(x, y []float64) (paths [][]Point) {
	open := false
	for i := range min(len(x), len(y)) {
		wasOpen := open
		if open = drawable(x[i]) && drawable(y[i]); !open {
			continue
		}
		if !wasOpen {
			paths = append(paths, nil)
		}
		paths[len(paths)-1] = append(paths[len(paths)-1], Point{x[i], y[i]})
	}
	return paths
}

// Line joins the points.
func Line(s Style, x, y []float64) Mark { return Mark{s, stroked, runs(x, y)} }

// Dots marks the points.
func Dots(s Style, x, y []float64) Mark { return Mark{s, dotted, runs(x, y)} }

// Band fills the space between two curves.
func Band(s Style, x, lower, upper []float64) Mark {
	x = slices.Clone(x[:min(len(x), len(lower), len(upper))])
	for i := range x {
		if !drawable(lower[i]) || !drawable(upper[i]) {
			x[i] = math.NaN()
		}
	}
	paths := runs(x, lower)
	for i, top := range runs(x, upper) {
		slices.Reverse(top)
		paths[i] = append(paths[i], top...)
	}
	return Mark{s, filled, paths}
}

// Whiskers draws an upright segment at each x.
func Whiskers(s Style, x, lower, upper []float64) Mark {
	m := Mark{Style: s}
	for i := range min(len(x), len(lower), len(upper)) {
		m.paths = append(m.paths, runs([]float64{x[i], x[i]}, []float64{lower[i], upper[i]})...)
	}
	return m
}

// Region fills outlines. One that runs the other way round is a hole.
func Region(s Style, outlines [][]Point) Mark { return Mark{s, filled, outlines} }

// Outline draws closed lines.
func Outline(s Style, outlines [][]Point) Mark {
	m := Mark{Style: s}
	for _, outline := range outlines {
		m.paths = append(m.paths, append(slices.Clone(outline), outline[0]))
	}
	return m
}

// Key draws nothing but a line in the legend.
func Key(s Style) Mark { return Mark{s, stroked, [][]Point{nil}} }

// Upright draws a line over the panel's height.
func Upright(s Style, x float64) Mark { return Mark{s, upright, [][]Point{{{x, math.NaN()}}}} }

// Level draws a line over the panel's width.
func Level(s Style, y float64) Mark { return Mark{s, level, [][]Point{{{math.NaN(), y}}}} }

// Steps returns the corners of a histogram's outline, for [Line] and [Band].
func Steps(edges, heights []float64) (x, y []float64) {
	for i, h := range heights {
		x, y = append(x, edges[i], edges[i+1]), append(y, h, h)
	}
	return x, y
}

// Plot draws the mark as one path, which keeps the file small.
func (m Mark) Plot(c draw.Canvas, p *plot.Plot) {
	var placed [][]vg.Point
	for _, path := range m.paths {
		switch m.kind {
		case upright:
			path = []Point{{path[0].X, p.Y.Min}, {path[0].X, p.Y.Max}}
		case level:
			path = []Point{{p.X.Min, path[0].Y}, {p.X.Max, path[0].Y}}
		}
		var points []vg.Point
		for _, at := range path {
			if u, v := fraction(p.X, at.X), fraction(p.Y, at.Y); drawable(u) && drawable(v) {
				points = append(points, vg.Point{X: c.X(u), Y: c.Y(v)})
			}
		}
		switch {
		case len(points) == 0:
		case m.kind == filled:
			placed = append(placed, c.ClipPolygonXY(points))
		case m.kind == dotted:
			placed = append(placed, slices.DeleteFunc(points, func(at vg.Point) bool { return !c.Contains(at) }))
		default:
			placed = append(placed, c.ClipLinesXY(points)...)
		}
	}
	m.paint(c, placed)
}

// fraction returns how far along an axis x lies, or NaN if the axis has no place for it.
func fraction(a plot.Axis, x float64) float64 {
	if _, logarithmic := a.Scale.(plot.LogScale); logarithmic && x <= 0 {
		return math.NaN()
	}
	return min(max(a.Norm(x), -1e4), 1e4)
}

func (m Mark) paint(c draw.Canvas, placed [][]vg.Point) {
	size := cmp.Or(m.Size, 1.4)
	var path vg.Path
	for _, points := range placed {
		if m.kind != dotted {
			path = append(path, polyline(points)...)
			continue
		}
		for _, at := range points {
			path = append(path, dot(at, size, m.Corners)...)
		}
	}
	switch {
	case len(path) == 0:
	case m.kind == filled || m.kind == dotted && m.Corners > 0:
		c.SetColor(m.Color)
		c.Fill(path)
	case m.kind == dotted:
		c.SetLineStyle(draw.LineStyle{Color: m.Color, Width: 2 * size})
		c.Stroke(path)
	default:
		c.SetLineStyle(draw.LineStyle{Color: m.Color, Width: size, Dashes: m.Dashes})
		c.Stroke(path)
	}
}

// polyline rounds to a tenth of a point, and leaves out the points in the middle of a flat stretch.
func polyline(points []vg.Point) (path vg.Path) {
	round := func(x vg.Length) vg.Length { return vg.Length(math.Round(10*float64(x)) / 10) }
	for i, at := range points {
		at = vg.Point{X: round(at.X), Y: round(at.Y)}
		switch n := len(path); {
		case i == 0:
			path.Move(at)
		case n > 1 && path[n-1].Pos.Y == at.Y && path[n-2].Pos.Y == at.Y && (at.X >= path[n-1].Pos.X) == (path[n-1].Pos.X >= path[n-2].Pos.X):
			path[n-1].Pos = at
		default:
			path.Line(at)
		}
	}
	return path
}

// dot returns a polygon or, for no corners, a path of no length, which a round pen makes a disc.
func dot(at vg.Point, radius vg.Length, corners int) vg.Path {
	points := []vg.Point{at}
	if corners > 0 {
		points = nil
	}
	for k := range corners {
		sin, cos := math.Sincos(2 * math.Pi * float64(k) / float64(corners))
		points = append(points, at.Add(vg.Point{X: vg.Length(sin), Y: vg.Length(cos)}.Scale(1.35*radius)))
	}
	path := polyline(points)
	path.Close()
	return path
}

// sample draws the mark's entry in a legend.
func (m Mark) sample(c draw.Canvas) {
	mid, inset := c.Center(), max(m.Size/2, 1)
	points := []vg.Point{{X: c.Min.X + inset, Y: mid.Y}, {X: c.Max.X - inset, Y: mid.Y}}
	switch m.kind {
	case filled:
		points = []vg.Point{c.Min, {X: c.Max.X, Y: c.Min.Y}, c.Max, {X: c.Min.X, Y: c.Max.Y}}
	case dotted:
		points, m.Size = []vg.Point{mid}, max(m.Size, 2)
	}
	m.paint(c, [][]vg.Point{points})
}
