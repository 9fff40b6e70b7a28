package extend

import (
	"cmp"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/ir"
)

// op is an operator as a primitive of the graph, for arguments of given shapes.
type op struct {
	operator  Operator
	signature ir.Signature
	// worker returns the function that one goroutine calls for each draw.
	worker  func() draw
	derived sync.Map // direction → linear
}

// draw computes a result from one draw of the arguments.
type draw func(out []float64, args []Array) error

// Foreign returns the operator as a primitive that is an [ir.Foreign], with that method and ability to run.
func (o Operator) Foreign(signature ir.Signature, method string, runs bool) ir.Primitive {
	o.Step = cmp.Or(o.Step, defaultStep)
	if o.Cost == 0 {
		for _, shape := range append(slices.Clone(signature.Args), signature.Result) {
			o.Cost += costPerEntry * float64(shape.Size())
		}
	}
	return foreign{&op{operator: o, signature: signature, worker: func() draw { return o.Eval }}, method, runs}
}

// Name returns the operator's name.
func (o *op) Name() string { return o.operator.Name }

// Signature returns the shapes that the operator sees.
func (o *op) Signature() ir.Signature { return o.signature }

// Cost returns that of one call.
func (o *op) Cost() float64 { return o.operator.Cost }

// Tangent adds up the changes that are due to each argument.
func (o *op) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	var sum *ir.Node
	for arg, change := range d {
		if change != nil {
			sum = ir.Accumulate(sum, o.push(n.Args, arg, change))
		}
	}
	return sum
}

// push returns J·change. Where it can, it takes the amount of the change out of the call, so that one
// call serves all directions, and reverse mode needs no more.
func (o *op) push(at []*ir.Node, arg int, change *ir.Node) *ir.Node {
	along := func(v *ir.Node) *ir.Node {
		return ir.Apply(o.linear(direction{arg: arg}), append(slices.Clone(at), v)...)
	}
	core := o.signature.Args[arg]
	switch reverse := change.AwaitsTranspose(); {
	case reverse && o.operator.Adjoint != nil:
	case len(core) == 0:
		return along(change.Graph.Number(1)).Scale(change)
	case reverse && len(core) == 1:
		if patterns, amounts := change.FactorTangent(core[0]); len(patterns) < core[0].Len {
			sum := change.Graph.Zeros(o.signature.Result...)
			for k, pattern := range patterns {
				sum = sum.Add(along(pattern).Scale(amounts[k]))
			}
			return sum
		}
	}
	return along(change)
}

// foreign is the op of a call in a model, as against those of its derivatives.
type foreign struct {
	*op
	method string
	runs   bool
}

func (f foreign) Method() string { return f.method }

func (f foreign) Runs() bool { return f.runs }

// Derivatives says where the derivatives come from, for a result of that shape.
func (o Operator) Derivatives(result ir.Shape) string {
	switch {
	case o.Tangent != nil, o.byRows(result):
		return "its own derivatives"
	case o.Adjoint != nil:
		return "its own gradient; other derivatives by central differences on common random numbers"
	}
	return "derivatives by central differences on common random numbers"
}

// direction picks the Jacobian in one argument, or its transpose.
type direction struct {
	arg        int
	transposed bool
}

// linear is an op's Jacobian, or its transpose, applied to one further argument. It is itself an op, with
// no derivatives of its own, so that higher ones come from central differences.
type linear struct {
	*op
	of *op
	direction
}

func (o *op) linear(d direction) linear {
	from, to := o.signature.Args[d.arg], o.signature.Result
	derivative := o.jacobian
	if d.transposed {
		from, to, derivative = to, from, o.transpose
	}
	last := len(o.signature.Args)
	derived := &op{
		operator: Operator{
			Name: "the derivative of " + o.operator.Name, Cost: o.calls(d) * o.Cost(), Parallel: o.operator.Parallel,
			// A difference of differences needs a longer step.
			Step: min(10*o.operator.Step, 0.01),
		},
		signature: ir.Signature{Args: append(slices.Clone(o.signature.Args), from), Result: to},
		worker: func() draw {
			apply := derivative()
			return func(out []float64, args []Array) error {
				if v := args[last].Data; slices.ContainsFunc(v, func(x float64) bool { return x != 0 }) {
					return apply(out, args[:last], d.arg, v)
				}
				return nil
			}
		},
	}
	kept, _ := o.derived.LoadOrStore(d, linear{derived, o, d})
	return kept.(linear)
}

// calls returns the number of calls of the operator's code that one application takes.
func (o *op) calls(d direction) float64 {
	switch {
	case d.transposed && o.operator.Adjoint != nil, !d.transposed && o.operator.Tangent != nil:
		return 1
	case d.transposed:
		return float64(o.signature.Args[d.arg].Size()) * o.calls(direction{arg: d.arg})
	case o.operator.byRows(o.signature.Result):
		return float64(o.signature.Result.Size())
	}
	return 2
}

func (l linear) LinearIn(arg int) bool { return arg == len(l.of.signature.Args) }

func (l linear) Transpose(n *ir.Node, arg int, cotangent *ir.Node) *ir.Node {
	return ir.Apply(l.of.linear(direction{l.arg, !l.transposed}), append(slices.Clone(n.Args[:arg]), cotangent)...)
}

func (l linear) Tangent(n *ir.Node, d []*ir.Node) *ir.Node {
	sum := ir.LinearTangent(n, d)
	if curvature := l.op.Tangent(n, d[:len(d)-1]); curvature != nil {
		sum = sum.Add(curvature)
	}
	return sum
}
