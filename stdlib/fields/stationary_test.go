package fields

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
)

// exactMatern takes K_ν(x) = ∫ exp(−x cosh t) cosh νt dt by the trapezoid rule.
func exactMatern(nu, r float64) float64 {
	x := math.Sqrt(2*nu) * r
	switch {
	case x == 0:
		return 1
	case nu == 1.5:
		return (1 + x) * math.Exp(-x)
	case math.IsInf(nu, 1):
		return math.Exp(-r * r / 2)
	}
	logGamma, _ := math.Lgamma(nu)
	scale, step, sum := math.Ln2+nu*math.Log(x/2)-logGamma, 0.4/math.Sqrt(4+nu+x), 0.0
	for t, reach := 0.0, math.Asinh((nu+40)/x)+2; t < reach; t += step {
		sum += math.Exp(scale-x*math.Cosh(t)+nu*t) * (1 + math.Exp(-2*nu*t)) / 2
	}
	return step * (sum - math.Exp(scale-x)/2)
}

// gridCorrelation returns the correlation between flat positions, summed over the ways round circles.
func gridCorrelation(axes []*ir.Axis, correlation func(r float64) float64) func(i, j int) float64 {
	known := map[float64]float64{}
	steps := make([]float64, len(axes))
	for a, axis := range axes {
		steps[a], _ = axis.Step().Literal()
	}
	var sum func(a, i, j int, square float64) float64
	sum = func(a, i, j int, square float64) (total float64) {
		if a < 0 {
			if _, ok := known[square]; !ok {
				known[square] = correlation(math.Sqrt(square))
			}
			return known[square]
		}
		n, turns := axes[a].Dim.Len, 0
		if axes[a].Periodic {
			turns = 8
		}
		for turn := -turns; turn <= turns; turn++ {
			d := float64(i%n-j%n+turn*n) * steps[a]
			total += sum(a-1, i/n, j/n, square+d*d)
		}
		return total
	}
	variance := sum(len(axes)-1, 0, 0, 0)
	return func(i, j int) float64 { return sum(len(axes)-1, i, j, 0) / variance }
}

// side describes an axis; a negative length stands for a circle.
type side struct {
	length float64
	points int
}

func (b *bench) axes(sides []side) (axes []*ir.Axis, values []ir.Value) {
	for _, s := range sides {
		axis := b.NewAxis(s.points, b.Number(0), b.Number(math.Abs(s.length)), s.length < 0)
		axes, values = append(axes, axis), append(values, axis)
	}
	return axes, values
}

// stationary draws a Matérn field, or a squared-exponential one for infinite smoothness.
func (b *bench) stationary(places []ir.Value, smoothness, length *ir.Node) (u, noise *ir.Node) {
	if nu, _ := smoothness.Literal(); math.IsInf(nu, 1) {
		return b.draw("squared_exponential", append(slices.Clone(places), length, b.Number(1))...)
	}
	return b.draw("matern", append(slices.Clone(places), smoothness, length, b.Number(1))...)
}

func TestGridCovariance(t *testing.T) {
	inf, wide := math.Inf(1), []float64{1e-4, 0.01, 0.05, 0.1, 0.2, 0.6, 3, 1000}
	for _, c := range []struct {
		sides      []side
		smoothness float64
		varies     bool
		lengths    []float64
		tolerance  float64
	}{
		{[]side{{1, 65}, {1, 65}}, 1.5, false, wide, 3e-4},
		{[]side{{1, 33}, {1, 32}}, 0.5, false, wide, 3e-4},
		{[]side{{1, 33}, {1, 33}}, 0.05, true, wide, 3e-4},
		{[]side{{1, 41}, {1, 41}}, 100, true, []float64{0.06, 0.07, 0.08, 0.09, 0.1, 0.15, 0.3, 1}, 1e-3},
		{[]side{{1, 30}, {10, 41}}, 2.2, false, wide, 3e-4},
		{[]side{{1, 2}, {1, 5}}, 1, false, wide, 3e-4},
		{[]side{{1, 17}, {1, 17}, {1, 17}}, 1.5, false, []float64{0.15, 0.6}, 5e-4},
		{[]side{{-1, 40}, {1, 33}}, 1.5, false, []float64{0.02, 0.1, 0.5}, 3e-4},
		{[]side{{-1, 14}, {-2, 15}}, 1.5, false, []float64{0.02, 0.1, 0.5}, 3e-4},
		{[]side{{-1, 50}}, 0.8, true, []float64{0.02, 0.5}, 3e-4},
		{[]side{{1, 3001}}, 1.5, false, wide, 3e-4},
		{[]side{{2, 60}}, 1.5, false, wide, 1e-9},
		{[]side{{2, 60}}, 4.5, false, wide, 1e-9},
		{[]side{{2, 60}}, 0.3, false, wide, 1e-6},
		{[]side{{2, 60}}, 0.01, true, wide, 1e-6},
		{[]side{{2, 60}}, 2, true, wide, 1e-6},
		{[]side{{2, 60}}, 100, true, wide, 1e-6},
		{[]side{{1, 65}, {2, 40}}, inf, false, wide, 1e-9},
		{[]side{{-1, 20}, {2, 9}}, inf, false, []float64{0.02, 0.1, 0.5}, 1e-9},
		{[]side{{1, 1001}}, inf, false, []float64{0.001, 0.02, 0.025, 0.03, 0.035, 0.04, 0.06, 0.3, 10}, 5e-4},
	} {
		t.Run(fmt.Sprint(c.sides, c.smoothness), func(t *testing.T) {
			b := newBench(t)
			axes, places := b.axes(c.sides)
			length := b.param(1)
			u, noise := b.stationary(places, b.scalar(c.smoothness, c.varies), length)
			for _, l := range c.lengths {
				b.at[length][0] = l
				want := gridCorrelation(axes, func(r float64) float64 { return exactMatern(c.smoothness, r/l) })
				b.near(fmt.Sprint("the error at length ", l), b.covarianceError(u, noise, want), 0, c.tolerance)
			}
		})
	}
}

