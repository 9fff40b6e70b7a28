package fisher

import (
	"sync"

	"github.com/hbm-lang/hbm/backends/vec"
)

// arena hands out a job's arrays from memory that later jobs use again.
type arena struct {
	memory []float64
	used   int
}

var arenas = sync.Pool{New: func() any { return &arena{} }}

func borrowArena() *arena { return arenas.Get().(*arena) }

// take returns n values, which may hold anything.
func (a *arena) take(n int) []float64 {
	const cacheLine = 8
	if a.used+n > len(a.memory) {
		a.memory = vec.Make(2 * (a.used + n))
	}
	array := a.memory[a.used:][:n:n]
	a.used += (n + cacheLine - 1) / cacheLine * cacheLine
	return array
}

func (a *arena) release() {
	a.used = 0
	arenas.Put(a)
}
