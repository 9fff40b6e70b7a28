// Package emulate fits sparse polynomials to costly functions, on scattered points: [Fit] to the values of a
// function with many outputs, and [FitSurface] to the values and gradients of a function with one.
package emulate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/closedform"
)

// Term is a monomial, as the power of each variable.
type Term []int

// At evaluates the term.
func (t Term) At(point []float64) float64 {
	product := 1.0
	for k, power := range t {
		for range power {
			product *= point[k]
		}
	}
	return product
}

func (t Term) degree() (sum int) {
	for _, power := range t {
		sum += power
	}
	return sum
}

func (t Term) times(variable int) Term {
	t = slices.Clone(t)
	t[variable]++
	return t
}

// Polynomial is a least-squares fit. The coefficient of Terms[t] is Σᵢ Weights[t][i]·(the value at point i).
type Polynomial struct {
	Terms   []Term
	weights [][]float64
}

// Coefficients returns that of each term, for vectors of values at the points.
func (p Polynomial) Coefficients(values [][]float64) (coefficients [][]float64) {
	for _, weights := range p.weights {
		coefficient := make([]float64, len(values[0]))
		for i, value := range values {
			floats.AddScaled(coefficient, weights[i], value)
		}
		coefficients = append(coefficients, coefficient)
	}
	return coefficients
}

const (
	maxDegree = 20
	// patience is how many terms are tried past the best fit so far.
	patience = 12
	// dependent is the share of its length that a term must keep beside those already chosen.
	dependent = 1e-7
)

// Fit adds the term that removes the most error, again and again, and keeps those that best predict each
// point from the others. The errors count in units of each point's tolerance. gram holds the inner products
// of the values, row by row, so the number of outputs does not matter.
//
// The function and its gradient are taken to vanish at the origin, so every term has a degree of at least two.
func Fit(points [][]float64, tolerances, gram []float64) Polynomial {
	s := newSelection(points, tolerances, gram)
	best, least := 0, s.heldOutError()
	for len(s.chosen) < min(len(points)-1, best+patience) && s.extend() {
		if err := s.heldOutError(); err < least {
			best, least = len(s.chosen), err
		}
	}
	return s.solve(s.chosen[:best])
}

// selection is a Gram–Schmidt factorisation that picks its own columns.
type selection struct {
	points     [][]float64
	tolerances []float64
	// residuals has the inner products of the values' residuals, as [output][point].
	residuals  [][]float64
	leverage   []float64
	chosen     []Term
	basis      [][]float64
	offered    []Term
	candidates []*candidate
}

// candidate is a term's column less its part in the basis, and the products of that with the residuals.
type candidate struct {
	term             Term
	column, products []float64
}

func newSelection(points [][]float64, tolerances, gram []float64) *selection {
	n := len(points)
	s := &selection{points: points, tolerances: tolerances, leverage: make([]float64, n)}
	if n == 0 {
		return s
	}
	for output := range slices.Chunk(closedform.Root(gram, n), n) {
		if floats.Div(output, tolerances); floats.Norm(output, 2) > 0 {
			s.residuals = append(s.residuals, output)
		}
	}
	for k := range points[0] {
		s.offerMultiples(make(Term, len(points[0])).times(k))
	}
	return s
}

// column returns the term's weighted values, divided by their length.
func (s *selection) column(t Term) (column []float64, length float64) {
	column = make([]float64, len(s.points))
	for i, point := range s.points {
		column[i] = t.At(point) / s.tolerances[i]
	}
	length = floats.Norm(column, 2)
	floats.Scale(1/length, column)
	return column, length
}

// offerMultiples offers the term times each variable, and times its square for the sake of symmetric functions.
func (s *selection) offerMultiples(t Term) {
	for k := range t {
		s.offer(t.times(k))
		s.offer(t.times(k).times(k))
	}
}

func (s *selection) offer(t Term) {
	if t.degree() > maxDegree || slices.ContainsFunc(s.offered, func(other Term) bool { return slices.Equal(t, other) }) {
		return
	}
	c := &candidate{term: t}
	c.column, _ = s.column(t)
	for _, q := range s.basis {
		floats.AddScaled(c.column, -floats.Dot(q, c.column), q)
	}
	for _, residual := range s.residuals {
		c.products = append(c.products, floats.Dot(residual, c.column))
	}
	s.offered, s.candidates = append(s.offered, t), append(s.candidates, c)
}

// extend chooses one more term, if any is of use. A term must gain twice as much for each degree more.
func (s *selection) extend() bool {
	var best *candidate
	most := 0.0
	for _, c := range s.candidates {
		square := floats.Dot(c.column, c.column)
		if gain := math.Ldexp(floats.Dot(c.products, c.products)/square, -c.term.degree()); square > dependent*dependent && gain > most {
			best, most = c, gain
		}
	}
	if best == nil {
		return false
	}
	q, along := slices.Clone(best.column), make([]float64, len(s.residuals))
	floats.Scale(1/floats.Norm(q, 2), q)
	for r, residual := range s.residuals {
		along[r] = floats.Dot(q, residual)
		floats.AddScaled(residual, -along[r], q)
	}
	for _, c := range s.candidates {
		share := floats.Dot(q, c.column)
		floats.AddScaled(c.column, -share, q)
		floats.AddScaled(c.products, -share, along)
	}
	for i, x := range q {
		s.leverage[i] += x * x
	}
	s.chosen, s.basis = append(s.chosen, best.term), append(s.basis, q)
	s.offerMultiples(best.term)
	return true
}

// heldOutError returns the sum of the squared errors at each point, when the others are fitted.
func (s *selection) heldOutError() (sum float64) {
	for _, residual := range s.residuals {
		for i, r := range residual {
			r /= 1 - s.leverage[i]
			sum += r * r
		}
	}
	return sum
}

func (s *selection) solve(terms []Term) Polynomial {
	if len(terms) == 0 {
		return Polynomial{}
	}
	n := len(s.points)
	design, lengths, inverses := mat.NewDense(n, len(terms), nil), make([]float64, len(terms)), make([]float64, n)
	for t, term := range terms {
		var column []float64
		column, lengths[t] = s.column(term)
		design.SetCol(t, column)
	}
	for i, tolerance := range s.tolerances {
		inverses[i] = 1 / tolerance
	}
	var weights mat.Dense
	_ = weights.Solve(design, mat.NewDiagDense(n, inverses)) // the columns were chosen to be independent
	p := Polynomial{Terms: terms}
	for t, length := range lengths {
		p.weights = append(p.weights, floats.ScaleTo(make([]float64, n), 1/length, weights.RawRowView(t)))
	}
	return p
}
