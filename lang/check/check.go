// Package check resolves the names of a model, checks its types and shapes,
// and lowers it to an [ir.Model].
//
// Checking is evaluation: each expression is built into the graph at once, and
// each call of an fn is expanded in place. A nil [ir.Value] stands for a value
// whose error has been reported, and whatever uses it is silently nil too.
package check

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/syntax"
)

// Config is what a model is checked against.
type Config struct {
	Library *ir.Library
	Tasks   []*ir.Task
	Loader  Loader
	// Set replaces the values of const statements, by name.
	Set map[string]syntax.Expr
	// Do, if it is not empty, replaces the run statements.
	Do []*syntax.Task
	// Info, if it is not nil, is filled in for an editor, even if there are errors.
	Info *Info
}

// Loader reaches the files and the parser. Paths are those of the model's
// source, joined with what the model wrote.
type Loader struct {
	ReadFile  func(path string) ([]byte, error)
	ParseFile func(name string, text []byte) (*syntax.File, error)
	ParseExpr func(name, text string) (syntax.Expr, error)
}

// ErrIncomplete is returned for a tree with syntax errors in which nothing else is wrong.
var ErrIncomplete = errors.New("the model has syntax errors")

// UnknownConstantError says that a replacement names no const of the model.
type UnknownConstantError struct {
	Name      string
	Constants []string // those that the model has
}

func (e *UnknownConstantError) Error() string {
	if len(e.Constants) == 0 {
		return fmt.Sprintf("cannot set %s: the model has no const", e.Name)
	}
	return fmt.Sprintf("cannot set %s: the model has no such const; %s", e.Name, suggest(e.Name, e.Constants))
}

// UncheckedError says that no error was found, but that the values of some calls are [ir.Unknown].
type UncheckedError struct{ Calls syntax.Diagnostics }

func (e *UncheckedError) Error() string { return e.Calls.Error() }

// Model checks and lowers a model file. The error is a [syntax.Diagnostics], an
// [*UnknownConstantError], an [*UncheckedError] or [ErrIncomplete].
func Model(file *syntax.File, config Config) (*ir.Model, error) {
	return newProgram(file, config).check(variation{}, config.Info)
}

// program is what all the variations of a model share. It reads and parses
// each thing once, so they see the same files.
type program struct {
	Config
	main      *syntax.File
	functions map[string]*binding
	bytes     memo[[]byte]
	trees     memo[*syntax.File]
	defaults  memo[syntax.Expr]
}

func newProgram(file *syntax.File, config Config) *program {
	p := &program{Config: config, main: file, functions: map[string]*binding{}}
	for _, f := range config.Library.Functions {
		p.functions[f.Name] = &binding{name: f.Name, keyword: "fn", doc: f.Doc, value: &builtin{f}}
	}
	return p
}

// memo keeps results by name. It is safe for concurrent use.
type memo[T any] struct{ results sync.Map }

func (m *memo[T]) get(key string, compute func() (T, error)) (T, error) {
	result, _ := m.results.LoadOrStore(key, sync.OnceValues(compute))
	return result.(func() (T, error))()
}

func (p *program) read(path string) ([]byte, error) {
	return p.bytes.get(path, func() ([]byte, error) { return p.Loader.ReadFile(path) })
}

// variation is the sum of the changes that [ir.Model.Vary] has made.
type variation struct {
	constants          map[string]*ir.Node
	coarsened, refined []string // an axis is named once for each halving or doubling
}

func (v variation) with(change ir.Variation) variation {
	constants := map[string]*ir.Node{}
	maps.Copy(constants, v.constants)
	maps.Copy(constants, change.Constants)
	return variation{constants, slices.Concat(v.coarsened, change.Coarsen), slices.Concat(v.refined, change.Refine)}
}

// checker lowers one variation of a program to one graph.
type checker struct {
	*program
	variation
	graph   *ir.Graph
	sources memo[*scope] // the library's

	model      *ir.Model
	imports    map[string]*scope // nil while the file is being imported
	constNames []string
	unit       *unitBlock
}

func (p *program) check(v variation, info *Info) (*ir.Model, error) {
	c := &checker{program: p, variation: v, graph: ir.NewGraph(), imports: map[string]*scope{}}
	c.model = &ir.Model{Graph: c.graph, Vary: func(change ir.Variation) (*ir.Model, error) {
		return p.check(v.with(change), nil)
	}}
	ev := &evaluator{checker: c, info: info}
	ev.lowerModel()
	if err := ev.errors.Err(); err != nil {
		return nil, err
	}
	if ev.incomplete {
		return nil, ErrIncomplete
	}
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(p.Set)), slices.Sorted(maps.Keys(v.constants))) {
		if !slices.Contains(c.constNames, name) {
			return nil, &UnknownConstantError{name, c.constNames}
		}
	}
	if len(ev.unchecked) > 0 {
		return nil, &UncheckedError{ev.unchecked}
	}
	return c.model, nil
}
