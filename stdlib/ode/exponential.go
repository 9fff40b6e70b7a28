package ode

import (
	"math"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/ir"
)

const (
	// A matrix is halved until its norm is under taylorNorm, where taylorDegree, a multiple of 3, gives twelve digits.
	taylorNorm, taylorDegree = 0.25, 9
	// leastHalvings keeps the small entries of a long chain accurate, and mostHalvings bounds the work.
	leastHalvings, mostHalvings = 2, 1100
)

// exponential is the primitive exp(A) − I, by scaling and squaring. Leaving out I keeps the slow modes of a
// stiff matrix accurate. With slope it takes a second matrix, and gives the derivative in that direction.
type exponential struct {
	row, col *ir.Dim
	slope    bool
}

func newExponential(size int) exponential {
	return exponential{row: ir.NewDim("row", size, ir.Inner), col: ir.NewDim("column", size, ir.Inner)}
}

func (op exponential) core() ir.Shape { return ir.Shape{op.row, op.col} }

func (exponential) Name() string { return "matrix exponential" }

func (op exponential) Signature() ir.Signature {
	signature := ir.Signature{Args: []ir.Shape{op.core()}, Result: op.core()}
	if op.slope {
		signature.Args = append(signature.Args, op.core())
	}
	return signature
}

func (op exponential) Cost() float64 { return 60 * float64(op.core().Size()*op.row.Len) }

func (exponential) Failure() string { return "the solution of ode is too large" }

// Tangent gives the derivative of a slope as a corner of the slope at [A E; 0 A].
func (op exponential) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	if !op.slope {
		return ir.Apply(exponentialSlope{exponential{op.row, op.col, true}}, n.Args[0], d[0])
	}
	var tangent *ir.Node
	if d[1] != nil {
		tangent = n.With(n.Args[0], d[1])
	}
	if d[0] == nil {
		return tangent
	}
	wide, zero := newExponential(2*op.row.Len), n.Graph.Number(0)
	wide.slope = true
	triangle := func(diagonal, corner *ir.Node) *ir.Node {
		beside := func(left, right *ir.Node) *ir.Node {
			return ir.Concat(wide.col, ir.Shape{op.col, op.col}, []*ir.Node{left, right})
		}
		return ir.Concat(wide.row, ir.Shape{op.row, op.row}, []*ir.Node{beside(diagonal, corner), beside(zero, diagonal)})
	}
	whole := ir.Apply(exponentialSlope{wide}, triangle(n.Args[0], n.Args[1]), triangle(d[0], zero))
	return ir.Accumulate(tangent, whole.Slice(wide.row, 0, op.row).Slice(wide.col, op.col.Len, op.col))
}

// exponentialSlope is an exponential with slope, which is linear in the direction.
type exponentialSlope struct{ exponential }

func (exponentialSlope) LinearIn(arg int) bool { return arg == 1 }

func (op exponentialSlope) Transpose(n *ir.Node, _ int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(op, n.Args[0].Swap(op.row, op.col), cotangent)
}

// squarer holds the programs that start an exponential and that square it. Their variables are the
// number of squarings left, the matrix and, with slope, the direction.
type squarer struct{ start, square *ir.Tape }

var squarers sync.Map // [2]int{rows, arguments} → squarer

func (op exponential) tapes() squarer {
	key := [2]int{op.row.Len, len(op.Signature().Args)}
	known, ok := squarers.Load(key)
	if !ok {
		known, _ = squarers.LoadOrStore(key, op.compile())
	}
	return known.(squarer)
}

func (op exponential) compile() squarer {
	g, size := ir.NewGraph(), op.core().Size()
	variables := g.BoundScalars("entry", 1+size*len(op.Signature().Args))
	left, x := variables[0], variables[1:1+size]
	withSlopes := func(values []*ir.Node) []*ir.Node {
		if !op.slope {
			return values
		}
		_, slopes := ir.Forward(ir.Pairs(x, variables[1+size:]), values...)
		return ir.PlainProducts(slices.Concat(values, slopes)...)
	}

	var norms []*ir.Node
	for row := range slices.Chunk(x, op.col.Len) {
		norms = append(norms, ir.Stack(op.col, row...).Abs().Sum(op.col))
	}
	halvings := largest(norms).Times(2 / taylorNorm).Log().Times(1 / math.Ln2).Floor().Max(g.Number(leastHalvings))
	halved := ir.Pairs(variables[1:], scaled(variables[1:], halvings.Times(-math.Ln2).Exp()))
	start := ir.Compile(variables, ir.Pairs(variables, append([]*ir.Node{halvings}, ir.Substitute(halved, withSlopes(op.series(x))...)...)))

	next := ir.Substitution{left: left.Plus(-1)}
	for i, squared := range withSlopes(op.addProduct(scaled(x, g.Number(2)), x, x)) {
		next[variables[1+i]] = ir.Select(left.Positive(), squared, variables[1+i])
	}
	return squarer{start, ir.Compile(variables, next)}
}

// series returns the Taylor polynomial of exp(x) − I, by Horner's rule in x³.
func (op exponential) series(x []*ir.Node) []*ir.Node {
	g, powers := x[0].Graph, [][]*ir.Node{x}
	for k := range 2 {
		powers = append(powers, op.addProduct(zeros(g, len(x)), powers[k], x))
	}
	sum := zeros(g, len(x))
	for done := taylorDegree - 3; done >= 0; done -= 3 {
		terms := zeros(g, len(x))
		for k, power := range powers {
			terms = advanced(terms, g.Number(1/math.Gamma(float64(done+k+2))), power)
		}
		sum = op.addProduct(terms, powers[2], sum)
	}
	return sum
}

// addProduct returns c + a·b, for matrices stored by rows.
func (op exponential) addProduct(c, a, b []*ir.Node) []*ir.Node {
	n := op.row.Len
	var sum []*ir.Node
	for i := range n {
		row := c[i*n:][:n]
		for k := range n {
			row = advanced(row, a[i*n+k], b[k*n:])
		}
		sum = append(sum, row...)
	}
	return sum
}

func scaled(values []*ir.Node, factor *ir.Node) []*ir.Node {
	products := make([]*ir.Node, len(values))
	for i, value := range values {
		products[i] = value.Mul(factor)
	}
	return products
}

func (op exponential) Kernel(lanes ir.Lanes) ir.Kernel {
	tapes, size, width := op.tapes(), op.core().Size(), min((lanes.Count+7)&^7, 32)
	start, square := tapes.start.Machine(width), tapes.square.Machine(width)
	return func(out []float64, args [][]float64) error {
		for first := 0; first < lanes.Count; first += width {
			used := min(width, lanes.Count-first)
			for i := range size * len(args) {
				copy(start.Variables[(1+i)*width:][:used], args[i/size][i%size*lanes.Count+first:])
			}
			_ = start.Run() // plain arithmetic has no errors
			copy(square.Variables, start.Variables)
			for slices.ContainsFunc(square.Variables[:used], func(left float64) bool { return 0 < left && left < mostHalvings }) {
				_ = square.Run()
			}
			result := square.Variables[len(square.Variables)-size*width:]
			for i := range size {
				copy(out[i*lanes.Count+first:][:used], result[i*width:])
			}
		}
		return nil
	}
}
