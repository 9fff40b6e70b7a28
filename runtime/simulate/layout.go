package simulate

import (
	"fmt"
	"maps"
	"slices"
	"strconv"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/memory"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// maxValues bounds the numbers in a simulated data set.
const maxValues = 1 << 26

// bytesPerValue is what a value or a unit takes while a data set is drawn and sorted.
const bytesPerValue = 40

// Layout says which units a simulated data set has.
type Layout struct {
	// Base gives the rows, inputs and missing entries, and is cycled through if Units differs. It may be nil.
	Base  *data.Set
	Units int
	Rows  int // of each unit, if there is no Base and no input gives them
	// Inputs holds settings with one value or a law, by name. They take the place of Base's inputs.
	Inputs map[string]*ir.Setting
}

// IsRandom reports whether some input follows a law.
func (l Layout) IsRandom() bool {
	return slices.ContainsFunc(slices.Collect(maps.Values(l.Inputs)), func(s *ir.Setting) bool { return s.Law != nil })
}

// Design returns the units with their inputs. If quasi is set, random inputs are spread evenly over
// their laws, for integrating.
func (l Layout) Design(model *plan.Model, key uint64, quasi bool) (*design.Design, error) {
	schema, err := model.Schema()
	if err != nil {
		return nil, err
	}
	unit, _ := model.Unit(0)
	for i, in := range unit.Inputs {
		if s := l.Inputs[in.Name]; s != nil && s.Law == nil && in.PerRow && s.Values[0].Shape.Size() > schema.Inputs[i].Width {
			l.Rows = s.Values[0].Shape.Size() / schema.Inputs[i].Width
		}
	}
	set, origins, err := l.rows(model, schema)
	if err != nil {
		return nil, err
	}
	laws := map[int]*ir.Node{}
	for i, in := range unit.Inputs {
		var columns [][]float64
		switch s, width := l.Inputs[in.Name], schema.Inputs[i].Width; {
		case s != nil && s.Law != nil:
			laws[i] = s.Law.Draw(s.Law.Shape.With(in.Value.Shape.Without(unit.Rows)...))
		case s != nil:
			if columns, err = repeated(set, s, width); err != nil {
				return nil, err
			}
		case l.Base != nil && l.Base.Inputs[i] != nil:
			columns = picked(l.Base.Inputs[i], origins)
		case in.Default != nil:
			columns, _ = repeated(set, &ir.Setting{Values: []*ir.Node{model.Graph.Number(*in.Default)}}, width)
		default:
			return nil, fmt.Errorf("%s: the input %s has no value; give it one with \"at %[2]s = …\" or \"at %[2]s ~ law\"", in.Place, in.Name)
		}
		set.Inputs = append(set.Inputs, columns)
	}
	if err := drawInputs(set, schema, laws, key, quasi); err != nil {
		return nil, err
	}
	if l.Base != nil {
		for _, columns := range l.Base.Observed {
			set.Observed = append(set.Observed, picked(columns, origins))
		}
	}
	return design.New(model, set)
}

// rows returns an empty set of the right shape, and the row of Base that each of its rows copies.
func (l Layout) rows(model *plan.Model, schema data.Schema) (set *data.Set, origins []int, err error) {
	set = &data.Set{Name: "the simulated data", GroupBy: model.GroupBy}
	width := 0
	for _, v := range slices.Concat(schema.Inputs, schema.Observed) {
		width += v.Width
		if model.GroupBy != "" && v.Length > 0 {
			l.Rows = v.Length
		}
	}
	if model.GroupBy == "" {
		l.Rows = 1
	}
	if l.Base == nil && l.Rows == 0 {
		return nil, nil, fmt.Errorf("the units have no rows; give them with simulate(design = \"file.csv\"), simulate(rows = n), or a list for an input")
	}
	rowsOf := func(int) (from, to int) { return 0, l.Rows }
	count := float64(l.Units) * float64(l.Rows)
	if l.Base != nil {
		rowsOf = func(u int) (from, to int) { return l.Base.Rows(u % l.Base.Units()) }
		_, whole := l.Base.Rows(l.Base.Units() - 1)
		rest, _ := rowsOf(l.Units)
		count = float64(l.Units/l.Base.Units())*float64(whole) + float64(rest)
	}
	if err := l.fits(model, count*float64(width)); err != nil {
		return nil, nil, err
	}
	origins = make([]int, 0, int(count))
	for u := range l.Units {
		from, to := rowsOf(u)
		if model.GroupBy != "" {
			set.Start, set.Labels = append(set.Start, len(origins)), append(set.Labels, strconv.Itoa(u+1))
		}
		for row := from; row < to; row++ {
			origins = append(origins, row)
		}
	}
	if model.GroupBy != "" {
		set.Start = append(set.Start, len(origins))
	}
	if l.Base != nil && l.Base.Units() == l.Units {
		set.Name, set.Labels, set.Lines = l.Base.Name, l.Base.Labels, l.Base.Lines
	}
	set.Count = len(origins)
	return set, origins, nil
}

// fits returns an error if the layout's units cannot hold that many values.
func (l Layout) fits(model *plan.Model, values float64) error {
	place := ""
	if model.Data != nil {
		place = model.Data.Place + ": "
	}
	if values > maxValues {
		return fmt.Errorf("%s%d units would have %.0f values, and the limit for simulated data is %d", place, l.Units, values, maxValues)
	}
	if err := memory.Reserve(bytesPerValue * (values + float64(l.Units))); err != nil {
		return fmt.Errorf("%s%s; simulate fewer than %d units, or fewer rows", place, err.Error(), l.Units)
	}
	return nil
}

func picked(columns [][]float64, rows []int) [][]float64 {
	picks := make([][]float64, len(columns))
	for i, column := range columns {
		picks[i] = design.Gather(column, len(column), rows)
	}
	return picks
}

// repeated gives every unit the setting's value: one for all rows, or one for each row.
func repeated(set *data.Set, s *ir.Setting, width int) ([][]float64, error) {
	values := s.Values[0].Fold()
	if len(values) == 1 {
		values = slices.Repeat(values, width)
	}
	columns, rows := make([][]float64, width), len(values)/width
	for u := range set.Units() {
		from, to := set.Rows(u)
		if rows > 1 && rows != to-from {
			return nil, fmt.Errorf("%s: %s has %d values, but %s has %d rows", s.Place, s.Name, rows, set.Describe(u), to-from)
		}
		for k := range columns {
			for row := range to - from {
				columns[k] = append(columns[k], values[k*rows+row%rows])
			}
		}
	}
	return columns, nil
}

// drawInputs fills in the inputs that follow laws. A per-unit input takes the draw numbered as its unit.
func drawInputs(set *data.Set, schema data.Schema, laws map[int]*ir.Node, key uint64, quasi bool) error {
	if len(laws) == 0 {
		return nil
	}
	order := slices.Sorted(maps.Keys(laws))
	var draws []*ir.Node
	for _, i := range order {
		draws = append(draws, laws[i])
	}
	stream := NewStream(random.Key(key, "inputs"), ir.Leaves(ir.Noise, draws...), quasi)
	for k, draw := range draws {
		draws[k] = stream.Wide().Of(draw).Expand(ir.Batch)
	}
	program, err := lanes.Compile(draws...)
	if err != nil {
		return err
	}
	m := program.Borrow()
	stream.Feed(m)
	values, err := m.Collect(0, set.Count)
	if err != nil {
		return err
	}
	unitOf := make([]int, set.Count)
	for u := range set.Units() {
		for from, to := set.Rows(u); from < to; from++ {
			unitOf[from] = u
		}
	}
	for k, i := range order {
		if set.Inputs[i] = slices.Collect(slices.Chunk(values[k], set.Count)); !schema.Inputs[i].PerRow {
			set.Inputs[i] = picked(set.Inputs[i], unitOf)
		}
	}
	return nil
}
