package ir

import "math"

// take looks entries up at positions that are themselves values.
type take struct{ dim *Dim }

// Take returns the entries of n along d at the whole positions index, which count from 0. The
// dimensions of index take the place of d, and pair with those that n has too. A position outside d
// gives NaN.
func (n *Node) Take(d *Dim, index *Node) *Node {
	shape, x := n.Shape.Without(d).With(index.Shape...), n.compact()
	if !x.Shape.Has(d) {
		return x.Expand(shape...)
	}
	index = index.compact()
	if at, ok := index.Literal(); ok && at >= 0 && at < float64(d.Len) {
		return x.Pick(d, int(at)).Expand(shape...)
	}
	return n.Graph.node(take{d}, x.Shape.Without(d).With(index.Shape...), x, index).Expand(shape...)
}

func (take) Name() string { return "take" }

func (op take) along() Shape { return Shape{op.dim} }

func (op take) rebuild(_ *Node, args []*Node) *Node { return args[0].Take(op.dim, args[1]) }

// lookups walks the entries of a take or put. Its arrays are the entries, the table and the index.
type lookups struct {
	starts []offsets
	inner  loop
	step   int
	limit  float64
}

func newLookups(walk, entries, table Shape, d *Dim, index Shape, width int) lookups {
	hidden := spliced(table, d, Shape{d.Twin()}) // the index may run over d itself
	outer, inner := newNest(walk, width, entries, hidden, index).pop()
	return lookups{outer.starts(), inner, strideOf(table, d, width), float64(d.Len)}
}

// contiguous reports whether the inner loop runs straight through the entries and the index, in one plain table.
func (l lookups) contiguous() bool {
	return l.step == 1 && l.inner.stride[0] == 1 && l.inner.stride[1] == 0 && l.inner.stride[2] == 1
}

func gather(entries, table, index []float64) {
	entries = entries[:len(index)]
	for i, position := range index {
		if k := int(position); position >= 0 && uint(k) < uint(len(table)) {
			entries[i] = table[k]
		} else {
			entries[i] = math.NaN()
		}
	}
}

// scatter reports whether it left out an entry other than 0.
func scatter(entries, table, index []float64) (lost bool) {
	// A processor may hold each load back until it knows where all earlier stores go, so read positions ahead.
	for n := uint(len(table)); len(index) >= 6 && len(entries) >= 6; index, entries = index[6:], entries[6:] {
		a, b, c, d, e, f := uint(int(index[0])), uint(int(index[1])), uint(int(index[2])), uint(int(index[3])), uint(int(index[4])), uint(int(index[5]))
		if sum := index[0] + index[1] + index[2] + index[3] + index[4] + index[5]; a >= n || b >= n || c >= n || d >= n || e >= n || f >= n || math.IsNaN(sum) {
			break
		}
		table[a] += entries[0]
		table[b] += entries[1]
		table[c] += entries[2]
		table[d] += entries[3]
		table[e] += entries[4]
		table[f] += entries[5]
	}
	entries = entries[:len(index)]
	for i, position := range index {
		if k := int(position); position >= 0 && uint(k) < uint(len(table)) {
			table[k] += entries[i]
		} else if entries[i] != 0 {
			lost = true
		}
	}
	return lost
}

func (op take) kernel(n *Node, width int) Kernel {
	l := newLookups(n.Shape, n.Shape, n.Args[0].Shape, op.dim, n.Args[1].Shape, width)
	return func(out []float64, args [][]float64) error {
		table, index, stride := args[0], args[1], l.inner.stride
		for _, at := range l.starts {
			if l.contiguous() {
				gather(out[at[0]:], table[at[1]:][:op.dim.Len], index[at[2]:][:l.inner.count])
				continue
			}
			for i := range l.inner.count {
				value := math.NaN()
				if position := index[at[2]+i*stride[2]]; position >= 0 && position < l.limit {
					value = table[at[1]+i*stride[1]+int(position)*l.step]
				}
				out[at[0]+i] = value
			}
		}
		return nil
	}
}

func (take) Failure() string { return "a position is outside its list or axis" }

func (take) LinearIn(arg int) bool { return arg == 0 }

func (op take) Transpose(n *Node, _ int, cotangent *Node) *Node {
	summed := n.Shape.Without(n.Args[0].Shape.Without(op.dim)...)
	return put{op.dim, n.Graph.Intern(summed), true}.apply(cotangent, n.Args[1])
}

// put adds entries into a table: the transpose of take.
type put struct {
	dim    *Dim
	summed *Shape
	// strict says that an entry other than 0 with an index outside dim makes all of dim NaN.
	strict bool
}

// Put returns the array over d whose entry k is the sum, over the dimensions summed, of the entries
// of n whose index is k. An index outside d adds nothing.
func (n *Node) Put(d *Dim, index *Node, summed ...*Dim) *Node {
	return put{dim: d, summed: n.Graph.Intern(ShapeOf(summed...))}.apply(n, index)
}

func (op put) apply(n, index *Node) *Node {
	x := n.Expand(*op.summed...)
	shape := x.Shape.With(index.Shape...).Without(*op.summed...).With(op.dim)
	if x.IsZero() {
		return n.Graph.Zeros(shape...)
	}
	return n.Graph.node(op, shape, x, index)
}

func (put) Name() string { return "put" }

func (op put) along() Shape { return op.summed.With(op.dim) }

func (op put) rebuild(_ *Node, args []*Node) *Node {
	return op.apply(args[0], args[1])
}

func (op put) kernel(n *Node, width int) Kernel {
	entries, index := n.Args[0].Shape, n.Args[1].Shape
	l := newLookups(entries.With(index...), entries, n.Shape, op.dim, index, width)
	spoil := func(table []float64) {
		for k := range op.dim.Len {
			table[k*l.step] = math.NaN()
		}
	}
	return func(out []float64, args [][]float64) error {
		clear(out)
		entries, index, stride := args[0], args[1], l.inner.stride
		for _, at := range l.starts {
			if l.contiguous() {
				if scatter(entries[at[0]:], out[at[1]:][:op.dim.Len], index[at[2]:][:l.inner.count]) && op.strict {
					spoil(out[at[1]:])
				}
				continue
			}
			for i := range l.inner.count {
				if position := index[at[2]+i*stride[2]]; position >= 0 && position < l.limit {
					out[at[1]+i*stride[1]+int(position)*l.step] += entries[at[0]+i*stride[0]]
				} else if op.strict && entries[at[0]+i*stride[0]] != 0 {
					spoil(out[at[1]+i*stride[1]:])
				}
			}
		}
		return nil
	}
}

func (put) LinearIn(arg int) bool { return arg == 0 }

func (op put) Transpose(n *Node, _ int, cotangent *Node) *Node {
	entries, index := n.Args[0].Shape, n.Args[1]
	return cotangent.Take(op.dim, index).Sum(index.Shape.Without(entries...)...)
}
