package exact_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
)

func benchmarkRun(b *testing.B, source, data, do string) {
	b.Helper()
	b.ReportAllocs()
	for b.Loop() {
		if _, err := run(b.Context(), source, data, hbm.Options{}, do); err != nil {
			b.Fatal(err)
		}
	}
}

// theophylline returns the example without its reports, and its data with each subject repeated.
func theophylline(tb testing.TB, copies int) (source, data string) {
	tb.Helper()
	read := func(path string) string {
		text, err := os.ReadFile("../../examples/" + path)
		if err != nil {
			tb.Fatal(err)
		}
		return string(text)
	}
	header, body, _ := strings.Cut(read("data/theoph.csv"), "\n")
	var rows strings.Builder
	for k := range copies {
		for row := range strings.Lines(body) {
			fmt.Fprintf(&rows, "%d-%s", k, row)
		}
	}
	return strings.ReplaceAll(read("theoph.hbm"), "  report", "  let"), header + "\n" + rows.String()
}

func BenchmarkTheophylline(b *testing.B) {
	for _, copies := range []int{1, 10, 100} {
		source, data := theophylline(b, copies)
		b.Run(fmt.Sprint("subjects=", 12*copies), func(b *testing.B) { benchmarkRun(b, source, data, "posterior(draws = 2000)") })
	}
}

const squareIntegral = `
param theta ~ uniform(0, 100)
axis t = interval(0, 1, points = 100)
unit {
  latent f ~ brownian(t)
  observe x ~ normal(project(cumint((f - theta)^2, t), legendre(t, 3)), %v)
}
data simulate(units = 250) at theta = %v`

func BenchmarkSquareIntegral(b *testing.B) {
	for _, c := range []struct{ noise, theta float64 }{{1, 2}, {1, 40}, {0.1, 0.5}} {
		b.Run(fmt.Sprintf("noise=%v,theta=%v", c.noise, c.theta), func(b *testing.B) {
			benchmarkRun(b, fmt.Sprintf(squareIntegral, c.noise, c.theta), "", `posterior(likelihood = "exact")`)
		})
	}
}

const predatorAndPrey = `
param birth ~ truncate(normal(1, 0.5), lower = 0)
param predation ~ truncate(normal(0.05, 0.05), lower = 0)
param death ~ truncate(normal(1, 0.5), lower = 0)
param conversion ~ truncate(normal(0.05, 0.05), lower = 0)
param initial[2] ~ lognormal(log(10), 1)
param sigma[2] ~ lognormal(-1, 1)
fn rates(t, y) = [(birth - predation * y[2]) * y[1], (conversion * y[1] - death) * y[2]]
let population = ode(rates, initial = initial, times = linspace(0, 20, 21))
unit {
  observe prey ~ lognormal(log(population[1]), sigma[1])
  observe predators ~ lognormal(log(population[2]), sigma[2])
}
data simulate(units = 1) at birth = 0.55, predation = 0.028, death = 0.8, conversion = 0.024, initial = [34, 6], sigma = [0.25, 0.25]`

func BenchmarkPredatorAndPrey(b *testing.B) {
	benchmarkRun(b, predatorAndPrey, "", "posterior(draws = 2000)")
}
