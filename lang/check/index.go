package check

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// index evaluates x[positions…, axis = coordinate…].
func (ev *evaluator) index(s *scope, e *syntax.Index) ir.Value {
	x := ev.numbers(s, e.X)
	var positions []syntax.Expr
	var named []syntax.Arg
	for _, arg := range e.Args {
		if arg.Name == nil {
			positions = append(positions, arg.Value)
		} else {
			named = append(named, arg)
		}
	}
	if x = ev.atPositions(s, x, positions); len(named) > 0 {
		return ev.atCoordinates(s, e, x, named)
	}
	if x == nil {
		return nil
	}
	return x
}

// atPositions indexes the lists of x, outermost first. It works from the
// innermost outwards, and renumbers the depths of the lists that remain.
func (ev *evaluator) atPositions(s *scope, x *ir.Node, positions []syntax.Expr) *ir.Node {
	if x != nil && len(positions) > len(lists(x)) {
		mend := ""
		if axes := x.Axes(); len(axes) > 0 {
			mend = fmt.Sprintf("a field is read at a coordinate: [%s = …]", axes[0].Dim.Name)
		}
		ev.fail(positions[len(lists(x))], mend, "too many positions for %v", x.Shape)
		x = nil
	}
	var dims ir.Shape
	if x != nil {
		dims = lists(x)
	}
	for i, position := range slices.Backward(positions) {
		if x == nil {
			ev.checkPosition(s, position)
			continue
		}
		depth := len(lists(x)) - i - 1
		if r, ok := position.(*syntax.Range); ok {
			x = ev.inRange(s, x, dims[i], depth, r)
		} else {
			x = ev.atPosition(s, x, dims[i], depth, position)
		}
	}
	return x
}

// checkPosition looks for errors in a position that has nothing to index.
func (ev *evaluator) checkPosition(s *scope, position syntax.Expr) {
	parts := []syntax.Expr{position}
	if r, ok := position.(*syntax.Range); ok {
		parts = []syntax.Expr{r.From, r.To}
	}
	for _, part := range parts {
		if part != nil {
			ev.numbers(s, part)
		}
	}
}

// inRange keeps a range of x along d, as a list of the given depth.
func (ev *evaluator) inRange(s *scope, x *ir.Node, d *ir.Dim, depth int, r *syntax.Range) *ir.Node {
	from, to, ok := 1, d.Len, true
	if r.From != nil {
		from, ok = ev.count(s, r.From, "the start of the range", 1, d.Len)
	}
	if ok && r.To != nil {
		to, ok = ev.count(s, r.To, "the end of the range", from, d.Len)
	}
	if !ok {
		return nil
	}
	return ev.numeric(r, ev.try(r, func() ir.Value { return x.Slice(d, from-1, ir.NestedList(depth, to-from+1)) }))
}

// atPosition picks from x along d. A list of positions gives a list of the given depth.
func (ev *evaluator) atPosition(s *scope, x *ir.Node, d *ir.Dim, depth int, e syntax.Expr) *ir.Node {
	position := ev.numbers(s, e)
	switch {
	case position == nil:
		return nil
	case position.DependsOn(ir.Parameter):
		ev.fail(e, "interp(xs, ys, x) reads a list at a continuous place", "a position cannot depend on a parameter")
		return nil
	case len(lists(position)) > 1:
		ev.fail(e, "", "a position is a number or a list, not %v", position.Shape)
		return nil
	case position.IsConstant() && len(position.Shape) == 0:
		if _, ok := ev.scalar(e, "the position", position, counts(1, d.Len)); !ok {
			return nil
		}
	}
	return ev.numeric(e, ev.try(e, func() ir.Value {
		g := ev.graph
		valid := position.Floor().Equal(position).Mul(position.Positive()).Mul(position.LessEqual(g.Number(float64(d.Len))))
		position = position.Require(valid, fmt.Sprintf("a position must be a whole number from 1 to %d", d.Len))
		// Floor changes no value. It tells the passes that a random position makes the result jump.
		return x.Take(d, position.Deepened(depth).Plus(-1).Floor())
	}))
}

// atCoordinates interpolates the field u.
func (ev *evaluator) atCoordinates(s *scope, e *syntax.Index, u *ir.Node, args []syntax.Arg) ir.Value {
	var at []ir.Coordinate
	for _, arg := range args {
		c := ir.Coordinate{Axis: ev.axisOf(s, u, arg.Name), Value: ev.numbers(s, arg.Value)}
		switch {
		case c.Axis == nil || c.Value == nil:
		case slices.ContainsFunc(at, func(other ir.Coordinate) bool { return other.Axis == c.Axis }):
			ev.fail(arg.Name, "", "the axis %s is given twice", arg.Name.Name)
		default:
			at = append(at, c)
		}
	}
	if len(at) < len(args) {
		return nil
	}
	return ev.try(e, func() ir.Value { return interpolate(u, at, ev.model.Measure) })
}

// axisOf finds the axis of u that a name means: the axis that the name stands
// for, or else, as when an argument hides it, the one that is so called.
func (ev *evaluator) axisOf(s *scope, u *ir.Node, name *syntax.Ident) *ir.Axis {
	b := s.find(name.Name, ir.AxisType.Accepts)
	if b != nil {
		ev.info.use(name.Span, b)
	}
	if u == nil || b != nil && b.value == nil {
		return nil
	}
	axes := u.Axes()
	var names []string
	for _, axis := range axes {
		if b != nil && b.value == axis {
			return axis
		}
		names = append(names, axis.Dim.Name)
	}
	if i := slices.Index(names, name.Name); i >= 0 && b == nil {
		return axes[i]
	}
	ev.fail(name, suggest(name.Name, names), "%v has no axis %s", u.Shape, name.Name)
	return nil
}

// interpolate reads u at paired coordinates. Their lists go inside those of u. The model's
// measure may be nil.
func interpolate(u *ir.Node, at []ir.Coordinate, measure *ir.Measure) *ir.Node {
	values := make([]*ir.Node, len(at))
	for i, c := range at {
		values[i] = c.Value
	}
	points := ir.Joined(values...)
	u = u.Deepened(len(points.OfKind(ir.Listed)))
	// In u[x = y, y = x] the first coordinate's y must not be read by the second.
	var hidden [][2]*ir.Dim
	for _, c := range at[1:] {
		if d := c.Axis.Dim; points.Has(d) {
			twin := d.Twin()
			hidden = append(hidden, [2]*ir.Dim{twin, d})
			for i, v := range values {
				if v.Shape.Has(d) {
					values[i] = v.Rename(d, twin)
				}
			}
		}
	}
	for i, c := range at {
		if measure != nil && values[i].IsConstant() {
			u = measure.At(c.Axis, u, values[i])
		} else {
			u = c.Axis.At(u, values[i])
		}
	}
	for _, pair := range hidden {
		u = u.Rename(pair[0], pair[1])
	}
	return u
}
