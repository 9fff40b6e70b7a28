package fisher

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// folds is the number of parts that the replicates are held out in.
	folds = 4
	// significant is the ratio of a squared coefficient to its variance below which it is dropped.
	significant = 3
)

// regression is the projection of the scores s on some features φ. For any β, the matrix
// βᵀb + bᵀβ − βᵀCβ lies below E[s·sᵀ], where C = E[φ·φᵀ] and b = E[φ·sᵀ]. So it stays a lower bound if β
// is fitted on some replicates and the rest supply C and b, however many features there are.
type regression struct {
	features int
	grams    repeats // C
	slopes   repeats // b, as [parameter][feature]
}

// fit is the outcome of a regression.
type fit struct {
	// bounds holds the bound, by replicate, for each of the nested sets of features.
	bounds []repeats
	// losses holds what noise in the coefficients is expected to have cost each bound.
	losses [][]float64
}

// crossFit fits the sets of leading features of the given sizes.
func (g regression) crossFit(sizes []int) fit {
	n, mixing := g.features, g.decorrelate()
	out := fit{make([]repeats, len(sizes)), newRepeats(len(sizes), mixing.n*mixing.n)}
	for fold := range folds {
		from, to := fold*len(g.grams)/folds, (fold+1)*len(g.grams)/folds
		training := regression{n, slices.Concat(g.grams[:from], g.grams[to:]), slices.Concat(g.slopes[:from], g.slopes[to:])}
		root := factor(training.grams.mean(), n, carriesOver(g.grams[from:to].mean(), n))
		c, errs := training.coefficients(root)
		shrink(c, errs)
		for k, size := range sizes {
			noise := make([]float64, mixing.n*mixing.n)
			for a := range mixing.n {
				noise[a*mixing.n+a] = floats.Dot(errs[a*n:][:size], errs[a*n:][:size])
			}
			floats.AddScaled(out.losses[k], 1.0/folds, congruent(mixing.lower, noise, mixing.n))
			beta := slices.Clone(c)
			eachRow(beta, n, func(row []float64) {
				clear(row[size:])
				root.solveTransposed(row[:size])
			})
			for r := from; r < to; r++ {
				out.bounds[k] = append(out.bounds[k], congruent(mixing.lower, bound(beta, g.grams[r], g.slopes[r], n), mixing.n))
			}
		}
	}
	return out
}

// decorrelate replaces the scores by uncorrelated combinations, so that a weak one is not lost in the
// noise of a strong one. It returns the factor that mixes them again.
func (g *regression) decorrelate() triangle {
	n, c := g.features, g.slopes.mean()
	if len(c) == n {
		return triangle{1, []float64{1}}
	}
	eachRow(c, n, factor(g.grams.mean(), n, nil).solve)
	mixing := factor(dots(c, c, n), len(c)/n, nil)
	g.slopes = slices.Clone(g.slopes)
	for r, unmix := 0, mixing.inverse(); r < len(g.slopes); r++ {
		g.slopes[r] = product(unmix, g.slopes[r], mixing.n)
	}
	return mixing
}

func eachRow(matrix []float64, length int, apply func(row []float64)) {
	for row := range slices.Chunk(matrix, length) {
		apply(row)
	}
}

// carriesOver returns the test that an orthonormal feature has about the same size on other draws. One
// that owes its size to a few draws in the tails does not, and a fit to it would go wild there.
func carriesOver(other []float64, n int) func(weights []float64) bool {
	const ratio = 3
	pulled := make([]float64, n)
	return func(weights []float64) bool {
		k := len(weights)
		vec.Dots(pulled, k, weights, k, other, n, 1, k, k)
		square := floats.Dot(weights, pulled[:k])
		return square < ratio && square > 1.0/ratio
	}
}

// coefficients returns those of the features that root makes orthonormal, with their errors.
func (g regression) coefficients(root triangle) (c, errs []float64) {
	n, c := g.features, g.slopes.mean()
	eachRow(c, n, root.solve)
	beta, deviations := slices.Clone(c), make(repeats, len(g.grams))
	eachRow(beta, n, root.solveTransposed)
	for r, gram := range g.grams {
		deviations[r] = difference(g.slopes[r], dots(beta, gram, n))
		eachRow(deviations[r], n, root.solve)
	}
	return c, deviations.figure().Error
}

// shrink draws coefficients, and their errors, towards 0 as they near those errors.
func shrink(coefficients, errs []float64) {
	for i, c := range coefficients {
		kept := 0.0
		if noise := significant * errs[i] * errs[i] / (c * c); noise < 1 {
			kept = 1 - noise*noise
		}
		coefficients[i], errs[i] = kept*c, kept*errs[i]
	}
}

// bound returns βᵀb + bᵀβ − βᵀCβ.
func bound(beta, gram, slope []float64, n int) []float64 {
	value := difference(dots(beta, slope, n), dots(dots(beta, gram, n), beta, n))
	floats.Add(value, dots(slope, beta, n))
	return value
}
