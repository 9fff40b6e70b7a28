package bench

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"runtime/metrics"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/hbm-lang/hbm"
)

// workload is one run. An empty Do keeps the model's own run statements.
type workload struct {
	Name, Model, Do, Data string
	Set                   map[string]string
	mayBeRefused          bool
}

// timeLimit ends a run, which is then skipped.
const timeLimit = time.Minute

func (w workload) load(b *testing.B) *hbm.Model {
	b.Helper()
	config := hbm.Config{Set: w.Set}
	if w.Do != "" {
		config.Do = []string{w.Do}
	}
	model, err := hbm.Load(w.Model, config)
	if err != nil {
		b.Fatal(err)
	}
	return model
}

// measure times loading and running, and reports the most memory that the process held meanwhile.
func (w workload) measure(b *testing.B) {
	b.Run(w.Name, func(b *testing.B) {
		peak := watchMemory()
		for b.Loop() {
			ctx, cancel := context.WithTimeout(b.Context(), timeLimit)
			_, err := w.load(b).Run(ctx, hbm.Options{Data: w.Data})
			late := ctx.Err() != nil
			cancel()
			if err != nil && (late || w.mayBeRefused) {
				peak()
				b.Skip(err)
			} else if err != nil {
				b.Fatal(err)
			}
		}
		b.ReportMetric(peak(), "peak-MB")
	})
}

func watchMemory() (peak func() float64) {
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"}}
	most, stop := uint64(0), make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for tick := time.Tick(5 * time.Millisecond); ; {
			metrics.Read(samples)
			most = max(most, samples[0].Value.Uint64()-samples[1].Value.Uint64())
			select {
			case <-stop:
				return
			case <-tick:
			}
		}
	})
	return func() float64 {
		close(stop)
		watcher.Wait()
		return float64(most) / 1e6
	}
}

func BenchmarkCompared(b *testing.B) {
	text, err := os.ReadFile("workloads.json")
	if err != nil {
		b.Fatal(err)
	}
	var workloads []workload
	if err := json.Unmarshal(text, &workloads); err != nil {
		b.Fatal(err)
	}
	for _, w := range workloads {
		w.measure(b)
	}
}

// modelsIn returns a workload for each model in a folder, as it is written.
func modelsIn(b *testing.B, folder string) (workloads []workload) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.hbm"))
	if err != nil {
		b.Fatal(err)
	}
	for _, path := range paths {
		workloads = append(workloads, workload{Name: strings.TrimSuffix(filepath.Base(path), ".hbm"), Model: path})
	}
	return workloads
}

func BenchmarkExamples(b *testing.B) {
	for _, w := range modelsIn(b, "../examples") {
		w.measure(b)
	}
}

// BenchmarkWide runs models of many kinds. Their const size multiplies the data.
func BenchmarkWide(b *testing.B) {
	for _, size := range []string{"1", "10"} {
		for _, do := range []string{"moments", "fisher", "posterior", "coverage(replicates = 100)"} {
			task, _, _ := strings.Cut(do, "(")
			for _, w := range modelsIn(b, "wide") {
				w.Name, w.Do, w.Set = fmt.Sprintf("size=%s/%s/%s", size, task, w.Name), do, map[string]string{"size": size}
				w.mayBeRefused = size != "1" && (task == "moments" || task == "fisher") // the covariance of a long series outgrows the memory
				w.measure(b)
			}
		}
	}
}

const square = "models/square_integral.hbm"

func BenchmarkDraws(b *testing.B) {
	for _, draws := range []string{"1e5", "1e6", "1e7"} {
		workload{Name: draws, Model: square, Do: fmt.Sprintf(`moments(method = "mc", draws = %s)`, draws)}.measure(b)
	}
}

func BenchmarkCoverage(b *testing.B) {
	workload{Name: "square", Model: square, Do: "coverage"}.measure(b)
	workload{Name: "schrodinger", Model: "models/schrodinger.hbm", Do: "coverage"}.measure(b)
}

func BenchmarkMillionUnits(b *testing.B) {
	source, err := os.ReadFile(square)
	if err != nil {
		b.Fatal(err)
	}
	model, err := hbm.Parse(square, []byte(strings.Replace(string(source), "units = 250", "units = 1e6", 1)), hbm.Config{})
	if err != nil {
		b.Fatal(err)
	}
	file, err := os.Create(filepath.Join(b.TempDir(), "million.csv"))
	if err != nil {
		b.Fatal(err)
	}
	defer file.Close()
	if err := model.Simulate(b.Context(), file, hbm.Options{}); err != nil {
		b.Fatal(err)
	}
	w := workload{Name: "fit", Model: square, Data: file.Name()}
	w.measure(b)
	b.Run("read", func(b *testing.B) {
		for b.Loop() {
			if _, err := w.load(b).Plan(hbm.Options{Data: w.Data}); err != nil {
				b.Fatal(err)
			}
		}
	})
}
