package posterior

import (
	"context"

	"github.com/hbm-lang/hbm/runtime/likelihood"
)

// source is a likelihood that may rest on quadrature or simulation, and so may need refining.
type source interface {
	// Method says in a few words how it is computed.
	Method() string
	// Prepare readies the likelihood for the search for modes. It is given starts in free coordinates, and
	// returns those that the search should use.
	Prepare(ctx context.Context, starts [][]float64) ([][]float64, error)
	// Likelihood returns it as it now is, without one replicate of its draws or with [simulate.All].
	Likelihood(without int) (likelihood.Func, error)
	// Focus makes it accurate around the peaks, whose maxima are not known yet, and reports whether that
	// changed it.
	Focus(ctx context.Context, peaks []*peak) (changed bool, err error)
	// Cover checks that it is accurate where the posterior's draws fell, in free coordinates as
	// [draw][coordinate]. If not, it mends that and reports the change, and the fit is made again.
	Cover(ctx context.Context, draws []float64) (changed bool, err error)
	// Everywhere reports whether it holds, if roughly, at any θ, and not only near where it was focused.
	Everywhere() bool
	// Draws is 0 if it has no Monte Carlo error.
	Draws() int
	// Settle adds draws until shortfall is at most 1, and reports whether the budget allowed that.
	Settle(ctx context.Context, shortfall func() (float64, error)) (reached bool, err error)
	// Trace says why it is not finite at θ, if it can.
	Trace(theta []float64) error
}
