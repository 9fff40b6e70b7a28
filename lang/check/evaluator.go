package check

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// evaluator holds the state of one pass over some statements. It serves one
// goroutine; a unit that is lowered later gets its own.
type evaluator struct {
	*checker
	info *Info

	errors     syntax.Diagnostics
	unchecked  syntax.Diagnostics // the calls whose values are [ir.Unknown]
	failures   int                // counts repeats too
	incomplete bool               // a statement had a syntax error
	stopped    bool               // a limit was passed, so nothing more is evaluated

	calls           []frame
	expanded        int
	constantEntries float64
	uses            []dependency  // of the current statement
	points          func(int) int // nil unless an axis is being given other cells
}

// frame is a call that is being expanded.
type frame struct {
	site    syntax.Span
	name    string
	library bool // the function's text is the library's
}

// shownCalls is how many calls an error lists.
const shownCalls = 4

// fail reports an error and returns the nil value.
func (ev *evaluator) fail(at syntax.Node, mend, format string, args ...any) ir.Value {
	ev.report(syntax.Diagnostic{Span: at.Where(), Message: fmt.Sprintf(format, args...), Mend: mend})
	return nil
}

// giveUp reports an error after which nothing more is evaluated.
func (ev *evaluator) giveUp(at syntax.Node, mend, format string, args ...any) ir.Value {
	ev.fail(at, mend, format, args...)
	ev.stopped = true
	return nil
}

// report records an error with the calls that led to it. An error in the
// library's text is moved to the user's call, which gets only the first.
func (ev *evaluator) report(d syntax.Diagnostic) {
	ev.failures++
	if ev.stopped {
		return
	}
	calls := ev.calls
	for len(calls) > 0 && calls[len(calls)-1].library {
		calls = calls[:len(calls)-1]
	}
	if len(calls) < len(ev.calls) {
		entry := ev.calls[len(calls)]
		if n := len(ev.errors); n > 0 && ev.errors[n-1].Span == entry.site {
			return
		}
		d.Notes = append(d.Notes, syntax.Note{Span: d.Span, Message: "in the library's definition"})
		d.Span, d.Message = entry.site, entry.name+": "+d.Message
	}
	for i, call := range slices.Backward(calls) {
		if i == 0 || i > len(calls)-shownCalls {
			d.Notes = append(d.Notes, syntax.Note{Span: call.site, Message: "in this call of " + call.name})
		}
	}
	ev.errors.Add(d)
	ev.stopped = ev.errors.Full()
}

// try runs a step that builds graph nodes, and reports its failure at a node.
func (ev *evaluator) try(at syntax.Node, build func() ir.Value) (v ir.Value) {
	if err := ir.Try(func() { v = build() }); err != nil {
		return ev.fail(at, "", "%v", err)
	}
	return ev.bounded(at, v)
}

// numeric returns a value as a node, or nil if it is not one.
func (ev *evaluator) numeric(at syntax.Node, v ir.Value) *ir.Node {
	switch v := v.(type) {
	case nil:
	case ir.Numeric:
		return v.Node()
	case *ir.Law:
		ev.fail(at, "draw a value from it first, with `param name ~ law` or `latent name ~ law`", "expected numbers, found %s", v.Describe())
	case ir.RandomDistribution:
		ev.fail(at, "read it with cdf, quantile, mean or expect", "expected numbers, found %s", v.Describe())
	case function:
		ev.fail(at, "call it: "+v.signature().Signature(), "expected numbers, found a function")
	default:
		ev.fail(at, "", "expected numbers, found %s", v.Describe())
	}
	return nil
}

// numbers evaluates an expression that must be numeric.
func (ev *evaluator) numbers(s *scope, e syntax.Expr) *ir.Node { return ev.numeric(e, ev.eval(s, e)) }

// fold returns the entries of a value that must be constant and hold no NaN, or nil.
func (ev *evaluator) fold(at syntax.Node, what string, n *ir.Node) (values []float64) {
	if n == nil {
		return nil
	}
	if !n.IsConstant() {
		cause := "an argument that varies"
		if roles := rolesOf(n); len(roles) > 0 {
			cause = roleNames[roles[0]]
		}
		ev.fail(at, "", "%s must be a constant, but it depends on %s", what, cause)
		return nil
	}
	if err := ir.Try(func() { values = n.Fold() }); err != nil {
		ev.fail(at, "", "%v", err)
	}
	if slices.ContainsFunc(values, math.IsNaN) {
		ev.fail(at, "look for 0/0, or the logarithm or root of a negative number", "%s is not a number (NaN)", what)
		return nil
	}
	return values
}

// interval is the numbers that something may be.
type interval struct {
	least, most float64
	whole       bool
}

func counts(least, most int) interval { return interval{float64(least), float64(most), true} }

// scalar returns a value that must be one constant number in an interval.
func (ev *evaluator) scalar(at syntax.Node, what string, n *ir.Node, in interval) (float64, bool) {
	if n != nil && len(n.Shape) > 0 {
		ev.fail(at, "", "%s must be one number, not %v", what, n.Shape)
		return 0, false
	}
	values := ev.fold(at, what, n)
	if values == nil {
		return 0, false
	}
	v, kind := values[0], "a number"
	if in.whole {
		kind = "a whole number"
	}
	if v < in.least || v > in.most || in.whole && v != math.Floor(v) {
		ev.fail(at, "", "%s must be %s from %.10g to %.10g, not %.10g", what, kind, in.least, in.most, v)
		return 0, false
	}
	return v, true
}

// count evaluates an expression that must be a constant whole number from least to most.
func (ev *evaluator) count(s *scope, e syntax.Expr, what string, least, most int) (int, bool) {
	v, ok := ev.scalar(e, what, ev.numbers(s, e), counts(least, most))
	return int(v), ok
}

// suggest names the likely meaning of a wrong name, or else lists the right ones.
func suggest(name string, candidates []string) string {
	if near := syntax.Nearest(name, candidates); near != "" {
		return "did you mean " + near + "?"
	}
	if len(candidates) == 0 {
		return ""
	}
	const shown = 20
	if len(candidates) > shown {
		candidates = append(candidates[:shown:shown], "…")
	}
	return "choose from: " + strings.Join(candidates, ", ")
}
