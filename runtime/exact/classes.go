package exact

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// maxClasses is the most combinations of discrete latents that are summed over.
const maxClasses = 256

// classes lists the combinations of the latents that take few values. Summing over them leaves an integrand
// that is smooth in the other latents, where drawing them would make it jump.
type classes struct {
	dim *ir.Dim
	// apart holds the dimensions along which each entry has a class of its own, which tells nothing of the others.
	apart ir.Shape
	// values gives each such latent, as it was drawn, its value in each class.
	drawn  []*ir.Node
	values ir.Substitution
	// chances is the log probability of each class given the data, and total the log density of the data.
	chances, total *ir.Node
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

// sumClasses sums the unit's log density over the discrete latents, given the others. It returns nil if there are
// none, or too many combinations.
func sumClasses(u *plan.Unit, latents ir.Substitution) *classes {
	var discrete []*ir.Variable
	var drawn, terms []*ir.Node
	for _, l := range u.Latents {
		if _, count := choices(l.Law); count > 0 {
			discrete, drawn = append(discrete, l), append(drawn, latents[l.Value])
			terms = append(terms, u.Lowered(latents, l.Law.LogDensity(l.Value).Expand(l.Value.Shape...)))
		}
	}
	if len(discrete) == 0 {
		return nil
	}
	for _, o := range u.Observations {
		terms = append(terms, u.Lowered(latents, likelihood.ByEntry(u, o).Expand(o.Shape.Without(o.Law.Event...)...)))
	}
	c := &classes{drawn: drawn, apart: ir.Carried(drawn, terms...)}
	if !c.enumerate(discrete) {
		return nil
	}
	g := u.Model.Graph
	joint, rest, top := g.Zeros(c.dim), g.Number(0), g.Number(-math.MaxFloat64)
	for _, term := range terms {
		if inClass := c.values.Of(term); inClass != term {
			joint = joint.Add(inClass.Sum(term.Shape.Without(c.apart...)...))
		} else {
			rest = rest.Add(term.Sum(term.Shape...))
		}
	}
	for _, entry := range joint.Entries(ir.Shape{c.dim}) {
		top = top.Max(entry)
	}
	each := joint.Sub(top.Hold()).Exp().Sum(c.dim).Log().Add(top.Hold())
	c.chances, c.total = joint.Sub(each), each.Sum(c.apart...).Add(rest)
	return c
}

// enumerate lists the combinations, and reports whether they are few enough.
func (c *classes) enumerate(discrete []*ir.Variable) bool {
	combinations, run := 1.0, 1
	for _, l := range discrete {
		_, count := choices(l.Law)
		combinations *= math.Pow(float64(count), float64(l.Value.Shape.Without(c.apart...).Size()))
	}
	if combinations > maxClasses {
		return false
	}
	c.dim, c.values = ir.NewDim("class", int(combinations), ir.Sample), ir.Substitution{}
	for i, l := range discrete {
		least, count := choices(l.Law)
		together := l.Value.Shape.Without(c.apart...)
		var table []float64
		for range together.Size() {
			for class := range c.dim.Len {
				table = append(table, least+float64(class/run%count))
			}
			run *= count
		}
		c.values[c.drawn[i]] = l.Value.Graph.Constant(table, together.With(c.dim)...).Expand(c.apart...)
	}
	return true
}

// pick returns a lowered value, with the classes drawn by their probabilities given the data.
func (c *classes) pick(value *ir.Node) *ir.Node {
	g, other, position := value.Graph, c.dim.Twin(), func(i int) float64 { return float64(i) }
	upTo := g.Tabulate(other, position).LessEqual(g.Tabulate(c.dim, position))
	cumulative := ir.Contract(upTo, c.chances.Exp().Rename(c.dim, other), other)
	passed := cumulative.Less(g.Noise(c.apart...).NormalCDF()).Sum(c.dim).Min(g.Number(float64(c.dim.Len - 1)))
	picked := ir.Substitution{}
	for _, drawn := range c.drawn {
		picked[drawn] = c.values[drawn].Take(c.dim, passed)
	}
	return picked.Of(value)
}
