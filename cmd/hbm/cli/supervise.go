package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/hbm-lang/hbm/backends/memory"
)

// grace is how long an interrupted command may take to stop by itself.
const grace = time.Second

// supervise runs a command, and abandons it if it outgrows the memory, or is interrupted in a step that
// cannot stop. The process must end when it returns.
func supervise(ctx context.Context, command func() error) error {
	done := make(chan error, 2)
	go func() { done <- command() }()
	go func() {
		if err := memory.Watch(ctx); err != nil {
			done <- fmt.Errorf("%w; use fewer points, observed values, units or threads", err)
			return
		}
		time.Sleep(grace)
		done <- ctx.Err()
	}()
	return <-done
}
