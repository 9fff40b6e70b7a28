package hartley

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
)

func random(n int) []float64 {
	source, values := rand.New(rand.NewPCG(1, 2)), vec.Make(n)
	for i := range values {
		values[i] = source.NormFloat64()
	}
	return values
}

// modeAt returns a mode at a point, both by flat position.
func modeAt(b *Basis, mode, point int) float64 {
	value := 1.0
	for i := len(b.Points) - 1; i >= 0; i-- {
		n, period := b.Points[i].Len, b.Waves[i].Len
		sin, cos := math.Sincos(2 * math.Pi * float64(mode%period*(point%n)) / float64(period))
		value, mode, point = value*(cos+sin), mode/period, point/n
	}
	return value
}

func TestTransformsMatchTheirDefinition(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		axes, lanes := rapid.IntRange(1, 3).Draw(t, "axes"), rapid.SampledFrom([]int{1, 3, 8, 40}).Draw(t, "lanes")
		var points ir.Shape
		var periods []int
		for range axes {
			period := rapid.IntRange(1, []int{260, 20, 7}[axes-1]).Draw(t, "period")
			points = append(points, ir.NewDim("x", period-rapid.IntRange(0, period-1).Draw(t, "margin"), ir.Grid))
			periods = append(periods, period)
		}
		g, b := ir.NewGraph(), NewBasis(points, periods...)
		c, u := g.Leaf(ir.Noise, "c", b.Modes, ir.Batch), g.Leaf(ir.Noise, "u", points.With(ir.Batch)...)
		values := ir.Values{c: random(b.Modes.Len * lanes), u: random(points.Size() * lanes)}
		field, coefficients := make([]float64, len(values[u])), make([]float64, len(values[c]))
		for mode := range b.Modes.Len {
			for point := range points.Size() {
				weight := modeAt(b, mode, point)
				floats.AddScaled(field[point*lanes:][:lanes], weight, values[c][mode*lanes:][:lanes])
				floats.AddScaled(coefficients[mode*lanes:][:lanes], weight, values[u][point*lanes:][:lanes])
			}
		}
		for node, want := range map[*ir.Node][]float64{b.Synthesize(c): field, b.Analyze(u): coefficients} {
			if got, err := values.Evaluate(node, lanes); err != nil || !floats.EqualApprox(got, want, 1e-10) {
				t.Fatalf("got %v (%v), want %v", got, err, want)
			}
		}
	})
}

func TestTransformKeepsItsPromises(t *testing.T) {
	g, b := ir.NewGraph(), NewBasis(ir.Shape{ir.NewDim("x", 9, ir.Grid), ir.NewDim("y", 14, ir.Grid)}, 12, 14)
	c := g.Leaf(ir.Noise, "c", ir.List(2), b.Modes)
	if err := irtest.Check(b.Analyze(b.Synthesize(c).Square()), ir.Values{c: random(c.Shape.Size())}, 1e-6); err != nil {
		t.Error(err)
	}
}

func TestLongPrimePeriodIsRefused(t *testing.T) {
	if ir.Try(func() { NewBasis(ir.Shape{ir.NewDim("x", 100003, ir.Grid)}, 100003) }) == nil {
		t.Error("no error")
	}
}

func BenchmarkSynthesize(b *testing.B) {
	for _, n := range []int{80, 128, 600} {
		for _, lanes := range []int{1, 8, 32} {
			b.Run(fmt.Sprintf("%d²/lanes=%d", n, lanes), func(b *testing.B) {
				basis := NewBasis(ir.Shape{ir.NewDim("x", n, ir.Grid), ir.NewDim("y", n, ir.Grid)}, n, n)
				kernel := transform{basis, true}.Kernel(ir.Lanes{Count: lanes})
				out, args := vec.Make(n*n*lanes), [][]float64{random(n * n * lanes)}
				for b.Loop() {
					if err := kernel(out, args); err != nil {
						b.Fatal(err)
					}
				}
				b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(out)), "ns/point")
			})
		}
	}
}
