package plan

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/backends/memory"
)

// Locate adds to a lack of memory the statement that is the likeliest to be its cause. It returns other
// errors as they are.
func (m *Model) Locate(err error) error {
	if !errors.Is(err, memory.ErrExhausted) {
		return err
	}
	var place, mend string
	largest := 0.0
	consider := func(entries float64, at, format string, args ...any) {
		if entries > largest {
			largest, place, mend = entries, at, fmt.Sprintf(format, args...)
		}
	}
	square := func(n int) float64 { return float64(n) * float64(n) }
	for _, b := range m.Blocks {
		consider(square(b.Leaf.Shape.Size()), b.Param.Place, "%s has %d entries, and a fit needs a matrix over them; use fewer", b.Param.Name, b.Leaf.Shape.Size())
	}
	statements := slices.Clone(m.Statements)
	for _, u := range m.lowered() {
		for _, l := range u.Latents {
			statements = append(statements, &l.Statement)
		}
		if statements = append(statements, u.Statements...); len(u.Observations) > 0 {
			consider(square(u.Entry.Len), u.Observations[0].Place, "a unit has %d observed values, and their covariance is a matrix over them; observe fewer, for example through project", u.Entry.Len)
		}
	}
	for _, s := range statements {
		consider(copies*float64(s.Value.Shape.Size()), s.Place, "%s is %v; use fewer points, units or threads", s.Name, s.Value.Shape)
	}
	if place == "" {
		return err
	}
	return fmt.Errorf("%s: %w; %s", place, err, mend)
}

// copies is how many arrays of a value's shape, over lanes and steps, its computation may take.
const copies = 100

// lowered returns the units that have been asked for, by their rows.
func (m *Model) lowered() (units []*Unit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, rows := range slices.Sorted(maps.Keys(m.units)) {
		units = append(units, m.units[rows])
	}
	return units
}

// HoldsDraws returns an error, at the place given, unless there is memory for that many posterior draws.
func (m *Model) HoldsDraws(draws int, place string) error {
	// The draws are held in free coordinates, as θ and by entry, with the sampler's own columns.
	const forms, columns = 3, 8
	if err := memory.Reserve(8 * forms * float64(draws) * float64(len(m.Names)+columns)); err != nil {
		return fmt.Errorf("%s: %s; use fewer draws or parameters", cmp.Or(place, "posterior"), err.Error())
	}
	return nil
}
