package prior

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/likelihood"
)

// Data that pin a function f = f₀ + A·z down make its normals z move with every change in the
// hyperparameters behind A, along a narrow curved ridge. So the likelihood is approximated by
// −½|y − R·f|², under which z is normal given the hyperparameters, and z is standardised by that law.
// The change of coordinates is exact; the approximation decides only how easy the posterior is to sample.

const (
	// maxCentred is the most entries of a function, or normals behind it, for which a matrix is factored at each step.
	maxCentred = 260
	// valuesPerEntry is the fewest observed values for each entry of a function. With fewer, a mode can fit
	// the noise, and says nothing of R.
	valuesPerEntry = 2
)

// evidence holds R, over the dimension rank and those of the function, and y, over rank.
type evidence struct {
	rank *ir.Dim
	r, y *ir.Node
}

// Centred returns a space in which the functions that have hyperparameters are standardised for a
// likelihood of that many observed values, and a point in it near the mode x. It returns nil if there are
// no such functions, or if s is such a space already.
func (s *Space) Centred(like likelihood.Func, values int, x []float64) (centred *Space, start []float64, err error) {
	theta, err := s.Theta(x)
	if err != nil {
		return nil, nil, err
	}
	blocks, offset := slices.Clone(s.blocks), 0
	for i, f := range blocks {
		b, size := s.Model.Blocks[i], f.size()
		if offset += size; !f.isRidge() || len(b.Law.Event) == 0 || values < valuesPerEntry*b.Leaf.Shape.Size() {
			continue
		}
		gradient, curvature, err := curvatureOf(like, theta, b.Offset, b.Leaf.Shape.Size())
		if err != nil {
			return nil, nil, err
		}
		if e, ok := evidenceOf(b.Leaf, b.Of(theta), gradient, curvature); ok {
			if blocks[i] = f.given(e); start == nil {
				start = slices.Clone(x)
			}
			clear(start[offset-size : offset])
		}
	}
	if start != nil {
		centred, err = build(s.Model, blocks)
	}
	return centred, start, err
}

func (f free) size() (entries int) {
	for _, leaf := range f.leaves {
		entries += leaf.Shape.Size()
	}
	return entries
}

// isRidge reports whether the block is small, has hyperparameters, and is linear in one list of normals.
func (f free) isRidge() bool {
	return f.standard && len(f.leaves) == 1 && len(f.leaves[0].Shape) == 1 && max(f.size(), f.value.Shape.Size()) <= maxCentred &&
		f.value.DependsOn(ir.Parameter) && ir.Degree(ir.Noise, f.value) == 1
}

// curvatureOf returns the gradient in n entries of θ, and minus the Hessian, by differences.
func curvatureOf(like likelihood.Func, theta []float64, offset, n int) (gradient, curvature []float64, err error) {
	at, all := slices.Clone(theta), make([]float64, len(theta))
	curvature = make([]float64, n*n)
	step := 1e-5 * floats.Norm(theta[offset:][:n], math.Inf(1))
	for i := range n {
		for _, h := range []float64{step, -step} {
			at[offset+i] = theta[offset+i] + h
			if _, err := like.LogDensity(at, all); err != nil {
				return nil, nil, err
			}
			floats.AddScaled(curvature[i*n:][:n], -0.5/h, all[offset:][:n])
		}
		at[offset+i] = theta[offset+i]
	}
	_, err = like.LogDensity(at, all)
	return all[offset:][:n], curvature, err
}

// evidenceOf matches the gradient and the positive part of the curvature at the value f of a leaf.
func evidenceOf(leaf *ir.Node, f, gradient, curvature []float64) (e evidence, ok bool) {
	const rounding = 1e-7
	var eigen mat.EigenSym
	if !ir.Finite(slices.Concat(gradient, curvature)...) || !eigen.Factorize(mat.NewSymDense(len(f), curvature), true) {
		return e, false
	}
	var vectors mat.Dense
	eigen.VectorsTo(&vectors)
	var r, y []float64
	values := eigen.Values(nil)
	for k, value := range values {
		if value > rounding*floats.Norm(values, math.Inf(1)) {
			row, root := mat.Col(nil, k, &vectors), math.Sqrt(value)
			y = append(y, root*floats.Dot(row, f)+floats.Dot(row, gradient)/root)
			r = append(r, floats.ScaleTo(row, root, row)...)
		}
	}
	if len(y) == 0 {
		return e, false
	}
	rank := ir.NewDim("rank", len(y), ir.Inner)
	return evidence{rank, leaf.Graph.Constant(r, slices.Concat(ir.Shape{rank}, leaf.Shape)...), leaf.Graph.Constant(y, rank)}, true
}

// given returns the block in the coordinates u, where z = P⁻¹(Gᵀ(y − R·f₀) + L·u), G = R·A and P = I + GᵀG = L·Lᵀ.
func (f free) given(e evidence) free {
	z, g := f.leaves[0], f.value.Graph
	mode, u := z.Shape[0], z.Widen()
	col := ir.NewDim("mode", mode.Len, ir.Inner)
	row := col.Twin()
	seen := ir.Contract(e.r, f.value, f.value.Shape...)
	_, slope := ir.Forward(ir.Substitution{z: g.Identity(mode, row)}, seen)
	precision := ir.Factor(g.Identity(row, col).Add(ir.Contract(slope[0], slope[0].Rename(row, col), e.rank)), row, col)
	pull := ir.Contract(slope[0], e.y.Sub(ir.Substitution{z: g.Zeros(mode)}.Of(seen)), e.rank)
	normals := ir.Substitution{z: precision.Solve(pull.Add(ir.Contract(precision.Lower, u.Rename(mode, col), col))).Rename(row, mode)}
	return free{
		leaves: []*ir.Node{u}, value: normals.Of(f.value), starts: f.starts,
		logDensity: normals.Of(f.logDensity).Sub(precision.LogDet().Times(0.5)),
	}
}
