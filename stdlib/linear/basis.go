package linear

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/integrate/quad"

	"github.com/hbm-lang/hbm/ir"
)

// Limits on the functions of one basis, on its table, and on the coefficients of a projection.
const (
	maxBasisSize    = 1000
	maxBasisEntries = 1 << 23
	maxCoefficients = 1 << 20
)

// family writes the first len(values) functions of an orthonormal system on [0, 1], at s.
type family func(values []float64, s float64)

// basis is the first few functions of a family, stretched over an axis.
type basis struct {
	family family
	axis   *ir.Axis
	size   int
}

func basisFunctions() []*ir.Function {
	return []*ir.Function{{
		Name: "project", Group: group,
		Doc: "The list of the integrals of `u` times each function of a basis. With one basis for each of " +
			"several axes, the list runs over their products, the first basis slowest.",
		Example: example("project(u, legendre(t, 3))"),
		Params:  []ir.Param{{Name: "u"}, {Name: "bases", Type: ir.TypeOf[*basis]("a basis, such as legendre(t, 3)"), Variadic: true}},
		Build:   func(c *ir.Call) ir.Value { return project(c.Node("u"), c.Args["bases"]) },
	},
		basisFunction("legendre", "The Legendre polynomials of degree 0 to p − 1", legendre),
		basisFunction("cosine", "The constant and the cosines of 1 to p − 1 half periods", cosine),
		basisFunction("fourier", "The first p of 1, cos, sin, cos 2, sin 2, … in whole periods", fourier),
	}
}

func basisFunction(name, doc string, f family) *ir.Function {
	return &ir.Function{
		Name: name, Group: group,
		Doc:     doc + ", orthonormal on the axis. It is a basis for `project`, and a list of fields.",
		Example: example("project(u, " + name + "(t, 3))"),
		Params:  []ir.Param{{Name: "t", Type: ir.AxisType}, {Name: "p"}},
		Build: func(c *ir.Call) ir.Value {
			t := c.Axis("t")
			return &basis{f, t, c.Count("p", 1, min(maxBasisSize, maxBasisEntries/t.Dim.Len))}
		},
	}
}

func legendre(values []float64, s float64) {
	previous, current := 0.0, 1.0
	for i := range values {
		k := float64(i)
		values[i] = math.Sqrt(2*k+1) * current
		previous, current = current, ((2*k+1)*(2*s-1)*current-k*previous)/(k+1)
	}
}

func cosine(values []float64, s float64) {
	values[0] = 1
	for k := 1; k < len(values); k++ {
		values[k] = math.Sqrt2 * math.Cos(math.Pi*float64(k)*s)
	}
}

func fourier(values []float64, s float64) {
	values[0] = 1
	for k := 1; k < len(values); k++ {
		wave := math.Cos
		if k%2 == 0 {
			wave = math.Sin
		}
		values[k] = math.Sqrt2 * wave(2*math.Pi*float64((k+1)/2)*s)
	}
}

// Describe gives the size and the axis.
func (b *basis) Describe() string {
	return fmt.Sprintf("a basis of %d functions over %s", b.size, b.axis.Dim.Name)
}

// Node returns the functions at the grid points.
func (b *basis) Node() *ir.Node {
	table := make([]float64, b.axis.Dim.Len*b.size)
	for i := range b.axis.Dim.Len {
		b.family(table[i*b.size:][:b.size], float64(i)/float64(b.axis.Cells()))
	}
	length := b.axis.Length()
	return length.Graph.Constant(table, b.axis.Dim, ir.List(b.size)).Mul(length.Sqrt().Reciprocal())
}

// weights returns, over the axis and index, the integrals on [0, 1] of each function times each
// grid point's hat function. The Gauss rule grows with the waves in a cell, and is exact to rounding.
func (b *basis) weights(index *ir.Dim) *ir.Node {
	points, cells := b.axis.Dim.Len, b.axis.Cells()
	order := 8 + int(3*float64(b.size)/math.Sqrt(float64(cells)))
	nodes, masses := make([]float64, order), make([]float64, order)
	quad.Legendre{}.FixedLocations(nodes, masses, 0, 1)
	table, values := make([]float64, points*b.size), make([]float64, b.size)
	for cell := range cells {
		left, right := table[cell*b.size:], table[(cell+1)%points*b.size:]
		for q, across := range nodes {
			b.family(values, (float64(cell)+across)/float64(cells))
			mass := masses[q] / float64(cells)
			for k, v := range values {
				left[k] += mass * (1 - across) * v
				right[k] += mass * across * v
			}
		}
	}
	return b.axis.Start.Graph.Constant(table, b.axis.Dim, index)
}

// project puts the coefficients innermost, so that a list of fields gives a row for each field.
func project(u *ir.Node, bases []ir.Value) *ir.Node {
	var axes, indices ir.Shape
	volume := u.Graph.Number(1)
	for _, value := range bases {
		b := value.(*basis)
		if axes.Has(b.axis.Dim) {
			ir.Failf("two of the bases are over %s; give one for each axis", b.axis.Dim.Name)
		}
		index := ir.NewDim("coefficient", b.size, ir.Inner)
		if len(bases) == 1 && len(u.Shape.OfKind(ir.Listed)) == 0 {
			index = ir.List(b.size)
		}
		if axes, indices = append(axes, b.axis.Dim), append(indices, index); indices.Size() > maxCoefficients {
			ir.Failf("a projection may have at most %d coefficients", maxCoefficients)
		}
		u, volume = ir.Contract(b.weights(index), u, b.axis.Dim), volume.Mul(b.axis.Length())
	}
	for _, d := range u.Shape.OfKind(ir.Listed).Without(indices...) {
		u = u.Rename(d, ir.NestedList(d.Depth()+1, d.Len))
	}
	return u.Merge(indices, ir.List(indices.Size())).Mul(volume.Sqrt())
}
