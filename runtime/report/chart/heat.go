package chart

import (
	"image"
	"image/color"
	"math"
	"slices"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/palette/moreland"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
)

// Heat is a map of values on an even grid.
type Heat struct {
	X, Y []float64
	// Values runs over Y fastest.
	Values []float64
	// Scale sets the range of the colours, as it would that of an axis.
	Scale Axis
}

// shades is few enough colours to keep a picture small.
const shades = 48

// palette returns colours whose lightness is monotone, or diverges from the middle if that is zero. The
// last entry is for values that are not finite.
func palette(diverging bool) (colors color.Palette) {
	ramp, _ := moreland.NewLuminance([]color.Color{
		color.NRGBA{20, 24, 82, 255}, color.NRGBA{40, 110, 150, 255}, color.NRGBA{110, 185, 140, 255}, color.NRGBA{250, 240, 150, 255},
	})
	if diverging {
		ramp = moreland.SmoothBlueRed()
	}
	ramp.SetMin(0)
	ramp.SetMax(1)
	for i := range shades {
		shade, _ := ramp.At((float64(i) + 0.5) / shades)
		colors = append(colors, shade)
	}
	return append(colors, color.White)
}

// cells returns the range that the cells around the coordinates cover.
func cells(a Axis, coordinates []float64) Axis {
	half := 0.5
	if n := len(coordinates); n > 1 {
		half = (coordinates[n-1] - coordinates[0]) / float64(n-1) / 2
	}
	a.Min, a.Max = slices.Min(coordinates)-half, slices.Max(coordinates)+half
	return a
}

// barRoom is the width that a panel keeps for the colour bar.
const barRoom = 46

// Plot draws the map over the whole panel, with its colour bar to the right.
func (h *Heat) Plot(c draw.Canvas, _ *plot.Plot) {
	from, to := h.Scale.limits(h.Values)
	scale := plot.Axis{Min: from, Max: to, Scale: plot.LinearScale{}}
	if h.Scale.Log {
		scale.Scale = plot.LogScale{}
	}
	colors := palette(from == -to)
	// A viewer blurs what it enlarges, so each cell of a coarse grid gets many pixels.
	zoomX, zoomY := max(128/len(h.X), 1), max(128/len(h.Y), 1)
	picture := image.NewPaletted(image.Rect(0, 0, zoomX*len(h.X), zoomY*len(h.Y)), colors)
	for i := range picture.Pix {
		x, y := i%picture.Stride/zoomX, len(h.Y)-1-i/picture.Stride/zoomY
		picture.Pix[i] = shades
		if u := fraction(scale, h.Values[x*len(h.Y)+y]); !math.IsNaN(u) {
			picture.Pix[i] = uint8(min(max(u*shades, 0), shades-1))
		}
	}
	c.DrawImage(c.Rectangle, picture)

	bar := image.NewPaletted(image.Rect(0, 0, 1, shades), colors)
	for i := range bar.Pix {
		bar.Pix[i] = uint8(shades - 1 - i)
	}
	left := c.Max.X + 5
	c.DrawImage(vg.Rectangle{Min: vg.Point{X: left, Y: c.Min.Y}, Max: vg.Point{X: left + 7, Y: c.Max.Y}}, bar)
	style := lettering(tickSize)
	style.YAlign = draw.YCenter
	for _, tick := range h.Scale.ticks(5).Ticks(from, to) {
		c.FillText(style, vg.Point{X: left + 10, Y: c.Y(scale.Norm(tick.Value))}, tick.Label)
	}
}
