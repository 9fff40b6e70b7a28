// Package vec holds the vector kernels that all numerical work runs on:
// pointwise arithmetic, elementary functions, matrix products, scans, sparse
// row combinations, straight-line programs and normal draws.
//
// Each kernel has a portable version in Go, which defines it, and AVX-512 and
// AVX2 versions that the program in the gen folder writes. On one path an
// element's result does not depend on its position or on the length of the
// call, so work may be split into blocks freely. The paths agree to rounding.
//
// A call whose slices are too short for its shape panics.
package vec

// path is an instruction set that the kernels can run on.
type path uint8

const (
	portable path = iota
	avx2
	avx512
)

var pathNames = [...]string{portable: "portable", avx2: "avx2", avx512: "avx512"}

var active = portable

// Path names the instruction set in use: "avx512", "avx2" or "portable".
// The environment variable HBM_VECTOR may lower it.
func Path() string { return pathNames[active] }

// Operand is a rows×cols view: element (r, c) is Data[r*Row+c*Col].
// Col is 0 (one value for the row) or 1, except where stated.
type Operand struct {
	Data     []float64
	Row, Col int
}

func (a Operand) at(r, c int) float64 { return a.Data[r*a.Row+c*a.Col] }
