package ir

// Value is anything that an expression can stand for. A library may add its own types.
type Value interface {
	// Describe names the value's type for a message: "a list of 3", "a law".
	Describe() string
}

// Numeric is a value that can take part in arithmetic.
type Numeric interface {
	Value
	Node() *Node
}

// Describe gives n's shape in words.
func (n *Node) Describe() string { return n.Shape.String() }

// Node returns n.
func (n *Node) Node() *Node { return n }

// Text is a string literal.
type Text string

// Describe returns "text".
func (Text) Describe() string { return "text" }

// Func is a function passed by name. Calling it builds its body on the arguments, and may [Failf].
type Func struct {
	Name string
	Call func(args ...Value) Value
}

// Describe returns "a function".
func (*Func) Describe() string { return "a function" }

// Numbers calls a function that takes and returns numbers.
func (f *Func) Numbers(args ...*Node) *Node {
	values := make([]Value, len(args))
	for i, arg := range args {
		values[i] = arg
	}
	result := f.Call(values...)
	number, ok := result.(Numeric)
	if !ok {
		Failf("%s must return numbers, not %s", f.Name, result.Describe())
	}
	return number.Node()
}
