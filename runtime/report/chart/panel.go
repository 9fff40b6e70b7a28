package chart

import (
	"strings"
	"unicode"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/font"
	"gonum.org/v1/plot/text"
	"gonum.org/v1/plot/vg"
)

// Panel is one pair of axes with what is drawn between them.
type Panel struct {
	Title string
	X, Y  Axis
	Heat  *Heat // may be nil
	Marks []Mark
}

// Add draws marks over those that are there.
func (p *Panel) Add(marks ...Mark) { p.Marks = append(p.Marks, marks...) }

// Sizes of text, in points.
const (
	tickSize  = 9
	labelSize = 10
)

func lettering(size vg.Length) text.Style {
	return text.Style{Color: Ink, Font: font.Font{Typeface: "Liberation", Variant: "Sans", Size: size}, Handler: plot.DefaultTextHandler}
}

// plain returns text that XML allows, on one line of at most that many letters. A long one loses its middle,
// since names often differ at their ends.
func plain(s string, most int) string {
	letters := []rune(strings.Map(func(r rune) rune {
		if unicode.IsGraphic(r) {
			return r
		}
		return ' '
	}, s))
	if most = max(most, 3); len(letters) > most {
		return string(letters[:most/2]) + "…" + string(letters[len(letters)-(most-1)/2:])
	}
	return string(letters)
}

// plot lays the panel out for a width, which decides how many ticks and letters it has room for.
func (p *Panel) plot(width vg.Length) *plot.Plot {
	out, letters := plot.New(), int(width/5.5)
	out.BackgroundColor = nil
	out.Title.Text, out.Title.TextStyle.Font, out.Title.Padding = plain(p.Title, letters), lettering(labelSize).Font, 4
	x, y := p.X, p.Y
	if p.Heat != nil {
		x, y = cells(x, p.Heat.X), cells(y, p.Heat.Y)
		out.Add(p.Heat)
	}
	var xs, ys []float64
	for _, m := range p.Marks {
		out.Add(m)
		for _, path := range m.paths {
			for _, at := range path {
				xs, ys = append(xs, at.X), append(ys, at.Y)
			}
		}
	}
	ticks := min(int(width/28), 6)
	x.configure(&out.X, xs, ticks, letters)
	y.configure(&out.Y, ys, ticks, letters*3/4)
	out.X.Tick.Label.YAlign -= 0.2 // clear of the ticks
	return out
}

func (a Axis) configure(out *plot.Axis, values []float64, ticks, letters int) {
	out.Min, out.Max = a.limits(values)
	if a.Log {
		out.Scale = plot.LogScale{}
	}
	out.Label.Text, out.Label.TextStyle.Font, out.Label.Padding = plain(a.Label, letters), lettering(labelSize).Font, 3
	out.Tick.Marker, out.Tick.Label.Font, out.Tick.Length = a.ticks(ticks), lettering(tickSize).Font, 3
	out.Padding, out.Color, out.Tick.Color = 0, Grey, Grey
	out.Label.TextStyle.Color, out.Tick.Label.Color = Ink, Ink
}
