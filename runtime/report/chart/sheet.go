package chart

import (
	"bytes"
	"fmt"
	"html"
	"image/color"
	"slices"
	"strings"

	"gonum.org/v1/plot"
	"gonum.org/v1/plot/vg"
	"gonum.org/v1/plot/vg/draw"
	"gonum.org/v1/plot/vg/vgsvg"
)

// Sizes in points. One panel fills the width of a phone at about its natural size.
const (
	panelWidth, panelHeight = 240, 180
	margin                  = 6
	keyWidth, keyHeight     = 20, 9
	legendLine              = 14
)

// Sheet is panels in rows, under one legend.
type Sheet struct {
	// Title is for those who cannot see the picture.
	Title   string
	Columns int
	// Panels may hold nil for an empty place.
	Panels []*Panel
	// Joined says that the panels are small squares that share their axes, and cannot be shown apart.
	Joined bool
}

// Legend returns the first mark with each label.
func (s Sheet) Legend() (marks []Mark) {
	for _, p := range s.Panels {
		if p == nil {
			continue
		}
		for _, m := range p.Marks {
			if m.Label != "" && len(m.paths) > 0 && !slices.ContainsFunc(marks, func(known Mark) bool { return known.Label == m.Label }) {
				marks = append(marks, m)
			}
		}
	}
	return marks
}

// Swatch returns the SVG that stands for the mark in a legend.
func (m Mark) Swatch() []byte { return render("", keyWidth, keyHeight, m.sample) }

// SVG returns the panels, on white so that they can be read on any page, with or without the legend.
func (s Sheet) SVG(withLegend bool) []byte {
	columns := min(s.Columns, len(s.Panels))
	rows := (len(s.Panels) + columns - 1) / columns
	width, height := vg.Length(panelWidth*columns), vg.Length(panelHeight*rows)
	switch {
	case s.Joined:
		width, height = s.cell()*vg.Length(columns)+50, s.cell()*vg.Length(rows)+40
	case withLegend && len(s.Panels) == 1:
		width, height = 1.6*width, 1.25*height
	}
	var keys []Mark
	if withLegend {
		keys = s.Legend()
	}
	places, legendHeight := flow(keys, width)
	return render(s.Title, width, height+legendHeight, func(c draw.Canvas) {
		c.SetColor(color.White)
		c.Fill(c.Path())
		for i, m := range keys {
			at := vg.Point{X: places[i].X, Y: c.Max.Y - places[i].Y}
			m.sample(draw.Canvas{Canvas: c.Canvas, Rectangle: vg.Rectangle{Min: at, Max: at.Add(vg.Point{X: keyWidth, Y: keyHeight})}})
			c.FillText(lettering(labelSize), at.Add(vg.Point{X: keyWidth + 4, Y: -1}), keyText(m))
		}
		s.drawPanels(draw.Crop(c, 0, 0, 0, -legendHeight), rows, columns)
	})
}

// cell returns the side of a joined panel.
func (s Sheet) cell() vg.Length { return vg.Length(max(300/s.Columns, 100)) }

func keyText(m Mark) string { return plain(m.Label, 48) }

// flow sets the legend's entries in lines. It returns their distances from the left and from the top.
func flow(keys []Mark, width vg.Length) (places []vg.Point, height vg.Length) {
	x := width
	for _, m := range keys {
		length := keyWidth + 18 + lettering(labelSize).Width(keyText(m))
		if x+length > width {
			x, height = 2*margin, height+legendLine
		}
		places, x = append(places, vg.Point{X: x, Y: height + 2}), x+length
	}
	if height > 0 {
		height += margin
	}
	return places, height
}

func (s Sheet) drawPanels(c draw.Canvas, rows, columns int) {
	tiles := draw.Tiles{Rows: rows, Cols: columns, PadTop: margin, PadBottom: margin, PadLeft: margin, PadRight: margin, PadX: 2 * margin, PadY: 2 * margin}
	width := vg.Length(panelWidth)
	if s.Joined {
		width, tiles.PadX, tiles.PadY = s.cell(), 4, 4
	}
	plots := make([]*plot.Plot, rows*columns)
	for i, p := range s.Panels {
		if p != nil {
			plots[i] = p.plot(width)
		}
	}
	canvases := slices.Concat(plot.Align(slices.Collect(slices.Chunk(plots, columns)), tiles, c)...)
	for i, p := range s.Panels {
		if p == nil {
			continue
		}
		if p.Heat != nil {
			canvases[i].Max.X -= barRoom
		}
		plots[i].Draw(canvases[i])
	}
}

// render gives gonum's drawing a root element that suits both a file and a page. Its pen is round, and its
// fonts are those with the same metrics as the one that gonum measured; any other is scaled to the width of its digits.
func render(title string, width, height vg.Length, paint func(draw.Canvas)) []byte {
	canvas := vgsvg.New(width, height)
	paint(draw.New(canvas))
	var whole bytes.Buffer
	_, _ = canvas.WriteTo(&whole) // a Buffer takes everything
	body := whole.String()[bytes.Index(whole.Bytes(), []byte("<g ")):]
	root := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" xmlns:xlink="http://www.w3.org/1999/xlink" width="%gpt" height="%gpt" `+
		`viewBox="0 0 %[1]g %[2]g" role="img" aria-label="%s" font-family="Liberation Sans,Arial,Helvetica,sans-serif" style="font-size-adjust:ch-width 0.556" `+
		`stroke-linecap="round" stroke-linejoin="round">`+"\n", width.Points(), height.Points(), html.EscapeString(plain(title, 200)))
	return append(root, mended(body)...)
}

// mended lets text inherit its font, and makes pictures fill their frames and state their true type. A label
// cannot match, since its quotation marks and angle brackets are escaped.
func mended(svg string) string {
	return strings.NewReplacer(
		`"font-family:Liberation Sans;font-variant:normal;font-weight:normal;font-style:normal;`, `"`,
		`<image `, `<image preserveAspectRatio="none" `,
		`"data:image/jpg;`, `"data:image/png;`,
	).Replace(svg)
}
