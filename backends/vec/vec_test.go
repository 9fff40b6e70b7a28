package vec

import (
	"math"
	"math/rand/v2"
	"testing"
)

// onEachPath runs a test on every path that this machine has.
func onEachPath(t *testing.T, test func(t *testing.T)) {
	defer func(was path) { active = was }(active)
	for active = portable; active <= bestPath(); active++ {
		t.Run(Path(), test)
	}
}

var specials = []float64{
	0, math.Copysign(0, -1), 1, -1, 0.5, 2, -2, math.NaN(), math.Inf(1), math.Inf(-1),
	5e-324, -5e-324, 1.5e-323, 1e-310, 0x1p-1022, math.MaxFloat64, -math.MaxFloat64,
}

// sentinel fills the memory that a kernel must leave alone.
const sentinel = -777.25

func sentinels(n int) []float64 {
	s := make([]float64, n)
	for i := range s {
		s[i] = sentinel
	}
	return s
}

// integers returns small whole numbers, on which sums and products are exact.
func integers(r *rand.Rand, n int) []float64 {
	s := fenced(n)
	for i := range s {
		s[i] = float64(r.IntN(7) - 3)
	}
	return s
}

func reals(r *rand.Rand, n int) []float64 {
	s := fenced(n)
	for i := range s {
		s[i] = r.NormFloat64()
	}
	return s
}

// fenced returns n values between NaNs, which spoil a sum that strays.
func fenced(n int) []float64 {
	s := make([]float64, n+16)
	for i := range s {
		s[i] = math.NaN()
	}
	return s[8 : 8+n]
}

// extent is the least length that holds a strided array.
func extent(row, col, rows, cols int) int {
	if rows == 0 || cols == 0 {
		return 0
	}
	return (rows-1)*row + (cols-1)*col + 1
}

// anyView returns a constant, a column, a row, or a dense or padded array.
func anyView(r *rand.Rand, values func(*rand.Rand, int) []float64, rows, cols int) Operand {
	s := [][2]int{{0, 0}, {1, 0}, {3, 0}, {0, 1}, {cols, 1}, {cols, 1}, {cols + 2, 1}}[r.IntN(7)]
	return Operand{values(r, extent(s[0], s[1], rows, cols)), s[0], s[1]}
}

// anySize favours the sizes round the vector widths.
func anySize(r *rand.Rand) int { return r.IntN([]int{3, 10, 40, 150}[r.IntN(4)]) }

func identical(a, b float64) bool {
	return math.Float64bits(a) == math.Float64bits(b) || math.IsNaN(a) && math.IsNaN(b)
}

func wantSame(t *testing.T, got, want []float64, context ...any) {
	t.Helper()
	for i := range want {
		if !identical(got[i], want[i]) {
			t.Fatalf("%v: element %d is %v, want %v", context, i, got[i], want[i])
		}
	}
}

// table returns f as an array with the given row stride, amid sentinels.
func table(rows, cols, stride int, f func(r, c int) float64) []float64 {
	s := sentinels(rows*stride + 9)
	for r := range rows {
		for c := range cols {
			s[r*stride+c] = f(r, c)
		}
	}
	return s
}

func TestEnvironmentOnlyLowersThePath(t *testing.T) {
	best := bestPath()
	for limit, want := range map[string]path{"": best, "avx512": best, "avx2": min(avx2, best), "portable": portable} {
		if got := choosePath(limit); got != want {
			t.Errorf("HBM_VECTOR=%s gives %s", limit, pathNames[got])
		}
	}
}

func TestMakeAligns(t *testing.T) {
	for n := 1; n < 40; n++ {
		if s := Make(n); len(s) != n || len(aligned(s)) != n {
			t.Errorf("Make(%d) has length %d and is not on a cache line", n, len(s))
		}
	}
}

func TestUnsoundCallsPanic(t *testing.T) {
	full, short := make([]float64, 24), make([]float64, 24)[:23]
	good, bad := Operand{full, 8, 1}, Operand{short, 8, 1}
	sparse := NewSparse([]int32{2}, []int32{0, 1}, []int32{2}, []float64{1})
	var tape Tape
	tape.Copy(0, 2)
	calls := []func(){
		func() { Binary(Add, short, good, good, 3, 8) },
		func() { Binary(Add, full, good, bad, 3, 8) },
		func() { Binary(Add, full, good, good, -3, -8) },
		func() { Binary(Add, full, Operand{full, -8, 1}, good, 3, 8) },
		func() { Binary(Add, full, Operand{full, 0, 2}, good, 3, 8) },
		func() { Binary(Add, full, Operand{full, math.MaxInt, 1}, good, 3, 8) },
		func() { Binary(Scale+1, full, good, good, 3, 8) },
		func() { MulAdd(full, good, good, bad, 3, 8) },
		func() { Select(full, bad, good, good, 3, 8) },
		func() { Copy(full, Operand{short, 1, 3}, 3, 8) },
		func() { Unary(Exp, full, short) },
		func() { Gemm(short, 8, good, full, 8, 3, 8, 3) },
		func() { Gemm(full, 8, good, short, 8, 3, 8, 3) },
		func() { Gemm(full, 8, good, full, 8, 3, 8, -1) },
		func() { Dots(full, 3, full, 8, short, 8, 3, 3, 8) },
		func() { SumProducts(full, good, bad, 3, 8) },
		func() { Scan(full, short, good, 3, 8, false) },
		func() { Scan(full, full, bad, 3, 8, true) },
		func() { sparse.Apply(short, full, 8) },
		func() { sparse.Apply(full, short, 8) },
		func() { NewSparse([]int32{0}, []int32{0, 2}, []int32{0}, []float64{1}) },
		func() { NewSparse([]int32{0}, []int32{0, 1}, []int32{-1}, []float64{1}) },
		func() { tape.Run(short, 8) },
		func() { tape.Run(full, 4) },
		func() { tape.Copy(-1, 0) },
		func() { Normals(short, 0, 0, 3, 8) },
	}
	onEachPath(t, func(t *testing.T) {
		for i, call := range calls {
			func() {
				defer func() {
					if recover() == nil {
						t.Errorf("call %d did not panic", i)
					}
				}()
				call()
			}()
		}
	})
}
