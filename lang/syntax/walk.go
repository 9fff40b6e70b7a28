package syntax

// Walk calls visit on n and then on each node inside it, in source order.
func Walk(n Node, visit func(Node)) {
	visit(n)
	for _, child := range children(n) {
		Walk(child, visit)
	}
}

func children(n Node) []Node {
	var c nodes
	switch n := n.(type) {
	case *Import:
		c.add(n.Path)
	case *Define:
		c.add(n.Name, n.Value)
	case *Draw:
		c.add(n.Name)
		c.add(n.Shape...)
		c.add(n.Law)
	case *Fn:
		c.add(n.Name)
		for _, p := range n.Params {
			c.add(p.Name, p.Default)
		}
		c.addStmts(n.Body)
	case *Return:
		c.add(n.Value)
	case *Unit:
		c.addString(n.By)
		c.addStmts(n.Body)
	case *Input:
		c.addColumns(n.Column)
		c.add(n.Default)
	case *Observe:
		c.addColumns(n.Outcomes...)
		c.add(n.Value, n.If)
	case *Data:
		c.addString(n.Path)
		if n.Simulate != nil {
			c = append(c, n.Simulate)
		}
	case *Run:
		c = append(c, n.Task)
	case *Task:
		c.add(n.Name)
		c.addArgs(n.Args)
		for _, s := range n.At {
			c.add(s.Name, s.Value)
		}
	case *List:
		c.add(n.Items...)
	case *Paren:
		c.add(n.X)
	case *Unary:
		c.add(n.X)
	case *Binary:
		c.add(n.X, n.Y)
	case *Call:
		c.add(n.Fn)
		c.addArgs(n.Args)
	case *Index:
		c.add(n.X)
		c.addArgs(n.Args)
	case *Range:
		c.add(n.From, n.To)
	}
	return c
}

// nodes collects children and passes over those that are absent.
type nodes []Node

func (c *nodes) add(exprs ...Expr) {
	for _, e := range exprs {
		if e != nil {
			*c = append(*c, e)
		}
	}
}

func (c *nodes) addString(s *String) {
	if s != nil {
		c.add(s)
	}
}

func (c *nodes) addStmts(stmts []Stmt) {
	for _, s := range stmts {
		*c = append(*c, s)
	}
}

func (c *nodes) addArgs(args []Arg) {
	for _, a := range args {
		if a.Name != nil {
			c.add(a.Name)
		}
		c.add(a.Value)
	}
}

func (c *nodes) addColumns(columns ...Column) {
	for _, column := range columns {
		c.add(column.Name)
		c.add(column.Shape...)
		c.addString(column.From)
	}
}

// Declared returns the names that the statement n defines.
func Declared(n Node) (names []*Ident) {
	switch n := n.(type) {
	case *Define:
		return []*Ident{n.Name}
	case *Draw:
		return []*Ident{n.Name}
	case *Fn:
		return []*Ident{n.Name}
	case *Input:
		return []*Ident{n.Name}
	case *Bad:
		return n.Names
	case *Observe:
		for _, outcome := range n.Outcomes {
			names = append(names, outcome.Name)
		}
	}
	return names
}
