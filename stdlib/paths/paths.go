// Package paths holds the Gauss–Markov processes on an interval: Brownian motion, the Brownian bridge
// and the Ornstein–Uhlenbeck process. Each has its exact law at the grid points.
package paths

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/guard"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

const group = "Random functions"

// Functions returns the package's library functions.
func Functions() []*ir.Function {
	t := ir.Param{Name: "t", Type: ir.AxisType}
	return []*ir.Function{{
		Name: "brownian", Group: group,
		Doc:     "Standard Brownian motion, which is 0 at the start of the axis.",
		Example: example("brownian(t)"),
		Params:  []ir.Param{t},
		Build:   func(c *ir.Call) ir.Value { return Brownian(c.Axis("t")) },
	}, {
		Name: "brownian_bridge", Group: group,
		Doc:     "Standard Brownian motion, given that it is 0 at both ends of the axis.",
		Example: example("brownian_bridge(t)"),
		Params:  []ir.Param{t},
		Build:   func(c *ir.Call) ir.Value { return brownian("brownian_bridge", interval(c.Axis("t")), 0) },
	}, {
		Name: "ornstein_uhlenbeck", Group: group,
		Doc:     "The stationary Gaussian process with mean 0 and covariance sd² exp(−rate |s − t|).",
		Example: example("ornstein_uhlenbeck(t, rate = 3, sd = theta)"),
		Params:  []ir.Param{t, {Name: "rate"}, {Name: "sd", Default: "1"}},
		Build: func(c *ir.Call) ir.Value {
			return ornsteinUhlenbeck(interval(c.Axis("t")), c.Node("rate"), c.Node("sd"))
		},
	}}
}

func example(law string) string {
	return `param theta ~ uniform(0.1, 5)
axis t = interval(0, 1, points = 51)
unit {
  latent f ~ ` + law + `
  observe y ~ normal(theta + f[t = [0.2, 0.5]], 0.1)
}
data simulate(units = 20) at theta = 2
`
}

// interval returns t, and refuses a circle.
func interval(t *ir.Axis) *ir.Axis {
	if t.Periodic {
		ir.Failf("this process needs an interval, and %s is a circle; matern and gaussian_field are periodic on circles", t.Dim.Name)
	}
	return t
}

// Brownian returns the law of standard Brownian motion on an interval.
func Brownian(t *ir.Axis) *ir.Law { return brownian("brownian", interval(t), freeEnd) }

func brownian(name string, t *ir.Axis, free ends) *ir.Law {
	g, walk, scale := t.Start.Graph, newWalk(t.Dim, free), t.Step().Sqrt()
	return &ir.Law{
		Name: name, Shape: ir.Shape{t.Dim}, Event: ir.Shape{t.Dim},
		Draw:  func(shape ir.Shape) *ir.Node { return walk.draw(g, shape).Mul(scale) },
		Chain: brownianChain(t.Dim, free, scale),
	}
}

// brownianChain gives a fixed end a variable that nothing reads. A bridge shrinks by its share of the steps that are left.
func brownianChain(d *ir.Dim, free ends, scale *ir.Node) *ir.Chain {
	g, last := scale.Graph, d.Len-1
	random, decay, variance := make([]float64, d.Len), make([]float64, d.Len), slices.Repeat([]float64{1}, d.Len)
	for i := 1; i < last || i == last && free&freeEnd != 0; i++ {
		if random[i] = 1; free&freeEnd == 0 {
			variance[i] = float64(last-i) / float64(last-i+1)
		}
		decay[i] = random[i-1] * variance[i]
	}
	return &ir.Chain{Along: d, Decay: g.Constant(decay, d), Variance: g.Constant(variance, d), Scale: g.Constant(random, d).Mul(scale)}
}

// ornsteinUhlenbeck runs x[i] = ρ·x[i−1] + √(1 − ρ²)·e[i], with ρ = exp(−rate·step). The e are the steps
// of a walk: independent standard normals whose slow modes come from the leading noise.
func ornsteinUhlenbeck(t *ir.Axis, rate, sd *ir.Node) *ir.Law {
	g, shape := rate.Graph, ir.Joined(rate, sd).With(t.Dim)
	decay := guard.Positive(rate, "the rate of ornstein_uhlenbeck").Mul(t.Step()).Neg()
	chain := ir.StationaryChain(t.Dim, decay, guard.NonNegative(sd, "the sd of ornstein_uhlenbeck"))
	walk, steps := newWalk(t.Dim, freeStart|freeEnd), increments(t.Dim)
	return &ir.Law{
		Name: "ornstein_uhlenbeck", Shape: shape, Event: ir.Shape{t.Dim},
		Draw: func(shape ir.Shape) *ir.Node {
			return linear.Scan(steps.Of(walk.draw(g, shape)).Mul(chain.Variance.Sqrt()), chain.Decay, t.Dim).Mul(chain.Scale)
		},
		Chain: chain,
	}
}

// increments returns the map with y[0] = x[0] and y[i] = x[i] − x[i−1].
func increments(d *ir.Dim) *linear.Sparse {
	entries := []linear.Entry{{Weight: 1}}
	for i := 1; i < d.Len; i++ {
		entries = append(entries, linear.Entry{Row: i, Col: i, Weight: 1}, linear.Entry{Row: i, Col: i - 1, Weight: -1})
	}
	return linear.NewSparse("increments", d, d, entries)
}
