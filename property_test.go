package hbm_test

import (
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan/plantest"
)

var models = flag.Int("models", 60, "the number of random models in each property test")

// extent is the set of dimensions that a generated expression may have.
type extent uint8

const (
	overT extent = 1 << iota
	overX
	overList
	overRows
	overOne // a list of one
)

// author writes a random, well-typed model. Each expression has at most the dimensions asked for.
type author struct {
	*rand.Rand
	// plain keeps to the operations that can have closed-form moments.
	plain bool
	names map[string]extent
}

func (a *author) oneOf(choices ...string) string { return choices[a.IntN(len(choices))] }

func (a *author) atom(e extent) string {
	var fitting []string
	for _, name := range slices.Sorted(maps.Keys(a.names)) {
		if a.names[name]&^e == 0 {
			fitting = append(fitting, name)
		}
	}
	return a.oneOf(fitting...)
}

// whole returns an expression that certainly has the dimension d, and may have those in e.
func (a *author) whole(d, e extent, depth int) string {
	carriers := map[extent][]string{overT: {"t", "f"}, overX: {"x", "g"}, overList: {"b", "v", "[1, -2, 0.5]"}}
	return fmt.Sprintf("(%s %s %s)", a.oneOf(carriers[d]...), a.oneOf("+", "-", "*"), a.expr(e|d, depth))
}

func (a *author) expr(e extent, depth int) string {
	if depth <= 0 {
		return a.atom(e)
	}
	for {
		if text := a.form(e, depth-1); text != "" {
			return text
		}
	}
}

// form returns "" if the form that it drew does not suit.
func (a *author) form(e extent, depth int) string {
	sub := func() string { return a.expr(e, a.IntN(depth+1)) }
	when := func(suits bool, format string, args ...any) string {
		if !suits {
			return ""
		}
		return fmt.Sprintf(format, args...)
	}
	free := e&(overList|overOne) == 0
	switch a.IntN(24) {
	case 0, 1, 2, 3:
		return fmt.Sprintf("(%s %s %s)", a.expr(e, depth), a.oneOf("+", "-", "*"), sub())
	case 4:
		return "(" + a.expr(e, depth) + ")^2"
	case 5:
		return fmt.Sprintf("(%s / %s)", a.expr(e, depth), a.oneOf("theta", "z", "(2 + sigma^2)", "exp(0.3 * e)"))
	case 6:
		return fmt.Sprintf(a.oneOf("exp(0.2 * (%s - %s))", "sqrt(exp(0.2 * (%s + %s)))", "log(theta * exp(0.1 * %s * %s))"), a.atom(e), a.atom(e))
	case 7:
		return when(!a.plain, a.oneOf("tanh(%s)", "sin(%s)", "abs(%s)", "softplus(%s)", "max(%s, 0.123)", "log(1 + (%s)^2)"), a.expr(e, depth))
	case 8:
		return fmt.Sprintf("where(%s, %s, %s)", a.condition(e), a.expr(e, depth), sub())
	case 9:
		return when(e&overT != 0, a.oneOf("where(t > 0, %s / t, 0)", "where(t > 0.3, log(theta * (t - 0.3)) * %s, 1)"), a.expr(e, depth))
	case 10:
		return fmt.Sprintf("integral(%s, t)", a.whole(overT, e, depth))
	case 11:
		return fmt.Sprintf("integral(%s, x)", a.whole(overX, e, depth))
	case 12:
		return when(e&overT != 0, a.oneOf("cumint(%s, t)", "derivative(%s, t)"), a.whole(overT, e, depth))
	case 13:
		return when(e&overList != 0, "project(%s, legendre(t, 3))", a.whole(overT, e&overRows, depth))
	case 14:
		return fmt.Sprintf("%s[t = %s]", a.whole(overT, e, depth), a.place(e))
	case 15:
		return fmt.Sprintf("%s[x = %s]", a.whole(overX, e, depth), a.place(e))
	case 16:
		return when(e&overOne == 0, "%s[%d]", a.whole(overList, e, depth), 1+a.IntN(3))
	case 17:
		return when(e&overList != 0, "[%s, %s, %s]", a.expr(e&^overList, depth), a.expr(e&^overList, 0), a.expr(e&^overList, depth/2))
	case 18:
		return when(e&overList != 0, "(%s @ %s)", a.oneOf("m", "transpose(m)", "[[1, 2, 0], [0, theta, 1], [3, 0, e]]"), a.whole(overList, 0, depth))
	case 19:
		return when(free, "sum(%s)", a.whole(overList, 0, depth))
	case 20:
		return when(e&overX != 0, "elliptic(x, diffusion = %s, source = %s, boundary = %s)", a.conductivity(), a.expr(e&(overX|overList), depth), a.atom(0))
	case 21:
		return fmt.Sprintf("elliptic(x, y, diffusion = %s, source = %s)[x = %s, y = 0.4]", a.conductivity(), a.expr(overX, depth), a.place(e))
	case 22:
		return fmt.Sprintf("parabolic(t, x, diffusion = %s, source = %s, initial = %s)[t = %s, x = 0.3]",
			a.conductivity(), a.expr(overX|overT, depth), a.atom(overX), a.place(e))
	}
	return when(e&overOne != 0, "[%s]", a.expr(e&^overOne, depth))
}

