package density

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat"

	"github.com/hbm-lang/hbm/runtime/report/chart"
)

// side is the number of nodes each way, of which rim at each end stay empty so that every contour closes.
const side, rim = 56, 2

// Plane is a smoothed histogram of pairs. It is taken over x and y − slope·x, so that smoothing does not
// fatten a narrow ridge.
type Plane struct {
	slope        float64
	origin, step [2]float64
	// counts holds the pairs nearest to each node, and mass the same after smoothing.
	counts, mass [side * side]float64
	total        float64
}

// PlaneOf smooths the pairs. It returns nil if they lie on a line.
func PlaneOf(xs, ys []float64) *Plane {
	var x, y []float64
	for i := range min(len(xs), len(ys)) {
		if squarable(xs[i]) && squarable(ys[i]) {
			x, y = append(x, xs[i]), append(y, ys[i])
		}
	}
	if Of(x).IsConstant() || Of(y).IsConstant() || 1-math.Abs(stat.Correlation(x, y, nil)) < 1e-9 {
		return nil
	}
	p := &Plane{total: float64(len(x))}
	if math.Abs(stat.Correlation(x, y, nil)) > 0.5 {
		_, p.slope = stat.LinearRegression(x, y, nil, false)
	}
	floats.AddScaled(y, -p.slope, x)
	var widths [2]float64
	for k, s := range []Sample{Of(x), Of(y)} {
		if s.IsConstant() {
			return nil
		}
		from, to := s.Range()
		p.step[k] = (to - from) / (side - 2*rim - 1)
		p.origin[k] = from - rim*p.step[k]
		widths[k] = max(1.5*s.scale()*math.Pow(p.total, -1.0/6)/p.step[k], 0.6)
	}
	for i := range x {
		u, v := math.Round((x[i]-p.origin[0])/p.step[0]), math.Round((y[i]-p.origin[1])/p.step[1])
		if min(u, v) >= rim && max(u, v) < side-rim {
			p.counts[int(u)*side+int(v)]++
		}
	}
	p.mass = p.counts
	p.blur(widths[0], side, 1)
	p.blur(widths[1], 1, side)
	return p
}

// blur spreads the mass along one direction with a Gaussian kernel, which is reflected at the rim.
func (p *Plane) blur(width float64, along, across int) {
	var weights [side]float64
	reach := min(int(4*width)+1, side-2*rim-1)
	for k := range reach + 1 {
		weights[k] = math.Exp(-float64(k*k) / (2 * width * width))
	}
	floats.Scale(1/(2*floats.Sum(weights[:])-1), weights[:])
	var blurred [side * side]float64
	for i := rim; i < side-rim; i++ {
		for k := -reach; k <= reach; k++ {
			to := max(i+k, 2*rim-1-i-k)
			to = min(to, 2*(side-rim)-1-to)
			for line := range side {
				blurred[to*along+line*across] += weights[max(k, -k)] * p.mass[i*along+line*across]
			}
		}
	}
	p.mass = blurred
}

// heightOf returns the smoothed mass above which that share of the pairs lies. It counts the pairs themselves,
// so that smoothing does not enlarge the region.
func (p *Plane) heightOf(share float64) (height float64) {
	rising, nodes, held := p.mass, make([]int, len(p.mass)), 0.0
	floats.Argsort(rising[:], nodes)
	for _, node := range slices.Backward(nodes) {
		if held < share*p.total && p.counts[node] > 0 {
			height, held = p.mass[node], held+p.counts[node]
		}
	}
	return height
}

// Region returns the outlines of the smallest region that holds that share of the pairs, by marching squares.
func (p *Plane) Region(share float64) (outlines [][]chart.Point) {
	height := p.heightOf(share)
	// A crossing is a node inside the region and its neighbour outside.
	type crossing struct{ in, out int }
	var starts []crossing
	next := map[crossing]crossing{}
	for cell := range side*(side-1) - 1 {
		corners := [4]int{cell, cell + side, cell + side + 1, cell + 1}
		inside := func(k int) bool { return p.mass[corners[k%4]] >= height }
		for k := range 4 {
			if inside(k) && !inside(k+1) {
				back := k + 1
				for !inside(back + 1) {
					back++
				}
				leave := crossing{corners[k], corners[(k+1)%4]}
				starts, next[leave] = append(starts, leave), crossing{corners[(back+1)%4], corners[back%4]}
			}
		}
	}
	for _, at := range starts {
		var outline []chart.Point
		for following, open := next[at]; open; following, open = next[at] {
			outline = append(outline, p.between(at.in, at.out, (p.mass[at.in]-height)/(p.mass[at.in]-p.mass[at.out])))
			delete(next, at)
			at = following
		}
		if outline != nil {
			outlines = append(outlines, outline)
		}
	}
	return outlines
}

// between returns the point that lies the fraction t of the way from one node to another.
func (p *Plane) between(from, to int, t float64) chart.Point {
	u, v := (1-t)*float64(from/side)+t*float64(to/side), (1-t)*float64(from%side)+t*float64(to%side)
	x := p.origin[0] + u*p.step[0]
	return chart.Point{X: x, Y: p.origin[1] + v*p.step[1] + p.slope*x}
}
