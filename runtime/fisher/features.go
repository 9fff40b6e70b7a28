package fisher

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/combin"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// The features have levels 0…maxLevel. Level ℓ adds products of degree ℓ + 1, and halves the cells of
	// the hats, to 2^ℓ.
	maxLevel = 6
	// maxPairs bounds the products of degree 2, maxProducts those of each higher degree, and maxHats the
	// hats of one level.
	maxPairs, maxProducts, maxHats = 136, 84, 64
	// maxWeighted bounds the parameters whose scores give features past level 0.
	maxWeighted = 8
)

// features is a list of functions of a unit's observations, in nested sets. The first is the constant 1.
type features struct {
	*variables
	steps []func(*sheet)
	count int
	sizes []int // the number of features up to each level
	// monomials holds the products of the highest degree so far, and knots those of each variable's hats.
	monomials []monomial
	knots     map[int][]float64
}

// monomial is a feature that is a product of variables, of which last is the latest.
type monomial struct{ feature, last int }

// sheet holds the arrays for computing features on some draws, all as [row][draw].
type sheet struct {
	width                                  int
	raw, squashed, values, powers, scratch []float64
}

func (f *features) newSheet(memory *arena, width int) *sheet {
	return &sheet{width, memory.take(f.variables.count * width), memory.take(f.variables.count * width),
		memory.take(f.count * width), memory.take(f.rank * width), memory.take(f.rank * width)}
}

func (s *sheet) row(rows []float64, i int) []float64 { return rows[i*s.width:][:s.width] }

// evaluate sets the sheet's values from y, which is in the first of its raw rows.
func (f *features) evaluate(s *sheet) {
	f.complete(s.raw, s.scratch)
	for i := range f.sorted {
		f.squash(s.row(s.squashed, i), s.row(s.raw, i), s.scratch, i)
	}
	for _, step := range f.steps {
		step(s)
	}
}

// add appends a feature, and returns its number.
func (f *features) add(compute func(s *sheet, dst []float64)) int {
	i := f.count
	f.steps, f.count = append(f.steps, func(s *sheet) { compute(s, s.row(s.values, i)) }), i+1
	return i
}

func newFeatures(v *variables, levels int) *features {
	f := &features{variables: v, knots: map[int][]float64{}}
	f.monomials = []monomial{{f.add(func(s *sheet, dst []float64) { vec.Copy(dst, operand(one), 1, s.width) }), 0}}
	// With the surrogate's scores among the features, the bound is at least G.
	for i := v.firstScore(); i < v.count && !v.heavy; i++ {
		f.add(func(s *sheet, dst []float64) { copy(dst, s.row(s.raw, i)) })
	}
	for level := range levels + 1 {
		if f.directions != nil {
			f.addPowerSums(level + 1)
		}
		f.addMonomials(level + 1)
		f.addHats(level)
		f.sizes = append(f.sizes, f.count)
	}
	return f
}

// addMonomials adds the products of a degree, of as many leading variables as there is room for.
func (f *features) addMonomials(degree int) {
	first, count, room := 0, f.rank, maxProducts
	if f.directions != nil {
		first, count = f.rank, f.firstScore()-f.rank
	}
	if degree == 2 {
		room = maxPairs
	}
	for combin.Binomial(count+degree-1, degree) > room {
		count--
	}
	lower := f.monomials
	f.monomials = nil
	for i := range count {
		for _, m := range lower {
			if m.last <= i {
				f.monomials = append(f.monomials, monomial{f.add(func(s *sheet, dst []float64) {
					apply(vec.Mul, dst, s.row(s.values, m.feature), s.row(s.squashed, first+i))
				}), i})
			}
		}
	}
}

// addPowerSums adds sums of a power of all the coordinates, weighted as the surrogate's scores weigh
// them. They span the score of many independent values that are not normal, at little cost.
func (f *features) addPowerSums(degree int) {
	n, first := f.rank, f.count
	var weights []float64
	for k := range min(f.params, maxWeighted) {
		weights = append(weights, f.meanSlopes[k*n:][:n]...)
		for i := range n {
			weights = append(weights, f.covSlopes[(k*n+i)*n+i])
		}
	}
	f.count += len(weights) / n
	f.steps = append(f.steps, func(s *sheet) {
		if y := s.squashed[:len(s.powers)]; degree == 1 {
			copy(s.powers, y)
		} else {
			apply(vec.Mul, s.powers, s.powers, y)
		}
		multiply(s.values[first*s.width:], weights, s.powers, n)
	})
}

// local returns the variables that get hats, the most useful first.
func (f *features) local() (rows []int) {
	if f.directions != nil {
		rows = append(rows, f.rank, f.rank+1)
		for k := range min(f.params, maxWeighted/2) {
			rows = append(rows, f.firstScore()+k, f.firstScore()+f.params+k)
		}
	}
	for i := 0; i < f.rank && f.rank <= maxLeading; i++ {
		rows = append(rows, i)
	}
	return rows
}

// addHats adds a knot in each cell of the piecewise-linear functions of single variables, which follow
// sharp edges. The knots are quantiles, and lie closer in the tails.
func (f *features) addHats(level int) {
	cells, rows := 1<<level, f.local()
	for _, i := range rows[:min(len(rows), 2*maxHats/cells)] {
		for j := 1; j < cells; j += 2 {
			share := (1 - math.Cos(math.Pi*float64(j)/float64(cells))) / 2
			f.addHat(i, f.sorted[i][int(share*float64(len(f.sorted[i])))])
		}
	}
}

// addHat adds the function that is 0 at the neighbouring knots and beyond, and bends at this one. Where
// it has no neighbour it goes on rising.
func (f *features) addHat(i int, knot float64) {
	const apart = 1e-7
	knots := f.knots[i]
	at, _ := slices.BinarySearch(knots, knot)
	if at > 0 && knot-knots[at-1] < apart || at < len(knots) && knots[at]-knot < apart {
		return
	}
	line := func(zeroAt, oneAt float64) []float64 {
		return []float64{1 / (oneAt - zeroAt), zeroAt / (zeroAt - oneAt)}
	}
	var rising, falling []float64
	switch at {
	case len(knots):
		rising = line(knot, knot+1)
	case 0:
		rising = line(knot, knot-1)
	default:
		rising, falling = line(knots[at-1], knot), line(knots[at], knot)
	}
	f.knots[i] = slices.Insert(knots, at, knot)
	f.add(func(s *sheet, dst []float64) {
		u := operand(s.row(s.squashed, i))
		vec.MulAdd(dst, u, operand(rising[:1]), operand(rising[1:]), 1, s.width)
		if falling != nil {
			vec.MulAdd(s.scratch, u, operand(falling[:1]), operand(falling[1:]), 1, s.width)
			apply(vec.Min, dst, dst, s.row(s.scratch, 0))
		}
		apply(vec.Max, dst, dst, zero)
	})
}
