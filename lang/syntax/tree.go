package syntax

// Node is any part of the tree.
type Node interface{ Where() Span }

// File is a parsed model file. After a syntax error it holds a Bad statement
// in place of each one that could not be read.
type File struct {
	Source   *Source
	Stmts    []Stmt
	Tokens   []Span // every word and sign outside the comments, in order
	Comments []Span // each from its # to the end of its line
}

// Stmt is a statement.
type Stmt interface {
	Node
	// Head returns what all statements have in common.
	Head() *Statement
}

// Statement is embedded in every kind of statement.
type Statement struct {
	Span
	Keyword string // the first word
	Doc     string // the comment lines just above, or else the comment at the end of the line
}

// Head returns s.
func (s *Statement) Head() *Statement { return s }

// Import is `import "path"`.
type Import struct {
	Statement
	Path *String
}

// Define is `const`, `axis`, `let` or `report`, followed by `name = value`.
type Define struct {
	Statement
	Name  *Ident
	Value Expr
}

// Draw is `param` or `latent`, followed by `name[shape] ~ law`.
type Draw struct {
	Statement
	Variable
	Law Expr
}

// Fn defines a function. The body of `fn f(x) = e` is one Return.
type Fn struct {
	Statement
	Name   *Ident
	Params []Param
	Body   []Stmt
}

// Param is a function's parameter. Default may be nil.
type Param struct {
	Name    *Ident
	Default Expr
}

// Return gives a function's result.
type Return struct {
	Statement
	Value Expr
}

// Unit is `unit { … }` or `unit by column { … }`.
type Unit struct {
	Statement
	By   *String // nil for a plain unit
	Body []Stmt
}

// Variable is `name`, `name[shape]`, or `name[]` if PerRow.
type Variable struct {
	Name   *Ident
	PerRow bool
	Shape  []Expr
}

// Column is a variable that is read from the data: `variable from "header"`.
type Column struct {
	Variable
	From *String // may be nil
}

// Input is `input column default value`. Default may be nil.
type Input struct {
	Statement
	Column
	Default Expr
}

// Observe is `observe outcomes ~ law if condition`, or has `= value` if Exact.
type Observe struct {
	Statement
	Outcomes []Column
	Exact    bool
	Value    Expr
	If       Expr // may be nil
}

// Data is `data "path"` or `data simulate(…) at …`; one of the two is nil.
type Data struct {
	Statement
	Path     *String
	Simulate *Task
}

// Run is `run task`.
type Run struct {
	Statement
	Task *Task
}

// Task is `name(options) at settings`.
type Task struct {
	Span
	Name *Ident
	Args []Arg
	At   []Setting
}

// Setting is `name = value` in an at clause, or `name ~ value` if Drawn.
type Setting struct {
	Name  *Ident
	Drawn bool
	Value Expr
}

// Bad stands for a statement with a syntax error. Names are those it seems to define.
type Bad struct {
	Statement
	Names []*Ident
}

// Expr is an expression.
type Expr interface {
	Node
	expr()
}

// Ident is a name, in Unicode normal form C.
type Ident struct {
	Span
	Name string
}

// Number is a numeric literal.
type Number struct {
	Span
	Value float64
}

// String is a text literal. Value is without the quotes.
type String struct {
	Span
	Value string
}

// List is `[a, b, c]`.
type List struct {
	Span
	Items []Expr
}

// Paren is `(x)`.
type Paren struct {
	Span
	X Expr
}

// Unary is `-x`, `+x` or `not x`.
type Unary struct {
	Span
	Op string
	X  Expr
}

// Binary is `x op y`.
type Binary struct {
	Span
	Op     string
	OpSpan Span
	X, Y   Expr
}

// Call is `fn(args)`.
type Call struct {
	Span
	Fn   Expr
	Args []Arg
}

// Index is `x[args]`: positions and ranges without a name, coordinates with one.
type Index struct {
	Span
	X    Expr
	Args []Arg
}

// Range is `from:to` in an index. Either end may be nil.
type Range struct {
	Span
	From, To Expr
}

// Arg is `value`, or `name = value` if Name is not nil.
type Arg struct {
	Name  *Ident
	Value Expr
}

func (*Ident) expr()  {}
func (*Number) expr() {}
func (*String) expr() {}
func (*List) expr()   {}
func (*Paren) expr()  {}
func (*Unary) expr()  {}
func (*Binary) expr() {}
func (*Call) expr()   {}
func (*Index) expr()  {}
func (*Range) expr()  {}
