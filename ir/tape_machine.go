package ir

import (
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Machine is a tape with its registers. It serves one goroutine.
type Machine struct {
	// Variables holds the variables as [entry][lane].
	Variables []float64
	tape      vec.Tape
	registers []float64
	lanes     int
	err       error
}

// Machine returns a new machine for a multiple of 8 lanes.
func (t *Tape) Machine(lanes int) *Machine {
	m := &Machine{registers: vec.Make(t.registers * lanes), lanes: lanes}
	m.Variables = m.registers[:t.variables*lanes]
	for register, value := range t.constants {
		for lane := range lanes {
			m.registers[register*lanes+lane] = value
		}
	}
	for _, in := range t.code {
		dst, src := in.dst[0], in.src
		switch op := in.op.(type) {
		case binaryOp:
			m.tape.Binary(vec.BinaryOp(op), dst, src[0], src[1])
		case unaryOp:
			m.tape.Unary(vec.UnaryOp(op), dst, src[0])
		case mulAdd:
			m.tape.MulAdd(dst, src[0], src[1], src[2])
		case selectOp:
			m.tape.Select(dst, src[0], src[1], src[2])
		case hold:
			m.tape.Copy(dst, src[0])
		case call:
			m.tape.Call(m.caller(op.node, in))
		}
	}
	return m
}

// caller returns a function that runs n's kernel, with the lanes as the batch.
func (m *Machine) caller(n *Node, in instruction) func([]float64, int) {
	gathered, out := make([]float64, len(in.src)*m.lanes), make([]float64, len(in.dst)*m.lanes)
	values, rest := Values{}, gathered
	wide := n.With(mapped(n.Args, func(arg *Node) *Node {
		if arg.IsConstant() {
			return arg
		}
		leaf, size := n.Graph.Leaf(Bound, "argument", arg.Shape.With(Batch)...), arg.Shape.Size()*m.lanes
		values[leaf], rest = rest[:size], rest[size:]
		return leaf
	})...)
	nodes := slices.DeleteFunc(Behind(Bound, wide), (*Node).IsLeaf)
	kernels, args, outs := make([]Kernel, len(nodes)), make([][][]float64, len(nodes)), make([][]float64, len(nodes))
	for i, node := range nodes {
		for _, arg := range node.Args {
			if arg.IsConstant() {
				values[arg] = arg.Fold()
			}
			args[i] = append(args[i], values[arg])
		}
		if outs[i] = out; node != wide {
			outs[i] = make([]float64, node.Shape.SizeAt(m.lanes))
		}
		kernels[i], values[node] = node.Kernel(m.lanes), outs[i]
	}
	return func(registers []float64, lanes int) {
		for i, register := range in.src {
			copy(gathered[i*lanes:][:lanes], registers[register*lanes:])
		}
		for i, kernel := range kernels {
			if err := kernel(outs[i], args[i]); err != nil {
				m.err = err
			}
		}
		for i, register := range in.dst {
			copy(registers[register*lanes:][:lanes], out[i*lanes:])
		}
	}
}

// Run updates the variables once.
func (m *Machine) Run() error {
	m.err = nil
	m.tape.Run(m.registers, m.lanes)
	return m.err
}
