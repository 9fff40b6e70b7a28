// Package data reads and writes the tables that models are fitted to.
//
// A file is matched against a [Schema], which lists the columns that a model
// needs, and becomes a [Set] of units. The accepted forms are described in
// docs/data.md.
package data

import (
	"cmp"
	"fmt"
	"strconv"
)

// Variable is an input or an observation of a model.
type Variable struct {
	// Name is the column's name. A vector is read from Name.1, Name.2, …,
	// which may also be spelt x1, x_1 or x[1].
	Name string
	// Width is the number of columns: 1 for a scalar.
	Width int
	// Length, if positive, makes an observation a vector of that many entries
	// with no rows axis. In a grouped file it runs down one column (Width is 1)
	// and every unit must have Length rows. In a plain file Width equals
	// Length, but one column of exactly Length rows is read as one unit.
	Length int
	// PerRow gives an input one value for each row. Otherwise a unit's rows
	// must agree, and each of them carries the unit's value.
	PerRow bool
	// Default fills an input's missing cells.
	Default *float64
}

// Schema lists the columns that a model needs. With no Observed it describes
// a design file.
type Schema struct {
	GroupBy          string // the column that labels units; "" if each row is a unit
	Inputs, Observed []Variable
}

// Set holds data by column. Rows are sorted by unit: units in order of first
// appearance, and the file's order within a unit.
type Set struct {
	Name     string        // the file's name, for messages
	GroupBy  string        // the column that the labels come from, for messages
	Labels   []string      // one a unit, if grouped
	Start    []int         // unit u has rows Start[u]:Start[u+1]; nil if each row is a unit
	Lines    []int32       // the file's line of each row; nil for simulated data
	Inputs   [][][]float64 // [variable][column][row]
	Observed [][][]float64 // [variable][column][row]; NaN is missing
	// Count is the number of rows of a set that may lack columns; otherwise it may be 0.
	Count int
}

// Units returns the number of units.
func (s *Set) Units() int {
	switch {
	case s.Start != nil:
		return len(s.Start) - 1
	case s.Count > 0:
		return s.Count
	case len(s.Observed) > 0:
		return len(s.Observed[0][0])
	case len(s.Inputs) > 0:
		return len(s.Inputs[0][0])
	}
	return len(s.Lines)
}

// Rows returns the half-open range of a unit's rows.
func (s *Set) Rows(unit int) (from, to int) {
	if s.Start == nil {
		return unit, unit + 1
	}
	return s.Start[unit], s.Start[unit+1]
}

// Describe names a unit for a message: "subject 308 (data.csv:2)",
// "data.csv:17" or, for simulated data, "unit 4" (counting from 1).
func (s *Set) Describe(unit int) string {
	who := "unit " + strconv.Itoa(unit+1)
	if s.Labels != nil {
		who = cmp.Or(s.GroupBy, "unit") + " " + printable(s.Labels[unit])
	}
	if s.Lines == nil {
		return who
	}
	from, _ := s.Rows(unit)
	where := fmt.Sprintf("%s:%d", s.Name, s.Lines[from])
	if s.Labels == nil {
		return where
	}
	return who + " (" + where + ")"
}
