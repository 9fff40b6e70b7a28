package sampler

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

// errUnresolved reports a density that quadrature cannot follow within its limits.
var errUnresolved = errors.New("quadrature did not converge")

const (
	stencilSize = 6
	maxNodes    = 400
	gapError    = 2e-4 // the share of the mass that one gap between nodes may have wrong
	tailMass    = 1e-5 // the share of the mass that may lie beyond the last node
)

// stencil is a polynomial through the nodes around a gap, in Newton's form.
type stencil struct {
	nodes, terms [stencilSize]float64
	size         int
}

// newStencil interpolates f between x[gap] and x[gap+1]. It grows towards the smoother
// side, as essentially non-oscillatory schemes do, and so keeps clear of jumps and cliffs.
func newStencil(x, f []float64, gap int) stencil {
	s := stencil{size: 1}
	s.nodes[0], s.terms[0] = x[gap], f[gap]
	middle := (x[gap] + x[gap+1]) / 2
	for left, right := gap-1, gap+1; s.size < stencilSize; s.size++ {
		leftTerm, leftCost := s.candidate(x, f, left, middle)
		rightTerm, rightCost := s.candidate(x, f, right, middle)
		switch {
		case s.size > 1 && leftCost < rightCost:
			s.nodes[s.size], s.terms[s.size] = x[left], leftTerm
			left--
		case finite(rightCost):
			s.nodes[s.size], s.terms[s.size] = x[right], rightTerm
			right++
		default:
			return s
		}
	}
	return s
}

// candidate returns the divided difference that node i would add, and a cost that favours near nodes and small terms.
func (s *stencil) candidate(x, f []float64, i int, middle float64) (term, cost float64) {
	if i < 0 || i >= len(x) {
		return 0, math.Inf(1)
	}
	term = f[i]
	for k := range s.size {
		term = (term - s.terms[k]) / (x[i] - s.nodes[k])
	}
	if !finite(term) {
		return 0, math.Inf(1)
	}
	return term, math.Abs(term) * square(x[i]-middle)
}

func (s *stencil) at(x float64) float64 {
	value := s.terms[s.size-1]
	for k := s.size - 2; k >= 0; k-- {
		value = value*(x-s.nodes[k]) + s.terms[k]
	}
	return value
}

// doubt estimates the error at x from the last two terms.
func (s *stencil) doubt(x float64) float64 {
	if s.size < 4 {
		return math.Inf(1)
	}
	product := 1.0
	for _, node := range s.nodes[:s.size-2] {
		product *= x - node
	}
	return math.Abs(product) * max(math.Abs(s.terms[s.size-2])/8, math.Abs(s.terms[s.size-1]*(x-s.nodes[s.size-2])))
}

// seed is a guess at a peak's place and standard deviation.
type seed struct{ centre, scale float64 }

// line is a log density of one variable, known at nodes in rising order.
type line struct {
	x, f []float64
	// otherDoubt, if set, is a further relative error in a gap that more nodes would cure.
	otherDoubt func(gap int) float64
}

// resolve adds nodes, starting around the seeds, until the tails are negligible and
// the interpolant is trusted wherever there is mass. Evaluate gets a batch of new nodes.
func (l *line) resolve(seeds []seed, evaluate func(x []float64) ([]float64, error)) error {
	var wanted []float64
	for _, s := range seeds {
		wanted = append(wanted, s.centre-1.1*s.scale, s.centre, s.centre+1.1*s.scale)
	}
	for len(wanted) > 0 {
		if len(l.x)+len(wanted) > maxNodes*len(seeds) || !allFinite(wanted) {
			return errUnresolved
		}
		values, err := evaluate(wanted)
		if err != nil {
			return err
		}
		before := len(l.x)
		for k, x := range wanted {
			if i, found := slices.BinarySearch(l.x, x); !found {
				l.x, l.f = slices.Insert(l.x, i, x), slices.Insert(l.f, i, values[k])
			}
		}
		if len(l.x) == before || len(l.x) < 3 {
			return errUnresolved // finer than floating point
		}
		if wanted = l.extensions(wanted[:0]); len(wanted) == 0 {
			wanted = l.refinements(wanted)
		}
	}
	return nil
}

// empty reports whether the density is zero at every node.
func (l *line) empty() bool { return slices.Max(l.f) == negInf }

