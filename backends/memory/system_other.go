//go:build !linux

package memory

// systemLimit is a fixed bound, on systems that page to disk where Linux would end the process.
func systemLimit() float64 { return 32 << 30 }
