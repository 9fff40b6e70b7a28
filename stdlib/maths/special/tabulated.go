package special

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

const (
	// A table has sideCells cells on each side of z = 0, each with a Chebyshev series of cellTerms terms. The
	// first fineCells have a width of fineWidth, and the rest of coarseWidth.
	sideCells, fineCells, cellTerms = 26, 16, 10
	fineWidth, coarseWidth          = 0.5, 3
	// cellTolerance bounds the last term of a series, as a share of the function's size.
	cellTolerance = 1e-10
)

// tabulated is a costly function of a standard normal and of shapes that all the draws share. It interpolates in
// the normal, and turns to the function itself far out, or where the series does not converge.
type tabulated struct {
	of ir.Primitive
	// family is set if the function is its quantile.
	family *Family
}

func (op tabulated) Name() string { return op.of.Name() }

func (op tabulated) Signature() ir.Signature {
	return ir.Signature{Args: op.of.Signature().Args, Shares: true}
}

func (tabulated) Cost() float64 { return 80 }

// Tangent uses dt/dz = φ(z)/density(t) for a family's quantile, and tables of differences for the rest.
func (op tabulated) Tangent(n *ir.Node, d []*ir.Node) (sum *ir.Node) {
	for arg, change := range d {
		if change == nil {
			continue
		}
		slope := ir.Apply(tabulated{of: differenced{op.of, arg}}, n.Args...)
		if arg == 0 && op.family != nil {
			slope = LogNormalDensity(n.Args[0]).Sub(op.family.densityNode(n, n.Args[1:])).Exp()
		}
		sum = ir.Accumulate(sum, slope.Scale(change))
	}
	return sum
}

// cell is the series on one stretch of z, once it has been found.
type cell struct {
	terms           [cellTerms]float64
	known, accurate bool
}

// table holds the cells for one value of the shapes.
type table struct {
	cells  [2][sideCells]cell
	stale  bool // the cells are for other shapes
	kernel ir.Kernel
	// at holds the arguments of the kernel, and out its result.
	at  [][]float64
	out [1]float64
}

func (t *table) exact(z float64) float64 {
	t.at[0][0] = z
	_ = t.kernel(t.out[:], t.at) // a failure is a NaN
	return t.out[0]
}

// fill finds the series from one end of a cell to the other.
func (t *table) fill(c *cell, from, to float64) {
	size := 1.0
	*c = cell{known: true}
	for node := range cellTerms {
		u := math.Cos(math.Pi * (float64(node) + 0.5) / cellTerms)
		value := t.exact(from + (to-from)*(1+u)/2)
		size = max(size, math.Abs(value))
		for k, now, before := 0, 1.0, u; k < cellTerms; k, now, before = k+1, 2*u*now-before, now {
			c.terms[k] += 2.0 / cellTerms * value * now
		}
	}
	c.accurate = math.Abs(c.terms[cellTerms-1]) <= cellTolerance*size
}

func (t *table) value(z float64) float64 {
	place, width, side := math.Abs(z)/fineWidth, fineWidth, math.Float64bits(z)>>63
	if place >= fineCells {
		place, width = fineCells+(math.Abs(z)-fineCells*fineWidth)/coarseWidth, coarseWidth
	}
	if !(place < sideCells) {
		return t.exact(z)
	}
	if t.stale {
		t.cells, t.stale = [2][sideCells]cell{}, false
	}
	index := int(place)
	c := &t.cells[side][index]
	if !c.known {
		start := fineWidth*float64(min(index, fineCells)) + coarseWidth*float64(max(index-fineCells, 0))
		t.fill(c, math.Copysign(start, z), math.Copysign(start+width, z))
	}
	if !c.accurate {
		return t.exact(z)
	}
	// Clenshaw's recurrence.
	u, next, after := 2*(place-float64(index))-1, 0.0, 0.0
	for k := cellTerms - 1; k > 0; k-- {
		next, after = c.terms[k]-after+2*u*next, next
	}
	return c.terms[0]/2 - after + u*next
}

// worthATable is the fewest lanes in a row with the same shapes that repay a table of their own.
const worthATable = 256

func (op tabulated) Kernel(lanes ir.Lanes) ir.Kernel {
	t := &table{kernel: op.of.Kernel(ir.Lanes{Count: 1}), at: slices.Collect(slices.Chunk(make([]float64, len(lanes.Shared)), 1))}
	shared := lanes.Count > 1 && !slices.Contains(lanes.Shared[1:], false)
	return func(out []float64, args [][]float64) error {
		for first := 0; first < len(out); {
			end := len(out)
			for i, shapes := range args[1:] {
				shapes = shapes[min(first, len(shapes)-1):]
				if other := slices.IndexFunc(shapes[1:], func(s float64) bool { return s != shapes[0] }); other >= 0 {
					end = min(end, first+1+other)
				}
				if t.at[1+i][0] != shapes[0] {
					t.at[1+i][0], t.stale = shapes[0], true
				}
			}
			value := t.exact
			if shared || end-first >= worthATable {
				value = t.value
			}
			for lane := first; lane < end; lane++ {
				out[lane] = value(args[0][min(lane, len(args[0])-1)])
			}
			first = end
		}
		return nil
	}
}
