package pde_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"testing"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

// square lowers the lines on the unit square, and returns their last value with a field g that is a leaf.
func square(t testing.TB, points int, lines string) (u, g *ir.Node) {
	t.Helper()
	m := libtest.Model(t, libtest.Statements(
		fmt.Sprintf("axis x = interval(0, 1, points = %d)\naxis y = interval(0, 1, points = %[1]d)", points),
		"param g ~ normal(0 * x * y, 1)", lines), nil)
	return libtest.Last(m), m.Params[0].Value
}

// roughField returns a field of unit variance on a square in each lane, as a sum of waves of many lengths.
func roughField(points, width int) []float64 {
	const waves = 12
	random, field := rand.New(rand.NewPCG(1, 2)), make([]float64, points*points*width)
	for lane := range width {
		for range waves {
			scale := 5 / math.Abs(random.NormFloat64()) / float64(points)
			kx, ky, phase := scale*random.NormFloat64(), scale*random.NormFloat64(), 2*math.Pi*random.Float64()
			for i := range points * points {
				field[i*width+lane] += math.Sqrt(2.0/waves) * math.Cos(kx*float64(i/points)+ky*float64(i%points)+phase)
			}
		}
	}
	return field
}

// benchmarkDraws runs the outputs on a block of draws of g, and reports the time for each node of one draw too.
func benchmarkDraws(b *testing.B, g *ir.Node, width int, outputs ...*ir.Node) {
	wide, field := g.Widen(ir.Batch), roughField(g.Shape[0].Len, width)
	program, err := lanes.Compile(ir.Substitute(ir.Substitution{g: wide}, outputs...)...)
	if err != nil {
		b.Fatal(err)
	}
	machine := program.Borrow()
	machine.Feed(wide, lanes.Columns(field, width))
	run := func() {
		if err := machine.Run(width, nil); err != nil || math.IsNaN(machine.Output(0)[0]) {
			b.Fatal("no solution: ", err)
		}
	}
	run()
	for b.Loop() {
		run()
	}
	draw := float64(b.Elapsed().Nanoseconds()) / float64(b.N*width)
	b.ReportMetric(draw/1000, "µs/draw")
	b.ReportMetric(draw/float64(outputs[0].Shape.OfKind(ir.Grid).Size()), "ns/node")
}

func eachWidth(b *testing.B, g *ir.Node, outputs ...*ir.Node) {
	for _, width := range []int{8, 1} {
		b.Run(fmt.Sprint("lanes=", width), func(b *testing.B) { benchmarkDraws(b, g, width, outputs...) })
	}
}

// One set-up and two solves.
func BenchmarkSchrodinger(b *testing.B) {
	u, g := square(b, 100, "let u = schrodinger(exp(2 * g), [(x - 0.5)^2, y])")
	eachWidth(b, g, u)
}

// One set-up, a solve, and two tangent solves with their right-hand sides.
func BenchmarkDarcy(b *testing.B) {
	u, g := square(b, 65, "let u = elliptic(x, y, diffusion = exp(g), source = 10)")
	directions := ir.Stack(ir.NewDim("direction", 2, ir.Direction), g, g.Square())
	values, tangents := ir.Forward(ir.Substitution{g: directions}, u)
	eachWidth(b, g, values[0], tangents[0])
}

// One set-up and one solve.
func BenchmarkGridSize(b *testing.B) {
	for _, points := range []int{33, 65, 129, 257, 513} {
		b.Run(fmt.Sprint("points=", points), func(b *testing.B) {
			u, g := square(b, points, "let u = elliptic(x, y, diffusion = exp(g), source = 10)")
			eachWidth(b, g, u)
		})
	}
}

// The marches that one parameter value takes when three projections are linear in a random source.
func BenchmarkProjectedMarch(b *testing.B) {
	const terms = "a = 0.2 + 0.3 * x, b = 0.5 - x, c = decay * (1 + x)"
	for name, data := range map[string]string{"forward": "boundary = 1 + x * t", "three adjoints": "source = [1, x, x^2]"} {
		b.Run(name, func(b *testing.B) {
			m := libtest.Model(b, libtest.Statements("param decay ~ uniform(0, 5)",
				"axis t = interval(0, 1, points = 101)", "axis x = interval(0, 1, points = 101)",
				"let u = feynman_kac(t, x, "+terms+", "+data+")"), nil)
			program, err := lanes.Compile(libtest.Last(m))
			if err != nil {
				b.Fatal(err)
			}
			machine, decay := program.Borrow(), []float64{1}
			for b.Loop() {
				decay[0] += 1e-9
				machine.Bind(m.Params[0].Value, decay)
				if err := machine.Run(0, nil); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// One set-up and one solve in three dimensions, for a single draw.
func BenchmarkBox(b *testing.B) {
	for _, points := range []int{17, 33, 65} {
		b.Run(fmt.Sprint("points=", points), func(b *testing.B) {
			u, g := square(b, points, fmt.Sprintf("axis z = interval(0, 1, points = %d)\n", points)+
				"let u = elliptic(x, y, z, diffusion = exp(g * cos(5 * z)), source = 10)")
			benchmarkDraws(b, g, 1, u)
		})
	}
}
