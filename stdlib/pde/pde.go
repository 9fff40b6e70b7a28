// Package pde holds the operators that solve partial differential equations on grids.
//
// The matrix and the right-hand side are assembled by the graph's own arithmetic, which gives their
// derivatives. Only the solve and the march in time are primitives, and both are linear in the data.
package pde

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

const group = "Equations"

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	return []*ir.Function{ellipticFunction, parabolicFunction, feynmanKacFunction, pointSourceFunction, axesFunction}
}

var (
	timeParam = ir.Param{Name: "t", Type: ir.AxisType}
	axesParam = ir.Param{Name: "axes", Variadic: true, Type: &ir.Type{Name: "an axis", Accepts: func(v ir.Value) bool {
		_, several := v.(*axisList)
		return several || ir.AxisType.Accepts(v)
	}}}
	termParams = []ir.Param{
		{Name: "diffusion", Default: "1"}, {Name: "drift", Default: "0"}, {Name: "potential", Default: "0"},
		{Name: "source", Default: "0"}, {Name: "boundary", Default: "0"},
	}
	sideParams = []ir.Param{{Name: "fixed", Optional: true}, {Name: "flux", Default: "0"}, {Name: "transfer", Default: "0"}}
)

var ellipticFunction = &ir.Function{
	Name: "elliptic", Group: group,
	Doc: "The solution u of −div(diffusion ∇u) + drift·∇u + potential u = source on one to three axes. " +
		"On the boundary, u = `boundary` where `fixed` holds (by default everywhere), and " +
		"diffusion ∂u/∂n + transfer u = flux elsewhere, with n the outward normal. " +
		"`drift` is a list with one entry an axis, and `diffusion` may be.",
	Example: `param level ~ uniform(0.5, 3)
axis x = interval(0, 1, points = 17)
axis y = interval(0, 1, points = 17)
unit {
  latent w ~ brownian(x)
  let u = elliptic(x, y, diffusion = exp(w), source = level, fixed = x == 0)
  observe height ~ normal(u[x = 1, y = 0.5], 0.05)
}
data simulate(units = 20) at level = 1
`,
	Params: slices.Concat([]ir.Param{axesParam}, termParams, sideParams),
	Build: func(c *ir.Call) ir.Value {
		return divergenceForm(c, newDomain(c, nil)).equilibrium()
	},
}

var parabolicFunction = &ir.Function{
	Name: "parabolic", Group: group,
	Doc: "The solution u of ∂u/∂t − div(diffusion ∇u) + drift·∇u + potential u = source, from u = `initial` " +
		"at the start of `t`. The other arguments are those of `elliptic`, and all but `fixed` may change with time.",
	Example: `param conductivity ~ uniform(0.05, 1)
axis t = interval(0, 1, points = 41)
axis x = interval(0, 1, points = 33)
unit {
  latent w ~ brownian(x)
  let u = parabolic(t, x, diffusion = conductivity, source = w, initial = sin(pi * x))
  observe heat ~ normal(u[t = [0.25, 0.5], x = 0.5], 0.02)
}
data simulate(units = 20) at conductivity = 0.2
`,
	Params: slices.Concat([]ir.Param{timeParam, axesParam}, termParams, []ir.Param{{Name: "initial", Default: "0"}}, sideParams),
	Build: func(c *ir.Call) ir.Value {
		t := c.Axis("t")
		for _, name := range []string{"initial", "fixed"} {
			if c.Has(name) && c.Node(name).Shape.Has(t.Dim) {
				ir.Failf("%s cannot vary along %s", name, t.Dim.Name)
			}
		}
		return divergenceForm(c, newDomain(c, t)).evolve(t, c.Node("initial"), false)
	},
}

var feynmanKacFunction = &ir.Function{
	Name: "feynman_kac", Group: group,
	Doc: "The solution u of −∂u/∂t − ½ tr(a D²u) − b·Du + c u = source, with u = `boundary` on the sides and at " +
		"the end of `t`. `a` is a number, a list of diagonal entries or a matrix, and may vanish; `b` is a list " +
		"with one entry an axis.",
	Example: `param rate ~ uniform(0, 2)
axis t = interval(0, 1, points = 41)
axis x = interval(0, 1, points = 33)
unit {
  latent w ~ brownian(x)
  let u = feynman_kac(t, x, a = x * (1 - x), b = 0.5 - x, c = rate, source = exp(w), boundary = x)
  observe value ~ normal(u[t = 0, x = 0.5], 0.02)
}
data simulate(units = 20) at rate = 1
`,
	Params: []ir.Param{
		timeParam, axesParam, {Name: "a", Default: "1"}, {Name: "b", Default: "0"}, {Name: "c", Default: "0"},
		{Name: "source", Default: "0"}, {Name: "boundary", Default: "0"},
	},
	Build: func(c *ir.Call) ir.Value {
		t := c.Axis("t")
		return generatorForm(c, newDomain(c, t)).evolve(t, c.Node("boundary").Pick(t.Dim, t.Dim.Len-1), true)
	},
}

// axisList is the axes of a field.
type axisList struct{ axes []*ir.Axis }

func (*axisList) Describe() string { return "the axes of a field" }

var axesFunction = &ir.Function{
	Name: "axes", Group: group,
	Doc: "The axes of a field, in the order of their definition, to stand for the axes of an equation.",
	Example: `fn screened(f) = elliptic(axes(f), potential = 1, source = f)
param level ~ uniform(0, 3)
axis x = interval(0, 1, points = 33)
unit {
  latent w ~ brownian(x)
  observe total ~ normal(integral(screened(level + w), x), 0.01)
}
data simulate(units = 20) at level = 1
`,
	Params: []ir.Param{{Name: "field"}},
	Build: func(c *ir.Call) ir.Value {
		field := c.Node("field")
		if len(field.Axes()) == 0 {
			ir.Failf("a field is needed, not %s; to make a constant one, add 0 times each axis", field.Describe())
		}
		return &axisList{field.Axes()}
	},
}
