package fields

import (
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/integrate/quad"
)

func TestFractionalBrownianCovariance(t *testing.T) {
	for _, n := range []int{2, 40, 1500} {
		for _, h := range []float64{0.02, 0.3, 0.5, 0.98} {
			for _, varies := range []bool{false, true} {
				b := newBench(t)
				u, noise := b.draw("fractional_brownian", b.NewAxis(n, b.Number(1), b.Number(4), false), b.scalar(h, varies))
				p := func(i int) float64 { return math.Pow(math.Abs(3*float64(i)/float64(n-1)), 2*h) }
				want := func(i, j int) float64 { return (p(i) + p(j) - p(i-j)) / 2 }
				b.near(fmt.Sprint("the error at ", n, h, varies), b.covarianceError(u, noise, want), 0, 1e-9)
			}
		}
	}
}

// exactRiemannLiouville substitutes min(s, t) − u = v^q, which removes the singularity.
func exactRiemannLiouville(alpha, s, t float64) float64 {
	s, t = min(s, t), max(s, t)
	if s == t || s == 0 {
		return math.Pow(s, 2*alpha) / (2 * alpha)
	}
	q := 4 / (alpha + 0.5)
	return quad.Fixed(func(v float64) float64 { return q * v * v * v * math.Pow(t-s+math.Pow(v, q), alpha-0.5) },
		0, math.Pow(s, 1/q), 60, nil, 0)
}

func TestRiemannLiouvilleCovariance(t *testing.T) {
	const n = 31
	for _, alpha := range []float64{0.02, 0.3, 0.5, 1.2, 2, 10} {
		for _, sd := range []float64{0, 0.7} {
			for _, varies := range []bool{false, true} {
				b := newBench(t)
				u, noise := b.draw("riemann_liouville", b.interval(1.2, n), b.scalar(alpha, varies), b.Number(sd))
				want := func(i, j int) float64 {
					s, t := 1.2*float64(i)/(n-1), 1.2*float64(j)/(n-1)
					sum := exactRiemannLiouville(alpha, s, t)
					for k := 0.0; k <= math.Ceil(alpha); k++ {
						sum += sd * sd * math.Pow(s*t, k)
					}
					return sum
				}
				b.near(fmt.Sprint("the error at ", alpha, sd, varies), b.covarianceError(u, noise, want), 0, 1e-8)
				if !varies && noise.Shape.Size() > n {
					t.Errorf("%d points take %v", n, noise.Shape)
				}
			}
		}
	}
}

func TestSmallVariancesSurviveBesideLargeOnes(t *testing.T) {
	b := newBench(t)
	u, noise := b.draw("riemann_liouville", b.interval(1000, 101), b.Number(3), b.Number(1))
	b.near("the variance at 0", b.eval(covariances(u, noise, []int{0}))[0], 1, 1e-9)
}

func TestFractionalDerivatives(t *testing.T) {
	for _, n := range []int{12, 300} {
		b := newBench(t)
		u, _ := b.draw("fractional_brownian", b.interval(2, n), b.param(0.7))
		b.check(u, 1e-5)
	}
	b := newBench(t)
	u, _ := b.draw("riemann_liouville", b.interval(2, 12), b.param(1.4), b.param(0.5))
	b.check(u, 1e-5)
}
