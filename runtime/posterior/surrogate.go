package posterior

import (
	"context"
	"errors"

	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// surrogateSource is the Gaussian surrogate.
type surrogateSource struct {
	*surrogate.Surrogate
	fitter *Fitter
}

func (f *Fitter) newSurrogateSource() (source, error) {
	s, err := f.Surrogate()
	return &surrogateSource{Surrogate: s, fitter: f}, err
}

func (s *surrogateSource) Method() string {
	_, description := s.Set.Method()
	return "moments: " + description
}

func (s *surrogateSource) Prepare(ctx context.Context, starts [][]float64) ([][]float64, error) {
	if !s.Global() {
		return nil, errors.New("the parameters do not separate from the latents")
	}
	theta, err := s.fitter.Space.Theta(starts[0])
	if err != nil {
		return nil, err
	}
	return starts, s.Begin(ctx, theta)
}

func (s *surrogateSource) Likelihood(without int) (likelihood.Func, error) {
	return s.Surrogate.Likelihood(without)
}

func (s *surrogateSource) Focus(ctx context.Context, peaks []*peak) (bool, error) {
	return s.Set.Focus(ctx, peaks[0].centre)
}

func (*surrogateSource) Cover(context.Context, []float64) (bool, error) { return false, nil }
