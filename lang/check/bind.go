package check

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// argument is an evaluated argument of a call.
type argument struct {
	name  *syntax.Ident // nil if it goes by position
	at    syntax.Span
	value ir.Value
}

// boundArguments are arguments sorted by the parameters that they fill.
type boundArguments struct {
	byName      map[string][]argument
	coordinates []ir.Coordinate
}

func (ev *evaluator) arguments(s *scope, args []syntax.Arg) []argument {
	out := make([]argument, len(args))
	for i, arg := range args {
		out[i] = argument{arg.Name, arg.Value.Where(), ev.eval(s, arg.Value)}
	}
	return out
}

// binder matches the arguments of one call with a signature.
type binder struct {
	*evaluator
	boundArguments
	function *ir.Function
	site     callSite
	ok       bool
}

// bind matches arguments with parameters, and reports whether all is well.
func (ev *evaluator) bind(f *ir.Function, site callSite, args []argument) (boundArguments, bool) {
	b := &binder{ev, boundArguments{byName: map[string][]argument{}}, f, site, true}
	first := slices.IndexFunc(args, func(a argument) bool { return a.name != nil })
	if first < 0 {
		first = len(args)
	}
	b.positional(args[:first])
	for _, arg := range args[first:] {
		b.named(arg)
	}
	for _, p := range f.Params {
		if b.ok && len(b.byName[p.Name]) == 0 && p.Default == "" && !p.Optional {
			b.refuse(site, "%s needs the argument %s", f.Name, p.Name)
		}
	}
	return b.boundArguments, b.ok
}

func (b *binder) refuse(at syntax.Node, format string, args ...any) {
	b.fail(at, "the signature is "+b.function.Signature(), format, args...)
	b.ok = false
}

func typeOf(p ir.Param) *ir.Type {
	if p.Type == nil {
		return ir.Numbers
	}
	return p.Type
}

func accepts(p ir.Param, v ir.Value) bool {
	if isFunction(v) {
		v = &ir.Func{} // as the library will see it
	}
	return typeOf(p).Accepts(v)
}

func (b *binder) positional(args []argument) {
	given := len(args)
	for _, p := range b.function.Params {
		for taken := 0; len(args) > 0 && (taken == 0 || p.Variadic); taken++ {
			if p.Variadic && args[0].value == nil {
				b.ok = false // there is no telling which parameter takes the rest
				return
			}
			if p.Variadic && (taken > 0 || p.Optional) && !accepts(p, args[0].value) {
				break
			}
			b.fill(p, args[0])
			args = args[1:]
		}
	}
	if len(args) == 0 {
		return
	}
	if last := len(b.function.Params) - 1; last >= 0 && b.function.Params[last].Variadic {
		b.fill(b.function.Params[last], args[0]) // says why it was not taken
		return
	}
	b.refuse(args[0].at, "%s is given %d arguments, which is too many", b.function.Name, given)
}

func (b *binder) fill(p ir.Param, arg argument) {
	b.byName[p.Name] = append(b.byName[p.Name], arg)
	switch {
	case arg.value == nil:
		b.ok = false
	case !accepts(p, arg.value):
		b.refuse(arg.at, "%s: %s must be %s, not %s", b.function.Name, p.Name, typeOf(p).Name, arg.value.Describe())
	}
}

func (b *binder) named(arg argument) {
	if arg.name == nil {
		b.refuse(arg.at, "an argument without a name cannot follow one with a name")
		return
	}
	name := arg.name.Name
	var names []string
	for _, p := range b.function.Params {
		names = append(names, p.Name)
	}
	switch i := slices.Index(names, name); {
	case i >= 0 && len(b.byName[name]) > 0:
		b.refuse(arg.name, "%s: %s is given twice", b.function.Name, name)
	case i >= 0:
		b.fill(b.function.Params[i], arg)
	case b.function.TakesCoordinates && b.site.scope.find(name, ir.AxisType.Accepts) != nil:
		b.coordinate(arg)
	case syntax.Nearest(name, names) != "":
		b.fail(arg.name, suggest(name, names), "%s has no argument %s", b.function.Name, name)
		b.ok = false
	default:
		b.refuse(arg.name, "%s has no argument %s", b.function.Name, name)
	}
}

func (b *binder) coordinate(arg argument) {
	axis, _ := b.use(b.site.scope, arg.name, ir.AxisType.Accepts).(*ir.Axis)
	value := b.numeric(arg.at, arg.value)
	switch {
	case axis == nil || value == nil:
		b.ok = false
	case slices.ContainsFunc(b.coordinates, func(c ir.Coordinate) bool { return c.Axis == axis }):
		b.refuse(arg.name, "the axis %s is given twice", arg.name.Name)
	default:
		b.coordinates = append(b.coordinates, ir.Coordinate{Axis: axis, Value: value})
	}
}
