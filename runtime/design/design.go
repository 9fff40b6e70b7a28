// Package design sorts the units of a data set so that they can share work. Units with the same
// number of rows form a cohort, and share a graph. Those with the same inputs too form a case, and
// share their moments. Those that also miss the same entries form a group, and share a likelihood.
package design

import (
	"maps"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// Design is a data set, sorted.
type Design struct {
	Model   *plan.Model
	Set     *data.Set
	Cohorts []*Cohort
	Missing int // observed values that count, but are absent
}

// Cohort is the units that have one number of rows.
type Cohort struct {
	Unit  *plan.Unit
	Set   *data.Set
	Units []int // the members' positions in Set

	// Observed holds X as [entry][member], with NaN where it is missing. It is nil in a bare design.
	Observed [][]float64
	// Inputs holds each input as [entry][case].
	Inputs ir.Values
	Cases  int
	// Present is 1 for the entries of X that are seen and count, as [entry][group]. It is nil if all are.
	Present []float64
	Groups  []Group
	GroupOf []int32 // by member
}

// Group is the members with the same inputs and the same entries present.
type Group struct {
	Case, Size int
	first      int // its first member
}

// New sorts a data set. The set may have no observations, and then nothing is missing.
func New(model *plan.Model, set *data.Set) (*Design, error) {
	d := &Design{Model: model, Set: set}
	byRows := map[int][]int{}
	if set.Start == nil {
		byRows[1] = make([]int, set.Units())
		for u := range byRows[1] {
			byRows[1][u] = u
		}
	} else {
		for u := range set.Units() {
			from, to := set.Rows(u)
			byRows[to-from] = append(byRows[to-from], u)
		}
	}
	for _, rows := range slices.Sorted(maps.Keys(byRows)) {
		unit, err := model.Unit(rows)
		if err != nil {
			return nil, err
		}
		c := &Cohort{Unit: unit, Set: set, Units: byRows[rows]}
		missing, err := c.sort(rows)
		if err != nil {
			return nil, err
		}
		d.Cohorts, d.Missing = append(d.Cohorts, c), d.Missing+missing
	}
	return d, nil
}

// Units returns the number of units.
func (d *Design) Units() int { return d.Set.Units() }

// Values returns the number of observed values that are not missing.
func (d *Design) Values() int {
	values := -d.Missing
	for _, c := range d.Cohorts {
		values += len(c.Units) * c.Unit.Entry.Len
	}
	return values
}

// entries returns the first rows of each column, as [column × row][member].
func (c *Cohort) entries(columns [][]float64, rows int) [][]float64 {
	if c.Set.Start == nil {
		return columns
	}
	var entries [][]float64
	for _, column := range columns {
		for row := range rows {
			entry := make([]float64, len(c.Units))
			for member, u := range c.Units {
				entry[member] = column[c.Set.Start[u]+row]
			}
			entries = append(entries, entry)
		}
	}
	return entries
}

// sort finds the cases and groups, and returns the number of missing values.
func (c *Cohort) sort(rows int) (missing int, err error) {
	inputs := make([][][]float64, len(c.Unit.Inputs))
	for i, in := range c.Unit.Inputs {
		inputs[i] = c.entries(c.Set.Inputs[i], in.Value.Shape.OfKind(ir.Rows).Size())
	}
	caseOf, firsts := classify(len(c.Units), slices.Concat(inputs...))
	c.Cases, c.Inputs = len(firsts), ir.Values{}
	for i, in := range c.Unit.Inputs {
		for _, entry := range inputs[i] {
			c.Inputs[in.Value] = append(c.Inputs[in.Value], Gather(entry, len(entry), firsts)...)
		}
	}

	keys := [][]float64{}
	for _, columns := range c.Set.Observed {
		for _, entry := range c.entries(columns, rows) {
			if c.Observed = append(c.Observed, entry); slices.ContainsFunc(entry, math.IsNaN) {
				keys = append(keys, mapEach(entry, func(x float64) float64 { return indicator(math.IsNaN(x)) }))
			}
		}
	}
	c.GroupOf = caseOf
	if len(keys) > 0 {
		keys = append(keys, mapEach(caseOf, func(k int32) float64 { return float64(k) }))
		c.GroupOf, firsts = classify(len(c.Units), keys)
	}
	c.Groups = make([]Group, len(firsts))
	for g, first := range firsts {
		c.Groups[g] = Group{Case: int(caseOf[first]), first: first}
	}
	for _, g := range c.GroupOf {
		c.Groups[g].Size++
	}
	return c.findPresent()
}

func (c *Cohort) findPresent() (missing int, err error) {
	cases := mapEach(c.Groups, func(g Group) int { return g.Case })
	wide, table := c.Over(c.Inputs, cases)
	program, err := lanes.Compile(wide.Of(c.Unit.Counted).Expand(ir.Batch))
	if err != nil {
		return 0, err
	}
	m := program.Borrow()
	m.Load(table)
	counted, err := m.Collect(0, table.Count)
	if err != nil {
		return 0, err
	}
	present := counted[0]
	for e, entry := range c.Observed {
		for g, group := range c.Groups {
			if at := e*len(c.Groups) + g; math.IsNaN(entry[group.first]) && present[at] != 0 {
				present[at] = 0
				missing += group.Size
			}
		}
	}
	if slices.Contains(present, 0) {
		c.Present = present
	}
	return missing, nil
}

// classify numbers the distinct members, each of which is a position in all the keys. It returns each
// member's class and each class's first member.
func classify(members int, keys [][]float64) (classOf []int32, firsts []int) {
	classOf = make([]int32, members)
	if len(keys) == 0 {
		return classOf, []int{0}
	}
	byHash := map[uint64]int32{}
	for member := range members {
		var hash uint64
		for _, key := range keys {
			hash = vec.Mix(hash + vec.Golden + math.Float64bits(key[member]))
		}
		class, known := byHash[hash]
		if !known || slices.ContainsFunc(keys, func(key []float64) bool { return key[member] != key[firsts[class]] }) {
			class, firsts = int32(len(firsts)), append(firsts, member)
			byHash[hash] = class
		}
		classOf[member] = class
	}
	return classOf, firsts
}

func indicator(holds bool) float64 {
	if holds {
		return 1
	}
	return 0
}

func mapEach[S, T any](from []S, f func(S) T) []T {
	to := make([]T, len(from))
	for i, x := range from {
		to[i] = f(x)
	}
	return to
}
