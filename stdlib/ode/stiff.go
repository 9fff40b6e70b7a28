package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// The L-stable Rosenbrock method RODAS of order 4, from Hairer and Wanner, "Solving Ordinary Differential
// Equations II". With J = ∂f/∂y, stage i solves
//
//	(I/γ − hJ)·u[i] = f(t + time·h, y + h·Σ state[j]·u[j]) + Σ carry[j]·u[j] + drift·h·∂f/∂t.
//
// The last stage is both the final correction and the error estimate.
const stiffGamma = 0.25

var stiffStages = []struct {
	time, drift  float64
	state, carry []float64
}{
	{0, 0.25, nil, nil},
	{0.386, -0.1043, []float64{1.544}, []float64{-5.6688}},
	{0.21, 0.1035, []float64{0.9466785280815826, 0.2557011698983284}, []float64{-2.430093356833875, -0.2063599157091915}},
	{
		0.63, -0.0362,
		[]float64{3.314825187068521, 2.896124015972201, 0.9986419139977817},
		[]float64{-0.1073529058151375, -9.594562251023355, -20.47028614809616},
	},
	{
		1, 0,
		[]float64{1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895},
		[]float64{7.496443313967647, -10.24680431464352, -33.99990352819905, 11.7089089320616},
	},
	{
		1, 0,
		[]float64{1.221224509226641, 6.019134481288629, 12.53708332932087, -0.687886036105895, 1},
		[]float64{8.083246795921522, -7.981132988064893, -31.52159432874371, 16.31930543123136, -6.058818238834054},
	},
}

func (s *system) stiffStep(h *ir.Node) trial {
	matrix, drift := jacobian(s.region.Outputs, s.y), slopes(s.t, s.region.Outputs...)
	for i, row := range matrix {
		for j := range row {
			row[j] = row[j].Mul(h.Neg())
		}
		row[i] = row[i].Plus(1 / stiffGamma)
	}
	factors := factorise(matrix)
	var u [][]*ir.Node
	var y []*ir.Node
	for _, stage := range stiffStages {
		y = advanced(s.y, h, s.combine(stage.state, u))
		source := advanced(s.ratesAt(h, stage.time, y), h.Graph.Number(1), s.combine(stage.carry, u))
		u = append(u, factors.solve(advanced(source, h.Times(stage.drift), drift)))
	}
	last := u[len(u)-1]
	correction := scaled(last, h)
	return trial{advanced(y, h, last), [][]*ir.Node{correction}, func(norms []*ir.Node) *ir.Node { return norms[0] }, 2}
}

// lu holds the factors of a matrix: the reciprocals of the pivots on the diagonal, and the multipliers and
// the upper factor negated. Zeros stay symbolic, so a sparse matrix costs only its fill. There is no
// pivoting: a small pivot shows as an error, and the shorter step that follows strengthens the diagonal.
type lu [][]*ir.Node

func factorise(a [][]*ir.Node) lu {
	for k, row := range a {
		row[k] = row[k].Reciprocal()
		for _, below := range a[k+1:] {
			if !below[k].IsZero() {
				below[k] = below[k].Mul(row[k].Neg())
				copy(below[k+1:], advanced(below[k+1:], below[k], row[k+1:]))
			}
		}
		for j := k + 1; j < len(row); j++ {
			row[j] = row[j].Neg()
		}
	}
	return a
}

func (a lu) solve(b []*ir.Node) []*ir.Node {
	x := slices.Clone(b)
	for i, row := range a {
		x[i] = addProducts(x[i], row[:i], x)
	}
	for i, row := range slices.Backward(a) {
		x[i] = addProducts(x[i], row[i+1:], x[i+1:]).Mul(row[i])
	}
	return x
}

// addProducts returns sum + Σ a[j]·b[j].
func addProducts(sum *ir.Node, a, b []*ir.Node) *ir.Node {
	for j := range a {
		if !a[j].IsZero() {
			sum = sum.Add(a[j].Mul(b[j]))
		}
	}
	return sum
}
