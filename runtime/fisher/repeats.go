package fisher

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// repeats holds estimates of one array that are independent of each other.
type repeats [][]float64

func newRepeats(count, size int) repeats {
	r := make(repeats, count)
	for i := range r {
		r[i] = make([]float64, size)
	}
	return r
}

func (r repeats) addScaled(weight float64, other repeats) {
	for i := range r {
		floats.AddScaled(r[i], weight, other[i])
	}
}

func (r repeats) mean() []float64 {
	mean := make([]float64, len(r[0]))
	for _, estimate := range r {
		floats.AddScaled(mean, 1/float64(len(r)), estimate)
	}
	return mean
}

// figure returns the mean with its standard error.
func (r repeats) figure() surrogate.Figure {
	mean, errs, n := r.mean(), make([]float64, len(r[0])), float64(len(r))
	for i := range errs {
		for _, estimate := range r {
			errs[i] += (estimate[i] - mean[i]) * (estimate[i] - mean[i])
		}
		errs[i] = math.Sqrt(errs[i] / (n * max(n-1, 1)))
	}
	return surrogate.Figure{Value: mean, Error: errs}
}

// widened returns the figure with further errors, which are independent of its own.
func widened(f surrogate.Figure, more ...[]float64) surrogate.Figure {
	errs := make([]float64, len(f.Error))
	for i := range errs {
		errs[i] = f.Error[i]
		for _, err := range more {
			errs[i] = math.Hypot(errs[i], err[i])
		}
	}
	return surrogate.Figure{Value: f.Value, Error: errs}
}
