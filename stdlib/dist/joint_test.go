package dist_test

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

func TestMultivariateNormal(t *testing.T) {
	const cov = "[[b, a, 0], [a, 1, -0.2], [0, -0.2, 3]]"
	entries, x := []float64{2.5, 0.7, 0, 0.7, 1, -0.2, 0, -0.2, 3}, []float64{0.3, -1, 2}
	matrix, residual := mat.NewDense(3, 3, entries), mat.NewVecDense(3, []float64{x[0] - 0.7, x[1], x[2] - 1})
	var precision mat.Dense
	if err := precision.Inverse(matrix); err != nil {
		t.Fatal(err)
	}
	want := -(mat.Inner(residual, &precision, residual) + math.Log(mat.Det(matrix)) + 3*math.Log(2*math.Pi)) / 2
	s := newSubject(t, "mvnormal([a, 0, 1], "+cov+")")
	density := s.LogDensity(s.g.Constant(x, ir.List(3)))
	s.near("the log density", density, 1e-13, want)
	s.smooth(density)
	s = newSubject(t, "mvnormal(0, "+cov+")")
	libtest.Near(t, "the covariance", libtest.Covariance(t, s.Draw(s.Shape), s.at), 1e-13, entries...)
}

func TestUniformCorrelationMatricesHaveTheKnownVolume(t *testing.T) {
	for call, volume := range map[string]float64{"lkj(2, 1)": 2, "lkj(3, 1)": math.Pi * math.Pi / 2, "lkj(4, 1)": 32 * math.Pi * math.Pi / 27} {
		s := newSubject(t, call)
		s.near(call, s.LogDensity(s.g.Identity(s.Shape[0], s.Shape[1])), 1e-13, -math.Log(volume))
	}
}

// The density of the coordinates must be that of the matrix times the Jacobian of the chart.
func TestChartOfCorrelationMatrices(t *testing.T) {
	const n, pairs = 4, 6
	s := newSubject(t, "lkj(4, b)")
	chart, values := s.Chart, []float64{0.3, -0.5, 0.1, 0.7, -0.2, 0.4}
	d, direction := chart.Law.Shape[0], ir.NewDim("direction", pairs, ir.Direction)
	partials := s.g.Leaf(ir.Parameter, "partials", d)
	s.at[partials] = values
	matrix := chart.Value(partials)
	s.near("the round trip", chart.Coordinates(matrix), 1e-13, values...)

	_, tangents := ir.Forward(ir.Substitution{partials: s.g.Identity(direction, d)}, matrix)
	var jacobian []float64
	for k, slope := range s.value(tangents[0]) {
		if row, col := k/n%n, k%n; col < row {
			jacobian = append(jacobian, slope)
		}
	}
	logJacobian, _ := mat.LogDet(mat.NewDense(pairs, pairs, jacobian))
	s.near("the density", s.LogDensity(matrix).Plus(logJacobian), 1e-12, s.value(chart.Law.LogDensity(partials).Sum(d))...)

	draw := s.Draw(s.Shape)
	s.at[ir.Leaves(ir.Noise, draw)[0]] = values
	if err := irtest.Check(draw, s.at, 1e-6); err != nil {
		t.Error(err)
	}
}
