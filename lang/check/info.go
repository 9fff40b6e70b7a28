package check

import "github.com/hbm-lang/hbm/lang/syntax"

// Info is what an editor needs to know about a model's names. The zero Info is ready for use.
type Info struct {
	// Symbols holds the definitions of the model and its imports, in order.
	Symbols []*Symbol
	// Uses maps each appearance of a name, its definition included, to its symbol.
	Uses map[syntax.Span]*Symbol
}

// Symbol is a defined name.
type Symbol struct {
	Name string
	Kind string // the keyword that defines it, "argument" or "task"
	// Type is a value's type and shape, or a function's signature. It is empty if an error hides it.
	// Inside a function it is that of the first call.
	Type string
	Doc  string
	// Definition is the defining name. It is zero for what is written in Go.
	Definition syntax.Span
	// Scope is the file, unit or function in which the name is known from its definition on.
	Scope syntax.Span
}

// define records a definition. Like use, it does nothing on a nil Info.
func (info *Info) define(b *binding, scope syntax.Span) {
	if info == nil {
		return
	}
	_, known := info.Uses[b.place]
	info.use(b.place, b)
	if symbol := info.Uses[b.place]; !known {
		symbol.Scope = scope
		info.Symbols = append(info.Symbols, symbol)
	}
}

func (info *Info) use(at syntax.Span, b *binding) {
	if info == nil {
		return
	}
	if info.Uses == nil {
		info.Uses = map[syntax.Span]*Symbol{}
	}
	symbol := info.Uses[b.place]
	if symbol == nil {
		symbol = &Symbol{Name: b.name, Kind: b.keyword, Doc: b.doc, Definition: b.place}
	}
	if f, ok := b.value.(function); ok && symbol.Type == "" {
		symbol.Type = f.signature().Signature()
	} else if b.value != nil && symbol.Type == "" {
		symbol.Type = b.value.Describe()
	}
	info.Uses[at] = symbol
}
