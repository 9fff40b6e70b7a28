package lanes

import (
	"cmp"
	"fmt"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/memory"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Source fills dst[entry][lane] with a leaf's values for the members first…first+width−1 of the batch.
type Source func(dst []float64, first, width int)

// Columns returns the source that reads values laid out as [entry][member], for count members.
func Columns(values []float64, count int) Source {
	return func(dst []float64, first, width int) {
		vec.Copy(dst, vec.Operand{Data: values[first:], Row: count, Col: 1}, len(dst)/width, width)
	}
}

// Machine holds the arrays for running a program on one goroutine.
type Machine struct {
	program *Program
	buffers [][]float64
	sources map[*ir.Node]*Source
	steps   [stages][]step
	blocks  map[int][]step // the steps of perBlock, by width
	stale   int            // the stages, as a bit set, whose leaves have changed
	table   *Table         // the one last loaded
	width   int            // of the block last run
	err     error          // why the machine cannot run
}

// step computes one node. Exactly one of kernel and source is set.
type step struct {
	kernel ir.Kernel
	source *Source
	out    []float64
	args   [][]float64
	total  []float64 // of a sum over the batch, to which out is added
}

func newMachine(p *Program) *Machine {
	m := &Machine{program: p, sources: map[*ir.Node]*Source{}, blocks: map[int][]step{}, stale: perBoth}
	if m.err = memory.Reserve(float64(p.Bytes())); m.err != nil {
		return m
	}
	arena := vec.Make(p.Bytes()/8 + cacheLine*len(p.layout.buffers))
	for _, b := range p.layout.buffers {
		size := b.size
		if b.lanes {
			size *= p.width
		}
		m.buffers = append(m.buffers, arena[:size:size])
		arena = arena[(size+cacheLine-1)/cacheLine*cacheLine:]
	}
	for _, leaf := range p.leaves {
		if inBatch(leaf) {
			m.sources[leaf] = new(Source)
		}
	}
	for _, stage := range []int{perInput, perParameter, perBoth, afterBatch} {
		m.steps[stage] = m.link(stage, 1)
	}
	return m
}

// cacheLine is in floats. A vector that straddles two lines costs two loads.
const cacheLine = 8

func (m *Machine) array(n *ir.Node, width int) []float64 {
	if n.IsConstant() {
		return m.program.constants[n]
	}
	if m.buffers == nil {
		return nil
	}
	return m.buffers[m.program.layout.of[n]][:n.Shape.SizeAt(width)]
}

// link binds a stage's kernels to the machine's arrays.
func (m *Machine) link(stage, width int) []step {
	var steps []step
	for _, n := range m.program.schedule[stage] {
		s := step{out: m.array(n, width), source: m.sources[n]}
		if n.IsLeaf() && s.source == nil {
			continue
		}
		if m.err = cmp.Or(m.err, memory.Reserve(n.Footprint(width))); m.err != nil {
			return nil
		}
		if !n.IsLeaf() {
			s.kernel = n.Kernel(width)
		}
		for _, arg := range n.Args {
			s.args = append(s.args, m.array(arg, width))
		}
		if reduces(n) {
			s.total, s.out = s.out, make([]float64, len(s.out))
		}
		steps = append(steps, s)
	}
	return steps
}

// Bind gives a value to a leaf outside the batch. A leaf that the program does not use is ignored.
func (m *Machine) Bind(leaf *ir.Node, values []float64) {
	stage, used := m.program.stage[leaf]
	if !used || m.err != nil {
		return
	}
	m.forget(leaf)
	array := m.array(leaf, 1)
	if len(values) != len(array) {
		panic(fmt.Sprintf("lanes: %d values for %s, %v", len(values), leaf.Op.Name(), leaf.Shape))
	}
	if !slices.EqualFunc(array, values, func(a, b float64) bool { return math.Float64bits(a) == math.Float64bits(b) }) {
		copy(array, values)
		m.stale |= stage
	}
}

// Slot returns the array of a leaf that the program uses, outside the batch, for the caller to fill.
func (m *Machine) Slot(leaf *ir.Node) []float64 {
	if m.err != nil {
		return make([]float64, leaf.Shape.Size())
	}
	m.forget(leaf)
	m.stale |= m.program.stage[leaf]
	return m.array(leaf, 1)
}

// BindAll binds each leaf in values.
func (m *Machine) BindAll(values ir.Values) {
	for leaf, v := range values {
		m.Bind(leaf, v)
	}
}

// Feed says where a leaf over the batch comes from. A leaf that the program does not use is ignored.
func (m *Machine) Feed(leaf *ir.Node, source Source) {
	if slot, used := m.sources[leaf]; used {
		m.forget(leaf)
		*slot = source
	}
}

// Run computes the outputs for a batch of count members. After each block it calls visit, if that is
// not nil, which may read the outputs that run over the batch.
func (m *Machine) Run(count int, visit func(first, width int)) error {
	return m.RunRange(0, count, visit)
}

// RunRange is Run for the members from…to−1.
func (m *Machine) RunRange(from, to int, visit func(first, width int)) error {
	if m.err != nil {
		return m.err
	}
	for stage := perInput; stage <= perBoth; stage++ {
		if stage&m.stale == 0 {
			continue
		}
		if err := execute(m.steps[stage], 0, 1, true); err != nil {
			return err
		}
	}
	m.stale = 0
	if from >= to {
		for _, n := range m.program.schedule[perBlock] {
			if reduces(n) {
				clear(m.array(n, 1))
			}
		}
	}
	for first := from; first < to; first += m.width {
		if width := min(m.program.width, to-first); width != m.width {
			if m.useWidth(width); m.err != nil {
				return m.err
			}
		}
		if err := execute(m.steps[perBlock], first, m.width, first == from); err != nil {
			return err
		}
		if visit != nil {
			visit(first, m.width)
		}
	}
	return execute(m.steps[afterBatch], 0, 1, true)
}

// keptWidths bounds the kernels, and so the workspaces, that a machine holds on to.
const keptWidths = 4

func (m *Machine) useWidth(width int) {
	if _, linked := m.blocks[width]; !linked {
		if len(m.blocks) > keptWidths {
			clear(m.blocks)
		}
		m.blocks[width] = m.link(perBlock, width)
	}
	m.width, m.steps[perBlock] = width, m.blocks[width]
}

func execute(steps []step, first, width int, opening bool) error {
	for i := range steps {
		s := &steps[i]
		var err error
		switch {
		case s.source != nil:
			(*s.source)(s.out, first, width)
		case s.total == nil:
			err = s.kernel(s.out, s.args)
		case opening:
			err = s.kernel(s.total, s.args)
		default:
			err = s.kernel(s.out, s.args)
			vec.Binary(vec.Add, s.total, vec.Operand{Data: s.total, Col: 1}, vec.Operand{Data: s.out, Col: 1}, 1, len(s.out))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// Output returns output i, which the next run overwrites. One that runs over the batch holds the
// last block.
func (m *Machine) Output(i int) []float64 { return m.array(m.program.outputs[i], m.width) }

// Outputs returns copies of all the outputs.
func (m *Machine) Outputs() [][]float64 {
	outputs := make([][]float64, len(m.program.outputs))
	for i := range outputs {
		outputs[i] = slices.Clone(m.Output(i))
	}
	return outputs
}

// Collect runs the members from…to−1 and returns the outputs, those over the batch laid out as
// [entry][member].
func (m *Machine) Collect(from, to int) ([][]float64, error) {
	count, outputs := to-from, make([][]float64, len(m.program.outputs))
	for i, n := range m.program.outputs {
		if err := memory.Reserve(8 * float64(n.Shape.SizeAt(count))); err != nil {
			return outputs, err
		}
		outputs[i] = make([]float64, n.Shape.SizeAt(count))
	}
	err := m.RunRange(from, to, func(first, width int) {
		for i, n := range m.program.outputs {
			if inBatch(n) {
				block := m.Output(i)
				for entry := range n.Shape.Size() {
					copy(outputs[i][entry*count+first-from:], block[entry*width:][:width])
				}
			}
		}
	})
	for i, n := range m.program.outputs {
		if !inBatch(n) {
			copy(outputs[i], m.Output(i))
		}
	}
	return outputs, err
}
