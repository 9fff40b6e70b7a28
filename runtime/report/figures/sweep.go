package figures

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/result"
)

// track is the points of a sweep that differ in one number, in order of it.
type track[P any] struct {
	// title gives the other settings that are swept.
	title  string
	axis   chart.Axis
	x      []float64
	points []P
}

// tracks cuts a sweep along the number that takes the most values, the last of them if several do. It returns
// nil if no number is swept.
func tracks[P any](points []P, at func(P) result.At) (all []track[P]) {
	along, most := "", 2
	for i, s := range Swept(at(points[0])) {
		if s.IsList {
			continue
		}
		values := mapped(points, func(p P) result.Number { return Swept(at(p))[i].Values[0] })
		if n := len(slices.Compact(slices.Sorted(slices.Values(values)))); n >= most {
			along, most = s.Name, n
		}
	}
	if along == "" {
		return nil
	}
	isAlong := func(s result.Setting) bool { return s.Name == along }
	place := func(p P) float64 { return float64(at(p)[slices.IndexFunc(at(p), isAlong)].Values[0]) }
	for _, p := range points {
		title := slices.DeleteFunc(Swept(at(p)), isAlong).String()
		i := slices.IndexFunc(all, func(t track[P]) bool { return t.title == title })
		if i < 0 {
			i, all = len(all), append(all, track[P]{title: title})
		}
		all[i].points = append(all[i].points, p)
	}
	for i, t := range all {
		slices.SortStableFunc(t.points, func(a, b P) int { return cmp.Compare(place(a), place(b)) })
		x := mapped(t.points, place)
		all[i].x, all[i].axis = x, chart.Axis{Label: along, Log: isGeometric(x)}
	}
	return all
}

// isGeometric reports whether rising values would lie more evenly on a logarithmic axis.
func isGeometric(x []float64) bool {
	if len(x) < 3 || x[0] <= 0 || x[len(x)-1] < 10*x[0] {
		return false
	}
	middle := x[(len(x)-1)/2]/2 + x[len(x)/2]/2
	return math.Abs(math.Log(middle/x[0])/math.Log(x[len(x)-1]/x[0])-0.5) < 0.12
}

// titled joins the parts of a title that are not empty.
func titled(parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}

// spread is a value with how far it may be off.
type spread struct{ value, radius float64 }

func bounds(spreads []spread) (middle, lower, upper []float64) {
	for _, s := range spreads {
		middle, lower, upper = append(middle, s.value), append(lower, s.value-s.radius), append(upper, s.value+s.radius)
	}
	return middle, lower, upper
}

// ribbon draws a line in its band, with a dot at each point if they are few or stand alone.
func ribbon(style chart.Style, x []float64, spreads []spread) []chart.Mark {
	y, lower, upper := bounds(spreads)
	marks := []chart.Mark{chart.Band(style.Named("").Faded(0.2), x, lower, upper), chart.Line(style, x, y)}
	if len(x) <= 12 || slices.ContainsFunc(y, math.IsNaN) {
		marks = append(marks, chart.Dots(style.Named("").Sized(style.Size/2+1.4), x, y))
	}
	return marks
}

// pins draws dots with whiskers.
func pins(style chart.Style, x []float64, spreads []spread) []chart.Mark {
	y, lower, upper := bounds(spreads)
	return []chart.Mark{chart.Whiskers(style.Named("").Sized(1.2), x, lower, upper), chart.Dots(style.Sized(3), x, y)}
}