func TestCovarianceOnRandomGrids(t *testing.T) {
	source := rand.New(rand.NewPCG(5, 6))
	logUniform := func(least, most float64) float64 { return least * math.Pow(most/least, source.Float64()) }
	for range 12 {
		sides := make([]side, 2+source.IntN(2))
		for i := range sides {
			sides[i] = side{logUniform(0.5, 3), 2 + source.IntN([]int{70, 20}[len(sides)-2])}
		}
		if source.IntN(3) == 0 {
			sides[source.IntN(len(sides))].length = -3
		}
		b, nu := newBench(t), logUniform(0.5, 100)
		if len(sides) == 3 {
			nu = 1.5 // whose reference is quick
		}
		axes, places := b.axes(sides)
		length := b.param(1)
		u, noise := b.stationary(places, b.Number(nu), length)
		for range 3 {
			l := logUniform(0.03, 1.5)
			b.at[length][0] = l
			want := gridCorrelation(axes, func(r float64) float64 { return exactMatern(nu, r/l) })
			b.near(fmt.Sprint("the error at ", sides, nu, l), b.covarianceError(u, noise, want), 0, 1e-3)
		}
	}
}

func TestAxesThatDependOnInputs(t *testing.T) {
	b := newBench(t)
	depth := b.leaf(ir.Covariate, []float64{1})
	x, y := b.interval(1, 25), b.NewAxis(25, b.Number(0), depth, false)
	u, noise := b.stationary([]ir.Value{x, y}, b.Number(1.5), b.Number(0.3))
	for _, d := range []float64{0.4, 2.9} {
		b.at[depth][0] = d
		want := gridCorrelation([]*ir.Axis{x, b.interval(d, 25)}, func(r float64) float64 { return exactMatern(1.5, r/0.3) })
		b.near("the error", b.covarianceError(u, noise, want), 0, 3e-4)
	}
	if b.at[depth][0] = 10; !math.IsNaN(b.eval(u)[0]) {
		t.Error("an axis far outside the design gave a number")
	}
}

func TestScatteredPoints(t *testing.T) {
	xs, ys := normals(300)[:150], normals(300)[150:]
	xs[1], ys[1], xs[50], ys[50] = xs[0], ys[0], xs[0]+1e-9, ys[0]
	for _, nu := range []float64{1.5, 1.2, math.Inf(1)} {
		for _, l := range []float64{0.1, 2, 500} {
			for _, role := range []ir.Role{0, ir.Covariate} {
				b, rows := newBench(t), ir.NewDim("rows", len(xs), ir.Rows)
				places := []ir.Value{b.Constant(slices.Concat(xs, ys), ir.List(2), ir.NestedList(1, len(xs)))}
				if role != 0 {
					places = []ir.Value{b.leaf(role, xs, rows), b.leaf(role, ys, rows)}
				}
				u, noise := b.stationary(places, b.Number(nu), b.Number(l))
				want := func(i, j int) float64 { return exactMatern(nu, math.Hypot(xs[i]-xs[j], ys[i]-ys[j])/l) }
				b.near(fmt.Sprint("the error at ", nu, l, role), b.covarianceError(u, noise, want), 0, 1e-7)
			}
		}
	}
}

