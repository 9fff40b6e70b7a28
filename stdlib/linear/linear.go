// Package linear holds the linear operators on fields: integrals, derivatives and projections, each
// exact for the piecewise-linear interpolant. It also offers the two primitives that they stand on,
// [Scan] and [Sparse].
//
// Each operator is a constant map on a grid of unit steps, times a power of the step, so that an axis
// may depend on a unit's inputs at no cost.
package linear

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

const group = "Linear operators"

// Functions returns the package's library functions.
func Functions() []*ir.Function { return slices.Concat(calculusFunctions(), basisFunctions()) }

// example returns a model that observes mean, a summary of the field u over t.
func example(mean string) string {
	return `param theta ~ uniform(0, 5)
axis t = interval(0, 1, points = 51)
unit {
  latent w ~ brownian(t)
  let u = theta * exp(t) + w
  observe y ~ normal(` + mean + `, 0.1)
}
data simulate(units = 20) at theta = 2
`
}
