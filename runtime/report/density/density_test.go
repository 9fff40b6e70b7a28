package density

import (
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/integrate"
	"gonum.org/v1/gonum/stat/distuv"
)

func stratified(quantile func(float64) float64) []float64 {
	draws := make([]float64, 4000)
	for i := range draws {
		draws[i] = quantile((float64(i) + 0.5) / float64(len(draws)))
	}
	return draws
}

func TestCurveMatchesTheDensity(t *testing.T) {
	left, right := distuv.Normal{Mu: -2, Sigma: 0.02}, distuv.Normal{Mu: 2, Sigma: 0.02}
	for name, law := range map[string]struct{ quantile, density func(float64) float64 }{
		"normal":  {distuv.UnitNormal.Quantile, distuv.UnitNormal.Prob},
		"bounded": {distuv.Exponential{Rate: 2}.Quantile, distuv.Exponential{Rate: 2}.Prob},
		"flat":    {distuv.UnitUniform.Quantile, distuv.UnitUniform.Prob},
		"two narrow modes": {
			func(p float64) float64 { return left.Quantile(math.Mod(2*p, 1)) + 4*math.Floor(2*p) },
			func(x float64) float64 { return (left.Prob(x) + right.Prob(x)) / 2 },
		},
	} {
		x, y := Of(stratified(law.quantile)).Curve(true)
		mass := integrate.Trapezoidal(x, y)
		for i := range y {
			y[i] = math.Abs(y[i] - law.density(x[i]))
		}
		if distance := integrate.Trapezoidal(x, y); distance > 0.04 || math.Abs(mass-1) > 0.02 {
			t.Errorf("%s: the curve has mass %.3f, and is %.3f from the density", name, mass, distance)
		}
	}
}

// The region that holds the share p of a normal law has the area −2π log(1 − p) √det Σ.
func TestRegionHasTheAreaOfTheNormalEllipse(t *testing.T) {
	for _, rho := range []float64{0, -0.7, 0.999} {
		random, root := rand.New(rand.NewPCG(1, 2)), math.Sqrt(1-rho*rho)
		x, y := make([]float64, 50_000), make([]float64, 50_000)
		for i := range x {
			z := random.NormFloat64()
			x[i], y[i] = 100+3*z, rho*z+root*random.NormFloat64()
		}
		for _, share := range []float64{0.68, 0.95} {
			area := 0.0
			for _, outline := range PlaneOf(x, y).Region(share) {
				for i, a := range outline {
					b := outline[(i+1)%len(outline)]
					area += (a.X*b.Y - b.X*a.Y) / 2
				}
			}
			if want := -2 * math.Pi * math.Log(1-share) * 3 * root; math.Abs(area/want-1) > 0.03 {
				t.Errorf("correlation %g, share %g: the area is %.4g, not %.4g", rho, share, area, want)
			}
		}
	}
}

func TestPairsOnALineHaveNoPlane(t *testing.T) {
	x := stratified(distuv.UnitNormal.Quantile)
	if PlaneOf(x, x) != nil || PlaneOf(x, make([]float64, len(x))) != nil || PlaneOf(nil, nil) != nil {
		t.Error("a plane was smoothed")
	}
}