func TestSingularCovarianceHasTheRightDerivative(t *testing.T) {
	xs := normals(300)
	for _, l := range []float64{0.05, 1, 100} {
		b := newBench(t)
		length := b.param(l)
		u, noise := b.draw("squared_exponential", b.leaf(ir.Covariate, xs, ir.NewDim("rows", len(xs), ir.Rows)), length, b.Number(1))
		_, slopes := ir.Forward(ir.Substitution{length: length}, covariances(u, noise, []int{200}))
		for j, got := range b.eval(slopes[0]) {
			z := (xs[j] - xs[200]) / l
			b.near(fmt.Sprint("the slope in log length at ", l), got, z*z*math.Exp(-z*z/2), 1e-9)
		}
	}
}

func TestStationaryDerivatives(t *testing.T) {
	for _, sides := range [][]side{{{1, 12}}, {{-1, 12}}, {{1, 7}, {-1, 6}}, {{1, 23}, {1, 21}}} {
		b := newBench(t)
		_, places := b.axes(sides)
		u, _ := b.draw("matern", append(places, b.param(1.3), b.param(0.2), b.param(2))...)
		b.check(u, 1e-5)
	}
	for _, sides := range [][]side{{{1, 9}, {-1, 8}}, {{1, 300}}} {
		b := newBench(t)
		_, places := b.axes(sides)
		u, _ := b.draw("squared_exponential", append(places, b.param(0.15), b.param(2))...)
		b.check(u, 1e-4)
	}
	b := newBench(t)
	u, _ := b.draw("matern", b.list(0, 0.3, 0.3, 1), b.param(1.3), b.param(0.5), b.Number(1))
	b.check(u, 1e-5)
	u, _ = b.draw("matern", b.interval(1, 11).Node(), b.param(0.8), b.param(0.5), b.Number(1))
	b.check(u, 1e-5)
}

// modeVariances returns the variance that each of the first ranked modes adds to the mean point.
func (b *bench) modeVariances(u, noise *ir.Node, count int) []float64 {
	which, size := ir.NewDim("which", count, ir.Direction), noise.Shape.Size()
	picks := make([]float64, count*size)
	for i := range count {
		if leading := noise.Op.(*ir.Leaf).Leading; leading != nil {
			picks[i*size+leading[i]] = 1
		} else {
			picks[i*size+i] = 1
		}
	}
	modes := ir.Substitution{noise: b.Constant(picks, noise.Shape.With(which)...)}.Of(u)
	return b.eval(modes.Square().Sum(u.Shape...).Times(1 / float64(u.Shape.Size())))
}

func TestLeadingModesHoldMostOfTheVariance(t *testing.T) {
	// The 64 leading eigenvalues of the covariance matrix hold these shares (from ARPACK).
	for length, best := range map[float64]float64{0.2: 0.968, 0.6: 0.9986} {
		b := newBench(t)
		u, noise := b.stationary([]ir.Value{b.interval(1, 65), b.interval(1, 65)}, b.Number(1.5), b.param(length))
		b.near("the share left", 1-floats.Sum(b.modeVariances(u, noise, 64)), 1-best, 1.2*(1-best))
	}
}

func TestConstantLinesAreInKarhunenLoeveOrder(t *testing.T) {
	b := newBench(t)
	u, noise := b.stationary([]ir.Value{b.interval(1, 200)}, b.Number(math.Inf(1)), b.Number(0.2))
	if noise.Shape.Size() > 25 {
		t.Errorf("a smooth line takes %v", noise.Shape)
	}
	variances := b.modeVariances(u, noise, 12)
	if slices.Reverse(variances); !slices.IsSorted(variances) {
		t.Errorf("the variances are out of order: %v", variances)
	}
}

func TestListsOfFieldsAreIndependent(t *testing.T) {
	b := newBench(t)
	x, lengths := b.interval(1, 10), []float64{0.2, 0.7}
	u, noise := b.stationary([]ir.Value{x}, b.Number(1.5), b.list(lengths...))
	b.near("the error", b.covarianceError(u, noise, func(i, j int) float64 {
		if i/10 != j/10 {
			return 0
		}
		return exactMatern(1.5, math.Abs(float64(i-j))/9/lengths[i/10])
	}), 0, 1e-9)
	if leading := noise.Op.(*ir.Leaf).Leading; !slices.Equal(leading[:4], []int{0, 10, 1, 11}) {
		t.Errorf("the leading entries are %v", leading)
	}
}
