// Package extend turns a plain Go function on one draw into a library function, with forward and
// reverse derivatives. For a kernel that works on many draws at once, implement [ir.Primitive].
package extend

import (
	"cmp"
	"fmt"

	"github.com/hbm-lang/hbm/ir"
)

const (
	defaultStep = 1e-5
	// costPerEntry is the guess at an operator's work for each number that it reads or writes.
	costPerEntry = 200
)

// Array is one argument, for one draw. The last dimension of Shape runs fastest through Data.
type Array struct {
	Shape ir.Shape
	Data  []float64
}

// Operator describes a library function.
//
// Eval, Tangent and Adjoint are called from several goroutines at once, on finite arguments, with out set
// to 0. They must depend on their arguments alone, and neither change nor keep them. Where the mathematics
// fails they write NaN; an error or a panic ends the run.
type Operator struct {
	Name string
	// Args names the arguments. Each takes a number, a list, a field, or an axis as its coordinates.
	Args    []string
	Doc     string
	Example string // a complete model that uses it
	Group   string // its heading in the reference; "Extensions" by default

	// Shape returns the shape of the result: nil for a number, that of an argument, or ir.Shape{ir.List(n)}.
	// Without it, the operator takes numbers and returns a number, and is applied entry by entry.
	Shape func(args []ir.Shape) (ir.Shape, error)
	Eval  func(out []float64, args []Array) error
	// Tangent, if it is not nil, gives J·v, where J is the Jacobian of the result in args[arg]. Without it,
	// central differences of Eval stand in, or Adjoint if the result has only a few entries.
	Tangent Derivative
	// Adjoint, if it is not nil, gives Jᵀ·v. Without it, reverse mode takes J column by column.
	Adjoint Derivative

	// Step is the relative step of the central differences, 1e-5 by default. The cube root of Eval's
	// relative error suits it.
	Step float64
	// Cost is the rough number of arithmetic operations in one call of Eval, or 0 if it is not known.
	Cost float64
	// Parallel is the number of calls that each core keeps under way, for code that mostly waits.
	Parallel int
}

// Derivative applies the Jacobian in one argument, or its transpose, to v.
type Derivative func(out []float64, args []Array, arg int, v []float64) error

// Function returns the operator as a member of a library.
func (o Operator) Function() *ir.Function {
	f := &ir.Function{Name: o.Name, Group: cmp.Or(o.Group, "Extensions"), Doc: o.Doc, Example: o.Example, Build: o.build}
	for _, name := range o.Args {
		f.Params = append(f.Params, ir.Param{Name: name})
	}
	return f
}

func (o Operator) build(call *ir.Call) ir.Value {
	if o.Eval == nil || len(o.Args) == 0 {
		ir.Failf("an operator needs Eval and at least one argument")
	}
	args := make([]*ir.Node, len(o.Args))
	for i, name := range o.Args {
		args[i] = call.Node(name)
	}
	signature := ir.Signature{Args: make([]ir.Shape, len(args))}
	if o.Shape == nil {
		ir.Joined(args...)
	} else {
		signature.Args = Cores(args)
		if err := safely(func() (err error) { signature.Result, err = o.Shape(signature.Args); return err }); err != nil {
			ir.Failf("%v", err)
		}
	}
	return ir.Apply(o.Foreign(signature, "Go code; "+o.Derivatives(signature.Result), true), args...)
}

// Cores returns the shapes that an operator sees of its arguments: their lists and axes. It is called
// once for each of a unit's rows.
func Cores(args []*ir.Node) []ir.Shape {
	cores := make([]ir.Shape, len(args))
	for i, arg := range args {
		cores[i] = arg.Shape.OfKind(ir.Listed).With(arg.Shape.OfKind(ir.Grid)...)
	}
	return cores
}

// safely returns the error of run, or its panic as an error.
func safely(run func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
		}
	}()
	return run()
}
