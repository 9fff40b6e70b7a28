package conjugate

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
)

// maxAtomCuts is the most atoms at which the base is cut, so that a quantile between them is right.
const maxAtomCuts = 256

// distribution is the posterior of a Pitman–Yor process with the discount σ and the mass M, given K distinct
// values: R·Σ Wⱼ δ(xⱼ) + (1 − R)·Q, where R ~ Beta(n − σK, M + σK), W ~ Dirichlet(nⱼ − σ) and Q ~ PY(σ, M + σK).
//
// A draw is a list of masses, for the atoms and then for the cells of the base, that is yet to be
// normalised. An atom's is Gamma(nⱼ − σ). Those of Q are tempered stable at a Gamma((M + σK)/σ) time (Pitman and
// Yor, "The two-parameter Poisson–Dirichlet distribution derived from a stable subordinator", proposition 21).
type distribution struct {
	partition
	queries               []query
	discount, weight      float64 // σ and M + σK
	atoms, counts, shapes []float64
	integrands            [][]float64
	upTo                  [][2]int // for each query, the numbers of atoms and of cells at or below it
}

func (m *Model) newDistribution(s Sample, discount, mass float64) (d *distribution, err error) {
	d = &distribution{queries: m.queries, discount: discount, weight: mass + discount*float64(len(s.values))}
	cuts, hasQuantiles := m.points(ir.CDF), len(m.points(ir.Quantile)) > 0
	for i, x := range s.values {
		// Atoms that no reading tells apart are drawn as one.
		if i == 0 || hasQuantiles || len(m.integrands) > 0 || sort.SearchFloat64s(cuts, x) != sort.SearchFloat64s(cuts, s.values[i-1]) {
			d.atoms, d.counts, d.shapes = append(d.atoms, x), append(d.counts, 0), append(d.shapes, 0)
		}
		d.counts[len(d.atoms)-1] += s.counts[i]
		d.shapes[len(d.atoms)-1] += s.counts[i] - discount
	}
	for i := 0; hasQuantiles && i < len(d.atoms); i += 1 + len(d.atoms)/maxAtomCuts {
		cuts = append(cuts, d.atoms[i])
	}
	if d.partition, err = m.partition(m.Measure.Base, cuts); err != nil {
		return nil, err
	}
	for _, q := range m.queries {
		d.upTo = append(d.upTo, [2]int{countUpTo(d.atoms, q.at), countUpTo(d.edges, q.at)})
	}
	d.integrands, err = m.integrate(d.atoms, d.partition)
	return d, err
}

func (d *distribution) sampler(random source) func([]float64) {
	r := d.newReader()
	atoms, cells := r.masses[:len(d.atoms)], r.masses[len(d.atoms):]
	return func(answers []float64) {
		// All the masses can underflow only if the data and the prior together weigh next to nothing.
		for clear(r.masses); floats.Sum(r.masses) == 0; {
			for j, shape := range d.shapes {
				atoms[j] = random.gamma(shape)
			}
			d.drawBase(random, cells)
		}
		r.answer(answers)
	}
}

func (d *distribution) drawBase(random source, cells []float64) {
	if d.discount == 0 {
		for i, p := range d.probabilities {
			cells[i] = random.gamma(d.weight * p)
		}
		return
	}
	time := random.gamma(d.weight / d.discount)
	for i, p := range d.probabilities {
		cells[i] = random.temperedStable(d.discount, time*p)
	}
}

func (d *distribution) plugIn(answers []float64) {
	r := d.newReader()
	copy(r.masses, d.counts)
	r.answer(answers)
}

// reader answers the queries for one list of masses.
type reader struct {
	*distribution
	masses []float64
	// inAtoms[j] is the mass of the first j atoms, and inCells[i] that of the first i cells.
	inAtoms, inCells []float64
}

func (d *distribution) newReader() reader {
	atoms, cells := len(d.atoms), len(d.edges)
	return reader{d, make([]float64, atoms+cells), make([]float64, atoms+1), make([]float64, cells+1)}
}

func (r reader) answer(answers []float64) {
	floats.CumSum(r.inAtoms[1:], r.masses[:len(r.atoms)])
	floats.CumSum(r.inCells[1:], r.masses[len(r.atoms):])
	total, integrands := r.inAtoms[len(r.atoms)]+r.inCells[len(r.edges)], r.integrands
	for i, q := range r.queries {
		switch q.functional {
		case ir.CDF:
			answers[i] = (r.inAtoms[r.upTo[i][0]] + r.inCells[r.upTo[i][1]]) / total
		case ir.Quantile:
			const rounding = 1e-14
			answers[i] = r.quantile(q.at * total * (1 - rounding))
		default:
			answers[i], integrands = floats.Dot(integrands[0], r.masses)/total, integrands[1:]
		}
	}
}

// quantile returns the least value up to which there is that much mass.
func (r reader) quantile(mass float64) float64 {
	j := sort.Search(len(r.atoms), func(j int) bool { return r.inAtoms[j+1]+r.baseUpTo(r.atoms[j]) >= mass })
	x := r.baseQuantile(mass - r.inAtoms[j])
	if j < len(r.atoms) {
		return min(x, r.atoms[j])
	}
	return min(x, r.edges[len(r.edges)-1])
}

// baseUpTo returns the mass of the base up to x. A cell's mass lies evenly across it, or at its end if
// the base is discrete.
func (r reader) baseUpTo(x float64) float64 {
	i := countUpTo(r.edges, x)
	if i == 0 || i == len(r.edges) || r.law.Discrete {
		return r.inCells[i]
	}
	return between(r.edges[i-1], r.edges[i], x, r.inCells[i], r.inCells[i+1])
}

// baseQuantile inverts baseUpTo. It is infinite if the base has too little mass.
func (r reader) baseQuantile(mass float64) float64 {
	switch i, _ := slices.BinarySearch(r.inCells[1:], mass); {
	case i == len(r.edges):
		return math.Inf(1)
	case i == 0 || r.law.Discrete:
		return r.edges[i]
	default:
		return between(r.inCells[i], r.inCells[i+1], mass, r.edges[i-1], r.edges[i])
	}
}

// between returns the value at x of the line through (x0, y0) and (x1, y1).
func between(x0, x1, x, y0, y1 float64) float64 { return y0 + (x-x0)/(x1-x0)*(y1-y0) }
