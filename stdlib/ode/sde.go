package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/paths"
)

// maxDrivers bounds the Brownian motions of an equation, since a step has terms for each pair.
const maxDrivers = 20

var sdeFunction = &ir.Function{
	Name: "sde", Group: "Random functions",
	Doc: "The law of the Itô process dy = drift(t, y) dt + diffusion(t, y) dW that is `initial` at the start of the axis. " +
		"For a list of states, a diffusion that is a number or a list gives each state its own Brownian motion, and a " +
		"matrix has a column for each motion. There is one step of weak order 2 for each cell of the axis.",
	Example: `param growth ~ uniform(0, 3)
axis t = interval(0, 1, points = 33)
fn drift(s, y) = growth * y * (1 - y)
fn diffusion(s, y) = 0.2 * y
unit {
  latent size ~ sde(t, drift, diffusion, initial = 0.3)
  observe y ~ normal(size[t = [0.5, 1]], 0.1)
}
data simulate(units = 20) at growth = 1
`,
	Params: []ir.Param{
		{Name: "t", Type: ir.AxisType}, {Name: "drift", Type: ir.FuncType}, {Name: "diffusion", Type: ir.FuncType}, {Name: "initial"},
	},
	Build: buildSDE,
}

// diffusion is a stochastic equation, with a scalar for each state.
type diffusion struct {
	drift   *ir.Region
	columns []*ir.Region // the response to each Brownian motion
	t       *ir.Node
	y       []*ir.Node
}

func buildSDE(c *ir.Call) ir.Value {
	axis, initial := c.Axis("t"), c.Node("initial")
	if len(initial.Shape) > 1 || len(initial.Shape.OfKind(ir.Listed)) < len(initial.Shape) {
		ir.Failf("initial must be a number or a list, not %v", initial.Shape)
	}
	d, motion := newDiffusion(c, initial), paths.Brownian(axis)
	shape, cells := initial.Shape.With(axis.Dim), ir.NewDim("cell", axis.Cells(), ir.Inner)
	drivenBy := func(steps func(copies ir.Shape) *ir.Node) func(ir.Shape) *ir.Node {
		return func(whole ir.Shape) *ir.Node {
			return ir.FromEntries(initial.Shape, d.draw(axis, cells, steps, initial.Entries(initial.Shape), whole.Without(shape...)))
		}
	}
	return &ir.Law{
		Name: "sde", Shape: shape, Event: shape,
		Draw: drivenBy(func(copies ir.Shape) *ir.Node {
			w := motion.Draw(copies.With(axis.Dim))
			return w.Slice(axis.Dim, 1, cells).Sub(w.Slice(axis.Dim, 0, cells))
		}),
		Stepwise: drivenBy(func(copies ir.Shape) *ir.Node { return c.Graph.Noise(copies.With(cells)...).Mul(axis.Step().Sqrt()) }),
	}
}

func newDiffusion(c *ir.Call, initial *ir.Node) *diffusion {
	g, state := c.Graph, initial.Shape
	d := &diffusion{t: g.Leaf(ir.Bound, "t"), y: stateLeaves(initial)}
	inputs := slices.Concat([]*ir.Node{d.t}, d.y)
	at := func(name string) *ir.Node { return c.Func(name).Numbers(d.t, ir.FromEntries(state, d.y)) }
	open := func(name string, value *ir.Node) *ir.Region {
		return &ir.Region{Inputs: inputs, Outputs: forStates(c.Func(name), inputs, value.Expand(state...), state)}
	}
	d.drift = open("drift", at("drift"))
	for _, column := range columnsOf(at("diffusion"), state) {
		d.columns = append(d.columns, open("diffusion", column))
	}
	return d
}

