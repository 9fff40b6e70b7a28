package fields

import (
	"cmp"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// maxLeading is the number of noise entries that are ranked for quasi-Monte Carlo.
const maxLeading = 512

// generator makes a random function from standard normals.
type generator struct {
	modes   *ir.Dim // of the noise for one function
	leading []int   // the modes with the most variance, best first; nil if they are in that order
	apply   func(noise *ir.Node) *ir.Node
}

// then returns the generator of f(draw).
func (gen generator) then(f func(*ir.Node) *ir.Node) generator {
	return generator{gen.modes, gen.leading, func(noise *ir.Node) *ir.Node { return f(gen.apply(noise)) }}
}

// times returns the generator of factor·draw.
func (gen generator) times(factor *ir.Node) generator { return gen.then(factor.Mul) }

// plus returns the generator of the sum of two independent draws, with the noise of gen first.
func (gen generator) plus(other generator) generator {
	modes := ir.NewDim("mode", gen.modes.Len+other.modes.Len, ir.Inner)
	return generator{modes: modes, apply: func(noise *ir.Node) *ir.Node {
		return gen.apply(noise.Slice(modes, 0, gen.modes)).Add(other.apply(noise.Slice(modes, gen.modes.Len, other.modes)))
	}}
}

// law returns the law of functions over event. The further dimensions of args number independent ones.
func (gen generator) law(g *ir.Graph, name string, event ir.Shape, args ...*ir.Node) *ir.Law {
	return &ir.Law{
		Name:  name,
		Shape: ir.Joined(append(args, g.Zeros(event...))...),
		Event: ir.ShapeOf(event...),
		Draw: func(shape ir.Shape) *ir.Node {
			dims := shape.Without(event...).With(gen.modes)
			return gen.apply(g.RankedNoise(gen.ranking(dims), dims...)).Expand(shape...)
		},
	}
}

// ranking returns the leading positions in noise over dims: the best mode of each function, then the
// next best of each, and so on.
func (gen generator) ranking(dims ir.Shape) []int {
	n := gen.modes.Len
	copies, stride := dims.Size()/n, dims[slices.Index(dims, gen.modes)+1:].Size()
	if copies == 1 {
		return gen.leading
	}
	var positions []int
	for i := range min(copies*n, maxLeading) {
		mode, c := i/copies, i%copies
		if gen.leading != nil {
			mode = gen.leading[mode]
		}
		positions = append(positions, (c/stride*n+mode)*stride+c%stride)
	}
	return positions
}

// greatest returns the positions of the leading values, the greatest first.
func greatest(values []float64) []int {
	order := make([]int, len(values))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return cmp.Compare(values[j], values[i]) })
	return slices.Clone(order[:min(len(order), maxLeading)])
}

// uniform returns an argument that must be the same throughout one random function.
func uniform(c *ir.Call, name string, event ir.Shape) *ir.Node {
	x := c.Node(name)
	if x.Shape.Meets(event) {
		ir.Failf("%s must be the same at all points, and is %v", name, x.Shape)
	}
	return x
}

// between returns 1 where least ≤ x ≤ most, else 0.
func between(x *ir.Node, least, most float64) *ir.Node {
	return x.Graph.Number(least).LessEqual(x).Mul(x.LessEqual(x.Graph.Number(most)))
}

// counting returns first, first + 1, … along d.
func counting(g *ir.Graph, d *ir.Dim, first int) *ir.Node {
	return g.Tabulate(d, func(i int) float64 { return float64(first + i) })
}

// inner returns a new private dimension.
func inner(name string, length int) *ir.Dim { return ir.NewDim(name, length, ir.Inner) }

// grid is a set of axes, in the order in which a field over them is stored.
type grid []*ir.Axis

func gridOf(axes []*ir.Axis) grid {
	const maxAxes, maxPoints = 3, 1 << 24
	if len(axes) > maxAxes {
		ir.Failf("at most %d axes are allowed, not %d", maxAxes, len(axes))
	}
	order, points := ir.ShapeOf(grid(axes).dims()...), 1.0
	for _, d := range order {
		points *= float64(d.Len)
	}
	if points > maxPoints {
		ir.Failf("the grid has %.0f points, and the limit is %d", points, maxPoints)
	}
	return slices.SortedFunc(slices.Values(axes), func(a, b *ir.Axis) int {
		return slices.Index(order, a.Dim) - slices.Index(order, b.Dim)
	})
}

func (axes grid) graph() *ir.Graph { return axes[0].Start.Graph }

func (axes grid) dims() ir.Shape {
	dims := make(ir.Shape, len(axes))
	for i, a := range axes {
		dims[i] = a.Dim
	}
	return dims
}

func (axes grid) periodic() bool {
	return !slices.ContainsFunc(axes, func(a *ir.Axis) bool { return !a.Periodic })
}
