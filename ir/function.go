package ir

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
)

// Library is what a model may call.
type Library struct {
	Functions []*Function
	// Sources are files of fn and const definitions that every model sees, as if it had imported them.
	// They may call Functions and the definitions of earlier sources.
	Sources []Source
}

// Source is the text of a file in the hbm language.
type Source struct{ Name, Text string }

// Function is a library function: its signature, its documentation and how to build it.
type Function struct {
	Name    string
	Group   string // the heading that the reference lists it under
	Doc     string
	Example string // a complete model that uses it
	Params  []Param
	// TakesCoordinates allows further arguments that are named after axes, as in f(x = 0.5).
	TakesCoordinates bool
	// Build returns the call's value, or calls [Failf].
	Build func(*Call) Value
}

// Param is one parameter of a library function.
type Param struct {
	Name string
	Type *Type // nil means Numbers
	// Default is an expression in the hbm language, which is used if the argument is left out.
	Default string
	// Optional allows leaving out an argument that has no default.
	Optional bool
	// Variadic takes all the positional arguments from here on that its type accepts, and at least
	// one unless it is Optional.
	Variadic bool
}

// Type is a set of values that a parameter accepts.
type Type struct {
	Name    string // with its article: "an axis"
	Accepts func(Value) bool
}

// TypeOf returns the type of the values that are a T.
func TypeOf[T Value](name string) *Type {
	return &Type{name, func(v Value) bool {
		_, ok := v.(T)
		return ok
	}}
}

// The types that the language itself knows.
var (
	Numbers  = TypeOf[Numeric]("a number, list or field")
	AxisType = TypeOf[*Axis]("an axis")
	LawType  = TypeOf[*Law]("a law")
	FuncType = TypeOf[*Func]("a function")
	TextType = TypeOf[Text]("text")
	AnyType  = TypeOf[Value]("a value")
)

// Signature returns the function's name and parameters as a user would write them.
func (f *Function) Signature() string {
	var params []string
	if f.TakesCoordinates {
		params = append(params, "axis = coordinate…")
	}
	for _, p := range f.Params {
		switch {
		case p.Variadic:
			params = append(params, p.Name+"…")
		case p.Default != "":
			params = append(params, p.Name+" = "+p.Default)
		case p.Optional:
			params = append(params, p.Name+" = …")
		default:
			params = append(params, p.Name)
		}
	}
	return fmt.Sprintf("%s(%s)", f.Name, strings.Join(params, ", "))
}

// Call is one call of a library function, with its arguments bound and their types checked.
type Call struct {
	Graph *Graph
	// Args holds the values by parameter name: one, or several for a variadic parameter, or none
	// for an optional one that was left out.
	Args        map[string][]Value
	Coordinates []Coordinate
	// ReadFile returns a file's bytes, by a path relative to the calling source file.
	ReadFile func(path string) ([]byte, error)
	// Points returns the number of points to give an axis that asks for requested. It differs when
	// the model is being coarsened.
	Points func(requested int) int
}

// Coordinate is an argument that is named after an axis.
type Coordinate struct {
	Axis  *Axis
	Value *Node
}

// Has reports whether the argument is present.
func (c *Call) Has(name string) bool { return len(c.Args[name]) > 0 }

// Value returns an argument, or nil if it was left out.
func (c *Call) Value(name string) Value {
	if !c.Has(name) {
		return nil
	}
	return c.Args[name][0]
}

// Node returns a numeric argument, or nil if it was left out.
func (c *Call) Node(name string) *Node {
	if !c.Has(name) {
		return nil
	}
	return c.Value(name).(Numeric).Node()
}

// Scalar returns an argument that must be a single number.
func (c *Call) Scalar(name string) *Node {
	n := c.Node(name)
	if len(n.Shape) > 0 {
		Failf("%s must be a number, not %v", name, n.Shape)
	}
	return n
}

// Number returns an argument that must be a constant number.
func (c *Call) Number(name string) float64 {
	n := c.Scalar(name)
	if !n.IsConstant() {
		Failf("%s must be a constant", name)
	}
	return n.Fold()[0]
}

// Count returns an argument that must be a constant whole number from least to most.
func (c *Call) Count(name string, least, most int) int {
	v := c.Number(name)
	if v != math.Floor(v) || v < float64(least) || v > float64(most) {
		Failf("%s must be a whole number from %d to %d, not %g", name, least, most, v)
	}
	return int(v)
}

// Axis returns an argument of AxisType.
func (c *Call) Axis(name string) *Axis { return c.Value(name).(*Axis) }

// Axes returns a variadic argument of AxisType.
func (c *Call) Axes(name string) []*Axis {
	axes := make([]*Axis, len(c.Args[name]))
	for i, v := range c.Args[name] {
		axes[i] = v.(*Axis)
		for _, earlier := range axes[:i] {
			if earlier == axes[i] {
				Failf("the axis %s is given twice", earlier.Dim.Name)
			}
		}
	}
	return axes
}

// Law returns an argument of LawType.
func (c *Call) Law(name string) *Law { return c.Value(name).(*Law) }

// Func returns an argument of FuncType.
func (c *Call) Func(name string) *Func { return c.Value(name).(*Func) }

// Text returns an argument of TextType.
func (c *Call) Text(name string) string { return string(c.Value(name).(Text)) }

// With returns a library that has these functions too. One of them replaces a function of its name.
func (l *Library) With(functions ...*Function) *Library {
	kept := slices.DeleteFunc(slices.Clone(l.Functions), func(old *Function) bool {
		return slices.ContainsFunc(functions, func(f *Function) bool { return f.Name == old.Name })
	})
	return &Library{Functions: append(kept, functions...), Sources: l.Sources}
}

// Unknown is what Build returns if the call is not wrong, but its value cannot be found out just now.
// Whatever uses the value goes unchecked.
type Unknown struct{ Reason, Mend string }

// Describe returns "an unknown value".
func (Unknown) Describe() string { return "an unknown value" }

// Foreign is an op that calls code which the compiler cannot see into.
type Foreign interface {
	Op
	// Method says, for the plan, how the op and its derivatives are computed.
	Method() string
	// Runs reports whether the op can be evaluated, and not only checked.
	Runs() bool
}

// ForeignOps returns the foreign ops that have been used in g, oldest first.
func (g *Graph) ForeignOps() []Foreign {
	g.mu.Lock()
	nodes := slices.SortedFunc(maps.Values(g.nodes), func(a, b *Node) int { return a.id - b.id })
	g.mu.Unlock()
	var ops []Foreign
	for _, n := range nodes {
		if op, ok := n.Op.(Foreign); ok {
			ops = append(ops, op)
		}
	}
	return ops
}
