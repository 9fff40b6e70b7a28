// Package syntax holds the tree of a model file, positions in its text, and
// the diagnostics that point at them. It imports nothing else of hbm.
package syntax

import (
	"fmt"
	"sort"
	"strings"
	"unicode/utf8"
)

// Source is the text of one file, or of one command-line argument.
type Source struct {
	Name  string
	Text  string
	lines []int // the offset at which each line starts
	tails []int // the offsets of the bytes that do not start a character
}

// NewSource indexes the lines of text. A byte-order mark stays in Text, so
// that offsets are those of the file, but it belongs to no line.
func NewSource(name, text string) *Source {
	s := &Source{Name: name, Text: text}
	s.lines = []int{len(text) - len(strings.TrimPrefix(text, "\ufeff"))}
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
			s.lines = append(s.lines, i+1)
		}
		if !utf8.RuneStart(text[i]) {
			s.tails = append(s.tails, i)
		}
	}
	return s
}

// Position is a place as a person names it. Both figures count from 1, and
// Column counts characters.
type Position struct{ Line, Column int }

// Position returns the place of a byte offset.
func (s *Source) Position(offset int) Position {
	line := s.LineOf(offset)
	start := min(s.LineStart(line), offset)
	tails := sort.SearchInts(s.tails, offset) - sort.SearchInts(s.tails, start)
	return Position{line, 1 + offset - start - tails}
}

// LineOf returns the number of the line that holds a byte offset.
func (s *Source) LineOf(offset int) int { return max(1, sort.SearchInts(s.lines, offset+1)) }

// LineStart returns the offset of a line's first byte, or the length of the
// text for a line past its end.
func (s *Source) LineStart(line int) int {
	if line > len(s.lines) {
		return len(s.Text)
	}
	return s.lines[max(line, 1)-1]
}

// Line returns the text of a line without its ending.
func (s *Source) Line(line int) string {
	return strings.TrimRight(s.Text[s.LineStart(line):s.LineStart(line+1)], "\r\n")
}

// Span is the bytes of a source from Start up to End. The zero Span is nowhere.
type Span struct {
	Source     *Source
	Start, End int
}

// Where returns the span itself, which makes every type that embeds it a Node.
func (s Span) Where() Span { return s }

// To returns the span from the start of s to the end of last.
func (s Span) To(last Span) Span { return Span{s.Source, s.Start, last.End} }

// Text returns the bytes of the span.
func (s Span) Text() string { return s.Source.Text[s.Start:s.End] }

// Position returns the place where the span starts.
func (s Span) Position() Position { return s.Source.Position(s.Start) }

// Location returns "file:line:column".
func (s Span) Location() string {
	p := s.Position()
	return fmt.Sprintf("%s:%d:%d", s.Source.Name, p.Line, p.Column)
}
