// Package lanes runs a graph on the CPU, with the members of the batch as vector lanes.
//
// Each node is computed as rarely as its dependencies allow: constants when the program is compiled,
// and the rest when its inputs, its parameters or both have changed. What runs over the batch is computed in
// blocks that fit the cache, and sums over the batch are gathered block by block, in order.
package lanes

import (
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/backends/memory"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// maxBytes bounds the arrays that one thread needs for a program.
const maxBytes = 512 << 20

// The stages of a program, in the order that they run. The first three form a bit set.
const (
	perInput = 1 + iota
	perParameter
	perBoth
	perBlock
	afterBatch
	stages
)

// Program is a schedule for some outputs. It is safe for concurrent use.
type Program struct {
	outputs   []*ir.Node
	leaves    []*ir.Node
	constants ir.Values
	schedule  [stages][]*ir.Node
	stage     map[*ir.Node]int
	layout    *layout
	width     int
	idle      sync.Pool
}

// Compile folds the constants behind the outputs and schedules the rest.
func Compile(outputs ...*ir.Node) (*Program, error) {
	p := &Program{outputs: outputs, constants: ir.Values{}, stage: map[*ir.Node]int{}}
	nodes := ir.Behind(^ir.Role(0), outputs...)
	for _, n := range nodes {
		stage, err := p.stageOf(n)
		if err != nil {
			return nil, err
		}
		p.stage[n] = stage
		if n.IsLeaf() {
			p.leaves = append(p.leaves, n)
		}
		p.schedule[stage] = append(p.schedule[stage], n)
	}
	p.layout = planLayout(p)
	p.width = p.blockWidth()
	if bytes := p.Bytes(); bytes > maxBytes {
		return nil, fmt.Errorf("%w: the plan needs %d MB for each thread, and the limit is %d MB", memory.ErrExhausted, bytes>>20, maxBytes>>20)
	}
	return p, ir.Try(func() {
		used := slices.Clone(outputs)
		for _, n := range nodes {
			used = append(used, n.Args...)
		}
		used = slices.DeleteFunc(used, func(n *ir.Node) bool { return !n.IsConstant() })
		ir.FoldAll(used...)
		for _, n := range used {
			p.constants[n] = n.Fold()
		}
	})
}

func inBatch(n *ir.Node) bool { return n.Shape.Has(ir.Batch) }

// reduces reports whether n is a sum over the batch.
func reduces(n *ir.Node) bool { return !inBatch(n) && slices.ContainsFunc(n.Args, inBatch) }

func (p *Program) stageOf(n *ir.Node) (int, error) {
	stage := 0
	if n.DependsOn(ir.Parameter) {
		stage |= perParameter
	}
	if n.DependsOn(ir.Supplied &^ ir.Parameter) {
		stage |= perInput
	}
	if slices.ContainsFunc(n.Args, func(arg *ir.Node) bool { return reduces(arg) || p.stage[arg] == afterBatch }) {
		stage = afterBatch
	}
	if !inBatch(n) && !reduces(n) {
		return stage, nil
	}
	if stage == afterBatch {
		return 0, errors.New("lanes: a value over the batch depends on a sum over the batch")
	}
	return perBlock, nil
}

// blockWidth picks the number of lanes. Wide blocks spread the cost of calling kernels; narrow ones stay in the
// cache. A block leaves the first level only where its calls would otherwise do too little.
func (p *Program) blockWidth() int {
	const level1, level2, level3, worthACall = 48 << 10, 768 << 10, 4 << 20, 1024
	perCall := 0.0
	for _, n := range p.schedule[perBlock] {
		perCall += n.Cost() / float64(len(p.schedule[perBlock]))
	}
	fits := func(width, bytes int) bool { return 8*width*p.layout.perLane <= bytes }
	width := 512
	for width > 32 && !fits(width, level1) && float64(width)*perCall > worthACall || width > 8 && !fits(width, level2) {
		width /= 2
	}
	if !fits(width, level3) {
		width = vec.Lanes()
	}
	if !fits(width, maxBytes/4) {
		return 1
	}
	return width
}

// Width returns the number of lanes in a full block.
func (p *Program) Width() int { return p.width }

// Bytes returns the memory that one machine's arrays take, apart from the kernels' own workspaces.
func (p *Program) Bytes() int { return 8 * (p.layout.fixed + p.width*p.layout.perLane) }

// Leaves returns the leaves that the outputs depend on.
func (p *Program) Leaves() []*ir.Node { return p.leaves }

// Borrow returns a machine that no one else is using. Its leaves hold whatever they were last given.
// If there is no memory for one, running it gives that error.
func (p *Program) Borrow() *Machine {
	if m, ok := p.idle.Get().(*Machine); ok {
		return m
	}
	return newMachine(p)
}

// Release lets the machine be borrowed again.
func (m *Machine) Release() {
	if m.err == nil {
		m.program.idle.Put(m)
	}
}

// Evaluate runs outputs that do not involve the batch, once.
func Evaluate(leaves ir.Values, outputs ...*ir.Node) ([][]float64, error) {
	p, err := Compile(outputs...)
	if err != nil {
		return nil, err
	}
	m := p.Borrow()
	m.BindAll(leaves)
	if err := m.Run(0, nil); err != nil {
		return nil, err
	}
	return m.Outputs(), nil
}
