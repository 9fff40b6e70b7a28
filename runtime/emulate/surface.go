package emulate

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/vec"
)

// Node is a function's value and gradient at a point, with the error that a fit may have there.
type Node struct {
	At, Gradient     []float64
	Value, Tolerance float64
}

// Surface is a polynomial with one output. It is safe for concurrent use.
type Surface struct {
	// The first link is the constant 1.
	links        []link
	coefficients []float64
}

// link is a term as the product of an earlier one and a variable.
type link struct{ parent, variable int32 }

// Len returns the number of terms.
func (s *Surface) Len() int { return len(s.links) }

// At returns the value at a point, and fills gradient unless it is nil. work holds 2·Len values.
func (s *Surface) At(point, gradient, work []float64) float64 {
	values := work[:len(s.links)]
	values[0] = 1
	for t := 1; t < len(values); t++ {
		values[t] = values[s.links[t].parent] * point[s.links[t].variable]
	}
	if gradient != nil {
		clear(gradient)
		pulls := append(work[len(values):][:0], s.coefficients...)
		for t := len(values) - 1; t > 0; t-- {
			l := s.links[t]
			pulls[l.parent] += pulls[t] * point[l.variable]
			gradient[l.variable] += pulls[t] * values[l.parent]
		}
	}
	return floats.Dot(values, s.coefficients)
}

const (
	// rowsPerTerm is the number of values and slopes that each term must rest on.
	rowsPerTerm = 3
	// slopeWeight makes a slope count for less than a value, since an error of degree k has √k times the slope.
	slopeWeight = 0.5
	// ridge is added to the diagonal of the terms' correlations, against rounding.
	ridge = 1e-11
)

// FitSurface fits by least squares. It begins with the terms up to degree two and the cubes, and adds the
// multiples of those that matter most, as far as the nodes allow and up to most. The points should be of order 1 in each
// variable. It returns nil if there is no fit.
func FitSurface(nodes []Node, most int) *Surface {
	dim := len(nodes[0].At)
	most = min(most, len(nodes)*(1+dim)/rowsPerTerm)
	f := newSurfaceFit(nodes, most)
	for k := range dim {
		f.add(0, k)
	}
	for k := range dim {
		for i := range k + 1 {
			f.add(1+k, i)
		}
		f.add(f.Len()-1, k)
	}
	for f.solve() {
		if f.Len() >= most || !f.grow(min(2*f.Len(), most)) {
			return &Surface{f.links, f.coefficients}
		}
	}
	return nil
}

// surfaceFit holds a least-squares problem. Its rows are the nodes' values, and then their slopes in each variable.
type surfaceFit struct {
	Surface
	terms   []Term
	nodes   []Node
	points  [][]float64 // [variable][node]
	target  []float64   // by row
	columns []float64   // [term][row], with the weights
	known   map[string]bool
	// sizes holds what each term adds to the fit.
	sizes []float64
}

func newSurfaceFit(nodes []Node, room int) *surfaceFit {
	n, dim := len(nodes), len(nodes[0].At)
	f := &surfaceFit{nodes: nodes, points: make([][]float64, dim), known: map[string]bool{}}
	f.links, f.terms, f.columns = []link{{}}, []Term{make(Term, dim)}, make([]float64, n*(1+dim), (1+room)*n*(1+dim))
	for i, node := range nodes {
		f.columns[i], f.target = 1/node.Tolerance, append(f.target, node.Value/node.Tolerance)
	}
	for k := range dim {
		for _, node := range nodes {
			f.points[k], f.target = append(f.points[k], node.At[k]), append(f.target, slopeWeight*node.Gradient[k]/node.Tolerance)
		}
	}
	return f
}

func (t Term) key() string {
	powers := make([]byte, len(t))
	for k, power := range t {
		powers[k] = byte(power)
	}
	return string(powers)
}

