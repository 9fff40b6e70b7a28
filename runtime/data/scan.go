package data

import "strings"

// Two separators have a special meaning.
const (
	blanks      = ' '  // any run of spaces and tabs
	noSeparator = '\n' // the file has one column
)

// cell is a piece of a row, without its quotes and surrounding blanks.
type cell struct {
	text   string // quotes inside a quoted cell are still doubled
	quoted bool
}

// content returns the cell's text as its author meant it.
func (c cell) content() string {
	if c.quoted {
		return unguard(strings.ReplaceAll(c.text, `""`, `"`))
	}
	return unguard(c.text)
}

// scanner splits text into rows of cells that point into the text. Unlike
// encoding/csv it allocates nothing per row and can start at any row.
type scanner struct {
	text      string
	separator byte
	offset    int // of the next row
	line      int // of the next row
}

// row appends the next row's cells to cells[:0]. It keeps at most maxColumns+1.
func (s *scanner) row(cells []cell) []cell {
	cells = cells[:0]
	for {
		if c := s.cell(); len(cells) <= maxColumns {
			cells = append(cells, c)
		}
		if s.separator == blanks {
			s.offset = s.skipPadding(s.offset)
		}
		if s.offset == len(s.text) || s.text[s.offset] == '\n' {
			s.offset = min(s.offset+1, len(s.text))
			s.line++
			return cells
		}
		if s.separator != blanks {
			s.offset++
		}
	}
}

// cell reads up to the next separator or line end.
func (s *scanner) cell() cell {
	text, from := s.text, s.skipPadding(s.offset)
	if from < len(text) && text[from] == '"' {
		if c, ok := s.quotedCell(from + 1); ok {
			return c
		}
	}
	to := from
	for to < len(text) && !s.endsCell(text[to]) {
		to++
	}
	s.offset = to
	return cell{text: trim(text[from:to])}
}

// quotedCell reads a cell whose content starts at from. It fails unless a quote
// closes the cell, so that a stray quote does not swallow the rows below it.
func (s *scanner) quotedCell(from int) (cell, bool) {
	to := from
	for {
		n := strings.IndexByte(s.text[to:], '"')
		if n < 0 {
			return cell{}, false
		}
		to += n
		if !strings.HasPrefix(s.text[to:], `""`) {
			break
		}
		to += 2
	}
	next := to + 1
	if s.separator != blanks {
		next = s.skipPadding(next)
	}
	if next < len(s.text) && !s.endsCell(s.text[next]) {
		return cell{}, false
	}
	s.offset = next
	s.line += strings.Count(s.text[from:to], "\n")
	return cell{text: trim(s.text[from:to]), quoted: true}, true
}

func (s *scanner) endsCell(b byte) bool {
	return b == s.separator || b == '\n' || s.separator == blanks && isPadding(b)
}

func (s *scanner) skipPadding(i int) int {
	for i < len(s.text) && isPadding(s.text[i]) && (s.text[i] != s.separator || s.separator == blanks) {
		i++
	}
	return i
}

func (s *scanner) done() bool { return s.offset == len(s.text) }

// nearTop reports whether the next line may still be a title or the header.
func (s *scanner) nearTop() bool {
	return !s.done() && s.line <= maxTitleLines+1 && s.offset <= maxTitleBytes
}

// rowAt returns the row that starts on the given line, looking back from the end.
func (s *scanner) rowAt(line int32) []cell {
	at := *s
	at.offset = len(s.text) + 1
	for n := s.line + strings.Count(s.text[s.offset:], "\n"); n >= int(line); n-- {
		at.offset = strings.LastIndexByte(s.text[:at.offset-1], '\n') + 1
	}
	return at.row(nil)
}

// everyLineStarts reports whether all the remaining lines that are not blank start with prefix.
func (s *scanner) everyLineStarts(prefix string) bool {
	for line := range strings.Lines(s.text[s.offset:]) {
		if !strings.HasPrefix(line, prefix) && strings.TrimSpace(line) != "" {
			return false
		}
	}
	return true
}

// skipLine moves to the next line, whatever quotes this one holds.
func (s *scanner) skipLine() {
	_, rest, _ := strings.Cut(s.text[s.offset:], "\n")
	s.offset = len(s.text) - len(rest)
	s.line++
}

// atComment reports whether the next line starts with "# " or "##".
func (s *scanner) atComment() bool {
	rest := s.text[s.offset:]
	return len(rest) > 1 && rest[0] == '#' && (rest[1] == ' ' || rest[1] == '#')
}

// nextFilled returns the next row that is neither empty nor a comment, or nil.
func (s *scanner) nextFilled() (cells []cell) {
	for !s.done() {
		if s.atComment() {
			s.skipLine()
		} else if cells = s.row(cells); !allEmpty(cells) {
			return cells
		}
	}
	return nil
}

func isPadding(b byte) bool { return b <= ' ' && (b == ' ' || b == '\t' || b == '\r') }

// trim is strings.TrimSpace with a short cut for cells that plainly need none.
func trim(text string) string {
	if text != "" && text[0]-'!' <= '~'-'!' && text[len(text)-1]-'!' <= '~'-'!' {
		return text
	}
	return strings.TrimSpace(text)
}

func allEmpty(cells []cell) bool {
	for _, c := range cells {
		if c.text != "" {
			return false
		}
	}
	return true
}
