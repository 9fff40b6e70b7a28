// Package extendtest checks that a library function keeps the promises that the compiler relies on,
// from nothing but its example.
package extendtest

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/lang/syntax"
	"github.com/hbm-lang/hbm/parser"
)

const (
	offset = 0.02 // the relative distance from the example's values
	margin = 2e-4 // how far from there a function must be defined, for differences to be taken
)

// Conforms checks each call of f in f.Example, with the rest of the library at hand. It varies every
// numeric argument that is free to vary, near the example's true values, and puts the result through
// [irtest.Check]: shapes, derivatives, transposes and independence of lanes. For a law, it does so with a
// draw and with the log density. The example's files are read from the working folder.
func Conforms(f *ir.Function, library *ir.Library, tolerance float64) error {
	if f.Doc == "" || f.Group == "" || f.Example == "" {
		return fmt.Errorf("%s needs a Doc, a Group and an Example", f.Name)
	}
	var calls []*ir.Call
	watched := *f
	watched.Build = func(call *ir.Call) ir.Value {
		calls = append(calls, call)
		return f.Build(call)
	}
	model, err := lower(f, library.With(&watched))
	if err != nil {
		return err
	}
	if len(calls) == 0 {
		return fmt.Errorf("the example of %s does not call it", f.Name)
	}
	var faults []error
	failure := ir.Try(func() {
		p := newPoint(model)
		for _, call := range slices.Clone(calls) {
			for _, out := range p.outputs(f.Build(p.loosen(f, call))) {
				p.supply(out)
				faults = append(faults, irtest.Check(out, p.values, tolerance))
			}
		}
	})
	if err := errors.Join(append(faults, failure)...); err != nil {
		return fmt.Errorf("%s: %w", f.Name, err)
	}
	return nil
}

// lower checks the example, without its run statements.
func lower(f *ir.Function, library *ir.Library) (*ir.Model, error) {
	file, err := parser.File("the example of "+f.Name, []byte(f.Example))
	if err != nil {
		return nil, err
	}
	file.Stmts = slices.DeleteFunc(file.Stmts, func(s syntax.Stmt) bool { return s.Head().Keyword == "run" })
	return check.Model(file, check.Config{
		Library: library, Loader: check.Loader{ReadFile: os.ReadFile, ParseFile: parser.File, ParseExpr: parser.Expr},
	})
}

// point gives each leaf of a model a value: its truth in the data statement, or else a draw from its law.
type point struct {
	values  ir.Values
	sources map[*ir.Node]func() *ir.Node
	random  *rand.Rand
}

func newPoint(model *ir.Model) *point {
	p := &point{ir.Values{}, map[*ir.Node]func() *ir.Node{}, rand.New(rand.NewPCG(3, 4))}
	unit, err := model.Unit(0)
	if err != nil {
		ir.Failf("%v", err)
	}
	named := map[string]*ir.Node{}
	drawn := func(leaf *ir.Node, law *ir.Law) {
		if law != nil && law.Draw != nil {
			p.sources[leaf] = func() *ir.Node { return law.Draw(leaf.Shape) }
		}
	}
	for _, v := range slices.Concat(model.Params, unit.Latents) {
		named[v.Name] = v.Value
		drawn(v.Value, v.Law)
	}
	for _, in := range unit.Inputs {
		named[in.Name] = in.Value
	}
	if model.Data == nil {
		return p
	}
	for _, s := range model.Data.At {
		if leaf := named[s.Name]; leaf != nil && len(s.Values) > 0 && leaf.Shape.Covers(s.Values[0].Shape) {
			p.sources[leaf] = func() *ir.Node { return s.Values[0].Expand(leaf.Shape...) }
		} else if leaf != nil {
			drawn(leaf, s.Law)
		}
	}
	return p
}

// supply gives values to the leaves behind n. Noise is mild, and any other leaf without a source counts up from 1.
func (p *point) supply(n *ir.Node) {
	for _, leaf := range ir.Leaves(ir.Supplied, n) {
		if p.values[leaf] != nil {
			continue
		}
		if source := p.sources[leaf]; source != nil {
			p.values[leaf] = p.evaluate(source())
			continue
		}
		values := make([]float64, leaf.Shape.Size())
		for i := range values {
			if values[i] = float64(i + 1); leaf.DependsOn(ir.Noise) {
				values[i] = p.random.Float64()*2 - 1
			}
		}
		p.values[leaf] = values
	}
}

func (p *point) evaluate(n *ir.Node) []float64 {
	p.supply(n)
	values, err := maps.Clone(p.values).Evaluate(n, 1)
	if err != nil {
		ir.Failf("%v", err)
	}
	return values
}

// leaf returns a new leaf that has the value of n.
func (p *point) leaf(role ir.Role, name string, n *ir.Node) *ir.Node {
	leaf := n.Graph.Leaf(role, name, n.Shape...)
	p.values[leaf] = p.evaluate(n)
	return leaf
}

// loosen returns the call with a new parameter for each numeric argument that is free to vary. The parameter
// lies a little off the example's value, which may well be at a kink.
func (p *point) loosen(f *ir.Function, call *ir.Call) *ir.Call {
	loose := *call
	loose.Args = maps.Clone(call.Args)
	for _, param := range f.Params {
		args := slices.Clone(call.Args[param.Name])
		loose.Args[param.Name] = args
		for i, arg := range args {
			n, numeric := arg.(*ir.Node)
			if !numeric {
				continue
			}
			leaf := p.leaf(ir.Parameter, param.Name, n.Mul(p.jitter(n, offset).Plus(1)))
			if args[i] = leaf; !p.varies(leaf, func() ir.Value { return f.Build(&loose) }) {
				args[i] = arg
			}
		}
	}
	return &loose
}

// jitter returns a constant of n's shape whose entries are from half the size to all of it.
func (p *point) jitter(n *ir.Node, size float64) *ir.Node {
	values := make([]float64, n.Shape.Size())
	for i := range values {
		values[i] = size * (1 + p.random.Float64()) / 2
	}
	return n.Graph.Constant(values, n.Shape...)
}

// varies reports whether a value can be built on the leaf, and is finite to both sides of it. That is not so
// if the leaf stands for what must be constant, whole or symmetric, or is at the edge of its range.
func (p *point) varies(leaf *ir.Node, build func() ir.Value) bool {
	centre := p.values[leaf]
	defer func() { p.values[leaf] = centre }()
	err := ir.Try(func() {
		outputs := p.outputs(build())
		for _, side := range []float64{margin, -margin} {
			p.values[leaf] = floats.AddTo(make([]float64, len(centre)), centre, p.jitter(leaf, side).Fold())
			for _, out := range outputs {
				if sum := floats.Sum(p.evaluate(out)); !ir.Finite(sum) {
					ir.Failf("not finite")
				}
			}
		}
	})
	return err == nil
}

// outputs returns the nodes that stand for a value.
func (p *point) outputs(value ir.Value) []*ir.Node {
	switch value := value.(type) {
	case ir.Numeric:
		return []*ir.Node{value.Node()}
	case *ir.Law:
		if value.Draw == nil {
			return nil
		}
		draw := value.Draw(value.Shape)
		if value.LogDensity == nil {
			return []*ir.Node{draw}
		}
		return []*ir.Node{draw, value.LogDensity(p.leaf(ir.Observed, "outcome", draw))}
	}
	return nil
}