// roughMass returns the highest node, and the integral of exp(f − f[top]) by the trapezium rule on f.
func (l *line) roughMass() (top int, mass float64) {
	top = floats.MaxIdx(l.f)
	for i := range len(l.x) - 1 {
		if high, fall := max(l.f[i], l.f[i+1]), math.Abs(l.f[i]-l.f[i+1]); high > negInf {
			mass += (l.x[i+1] - l.x[i]) * math.Exp(high-l.f[top]) / (1 + min(fall, 50)*0.7)
		}
	}
	return top, mass
}

// extensions appends a node beyond each end whose tail still matters or still rises.
func (l *line) extensions(wanted []float64) []float64 {
	last := len(l.x) - 1
	if l.empty() {
		if span := l.x[last] - l.x[0]; last < 12 {
			return append(wanted, l.x[0]-span/2, l.x[last]+span/2)
		}
		return wanted
	}
	top, mass := l.roughMass()
	for _, side := range [][2]int{{0, 1}, {last, last - 1}} {
		end, inner := side[0], side[1]
		gap, fall := l.x[end]-l.x[inner], l.f[inner]-l.f[end]
		if fall <= 0 || math.Exp(l.f[end]-l.f[top])*math.Abs(l.x[end]-l.x[top]) > tailMass*mass {
			growth := 1.2
			if fall < 0.3 {
				growth = 2
			}
			wanted = append(wanted, l.x[end]+math.Copysign(max(growth*math.Abs(gap), 0.4*math.Abs(l.x[end]-l.x[top])), gap))
		}
	}
	return wanted
}

// refinements appends the middle of each gap whose error matters.
func (l *line) refinements(wanted []float64) []float64 {
	if l.empty() {
		return wanted
	}
	top, mass := l.roughMass()
	for i := range len(l.x) - 1 {
		high, low := max(l.f[i], l.f[i+1]), min(l.f[i], l.f[i+1])
		if high == negInf {
			continue
		}
		middle, width := (l.x[i]+l.x[i+1])/2, l.x[i+1]-l.x[i]
		level, doubt := high, 4.0 // at a cliff the whole gap is lost, and always on the same side
		if low > negInf {
			doubt = 1
			s := newStencil(l.x, l.f, i)
			value, estimate := s.at(middle), s.doubt(middle)
			switch bulge := value - high; {
			case bulge > 1 && estimate < bulge: // a peak between the nodes
				level = value
			case high-low < 20 && estimate < 1:
				level, doubt = max(value, high-1.5), estimate
				if l.otherDoubt != nil {
					doubt = min(doubt+l.otherDoubt(i), 1)
				}
			}
		}
		// Errors far out weigh more, since they move the mean and variance more.
		leverage := min(1+square((middle-l.x[top])/mass), 10)
		if width*math.Exp(level-l.f[top])*doubt*leverage > gapError*mass {
			wanted = append(wanted, middle)
		}
	}
	return wanted
}

// interpolant returns the stencil of a gap, cut down to a straight line where it is not to be trusted.
func interpolant(x, f []float64, gap int, tolerance float64) stencil {
	s := newStencil(x, f, gap)
	if s.doubt((x[gap]+x[gap+1])/2) > tolerance {
		s.size = min(s.size, 2)
	}
	return s
}

// peaks returns the local maxima that are not far below the highest, with scales of at most widest.
func (l *line) peaks(widest float64) []seed {
	var seeds []seed
	floor := slices.Max(l.f) - 12
	for i := 1; i < len(l.x)-1; i++ {
		if l.f[i] < floor || l.f[i] <= l.f[i-1] || l.f[i] < l.f[i+1] {
			continue
		}
		rise, fall := (l.f[i]-l.f[i-1])/(l.x[i]-l.x[i-1]), (l.f[i]-l.f[i+1])/(l.x[i+1]-l.x[i])
		peak := seed{l.x[i], widest}
		if variance := (l.x[i+1] - l.x[i-1]) / (2 * (rise + fall)); variance > 0 {
			peak = seed{(l.x[i-1]+l.x[i])/2 + rise*variance, min(math.Sqrt(variance), widest)}
		}
		if n := len(seeds); n == 0 || peak.centre-seeds[n-1].centre > 2*max(peak.scale, seeds[n-1].scale) {
			seeds = append(seeds, peak)
		}
	}
	return seeds
}
