package prior

import (
	"math"

	"github.com/hbm-lang/hbm/runtime/likelihood"
)

// Posterior is the prior times a likelihood, as a density of x. It is safe for concurrent use.
type Posterior struct {
	*Space
	Likelihood likelihood.Func
}

// LogDensity returns the value at x, and fills grad unless it is nil.
func (p Posterior) LogDensity(x, grad []float64) (float64, error) {
	forward := p.forward.Borrow()
	defer forward.Release()
	forward.Bind(p.x, x)
	if err := forward.Run(0, nil); err != nil {
		return 0, err
	}
	theta, logPrior := forward.Output(0), forward.Output(1)[0]
	if !(logPrior > math.Inf(-1)) {
		return math.Inf(-1), nil
	}
	if grad == nil {
		value, err := p.Likelihood.LogDensity(theta, nil)
		return logPrior + value, err
	}
	backward := p.backward.Borrow()
	defer backward.Release()
	value, err := p.Likelihood.LogDensity(theta, backward.Slot(p.pull))
	if err != nil {
		return 0, err
	}
	backward.Bind(p.x, x)
	err = backward.Run(0, nil)
	copy(grad, backward.Output(0))
	return logPrior + value, err
}

// Confined is a likelihood that is zero beyond those bounds of the prior that depend on parameters.
type Confined Posterior

// LogDensity returns the value at θ, and fills grad unless it is nil.
func (c Confined) LogDensity(theta, grad []float64) (float64, error) {
	program, err := c.supportProgram()
	if err != nil {
		return 0, err
	}
	m := program.Borrow()
	defer m.Release()
	c.Model.Bind(m, theta)
	if err := m.Run(0, nil); err != nil || m.Output(0)[0] != 0 {
		return math.Inf(-1), err
	}
	return c.Likelihood.LogDensity(theta, grad)
}
