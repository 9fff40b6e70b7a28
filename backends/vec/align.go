package vec

import "unsafe"

// lineValues is the number of values in a cache line, and in the widest vector.
const lineValues = 8

// Make returns n zeros that start on a cache line. The kernels take any slice,
// but a vector that straddles two lines costs two loads or stores.
func Make(n int) []float64 { return aligned(make([]float64, n+lineValues))[:n:n] }

// aligned drops the values before the first cache line that starts in s.
func aligned(s []float64) []float64 {
	return s[-(uintptr(unsafe.Pointer(&s[0]))/8)%lineValues:]
}
