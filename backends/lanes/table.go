package lanes

import (
	"maps"

	"github.com/hbm-lang/hbm/ir"
)

// Table is a batch of known members. A leaf over the batch is laid out as [entry][member].
// A table must not change once it has been loaded.
type Table struct {
	Count  int
	Values ir.Values
}

// Load binds or feeds every leaf of the table.
func (m *Machine) Load(t *Table) {
	if m.table == t {
		return
	}
	m.table = nil
	for leaf, values := range t.Values {
		if inBatch(leaf) {
			m.Feed(leaf, Columns(values, t.Count))
		} else {
			m.Bind(leaf, values)
		}
	}
	m.table = t
}

// forget notes that a leaf is being changed, so that a table which holds it is no longer loaded.
func (m *Machine) forget(leaf *ir.Node) {
	if m.table != nil && m.table.Values[leaf] != nil {
		m.table = nil
	}
}

// maxStored bounds the entries, for each member, of a value that is stored in place of being recomputed,
// unless the members' own data are longer. A value that takes laborious operations an entry may be that many times longer.
const maxStored, laborious = 256, 32

// Repeated is a program that runs over the same table for many parameter values. What runs over the
// batch and does not depend on parameters is computed once, and stored in the table.
type Repeated struct {
	*Program
	once   *Program
	stored []*ir.Node
}

// CompileRepeated is Compile for outputs that are to be run many times on one table.
func CompileRepeated(outputs ...*ir.Node) (*Repeated, error) {
	limit := maxStored
	for _, leaf := range ir.Leaves(ir.Covariate|ir.Observed, outputs...) {
		if inBatch(leaf) {
			limit = max(limit, leaf.Shape.Size())
		}
	}
	fixed := ir.Frontier(ir.Supplied, func(n *ir.Node) bool {
		size := n.Shape.Size()
		if n.DependsOn(ir.Parameter) || !inBatch(n) && !reduces(n) || size > laborious*limit {
			return false
		}
		work := ir.Work(ir.Supplied, n) / float64(size)
		return work > laborious || work > 2 && size <= limit
	}, outputs...)
	r, with := &Repeated{}, ir.Substitution{}
	for _, n := range fixed {
		with[n] = n.Graph.Leaf(ir.Observed, "stored", n.Shape...)
		r.stored = append(r.stored, with[n])
	}
	var err error
	if r.once, err = Compile(fixed...); err != nil {
		return nil, err
	}
	r.Program, err = Compile(ir.Substitute(with, outputs...)...)
	return r, err
}

// Prepare returns the table with the stored values added, ready to be loaded.
func (r *Repeated) Prepare(t *Table) (*Table, error) {
	if len(r.stored) == 0 {
		return t, nil
	}
	m := r.once.Borrow()
	defer m.Release()
	m.Load(t)
	columns, err := m.Collect(0, t.Count)
	prepared := &Table{t.Count, maps.Clone(t.Values)}
	for i, leaf := range r.stored {
		prepared.Values[leaf] = columns[i]
	}
	return prepared, err
}
