package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

var unaryNames = [...]string{
	"Neg", "Abs", "Sqrt", "Floor", "Exp", "Expm1", "Log", "Log1p", "Sin", "Cos", "Tanh", "Erfc", "NormalQuantile",
}

// ulps returns the distance in units of the last place. Zeros, infinities and
// NaN must match exactly, but for underflow.
func ulps(got, want float64) float64 {
	if identical(got, want) {
		return 0
	}
	size := math.Abs(want)
	d := math.Abs(got-want) / (size - math.Nextafter(size, -1))
	if math.IsNaN(d) || d == 0 {
		return math.Inf(1)
	}
	return d
}

// arguments covers every binade, and the ranges where the functions vary.
func arguments(r *rand.Rand, n int) []float64 {
	x := slices.Concat(specials, []float64{709.78, 709.79, -745.13, -745.14, 27.2, 0x1p28, 1 - 0x1p-53, 0x1p-53 - 1})
	for range n {
		u := 2*r.Float64() - 1
		x = append(x, u, 6*u, 40*u, 760*u, 1+u/1024, math.Ldexp(u, r.IntN(100)-60), math.Float64frombits(r.Uint64()))
	}
	return x
}

// The bounds add the error of package math to that of the kernels.
func TestUnaryMatchesMath(t *testing.T) {
	bounds := [...]float64{Exp: 3, Expm1: 2, Log: 2, Log1p: 2, Sin: 2, Cos: 2, Tanh: 4, Erfc: 6, NormalQuantile: 6}
	x := arguments(rand.New(rand.NewPCG(7, 7)), 10000)
	onEachPath(t, func(t *testing.T) {
		got := make([]float64, len(x))
		for op, f := range unaryFuncs {
			Unary(UnaryOp(op), got, x)
			worst, at := 0.0, 0
			for i := range x {
				// Near their zeros, math.Sin and math.Cos have only absolute accuracy.
				if (UnaryOp(op) == Sin || UnaryOp(op) == Cos) && math.Abs(got[i]-f(x[i])) < 1e-29*math.Abs(x[i]) {
					continue
				}
				if d := ulps(got[i], f(x[i])); d > worst {
					worst, at = d, i
				}
			}
			if worst > bounds[op] {
				t.Errorf("%s(%v) = %v is %v ulp from %v", unaryNames[op], x[at], got[at], worst, f(x[at]))
			}
		}
	})
}

// The wanted values were worked out to 60 digits with mpmath.
func TestUnaryInTheTails(t *testing.T) {
	cases := []struct {
		op      UnaryOp
		x, want float64
	}{
		{Exp, 709.7, 1.6549840276802644e+308},
		{Exp, -740, 4.2e-322},
		{Expm1, 709.7, 1.6549840276802644e+308},
		{Expm1, 1e-10, 1.00000000005e-10},
		{Log, 5e-324, -744.4400719213812},
		{Log, 1e-310, -713.8013788281542},
		{Log1p, -1e-17, -1e-17},
		{Sin, 1e+22, -0.8522008497671888},
		{Cos, 1e+22, 0.523214785395139},
		{Erfc, -1.5, 1.9661051464753108},
		{Erfc, 5, 1.537459794428035e-12},
		{Erfc, 26.5, 2.2109076642637343e-307},
		{NormalQuantile, 5e-324, -38.467405617144344},
		{NormalQuantile, 1e-300, -37.0470962993612},
		{NormalQuantile, 1e-20, -9.262340089798407},
		{NormalQuantile, 1e-08, -5.612001244174789},
		{NormalQuantile, 0.0001, -3.7190164854556804},
		{NormalQuantile, 0.025, -1.9599639845400543},
		{NormalQuantile, 0.5000001, 2.506628273311648e-07},
		{NormalQuantile, 0.9999999999999999, 8.209536151601387},
	}
	onEachPath(t, func(t *testing.T) {
		for _, c := range cases {
			got := []float64{c.x}
			if Unary(c.op, got, got); ulps(got[0], c.want) > 3 {
				t.Errorf("%s(%v) = %v, want %v", unaryNames[c.op], c.x, got[0], c.want)
			}
		}
	})
}

func TestUnaryIsExactAtTheOrigin(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		for op, c := range map[UnaryOp][2]float64{Exp: {0, 1}, Log: {1, 0}, Cos: {0, 1}, Erfc: {0, 1}, NormalQuantile: {0.5, 0}} {
			Unary(op, c[:1], c[:1])
			wantSame(t, c[:1], c[1:], unaryNames[op])
		}
	})
}

func TestUnaryDoesNotDependOnTheSplit(t *testing.T) {
	r := rand.New(rand.NewPCG(8, 8))
	x := arguments(r, 600)
	onEachPath(t, func(t *testing.T) {
		for op, name := range unaryNames {
			whole, pieces := sentinels(len(x)+9), append(slices.Clone(x), sentinels(9)...)
			Unary(UnaryOp(op), whole[:len(x)], x)
			for rest := pieces[:len(x)]; len(rest) > 0; {
				n := min(anySize(r), len(rest))
				Unary(UnaryOp(op), rest[:n], rest)
				rest = rest[n:]
			}
			wantSame(t, pieces, whole, name)
		}
	})
}
