package report_test

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
)

// browser returns a tab of a headless Chromium that keeps off the network.
func browser(t *testing.T) context.Context {
	program, err := exec.LookPath("chromium")
	if err != nil && os.Getenv("HBM_REQUIRE_TOOLS") != "" {
		t.Fatal(err)
	} else if err != nil {
		t.Skip("chromium is not installed")
	}
	options := []chromedp.ExecAllocatorOption{chromedp.ExecPath(program), chromedp.WSURLReadTimeout(time.Minute)}
	for _, flag := range []string{
		"headless", "disable-gpu", "disable-quic", "no-first-run", "disable-background-networking", "disable-component-update", "disable-sync",
	} {
		options = append(options, chromedp.Flag(flag, true))
	}
	if os.Geteuid() == 0 {
		options = append(options, chromedp.NoSandbox)
	}
	ctx, stopWaiting := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() { closeTab(); quit(); stopWaiting() })
	return ctx
}

// faults lists what is wrong with the page as it is laid out.
const faults = `(() => {
	const all = selector => [...document.querySelectorAll(selector)], found = [];
	if (all('h2').slice(0, 2).map(h => h.textContent).join() != 'Verdict,Model') found.push('the verdict and the model are not first');
	if (all('#broken, script').length) found.push('text became markup');
	if (performance.getEntriesByType('resource').length) found.push('the page loads something');
	if (document.documentElement.scrollWidth > innerWidth) found.push('the page scrolls sideways');
	if (!all('figure svg text').length) found.push('there are no figures');
	for (const text of all('figure svg text')) {
		const svg = text.ownerSVGElement, box = text.getBoundingClientRect(), frame = svg.getBoundingClientRect();
		const size = parseFloat(text.style.fontSize) * frame.width / svg.viewBox.baseVal.width;
		if (size < 8) found.push(text.textContent + ' is too small to read');
		if (box.left < frame.left - 1 || box.right > frame.right + 1 || box.top < frame.top - 1 || box.bottom > frame.bottom + 1) {
			found.push(text.textContent + ' is cut off');
		}
	}
	return found;
})()`

func TestPageInABrowser(t *testing.T) {
	ctx := browser(t)
	for name, files := range map[string]map[string][]byte{
		"grouped": filesOf(t, groupedRun(t), groupedModel),
		"tasks":   filesOf(t, everyTask(t), plainModel),
	} {
		path := filepath.Join(t.TempDir(), "report.html")
		if err := os.WriteFile(path, files["report.html"], 0o600); err != nil {
			t.Fatal(err)
		}
		for _, width := range []int64{360, 1280} {
			if err := chromedp.Do(ctx, chromedp.EmulateViewport(width, 800), chromedp.Navigate("file://"+path)); err != nil {
				t.Fatal(err)
			}
			if found, err := chromedp.Run(ctx, chromedp.Evaluate[[]string](faults)); err != nil || len(found) > 0 {
				t.Errorf("%s at %d pixels: %q, %v", name, width, found, err)
			}
		}
		if printed, err := chromedp.Run(ctx, chromedp.PrintToPDF()); err != nil || !bytes.HasPrefix(printed, []byte("%PDF")) {
			t.Errorf("%s does not print: %v", name, err)
		}
	}
}
