package fields

import (
	"fmt"
	"math"
	"testing"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// machine compiles the outputs and binds their leaves.
func (b *bench) machine(outputs ...*ir.Node) (*lanes.Machine, int) {
	program, err := lanes.Compile(outputs...)
	if err != nil {
		b.Fatal(err)
	}
	m := program.Borrow()
	m.BindAll(b.at)
	return m, program.Width()
}

// timeDraws reports the time of one draw, with the making of its noise.
func timeDraws(t *testing.B, b *bench, noise *ir.Node, outputs ...*ir.Node) {
	wide := noise.Widen(ir.Batch)
	m, width := b.machine(ir.Substitute(ir.Substitution{noise: wide}, outputs...)...)
	m.Feed(wide, func(dst []float64, first, width int) { vec.Normals(dst, 1, uint64(first), noise.Shape.Size(), width) })
	for t.Loop() {
		if err := m.Run(4*width, nil); err != nil {
			t.Fatal(err)
		}
	}
	t.ReportMetric(t.Elapsed().Seconds()*1e6/float64(t.N*4*width), "µs/draw")
}

// timeSteps times the outputs for one lane, when a leaf changes.
func timeSteps(t *testing.B, b *bench, leaf *ir.Node, outputs ...*ir.Node) {
	m, _ := b.machine(outputs...)
	for t.Loop() {
		b.at[leaf][0] *= 1 + 1e-9
		m.Bind(leaf, b.at[leaf])
		if err := m.Run(1, nil); err != nil {
			t.Fatal(err)
		}
	}
}

// maternWithTangent returns a field and its derivative in the length.
func (b *bench) maternWithTangent(sides ...side) (length, noise *ir.Node, outputs []*ir.Node) {
	_, places := b.axes(sides)
	length = b.param(0.2)
	u, noise := b.stationary(places, b.Number(1.5), length)
	values, tangents := ir.Forward(ir.Substitution{length: b.Number(1)}, u)
	return length, noise, append(values, tangents...)
}

func BenchmarkMaternDrawWithTangent(t *testing.B) {
	for _, sides := range [][]side{{{1, 65}, {1, 65}}, {{1, 513}, {1, 513}}, {{1, 33}, {1, 33}, {1, 33}}} {
		t.Run(fmt.Sprint(sides[0].points, "^", len(sides)), func(t *testing.B) {
			b := newBench(t)
			_, noise, outputs := b.maternWithTangent(sides...)
			timeDraws(t, b, noise, outputs...)
		})
	}
}

func BenchmarkMaternNewLength(t *testing.B) {
	b := newBench(t)
	length, _, outputs := b.maternWithTangent(side{1, 65}, side{1, 65})
	timeSteps(t, b, length, outputs...)
}

func BenchmarkPriorDraw(t *testing.B) {
	b := newBench(t)
	u, noise := b.draw("riemann_liouville", b.interval(1, 101), b.Number(2), b.Number(1))
	coordinates := b.leaf(ir.Parameter, b.at[noise], noise.Shape...)
	timeSteps(t, b, coordinates, ir.Substitution{noise: coordinates}.Of(u))
}

func BenchmarkLensingDraw(t *testing.B) {
	b := newBench(t)
	x, y := b.circle(2*math.Pi, 128), b.circle(2*math.Pi, 128)
	power := spectrumOf(func(k *ir.Node) *ir.Node { return b.param(0.01).Div(k) })
	u, noise := b.draw("lognormal_field", x, y, power, b.param(1))
	edges := b.Tabulate(ir.List(31), func(i int) float64 { return 1 + 2*float64(i) })
	timeDraws(t, b, noise, b.node("band_powers", u.Mul(x.Node().Less(y.Node().Plus(3))), edges))
}
