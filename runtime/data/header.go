package data

import (
	"errors"
	"slices"
	"strings"
)

// separators are tried on a header in this order.
var separators = []byte{'\t', ';', ',', '|', noSeparator, blanks}

// header is a line of the file, read as the names of the columns.
type header struct {
	*request
	line     int
	cells    []cell
	body     scanner     // at the line below
	position map[int]int // from a requested name to its cell
	near     string      // of an incomplete header, the cell most like the first missing name
	clash    error       // set if two cells stand for one name
}

// match reads the cells of a line as a header.
func (r *request) match(line int, cells []cell, body scanner) *header {
	h := &header{request: r, line: line, cells: cells, body: body, position: map[int]int{}}
	for at, c := range cells {
		for _, name := range r.spellings[fold(c.content())] {
			if earlier, taken := h.position[name]; taken && h.clash == nil {
				h.clash = fault(line, r.names[name], "both %s (column %d) and %s (column %d) match this name; rename or remove one",
					excerpt(cells[earlier].content()), earlier+1, excerpt(c.content()), at+1)
			}
			h.position[name] = at
		}
	}
	if !h.complete() {
		h.near = h.suggestion()
	}
	return h
}

func (h *header) complete() bool { return len(h.position) == len(h.names) }

// findHeader returns the last line above the data that holds the requested
// columns. An earlier one is a title that happens to mention them.
func findHeader(text string, requests []*request) (*header, error) {
	var best *header
	lines := scanner{text: text, line: 1}
	for ; lines.nearTop(); lines.skipLine() {
		if best != nil && best.complete() && best.fitsRow(lines) {
			break
		}
		for _, h := range readings(lines, requests) {
			if best == nil || h.complete() || h.closerThan(best) {
				best = h
			}
			if h.complete() {
				break
			}
		}
	}
	switch {
	case best == nil:
		return nil, fault(0, "", "the file is empty; it needs a header and rows")
	case !best.complete():
		return nil, best.missingColumn()
	}
	return best, best.clash
}

// readings lists the ways to read a line as a header, the likeliest first.
func readings(at scanner, requests []*request) (all []*header) {
	for _, separator := range separators {
		body := at
		body.separator = separator
		cells := body.row(nil)
		if allEmpty(cells) {
			return nil
		}
		if len(cells) == 1 && separator != noSeparator {
			continue
		}
		for _, r := range requests {
			h := r.match(at.line, cells, body)
			hashed := strings.HasPrefix(at.text[at.offset:], "#") // as NumPy writes a header
			if hashed && (!h.complete() || separator == blanks && cells[0].text == "#") {
				body.offset, body.line = at.offset+1, at.line
				uncommented := body.row(nil)
				h = r.match(at.line, uncommented, body)
			}
			all = append(all, h)
		}
	}
	return all
}

// fitsRow reports whether a line could be a row of data under this header.
func (h *header) fitsRow(at scanner) bool {
	at.separator = h.body.separator
	cells := at.row(nil)
	if len(cells) < len(h.cells) || allEmpty(cells) {
		return false
	}
	if h.numeric() == 0 {
		return true
	}
	for name := range h.numeric() {
		if isNumeric(cells[h.position[name]]) {
			return true
		}
	}
	return false
}

// numeric returns how many of the requested columns hold numbers.
func (r *request) numeric() int {
	if r.grouped {
		return len(r.names) - 1
	}
	return len(r.names)
}

// isNumeric reports whether a cell holds a number or says that one is missing.
func isNumeric(c cell) bool {
	_, _, err := parseNumber(c.text)
	return c.text != "" && (err == nil || errors.Is(err, errInfinite))
}

func isText(c cell) bool { return !isNumeric(c) }

// closerThan ranks an incomplete header, to choose the line that an error is about.
func (h *header) closerThan(other *header) bool {
	return !other.complete() && slices.Compare(h.merits(), other.merits()) > 0
}

// merits lists the signs that a line was meant as the header, the weightiest first.
func (h *header) merits() []int {
	count := func(holds bool) int {
		if holds {
			return 1
		}
		return 0
	}
	return []int{
		len(h.position),
		count(h.near != "" && len(h.cells) > 1),
		count(h.body.separator != blanks && h.body.separator != noSeparator),
		count(!slices.ContainsFunc(h.cells, isNumeric)),
		count(h.near != ""),
		len(h.cells),
	}
}

// firstMissing returns the first requested name that an incomplete header lacks.
func (h *header) firstMissing() string {
	for name := 0; ; name++ {
		if _, found := h.position[name]; !found {
			return h.names[name]
		}
	}
}

// suggestion returns the unused cell that is nearest to the first missing name, if any is near.
func (h *header) suggestion() string {
	return nearest(h.firstMissing(), func(yield func(string) bool) {
		for _, c := range h.cells {
			if name := c.content(); h.spellings[fold(name)] == nil && !yield(name) {
				return
			}
		}
	})
}

// missingColumn explains why the header is incomplete.
func (h *header) missingColumn() error {
	const noColumn, mostShown = "the file has no such column; ", 12
	if h.near != "" {
		return fault(h.line, h.firstMissing(), noColumn+"did you mean %s? Rename it in the file or in the model", excerpt(h.near))
	}
	if !slices.ContainsFunc(h.cells, isText) {
		return fault(h.line, h.firstMissing(), noColumn+"add a line of column names above the numbers")
	}
	var shown []string
	for _, c := range h.cells[:min(len(h.cells), mostShown)] {
		shown = append(shown, excerpt(c.content()))
	}
	if len(h.cells) > mostShown {
		shown = append(shown, "…")
	}
	return fault(h.line, h.firstMissing(), noColumn+"the header has %s", strings.Join(shown, ", "))
}

// layout works out where the requested columns are in the rows below the header.
func (h *header) layout() *layout {
	l := &layout{body: h.body, width: len(h.cells), label: column{at: -1}}
	shift := 0
	if separator, ok := h.rowNames(); ok {
		l.body.separator, shift = separator, 1
		l.width++
	}
	for name := range h.names {
		at := h.position[name]
		c := column{name: h.cells[at].content(), at: at + shift}
		if name < h.numeric() {
			l.columns = append(l.columns, c)
		} else {
			l.label = c
		}
	}
	return l
}

// rowNames reports whether rows start with a name that has no header cell, as
// R's write.table has it. A header of one cell leaves the separator to the rows.
func (h *header) rowNames() (separator byte, ok bool) {
	candidates := []byte{h.body.separator}
	if len(h.cells) == 1 {
		candidates = separators
	}
	for _, separator := range candidates {
		rows := h.body
		rows.separator = separator
		first, second := rows.nextFilled(), rows.nextFilled()
		if len(first) != len(h.cells)+1 || first[len(h.cells)].text == "" {
			continue
		}
		// Between commas, an unquoted extra cell is more likely a decimal part.
		counted := separator != ',' && first[0].text == "1" && len(second) == len(first) && second[0].text == "2"
		if counted || h.cells[0].quoted && first[0].quoted {
			return separator, true
		}
	}
	return 0, false
}