func (a *author) condition(e extent) string {
	choices := []string{"z > 0.6", "theta > 1.5"}
	if e&overT != 0 {
		choices = append(choices, "t < 0.45")
	}
	if !a.plain {
		choices = append(choices, "e > 0.1")
	}
	return a.oneOf(choices...)
}

func (a *author) place(e extent) string {
	choices := []string{"0", "0.37", "z / 2", "theta / 4.1"}
	if e&overList != 0 {
		choices = append(choices, "[0.1, 0.5, 0.2]")
	}
	if e&overRows != 0 {
		choices = append(choices, "(time / 2)")
	}
	return a.oneOf(choices...)
}

func (a *author) conductivity() string {
	if a.plain {
		return a.oneOf("1", "1 + x", "theta + x", "z")
	}
	return a.oneOf("1", "1 + x", "theta + x", "z", "exp(0.3 * g)")
}

func (a *author) model() string {
	a.names = map[string]extent{
		"0.7": 0, "theta": 0, "sigma": 0, "z": 0, "e": 0, "one": overOne,
		"t": overT, "f": overT, "x": overX, "g": overX, "b": overList, "v": overList,
	}
	lines := []string{
		"param theta ~ uniform(1, 2)", "param sigma ~ uniform(1, 2)", "param b[3] ~ normal(0, 1)", "param one[1] ~ normal(0, 1)",
		"let m = [[1, 0.5, 0], [sigma, 1, 2], [0, -1, 0.3]]",
		fmt.Sprintf("axis x = interval(0, 1, points = %d)", 3+a.IntN(5)), "axis y = interval(0, 1, points = 4)",
	}
	extents := []extent{0, 0, overList, overOne, overT}
	if a.IntN(3) == 0 {
		lines, a.names["time"], extents = append(lines, "unit by subject {", "input time[]"), overRows, []extent{overRows}
	} else {
		lines = append(lines, "unit {")
	}
	lines = append(lines, "input z",
		fmt.Sprintf("axis t = interval(0, %s, points = %d)", a.oneOf("1", "1", "z + 0.5"), 2+a.IntN(12)),
		"latent e ~ "+a.oneOf("normal(0, 1)", "normal(theta, 0.3 * sigma)"),
		"latent v[3] ~ "+a.oneOf("normal(0, 1)", "normal(b, 0.5)", "normal(e, 1)"),
		"latent f ~ "+a.oneOf("brownian(t)", "ornstein_uhlenbeck(t, theta, sigma)", "brownian_bridge(t)"),
		"latent g ~ "+a.oneOf("brownian(x)", "matern(x, smoothness = 1.5, length = 0.4, sd = sigma)"))
	for i := range a.IntN(3) {
		e := []extent{0, overT, overX, overT | overX, overList | overT}[a.IntN(5)]
		lines = append(lines, fmt.Sprintf("let w%d = %s", i, a.expr(e, 2)))
		a.names[fmt.Sprint("w", i)] = e
	}
	for i := range 1 + a.IntN(2) {
		mean := a.expr(extents[a.IntN(len(extents))], 2+a.IntN(3))
		lines = append(lines, fmt.Sprintf("observe o%d ~ normal(%s, %s)", i, mean, a.oneOf("0.1", "sigma", "exp(0.1 * e)")))
	}
	return strings.Join(append(lines, "}"), "\n")
}

// forRandomModels checks a property of each model, which is a function of its number alone.
func forRandomModels(t *testing.T, plain bool, property func(*testing.T, *plantest.Unit, *rand.Rand)) {
	for seed := range *models {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			a := &author{Rand: rand.New(rand.NewPCG(uint64(seed), 1)), plain: plain}
			source := a.model()
			defer func() {
				if t.Failed() {
					t.Log("\n" + source)
				}
			}()
			property(t, plantest.Lower(t, source, 1+a.IntN(4)), a.Rand)
		})
	}
}

// somewhere gives values to the leaves with the roles: inputs lie in (0.5, 1), and parameters in (1, 2).
func somewhere(random *rand.Rand, roles ir.Role, outputs ...*ir.Node) ir.Values {
	values := ir.Values{}
	for _, leaf := range ir.Leaves(roles, outputs...) {
		for range leaf.Shape.Size() {
			value := 1 + random.Float64()
			if leaf.DependsOn(ir.Covariate) {
				value /= 2
			} else if leaf.DependsOn(ir.Noise) {
				value = random.NormFloat64()
			}
			values[leaf] = append(values[leaf], value)
		}
	}
	return values
}

func largest(values []float64) float64 { return max(1, slices.Max(values), -slices.Min(values)) }

func requireNear(t *testing.T, what string, got, want []float64, tolerance float64) {
	t.Helper()
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= tolerance) {
			t.Fatalf("%s, entry %d: got %v, want %v", what, i, got[i], want[i])
		}
	}
}

