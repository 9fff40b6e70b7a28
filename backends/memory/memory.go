// Package memory turns a lack of memory into an error. The Go runtime cannot recover from a failed
// allocation, so large ones ask first. The answer never changes a result; it only ends a run.
package memory

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// ErrExhausted is wrapped by the error of a computation that needs more memory than it may have.
var ErrExhausted = errors.New("not enough memory")

// small is the most bytes that are granted without a look at the heap.
const small = 1 << 20

// Reserve returns an error unless that many more bytes fit beside what is in use.
func Reserve(bytes float64) error {
	if bytes <= small {
		return nil
	}
	return require(bytes)
}

func require(bytes float64) error {
	limit := Limit()
	if inUse()+bytes <= limit {
		return nil
	}
	runtime.GC()
	if needed := inUse() + bytes; needed > limit {
		return fmt.Errorf("%w: at least %.0f MB are needed, and this process may use %.0f MB", ErrExhausted, needed/(1<<20), limit/(1<<20))
	}
	return nil
}

func inUse() float64 { return metric("/memory/classes/heap/objects:bytes") }

func metric(name string) float64 {
	sample := []metrics.Sample{{Name: name}}
	metrics.Read(sample)
	return float64(sample[0].Value.Uint64())
}

// Watch covers the many small allocations that do not ask first. It keeps the garbage collector below
// the limit, and returns when the heap has outgrown it or the context ends.
func Watch(ctx context.Context) error {
	const collectAt, bytesPerSecond = 0.8, 8 << 30
	debug.SetMemoryLimit(int64(min(collectAt*Limit(), float64(debug.SetMemoryLimit(-1)), 1<<60)))
	for {
		// The heap cannot reach the limit in less than this.
		seconds := min(max((Limit()-inUse())/bytesPerSecond, 0.005), 1)
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(time.Duration(seconds * float64(time.Second))):
			if err := require(0); err != nil {
				return err
			}
		}
	}
}
