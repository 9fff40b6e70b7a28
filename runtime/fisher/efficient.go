package fisher

import (
	"context"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// maxDirections bounds the directions in which the unknown functions are moved.
const maxDirections = 520

// Efficiency is the information about the finite parameters of a model that has unknown functions too.
type Efficiency struct {
	Names []string
	// Ordinary is the information if the functions were known, and Efficient what is left of it.
	Ordinary, Efficient surrogate.Figure
	// Settled is false if the errors did not meet their target.
	Settled bool
	// Resolved is false if the grids have more points than were used, and finer directions still
	// lowered the information. Efficient is then an upper bound.
	Resolved bool
}

// Efficient returns E[r·rᵀ], where r is the score of the finite parameters less its projection on the
// scores of the functions.
func (p *Population) Efficient(ctx context.Context, theta []float64) (*Efficiency, error) {
	model := p.designs[0].Model
	basis, out := newBasis(model), &Efficiency{}
	for _, b := range model.Blocks {
		if !b.IsFunction() {
			out.Names = append(out.Names, model.Names[b.Offset:][:b.Leaf.Shape.Size()]...)
		}
	}
	if len(out.Names) == 0 {
		return nil, errors.New("fisher gives the efficient information of the parameters that are not functions, and this model has none; use posterior or coverage")
	}
	tally, err := p.newScoreTally(theta, basis.scores)
	if err != nil {
		return nil, err
	}
	out.Settled, err = refine(p.engine.Pool, fewDraws, affordable(tally.cost), func(draws int) (float64, error) {
		grams, err := tally.grams(ctx, draws)
		if err != nil {
			return 0, err
		}
		return out.project(grams, basis, draws), nil
	})
	return out, err
}

// project sets the informations from the products of the scores, and returns the error over its target.
func (e *Efficiency) project(grams repeats, basis *basis, draws int) float64 {
	// An information that is all but lost is measured against this share of the ordinary one.
	const lost = 0.01
	n, all := basis.sizes[len(basis.sizes)-1], surrogate.Side(grams[0])
	cut := func(fromRow, toRow, fromCol, toCol int) repeats {
		blocks := make(repeats, len(grams))
		for r, gram := range grams {
			for i := fromRow; i < toRow; i++ {
				blocks[r] = append(blocks[r], gram[i*all:][fromCol:toCol]...)
			}
		}
		return blocks
	}
	left := cut(n, all, n, all)
	e.Ordinary = left.figure()
	found := regression{n, cut(0, n, 0, n), cut(n, all, 0, n)}.crossFit(basis.sizes[max(len(basis.sizes)-2, 0):])
	explained, finest, loss := found.bounds, found.bounds[len(found.bounds)-1], found.losses[len(found.losses)-1]
	left.addScaled(-1, finest)
	e.Efficient, e.Resolved = widened(left.figure(), loss), true
	floats.Sub(e.Efficient.Value, loss)

	scale := slices.Clone(e.Efficient.Value)
	for i := range scale {
		scale[i] = max(scale[i], lost*e.Ordinary.Value[i])
	}
	reducible := slices.Clone(e.Efficient.Error)
	if !basis.whole {
		gain := difference(finest.mean(), explained[0].mean())
		for i, d := 0, all-n; i < len(gain); i++ {
			// More draws cannot help where the basis leaves far more in doubt.
			if a, b := i/d*(d+1), i%d*(d+1); 4*e.Efficient.Error[a] < gain[a] || 4*e.Efficient.Error[b] < gain[b] {
				reducible[i] = 0
			}
		}
		e.Efficient, e.Resolved = widened(e.Efficient, gain), len(explained) > 1 && shareOf(gain, scale) <= surrogate.Tolerance
	}
	return max(surrogate.Figure{Value: scale, Error: reducible}.Shortfall(draws), e.Ordinary.Shortfall(draws))
}

// basis holds directions in θ: hat functions on the grids, from coarse to fine, and then one for each
// finite parameter.
type basis struct {
	directions []float64 // [direction][entry of θ]
	sizes      []int     // the number of hats up to each level
	whole      bool      // the hats span all the grid values
}

func newBasis(model *plan.Model) *basis {
	b, length := &basis{}, len(model.Names)
	add := func(offset int, values ...float64) {
		b.directions = append(b.directions, make([]float64, length)...)
		copy(b.directions[len(b.directions)-length+offset:], values)
	}
	for level := 0; ; level++ {
		var offsets []int
		var hats []tensorHat
		for _, block := range model.Blocks {
			if block.IsFunction() {
				added := tensorHats(block.Leaf.Shape, level)
				hats, offsets = append(hats, added...), append(offsets, slices.Repeat([]int{block.Offset}, len(added))...)
			}
		}
		count := len(b.directions)/length + len(hats)
		if b.whole = len(hats) == 0; b.whole || level > 0 && count > maxDirections {
			break
		}
		for i, hat := range hats {
			add(offsets[i], hat.values()...)
		}
		b.sizes = append(b.sizes, count)
	}
	for _, block := range model.Blocks {
		for i := 0; !block.IsFunction() && i < block.Leaf.Shape.Size(); i++ {
			add(block.Offset+i, 1)
		}
	}
	return b
}

// scores returns the derivatives of a unit's log density along the directions. Forward mode moves a
// function, and all that is solved from it, once for all the draws.
func (b *basis) scores(u *plan.Unit) (*ir.Node, error) {
	if !likelihood.IsExplicit(u) {
		return nil, errors.New("with a function as a parameter, fisher needs an explicit likelihood: no latents, and a law with a density for each observation")
	}
	f, err := u.Forward()
	if err != nil {
		return nil, err
	}
	density, err := logDensity(u, everyObservation)
	if err != nil {
		return nil, err
	}
	entry := ir.NewDim("parameter", len(u.Model.Names), ir.Inner)
	along := ir.NewDim("direction", len(b.directions)/entry.Len, ir.Direction)
	_, slopes := ir.Forward(u.Model.Unstack(u.Model.Graph.Constant(b.directions, along, entry), entry), density)
	return atDraw(u, f, slopes[0]), nil
}

// gridHat is 1 at the point peak of a dimension, and falls to 0 at the points left and right.
type gridHat struct{ left, peak, right, points, level int }

// gridHats returns the hats up to a level. Level 0 has the two ends, and each later one halves the cells.
// A dimension that is no grid has all its entries at level 0.
func gridHats(d *ir.Dim, level int) (hats []gridHat) {
	if d.Kind != ir.Grid || d.Len <= 2 {
		for i := range d.Len {
			hats = append(hats, gridHat{i - 1, i, i + 1, d.Len, 0})
		}
		return hats
	}
	last := d.Len - 1
	hats = []gridHat{{-1, 0, last, d.Len, 0}, {0, last, d.Len, d.Len, 0}}
	var halve func(left, right, depth int)
	halve = func(left, right, depth int) {
		if middle := (left + right) / 2; middle > left && depth <= level {
			hats = append(hats, gridHat{left, middle, right, d.Len, depth})
			halve(left, middle, depth+1)
			halve(middle, right, depth+1)
		}
	}
	halve(0, last, 1)
	return hats
}

// tensorHat is a product of hats, one for each dimension.
type tensorHat []gridHat

// tensorHats returns the products whose finest hat is of that level.
func tensorHats(shape ir.Shape, level int) []tensorHat {
	products := []tensorHat{nil}
	for _, d := range shape {
		var longer []tensorHat
		hats := gridHats(d, level)
		for _, p := range products {
			for _, hat := range hats {
				longer = append(longer, append(slices.Clone(p), hat))
			}
		}
		products = longer
	}
	return slices.DeleteFunc(products, func(p tensorHat) bool {
		return !slices.ContainsFunc(p, func(h gridHat) bool { return h.level == level })
	})
}

func (t tensorHat) values() []float64 {
	values := []float64{1}
	for _, h := range t {
		heights := make([]float64, h.points)
		for i := range heights {
			heights[i] = math.Max(0, min(float64(i-h.left)/float64(h.peak-h.left), float64(h.right-i)/float64(h.right-h.peak)))
		}
		values = product(values, heights, 1)
	}
	return values
}
