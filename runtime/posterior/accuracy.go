package posterior

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// measureLogLik finds the error and the bias that simulation puts into the maximum. To first order the
// maximiser's own error plays no part.
func (fit *Fit) measureLogLik() error {
	source := fit.landscape.source
	if source.Draws() == 0 {
		return nil
	}
	gradient := make([]float64, len(fit.Estimate)) // a bank keeps its sums only where a gradient is asked for
	j, err := simulate.NewJackknife(simulate.Replicates, func(without int) ([]float64, error) {
		like, err := source.Likelihood(without)
		if err != nil {
			return nil, err
		}
		value, err := like.LogDensity(fit.Estimate, gradient)
		return []float64{value}, err
	})
	if err != nil {
		return err
	}
	fit.LogLikError = j.Error()[0]
	if _, integrated := source.(*integralSource); integrated {
		// The variants do not refit importance sampling's control variate, so they only bound the bias.
		fit.LogLikError = math.Hypot(fit.LogLikError, j.Bias()[0])
	} else if ir.Finite(j.Bias()...) {
		fit.LogLik = j.Corrected()[0]
	}
	changes, err := fit.emulatorChanges([][]float64{fit.Estimate})
	for _, change := range changes {
		fit.LogLikError = math.Hypot(fit.LogLikError, change[0])
	}
	return err
}

// emulatorChanges returns what each error in an emulator's polynomial does to the log-likelihood, as
// [perturbation][θ]. There are none without an emulator of the fit's own.
func (fit *Fit) emulatorChanges(thetas [][]float64) (changes [][]float64, err error) {
	s := fit.landscape.emulated()
	if s == nil {
		return nil, nil
	}
	base, err := logLikelihoods(s.Surrogate, thetas)
	for kind := 0; kind < moments.Perturbations && err == nil; kind++ {
		var moved []float64
		if moved, err = logLikelihoods(s.Perturbed(kind), thetas); err == nil {
			changes = append(changes, floats.SubTo(moved, moved, base))
		}
	}
	return changes, err
}

// emulated returns the source if it rests on an emulator that is not a study's, and otherwise nil.
func (l *landscape) emulated() *surrogateSource {
	if s, ok := l.source.(*surrogateSource); ok && s.Emulated() {
		return s
	}
	return nil
}

func logLikelihoods(s *surrogate.Surrogate, thetas [][]float64) ([]float64, error) {
	like, err := s.Likelihood(simulate.All)
	values := make([]float64, len(thetas))
	for i := 0; i < len(thetas) && err == nil; i++ {
		values[i], err = like.LogDensity(thetas[i], nil)
	}
	return values, err
}

// addEmulatorShifts adds the errors of an emulator's polynomial, which vanish at the mode, to the shifts. A
// change δℓ moves the mean of x by Cov(x, δℓ), and calibration scales δℓ as it does the precision.
func (fit *Fit) addEmulatorShifts() error {
	l := fit.landscape
	if l.emulated() == nil {
		return nil
	}
	all := slices.Collect(slices.Chunk(fit.points(), l.Space.Dim))
	points := make([][]float64, min(shiftedDraws, len(all)))
	for i := range points {
		points[i] = all[i*len(all)/len(points)]
	}
	thetas, err := l.thetas(points)
	if err != nil {
		return err
	}
	changes, err := fit.emulatorChanges(thetas)
	for _, change := range changes {
		shift, mean := make([]float64, l.Space.Dim), stat.Mean(change, nil)
		for i, x := range points {
			floats.AddScaled(shift, (change[i]-mean)/float64(len(points)), x)
		}
		if fit.SpreadRatios != nil {
			floats.Scale(math.Pow(slices.Min(fit.SpreadRatios), -2), shift)
		}
		fit.shifts = append(slices.Clip(fit.shifts), shift)
	}
	return err
}

// widen moves each draw by a sample of the simulation's error, so that the intervals include it.
func (fit *Fit) widen() {
	random, dim := rand.New(rand.NewPCG(fit.landscape.key("widen"), 0)), fit.landscape.Space.Dim
	for _, chain := range fit.Draws.Chains {
		for x := range slices.Chunk(chain.X, dim) {
			for _, shift := range fit.shifts {
				floats.AddScaled(x, random.NormFloat64(), shift[:dim])
			}
		}
	}
	fit.Draws.Grid = nil
	fit.warnf("the budget ran out before the simulated likelihood was accurate; the error that is left has widened the intervals")
}
