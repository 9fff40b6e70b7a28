package check

import (
	"math"
	"path/filepath"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// binding is a defined name.
type binding struct {
	name, keyword, doc string
	place              syntax.Span // zero for what is written in Go
	value              ir.Value
	roles              []ir.Role // what the value depends on
}

// origin is the file that a scope belongs to.
type origin struct {
	tree    *syntax.File
	library bool
	sources int  // how many of the library's sources it sees
	unsure  bool // an import failed, so an unknown name may be no error
}

// resolve returns the path of a file that this one names.
func (o *origin) resolve(path string) string {
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(filepath.Dir(o.tree.Source.Name), path)
}

// scope holds the names of a file, a unit or one call of a function.
type scope struct {
	*origin
	outer    view
	extent   syntax.Span
	isUnit   bool
	bindings []*binding
	index    map[string]int
}

// view is a scope as it stood when it held count names.
type view struct {
	scope *scope
	count int
}

func fileScope(o *origin) *scope {
	source := o.tree.Source
	return &scope{origin: o, extent: syntax.Span{Source: source, End: len(source.Text)}, index: map[string]int{}}
}

func (s *scope) view() view { return view{s, len(s.bindings)} }

// inner returns a new scope inside v.
func (v view) inner(extent syntax.Span) *scope {
	return &scope{origin: v.scope.origin, outer: v, extent: extent, index: map[string]int{}}
}

func (s *scope) add(b *binding) {
	s.index[b.name] = len(s.bindings)
	s.bindings = append(s.bindings, b)
}

// find returns the innermost binding of a name whose value is wanted, or nil.
func (s *scope) find(name string, wanted func(ir.Value) bool) *binding {
	for v := s.view(); v.scope != nil; v = v.scope.outer {
		if i, ok := v.scope.index[name]; ok && i < v.count {
			if b := v.scope.bindings[i]; b.value == nil || wanted(b.value) {
				return b
			}
		}
	}
	return nil
}

func anything(ir.Value) bool { return true }

// define adds a name to a scope, unless it is taken.
func (ev *evaluator) define(s *scope, name *syntax.Ident, by *syntax.Statement, value ir.Value) {
	b := &binding{name: name.Name, keyword: by.Keyword, doc: by.Doc, place: name.Span, value: value, roles: ev.dependencies(value)}
	if ev.declare(s, name, b) {
		ev.info.define(b, s.extent)
	}
}

// declare adds a binding to a scope, and blames a node if its name is taken.
// Only a function's own names may hide others.
func (ev *evaluator) declare(s *scope, at syntax.Node, b *binding) bool {
	_, taken := s.index[b.name]
	earlier := s.find(b.name, anything)
	if taken || s.isUnit && earlier != nil {
		if earlier != b {
			ev.redefined(at, earlier)
		}
		return false
	}
	s.add(b)
	return true
}

func (ev *evaluator) redefined(at syntax.Node, earlier *binding) {
	ev.report(syntax.Diagnostic{
		Span: at.Where(), Message: earlier.name + " is already defined", Mend: "give one of them another name",
		Notes: []syntax.Note{{Span: earlier.place, Message: "the first definition"}},
	})
}

// predeclared are the numbers that have names in the language itself.
var predeclared = map[string]float64{"true": 1, "false": 0, "inf": math.Inf(1)}

// lookup finds a name in a scope or in the library.
func (ev *evaluator) lookup(s *scope, name string, wanted func(ir.Value) bool) *binding {
	if b := s.find(name, wanted); b != nil {
		return b
	}
	if b := ev.functions[name]; b != nil && wanted(b.value) {
		return b
	}
	if v, ok := predeclared[name]; ok && wanted(ev.graph.Number(v)) {
		return &binding{name: name, keyword: "const", value: ev.graph.Number(v)}
	}
	for i, source := range ev.Library.Sources[:s.sources] {
		if !strings.Contains(source.Text, name) { // most runs then parse none of them
			continue
		}
		if b := ev.librarySource(i).find(name, wanted); b != nil {
			return b
		}
	}
	return nil
}

// use returns the value of a name.
func (ev *evaluator) use(s *scope, name *syntax.Ident, wanted func(ir.Value) bool) ir.Value {
	b := ev.lookup(s, name.Name, wanted)
	if b == nil {
		ev.unknown(s, name, wanted)
		return nil
	}
	ev.info.use(name.Span, b)
	ev.depend(name, b)
	if b.keyword == "observe" {
		return ev.fail(name, "name the value with latent or let, and observe that", "%s is an observation, which no expression can use", b.name)
	}
	return b.value
}
