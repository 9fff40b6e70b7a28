package pde_test

import (
	"math"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/ir/irtest"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

const unknowns = `param p ~ normal(0, 1)
param q ~ normal(0, 1)
param f ~ brownian(x)
`

// somewhere gives the leaves behind n values near ½.
func somewhere(n *ir.Node) ir.Values {
	at := ir.Values{}
	for k, leaf := range ir.Leaves(^ir.Role(0), n) {
		for i := range leaf.Shape.Size() {
			at[leaf] = append(at[leaf], 0.5+0.2*math.Sin(float64(1+3*i+k)))
		}
	}
	return at
}

var differentiated = []string{
	"elliptic(x, y, diffusion = exp(f * y), source = p, boundary = q * x)",
	"elliptic(x, y, source = [f, p], boundary = q)",
	"elliptic(x, r, diffusion = [p, f], drift = [q * sin(r), 20 * f], potential = f, source = 1, fixed = x == 0, flux = q, transfer = p)",
	"elliptic(x, y, z, diffusion = f, potential = p * t, source = point_source(x = 0.9 * p, y = q, z = -0.3, weight = f[x = 0]))",
	"schrodinger(f - 30 * p + 0 * y, q)",
	"parabolic(t, x, diffusion = f, drift = p, source = q + f, initial = f, boundary = q * t)",
	"parabolic(t, x, r, diffusion = p + t, potential = f * t, initial = q * sin(r), fixed = 0, flux = f, transfer = q)",
	"feynman_kac(t, x, y, a = [[1 + f, p - y], [p - y, 4]], b = [q, f], c = p * t, source = f * t, boundary = q + x)",
}

func TestDerivativesAndLanes(t *testing.T) {
	for _, call := range differentiated {
		u := last(t, 4, unknowns+"let u = "+call)
		if err := irtest.Check(u, somewhere(u), 2e-5); err != nil {
			t.Errorf("%s: %v", call, err)
		}
	}
}

// A gradient holds the transposed ops, so this tests their own derivatives and transposes.
func TestSecondDerivatives(t *testing.T) {
	for _, call := range []string{differentiated[2], differentiated[5], differentiated[7]} {
		u := last(t, 4, unknowns+"let u = "+call)
		_, gradients := ir.Gradient(u.Square().Sum(u.Shape...), ir.Leaves(ir.Parameter, u)[2])
		if err := irtest.Check(gradients[0], somewhere(u), 2e-5); err != nil {
			t.Errorf("%s: %v", call, err)
		}
	}
}

// inUnit returns the value of a call in a unit with a latent field w, and the dimension of x.
func inUnit(t *testing.T, call string) (*ir.Node, *ir.Dim) {
	t.Helper()
	m := libtest.Model(t, "const n = 6\n"+axes+"\n"+unknowns+"unit {\n latent w ~ brownian(x)\n let u = "+call+"\n observe o ~ normal(sum(u), 1)\n}\n", nil)
	unit, err := m.Unit(1)
	if err != nil {
		t.Fatal(err)
	}
	return unit.Statements[len(unit.Statements)-1].Value, m.Axes[1].Dim
}

func isMarch(n *ir.Node) bool { return n.Op.Name() == "march" }

func TestWeightsMoveOntoRandomData(t *testing.T) {
	for call, absorbs := range map[string]bool{
		"feynman_kac(t, x, a = 1 + x, b = p, c = f, source = exp(w), boundary = q * t)":           true,
		"parabolic(t, x, drift = p, source = w^2, initial = w, fixed = x == 0, flux = t)":         true,
		"parabolic(t, x, diffusion = f, source = [1, 2] * q, initial = sin(w), boundary = w + 1)": true,
		"parabolic(t, x, potential = t, source = w)":                                              false,
		"parabolic(t, x, potential = w, source = w)":                                              false,
		"parabolic(t, x, source = w * t)":                                                         false,
		"parabolic(t, x, source = f)":                                                             false,
	} {
		solution, x := inUnit(t, call)
		nodes := ir.Sorted(solution)
		u := nodes[slices.IndexFunc(nodes, isMarch)]
		weights := u.Graph.Leaf(ir.Covariate, "weights", ir.NewDim("basis", 3, ir.Listed), x)
		plain, absorbed := ir.Contract(weights, u, x), u.Op.(ir.Absorber).Absorb(u, weights, ir.Shape{x})
		if (absorbed != nil) != absorbs {
			t.Errorf("%s: absorbing should be %v", call, absorbs)
		}
		if absorbed == nil {
			continue
		}
		at := somewhere(plain)
		libtest.Near(t, call, libtest.Evaluate(t, absorbed, at), 1e-12, libtest.Evaluate(t, plain, at)...)
		if slices.ContainsFunc(ir.Behind(ir.Random, absorbed), isMarch) {
			t.Errorf("%s: a march is still random", call)
		}
	}
}

// With the parameters outside, one pass over the draws serves all their values.
func TestParametersOfTheDataLeaveTheSolve(t *testing.T) {
	for _, call := range []string{
		"schrodinger(exp(w + y), (x - 0.5)^2 + p^2 * y)",
		"elliptic(x, y, diffusion = exp(w), drift = [1, y], source = p, boundary = x + q * y + p * q)",
		"parabolic(t, x, potential = exp(w), source = p, initial = q * x, boundary = p * t + q)",
	} {
		u, _ := inUnit(t, call)
		separated, at := ir.Separate(u)[0], somewhere(u)
		libtest.Near(t, call, libtest.Evaluate(t, separated, at), 1e-12, libtest.Evaluate(t, u, at)...)
		for _, n := range ir.Behind(ir.Parameter, separated) {
			if _, costly := n.Op.(ir.Costly); costly && n.DependsOn(ir.Random) {
				t.Errorf("%s: a random %s depends on the parameters", call, n.Op.Name())
			}
		}
	}
}

func TestDerivativesThroughMultigrid(t *testing.T) {
	for _, call := range []string{
		"elliptic(x, y, z, diffusion = exp(p * x), drift = [9, 0, y], source = 10 * q)",
		"parabolic(brief, x, y, z, initial = q * x, fixed = z == 0)",
	} {
		u := last(t, 22, unknowns+"axis brief = interval(0, 0.1, points = 3)\nlet u = "+call)
		if err := irtest.Check(u, somewhere(u), 2e-5); err != nil {
			t.Errorf("%s: %v", call, err)
		}
	}
}

func TestSolvesWithOneMatrixAreJoined(t *testing.T) {
	u, _ := inUnit(t, "elliptic(x, y, diffusion = exp(w), source = p, boundary = x + q * y)")
	solves := func(n *ir.Node) int {
		return len(slices.DeleteFunc(ir.Behind(ir.Random, n), func(n *ir.Node) bool { return n.Op.Name() != "elliptic solve" }))
	}
	apart, at := ir.Separate(u)[0], somewhere(u)
	joined := ir.Gang(apart)[0]
	libtest.Near(t, "the solution", libtest.Evaluate(t, joined, at), 1e-12, libtest.Evaluate(t, u, at)...)
	if solves(apart) != 3 || solves(joined) != 1 {
		t.Errorf("%d solves became %d, want 3 and 1", solves(apart), solves(joined))
	}
}
