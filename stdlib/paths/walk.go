package paths

import (
	"math"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/linear"
)

// ends is the set of a walk's ends that are random. The others are 0.
type ends uint8

const (
	freeStart ends = 1 << iota // a standard normal
	freeEnd
)

// walk is a random walk with standard normal steps, by the bridge construction: the ends first, then
// ever finer midpoints, each from its two neighbours and the noise at its own position.
type walk struct {
	dim     *ir.Dim
	path    *linear.Sparse
	ranking []int // the positions, from the noise that matters most to that which is unused
}

func newWalk(d *ir.Dim, free ends) walk {
	last := d.Len - 1
	order, sd := []int{0, last}, make([]float64, d.Len)
	var links []linear.Entry
	link := func(to, from int, weight float64) {
		if sd[from] > 0 {
			links = append(links, linear.Entry{Row: to, Col: from, Weight: weight})
		}
	}
	if free&freeStart != 0 {
		sd[0] = 1
	}
	if free&freeEnd != 0 {
		sd[last] = math.Sqrt(float64(last))
		link(last, 0, 1)
	}
	for gaps := [][2]int{{0, last}}; len(gaps) > 0; gaps = gaps[1:] {
		left, right := gaps[0][0], gaps[0][1]
		if right-left < 2 {
			continue
		}
		middle := (left + right) / 2
		before, after := float64(middle-left), float64(right-middle)
		sd[middle] = math.Sqrt(before * after / (before + after))
		link(middle, left, after/(before+after))
		link(middle, right, before/(before+after))
		order, gaps = append(order, middle), append(gaps, [2]int{left, middle}, [2]int{middle, right})
	}
	ranking := slices.DeleteFunc(slices.Clone(order), func(i int) bool { return sd[i] == 0 })
	for _, end := range order[:2] {
		if sd[end] == 0 {
			ranking = append(ranking, end)
		}
	}
	return walk{d, linear.NewRecursion("bridge", d, order, sd, links), ranking}
}

// draw returns independent walks over shape, whose noise is ranked level by level.
func (w walk) draw(g *ir.Graph, shape ir.Shape) *ir.Node {
	shape = shape.With(w.dim)
	at := slices.Index(shape, w.dim)
	outer, inner := shape[:at].Size(), shape[at+1:].Size()
	var leading []int
	for _, position := range w.ranking {
		for k := range outer * inner {
			leading = append(leading, (k/inner*w.dim.Len+position)*inner+k%inner)
		}
	}
	return w.path.Of(g.RankedNoise(leading, shape...))
}
