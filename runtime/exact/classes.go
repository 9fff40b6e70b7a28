package exact

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// maxClasses is the most combinations of discrete latents that are summed over.
const maxClasses = 64

// classes lists the combinations of the latents that take few values. Summing over them leaves an integrand
// that is smooth in the other latents, where drawing them would make it jump.
type classes struct {
	dim *ir.Dim
	// values gives each such latent, as it was drawn, its value in each class.
	values ir.Substitution
	// joint is the log probability of a class and the data, and total the logarithm of their sum.
	joint, total *ir.Node
}

// choices returns the least value of a discrete latent and their number, or 0 if that is not known and finite.
func choices(law *ir.Law) (least float64, count int) {
	if !law.Discrete || law.Lower == nil || law.Upper == nil || len(law.Event) > 0 || law.Mean == nil {
		return 0, 0
	}
	least, known := law.Lower.Literal()
	if most, bounded := law.Upper.Literal(); known && bounded && most-least < maxClasses {
		return least, int(most-least) + 1
	}
	return 0, 0
}

// sumClasses sums the lowered log density over the discrete latents. It returns nil if there are none, or too
// many combinations.
func sumClasses(u *plan.Unit, latents ir.Substitution, density *ir.Node) *classes {
	var discrete []*ir.Variable
	combinations := 1.0
	for _, l := range u.Latents {
		if _, count := choices(l.Law); count > 0 {
			discrete, combinations = append(discrete, l), combinations*math.Pow(float64(count), float64(l.Value.Shape.Size()))
		}
	}
	if len(discrete) == 0 || combinations > maxClasses {
		return nil
	}
	c, run := &classes{dim: ir.NewDim("class", int(combinations), ir.Sample), values: ir.Substitution{}}, 1
	for _, l := range discrete {
		least, count := choices(l.Law)
		var table []float64
		for range l.Value.Shape.Size() {
			for class := range c.dim.Len {
				table = append(table, least+float64(class/run%count))
			}
			run *= count
		}
		c.values[latents[l.Value]] = density.Graph.Constant(table, l.Value.Shape.With(c.dim)...)
		density = density.Add(u.Lowered(latents, l.Law.LogDensity(l.Value).Sum(l.Value.Shape...)))
	}
	c.joint = c.values.Of(density)
	top := density.Graph.Number(-math.MaxFloat64)
	for _, entry := range c.joint.Entries(ir.Shape{c.dim}) {
		top = top.Max(entry)
	}
	c.total = c.joint.Sub(top.Hold()).Exp().Sum(c.dim).Log().Add(top.Hold())
	return c
}

// pick returns a lowered value in one class, which is drawn by its probability given the data.
func (c *classes) pick(value *ir.Node) *ir.Node {
	g, other, position := value.Graph, c.dim.Twin(), func(i int) float64 { return float64(i) }
	upTo := g.Tabulate(other, position).LessEqual(g.Tabulate(c.dim, position))
	cumulative := ir.Contract(upTo, c.joint.Sub(c.total).Exp().Rename(c.dim, other), other)
	passed := cumulative.Less(g.Noise().NormalCDF()).Sum(c.dim).Min(g.Number(float64(c.dim.Len - 1)))
	return c.values.Of(value).Expand(c.dim).Take(c.dim, passed)
}
