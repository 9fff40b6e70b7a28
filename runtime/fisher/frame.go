package fisher

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/moments"
	"github.com/hbm-lang/hbm/runtime/plan"
)

// frame holds the coordinates y = W·(x − μ) in which a group's observations have mean 0 and covariance 1.
// There the surrogate's score is aᵀy + ½(yᵀA·y − tr A), with an a and an A for each entry of θ.
type frame struct {
	rank       int // the length of y
	params     int
	mean       []float64
	whiten     []float64 // W
	meanSlopes []float64 // a, as [parameter][coordinate]
	covSlopes  []float64 // A, likewise
	// loadings holds the correlation of each entry of X with each coordinate, as [coordinate][entry].
	loadings []float64
	// degenerate says that some entries are functions of the rest.
	degenerate bool
}

type frameKey struct{ graph *moments.Graph }

// newFrame returns the frame of one group of a cohort. byCase holds the cohort's inputs and tables.
func newFrame(c *design.Cohort, graph *moments.Graph, byCase ir.Values, group int, theta []float64) (*frame, error) {
	u := c.Unit
	program, err := plan.Keep(u, frameKey{graph}, func() (*lanes.Program, error) {
		cov := ir.Select(u.Outer(u.Present, u.Present), graph.Total(u.Index), u.Model.Graph.Number(0))
		values, slopes, _ := u.Model.Differentiate(present(u, graph.Mean), cov)
		return lanes.Compile(slices.Concat(values, slopes)...)
	})
	if err != nil {
		return nil, err
	}
	m, mask := program.Borrow(), c.Mask(group)
	defer m.Release()
	u.Model.Bind(m, theta)
	m.BindAll(design.At(byCase, c.Groups[group].Case))
	m.Bind(u.Present, mask)
	if err := m.Run(0, nil); err != nil {
		return nil, err
	}
	out := m.Outputs()
	if !ir.Finite(slices.Concat(out...)...) {
		return nil, plan.Unreliablef("the moments are not finite%s", u.Model.Circumstances(theta, c.DescribeCase(c.Groups[group].Case)))
	}
	f := whitened(out[0], out[1], out[2], out[3])
	f.degenerate = float64(f.rank) < floats.Sum(mask)
	return f, nil
}

func whitened(mean, cov, meanSlopes, covSlopes []float64) *frame {
	p := len(mean)
	f, root := &frame{mean: mean, params: len(meanSlopes) / p}, factor(cov, p, nil)
	inverse := root.inverse()
	for j := range p {
		if !root.keeps(j) {
			continue
		}
		f.rank, f.whiten = f.rank+1, append(f.whiten, inverse[j*p:][:p]...)
		for i := range p {
			f.loadings = append(f.loadings, root.lower[i*p+j]/math.Sqrt(max(cov[i*p+i], math.SmallestNonzeroFloat64)))
		}
	}
	if f.rank > 0 {
		f.meanSlopes = dots(meanSlopes, f.whiten, p)
		for slope := range slices.Chunk(covSlopes, p*p) {
			f.covSlopes = append(f.covSlopes, congruent(f.whiten, slope, p)...)
		}
	}
	return f
}

// curvature returns the group's V.
func (f *frame) curvature() []float64 {
	if f.rank == 0 {
		return make([]float64, f.params*f.params)
	}
	v := dots(f.meanSlopes, f.meanSlopes, f.rank)
	floats.AddScaled(v, 0.5, dots(f.covSlopes, f.covSlopes, f.rank*f.rank))
	return v
}

// leading returns orthonormal directions in y, as rows. The first are those that hold most of the
// surrogate's information and of the variance that the entries share, which is where latents show.
func (f *frame) leading(count int) []float64 {
	n, p, v := f.rank, len(f.mean), f.curvature()
	weight := dots(f.loadings, f.loadings, p)
	floats.Scale(float64(f.params)/float64(n), weight)
	for k := range f.params {
		if total := v[k*f.params+k]; total > 0 {
			a, slope := f.meanSlopes[k*n:][:n], f.covSlopes[k*n*n:][:n*n]
			floats.AddScaled(weight, 1/total, dots(a, a, 1))
			floats.AddScaled(weight, 0.5/total, dots(slope, slope, n))
		}
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	if !eigen.Factorize(mat.NewSymDense(n, weight), true) {
		return make([]float64, count*n)
	}
	eigen.VectorsTo(&vectors)
	var directions []float64
	for i := range count {
		directions = append(directions, mat.Col(nil, n-1-i, &vectors)...)
	}
	return directions
}
