package data

import (
	"runtime"
	"strings"
	"sync"
)

// minPartBytes is the least text that is worth a goroutine.
const minPartBytes = 1 << 17

// column is a wanted column of the file.
type column struct {
	name string // as the file spells it
	at   int    // its cell in a row
}

// layout says how to read the rows of a file.
type layout struct {
	body    scanner  // at the first row
	width   int      // cells in a row
	padded  int      // cells in the first row, which may have further empty ones
	columns []column // those that hold numbers
	label   column   // at is -1 if there are no labels

	hashedLabels bool // every row starts with a label such as #1
}

// table holds the wanted columns of some rows, in the file's order.
type table struct {
	values [][]float64 // [column][row]
	lines  []int32
	units  []int32 // each row's index into labels, if there are labels
	labels labels
	marks  []sightings // one a column
}

// part is a run of lines that one goroutine reads into its own rows of a table.
type part struct {
	*layout
	table
	scanner  scanner
	end      int // the offset at which the next part starts
	from, to int // its rows
	err      error
}

// read parses the rows of the file.
func (l *layout) read() (*table, error) {
	if l.width > maxColumns {
		return nil, fault(l.body.line-1, "", "the file has more than %d columns, which is the limit", maxColumns)
	}
	first := l.body
	l.padded = len(first.nextFilled())
	l.hashedLabels = l.label.at == 0 && l.body.everyLineStarts("#")
	t, err := l.readParts(min(runtime.GOMAXPROCS(0), 1+(len(l.body.text)-l.body.offset)/minPartBytes))
	if err != nil {
		return nil, err
	}
	if len(t.lines) == 0 {
		return nil, fault(0, "", "the file has a header but no rows of data")
	}
	if err := l.checkLastRow(t.lines); err != nil {
		return nil, err
	}
	return t, l.checkMarks(t.marks)
}

// checkLastRow refuses a spreadsheet's closing row of totals, which would pass for data.
func (l *layout) checkLastRow(lines []int32) error {
	n := len(lines)
	if n < 2 {
		return nil
	}
	last, above := l.body.rowAt(lines[n-1])[0], l.body.rowAt(lines[n-2])[0]
	if !last.quoted && isSummary(last.text) && last.text != above.text {
		return fault(int(lines[n-1]), "", "%s looks like a summary of the rows above; remove the row, or put the word in quotes if it is data", excerpt(last.text))
	}
	return nil
}

func isSummary(word string) bool {
	return isOneOf(strings.TrimSuffix(word, ":"), "total", "totals", "grand total", "sum", "mean", "average")
}

// readParts reads count parts at once. Each presumes that it starts on a row.
// If a quoted cell turns out to run from one into the next, it starts again with one.
func (l *layout) readParts(count int) (*table, error) {
	parts, rows := l.split(count)
	if rows*max(len(l.columns), 1) > maxValues {
		return nil, fault(0, "", "%d rows of %d columns are more than the limit of %d values", rows, len(l.columns), maxValues)
	}
	t := &table{lines: make([]int32, rows), marks: make([]sightings, len(l.columns))}
	for range l.columns {
		t.values = append(t.values, make([]float64, rows))
	}
	if l.label.at >= 0 {
		t.units = make([]int32, rows)
	}
	var running sync.WaitGroup
	for _, p := range parts {
		p.table = table{values: t.values, lines: t.lines, units: t.units, marks: make([]sightings, len(l.columns))}
		running.Go(func() { p.err = p.readRows() })
	}
	running.Wait()
	for _, p := range parts {
		if p.err != nil {
			return nil, p.err
		}
		if p.scanner.offset > p.end {
			return l.readParts(1)
		}
	}
	t.join(parts)
	return t, nil
}

