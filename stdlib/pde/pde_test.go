package pde_test

import (
	"math"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

func TestExactCases(t *testing.T) {
	for name, difference := range map[string]string{
		"a boundary layer far thinner than a cell": "elliptic(x, diffusion = 1e-3, drift = 0.5, boundary = x) - (exp(500 * (x - 1)) - exp(-500))",
		"pure transport":               "elliptic(x, diffusion = 0, drift = -2, source = 2) - where(x > 0, 1 - x, 0)",
		"layers that differ by 10¹²":   "elliptic(x, y, diffusion = where(x < 0.525, 1, 1e-12), fixed = x * (1 - x) == 0, boundary = x) - max(0, (x - 0.525) / 0.475)",
		"tiny units":                   "elliptic(x, y, diffusion = 1e-18, source = -2e-18, boundary = x^2) - x^2",
		"a Green's function":           "elliptic(x, source = point_source(x = 0.33, weight = 2)) - 2 * min(x * 0.67, 0.33 * (1 - x))",
		"a source on an insulated end": "elliptic(x, source = point_source(x = 1), fixed = x == 0) - x",
		"the mass of point sources":    "integral(point_source(x = [0, 0.31, 1], r = [6.2, 1, 0], weight = [1, 2, 4]), x, r) - 7",
		"the centre of a point source": "sum(x * point_source(x = 0.31)) / n - 0.31",
		"heat in an insulated box": "integral(parabolic(t, x, y, diffusion = 1 + x * y, fixed = 0, initial = x, " +
			"source = 1 + point_source(x = 0.01, y = 2)), x, y) - (1 + 3 * t)",
		"boundary values that are undefined inside":    "elliptic(x, boundary = 0.25 / (x - 0.5)^2) - 1",
		"coefficients that are undefined on the sides": "feynman_kac(t, x, a = -sin(pi * (1 + x)), b = 1 / x, c = log(x), source = log(x), boundary = 1) - 1",
		"a list of sources":                            "elliptic(x, source = [2, 4]) - [1, 2] * x * (1 - x)",
	} {
		if miss := largest(values(t, 20, "let miss = "+difference)); !(miss < 1e-10) {
			t.Errorf("%s: the error is %g", name, miss)
		}
	}
}

func TestStrongDriftKeepsTheMaximumPrinciple(t *testing.T) {
	u := values(t, 30, "let u = elliptic(x, y, diffusion = 1e-6, drift = [1.2 - y, x - 0.4], boundary = y < 0.7)")
	if !(floats.Min(u) > -1e-12 && largest(u) < 1+1e-12) {
		t.Errorf("u runs from %g to %g", floats.Min(u), floats.Max(u))
	}
}

// The steps are long: Crank–Nicolson would flip the jump at each of them.
func TestAJumpDoesNotRing(t *testing.T) {
	const points = 101
	u := values(t, points-1, "let u = parabolic(t, x, initial = x > 0.5, boundary = x)")
	for step := range slices.Chunk(u, points) {
		for i := range points - 1 {
			if !(step[i+1] >= step[i]-1e-12) {
				t.Fatalf("u falls from %g to %g", step[i], step[i+1])
			}
		}
	}
}

func TestTimeMayBeDefinedAfterSpace(t *testing.T) {
	miss := values(t, 10, `axis late = interval(0, 0.5, points = n + 1)
let miss = parabolic(late, x, potential = late, source = x)[late = 0.3] - parabolic(t, x, potential = t, source = x)[t = 0.3]`)
	libtest.Near(t, "the difference", []float64{largest(miss)}, 1e-15, 0)
}

func TestUnsolvableEquationsGiveNaN(t *testing.T) {
	for _, call := range []string{
		"elliptic(x, source = 1, potential = -p * (2 * n * sin(pi / (2 * n)))^2)",
		"elliptic(x, y, source = 1, potential = -p * (2 * n * sin(pi / (2 * n)))^2, fixed = x * (1 - x) == 0)",
		"elliptic(x, r, source = sin(r), potential = p - 1, fixed = 0)",
		"elliptic(x, y, diffusion = p * (abs(x - 0.5) > 0.1), source = 1)",
		"elliptic(x, y, diffusion = x - p / 2, source = 1)",
		"elliptic(x, source = point_source(x = 2 * p))",
		"parabolic(t, x, potential = -1000 * p, initial = 1)",
	} {
		u := last(t, 12, "param p ~ normal(0, 1)\nlet u = "+call)
		if got := libtest.Evaluate(t, u, ir.Values{ir.Leaves(ir.Parameter, u)[0]: {1}}); !floats.HasNaN(got) {
			t.Errorf("%s reaches %g, and should be NaN", call, largest(got))
		}
	}
}

func TestRefusals(t *testing.T) {
	for call, words := range map[string]string{
		"elliptic(x, x)":                                   "given twice",
		"parabolic(x, x)":                                  "given twice",
		"elliptic(t, x, y, z)":                             "at most 3 axes",
		"parabolic(r, x)":                                  "must be an interval",
		"elliptic(x, y, drift = 1)":                        "one entry for each of the 2 axes",
		"elliptic(x, y, diffusion = [1, 2, 3])":            "one entry for each of the 2 axes",
		"elliptic(x, y, diffusion = [[1, 0], [0, 1]])":     "one entry for each of the 2 axes",
		"elliptic(x, diffusion = x - 0.5)":                 "must not be negative",
		"elliptic(x, flux = 1)":                            "fixed = x == 0",
		"elliptic(r, source = sin(r))":                     "not unique",
		"elliptic(x, fixed = x == 0.5)":                    "not unique",
		"elliptic(x, source = [1, 2], boundary = [1,2,3])": "shapes disagree",
		"parabolic(t, x, initial = t)":                     "cannot vary along t",
		"parabolic(t, x, fixed = t > 0.1)":                 "cannot vary along t",
		"feynman_kac(t, x, y, a = [[1, 2], [2, 1]])":       "positive semidefinite",
		"feynman_kac(t, x, y, a = [[1, 2, 3], [2, 1, 3]])": "2×2 matrix",
		"point_source()":                                   "needs a coordinate",
		"point_source(x = 2)":                              "outside the axis x",
		"elliptic(x, y, source = point_source(x = x))":     "cannot vary along x",
		"schrodinger(1, x)":                                "a field is needed",
	} {
		libtest.Refuses(t, model(4, "let u = "+call), nil, words)
	}
	libtest.Refuses(t, model(200, "let u = elliptic(x, y, z)"), nil, "the limit is")
}

// The large grid is solved by multigrid, and
// the small one by factorisation.
func TestLargeGridsAgreeWithSmallOnes(t *testing.T) {
	const centre = "let u = elliptic(x, y, diffusion = 1e-12 * exp(4 * sin(5 * x) * cos(3 * y)), source = 1e-12, boundary = y)[x = 0.5, y = 1]"
	if small, large := values(t, 120, centre)[0], values(t, 272, centre)[0]; !(math.Abs(small-large) < 1e-3) {
		t.Errorf("the centre is %g on the small grid and %g on the large", small, large)
	}
}

// A well-conducting island is nearly level, and its level barely shows in the residual.
func TestAnIslandFindsItsLevel(t *testing.T) {
	level := func(contrast string) float64 {
		return values(t, 272, "let u = elliptic(x, y, diffusion = where((x - 0.4)^2 + (y - 0.9)^2 < 0.05, "+contrast+", 1), source = 10)[x = 0.4, y = 0.9]")[0]
	}
	libtest.Near(t, "the level", []float64{level("1e8")}, 1e-4, level("1e5"))
}

func TestTheSmallestGrids(t *testing.T) {
	const tiny = "axis v = interval(0, 1, points = 2)\naxis o = circle(1, points = 2)\naxis once = interval(0, 1, points = 2)\nlet miss = "
	for _, difference := range []string{
		"elliptic(v, boundary = v) - v",
		"elliptic(v, o, fixed = v == 0, flux = 2) - 2 * v",
		"elliptic(o, potential = 2, source = 4, drift = 1) - 2",
		"parabolic(once, o, v, fixed = 0, source = 3) - 3 * once",
		"feynman_kac(once, v, o, a = [[1, 0.5], [0.5, 1]], boundary = v) - v",
	} {
		libtest.Near(t, difference, []float64{largest(values(t, 4, tiny+difference))}, 1e-14, 0)
	}
}

func TestTheFixedPartMayBeUnknown(t *testing.T) {
	u := last(t, 8, "param p ~ normal(0, 1)\nlet miss = elliptic(x, y, fixed = x == p, source = 2, boundary = 1) - (2 - (1 - p - x)^2)")
	for _, side := range []float64{0, 1} {
		miss := libtest.Evaluate(t, u, ir.Values{ir.Leaves(ir.Parameter, u)[0]: {side}})
		libtest.Near(t, "the error", []float64{largest(miss)}, 1e-12, 0)
	}
}