// overBatch runs the outputs with the wide leaves taken from the members, and returns [output][entry][member].
func overBatch(t *testing.T, members []ir.Values, wide ir.Role, outputs ...*ir.Node) [][]float64 {
	with, table := ir.Substitution{}, &lanes.Table{Count: len(members), Values: ir.Values{}}
	for leaf, first := range members[0] {
		if !leaf.DependsOn(wide) {
			table.Values[leaf] = first
			continue
		}
		with[leaf] = leaf.Batched()
		for entry := range first {
			for _, member := range members {
				table.Values[with[leaf]] = append(table.Values[with[leaf]], member[leaf][entry])
			}
		}
	}
	outputs = ir.Substitute(with, outputs...)
	for i, n := range outputs {
		outputs[i] = n.Expand(ir.Batch)
	}
	program, err := lanes.Compile(outputs...)
	if err != nil {
		t.Fatal(err)
	}
	m := program.Borrow()
	m.Load(table)
	results, err := m.Collect(0, table.Count)
	if err != nil {
		t.Fatal(err)
	}
	return results
}

// membersOf returns values for each member, which differ in the leaves with the wide roles.
func membersOf(random *rand.Rand, count int, shared ir.Values, wide ir.Role, outputs ...*ir.Node) []ir.Values {
	members := make([]ir.Values, count)
	for i := range members {
		members[i] = maps.Clone(shared)
		maps.Copy(members[i], somewhere(random, wide, outputs...))
	}
	return members
}

func column(values []float64, count, member int) (entries []float64) {
	for entry := range slices.Chunk(values, count) {
		entries = append(entries, entry[member])
	}
	return entries
}

func TestThePlanAgreesWithThePlainGraph(t *testing.T) {
	forRandomModels(t, false, func(t *testing.T, u *plantest.Unit, random *rand.Rand) {
		plain, theta := u.PlainSignal(), u.Model.Leaves()
		values, slopes, _ := u.Model.Differentiate(u.Signal)
		weights := u.Model.Graph.Tabulate(u.Entry, func(int) float64 { return random.NormFloat64() })
		_, parts := ir.Reverse(u.Signal, weights, theta...)
		gradient := ir.Flatten(ir.NewDim("parameter", len(u.Model.Names), ir.Inner), ir.ShapesOf(theta), parts)

		all := append([]*ir.Node{plain, u.Signal}, theta...)
		wide := []ir.Role{ir.Noise, ir.Noise | ir.Covariate, ir.Supplied}[random.IntN(3)]
		count := []int{1, 2, 7, 8, 33, 530}[random.IntN(6)]
		members := membersOf(random, count, somewhere(random, ir.Supplied, all...), wide, all...)
		got := overBatch(t, members, wide, u.Signal, values[0], slopes[0], gradient)

		for _, member := range []int{random.IntN(count), count - 1} {
			want := plantest.Evaluate(t, plain, members[member])
			requireNear(t, "the signal", column(got[0], count, member), want, 1e-8*largest(want))
			requireNear(t, "the signal beside its slopes", column(got[1], count, member), want, 1e-8*largest(want))
			differences, pulled := plantest.Differences(t, plain, members[member], theta), []float64(nil)
			for slope := range slices.Chunk(column(got[2], count, member), len(want)) {
				sum := 0.0
				for i, w := range weights.Fold() {
					sum += w * slope[i]
				}
				pulled = append(pulled, sum)
			}
			scale := largest(slices.Concat(want, differences))
			requireNear(t, "the slopes", column(got[2], count, member), differences, 1e-5*scale)
			requireNear(t, "the gradient", column(got[3], count, member), pulled, 1e-8*scale)
		}
	})
}

func TestClosedFormsAgreeWithSimulation(t *testing.T) {
	const draws, errors = 4000, 7
	found, tried := 0, 0
	forRandomModels(t, true, func(t *testing.T, u *plantest.Unit, random *rand.Rand) {
		tried++
		exact, ok := closedform.Of(u.Signal, u.Index)
		if !ok {
			return
		}
		found++
		plain := u.PlainSignal()
		at := somewhere(random, ir.Moving, plain, u.Signal)
		mean, cov := plantest.Evaluate(t, exact.Mean.Expand(u.Entry), at), plantest.Evaluate(t, exact.Cov, at)
		sample := overBatch(t, membersOf(random, draws, at, ir.Noise, plain), ir.Noise, plain)[0]
		check := func(what string, want, floor float64, value func(draw int) float64) {
			sum, squares := 0.0, 0.0
			for draw := range draws {
				d := value(draw) - want
				sum, squares = sum+d, squares+d*d
			}
			requireNear(t, what, []float64{want}, []float64{want + sum/draws}, errors*math.Sqrt(squares)/draws+floor)
		}
		for i := range mean {
			check("the mean", mean[i], 1e-9*largest(mean), func(draw int) float64 { return sample[i*draws+draw] })
			for j := range i + 1 {
				check("the covariance", cov[i*len(mean)+j], 1e-9*largest(cov), func(draw int) float64 {
					return (sample[i*draws+draw] - mean[i]) * (sample[j*draws+draw] - mean[j])
				})
			}
		}
	})
	if found < tried/3 {
		t.Errorf("only %d of %d models have closed forms", found, tried)
	}
}