// split cuts the body at line ends, and sets aside enough rows for each part.
func (l *layout) split(count int) (parts []*part, rows int) {
	next := l.body
	for ; count > 0 && !next.done(); count-- {
		p := &part{layout: l, scanner: next, from: rows, to: rows}
		next.offset += (len(next.text) - next.offset) / count
		next.skipLine()
		p.end = next.offset
		text := next.text[p.scanner.offset:p.end]
		lines := strings.Count(text, "\n")
		next.line = p.scanner.line + lines
		if next.done() && !strings.HasSuffix(text, "\n") {
			lines++
		}
		rows += min(lines, len(text)/l.width+1) // a row takes at least a byte a cell
		parts = append(parts, p)
	}
	return parts, rows
}

func (p *part) readRows() error {
	var cells []cell
	s, row := p.scanner, p.from // local, so that goroutines write to no shared cache line
	for s.offset < p.end {
		if s.atComment() {
			s.skipLine()
			continue
		}
		line, hashed := s.line, s.text[s.offset] == '#'
		cells = s.row(cells)
		hashed = hashed && !isSheetError(cells[0].text)
		if allEmpty(cells) || hashed && len(cells) < p.width && !p.hashedLabels {
			continue
		}
		if hashed && !p.hashedLabels {
			return fault(line, "", `this line starts with # and may be a row or a comment; put its first cell in quotes, or a blank after the #`)
		}
		if err := p.checkWidth(cells, line); err != nil {
			return err
		}
		if err := p.store(cells, row, line); err != nil {
			return err
		}
		row++
	}
	p.scanner, p.to = s, row
	return nil
}

// checkWidth refuses a row whose cells may have slipped out of their columns.
func (l *layout) checkWidth(cells []cell, line int) error {
	switch n := len(cells); {
	case n == l.width, n > l.width && n == l.padded && allEmpty(cells[l.width:]):
		return nil
	case n < l.width:
		return fault(line, "", "this row has only %d of %d cells; write NA for a missing value, or start the line with \"# \" if it is a note", n, l.width)
	case l.body.separator == ',':
		return fault(line, "", "this row has %d cells instead of %d; write numbers without commas, and put text that holds one in quotes", n, l.width)
	}
	return fault(line, "", "this row has %d cells instead of %d; name every column, and put text that holds the separator in quotes", len(cells), l.width)
}

func (p *part) store(cells []cell, row, line int) error {
	p.lines[row] = int32(line)
	for i, c := range p.columns {
		text := cells[c.at].text
		value, m, err := parseNumber(text)
		if err != nil {
			return fault(line, c.name, "%s %v", excerpt(text), err)
		}
		p.values[i][row] = value
		if seen := &p.marks[i][m]; seen.line == 0 {
			*seen = sighting{line, text}
		}
	}
	if p.units == nil {
		return nil
	}
	unit, err := p.labels.ofCell(cells[p.label.at])
	if err != nil {
		return fault(line, p.label.name, "%v", err)
	}
	p.units[row] = unit
	return nil
}

// join closes the gaps that skipped lines left between the parts' rows, and
// numbers the units across the parts.
func (t *table) join(parts []*part) {
	rows := 0
	for _, p := range parts {
		for i, values := range t.values {
			copy(values[rows:], values[p.from:p.to])
			t.marks[i].add(&p.marks[i])
		}
		copy(t.lines[rows:], t.lines[p.from:p.to])
		if t.units != nil {
			renumbered := t.labels.merge(&p.labels)
			for i, unit := range t.units[p.from:p.to] {
				t.units[rows+i] = renumbered[unit]
			}
		}
		rows += p.to - p.from
	}
	for i := range t.values {
		t.values[i] = t.values[i][:rows]
	}
	t.lines = t.lines[:rows]
	if t.units != nil {
		t.units = t.units[:rows]
	}
}

// checkMarks refuses numbers whose decimal mark is in doubt.
func (l *layout) checkMarks(marks []sightings) error {
	var all sightings
	for i := range marks {
		all.add(&marks[i])
	}
	usual := point
	if l.body.separator == ';' {
		usual = comma
	}
	for i, c := range l.columns {
		if err := marks[i].check(c.name, all.decimalMark(usual)); err != nil {
			return err
		}
	}
	return nil
}
