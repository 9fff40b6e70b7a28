package sampler

import (
	"math"
	"slices"
	"sort"

	"gonum.org/v1/gonum/floats"
)

// cell is a short interval with the log density at its left end, middle and right end.
type cell struct {
	left, width float64
	f           [3]float64
	gap         int     // of the line that it came from
	tilt        float64 // the density within is taken as 1 + tilt·(2t − 1), for t from 0 to 1
}

func (c *cell) middle() float64 { return c.left + c.width/2 }

// logDensity interpolates at the fraction t of the way across.
func (c *cell) logDensity(t float64) float64 {
	return c.f[0] + t*(c.f[2]-c.f[0]) + 4*t*(1-t)*(c.f[1]-(c.f[0]+c.f[2])/2)
}

// table is a line's interpolant, normalised and cut into cells.
type table struct {
	cells    []cell
	below    []float64 // the probability to the left of each cell, and then 1
	logMass  float64
	mean, sd float64
}

// tabulate cuts each gap of a line that is not empty into so many cells, and integrates by Simpson's rule.
func tabulate(l *line, cellsPerGap int) (*table, error) {
	top := floats.MaxIdx(l.f)
	size := cellsPerGap * (len(l.x) - 1)
	t := &table{cells: make([]cell, 0, size), below: make([]float64, 1, size+1)}
	var mass, first, second float64 // moments about the top
	for gap := range len(l.x) - 1 {
		if min(l.f[gap], l.f[gap+1]) == negInf || max(l.f[gap], l.f[gap+1]) < l.f[top]-100 {
			continue
		}
		s, width := interpolant(l.x, l.f, gap, 1), (l.x[gap+1]-l.x[gap])/float64(cellsPerGap)
		s.terms[0] -= l.f[top]
		f0 := s.terms[0]
		p0 := math.Exp(f0)
		for k := range cellsPerGap {
			left := l.x[gap] + float64(k)*width
			f1, f2 := s.at(left+width/2), s.at(left+width)
			p1, p2 := math.Exp(f1), math.Exp(f2)
			if sum := p0 + 4*p1 + p2; sum > 1e-40 {
				t.cells = append(t.cells, cell{left, width, [3]float64{f0, f1, f2}, gap, clamp(3*(p2-p0)/sum, -1, 1)})
				a := left - l.x[top]
				b, c := a+width/2, a+width
				mass += width / 6 * sum
				first += width / 6 * (p0*a + 4*p1*b + p2*c)
				second += width / 6 * (p0*a*a + 4*p1*b*b + p2*c*c)
				t.below = append(t.below, mass)
			}
			f0, p0 = f2, p2
		}
	}
	t.mean, t.sd = l.x[top]+first/mass, math.Sqrt(second/mass-square(first/mass))
	if !(t.sd > 0) || !finite(t.sd) {
		return nil, errUnresolved
	}
	logMass := math.Log(mass)
	t.logMass = l.f[top] + logMass
	floats.Scale(1/mass, t.below)
	for i := range t.cells {
		for k := range t.cells[i].f {
			t.cells[i].f[k] -= logMass
		}
	}
	return t, nil
}

func (t *table) probability(cell int) float64 { return t.below[cell+1] - t.below[cell] }

// quantile returns the point with probability u below it, its normalised log density, and its gap in the line.
func (t *table) quantile(u float64) (x, logDensity float64, gap int) {
	i, _ := slices.BinarySearch(t.below[1:len(t.cells)], u)
	c := &t.cells[i]
	fraction := 0.0
	if rest := u - t.below[i]; rest > 0 {
		// The root of (1 − tilt)·t + tilt·t² = share.
		share, b := min(rest/t.probability(i), 1), 1-c.tilt
		fraction = 2 * share / (b + math.Sqrt(max(b*b+4*c.tilt*share, 0)))
	}
	return c.left + fraction*c.width, c.logDensity(fraction), c.gap
}

// density returns the normalised density at x.
func (t *table) density(x float64) float64 {
	i := sort.Search(len(t.cells), func(i int) bool { return t.cells[i].left > x }) - 1
	if i < 0 || x > t.cells[i].left+1.001*t.cells[i].width {
		return 0
	}
	c := &t.cells[i]
	return math.Exp(c.logDensity((x - c.left) / c.width))
}
