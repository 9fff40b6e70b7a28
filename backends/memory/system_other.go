//go:build !linux

package memory

// Limit returns the bytes that the process may use. It is a fixed bound on systems other than Linux.
func Limit() float64 { return 32 << 30 }
