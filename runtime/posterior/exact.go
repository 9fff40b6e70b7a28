package posterior

import (
	"context"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/exact"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// Resolve returns the likelihood that a name stands for: for Auto, the exact one where that is cheap. A fit
// may yet find that quadrature does not converge, and calibrate after all.
func (f *Fitter) Resolve(name string) string {
	if name != Auto {
		return name
	}
	if surrogate.IsExact(f.Design) {
		return Exact
	}
	if in, err := exact.New(f.Design); err == nil && in.SuitsQuadrature() {
		return Exact
	}
	return Calibrated
}

// otherwise points from a surrogate that falls short to the exact likelihood, if the model has one.
func (f *Fitter) otherwise() string {
	if !likelihood.HasDensity(f.Design.Cohorts[0].Unit) {
		return ""
	}
	return `; likelihood = "exact" may do better`
}

// surrogateIsExact reports whether the surrogate, with its sufficient statistics, is the way to the exact
// likelihood.
func (f *Fitter) surrogateIsExact() bool {
	unit := f.Design.Cohorts[0].Unit
	allNormal := !slices.ContainsFunc(unit.Observations, func(o *ir.Observation) bool { return !o.Law.Normal })
	return (allNormal || !likelihood.IsExplicit(unit) || f.Design.Missing > 0) && surrogate.IsExact(f.Design)
}

func (f *Fitter) newExactSource() (source, error) {
	in, err := exact.New(f.Design)
	if err != nil {
		return nil, err
	}
	if in.Dim == 0 {
		return explicitSource{f.Design, in}, nil
	}
	s := &integralSource{Integral: in, fitter: f, insists: f.insists}
	if in.SuitsQuadrature() {
		s.quadrature = in.Quadrature(f.Pool)
	}
	return s, nil
}

// explicitSource is the likelihood of a model with no latents, or with only some that are summed over.
type explicitSource struct {
	design   *design.Design
	integral *exact.Integral
}

func (explicitSource) Method() string                                 { return "likelihood: explicit" }
func (explicitSource) Focus(context.Context, []*peak) (bool, error)   { return false, nil }
func (explicitSource) Cover(context.Context, []float64) (bool, error) { return false, nil }
func (explicitSource) Draws() int                                     { return 0 }
func (explicitSource) Everywhere() bool                               { return true }
func (e explicitSource) Trace(theta []float64) error                  { return likelihood.Trace(e.design, theta) }

func (explicitSource) Prepare(_ context.Context, starts [][]float64) ([][]float64, error) {
	return starts, nil
}

func (e explicitSource) Likelihood(int) (likelihood.Func, error) {
	return e.integral.Explicit(), nil
}

func (explicitSource) Settle(_ context.Context, shortfall func() (float64, error)) (bool, error) {
	_, err := shortfall()
	return true, err
}
