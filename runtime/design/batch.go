package design

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
)

// Gather picks members from values that are laid out as [entry][member], for count members.
func Gather(values []float64, count int, members []int) []float64 {
	picked := make([]float64, 0, len(values)/count*len(members))
	for entry := range slices.Chunk(values, count) {
		for _, member := range members {
			picked = append(picked, entry[member])
		}
	}
	return picked
}

// Over makes a batch whose members are the given cases, from values that are laid out as
// [entry][case]. It returns the substitution that widens the leaves, and their table. A leaf with one
// value for all cases is left as it is, so that what depends on it is computed once.
func (c *Cohort) Over(byCase ir.Values, cases []int) (ir.Substitution, *lanes.Table) {
	wide, table := ir.Substitution{}, &lanes.Table{Count: len(cases), Values: ir.Values{}}
	for leaf, values := range byCase {
		if count := len(values) / leaf.Shape.Size(); uniform(values, count) {
			table.Values[leaf] = Gather(values, count, []int{0})
		} else {
			wide[leaf] = leaf.Batched()
			table.Values[wide[leaf]] = Gather(values, count, cases)
		}
	}
	return wide, table
}

func uniform(values []float64, count int) bool {
	for entry := range slices.Chunk(values, count) {
		if slices.ContainsFunc(entry, func(x float64) bool { return x != entry[0] }) {
			return false
		}
	}
	return true
}

// At returns one case of values that are laid out as [entry][case], or that all cases share.
func At(byCase ir.Values, k int) ir.Values {
	one := ir.Values{}
	for leaf, values := range byCase {
		count := len(values) / leaf.Shape.Size()
		one[leaf] = Gather(values, count, []int{min(k, count-1)})
	}
	return one
}

// Batch says which groups the members of a batch stand for.
type Batch struct {
	*Cohort
	// members lists the group of each member.
	members []int
}

// ByGroup returns the batch with one member for each group.
func (c *Cohort) ByGroup() Batch {
	b := Batch{c, make([]int, len(c.Groups))}
	for g := range b.members {
		b.members[g] = g
	}
	return b
}

// ByUnit returns the batch with one member for each unit.
func (c *Cohort) ByUnit() Batch {
	return Batch{c, mapEach(c.GroupOf, func(g int32) int { return int(g) })}
}

// Table is Over for the batch's cases. The substitution also replaces the unit's Present.
func (b Batch) Table(byCase ir.Values) (ir.Substitution, *lanes.Table) {
	wide, table := b.Over(byCase, mapEach(b.members, func(g int) int { return b.Groups[g].Case }))
	switch present := b.Unit.Present; {
	case b.Present == nil:
		wide[present] = present.Graph.Number(1)
	case len(b.Groups) == 1:
		table.Values[present] = b.Present
	default:
		wide[present] = present.Batched()
		table.Values[wide[present]] = Gather(b.Present, len(b.Groups), b.members)
	}
	return wide, table
}

// Data is the Table of the batch of units, with their observations as the unit's X.
func (c *Cohort) Data(byCase ir.Values) (ir.Substitution, *lanes.Table) {
	wide, table := c.ByUnit().Table(byCase)
	wide[c.Unit.X] = c.Unit.X.Batched()
	table.Values[wide[c.Unit.X]] = slices.Concat(c.Observed...)
	return wide, table
}

// Member returns one unit's inputs, X and Present.
func (c *Cohort) Member(member int) ir.Values {
	group := int(c.GroupOf[member])
	values := At(c.Inputs, c.Groups[group].Case)
	values[c.Unit.Present] = c.Mask(group)
	values[c.Unit.X] = mapEach(c.Observed, func(entry []float64) float64 { return entry[member] })
	return values
}

// Each evaluates functions of one unit's data for all members, as [entry][member].
func (c *Cohort) Each(byCase ir.Values, theta []float64, outputs ...*ir.Node) ([][]float64, error) {
	wide, table := c.Data(byCase)
	program, err := lanes.Compile(mapEach(ir.Substitute(wide, outputs...), func(n *ir.Node) *ir.Node { return n.Expand(ir.Batch) })...)
	if err != nil {
		return nil, err
	}
	m := program.Borrow()
	m.Load(table)
	c.Unit.Model.Bind(m, theta)
	return m.Collect(0, table.Count)
}

// FirstNotFinite returns the first member for which a scalar is not finite, or −1.
func (c *Cohort) FirstNotFinite(n *ir.Node, byCase ir.Values, theta []float64) (int, error) {
	values, err := c.Each(byCase, theta, n)
	if err != nil {
		return -1, err
	}
	return ir.FirstNotFinite(values[0]), nil
}

// Mask returns the entries that are present in one group.
func (c *Cohort) Mask(group int) []float64 {
	if c.Present == nil {
		return slices.Repeat([]float64{1}, c.Unit.Entry.Len)
	}
	return Gather(c.Present, len(c.Groups), []int{group})
}

// Describe names a group's first unit for a message.
func (c *Cohort) Describe(group int) string { return c.Set.Describe(c.Units[c.Groups[group].first]) }

// DescribeCase names a case's first unit for a message. It is empty for a nil cohort, and where the
// units do not differ.
func (c *Cohort) DescribeCase(k int) string {
	if c == nil || c.Cases == 1 && len(c.Units) == c.Set.Units() {
		return ""
	}
	return c.Describe(slices.IndexFunc(c.Groups, func(g Group) bool { return g.Case == k }))
}

// Sizes returns the number of units in each group.
func (c *Cohort) Sizes() []float64 {
	return mapEach(c.Groups, func(g Group) float64 { return float64(g.Size) })
}

// EntryError returns an error about one entry of a member's X, which names the statement and the row.
func (c *Cohort) EntryError(member, entry int, fault, mend string, theta []float64) error {
	o, offset := c.Unit.ObservationAt(entry)
	name, where := c.Unit.EntryNames()[entry], c.Set.Describe(c.Units[member])
	if from, to := c.Set.Rows(c.Units[member]); c.Set.Lines != nil && to-from > 1 {
		name = fmt.Sprintf("%s in the row at %s:%d", o.Names[0], c.Set.Name, c.Set.Lines[from+offset%(to-from)])
	}
	return fmt.Errorf("%s: %s %s%s%s", o.Place, name, fault, c.Unit.Model.Circumstances(theta, where), mend)
}
