package report

import (
	"bytes"
	_ "embed" // for the page's template
	"fmt"
	"html/template"
	"path/filepath"

	"github.com/hbm-lang/hbm/runtime/report/chart"
	"github.com/hbm-lang/hbm/runtime/report/figures"
	"github.com/hbm-lang/hbm/runtime/result"
)

//go:embed page.html
var pageTemplate string

// Files returns report.html and the figures, by their paths within a folder of results. A figure that
// cannot be drawn is left out, and the page says so.
func Files(run *result.Run, modelText string) (map[string][]byte, error) {
	d := &document{Run: run, Name: filepath.Base(run.Model), Source: modelText, files: map[string][]byte{}}
	d.addResults(run.Results)
	layout, err := template.New("page").Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var html bytes.Buffer
	err = layout.Execute(&html, d)
	d.files["report.html"] = html.Bytes()
	return d.files, err
}

// document is what the page's template reads.
type document struct {
	*result.Run
	Name, Source string
	Findings     []finding
	Sections     []*section

	files map[string][]byte
}

// finding is the verdict on one result.
type finding struct {
	Subject            string
	Answers, Sentences []string
}

type section struct {
	Heading string
	Notes   []string
	Blocks  []block
}

// block is a table or a picture.
type block struct {
	Table   *grid
	Picture *picture
}

// picture is a figure whose panels are apart where they can be, so that a narrow screen stacks them.
type picture struct {
	Title, Caption string
	Joined         bool
	Legend         []legendEntry
	Panels         []template.HTML
}

type legendEntry struct {
	Swatch template.HTML
	Label  string
}

func (d *document) section(heading string) *section {
	d.Sections = append(d.Sections, &section{Heading: heading})
	return d.Sections[len(d.Sections)-1]
}

// draw adds figures of a result to a section and to the files. The run is worth more than any figure of it,
// so a panic while drawing costs only that figure.
func draw[R any](d *document, s *section, r R, makers ...func(R) figures.Figure) {
	for _, makeFigure := range makers {
		func() {
			defer func() {
				if failure := recover(); failure != nil {
					s.Notes = append(s.Notes, fmt.Sprintf("A figure could not be drawn: %v.", failure))
				}
			}()
			if f := makeFigure(r); len(f.Panels) > 0 {
				s.Blocks = append(s.Blocks, block{Picture: pictureOf(f)})
				d.files[d.freePath(f.Name)] = f.SVG(true)
			}
		}()
	}
}

// freePath numbers the second and later figures of a kind.
func (d *document) freePath(name string) string {
	path := "figures/" + name + ".svg"
	for n := 2; d.files[path] != nil; n++ {
		path = fmt.Sprintf("figures/%s-%d.svg", name, n)
	}
	return path
}

// pictureOf trusts the SVG as markup, since package chart escapes all the text in it.
func pictureOf(f figures.Figure) *picture {
	p := &picture{Title: f.Title, Caption: f.Caption, Joined: f.Joined}
	for _, m := range f.Legend() {
		p.Legend = append(p.Legend, legendEntry{template.HTML(m.Swatch()), m.Label})
	}
	if f.Joined {
		p.Panels = []template.HTML{template.HTML(f.SVG(false))}
		return p
	}
	for i := range f.Panels {
		p.Panels = append(p.Panels, template.HTML(chart.Sheet{Title: f.Title, Columns: 1, Panels: f.Panels[i : i+1]}.SVG(false)))
	}
	return p
}
