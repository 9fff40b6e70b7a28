package emulate

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
)

// skewed is a log density with a skew and a funnel.
func skewed(x []float64) Node {
	grow, shrink := math.Exp(0.2*x[0]), math.Exp(-0.1*x[1])
	return Node{
		At: x, Value: 5*x[0] - 25*grow - x[1]*x[1]/2 - shrink*x[2]*x[2]/2, Tolerance: 1,
		Gradient: []float64{5 - 5*grow, -x[1] + 0.05*shrink*x[2]*x[2], -shrink * x[2]},
	}
}

func TestASurfaceFollowsTheValuesWhateverIsAddedToTheGradients(t *testing.T) {
	for _, offset := range []float64{0, 0.2} {
		random := rand.New(rand.NewPCG(1, 2))
		draw := func() Node {
			return skewed([]float64{random.NormFloat64(), random.NormFloat64(), random.NormFloat64()})
		}
		nodes := make([]Node, 80)
		for i := range nodes {
			nodes[i] = draw()
			floats.AddConst(offset, nodes[i].Gradient)
		}
		surface := FitSurface(nodes, 60)
		gradient, work := make([]float64, 3), make([]float64, 2*surface.Len())
		for range 20 {
			want := draw()
			value := surface.At(want.At, gradient, work)
			if tolerance := 0.002 + offset/10; math.Abs(value-want.Value) > tolerance || !floats.EqualApprox(gradient, want.Gradient, 2*tolerance) {
				t.Errorf("with an offset of %g, got %g and %v, want %v", offset, value, gradient, want)
			}
		}
	}
}
