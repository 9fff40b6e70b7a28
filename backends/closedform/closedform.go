// Package closedform finds means and covariances without simulation, as graphs.
//
// It covers polynomials of degree two in standard normals (by Isserlis's theorem) and linear maps of
// lognormals. It goes by the degree of the graph and by its derivatives, so the spelling of an
// expression does not matter.
package closedform

import (
	"github.com/hbm-lang/hbm/ir"
)

// Limits past which simulation is the cheaper way, in entries.
const (
	maxLoadings  = 1 << 25 // of a Jacobian
	maxHessian   = 1 << 23
	maxLognormal = 1 << 21 // of the covariance of the lognormal terms
	maxArray     = 1 << 24 // of any other value on the way
)

// The same limits in operations: for all the work, and for what is done again at each parameter value.
const maxWork, maxRepeatedWork = 1 << 34, 1 << 28

// Moments are those of a vector. Cov runs over the vector's dimension and a twin of it.
type Moments struct {
	Mean, Cov *ir.Node
	// Loadings, if it is not nil, runs over the vector's dimension and Factor: Cov = Loadings·Loadingsᵀ.
	Loadings *ir.Node
	Factor   *ir.Dim
}

// Index names the dimension of a vector, and the twin that its covariance needs.
type Index struct{ Entry, Pair *ir.Dim }

// NewIndex returns an index whose matrices are laid out as the factorisation wants them.
func NewIndex(name string, length int) Index {
	pair := ir.NewDim(name+"'", length, ir.Inner)
	return Index{ir.NewDim(name, length, ir.Inner), pair}
}

// Outer returns Σ a[entry]·b[pair] over dims.
func (ix Index) Outer(a, b *ir.Node, dims ...*ir.Dim) *ir.Node {
	return ir.Contract(a, b.Expand(ix.Entry).Rename(ix.Entry, ix.Pair), dims...).Expand(ix.Entry, ix.Pair)
}

// Of returns the moments of x, a function of Noise leaves over ix.Entry, if it has a closed form.
func Of(x *ir.Node, ix Index) (Moments, bool) {
	x = x.Expand(ix.Entry)
	noise := ir.Leaves(ir.Noise, x)
	if len(noise) == 0 {
		return Moments{Mean: x, Cov: x.Graph.Zeros(ix.Entry, ix.Pair)}, true
	}
	z := Stack(noise)
	n, p := z.Entry.Len, ix.Entry.Len
	switch degree := ir.Degree(ir.Noise, x); {
	case degree == 1 && (n*p <= maxLoadings || p*p > maxLoadings/16): // nor could simulation hold so large a covariance
		return z.Through(z.Of(x), ix, Spread{Mean: x.Graph.Number(0)}), true
	case degree == 2 && n <= maxHessian/n/p:
		return affordable(func() (Moments, bool) { return quadratic(z.Of(x), ix, z), true })
	}
	return affordable(func() (Moments, bool) { return lognormal(x, ix) })
}

// affordable returns the moments that build gives, unless simulation would be cheaper.
func affordable(build func() (Moments, bool)) (m Moments, ok bool) {
	if ir.Try(func() { m, ok = build() }) != nil || !ok {
		return Moments{}, false
	}
	work, largest := 0.0, 0
	for _, n := range ir.Sorted(m.Mean, m.Cov) {
		work, largest = work+n.Cost(), max(largest, n.Shape.Size())
	}
	return m, work <= maxWork && largest <= maxArray && ir.Work(ir.Moving, m.Mean, m.Cov) <= maxRepeatedWork
}

// quadratic uses x = c + gᵀz + ½zᵀHz: the mean is c + ½ tr H, and the covariance gᵀg' + ½ tr(HH').
func quadratic(x *ir.Node, ix Index, z *Features) Moments {
	g, other := x.Graph, ir.NewDim("noise", z.Entry.Len, ir.Sample)
	slope := z.jacobian(x, ix)
	_, curvature := ir.Forward(ir.Substitution{z.Leaf: g.Identity(z.Entry, other)}, slope)
	at := ir.Substitute(ir.Substitution{z.Leaf: g.Number(0)}, x, slope, curvature[0])
	centre, slope, hessian := at[0], at[1], at[2]
	trace := ir.Contract(hessian, g.Identity(z.Entry, other), z.Entry, other)
	return Moments{
		Mean: centre.Add(trace.Times(0.5)),
		Cov:  ix.Outer(slope, slope, z.Entry).Add(ix.Outer(hessian, hessian, z.Entry, other).Times(0.5)),
	}
}

// lognormal covers an x that is linear in normal terms and in exponentials of normal terms. If the
// exponents have covariance K, Cov(eᵃ, eᵇ) = Eeᵃ·Eeᵇ·(exp K − 1) and Cov(eᵃ, b) = Eeᵃ·K.
func lognormal(x *ir.Node, ix Index) (Moments, bool) {
	x = ir.MergeExponentials(x)[0]
	degrees := ir.Degrees(ir.Noise, x)
	terms := ir.Frontier(ir.Noise, func(n *ir.Node) bool {
		if n.Exponent() != nil {
			n = n.Exponent()
		}
		return degrees[n] == 1
	}, x)
	if len(terms) == 0 {
		return Of(x, ix) // the exponents cancelled
	}
	f := Stack(terms)
	linear := f.Of(x)
	if f.Entry.Len > maxLognormal/f.Entry.Len || ir.Degree(ir.Random, linear) > 1 {
		return Moments{}, false
	}
	g := x.Graph
	exponents, flags := make([]*ir.Node, len(terms)), make([]*ir.Node, len(terms))
	for i, term := range terms {
		exponents[i], flags[i] = term, g.Zeros(term.Shape...)
		if term.Exponent() != nil {
			exponents[i], flags[i] = term.Exponent(), g.Ones(term.Shape...)
		}
	}
	normal, ok := Of(f.Join(exponents), f.Index)
	if !ok {
		return Moments{}, false
	}
	raised := f.Join(flags)
	variance := ir.Contract(normal.Loadings, normal.Loadings, normal.Factor)
	mean := ir.Select(raised, normal.Mean.Add(variance.Times(0.5)).Exp(), normal.Mean)
	scale := ir.Select(raised, mean, g.Number(1))
	cov := f.Outer(scale, scale).Mul(ir.Select(f.Outer(raised, raised), normal.Cov.Expm1(), normal.Cov))
	return f.Through(linear, ix, f.SpreadOf(mean, cov)), true
}
