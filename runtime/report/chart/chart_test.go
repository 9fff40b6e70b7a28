package chart

import (
	"bytes"
	"encoding/xml"
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

// texts requires well-formed SVG with only the elements that a chart needs, and returns its text.
func texts(t rapid.TB, svg []byte) (found []string) {
	for decoder := xml.NewDecoder(bytes.NewReader(svg)); ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return found
		} else if err != nil {
			t.Fatal(err)
		}
		switch token := token.(type) {
		case xml.CharData:
			found = append(found, string(token))
		case xml.StartElement:
			if !slices.Contains([]string{"svg", "g", "path", "text", "image"}, token.Name.Local) {
				t.Fatalf("there is a %s element", token.Name.Local)
			}
		}
	}
}

var badCoordinate = regexp.MustCompile(` (d|x|y)="[^"]*(NaN|Inf)`)

func TestAnyNumbersAndTextGiveSoundSVG(t *testing.T) {
	number := rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{0, 1, 1 + 1e-15, 5e-324, math.NaN(), math.Inf(1), math.Inf(-1)}))
	rapid.Check(t, func(t *rapid.T) {
		values := func() []float64 { return rapid.SliceOfN(number, 4, 4).Draw(t, "values") }
		axis := func() Axis {
			return Axis{Label: rapid.String().Draw(t, "label"), Log: rapid.Bool().Draw(t, "log"), FromZero: rapid.Bool().Draw(t, "from zero")}
		}
		style := Style{Label: rapid.String().Draw(t, "key"), Color: Blue}
		x, y := values(), values()
		marks := []Mark{Line(style, x, y), Dots(style, x, y), Band(style, x, y, values()), Whiskers(style, x, y, x), Upright(style, x[0]), Level(style, y[0])}
		heat := &Heat{X: []float64{0, 1}, Y: []float64{0, 1}, Values: values(), Scale: axis()}
		svg := Sheet{Title: style.Label, Columns: 2, Panels: []*Panel{{X: axis(), Y: axis(), Marks: marks}, {Heat: heat}}}.SVG(true)
		if texts(t, svg); badCoordinate.Match(svg) {
			t.Fatalf("a coordinate is not finite: %s", badCoordinate.Find(svg))
		}
	})
}

func TestLabelsStayText(t *testing.T) {
	for _, label := range []string{`</text><script>x</script>`, `"><image href="x"/>`, `{{.}} %s $\frac$ ]]> &amp;`, "θ 速度 сила"} {
		if found := texts(t, (Sheet{Title: label, Columns: 1, Panels: []*Panel{{X: Axis{Label: label}}}}).SVG(true)); !slices.Contains(found, label) {
			t.Errorf("%q is not among %q", label, found)
		}
	}
}

func TestTicksAreRoundAndDistinct(t *testing.T) {
	for _, c := range []struct {
		axis     Axis
		from, to float64
		want     []string
	}{
		{Axis{}, -0.25, 0.61, []string{"−0.2", "0", "0.2", "0.4", "0.6"}},
		{Axis{}, 1000.0001, 1000.0009, []string{"1000.0002", "1000.0004", "1000.0006", "1000.0008"}},
		{Axis{Whole: true}, 0.5, 2.5, []string{"1", "2"}},
		{Axis{Log: true}, 0.5, 3000, []string{"1", "10", "100", "1000"}},
	} {
		var labels []string
		for _, tick := range c.axis.ticks(6).Ticks(c.from, c.to) {
			labels = append(labels, tick.Label)
		}
		if !slices.Equal(labels, c.want) {
			t.Errorf("from %g to %g the ticks are %q", c.from, c.to, labels)
		}
	}
}
