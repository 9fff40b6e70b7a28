// Package format lays out a model file in the standard way.
//
// It changes only white space. Line breaks stay where the author put them, so
// comments, blank lines and calls spread over several lines all survive.
package format

import (
	"cmp"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

const indent = "  "

// Source returns text formatted, with LF line ends and no byte-order mark.
// Text with syntax errors is refused with a syntax.Diagnostics.
func Source(name string, text []byte) ([]byte, error) {
	file, err := parser.File(name, text)
	if err != nil {
		return nil, err
	}
	marks := mark(file)
	return []byte(render(layout(sourceLines(file), marks))), nil
}

// marks holds what only the tree knows about tokens, by byte offset.
type marks struct {
	statement map[int]bool // a statement starts here
	suffixed  map[int]bool // a bracket after the token that ends here is a call, an index or a shape
	prefix    map[int]bool // a unary sign starts here
}

func mark(file *syntax.File) marks {
	m := marks{map[int]bool{}, map[int]bool{}, map[int]bool{}}
	for _, s := range file.Stmts {
		syntax.Walk(s, func(n syntax.Node) {
			switch n := n.(type) {
			case *syntax.Return:
				// The result of `fn f(x) = e` is no statement in the text.
				m.statement[n.Start] = n.Start != n.Value.Where().Start
			case syntax.Stmt:
				m.statement[n.Where().Start] = true
			case *syntax.Task:
				m.suffixed[n.Name.End] = true
			case *syntax.Unary:
				m.prefix[n.Start] = n.Op != "not"
			case *syntax.Call:
				m.suffixed[n.Fn.Where().End] = true
			case *syntax.Index:
				m.suffixed[n.X.Where().End] = true
			}
			for _, name := range syntax.Declared(n) {
				m.suffixed[name.End] = true
			}
		})
	}
	return m
}

// sourceLines groups tokens and comments by line. An empty group stands for a
// run of blank lines.
func sourceLines(file *syntax.File) (lines [][]syntax.Span) {
	all := slices.Concat(file.Tokens, file.Comments)
	slices.SortFunc(all, func(a, b syntax.Span) int { return cmp.Compare(a.Start, b.Start) })
	previous := 0
	for _, t := range all {
		line := file.Source.LineOf(t.Start)
		if previous > 0 && line > previous+1 {
			lines = append(lines, nil)
		}
		if line > previous {
			lines = append(lines, nil)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], t)
		previous = line
	}
	return lines
}

// line is one line of output.
type line struct {
	depth         int
	code, comment string
}

// layout indents each line one step further than the line that opened the
// innermost bracket around it. A statement that runs on outside brackets is
// indented one step too.
func layout(source [][]syntax.Span, m marks) []line {
	type bracket struct {
		depth int // of the line that opens it
		block bool
	}
	open := []bracket{{-1, true}}
	lines := make([]line, len(source))
	for i, tokens := range source {
		l, inner := &lines[i], open[len(open)-1]
		if n := len(tokens) - 1; n >= 0 && strings.HasPrefix(tokens[n].Text(), "#") {
			tokens, l.comment = tokens[:n], strings.TrimSpace(tokens[n].Text())
		}
		l.depth, l.code = inner.depth+1, join(tokens, m)
		switch {
		case len(tokens) == 0 || m.statement[tokens[0].Start]:
		case isOneOf(tokens[0], ")", "]", "}"):
			l.depth--
		case inner.block && !isOneOf(tokens[0], "{"):
			l.depth++
		}
		depth := l.depth
		for _, t := range tokens {
			switch {
			case isOneOf(t, "(", "[", "{"):
				open = append(open, bracket{depth, isOneOf(t, "{")})
			case isOneOf(t, ")", "]", "}"):
				depth, open = min(depth, open[len(open)-1].depth), open[:len(open)-1]
			}
		}
	}
	return lines
}

// join writes the tokens of one line with the standard spaces between them.
func join(tokens []syntax.Span, m marks) string {
	var b strings.Builder
	for i, t := range tokens {
		if i > 0 && spaced(tokens[i-1], t, m) {
			b.WriteByte(' ')
		}
		b.WriteString(t.Text())
	}
	return b.String()
}

func spaced(a, b syntax.Span, m marks) bool {
	switch {
	case isOneOf(b, ",", ";", ")", "]"):
		return false
	case isOneOf(a, ","):
		return true
	case isOneOf(a, "(", "[", "^", ":"), isOneOf(b, "^", ":"), m.prefix[a.Start]:
		return false
	}
	return !m.suffixed[a.End] || !isOneOf(b, "(", "[")
}

func isOneOf(t syntax.Span, signs ...string) bool { return slices.Contains(signs, t.Text()) }

// render writes the lines. The comments at the ends of neighbouring lines
// start in one column.
func render(lines []line) string {
	var b strings.Builder
	column := 0
	for i, l := range lines {
		if l.code != "" || l.comment != "" {
			b.WriteString(strings.Repeat(indent, l.depth) + l.code)
		}
		if !l.annotated() {
			column = 0
		} else {
			if column == 0 {
				column = commentColumn(lines[i:])
			}
			b.WriteString(strings.Repeat(" ", max(column-l.width(), commentGap)))
		}
		b.WriteString(l.comment + "\n")
	}
	return b.String()
}

const (
	commentGap = 2
	longLine   = 80 // a longer line does not push its neighbours' comments out
)

// commentColumn returns where the comments of the leading annotated lines start.
func commentColumn(lines []line) int {
	widest := 0
	for _, l := range lines {
		if !l.annotated() {
			break
		}
		if l.width() <= longLine {
			widest = max(widest, l.width())
		}
	}
	return widest + commentGap
}

func (l line) annotated() bool { return l.code != "" && l.comment != "" }

func (l line) width() int { return l.depth*len(indent) + len([]rune(l.code)) }
