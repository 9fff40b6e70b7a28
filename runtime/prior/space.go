// Package prior maps the parameters to free coordinates on ℝⁿ, in which samplers work.
//
// A bounded parameter goes through a logarithm or a logit. A function, and a normal whose spread is
// itself a parameter, is written in the standard normals that it is drawn from. [Space.Centred] adapts
// those to the data.
package prior

import (
	"fmt"
	"math"
	"sync"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// Space is a model's prior in free coordinates x. It is safe for concurrent use.
type Space struct {
	Model *plan.Model
	Dim   int

	blocks []free
	x      *ir.Node
	// theta gives each block's leaf as a function of x, and start a draw of x as one of noise.
	theta                    ir.Substitution
	start                    *ir.Node
	pull                     *ir.Node // a leaf for the gradient in θ
	forward, backward        *lanes.Program
	jacobian, supportProgram func() (*lanes.Program, error)
}

// free is one block in free coordinates.
type free struct {
	leaves []*ir.Node // the coordinates
	// value and logDensity are functions of them and of earlier blocks; the density includes the Jacobian.
	value, logDensity *ir.Node
	// starts draws the coordinates, given the earlier blocks.
	starts []*ir.Node
	// standard says that the coordinates are standard normals under the prior.
	standard bool
}

// New returns the space of a model's parameters.
func New(model *plan.Model) (s *Space, err error) {
	if len(model.Blocks) == 0 {
		return nil, fmt.Errorf("the model has no param to estimate")
	}
	blocks := make([]free, len(model.Blocks))
	failure := ir.Try(func() {
		for i, b := range model.Blocks {
			blocks[i] = freeOf(b)
		}
		s, err = build(model, blocks)
	})
	if failure != nil {
		return nil, failure
	}
	return s, err
}

func build(model *plan.Model, blocks []free) (*Space, error) {
	g, s := model.Graph, &Space{Model: model, blocks: blocks, theta: ir.Substitution{}}
	var leaves, starts []*ir.Node
	for _, block := range blocks {
		for _, leaf := range block.leaves {
			leaves, s.Dim = append(leaves, leaf), s.Dim+leaf.Shape.Size()
		}
	}
	coordinate, entry := ir.NewDim("coordinate", s.Dim, ir.Inner), ir.NewDim("parameter", len(model.Names), ir.Inner)
	s.x, s.pull = g.Leaf(ir.Parameter, "x", coordinate), g.Leaf(ir.Observed, "pull", entry)
	logPrior, drawn, offset := g.Number(0), ir.Substitution{}, 0
	for i, b := range model.Blocks {
		for k, leaf := range blocks[i].leaves {
			drawn[leaf] = drawn.Of(model.InTheta(blocks[i].starts[k]))
			s.theta[leaf] = s.x.Segment(coordinate, offset, leaf.Shape)
			starts, offset = append(starts, drawn[leaf]), offset+leaf.Shape.Size()
		}
		value := model.InTheta(blocks[i].value)
		logPrior = logPrior.Add(s.theta.Of(model.InTheta(blocks[i].logDensity)))
		s.theta[b.Leaf], drawn[b.Leaf] = s.theta.Of(value), drawn.Of(value)
	}
	s.start = ir.Flatten(coordinate, ir.ShapesOf(leaves), starts)
	theta := s.theta.Of(model.Stacked(entry))
	s.jacobian = sync.OnceValues(func() (*lanes.Program, error) {
		_, slope := ir.Forward(ir.Substitution{s.x: g.Identity(coordinate, ir.NewDim("coordinate", s.Dim, ir.Sample))}, theta)
		return lanes.Compile(slope[0])
	})
	s.supportProgram = sync.OnceValues(func() (*lanes.Program, error) { return lanes.Compile(outside(model)) })
	_, gradient := ir.Gradient(logPrior.Add(ir.Contract(theta, s.pull, entry)), s.x)
	var err error
	if s.forward, err = lanes.Compile(theta, logPrior); err == nil {
		s.backward, err = lanes.Compile(gradient[0])
	}
	return s, err
}

func freeOf(b plan.Block) free {
	law, shape := b.Law, b.Leaf.Shape
	if law.Discrete {
		ir.Failf("%s: %s is discrete, and a prior must be continuous", b.Param.Place, law.Describe())
	}
	if law.Process != nil {
		ir.Failf("%s: %s is a random measure, which has no estimate to simulate from; give its truth with \"at %[2]s = …\"", b.Param.Place, b.Param.Name)
	}
	funnel := law.Normal && law.Variance.DependsOn(ir.Parameter)
	if law.LogDensity == nil || funnel || len(law.Event) > 0 && law.Draw != nil && (b.IsFunction() || law.LogDensity(b.Leaf.Graph.Zeros(shape...)).DependsOn(ir.Parameter)) {
		return inNormals(law.Draw(shape))
	}
	x := b.Leaf.Widen()
	value, logSlope, inverse := unbounded(x, finiteOrNil(law.Lower), finiteOrNil(law.Upper))
	start := x.Graph.Noise(shape...).Times(2)
	if law.Draw != nil {
		start = inverse(law.Draw(shape))
	}
	logDensity := law.LogDensity(value).Sum(shape.Without(law.Event...)...).Add(logSlope.Sum(shape...))
	return free{leaves: []*ir.Node{x}, value: value, logDensity: logDensity, starts: []*ir.Node{start}}
}

// inNormals takes the noise behind a draw for its coordinates.
func inNormals(draw *ir.Node) free {
	f := free{leaves: ir.Leaves(ir.Noise, draw), value: draw, logDensity: draw.Graph.Number(0), standard: true}
	for _, z := range f.leaves {
		f.logDensity = f.logDensity.Sub(z.Square().Plus(math.Log(2 * math.Pi)).Sum(z.Shape...).Times(0.5))
		f.starts = append(f.starts, z.Widen())
	}
	return f
}

func finiteOrNil(bound *ir.Node) *ir.Node {
	if bound == nil {
		return nil
	}
	if v, known := bound.Literal(); known && math.IsInf(v, 0) {
		return nil
	}
	return bound
}

// unbounded maps x onto the interval, and also returns the log of the map's slope, and its inverse.
func unbounded(x, lower, upper *ir.Node) (value, logSlope *ir.Node, inverse func(*ir.Node) *ir.Node) {
	switch {
	case lower != nil && upper != nil:
		width := upper.Sub(lower)
		return lower.Add(width.Mul(x.Logistic())), width.Log().Sub(x.Softplus()).Sub(x.Neg().Softplus()),
			func(v *ir.Node) *ir.Node { return v.Sub(lower).Div(upper.Sub(v)).Log() }
	case lower != nil:
		return lower.Add(x.Exp()), x, func(v *ir.Node) *ir.Node { return v.Sub(lower).Log() }
	case upper != nil:
		return upper.Sub(x.Exp()), x, func(v *ir.Node) *ir.Node { return upper.Sub(v).Log() }
	}
	return x, x.Graph.Number(0), func(v *ir.Node) *ir.Node { return v }
}

// outside counts the entries of θ that lie beyond a bound that depends on other parameters.
func outside(model *plan.Model) *ir.Node {
	count := model.Graph.Number(0)
	for _, b := range model.Blocks {
		if bound := b.Law.Lower; bound != nil && !bound.IsConstant() {
			count = count.Add(b.Leaf.Less(bound).Sum(b.Leaf.Shape...))
		}
		if bound := b.Law.Upper; bound != nil && !bound.IsConstant() {
			count = count.Add(bound.Less(b.Leaf).Sum(b.Leaf.Shape...))
		}
	}
	return model.InTheta(count)
}

// Starts returns the centre of the prior, and then draws that are spread over it.
func (s *Space) Starts(key uint64, count int) ([][]float64, error) {
	noise := ir.Leaves(ir.Noise, s.start)
	stream, zeros := simulate.NewStream(key, noise, true), ir.Substitution{}
	for _, leaf := range noise {
		zeros[leaf] = leaf.Graph.Number(0)
	}
	program, err := lanes.Compile(zeros.Of(s.start), stream.Wide().Of(s.start).Expand(ir.Batch))
	if err != nil {
		return nil, err
	}
	m := program.Borrow()
	stream.Feed(m)
	values, err := m.Collect(0, count-1)
	starts := [][]float64{values[0]}
	for k := range count - 1 {
		if start := design.Gather(values[1], count-1, []int{k}); ir.Finite(start...) {
			starts = append(starts, start)
		}
	}
	return starts, err
}

func (s *Space) run(program *lanes.Program, x []float64) ([]float64, error) {
	m := program.Borrow()
	defer m.Release()
	m.Bind(s.x, x)
	err := m.Run(0, nil)
	return m.Outputs()[0], err
}

// Theta returns the parameters at x.
func (s *Space) Theta(x []float64) ([]float64, error) { return s.run(s.forward, x) }

// Jacobian returns ∂θ/∂x, with a row for each entry of θ.
func (s *Space) Jacobian(x []float64) ([]float64, error) {
	program, err := s.jacobian()
	if err != nil {
		return nil, err
	}
	return s.run(program, x)
}

// Over evaluates functions of θ at many points, which are laid out as [point][coordinate]. The results
// are laid out as [entry][point].
func (s *Space) Over(points []float64, outputs ...*ir.Node) ([][]float64, error) {
	return plan.OverPoints(s.x, points, ir.Substitute(s.theta, s.Model.AllInTheta(outputs)...))
}

// LogVolume returns log |det ∂θ/∂x|, for use with Over. x and θ must have one length.
func (s *Space) LogVolume() *ir.Node {
	across := s.x.Shape[0].Twin()
	entry := across.Twin()
	_, slope := ir.Forward(ir.Substitution{s.x: s.x.Graph.Identity(s.x.Shape[0], across)}, s.theta.Of(s.Model.Stacked(entry)))
	// Each parameter depends only on its own and earlier coordinates, so the matrix is triangular.
	return ir.Contract(slope[0], s.x.Graph.Identity(across, entry), entry).Abs().Log().Sum(across)
}
