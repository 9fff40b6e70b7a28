// Package hbm loads and runs hierarchical models that are written in the hbm language.
//
//	model, err := hbm.Load("model.hbm", hbm.Config{})
//	…
//	run, err := model.Run(ctx, hbm.Options{Data: "data.csv"})
//	…
//	fit := run.Results[0].(*result.Posterior)
//
// The types of the results are in package [github.com/hbm-lang/hbm/runtime/result].
package hbm

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	umbridge "github.com/hbm-lang/hbm/backends/remote"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/task"
	"github.com/hbm-lang/hbm/stdlib"
	"github.com/hbm-lang/hbm/stdlib/remote"
)

// Version is that of this release.
const Version = "0.2.0"

// ErrUnreliable is wrapped by the error of a computation that failed its own checks. Any other error is
// a fault of the model, the data or the call.
var ErrUnreliable = plan.ErrUnreliable

// UsageError is a fault of a [Config], as against one of the model that it is applied to.
type UsageError struct{ Err error }

func (e *UsageError) Error() string { return e.Err.Error() }

func (e *UsageError) Unwrap() error { return e.Err }

// Config changes a model as it is loaded. The zero Config takes it as it is written.
type Config struct {
	// Set gives expressions that replace the values of const statements, by name.
	Set map[string]string
	// Do, if it is not empty, replaces the run statements. Each is what follows the keyword.
	Do []string
	// Library is what the model may call. If it is nil, that is the standard library.
	Library *ir.Library
	// AllowRemote lists the only hosts that the model may contact, each as "name" or "name:port". It is
	// left out of JSON, so that a stored Config grants nothing.
	AllowRemote []string `json:"-"`
	// Offline loads the model without contacting any host. If it calls one, it can be planned but not run;
	// and if its shapes depend on an answer, the error is a [*check.UncheckedError].
	Offline bool `json:"-"`

	// read, if it is not nil, takes the place of the file system.
	read func(path string) ([]byte, error)
}

// Model is a checked model.
type Model struct {
	name    string
	checked *ir.Model
	sources *sync.Map // name → contents
	servers *umbridge.Client
	config  Config
}

// Sources returns the contents, by name, of the model's text and of every file that it has imported or
// read so far. The data are not among them.
func (m *Model) Sources() map[string][]byte {
	all := map[string][]byte{}
	for name, text := range m.sources.Range {
		all[name.(string)] = text.([]byte)
	}
	return all
}

// Load reads and checks a model file.
func Load(path string, config Config) (*Model, error) {
	source, err := readFile(path)
	if err != nil {
		return nil, err
	}
	return Parse(path, source, config)
}

// Parse checks the text of a model. The paths in it are relative to the folder of name. All the errors
// in the text are returned together, as a [syntax.Diagnostics].
func Parse(name string, source []byte, config Config) (*Model, error) {
	checking, err := config.parse()
	if err != nil {
		return nil, &UsageError{err}
	}
	servers, err := umbridge.NewClient(config.AllowRemote)
	if err != nil {
		return nil, &UsageError{fmt.Errorf("--allow-remote: %w", err)}
	}
	if !config.Offline {
		checking.Library = remote.Connect(checking.Library, servers)
	}
	sources := &sync.Map{}
	sources.Store(name, source)
	if config.read == nil {
		config.read = readFile
	}
	checking.Loader.ReadFile = func(path string) ([]byte, error) {
		text, err := config.read(path)
		if err == nil {
			sources.Store(path, text)
		}
		return text, err
	}
	file, syntaxErr := parser.File(name, source)
	checked, err := check.Model(file, checking)
	if unknown, ok := errors.AsType[*check.UnknownConstantError](err); ok && syntaxErr == nil {
		return nil, &UsageError{unknown}
	}
	if syntaxErr == nil && err != nil {
		return nil, err
	}
	if syntaxErr == nil {
		return &Model{name, checked, sources, servers, config}, nil
	}
	all, _ := errors.AsType[syntax.Diagnostics](syntaxErr)
	more, _ := errors.AsType[syntax.Diagnostics](err)
	return nil, append(all, more...).Err()
}

func (c Config) parse() (check.Config, error) {
	checking := check.Config{
		Library: c.Library, Tasks: task.Signatures(), Set: map[string]syntax.Expr{},
		Loader: check.Loader{ParseFile: parser.File, ParseExpr: parser.Expr},
	}
	if c.Library == nil {
		checking.Library = stdlib.Library()
	}
	for name, text := range c.Set {
		value, err := parser.Expr("--set "+name, text)
		if err != nil {
			return checking, err
		}
		checking.Set[name] = value
	}
	for _, text := range c.Do {
		statement, err := parser.Task("--do", text)
		if err != nil {
			return checking, err
		}
		checking.Do = append(checking.Do, statement)
	}
	return checking, nil
}

// maxFileBytes bounds a file that a model reads, so that a device or a pipe cannot fill the memory.
const maxFileBytes = 256 << 20

func readFile(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(text) > maxFileBytes {
		return nil, fmt.Errorf("%s is larger than the limit of %d MB", path, maxFileBytes>>20)
	}
	return text, err
}
