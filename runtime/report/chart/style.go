package chart

import (
	"image/color"

	"gonum.org/v1/plot/vg"
)

// The colours of Okabe and Ito, "Color Universal Design", with two greys.
var (
	Blue       = color.NRGBA{0, 114, 178, 255}
	Vermillion = color.NRGBA{213, 94, 0, 255}
	Green      = color.NRGBA{0, 158, 115, 255}
	Purple     = color.NRGBA{204, 121, 167, 255}
	Orange     = color.NRGBA{230, 159, 0, 255}
	sky        = color.NRGBA{86, 180, 233, 255}
	Ink        = color.NRGBA{34, 34, 34, 255}
	Grey       = color.NRGBA{130, 130, 130, 255}
)

// Nth returns a style for one of several series that have no colours of their own.
func Nth(i int) Style {
	colors := []color.NRGBA{Blue, Orange, Green, Purple, sky, Vermillion}
	return Style{Color: colors[i%len(colors)]}
}

// Dash patterns.
var (
	Dashed = []vg.Length{3.5, 3.5}
	Dotted = []vg.Length{0.3, 2.8}
)

// Style says how a mark looks. One with a Label appears in the legend.
type Style struct {
	Label  string
	Color  color.NRGBA
	Dashes []vg.Length
	// Size is the width of a line or the radius of a dot, in points; 0 means 1.4.
	Size vg.Length
	// Corners makes dots polygons, which tell series apart without colour; 0 means round.
	Corners int
}

// Named returns the style with another label.
func (s Style) Named(label string) Style { s.Label = label; return s }

// Sized returns the style with another size.
func (s Style) Sized(size vg.Length) Style { s.Size = size; return s }

// Faded returns the style with an opacity from 0 to 1.
func (s Style) Faded(opacity float64) Style { s.Color.A = uint8(255 * opacity); return s }

// Broken returns the style with a dash pattern.
func (s Style) Broken(dashes []vg.Length) Style { s.Dashes = dashes; return s }
