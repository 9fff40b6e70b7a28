package data

import (
	"bufio"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"
)

// WriteCSV writes the set so that [Read] gives it back exactly. Missing values
// are NA. A column that the schema names twice is written once.
func (s *Set) WriteCSV(w io.Writer, schema Schema) error {
	names, columns := s.distinctColumns(schema)
	out := bufio.NewWriter(w)
	line := []byte(strings.Join(names, ",") + "\n")
	if _, err := out.Write(line); err != nil {
		return err
	}
	for unit := range s.Units() {
		label := ""
		if s.Labels != nil && schema.GroupBy != "" {
			label = textCell(s.Labels[unit])
		} else if schema.GroupBy != "" {
			label = strconv.Itoa(unit + 1)
		}
		for row, end := s.Rows(unit); row < end; row++ {
			line = append(line[:0], label...)
			for _, values := range columns {
				if math.IsInf(values[row], 0) {
					return fmt.Errorf("%s has an infinite value, which a data file cannot hold", s.Describe(unit))
				}
				line = appendNumber(line, values[row])
			}
			line = append(line, '\n')
			if _, err := out.Write(line); err != nil {
				return err
			}
		}
	}
	return out.Flush()
}

// distinctColumns returns the cells of the header, and the numeric columns.
func (s *Set) distinctColumns(schema Schema) (names []string, columns [][]float64) {
	r := schema.request(false)
	written := map[string]bool{}
	if r.grouped {
		names, written[fold(schema.GroupBy)] = append(names, textCell(schema.GroupBy)), true
	}
	for i, values := range slices.Concat(slices.Concat(s.Inputs, s.Observed)...) {
		if name := r.names[i]; !written[fold(name)] {
			written[fold(name)] = true
			names, columns = append(names, textCell(name)), append(columns, values)
		}
	}
	return names, columns
}

// appendNumber adds a cell to a line, in the fewest digits that give the value back.
func appendNumber(line []byte, value float64) []byte {
	if len(line) > 0 {
		line = append(line, ',')
	}
	switch size := math.Abs(value); {
	case math.IsNaN(value):
		return append(line, "NA"...)
	case 1e-4 <= size && size < 1e15:
		return strconv.AppendFloat(line, value, 'f', -1, 64)
	}
	return strconv.AppendFloat(line, value, 'g', -1, 64)
}

// textCell writes text so that neither a spreadsheet nor Read takes it for anything else.
func textCell(text string) string {
	if _, err := strconv.Atoi(text); err != nil && startsFormula(text) { // -1 is harmless
		text = "'" + text
	}
	if isMissing(text) || isSummary(text) || strings.ContainsAny(text, "\",;|#\t\r\n ") {
		return quote(text)
	}
	return text
}

func quote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// startsFormula reports whether a spreadsheet would evaluate the text, were it
// not for any apostrophes before it.
func startsFormula(text string) bool {
	text = strings.TrimLeft(text, "'")
	return text != "" && strings.IndexByte("=+-@\t\r", text[0]) >= 0
}

// unguard removes the apostrophe that textCell puts before a formula.
func unguard(text string) string {
	if strings.HasPrefix(text, "'") && startsFormula(text) {
		return text[1:]
	}
	return text
}
