package syntax

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/text/width"
)

// maxDiagnostics is how many errors are collected before the rest are dropped.
const maxDiagnostics = 100

// Diagnostic is one error in a source.
type Diagnostic struct {
	Span    Span
	Message string
	Mend    string // what would likely put it right; may be empty
	Notes   []Note // other places that bear on it
}

// Note points at a second place, such as an earlier definition.
type Note struct {
	Span    Span
	Message string
}

// Error renders "file:line:column: message", the source line with a caret,
// the mend and the notes.
func (d Diagnostic) Error() string {
	text := excerpt(d.Span, d.Message)
	if d.Mend != "" {
		text += "\n  " + strings.ReplaceAll(d.Mend, "\n", "\n  ")
	}
	for _, n := range d.Notes {
		text += "\n" + excerpt(n.Span, "note: "+n.Message)
	}
	return strings.Map(printable, text)
}

// Diagnostics is every error found in one pass.
type Diagnostics []Diagnostic

// Add records d, unless it repeats an earlier error or the list is full.
func (ds *Diagnostics) Add(d Diagnostic) {
	same := func(e Diagnostic) bool { return e.Span == d.Span && e.Message == d.Message }
	if !ds.Full() && !slices.ContainsFunc(*ds, same) {
		*ds = append(*ds, d)
	}
}

// Full reports whether further errors would be dropped.
func (ds Diagnostics) Full() bool { return len(ds) >= maxDiagnostics }

// Err returns the errors in order of file and position, or nil if there are none.
func (ds Diagnostics) Err() error {
	if len(ds) == 0 {
		return nil
	}
	slices.SortStableFunc(ds, func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Span.Source.Name, b.Span.Source.Name), cmp.Compare(a.Span.Start, b.Span.Start))
	})
	return ds
}

// Error renders each diagnostic in turn.
func (ds Diagnostics) Error() string {
	parts := make([]string, len(ds))
	for i, d := range ds {
		parts[i] = d.Error()
	}
	if ds.Full() {
		parts = append(parts, fmt.Sprintf("stopped after %d errors", len(ds)))
	}
	return strings.Join(parts, "\n")
}

// excerpt renders a message above its source line, which it underlines. A long
// line is cut to the characters around the start of the span.
func excerpt(s Span, message string) string {
	const reach = 80
	at := s.Position()
	line := []rune(strings.ReplaceAll(s.Source.Line(at.Line), "\t", " "))
	column := min(at.Column-1, len(line))
	before, after := string(line[max(0, column-reach):column]), line[column:min(len(line), column+reach)]
	marked := after[:min(len(after), len([]rune(s.Text())))]
	shown := string(after)
	if column > reach {
		before = "…" + before
	}
	if column+reach < len(line) {
		shown += "…"
	}
	caret := strings.Repeat(" ", cells(before)) + "^" + strings.Repeat("~", max(0, cells(string(marked))-1))
	return fmt.Sprintf("%s: %s\n    %s%s\n    %s", s.Location(), message, before, shown, caret)
}

// cells returns how many terminal cells text takes up.
func cells(text string) int {
	n := 0
	for _, r := range text {
		switch kind := width.LookupRune(r).Kind(); {
		case unicode.Is(unicode.Mn, r):
		case kind == width.EastAsianWide || kind == width.EastAsianFullwidth:
			n += 2
		default:
			n++
		}
	}
	return n
}

// printable keeps a file's control characters from reaching the terminal.
func printable(r rune) rune {
	if r == '\n' || unicode.IsGraphic(r) {
		return r
	}
	return unicode.ReplacementChar
}
