package data

import (
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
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
	for lines := (scanner{text: text, line: 1}); !lines.done() && lines.line <= maxTitleLines+1 && lines.offset <= maxTitleBytes; lines.skipLine() {
		body, cells := splitMatrixRow(lines)
		switch {
		case allEmpty(cells) || text[lines.offset] == '#':
		case !startsMatrix(cells, body.separator, above):
			above = cells
		default:
			return matrixLayout(body, cells, above)
		}
	}
	return nil, fault(0, "", "the file holds no rows of numbers")
}

// splitMatrixRow splits a line at the first separator that leaves numbers
// after the first cell, or else at the first that splits it at all.
func splitMatrixRow(at scanner) (body scanner, cells []cell) {
	for _, separator := range separators {
		at.separator = separator
		ahead := at
		split := ahead.row(nil)
		if len(split) > 1 && !slices.ContainsFunc(split, startsLikeBadNumber) {
			return at, split
		}
		if len(cells) < 2 && (len(split) > 1 || separator == noSeparator) {
			body, cells = at, split
		}
	}
	return body, cells
}

func startsLikeBadNumber(c cell) bool {
	digits := strings.TrimLeft(c.text, "+-.")
	return digits != "" && digits[0]-'0' <= 9 && !isNumeric(c)
}

// startsMatrix tells a row of numbers, sound or not, from a title or a header.
func startsMatrix(cells []cell, separator byte, above []cell) bool {
	first, last := cells[0], cells[len(cells)-1]
	switch {
	case first.text == "": // the corner above row names
		return false
	case isNumeric(first), len(cells) == 1 && startsLikeBadNumber(first):
		return true
	case separator == blanks: // a title such as "Week 1" also ends in a number
		return isNumeric(last) && (len(above) == len(cells)-1 && above[0].quoted == first.quoted || !slices.ContainsFunc(cells[1:], isText) && len(cells) > 2)
	}
	return isNumeric(last)
}

func isText(c cell) bool { return !isNumeric(c) }

// matrixLayout places the columns, given the first row and the line of names above it.
func matrixLayout(body scanner, cells, above []cell) (*layout, error) {
	for cells[len(cells)-1].text == "" && (len(above) < len(cells) || above[len(cells)-1].text == "") {
		cells = cells[:len(cells)-1] // a separator ends the line
	}
	first := 0
	switch {
	case above == nil || len(cells) == 1:
	case len(above) == len(cells) && above[0].text == "",
		len(above) >= len(cells)-1 && isText(cells[0]) && !startsLikeBadNumber(cells[0]),
		len(above) == len(cells)-1 && cells[0].quoted && above[0].quoted && !cells[1].quoted:
		first = 1 // row names
	case len(above) == 1 && len(cells) == 2 && body.separator == ',':
		return nil, fault(body.line, "", "one name stands above two cells, so the comma may be a decimal mark; use decimal points, or name both columns")
	}
	l := &layout{body: body, width: len(cells), label: column{at: -1}}
	for at := first; at < len(cells); at++ {
		l.columns = append(l.columns, column{name: strconv.Itoa(at + 1 - first), at: at})
	}
	return l, nil
}
