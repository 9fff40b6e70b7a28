package closedform

import (
	"math"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
)

// Features is some random nodes, joined into one vector that a leaf stands for.
type Features struct {
	Index
	Nodes []*ir.Node
	Leaf  *ir.Node
}

// Stack joins the nodes, of which there must be at least one.
func Stack(nodes []*ir.Node) *Features {
	f, length := &Features{Nodes: nodes}, 0
	for _, n := range nodes {
		length += n.Shape.Size()
	}
	f.Index = NewIndex("feature", length)
	f.Leaf = nodes[0].Graph.Leaf(ir.Latent, "features", f.Entry)
	return f
}

// Join returns the vector that holds values in the places of the nodes.
func (f *Features) Join(values []*ir.Node) *ir.Node {
	return ir.Flatten(f.Entry, ir.ShapesOf(f.Nodes), values)
}

// Unstack returns the substitution that reads the nodes from a vector over the features' Entry.
func (f *Features) Unstack(vector *ir.Node) ir.Substitution {
	with, start := ir.Substitution{}, 0
	for _, n := range f.Nodes {
		with[n] = vector.Segment(f.Entry, start, n.Shape)
		start += n.Shape.Size()
	}
	return with
}

// Of returns x as a function of the leaf, in place of the nodes.
func (f *Features) Of(x *ir.Node) *ir.Node { return f.Unstack(f.Leaf).Of(x) }

// Spread gives the moments of features. The covariance is Cov, or Root·Rootᵀ, or else the identity.
// Both matrices run over the features' Entry and Pair.
type Spread struct{ Mean, Cov, Root *ir.Node }

// SpreadOf takes the root of a constant covariance, which halves the work of passing it on.
func (f *Features) SpreadOf(mean, cov *ir.Node) Spread {
	if !cov.IsConstant() {
		return Spread{Mean: mean, Cov: cov}
	}
	return Spread{Mean: mean, Root: cov.Graph.Constant(Root(cov.Fold(), f.Entry.Len), f.Pair, f.Entry)}
}

// Root returns R[k][i] with Σₖ R[k][i]·R[k][j] = cov[i][j], for an n×n covariance that may be singular.
// It is Cholesky's method, pivoting on the largest share of variance that is still unexplained.
func Root(cov []float64, n int) []float64 {
	const negligible = 1e-14
	root, left := make([]float64, n*n), make([]float64, n)
	for i := range left {
		left[i] = cov[i*n+i]
	}
	for k := range n {
		pivot, share := -1, negligible
		for i, rest := range left {
			if !ir.Finite(rest) {
				root[i] = math.NaN()
			}
			if rest > share*cov[i*n+i] {
				pivot, share = i, rest/cov[i*n+i]
			}
		}
		if pivot < 0 {
			break
		}
		row := root[k*n:][:n]
		vec.Gemm(row, n, vec.Operand{Data: root[pivot:], Col: n}, root, n, 1, n, k)
		scale := 1 / math.Sqrt(left[pivot])
		for i, explained := range row {
			row[i] = (cov[pivot*n+i] - explained) * scale
			left[i] -= row[i] * row[i]
		}
		left[pivot] = 0
	}
	return root
}

// jacobian returns ∂x/∂leaf, over both of their dimensions, by one reverse pass for each entry of x.
func (f *Features) jacobian(x *ir.Node, ix Index) *ir.Node {
	pass := ir.NewDim("entry", ix.Entry.Len, ir.Direction)
	_, gradient := ir.Reverse(x, x.Graph.Identity(pass, ix.Entry), f.Leaf)
	return gradient[0].Rename(pass, ix.Entry)
}

// fewFactors is the number below which factors are too few to be vector lanes, and go outermost.
const fewFactors = 8

// longVector is the length past which a product of matrices over it is worth avoiding.
const longVector = 100

// Through returns the moments of an x that is linear in the features' leaf. It pushes the spread
// forwards through x, or pulls x's entries back to the features, whichever costs less.
func (f *Features) Through(x *ir.Node, ix Index, spread Spread) Moments {
	g, factor := x.Graph, ir.NewDim("factor", f.Entry.Len, ir.Sample)
	if f.Entry.Len < fewFactors && f.Entry.Len < ix.Entry.Len {
		factor = ir.NewDim("factor", f.Entry.Len, ir.Direction)
	}
	x = x.Expand(ix.Entry)
	mean, jacobian := ir.Substitution{f.Leaf: spread.Mean}.Of(x), f.jacobian(x, ix)
	moments := func(image func(seed *ir.Node) *ir.Node) Moments {
		seed := g.Identity(f.Entry, factor)
		if spread.Cov != nil {
			return Moments{Mean: mean, Cov: ir.ShareLookups(ix.Outer(image(seed), image(spread.Cov.Rename(f.Pair, factor)), factor))}
		}
		if spread.Root != nil {
			seed = spread.Root.Rename(f.Pair, factor)
		}
		loadings := image(seed)
		return Moments{Mean: mean, Cov: ir.ShareLookups(ix.Outer(loadings, loadings, factor)), Loadings: loadings, Factor: factor}
	}
	backwards := moments(func(seed *ir.Node) *ir.Node { return ir.Contract(jacobian, seed, f.Entry) })
	forwards := moments(func(seed *ir.Node) *ir.Node {
		_, tangents := ir.Forward(ir.Substitution{f.Leaf: seed}, x)
		return tangents[0]
	})
	best := forwards
	if ir.StagedCost(backwards.Cov) < ir.StagedCost(forwards.Cov) {
		best = backwards
	}
	// J·Jᵀ is also x's own map applied to the rows of J, and a scan or a transform is far cheaper than a product.
	if spread.Cov == nil && spread.Root == nil && ix.Entry.Len > longVector {
		_, mapped := ir.Forward(ir.Substitution{f.Leaf: jacobian.Rename(ix.Entry, ix.Pair)}, x)
		if 2*ir.StagedCost(mapped[0]) < ir.StagedCost(best.Cov) {
			best.Cov = mapped[0]
		}
	}
	return best
}
