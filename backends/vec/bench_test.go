package vec

import (
	"fmt"
	"testing"
)

// perItem benchmarks a call that handles some items, and reports the time of each.
func perItem(b *testing.B, name string, items int, call func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			call()
		}
		b.ReportMetric(float64(b.Elapsed())/float64(b.N)/float64(items), "ns/item")
	})
}

// fractions returns values spread over (0, 1).
func fractions(n int) []float64 {
	s := Make(n)
	for i := range s {
		s[i] = float64(Mix(uint64(i+1))>>11) * 0x1p-53
	}
	return s
}

func BenchmarkPointwise(b *testing.B) {
	x, dst := Operand{fractions(1024), 0, 1}, Make(1024)
	for _, n := range []int{1, 3, 16, 1024} {
		perItem(b, fmt.Sprint("Add/", n), n, func() { Binary(Add, dst, x, x, 1, n) })
		perItem(b, fmt.Sprint("MulAdd/", n), n, func() { MulAdd(dst, x, x, x, 1, n) })
	}
	for _, cols := range []int{3, 8, 32} {
		perItem(b, fmt.Sprint("Mul/32x", cols), 32*cols, func() { Binary(Mul, dst, x, Operand{x.Data, 1, 0}, 32, cols) })
	}
}

func BenchmarkUnary(b *testing.B) {
	x, dst := fractions(1024), Make(1024)
	for op := Exp; op <= NormalQuantile; op++ {
		for _, n := range []int{1, 16, 1024} {
			perItem(b, fmt.Sprint(unaryNames[op], "/", n), n, func() { Unary(op, dst[:n], x) })
		}
	}
}

func BenchmarkNormals(b *testing.B) {
	dst := Make(100 * 32)
	for _, shape := range [][2]int{{100, 8}, {100, 32}, {2, 32}} {
		perItem(b, fmt.Sprint(shape), shape[0]*shape[1], func() { Normals(dst, 1, 0, shape[0], shape[1]) })
	}
}

// An item is one multiply-add.
func BenchmarkProducts(b *testing.B) {
	x, y, dst := fractions(1<<20), fractions(1<<20), Make(1<<20)
	for _, s := range [][3]int{{1, 8, 100}, {1, 64, 100}, {4, 16, 100}, {6, 32, 100}, {6, 6, 32}, {100, 1, 100}, {100, 32, 100}, {512, 512, 512}} {
		m, n, k := s[0], s[1], s[2]
		perItem(b, fmt.Sprint("Gemm", s), m*n*k, func() { Gemm(dst, n, Operand{x, k, 1}, y, n, m, n, k) })
		perItem(b, fmt.Sprint("Dots", s), m*n*k, func() { Dots(dst, n, x, k, y, k, m, n, k) })
	}
}

func BenchmarkColumns(b *testing.B) {
	const rows = 64
	x, dst := fractions(rows*32), Make(rows*32)
	start, target, source := []int32{0}, []int32{}, []int32{}
	for r := range int32(rows) {
		target, source, start = append(target, r), append(source, r, r/2, r/4), append(start, 3*r+3)
	}
	sparse := NewSparse(target, start, source, x[:3*rows])
	for _, cols := range []int{1, 8, 32} {
		dense := Operand{x, cols, 1}
		perItem(b, fmt.Sprint("SumProducts/", cols), rows*cols, func() { SumProducts(dst, dense, dense, rows, cols) })
		perItem(b, fmt.Sprint("Scan/", cols), rows*cols, func() { Scan(dst, x, dense, rows, cols, false) })
		perItem(b, fmt.Sprint("Sparse/", cols), rows*cols, func() { sparse.Apply(dst, x, cols) })
	}
}

// An item is one instruction.
func BenchmarkTape(b *testing.B) {
	var tape Tape
	for i := range 20 {
		tape.Binary(Mul, 4+i, 0, i%4)
		tape.Binary(Sub, 24+i, 4+i, 1)
		tape.MulAdd(4+i, 24+i, 2, 3)
	}
	for _, lanes := range []int{8, 16, 32, 64} {
		regs := fractions(44 * lanes)
		perItem(b, fmt.Sprint(lanes), 60, func() { tape.Run(regs, lanes) })
	}
}
