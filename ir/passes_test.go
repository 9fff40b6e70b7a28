package ir_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan/plantest"
)

// observing returns the unit that observes the signal.
func observing(t *testing.T, signal string) *plantest.Unit {
	t.Helper()
	return plantest.Lower(t, `param theta ~ flat()
param a ~ flat()
param beta[4] ~ flat()
axis t = interval(0, 1, points = 100)
axis x = interval(0, 1, points = 17)
axis y = interval(0, 1, points = 17)
fn square(v) = v * v
fn seen(u) = project(cumint(u, t), legendre(t, 3))
unit {
  input z
  axis s = interval(0, z, points = 100)
  latent f ~ brownian(t)
  latent g ~ brownian(x)
  latent h ~ brownian(s)
  observe o ~ normal(`+signal+`, 1)
}`, 1)
}

// requireSameValue compares the optimised signal with the plain one, at θ and with z = 0.4.
func requireSameValue(t *testing.T, u *plantest.Unit, theta float64) {
	t.Helper()
	random, at := rand.New(rand.NewPCG(3, 4)), u.Model.Values([]float64{theta, 1.5, 1, -2, 3, 0.5})
	at[u.Inputs[0].Value] = []float64{0.4}
	for _, leaf := range ir.Leaves(ir.Noise, u.PlainSignal()) {
		for range leaf.Shape.Size() {
			at[leaf] = append(at[leaf], random.NormFloat64())
		}
	}
	got := plantest.Evaluate(t, u.Signal, at)
	for i, want := range plantest.Evaluate(t, u.PlainSignal(), at) {
		if math.IsNaN(want) != math.IsNaN(got[i]) || math.Abs(got[i]-want) > 1e-8*(1+math.Abs(want)) {
			t.Errorf("entry %d is %v, want %v", i, got[i], want)
		}
	}
}

// features counts the random numbers that do not move, if the signal is linear in them. Otherwise it is −1.
func features(signal *ir.Node) int {
	count, with := 0, ir.Substitution{}
	for _, n := range ir.Frontier(ir.Random, func(n *ir.Node) bool { return !n.DependsOn(ir.Moving) }, signal) {
		count, with[n] = count+n.Shape.Size(), n.Graph.Leaf(ir.Latent, "feature", n.Shape...)
	}
	if ir.Degree(ir.Random, with.Of(signal)) != 1 {
		return -1
	}
	return count
}

func solvesForEachDraw(signal *ir.Node) (count int) {
	for _, n := range ir.Behind(ir.Random, signal) {
		if n.IsSolver() {
			count++
		}
	}
	return count
}

func TestParametersLeaveTheDrawsHoweverTheyAreSpelt(t *testing.T) {
	for signal, want := range map[string]int{
		"seen((f - theta)^2)":                        6,
		"seen(f*f - 2*theta*f + theta^2)":            6,
		"seen(square(f - theta))":                    6,
		"seen((a + f) * (theta - f))":                6,
		"seen(((f - theta) / a)^2)":                  6,
		"seen((f - theta * z)^2)":                    6,
		"seen((f - theta)^3)":                        9,
		"seen(exp(f + theta))":                       3,
		"seen(sqrt(exp(f + theta)))":                 3,
		"seen(abs(theta * f))":                       3,
		"seen(log(theta * exp(tanh(f))))":            3,
		"var(f + theta * t)":                         3,
		"[integral(f^2), a * integral(sin(f))]":      2,
		"project((h - theta)^2, legendre(s, 3))":     6,
		"seen((f - sum(beta * [1, t, t^2, t^3]))^2)": 103,
		"seen((f - theta*t - theta*t^2 - theta*t^3 - theta*t^4 - theta*t^5 - theta*t^6 - theta*t^7)^2)": 6,
	} {
		t.Run(signal, func(t *testing.T) {
			u := observing(t, signal)
			if got, work := features(u.Signal), ir.Work(ir.Random, u.Signal); got < 0 || got > want || work > 3000 {
				t.Errorf("%d features in %v operations, want %d", got, work, want)
			}
			requireSameValue(t, u, 2)
		})
	}
}

func TestABoundaryParameterCostsOneMoreRightHandSide(t *testing.T) {
	u := observing(t, "project(schrodinger(exp(g + y), boundary = (x - 0.5)^2 + theta^2 * y), legendre(x, 2), legendre(y, 2))")
	if got, solves := features(u.Signal), solvesForEachDraw(u.Signal); got != 8 || solves > 2 {
		t.Errorf("%d features from %d solves, want 8 from 2", got, solves)
	}
	requireSameValue(t, u, 2)
}

