package ode

import (
	"testing"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
)

// time runs a sum of squares of y, alone and with its gradient, with other values of wrt in each lane.
func (b *bench) time(y node, wrt []node, count int) {
	with := ir.Substitution{}
	spread := ir.NewDim("lanes", count, ir.Sample)
	for i, p := range wrt {
		values := make([]float64, count)
		for lane := range values {
			values[lane] = b.at[p][0] * (1 + 0.2*float64((lane*(i+1))%7)/7)
		}
		wrt[i] = b.leaf(ir.Parameter, values, spread)
		with[p] = wrt[i]
	}
	for _, noise := range ir.Leaves(ir.Noise, y) {
		with[noise] = noise.Widen(spread)
	}
	sum := with.Of(y.Square().Sum(y.Shape...))
	b.fillNoise(sum)
	value, gradient := ir.Gradient(sum, wrt...)
	for i, outputs := range [][]node{{sum}, append(gradient, value)} {
		b.tb.(*testing.B).Run([]string{"value", "gradient"}[i], func(tb *testing.B) {
			program, err := lanes.Compile(outputs...)
			if err != nil {
				tb.Fatal(err)
			}
			machine := program.Borrow()
			machine.BindAll(b.at)
			for tb.Loop() {
				for _, p := range wrt {
					b.at[p][0] *= 1 + 1e-12 // or the machine keeps its results
					machine.Bind(p, b.at[p])
				}
				if err := machine.Run(0, nil); err != nil {
					tb.Fatal(err)
				}
			}
		})
	}
}

func BenchmarkPredators(tb *testing.B) {
	b := newBench(tb)
	years := b.Tabulate(ir.NewDim("rows", 21, ir.Rows), func(i int) float64 { return 1900 + float64(i) })
	y := b.ode(b.predators(), named{"initial": list(b.param(34), b.param(6)), "times": years, "start": b.Number(1900)})
	b.time(y, b.params, 1)
}

func BenchmarkOralDose(tb *testing.B) {
	b := newBench(tb)
	times := b.leaf(ir.Covariate, []float64{0, 0.25, 0.5, 1, 2, 3.5, 5, 7, 9, 12, 24}, ir.NewDim("rows", 11, ir.Rows))
	y := b.ode(oral(b.param(1.5), b.param(0.08)), named{"initial": b.numbers(4, 0), "times": times}).Pick(ir.List(2), 1)
	b.time(y, b.params, 300)
}

func BenchmarkTwoCompartments(tb *testing.B) {
	b := newBench(tb)
	y, latents := b.twoCompartments(24)
	b.time(y, latents, 300)
}

func BenchmarkThreeCompartments(tb *testing.B) {
	b := newBench(tb)
	y := b.ode(b.ring(2), named{"initial": b.numbers(1, 0, 0), "times": b.numbers(0.5, 1, 2, 4, 6, 8, 12, 24)})
	b.time(y, b.params, 300)
}

func BenchmarkRobertson(tb *testing.B) {
	b := newBench(tb)
	y := b.ode(robertson(b.param(0.04), b.param(1e4), b.param(3e7)), named{"initial": b.numbers(1, 0, 0), "times": b.numbers(0.4, 40, 4e3, 4e5)})
	b.time(y, b.params, 1)
}

func BenchmarkNoisyPredators(tb *testing.B) {
	b := newBench(tb)
	y := b.noisyPredators(100)
	b.time(y, b.params, 64)
}