// columnsOf splits a diffusion into the responses to independent Brownian motions.
func columnsOf(value *ir.Node, state ir.Shape) []*ir.Node {
	if len(state) == 0 {
		return []*ir.Node{value}
	}
	g, n := value.Graph, state[0].Len
	rows, lists := ir.NestedList(1, n), value.Shape.OfKind(ir.Listed)
	if len(lists) != 2 || lists[0] != rows {
		value, lists = value.Expand(state...), ir.Shape{rows, state[0].Twin()}
		value = value.Mul(g.Identity(state[0], lists[1])).Rename(state[0], rows)
	}
	if lists[1].Len > maxDrivers {
		ir.Failf("the equation has %d Brownian motions, and the limit is %d", lists[1].Len, maxDrivers)
	}
	if others := value.Shape.Without(lists...); len(others.OfKind(ir.Listed)) > 0 {
		ir.Failf("for a state that is %v, diffusion must return a number, such a list, or a matrix with %d rows", state, n)
	}
	columns := value.Entries(lists[1:])
	for j, column := range columns {
		columns[j] = column.Rename(rows, state[0])
	}
	return columns
}

// draw returns the path of each state, independently along the dimensions repeats. steps draws those of Brownian motions.
func (d *diffusion) draw(axis *ir.Axis, cells *ir.Dim, steps func(copies ir.Shape) *ir.Node, initial []*ir.Node, repeats ir.Shape) []*ir.Node {
	g, h, m := d.t.Graph, axis.Step(), len(d.columns)
	drivers, increments := ir.NewDim("motion", m, ir.Inner), g.BoundScalars("increment", m)
	along := ir.Pairs(increments, steps(repeats.With(drivers)).Entries(ir.Shape{drivers}))
	along[d.t] = axis.Node().Slice(axis.Dim, 0, cells)

	// At this order, any variables of mean 0 and variance h² may stand for twice the Lévy areas.
	areas := make([][]*ir.Node, m)
	for j := range areas {
		areas[j] = g.BoundScalars("area", m)
		for r := range j {
			along[areas[r][j]], areas[j][r] = g.Noise(repeats.With(cells)...).Mul(h), areas[r][j].Neg()
		}
	}
	step, captured := ir.Enclose(d.y, d.step(h, increments, areas))
	r := &recursion{step: step, points: axis.Dim, cells: cells, state: ir.NewDim("state", len(d.y), ir.Inner)}
	return r.path(initial, ir.Substitute(along, captured...)).Entries(ir.Shape{r.state})
}

// step is the explicit scheme of weak order 2 in Kloeden and Platen, "Numerical Solution of Stochastic
// Differential Equations". Terms that compare equal values drop out, so additive noise stays linear.
func (d *diffusion) step(h *ir.Node, increments []*ir.Node, areas [][]*ir.Node) []*ir.Node {
	at := func(f *ir.Region, t *ir.Node, y []*ir.Node) []*ir.Node {
		return f.Call(slices.Concat([]*ir.Node{t}, y))
	}
	root, later := h.Sqrt(), d.t.Add(h)
	drifted := advanced(d.y, h, d.drift.Outputs)
	euler := drifted
	for j, b := range d.columns {
		euler = advanced(euler, increments[j], b.Outputs)
	}
	next := advanced(euler, h.Times(0.5), changes(at(d.drift, later, euler), d.drift.Outputs))
	for j, b := range d.columns {
		for r, push := range d.columns {
			t, y, product := d.t, d.y, increments[j].Mul(increments[r]).Add(areas[r][j])
			if r == j {
				t, y, product = later, drifted, increments[j].Square().Sub(h)
			}
			up, down := at(b, t, advanced(y, root, push.Outputs)), at(b, t, advanced(y, root.Neg(), push.Outputs))
			next = advanced(next, increments[j].Times(0.25), advanced(changes(up, b.Outputs), h.Graph.Number(1), changes(down, b.Outputs)))
			next = advanced(next, product.Div(root.Times(4)), changes(up, down))
		}
	}
	return next
}

// changes returns a − b, with a symbolic zero where they are the same.
func changes(a, b []*ir.Node) []*ir.Node {
	differences := make([]*ir.Node, len(a))
	for i := range a {
		if differences[i] = a[i].Graph.Number(0); a[i] != b[i] {
			differences[i] = a[i].Sub(b[i])
		}
	}
	return differences
}
