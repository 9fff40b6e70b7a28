package pde_test

import (
	"cmp"
	"fmt"
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

// The axes of the tests have n cells, or a multiple of n. They differ in length and in step.
const axes = `axis t = interval(0, 0.5, points = n + 1)
axis x = interval(0, 1, points = n + 1)
axis y = interval(0, 2, points = 1.5 * n + 1)
axis z = interval(-1, 0, points = n / 2 + 1)
axis r = circle(2 * pi, points = 2 * n)
axis s = circle(2 * pi, points = n + n / 2)`

func model(n int, lines string) string {
	return libtest.Statements(fmt.Sprint("const n = ", n), axes, lines)
}

// last returns the value of the last statement, on axes with n cells.
func last(t testing.TB, n int, lines string) *ir.Node {
	t.Helper()
	return libtest.Last(libtest.Model(t, model(n, lines), nil))
}

func values(t testing.TB, n int, lines string) []float64 {
	t.Helper()
	return libtest.Evaluate(t, last(t, n, lines), nil)
}

// largest returns the largest size of a value, or NaN if one is.
func largest(values []float64) float64 {
	if floats.HasNaN(values) {
		return math.NaN()
	}
	return floats.Norm(values, math.Inf(1))
}

// Each case defines the exact solution e, and then the computed one, u.
var manufactured = map[string]string{
	"line": `let e = sin(3 * x)
let u = elliptic(x, diffusion = exp(x), drift = 2 + x, potential = x, boundary = e,
  source = exp(x) * (9 * e - 3 * cos(3 * x)) + (2 + x) * 3 * cos(3 * x) + x * e)`,
	"variable diffusion": `let e = sin(2 * x + y)
let k = exp(x - y)
let u = elliptic(x, y, diffusion = k, source = k * (5 * e - cos(2 * x + y)), boundary = e)`,
	"anisotropy and drift, with the axes out of order": `let e = sin(2 * x + y)
let u = elliptic(y, x, diffusion = [0.1, 2 + y], drift = [-x, 3 * y], potential = 1 + x, boundary = e,
  source = (0.1 + 4 * (2 + y) + 1 + x) * e + (6 * y - x) * cos(2 * x + y))`,
	"indefinite": `let e = exp(x) * cos(y)
let u = elliptic(x, y, potential = -26, source = -26 * e, boundary = e)`,
	"Schrödinger": `let e = exp(x * y)
let u = schrodinger((x^2 + y^2) / 2, e)`,
	"Neumann": `let e = exp(x) * (1 + (y - 1)^2 / 2)
let u = elliptic(x, y, diffusion = 2, source = -2 * (e + exp(x)), boundary = e, fixed = x * (1 - x) == 0, flux = 2 * exp(x))`,
	"insulated corners": `let e = cos(pi * x) * cos(pi * y)
let u = elliptic(x, y, potential = 1, source = (1 + 2 * pi^2) * e, fixed = 0)`,
	"Robin with drift": `let e = exp(x)
let u = elliptic(x, diffusion = 1 + x, drift = 1, source = -(1 + x) * e, fixed = 0, transfer = 3,
  flux = where(x == 0, 2, 5 * e))`,
	"cylinder": `let e = x^2 * sin(r) + exp(x)
let u = elliptic(x, r, drift = [0, 1], source = (x^2 - 2) * sin(r) - exp(x) + x^2 * cos(r), boundary = e,
  fixed = x == 0, transfer = 1, flux = 2 * sin(r) + exp(1) + e)`,
	"torus": `let e = sin(r) * cos(s)
let u = elliptic(r, s, diffusion = 2 + sin(r), potential = 1, source = (5 + 2 * sin(r)) * e - cos(r)^2 * cos(s))`,
	"box": `let e = sin(x + y + z)
let u = elliptic(x, y, z, diffusion = exp(z), drift = [1, 0, x], boundary = e,
  source = exp(z) * (3 * e - cos(x + y + z)) + (1 + x) * cos(x + y + z))`,
	"heat": `let e = exp(-t) * sin(2 * x)
let u = parabolic(t, x, diffusion = 0.25, initial = sin(2 * x), boundary = e)`,
	"coefficients that change with time": `let e = sin(x + y + t)
let u = parabolic(t, x, y, diffusion = 1 + t, drift = [t, x], potential = t * y, initial = sin(x + y), boundary = e,
  source = (1 + t + x) * cos(x + y + t) + (2 + 2 * t + t * y) * e)`,
	"cooling": `let e = exp(-t) * cos(x)
let u = parabolic(t, x, initial = cos(x), fixed = 0, transfer = 2, flux = 2 * e - exp(-t) * sin(x))`,
	"transport round a ring": `let e = exp(-t) * sin(r - 2 * t)
let u = parabolic(t, r, drift = 2, initial = sin(r))`,
	"vanishing diffusion": `let e = exp(t) * cos(2 * x)
let a = x * (1 - x)
let u = feynman_kac(t, x, a = a, b = a, c = 1 + x, source = (2 * a + x) * e + 2 * a * exp(t) * sin(2 * x), boundary = e)`,
	"correlated diffusion": `let e = sin(2 * x + y + t)
let m = 0.5 * cos(x + y + t)
let u = feynman_kac(t, x, y, a = [[1 + x, m], [m, 1]], b = [y, -1], c = t, boundary = e,
  source = (2 * (1 + x) + 2 * m + 0.5 + t) * e - 2 * y * cos(2 * x + y + t))`,
}

// cells holds the coarser grid of the cases that need a smaller or a larger one than the rest.
var cells = map[string]int{"box": 8, "coefficients that change with time": 40}

func TestManufacturedSolutionsConvergeAtSecondOrder(t *testing.T) {
	for name, lines := range manufactured {
		n := cmp.Or(cells[name], 20)
		lines += "\nlet miss = u - e"
		coarse, fine := largest(values(t, n, lines)), largest(values(t, 2*n, lines))
		if order := math.Log2(coarse / fine); !(order > 1.75 && fine < 0.02) {
			t.Errorf("%s: the errors are %.3g and %.3g, of order %.2f", name, coarse, fine, order)
		}
	}
}
