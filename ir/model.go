package ir

// Model is a checked model, lowered to a graph.
type Model struct {
	Graph   *Graph
	Params  []*Variable
	Axes    []*Axis      // those at top level
	Reports []*Statement // those at top level
	// Statements holds every numeric value that the top level names, in order.
	Statements []*Statement

	// Measure is set if the parameter is a random measure. There is then no other.
	Measure *Measure

	// GroupBy is the column of "unit by", or empty.
	GroupBy string
	// Unit lowers the unit block for units with that many rows (1 in a plain unit), and keeps the
	// result. With 0 it gives the lowering that the checker used, whose row count is arbitrary. It
	// is safe for concurrent use.
	Unit func(rows int) (*Unit, error)

	Data *Data // nil if the model has no data statement
	Runs []*Run

	// Vary checks the same source again, with changes on top of those already made. The result has
	// its own graph.
	Vary func(Variation) (*Model, error)
}

// Variation is a change to a model's constants or grids.
type Variation struct {
	// Constants replaces const statements. The values are constant numbers, lists or matrices, and
	// may belong to any graph.
	Constants map[string]*Node
	// Coarsen names the axes that are to have half as many cells, rounded up, and Refine those that are to have twice as many.
	Coarsen, Refine []string
}

// Statement is a named value, and where it was defined.
type Statement struct {
	Name  string
	Place string // file:line:column
	Value *Node
}

// Variable is a parameter or a latent. Its Value is a leaf whose shape covers that of the law.
type Variable struct {
	Statement
	Law *Law
}

// Unit is the unit block, for one row count. The units of a model share its top-level nodes, and
// list the same names in the same order.
type Unit struct {
	Rows         *Dim // nil in a plain unit
	Inputs       []*Input
	Latents      []*Variable
	Observations []*Observation
	Reports      []*Statement
	Axes         []*Axis
	// Statements holds every numeric value that the block names with let or report, in order.
	Statements []*Statement
}

// Input is a known covariate. Its Value is a Covariate leaf, over the unit's rows if it is PerRow.
type Input struct {
	Statement
	Column  string
	PerRow  bool
	Default *float64
}

// Observation is one observe statement.
type Observation struct {
	Names []string
	Place string
	Law   *Law // a [PointMass] for "observe y = expr"
	// Shape is the law's. In "unit by", a law of one number or one set of outcomes is repeated over
	// the rows, and any other law without them runs down the rows.
	Shape Shape
	// When is 0 for the rows that do not count. It depends on inputs alone, and may be nil.
	When *Node
}

// OutcomeShape returns the shape of each of the named outcomes.
func (o *Observation) OutcomeShape() Shape {
	if len(o.Names) > 1 {
		return o.Shape.Without(List(len(o.Names)))
	}
	return o.Shape
}

// Data is a data statement.
type Data struct {
	Place    string
	Path     string // the data file, or the design of a simulation; resolved against the model's folder
	Simulate bool
	Units    int // 0 if the design gives them
	Rows     int // of each simulated unit in "unit by": simulate(rows = n), else 0
	At       []*Setting
}

// Run is a run statement.
type Run struct {
	Place string
	Task  string
	// Numbers and Choices hold the options that were given; true and false are 1 and 0.
	Numbers map[string]float64
	Choices map[string][]string
	At      []*Setting
}

// Task is the signature of a run statement.
type Task struct {
	Name, Doc string
	Options   []Option
}

// Option is one option of a task.
type Option struct {
	Name, Doc string
	// Choices lists the texts allowed; with Several, a list of them is allowed too.
	Choices []string
	Several bool
	// Without Choices, the option is a number from Least to Most.
	Least, Most float64
	Whole       bool
}

// Target is the kind of thing that an at clause sets.
type Target uint8

// What an at clause can set.
const (
	SetsParam Target = iota
	SetsInput
	SetsConst
	SetsUnits
)

// Setting is one entry of an at clause. It has Values or a Law, or both for a random distribution,
// whose value is the position of its law in [Measure.Truths].
type Setting struct {
	Name   string
	Place  string
	Target Target
	// Values are constants; there are several if the setting is swept. Each has the whole shape of
	// its parameter or input, except that the value of a PerRow input is a number, or a list that
	// gives the unit's rows (and is no sweep).
	Values []*Node
	// Law has constant arguments. It is that of an input, or the truth of a random distribution.
	Law *Law
}
