package check

import (
	"math"
	"slices"
	"sync/atomic"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// function is a value that can be called.
type function interface {
	ir.Value
	signature() *ir.Function
	// apply calls it with arguments that fit its signature.
	apply(ev *evaluator, site callSite, args boundArguments) ir.Value
}

// callSite is where a function is called.
type callSite struct {
	syntax.Span
	scope *scope
}

func isFunction(v ir.Value) bool {
	_, ok := v.(function)
	return ok
}

func (ev *evaluator) call(s *scope, e *syntax.Call) ir.Value {
	var callee ir.Value
	if name, ok := e.Fn.(*syntax.Ident); ok {
		callee = ev.use(s, name, isFunction)
	} else if callee = ev.eval(s, e.Fn); callee != nil && !isFunction(callee) {
		ev.fail(e.Fn, "multiplication is written with *", "this is %s, not a function", callee.Describe())
	}
	args := ev.arguments(s, e.Args)
	f, ok := callee.(function)
	if !ok {
		return nil
	}
	return ev.invoke(f, callSite{e.Span, s}, args)
}

func (ev *evaluator) invoke(f function, site callSite, args []argument) ir.Value {
	bound, ok := ev.bind(f.signature(), site, args)
	if !ok {
		return nil
	}
	return ev.bounded(site, f.apply(ev, site, bound))
}

// builtin is a library function that is written in Go.
type builtin struct{ *ir.Function }

func (*builtin) Describe() string { return "a function" }

func (b *builtin) signature() *ir.Function { return b.Function }

func (b *builtin) apply(ev *evaluator, site callSite, args boundArguments) (result ir.Value) {
	call := &ir.Call{
		Graph: ev.graph, Args: map[string][]ir.Value{}, Coordinates: args.coordinates, Points: ev.points,
		ReadFile: func(path string) ([]byte, error) { return ev.read(site.scope.resolve(path)) },
	}
	if call.Points == nil {
		call.Points = func(requested int) int { return requested }
	}
	if !ev.fillDefaults(b.Function, site, args) {
		return nil
	}
	back := &callbacks{checker: ev.checker, site: site}
	back.caller.Store(ev)
	defer back.caller.Store(nil)
	for name, given := range args.byName {
		for _, arg := range given {
			call.Args[name] = append(call.Args[name], back.export(arg.value))
		}
	}
	if err := ir.Try(func() { result = b.Build(call) }); err != nil && !back.failed {
		return ev.fail(site, "the signature is "+b.Signature(), "%s: %v", b.Name, err)
	}
	if unknown, ok := result.(ir.Unknown); ok {
		ev.unchecked.Add(syntax.Diagnostic{Span: site.Span, Message: b.Name + ": " + unknown.Reason, Mend: unknown.Mend})
		return nil
	}
	if _, isLaw := result.(*ir.Law); isLaw && !ev.noneIsNaN(b.Function, args) {
		return nil
	}
	return result
}

// fillDefaults evaluates the defaults of a library function's missing arguments.
func (ev *evaluator) fillDefaults(f *ir.Function, site callSite, args boundArguments) bool {
	for _, p := range f.Params {
		if p.Default == "" || len(args.byName[p.Name]) > 0 {
			continue
		}
		e, err := ev.defaults.get(p.Default, func() (syntax.Expr, error) { return ev.Loader.ParseExpr("default", p.Default) })
		if err != nil {
			ev.fail(site, "", "%s: the default of %s is faulty: %v", f.Name, p.Name, err)
			return false
		}
		library := &origin{tree: &syntax.File{Source: e.Where().Source}, library: true, sources: len(ev.Library.Sources)}
		value := ev.inside(frame{site.Span, f.Name, true}, func() ir.Value { return ev.eval(fileScope(library), e) })
		if value == nil {
			return false
		}
		args.byName[p.Name] = []argument{{at: site.Span, value: value}}
	}
	return true
}

// noneIsNaN refuses an argument that is the number NaN.
func (ev *evaluator) noneIsNaN(f *ir.Function, args boundArguments) bool {
	for _, p := range f.Params {
		for _, arg := range args.byName[p.Name] {
			if n, ok := arg.value.(*ir.Node); ok && isNaN(n) {
				return ev.fold(arg.at, p.Name, n) != nil
			}
		}
	}
	return true
}

func isNaN(n *ir.Node) bool {
	v, known := n.Literal()
	return known && math.IsNaN(v)
}

// callbacks lets a library function call the functions that it was passed. It
// may do so long after the check, as a law does when it is first drawn from.
type callbacks struct {
	checker *checker
	site    callSite
	caller  atomic.Pointer[evaluator] // nil once the library function has returned
	failed  bool                      // an error has been reported to the caller
}

// export turns a function into the library's form of one.
func (c *callbacks) export(v ir.Value) ir.Value {
	f, ok := v.(function)
	if !ok {
		return v
	}
	return &ir.Func{Name: f.signature().Name, Call: func(values ...ir.Value) ir.Value { return c.call(f, values) }}
}

func (c *callbacks) call(f function, values []ir.Value) ir.Value {
	args := make([]argument, len(values))
	for i, v := range values {
		args[i] = argument{at: c.site.Span, value: v}
	}
	ev, late := c.caller.Load(), false
	if ev == nil {
		ev, late = &evaluator{checker: c.checker}, true
	}
	result := ev.invoke(f, c.site, args)
	switch {
	case result == nil && late:
		ir.Failf("%v", ev.errors)
	case result == nil:
		c.failed = true
		ir.Failf("%s failed", f.signature().Name)
	}
	return c.export(result)
}

// inside evaluates something as part of a call.
func (ev *evaluator) inside(call frame, evaluate func() ir.Value) ir.Value {
	if len(ev.calls) >= maxCallDepth {
		return ev.giveUp(call.site, "a function cannot be recursive, even through its arguments",
			"calls are nested deeper than the limit of %d", maxCallDepth)
	}
	ev.calls = append(ev.calls, call)
	defer func() { ev.calls = slices.Delete(ev.calls, len(ev.calls)-1, len(ev.calls)) }()
	return evaluate()
}
