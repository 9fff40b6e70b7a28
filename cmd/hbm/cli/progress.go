package cli

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"
	"golang.org/x/term"
)

// patience is how long a run goes on before it shows a bar.
const patience = 500 * time.Millisecond

// progress is one bar on standard error, which follows the set of jobs at hand.
type progress struct {
	enabled bool
	start   time.Time
	label   atomic.Pointer[string]

	mu        sync.Mutex
	container *mpb.Progress
	bar       *mpb.Bar
}

// newProgress shows nothing unless standard error is a terminal.
func newProgress(wanted bool) *progress {
	return &progress{enabled: wanted && term.IsTerminal(int(os.Stderr.Fd())), start: time.Now()}
}

func (p *progress) report(label string, done, total int) {
	if !p.enabled || time.Since(p.start) < patience {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.label.Store(&label)
	if p.bar == nil {
		p.container = mpb.New(mpb.WithOutput(os.Stderr), mpb.WithWidth(40))
		p.bar = p.container.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return *p.label.Load() })))
	}
	p.bar.SetTotal(int64(total), false)
	p.bar.SetCurrent(int64(done))
}

// close takes the bar off the screen.
func (p *progress) close() {
	if p.bar != nil {
		p.bar.Abort(true)
		p.container.Wait()
	}
}
