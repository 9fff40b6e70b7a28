package posterior

import (
	"math"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/prior"
	"github.com/hbm-lang/hbm/runtime/sampler"
)

// peak is a mode of the posterior, with the maximum of the likelihood that lies near it.
type peak struct {
	sampler.Mode
	// centre and spread are the mode and its covariance in θ; slope is ∂θ/∂x there. spread and slope are
	// nil if a parameter is a function and nothing is simulated.
	centre []float64
	spread *mat.SymDense
	slope  *mat.Dense
	// theta maximises the likelihood, and logLik is the maximum.
	theta  []float64
	logLik float64
}

// linearise sets slope and spread, unless they are set.
func (p *peak) linearise(space *prior.Space) error {
	if p.spread != nil {
		return nil
	}
	slope, err := space.Jacobian(p.X)
	if err != nil {
		return err
	}
	p.slope = mat.NewDense(len(p.centre), len(p.X), slope)
	var product mat.Dense
	product.Product(p.slope, p.Covariance, p.slope.T())
	p.spread = mat.NewSymDense(len(p.centre), product.RawMatrix().Data)
	return nil
}

// mode returns the peak as package moments sees it.
func (p *peak) mode() moments.Mode {
	sd := make([]float64, len(p.centre))
	for i := range sd {
		sd[i] = math.Sqrt(p.spread.At(i, i))
	}
	return moments.Mode{Theta: p.centre, SD: sd}
}

// flatDirection returns a direction in θ along which an information adds next to nothing to the
// posterior's precision, in units of the posterior's standard deviations; or nil if there is none.
func (p *peak) flatDirection(information []float64) []float64 {
	n := len(p.theta)
	var factor mat.Cholesky
	var root mat.TriDense
	var whitened mat.Dense
	var eigen mat.EigenSym
	if !factor.Factorize(p.spread) {
		return nil
	}
	factor.LTo(&root)
	whitened.Product(root.T(), mat.NewDense(n, n, information), &root)
	if !eigen.Factorize(mat.NewSymDense(n, whitened.RawMatrix().Data), true) || eigen.Values(nil)[0] > uninformed {
		return nil
	}
	eigen.VectorsTo(&whitened)
	var direction mat.VecDense
	direction.MulVec(&root, whitened.ColView(0))
	return direction.RawVector().Data
}

func (l *landscape) modes() []sampler.Mode {
	modes := make([]sampler.Mode, len(l.peaks))
	for i, p := range l.peaks {
		modes[i] = p.Mode
	}
	return modes
}

func (l *landscape) modePoints() [][]float64 {
	points := make([][]float64, len(l.peaks))
	for i, p := range l.peaks {
		points[i] = p.X
	}
	return points
}

// masses returns the peaks' shares of the posterior, by Laplace's approximation.
func (l *landscape) masses() []float64 {
	masses := make([]float64, len(l.peaks))
	for i, p := range l.peaks {
		masses[i] = math.Exp(p.LogMass - l.peaks[0].LogMass)
	}
	floats.Scale(1/floats.Sum(masses), masses)
	return masses
}

// best returns the peak with the highest likelihood; of equals, the one with most mass.
func (l *landscape) best() *peak {
	const tie = 1e-6
	best := l.peaks[0]
	for _, p := range l.peaks {
		if p.logLik > best.logLik+tie {
			best = p
		}
	}
	return best
}
