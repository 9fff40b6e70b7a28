package vec

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func sumOver(n int, term func(p int) float64) (sum float64) {
	for p := range n {
		sum += term(p)
	}
	return sum
}

func TestGemmAndDots(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(3, 3))
		shapes := [][3]int{{31, 75, 300}, {400, 129, 130}}
		for range 600 {
			shapes = append(shapes, [3]int{r.IntN(15), anySize(r), r.IntN(40)})
		}
		for _, shape := range shapes {
			m, n, k := shape[0], shape[1], shape[2]
			ldd, ldb, ldk := n+r.IntN(2), n+r.IntN(2), k+r.IntN(2)
			a := []Operand{{nil, ldk, 1}, {nil, 1, m}, {nil, 0, 2}}[r.IntN(3)]
			a.Data = integers(r, extent(a.Row, a.Col, m, k))
			b, dst := integers(r, extent(ldb, 1, k, n)), sentinels(m*ldd+9)
			Gemm(dst, ldd, a, b, ldb, m, n, k)
			wantSame(t, dst, table(m, n, ldd, func(i, j int) float64 {
				return sumOver(k, func(p int) float64 { return a.at(i, p) * b[p*ldb+j] })
			}), "Gemm", shape)

			x, y := integers(r, extent(ldk, 1, m, k)), integers(r, extent(ldk, 1, n, k))
			Dots(dst, ldd, x, ldk, y, ldk, m, n, k)
			wantSame(t, dst, table(m, n, ldd, func(i, j int) float64 {
				return sumOver(k, func(p int) float64 { return x[i*ldk+p] * y[j*ldk+p] })
			}), "Dots", shape)
		}
	})
}

func TestSumProductsAndScan(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(4, 4))
		for range 1000 {
			rows, cols := r.IntN(14), anySize(r)
			a, b := anyView(r, integers, rows, cols), anyView(r, integers, rows, cols)
			dst := sentinels(cols + 9)
			SumProducts(dst, a, b, rows, cols)
			wantSame(t, dst, table(1, cols, cols, func(_, c int) float64 {
				return sumOver(rows, func(p int) float64 { return a.at(p, c) * b.at(p, c) })
			}), "SumProducts", rows, cols)

			src, reverse := integers(r, rows*cols), r.IntN(2) == 0
			var want func(i, c int) float64
			want = func(i, c int) float64 {
				switch {
				case reverse && i < rows-1:
					return src[i*cols+c] + a.at(i+1, c)*want(i+1, c)
				case !reverse && i > 0:
					return src[i*cols+c] + a.at(i, c)*want(i-1, c)
				}
				return src[i*cols+c]
			}
			dst = sentinels(rows*cols + 9)
			from := src
			if r.IntN(2) == 0 {
				from = dst[:copy(dst, src)]
			}
			Scan(dst, from, a, rows, cols, reverse)
			wantSame(t, dst, table(rows, cols, cols, want), "Scan", rows, cols, reverse)
		}
	})
}

func TestSparse(t *testing.T) {
	const rows = 6
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(5, 5))
		for range 500 {
			cols := anySize(r)
			src, dst := integers(r, rows*cols), sentinels(rows*cols+9)
			want, wantSrc := slices.Clone(dst), src
			if r.IntN(2) == 0 {
				src, wantSrc = dst[:copy(dst, src)], want[:copy(want, src)]
			}
			var target, source []int32
			var weight []float64
			start := []int32{0}
			for range r.IntN(9) {
				sum := make([]float64, cols)
				for _, w := range integers(r, r.IntN(4)) {
					from := r.IntN(rows)
					source, weight = append(source, int32(from)), append(weight, w)
					for c := range sum {
						sum[c] += w * wantSrc[from*cols+c]
					}
				}
				to := r.IntN(rows)
				target, start = append(target, int32(to)), append(start, int32(len(source)))
				copy(want[to*cols:], sum)
			}
			NewSparse(target, start, source, weight).Apply(dst, src, cols)
			wantSame(t, dst, want, cols)
		}
	})
}

// Each element must round the same way alone as in a large call.
func TestSumsDoNotDependOnTheSplit(t *testing.T) {
	const m, n, k = 29, 125, 141
	r := rand.New(rand.NewPCG(6, 6))
	a, b := reals(r, k*n), reals(r, k*n)
	column := func(data []float64, j, rows int) []float64 {
		c := make([]float64, rows)
		gather(c, data[j:], n)
		return c
	}
	onEachPath(t, func(t *testing.T) {
		whole, part := make([]float64, k*n), make([]float64, k)
		Gemm(whole, n, Operand{a, 1, m}, b, n, m, n, k)
		for j := range n {
			Gemm(part, 1, Operand{a, 1, m}, b[j:], n, m, 1, k)
			Gemm(part[m:], 2, Operand{a[j%m:], 0, m}, b[j:], n, 1, 1, k)
			wantSame(t, part, column(whole, j, m), "Gemm")
			wantSame(t, part[m:], whole[j%m*n+j:][:1], "Gemm of one element")
		}
		Dots(whole, n, a, k, b, k, m, n, k)
		for j := range n {
			Dots(part, 1, a, k, b[j*k:], k, m, 1, k)
			wantSame(t, part, column(whole, j, m), "Dots")
		}
		SumProducts(whole, Operand{a, n, 1}, Operand{b, n, 1}, k, n)
		for j := range n {
			SumProducts(part, Operand{a[j:], n, 0}, Operand{b[j:], n, 1}, k, 1)
			wantSame(t, part, whole[j:j+1], "SumProducts")
		}
		Scan(whole, a, Operand{b, n, 1}, k, n, false)
		for j := range n {
			Scan(part, column(a, j, k), Operand{b[j:], n, 1}, k, 1, false)
			wantSame(t, part, column(whole, j, k), "Scan")
		}
	})
}
