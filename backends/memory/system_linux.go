package memory

import (
	"fmt"
	"math"
	"os"
	"path"
	"strings"
	"sync"

	"golang.org/x/sys/unix"
)

// arenaSlack is the address space that the heap may lose to its growing in aligned steps of 64 MB.
const arenaSlack = 96 << 20

// Limit returns the bytes that the process may use: the least of what the machine, its control group and
// its limit on address space allow.
func Limit() float64 { return min(resident(), addressable()) }

// resident is the machine's memory, or the lowest limit of the control groups that hold the process.
var resident = sync.OnceValue(func() float64 {
	limit := math.Inf(1)
	if info := new(unix.Sysinfo_t); unix.Sysinfo(info) == nil {
		limit = float64(info.Totalram) * float64(info.Unit)
	}
	groups, _ := os.ReadFile("/proc/self/cgroup")
	_, group, _ := strings.Cut(string(groups), "0::")
	for group = path.Clean("/" + strings.TrimSpace(group)); ; group = path.Dir(group) {
		if limit = min(limit, numberIn(path.Join("/sys/fs/cgroup", group, "memory.max"))); group == "/" {
			return limit
		}
	}
})

// addressable is what "ulimit -v" leaves for the heap, after the runtime's own reservations.
func addressable() float64 {
	var space unix.Rlimit
	if unix.Getrlimit(unix.RLIMIT_AS, &space) != nil || space.Cur == unix.RLIM_INFINITY {
		return math.Inf(1)
	}
	mapped := numberIn("/proc/self/statm") * float64(os.Getpagesize())
	if math.IsInf(mapped, 1) {
		return float64(space.Cur)
	}
	return max(float64(space.Cur)-mapped+metric("/memory/classes/total:bytes")-arenaSlack, arenaSlack/2)
}

// numberIn returns the number that a file starts with, or +∞ if there is none.
func numberIn(file string) (number float64) {
	text, _ := os.ReadFile(file)
	if _, err := fmt.Sscan(string(text), &number); err != nil {
		return math.Inf(1)
	}
	return number
}
