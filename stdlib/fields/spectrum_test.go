package fields

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/ir"
)

func TestGaussianFieldCovariance(t *testing.T) {
	const nx, ny, lx, ly = 12, 7, 2.0, 3.0
	b := newBench(t)
	power := spectrumOf(func(k *ir.Node) *ir.Node { return k.Pow(b.param(-1.5)) })
	u, noise := b.draw("gaussian_field", b.circle(lx, nx), b.circle(ly, ny), power)
	b.near("the error", b.covarianceError(u, noise, func(i, j int) (sum float64) {
		for mode := 1; mode < nx*ny; mode++ {
			p, q := math.Remainder(float64(mode/ny), nx), math.Remainder(float64(mode%ny), ny)
			phase := p*float64(i/ny-j/ny)/nx + q*float64(i%ny-j%ny)/ny
			sum += math.Pow(2*math.Pi*math.Hypot(p/lx, q/ly), -1.5) * math.Cos(2*math.Pi*phase) / (lx * ly)
		}
		return sum
	}), 0, 1e-13)
	b.check(b.node("band_powers", u.Exp(), b.list(0, 5, 9)), 1e-6)
}

func TestBandPowersOfAWave(t *testing.T) {
	b := newBench(t)
	x, y := b.circle(2*math.Pi, 32), b.circle(2*math.Pi, 30)
	wave := x.Node().Times(3).Sub(y.Node().Times(4)).Plus(0.3).Cos().Plus(7)
	// The two modes at ±(3, −4) have P = volume/4, and lie on an edge. Twelve modes have |k| = 5.
	got := b.eval(b.node("band_powers", wave.Mul(b.list(1, 2)), b.list(0, 5, 5.05)))
	each := 2 * math.Pi * math.Pi / 12
	if want := []float64{0, each, 0, 4 * each}; !floats.EqualApprox(got, want, 1e-12) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestLognormalFieldHasItsSpectrum(t *testing.T) {
	const draws, shift = 4000, 0.8
	b := newBench(t)
	x, y := b.circle(2*math.Pi, 12), b.circle(2*math.Pi, 12)
	power := spectrumOf(func(k *ir.Node) *ir.Node { return b.param(0.6).Div(k) })
	u, noise := b.draw("lognormal_field", x, y, power, b.param(shift))
	b.check(u, 1e-6)

	// The logarithm is linear in the noise, so that its covariance gives that of the field exactly.
	g := u.Times(1 / shift).Log1p()
	seed := noise.Widen()
	b.at[seed] = b.at[noise]
	_, linear := ir.Forward(ir.Substitution{noise: seed}, g)
	logCovariance := b.eval(covariances(linear[0], seed, []int{0}))
	b.near("the mean of the logarithm", b.eval(g.Sub(linear[0]))[5], -logCovariance[0]/2, 1e-12)
	xi := b.Constant(logCovariance, u.Shape...).Expm1().Times(shift * shift)
	for _, k := range [][2]float64{{1, 0}, {2, 3}, {6, 6}} {
		wave := x.Node().Times(k[0]).Add(y.Node().Times(k[1])).Cos()
		got := b.eval(ir.Contract(xi, wave, u.Shape...))[0] * 4 * math.Pi * math.Pi / 144
		b.near(fmt.Sprint("the power at ", k), got, 0.6/math.Hypot(k[0], k[1]), 1e-10)
	}

	many := noise.Widen(ir.NewDim("draw", draws, ir.Sample))
	b.at[many] = normals(many.Shape.Size())
	values := b.eval(ir.Substitution{noise: many}.Of(u))
	b.near("the mean", stat.Mean(values, nil), 0, 0.003)
	if least := slices.Min(values); least <= -shift {
		t.Errorf("the field reaches %g", least)
	}
}

func TestImpossibleLognormalSpectrumFails(t *testing.T) {
	b := newBench(t)
	power := spectrumOf(func(k *ir.Node) *ir.Node { return k.Less(b.Number(2.5)).Mul(b.param(2)) })
	if u, _ := b.draw("lognormal_field", b.circle(2*math.Pi, 16), b.circle(2*math.Pi, 16), power, b.Number(1)); !math.IsNaN(b.eval(u)[0]) {
		t.Error("a strong field with a sharp cut-off gave a number")
	}
}
