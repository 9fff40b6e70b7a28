package data

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// ReadMatrix reads a bare list or matrix of numbers and returns it row by row.
// A header and row names are optional, and no value may be missing. A fault of
// the file is an [*Error]; name is used in messages.
func ReadMatrix(name string, r io.Reader) (values []float64, rows, cols int, err error) {
	t, err := readMatrix(r)
	if err != nil {
		return nil, 0, 0, inFile(name, err)
	}
	rows, cols = len(t.lines), len(t.values)
	values = make([]float64, 0, rows*cols)
	for row, line := range t.lines {
		for k, column := range t.values {
			if math.IsNaN(column[row]) {
				return nil, 0, 0, inFile(name, fault(int(line), strconv.Itoa(k+1), "the value is missing, and a constant needs all of its entries"))
			}
			values = append(values, column[row])
		}
	}
	return values, rows, cols, nil
}

func readMatrix(r io.Reader) (*table, error) {
	file, err := slurp(r)
	if err != nil {
		return nil, err
	}
	l, err := firstSheet(file, findMatrix)
	if err != nil {
		return nil, err
	}
	return l.read()
}

// findMatrix returns the layout of the first line that holds numbers.
func findMatrix(text string) (*layout, error) {
	var above []cell // the nearest line of names
	for lines := (scanner{text: text, line: 1}); lines.nearTop(); lines.skipLine() {
		body, cells := splitMatrixRow(lines)
		switch {
		case allEmpty(cells) || text[lines.offset] == '#' && !isSheetError(cells[0].text):
		case startsMatrix(cells, body.separator, above):
			return matrixLayout(body, cells, above)
		default:
			above = cells
		}
	}
	return nil, fault(0, "", "the file holds no rows of numbers")
}

// splitMatrixRow splits a line at the first separator that breaks no number,
// or else at the first that splits it at all.
func splitMatrixRow(at scanner) (body scanner, cells []cell) {
	for _, separator := range separators {
		at.separator = separator
		ahead := at
		split := ahead.row(nil)
		if len(split) > 1 && !slices.ContainsFunc(split, isBrokenNumber) {
			return at, split
		}
		if len(cells) < 2 && (len(split) > 1 || separator == noSeparator) {
			body, cells = at, split
		}
	}
	return body, cells
}

// isBrokenNumber reports whether a cell was meant as a number but is none.
func isBrokenNumber(c cell) bool {
	first, _ := utf8.DecodeRuneInString(strings.TrimLeft(c.text, "+-.("))
	return (unicode.IsDigit(first) || isSheetError(c.text)) && isText(c)
}

// startsMatrix tells a row of numbers, sound or not, from a title or a header.
func startsMatrix(cells []cell, separator byte, above []cell) bool {
	first, rest := cells[0], cells[1:]
	switch {
	case isNumeric(first), len(cells) == 1 && isBrokenNumber(first):
		return true
	case first.text == "" && countsUp(rest): // pandas names columns 0, 1, 2, …
		return false
	case separator == blanks && len(above) != len(rest): // a title such as "Week 1" ends in a number
		return len(rest) > 1 && !slices.ContainsFunc(rest, isText)
	}
	return slices.ContainsFunc(rest, isNumeric)
}

// countsUp reports whether the cells are 0, 1, 2, … or 1, 2, 3, ….
func countsUp(cells []cell) bool {
	first := 0
	if len(cells) > 0 && cells[0].text == "1" {
		first = 1
	}
	for i, c := range cells {
		if c.text != strconv.Itoa(first+i) {
			return false
		}
	}
	return true
}

// matrixLayout places the columns, given the first row and the line of names above it.
func matrixLayout(body scanner, cells, above []cell) (*layout, error) {
	for cells[len(cells)-1].text == "" && (len(above) < len(cells) || above[len(cells)-1].text == "") {
		cells = cells[:len(cells)-1] // a separator ends the line
	}
	first := 0
	if hasRowNames(body, cells, above) {
		first = 1
	} else if len(above) == 1 && len(cells) == 2 && body.separator == ',' && !strings.Contains(cells[0].text+cells[1].text, ".") {
		return nil, fault(body.line, "", "one name stands above two cells, so the comma may be a decimal mark; use decimal points, or name both columns")
	}
	l := &layout{body: body, width: len(cells), label: column{at: -1}}
	for at := first; at < len(cells); at++ {
		l.columns = append(l.columns, column{name: strconv.Itoa(at + 1 - first), at: at})
	}
	return l, nil
}

// hasRowNames reports whether the first column names the rows: the header has
// an empty corner or, as R writes it, none; or no cell of the column is a number.
func hasRowNames(body scanner, cells, above []cell) bool {
	switch {
	case len(cells) == 1 || len(above) < max(len(cells)-1, 1):
		return false
	case len(above) == len(cells) && above[0].text == "",
		len(above) == len(cells)-1 && cells[0].quoted && above[0].quoted && !cells[1].quoted:
		return true
	}
	for row := body.nextFilled(); row != nil; row = body.nextFilled() {
		if row[0].text == "" || isNumeric(row[0]) || isBrokenNumber(row[0]) {
			return false
		}
	}
	return true
}
