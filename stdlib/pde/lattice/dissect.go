package lattice

import (
	"math"
	"slices"
)

// dissection orders the nodes so that each cut comes after the two parts that it separates (George,
// "Nested dissection of a regular finite element mesh"). Cuts may run diagonally where the links allow
// it, which halves the work for a five-point stencil.
type dissection struct {
	normals []Point
	places  []Point
	counts  []int
	spare   []int32
}

// dissect returns the nodes in the order of their elimination.
func dissect(p *Pattern) []int32 {
	d := dissection{normals: p.cutNormals(), places: make([]Point, p.Nodes())}
	var isolated, body, seams []int32
	for node := range int32(p.Nodes()) {
		d.places[node] = p.place(int(node))
		switch {
		case p.isolated(int(node)):
			isolated = append(isolated, node)
		case p.onSeam(d.places[node]):
			seams = append(seams, node)
		default:
			body = append(body, node)
		}
	}
	d.order(body)
	return slices.Concat(isolated, body, seams)
}

// onSeam reports whether a node lies on the cut that opens a periodic axis.
func (p *Pattern) onSeam(at Point) bool {
	for a, periodic := range p.Periodic {
		if periodic && at[a] == 0 {
			return true
		}
	}
	return false
}

// cutNormals returns the normals of the planes that no link steps over.
func (p *Pattern) cutNormals() []Point {
	all := []Point{{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 0}, {1, -1, 0}}
	if p.Sizes[2] > 1 {
		all = append(all, Point{1, 1, 1}, Point{1, 1, -1}, Point{1, -1, 1}, Point{1, -1, -1})
	}
	return slices.DeleteFunc(all, func(normal Point) bool {
		return slices.ContainsFunc(p.Links, func(link Point) bool {
			return normal.dot(link) > 1 || normal.dot(link) < -1
		})
	})
}

// cut is the plane of the places whose product with normal is level.
type cut struct {
	normal Point
	level  int
	cost   float64
}

func (d *dissection) order(nodes []int32) {
	if len(nodes) < 3 {
		return
	}
	best := cut{cost: math.Inf(1)}
	for _, normal := range d.normals {
		if c := d.bestCut(nodes, normal); c.cost < best.cost {
			best = c
		}
	}
	if math.IsInf(best.cost, 1) {
		return
	}
	d.spare = append(d.spare[:0], nodes...)
	var ends [3]int
	sorted := nodes[:0]
	for part, side := range []int{-1, 1, 0} {
		for _, node := range d.spare {
			if max(-1, min(1, best.normal.dot(d.places[node])-best.level)) == side {
				sorted = append(sorted, node)
			}
		}
		ends[part] = len(sorted)
	}
	d.order(nodes[:ends[0]])
	d.order(nodes[ends[0]:ends[1]])
}

// bestCut returns the cut that holds the fewest nodes for the pairs that it separates.
func (d *dissection) bestCut(nodes []int32, normal Point) cut {
	low, high := math.MaxInt, math.MinInt
	for _, node := range nodes {
		level := normal.dot(d.places[node])
		low, high = min(low, level), max(high, level)
	}
	d.counts = append(d.counts[:0], make([]int, high-low+1)...)
	for _, node := range nodes {
		d.counts[normal.dot(d.places[node])-low]++
	}
	best, before := cut{normal: normal, cost: math.Inf(1)}, 0
	for i, count := range d.counts {
		if cost := float64(count) / float64(before*(len(nodes)-before-count)); cost < best.cost {
			best.level, best.cost = low+i, cost
		}
		before += count
	}
	return best
}
