package data

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
)

// labels numbers the units in order of first appearance.
type labels struct {
	names    []string
	index    map[string]int32 // nil while the names ascend, as each is then new
	last     cell             // a unit's rows are mostly adjacent
	lastUnit int32
}

// ofCell returns the unit that a cell of the label column names.
func (l *labels) ofCell(c cell) (int32, error) {
	switch {
	case c.text == "":
		return 0, errors.New("the cell is empty; every row needs the label of its unit")
	case c == l.last:
		return l.lastUnit, nil
	case !c.quoted && c.text[0] == '"':
		return 0, fmt.Errorf("the quote that opens %s does not close the cell", excerpt(c.text))
	case !c.quoted && len(c.text) <= len("#N/A") && isMissing(c.text):
		return 0, fmt.Errorf("%s is a missing value, and every row needs the label of its unit; put it in quotes if it is a name", c.text)
	}
	l.last, l.lastUnit = c, l.ofName(withoutZeroDecimals(strings.ReplaceAll(c.content(), "\u00a0", " ")))
	return l.lastUnit, nil
}

func (l *labels) ofName(name string) int32 {
	if l.index == nil {
		n := len(l.names)
		if n > 0 && name == l.names[n-1] {
			return int32(n - 1)
		}
		if n == 0 || cmp.Or(cmp.Compare(len(name), len(l.names[n-1])), strings.Compare(name, l.names[n-1])) > 0 {
			l.names = append(l.names, name)
			return int32(n)
		}
		l.index = make(map[string]int32, n)
		for unit, earlier := range l.names {
			l.index[earlier] = int32(unit)
		}
	}
	unit, known := l.index[name]
	if !known {
		unit = int32(len(l.names))
		l.index[name] = unit
		l.names = append(l.names, name)
	}
	return unit
}

// merge takes in the labels of a later part of the file and returns their new numbers.
func (l *labels) merge(later *labels) []int32 {
	renumbered := make([]int32, len(later.names))
	if l.names == nil {
		*l = *later
		for i := range renumbered {
			renumbered[i] = int32(i)
		}
		return renumbered
	}
	for i, name := range later.names {
		renumbered[i] = l.ofName(name)
	}
	return renumbered
}

// withoutZeroDecimals turns 308.0 into 308, as programs differ in how they write whole numbers.
func withoutZeroDecimals(label string) string {
	unsigned := strings.TrimPrefix(label, "-")
	end, _ := scanDigits(unsigned, 0, 0)
	decimals := unsigned[end:]
	if end > 0 && isOneOf(decimals, ".0", ".00", ",0", ",00") {
		return label[:len(label)-len(decimals)]
	}
	return label
}

// sortByUnit brings each unit's rows together and returns where they start.
func (t *table) sortByUnit() (start []int) {
	start = make([]int, len(t.labels.names)+1)
	for _, unit := range t.units {
		start[unit+1]++
	}
	for unit := range t.labels.names {
		start[unit+1] += start[unit]
	}
	if slices.IsSorted(t.units) {
		return start
	}
	next, target := slices.Clone(start), t.units
	for row, unit := range t.units {
		target[row] = int32(next[unit])
		next[unit]++
	}
	spare := make([]float64, len(target))
	for i, values := range t.values {
		t.values[i], spare = scatter(spare, values, target), values
	}
	t.lines, t.units = scatter(make([]int32, len(target)), t.lines, target), nil
	return start
}

func scatter[T any](to, from []T, target []int32) []T {
	for i, value := range from {
		to[target[i]] = value
	}
	return to
}

// assemble arranges a table's columns into the units and variables of a schema.
func assemble(t *table, columns []column, schema Schema, stacked bool) (*Set, error) {
	s := &Set{GroupBy: schema.GroupBy}
	if schema.GroupBy != "" {
		s.Labels, s.Start = t.labels.names, t.sortByUnit()
	} else if stacked {
		s.Start = []int{0, len(t.lines)}
	}
	s.Lines = t.lines
	next := 0
	for i, v := range slices.Concat(schema.Inputs, schema.Observed) {
		isInput, width := i < len(schema.Inputs), v.Width
		if stacked && v.stacks() {
			width = 1
		}
		for k := next; k < next+width; k++ {
			if err := s.settle(t.values[k], columns[k].name, v, isInput, stacked); err != nil {
				return nil, err
			}
		}
		if values := t.values[next : next+width : next+width]; isInput {
			s.Inputs = append(s.Inputs, values)
		} else {
			s.Observed = append(s.Observed, values)
		}
		next += width
	}
	if stacked {
		s.unstack(schema)
	}
	return s, nil
}

// settle checks one column of a variable against the units, and fills its gaps.
func (s *Set) settle(values []float64, column string, v Variable, isInput, stacked bool) error {
	switch {
	case s.Start == nil:
	case stacked && v.stacks(), !stacked && v.Length > 0:
		return s.checkLength(column, v)
	case stacked, isInput && !v.PerRow:
		if err := s.spread(values, column); err != nil {
			return err
		}
	}
	if !isInput {
		return nil
	}
	for row, value := range values {
		if !math.IsNaN(value) {
			continue
		}
		if v.Default == nil {
			return fault(int(s.Lines[row]), column, "the input is missing; fill it in, remove the row, or give the input a default in the model")
		}
		values[row] = *v.Default
	}
	return nil
}

// checkLength requires every unit to have a row for each entry of a vector.
func (s *Set) checkLength(column string, v Variable) error {
	for unit := range s.Units() {
		if from, to := s.Rows(unit); to-from != v.Length {
			mend := "write NA for a missing one"
			if s.Labels == nil {
				mend += fmt.Sprintf(", or give each unit a row with the columns %s.1 to %s.%d", v.Name, v.Name, v.Length)
			}
			return fault(int(s.Lines[from]), column, "%s has %d rows but the model observes %d values; %s", s.owner(unit), to-from, v.Length, mend)
		}
	}
	return nil
}

// spread gives all the rows of each unit the one value that some of them state.
func (s *Set) spread(values []float64, column string) error {
	for unit := range s.Units() {
		from, to := s.Rows(unit)
		stated := slices.IndexFunc(values[from:to], func(v float64) bool { return !math.IsNaN(v) })
		if stated < 0 {
			continue
		}
		value := values[from+stated]
		for row := from; row < to; row++ {
			if values[row] != value && !math.IsNaN(values[row]) {
				return fault(int(s.Lines[row]), column,
					"%s has %v here but %v on line %d, and the model takes one value for a unit; an input that varies by row is declared with [] in `unit by`",
					s.owner(unit), values[row], value, s.Lines[from+stated])
			}
			values[row] = value
		}
	}
	return nil
}

// owner names a unit in a message that already gives the line.
func (s *Set) owner(unit int) string {
	if s.Labels == nil {
		return "the file"
	}
	return s.GroupBy + " " + printable(s.Labels[unit])
}

// unstack turns a file that is one unit into one row.
func (s *Set) unstack(schema Schema) {
	for _, columns := range slices.Concat(s.Inputs, s.Observed) {
		for k := range columns {
			columns[k] = columns[k][:1]
		}
	}
	for i, v := range schema.Observed {
		if v.stacks() {
			s.Observed[i] = slices.Collect(slices.Chunk(s.Observed[i][0][:v.Length], 1))
		}
	}
	s.Start, s.Lines = nil, s.Lines[:1]
}
