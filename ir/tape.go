package ir

import (
	"cmp"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Tape is a small graph compiled to a straight-line program that updates a set of variables, in many
// lanes at once. It is immutable; a [Machine] runs it.
type Tape struct {
	code      []instruction
	constants map[int]float64 // by register
	variables int             // the first registers
	registers int
}

// instruction applies an op to registers.
type instruction struct {
	op       Op
	dst, src []int
}

// mulAdd is the instruction a·b + c.
type mulAdd struct{}

func (mulAdd) Name() string { return "multiply-add" }

// call is the instruction that runs a node's own kernel, on the entries of its varying arguments.
type call struct{ node *Node }

func (c call) Name() string { return c.node.Op.Name() }

// operation is an instruction before its values have registers.
type operation struct {
	op            Op
	results, args []*Node
	depth         int // the longest chain of operations before it
}

// PlainProducts rebuilds the outputs with [Node.Mul] for [Node.Scale], so that the products fuse. It does
// so only if they are rational functions, whose slopes are finite wherever their values are.
func PlainProducts(outputs ...*Node) []*Node {
	if slices.ContainsFunc(Sorted(outputs...), func(n *Node) bool {
		_, primitive := n.Op.(Primitive)
		_, elementary := n.Op.(unaryOp)
		return primitive || elementary && n.Op != unaryOp(vec.Floor)
	}) {
		return outputs
	}
	return rewrite(outputs, nil, func(n *Node) *Node {
		if n.Op == opScale {
			return n.Args[0].Mul(n.Args[1])
		}
		return n
	})
}

// Compile returns the tape that gives each variable in next its new value, all at once. The variables
// are leaves, and the only ones that the values may use. Each takes a register for each entry, in order.
func Compile(variables []*Node, next Substitution) *Tape {
	calls := map[*Node]*operation{}
	u := unroller{entries: map[*Node][]*Node{}, opens: func(n *Node) bool { return !n.IsLeaf() }}
	u.opaque = func(n *Node, args [][]*Node) []*Node {
		o := &operation{op: call{n}, results: n.Graph.BoundScalars("result", n.Shape.Size()), args: slices.Concat(args...)}
		for _, result := range o.results {
			calls[result] = o
		}
		return o.results
	}
	var scalars, targets, values []*Node
	for _, v := range variables {
		u.entries[v] = []*Node{v}
		if len(v.Shape) > 0 {
			u.entries[v] = v.Graph.BoundScalars("entry", v.Shape.Size())
		}
		scalars = append(scalars, u.entries[v]...)
	}
	for _, v := range variables {
		if value, ok := next[v]; ok {
			targets, values = append(targets, u.entries[v]...), append(values, u.spread(value, value.Shape, v.Shape)...)
		}
	}
	values = asSums(values)
	return allocate(scalars, schedule(values, calls), targets, values)
}

// asSums turns differences of products into sums, which fuse, where the sign can go to a much-used variable.
func asSums(values []*Node) []*Node {
	uses := map[*Node]int{}
	for _, n := range Sorted(values...) {
		for _, arg := range n.Args {
			uses[arg]++
		}
	}
	common := func(n *Node) bool { return n.IsConstant() || n.IsLeaf() && uses[n] > 4 }
	return rewrite(values, nil, func(n *Node) *Node {
		if n.Op != opSub {
			return n
		}
		left, right := n.Args[0], n.Args[1]
		if i := slices.IndexFunc(right.Args, common); right.Op == opMul && i >= 0 {
			return left.Add(right.Args[i].Neg().Mul(right.Args[1-i]))
		}
		if common(right) {
			return left.Add(right.Neg())
		}
		return n
	})
}

// schedule returns the operations behind the values. Those that do not wait for each other come
// together, so that the processor overlaps them.
func schedule(values []*Node, calls map[*Node]*operation) []*operation {
	var order []*operation
	source, uses := map[*Node]*operation{}, map[*Node]int{}
	var visit func(n *Node)
	visit = func(n *Node) {
		uses[n]++
		o := calls[n]
		if source[n] != nil || o == nil && len(n.Args) == 0 {
			return
		}
		if o == nil {
			o = &operation{op: n.Op, results: []*Node{n}, args: n.Args}
			if _, ok := n.Op.(*Pointwise); ok {
				o.op, o.args = call{n}, slices.DeleteFunc(slices.Clone(n.Args), (*Node).IsConstant)
			}
		}
		for _, result := range o.results {
			source[result] = o
		}
		for _, arg := range o.args {
			visit(arg)
		}
		order = append(order, o)
	}
	for _, n := range values {
		visit(n)
	}
	for _, o := range order {
		if product := o.fuse(uses); product != nil {
			source[product].op = nil
		}
		for _, arg := range o.args {
			if before := source[arg]; before != nil {
				o.depth = max(o.depth, before.depth+1)
			}
		}
	}
	order = slices.DeleteFunc(order, func(o *operation) bool { return o.op == nil })
	slices.SortStableFunc(order, func(a, b *operation) int { return cmp.Compare(a.depth, b.depth) })
	return order
}

// fuse makes a sum take in a product that nothing else uses, and returns that product.
func (o *operation) fuse(uses map[*Node]int) *Node {
	if o.op != opAdd {
		return nil
	}
	for i, term := range slices.Backward(o.args) {
		if term.Op == opMul && uses[term] == 1 {
			o.op, o.args = mulAdd{}, []*Node{term.Args[0], term.Args[1], o.args[1-i]}
			return term
		}
	}
	return nil
}

// allocator hands out registers, and takes each back after its value's last use.
type allocator struct {
	*Tape
	held map[*Node]int
	uses map[*Node]int
	free []int
	// target gives a variable that a value is meant for. It goes straight there if the old one is done with.
	target map[*Node]*Node
}

func allocate(variables []*Node, order []*operation, targets, values []*Node) *Tape {
	tape := &Tape{constants: map[int]float64{}, variables: len(variables), registers: len(variables)}
	a := allocator{Tape: tape, held: map[*Node]int{}, uses: map[*Node]int{}, target: map[*Node]*Node{}}
	for i, v := range variables {
		a.held[v] = i
	}
	for _, o := range append(order, &operation{args: values}) {
		for _, arg := range o.args {
			a.uses[arg]++
		}
	}
	for i, value := range values {
		a.target[value] = targets[i]
	}
	for _, o := range order {
		a.emit(o)
	}
	a.assign(targets, values)
	return tape
}

// assign copies the values that are not in place to their targets.
func (a *allocator) assign(targets, values []*Node) {
	sources := make([]int, len(values))
	for i, value := range values {
		if sources[i] = a.read(value); value.IsLeaf() && sources[i] < a.variables { // it may be about to change
			sources[i] = a.copy(a.fresh(), sources[i])
		}
	}
	for i, target := range targets {
		if sources[i] != a.held[target] {
			a.copy(a.held[target], sources[i])
		}
	}
}

func (a *allocator) fresh() int {
	a.registers++
	return a.registers - 1
}

func (a *allocator) copy(dst, src int) int {
	a.code = append(a.code, instruction{hold{}, []int{dst}, []int{src}})
	return dst
}

// read returns the register that holds n.
func (a *allocator) read(n *Node) int {
	register, held := a.held[n]
	if !held {
		value, known := n.Literal()
		if !known {
			Failf("%s has no value", n.Op.Name())
		}
		register = a.fresh()
		a.held[n], a.constants[register] = register, value
	}
	return register
}

func (a *allocator) emit(o *operation) {
	in := instruction{op: o.op}
	for _, arg := range o.args {
		register := a.read(arg)
		in.src = append(in.src, register)
		if a.uses[arg]--; a.uses[arg] == 0 && register >= a.variables && !arg.IsConstant() {
			a.free = append(a.free, register)
		}
	}
	for _, result := range o.results {
		a.held[result] = a.place(result)
		in.dst = append(in.dst, a.held[result])
	}
	a.code = append(a.code, in)
}

// place returns a register for a new value.
func (a *allocator) place(n *Node) int {
	if target := a.target[n]; target != nil && a.uses[target] == 0 {
		return a.held[target]
	}
	if len(a.free) == 0 {
		return a.fresh()
	}
	register := a.free[len(a.free)-1]
	a.free = a.free[:len(a.free)-1]
	return register
}

// Len returns the number of instructions.
func (t *Tape) Len() int { return len(t.code) }