// add appends the product of a term and a variable.
func (f *surfaceFit) add(parent, variable int) {
	term, n, rows := f.terms[parent].times(variable), len(f.nodes), len(f.target)
	f.links, f.terms, f.known[term.key()] = append(f.links, link{int32(parent), int32(variable)}), append(f.terms, term), true
	f.columns = slices.Grow(f.columns, rows)[:len(f.columns)+rows]
	from, column := f.columns[parent*rows:][:rows], f.columns[len(f.columns)-rows:]
	vec.Binary(vec.Mul, column, vec.Dense(from, n), vec.Dense(f.points[variable], 0), rows/n, n)
	floats.AddScaled(column[(1+variable)*n:][:n], slopeWeight, from[:n])
}

// solve sets the coefficients, and reports whether there are any.
func (f *surfaceFit) solve() bool {
	const band = 32
	n, rows := f.Len(), len(f.target)
	gram, pulled := make([]float64, n*n), make([]float64, n)
	for first := 0; first < n; first += band {
		vec.Dots(gram[first*n+first:], n, f.columns[first*rows:], rows, f.columns[first*rows:], rows, min(band, n-first), n-first, rows)
	}
	vec.Dots(pulled, n, f.target, rows, f.columns, rows, 1, n, rows)
	for t := range n {
		gram[t*n+t] *= 1 + ridge
	}
	f.discountMeanSlopes(gram, pulled)
	var factor mat.Cholesky
	if !factor.Factorize(mat.NewSymDense(n, gram)) {
		return false
	}
	f.coefficients, f.sizes = make([]float64, n), make([]float64, n)
	_ = factor.SolveVecTo(mat.NewVecDense(n, f.coefficients), mat.NewVecDense(n, pulled)) // it objects to unequal scales
	for t, c := range f.coefficients {
		f.sizes[t] = math.Abs(c) * factor.RawU().At(t, t)
	}
	return true
}

// discountMeanSlopes takes most of the weight off each variable's mean slope, so that the values settle it. The
// gradient of a quadrature is itself a quadrature, and may differ by a constant from the slope of the values.
func (f *surfaceFit) discountMeanSlopes(gram, pulled []float64) {
	const discount = 0.98
	n, rows, weights := f.Len(), len(f.target), f.columns[:len(f.nodes)]
	share, means := -discount/floats.Dot(weights, weights), make([]float64, n)
	for first := len(weights); first < rows; first += len(weights) {
		vec.Dots(means, n, weights, rows, f.columns[first:], rows, 1, n, len(weights))
		floats.AddScaled(pulled, share*floats.Dot(weights, f.target[first:][:len(weights)]), means)
		for t, mean := range means {
			floats.AddScaled(gram[t*n+t:][:n-t], share*mean, means[t:])
		}
	}
}

// grow adds multiples of the terms until there are so many, and reports whether it added any. A multiple is
// expected to be as large as its factors, times what its variable has shown of non-linearity.
func (f *surfaceFit) grow(count int) bool {
	type offer struct {
		parent, variable int
		promise          float64
	}
	bent := make([]float64, len(f.points))
	for t, term := range f.terms {
		for k, power := range term {
			if power > 0 && term.degree() > 2 {
				bent[k] = math.Hypot(bent[k], f.sizes[t]*float64(power))
			}
		}
	}
	// In whitened variables a product of two shows nothing by its size, and counts as a typical cube.
	typical, whole := floats.Sum(bent)/float64(len(bent)), floats.Norm(f.sizes[1:], 2)/math.Sqrt(float64(len(bent)))
	var offers []offer
	for t, term := range f.terms {
		for k, degree := 0, term.degree(); k < len(bent) && degree >= 2 && degree < maxDegree; k++ {
			promise := (bent[k] + typical/4) / whole
			if degree > 2 {
				promise *= f.sizes[t]
			} else {
				promise *= whole / 2
			}
			offers = append(offers, offer{t, k, promise})
		}
	}
	slices.SortStableFunc(offers, func(a, b offer) int { return cmp.Compare(b.promise, a.promise) })
	before := f.Len()
	for _, o := range offers {
		if f.Len() < count && !f.known[f.terms[o.parent].times(o.variable).key()] {
			f.add(o.parent, o.variable)
		}
	}
	return f.Len() > before
}
