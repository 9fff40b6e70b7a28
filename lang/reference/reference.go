// Package reference documents a library: its functions in Go and in hbm, the tasks, and the statements
// of the language. The command, the editor and the manual all show these entries.
package reference

import (
	"path"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

// Kind is what an entry describes.
type Kind uint8

// The kinds of entry.
const (
	Function Kind = iota
	Constant
	Task
	Statement
)

// Entry documents one name.
type Entry struct {
	Name      string
	Kind      Kind
	Group     string
	Signature string
	Doc       string // in Markdown
	Example   string // a complete model
}

// Reference is a list of entries, in which those of a group are together.
type Reference []Entry

// New gathers the entries. The groups are in the order in which they first appear.
func New(library *ir.Library, tasks []*ir.Task) Reference {
	var all Reference
	for _, f := range library.Functions {
		all = append(all, Entry{f.Name, Function, f.Group, f.Signature(), f.Doc, f.Example})
	}
	for _, source := range library.Sources {
		all = append(all, definitions(source)...)
	}
	for _, t := range tasks {
		all = append(all, taskEntry(t))
	}
	all = append(all, statements()...)
	first := map[string]int{}
	for i, e := range slices.Backward(all) {
		first[e.Group] = i
	}
	slices.SortStableFunc(all, func(a, b Entry) int { return first[a.Group] - first[b.Group] })
	return all
}

// Find returns the entries of a name. There are several if, say, a function has the name of a task.
func (r Reference) Find(name string) Reference {
	return slices.DeleteFunc(slices.Clone(r), func(e Entry) bool { return e.Name != name })
}

// Nearest returns the name that a wrong one most likely stands for, or "".
func (r Reference) Nearest(name string) string {
	names := make([]string, len(r))
	for i, e := range r {
		names[i] = e.Name
	}
	return syntax.Nearest(name, names)
}

// definitions documents a file of the library, under the heading that its name spells. In a comment,
// the indented lines after the line "Example:" are the example.
func definitions(source ir.Source) (entries []Entry) {
	heading := strings.ReplaceAll(strings.TrimSuffix(path.Base(source.Name), ".hbm"), "_", " ")
	heading = strings.ToUpper(heading[:min(1, len(heading))]) + heading[min(1, len(heading)):]
	// The checker reports a faulty file. What can be read of it is still worth showing.
	tree, _ := parser.File(source.Name, []byte(source.Text))
	for _, stmt := range tree.Stmts {
		e := Entry{Group: heading}
		switch stmt := stmt.(type) {
		case *syntax.Fn:
			e.Name, e.Signature = stmt.Name.Name, signature(stmt)
		case *syntax.Define:
			e.Name, e.Kind, e.Signature = stmt.Name.Name, Constant, stmt.Name.Name
		default:
			continue
		}
		doc, example, found := strings.Cut(stmt.Head().Doc, "\nExample:")
		if e.Doc = strings.TrimSpace(doc); found {
			e.Example = strings.ReplaceAll(example, "\n  ", "\n")[min(1, len(example)):] + "\n"
		}
		entries = append(entries, e)
	}
	return entries
}

func signature(fn *syntax.Fn) string {
	f := ir.Function{Name: fn.Name.Name}
	for _, p := range fn.Params {
		param := ir.Param{Name: p.Name.Name}
		if p.Default != nil {
			param.Default = p.Default.Where().Text()
		}
		f.Params = append(f.Params, param)
	}
	return f.Signature()
}

func taskEntry(t *ir.Task) Entry {
	f, doc := ir.Function{Name: t.Name}, t.Doc+"\n"
	for _, option := range t.Options {
		f.Params = append(f.Params, ir.Param{Name: option.Name, Optional: true})
		doc += "\n- `" + option.Name + "`: " + option.Doc
		if len(option.Choices) > 0 {
			doc += " The choices are `\"" + strings.Join(option.Choices, "\"`, `\"") + "\"`."
		}
	}
	return Entry{t.Name, Task, "Tasks", "run " + f.Signature(), strings.TrimSpace(doc), smallModel + "run " + t.Name + "\n"}
}