func TestARandomSourceCostsNoSolveForEachDraw(t *testing.T) {
	var signals []string
	for _, u := range []string{"elliptic(x, y, diffusion = 1 + x, source = a * tanh(g))", "elliptic(x, y, diffusion = theta + x, source = tanh(g))"} {
		for _, reading := range []string{
			"project(%s, legendre(x, 2), legendre(y, 2))", "%s[x = 0.2, y = 0.3]", "log(1 + %s[x = [0.2, 0.5], y = [0.3, 0.6]])",
			"integral(%s[x = 0.2])", "[integral(%[1]s), %[1]s[x = 0.2, y = 0.3]^2]", "[integral(%[1]s), integral(x * %[1]s)^2]",
		} {
			signals = append(signals, fmt.Sprintf(reading, u))
		}
	}
	for _, signal := range append(signals,
		"elliptic(x, y, diffusion = theta + x, source = tanh(g))[x = z, y = 0.3]",
		"integral(elliptic(x, y, diffusion = 1 + x, source = [tanh(g), g^3]), x, y)",
		"parabolic(t, x, diffusion = theta, source = exp(g))[t = 0.5, x = [0.2, 0.5]]",
		"project(parabolic(t, x, diffusion = theta, source = exp(g))[t = z], legendre(x, 3))",
	) {
		t.Run(signal, func(t *testing.T) {
			u := observing(t, signal)
			if solves := solvesForEachDraw(u.Signal); solves > 0 {
				t.Errorf("%d solves for each draw", solves)
			}
			requireSameValue(t, u, 2)
		})
	}
}

func TestRewritesKeepTheirDigitsAndTheirRange(t *testing.T) {
	for signal, theta := range map[string]float64{
		"seen((f + 1e6 - theta)^2)":                1e6,
		"seen((f + 1900 - theta)^4)":               1900,
		"seen((1e6 * exp(f / 1e6) - theta)^2)":     1e6,
		"seen((f + a * (t + 1e6) - theta)^2)":      1.5e6,
		"seen(exp(f + 800 - theta))":               800,
		"seen(exp(f - 800 + theta))":               800,
		"seen(exp(f + 2000 * t - abs(theta * t)))": 2000,
	} {
		t.Run(signal, func(t *testing.T) { requireSameValue(t, observing(t, signal), theta) })
	}
}

func TestRewritesNeitherSpreadNorHideAFailure(t *testing.T) {
	for _, signal := range []string{
		"seen(where(t > 0, f / t, 0))",
		"seen(where(t > 0.5, log(theta * t - 1) * f, 0))",
		"seen(where(z > 0.5, log(z - 0.5) * f, 0))",
		"[log(z - 0.5) * integral(f^2), theta * integral(f)]",
		"cumint([log(z - 0.5) * f^2, theta * f], t)[t = 1]",
		"cumint(f / (1 - t), t)[t = 0.5]",
		"elliptic(x, y, source = theta * tanh(g) / x)[x = 0.5, y = 0.5]",
		"elliptic(x, y, source = tanh(g))[x = [z, 3 * z], y = 0.3]",
		"integral(cumint(f, t) * sin(f[t = 3 * z]))",
	} {
		t.Run(signal, func(t *testing.T) { requireSameValue(t, observing(t, signal), 2) })
	}
}

func TestEqualJoinsAreOneNode(t *testing.T) {
	g, to := ir.NewGraph(), ir.List(7)
	parts := []*ir.Node{g.Noise(ir.NestedList(1, 2), ir.List(3)), g.Noise()}
	join := func() *ir.Node { return ir.Flatten(to, ir.ShapesOf(parts), parts) }
	first, second := join(), join()
	if first != second {
		t.Error("joining twice gave two nodes")
	}
	if back := first.Segment(to, 0, parts[0].Shape); back != parts[0] {
		t.Errorf("cutting the join gave a %s node", back.Op.Name())
	}
}

func TestDegrees(t *testing.T) {
	g, d := ir.NewGraph(), ir.List(3)
	z, theta := g.Noise(d), g.Leaf(ir.Parameter, "theta")
	var got []int
	for _, n := range []*ir.Node{theta.Exp(), z.Div(theta).Plus(1), ir.Contract(z, z, d), z.Square().Mul(z), theta.Div(z), ir.Select(z, z, theta)} {
		got = append(got, ir.Degree(ir.Noise, n))
	}
	if want := []int{0, 1, 2, 3, ir.NotPolynomial, ir.NotPolynomial}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheTransposeOfALookupKeepsItsFailure(t *testing.T) {
	g, d, points := ir.NewGraph(), ir.List(3), ir.NewDim("points", 2, ir.Rows)
	for _, table := range []*ir.Node{g.Noise(d), g.Noise(d, ir.NewDim("lanes", 2, ir.Sample))} {
		taken := table.Take(d, g.Constant([]float64{1, 7}, points))
		for weight, fails := range []bool{false, true} {
			_, gradient := ir.Reverse(taken, g.Constant([]float64{1, float64(weight)}, points), table)
			if got := gradient[0].Fold(); slices.ContainsFunc(got, math.IsNaN) != fails {
				t.Errorf("weight %d on a position outside the list gave %v", weight, got)
			}
		}
	}
}
