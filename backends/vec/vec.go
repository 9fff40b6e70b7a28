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

//go:generate go run -C gen .

import (
	"math"
	"os"
	"slices"
)

// path is an instruction set that the kernels can run on.
type path uint8

const (
	portable path = iota
	avx2
	avx512
)

var pathNames = []string{portable: "portable", avx2: "avx2", avx512: "avx512"}

// active is the path in use. The assembly reads it too.
var active = choosePath(os.Getenv("HBM_VECTOR"))

func choosePath(limit string) path {
	if i := slices.Index(pathNames, limit); i >= 0 {
		return min(path(i), bestPath())
	}
	return bestPath()
}

// Path names the instruction set in use: "avx512", "avx2" or "portable".
// Setting the environment variable HBM_VECTOR to one of these may lower it.
func Path() string { return pathNames[active] }

// Lanes returns how many values fill a vector. The portable path counts as the widest.
func Lanes() int {
	if active == avx2 {
		return 4
	}
	return 8
}

// Operand is a rows×cols view: element (r, c) is Data[r*Row+c*Col].
// Col is 0 (one value for the row) or 1, except where stated.
// Sizes and strides lie in [0, 2³¹).
type Operand struct {
	Data     []float64
	Row, Col int
}

// Dense views data as rows of cols entries, end to end.
func Dense(data []float64, cols int) Operand { return Operand{Data: data, Row: cols, Col: 1} }

func (a *Operand) at(r, c int) float64 { return a.Data[r*a.Row+c*a.Col] }

// covers reports whether the view is sound for a shape that is not empty.
func (a *Operand) covers(rows, cols int) bool {
	return uint(a.Col) <= 1 && within(a.Data, a.Row, a.Col, rows, cols)
}

// within reports whether data holds a strided array that is not empty.
// The limit on the sizes rules out overflow.
func within(data []float64, row, col, rows, cols int) bool {
	return uint(row|col|rows|cols) <= math.MaxInt32 && (rows-1)*row+(cols-1)*col < len(data)
}

// require stops a call that would reach outside its slices.
func require(sound bool) {
	if !sound {
		panic("vec: the operation, shape or strides do not fit the slices")
	}
}
