package lsp

import (
	"maps"
	"net/url"
	"path/filepath"
	"slices"
	"strings"
	"unicode/utf16"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/hbm-lang/hbm/lang/syntax"
)

// positionOf returns the place of a byte offset. The protocol counts lines from 0, and UTF-16 code units
// along them.
func positionOf(source *syntax.Source, offset int) protocol.Position {
	line, units := source.LineOf(offset), 0
	for _, r := range source.Text[lineStart(source, line):offset] {
		units += utf16.RuneLen(r)
	}
	return protocol.Position{Line: protocol.UInteger(line - 1), Character: protocol.UInteger(units)}
}

// offsetOf undoes positionOf. A place past the end of a line is its end.
func offsetOf(source *syntax.Source, p protocol.Position) int {
	line, units := int(p.Line)+1, 0
	start, end := lineStart(source, line), source.LineStart(line)+len(source.Line(line))
	for i, r := range source.Text[start:end] {
		if units += utf16.RuneLen(r); units > int(p.Character) {
			return start + i
		}
	}
	return end
}

// lineStart counts a byte-order mark in, as an editor that sends one does.
func lineStart(source *syntax.Source, line int) int {
	if line == 1 {
		return 0
	}
	return source.LineStart(line)
}

func rangeOf(span syntax.Span) protocol.Range {
	return protocol.Range{Start: positionOf(span.Source, span.Start), End: positionOf(span.Source, span.End)}
}

// pathOf returns the file that a URI names. Any other URI serves as its own name.
func pathOf(uri string) string {
	u, err := url.Parse(uri)
	if err != nil || u.Scheme != "file" {
		return uri
	}
	if rest := strings.TrimPrefix(u.Path, "/"); filepath.VolumeName(rest) != "" {
		return filepath.Clean(rest)
	}
	return filepath.Clean(u.Path)
}

// uriOf returns the URI of an open document as the editor spells it, or that of a file, or "" for what
// is neither, such as the library's own text.
func (s *server) uriOf(path string) string {
	for _, uri := range slices.Sorted(maps.Keys(s.documents)) {
		if s.documents[uri].path == path {
			return uri
		}
	}
	if !filepath.IsAbs(path) {
		return ""
	}
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// locate reports whether the editor can go to a span, and where that is.
func (s *server) locate(span syntax.Span) (protocol.Location, bool) {
	if span.Source == nil {
		return protocol.Location{}, false
	}
	uri := s.uriOf(span.Source.Name)
	return protocol.Location{URI: uri, Range: rangeOf(span)}, uri != ""
}

// touches reports whether a cursor at the offset is in the span or at one of its ends.
func touches(span syntax.Span, offset int) bool { return span.Start <= offset && offset <= span.End }
