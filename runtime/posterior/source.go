package posterior

import (
	"context"
	"errors"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// source is a likelihood that may rest on quadrature or simulation, and so may need refining.
type source interface {
	// Method says in a few words how it is computed.
	Method() string
	// Prepare readies the likelihood for the search for modes, which starts from these points in θ.
	Prepare(ctx context.Context, starts [][]float64) error
	// Likelihood returns it as it now is, without one replicate of its draws or with [simulate.All].
	Likelihood(without int) (likelihood.Func, error)
	// Focus makes it accurate near θ, and reports whether that changed it.
	Focus(ctx context.Context, theta []float64) (changed bool, err error)
	// Draws is 0 if it has no Monte Carlo error.
	Draws() int
	// Settle adds draws until shortfall is at most 1, and reports whether the budget allowed that.
	Settle(ctx context.Context, shortfall func() (float64, error)) (reached bool, err error)
	// Trace says why it is not finite at θ, if it can.
	Trace(theta []float64) error
}

type surrogateSource struct{ *surrogate.Surrogate }

func (s surrogateSource) Prepare(ctx context.Context, starts [][]float64) error {
	if !s.Global() {
		return errors.New("the parameters do not separate from the latents")
	}
	return s.Begin(ctx, starts[0])
}

func (s surrogateSource) Likelihood(without int) (likelihood.Func, error) {
	return s.Surrogate.Likelihood(without)
}

// explicitSource is the likelihood of a model without latents.
type explicitSource struct{ design *design.Design }

func (explicitSource) Prepare(context.Context, [][]float64) error     { return nil }
func (explicitSource) Focus(context.Context, []float64) (bool, error) { return false, nil }
func (explicitSource) Draws() int                                     { return 0 }
func (e explicitSource) Trace(theta []float64) error                  { return likelihood.Trace(e.design, theta) }

func (e explicitSource) Likelihood(int) (likelihood.Func, error) {
	return likelihood.Explicit(e.design)
}

func (explicitSource) Settle(_ context.Context, shortfall func() (float64, error)) (bool, error) {
	_, err := shortfall()
	return true, err
}

// allNormal reports whether the surrogate, with its sufficient statistics, can stand in for the laws.
func allNormal(u *plan.Unit) bool {
	return !slices.ContainsFunc(u.Observations, func(o *ir.Observation) bool { return !o.Law.Normal })
}

func variants(s source) int { return min(s.Draws(), simulate.Replicates) }

func (s surrogateSource) Method() string {
	_, description := s.Set.Method()
	return "moments: " + description
}

func (explicitSource) Method() string { return "likelihood: explicit" }
