package report

import (
	"fmt"
	"math"

	"gonum.org/v1/gonum/mat"
	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/runtime/result"
)

// spreads returns the standard deviations that an information gives, or nil if it is singular.
func spreads(information result.Matrix) []float64 {
	n := len(information)
	if n == 0 {
		return nil
	}
	matrix := mat.NewSymDense(n, nil)
	for i, row := range information {
		for k, x := range row {
			matrix.SetSym(i, k, float64(x))
		}
	}
	var factor mat.Cholesky
	if !factor.Factorize(matrix) {
		return nil
	}
	_ = factor.InverseTo(matrix) // it objects to unequal scales, which do no harm
	sds := make([]float64, n)
	for i := range sds {
		sds[i] = math.Sqrt(matrix.At(i, i))
	}
	return sds
}

// extreme finds the point and parameter at which the ratio of two standard deviations is furthest from 1.
func extreme(r *result.Fisher, over, under func(result.FisherPoint) result.Matrix) (ratio float64, subject string, point *result.FisherPoint) {
	for i, p := range r.Points {
		a, b := spreads(over(p)), spreads(under(p))
		for k := range min(len(a), len(b), len(r.Params)) {
			if point == nil || math.Abs(math.Log(a[k]/b[k])) > math.Abs(math.Log(ratio)) {
				ratio, subject, point = a[k]/b[k], forName(r.Params[k], len(r.Params)), &r.Points[i]
			}
		}
	}
	return ratio, subject, point
}

// FisherVerdict says in plain sentences what the surrogate costs, where that is most.
func FisherVerdict(r *result.Fisher) (sentences []string) {
	const level = 0.95
	where := func(p *result.FisherPoint) string {
		if len(r.Points) == 1 {
			return "."
		}
		return fmt.Sprintf(" (at %s, where the gap is widest).", p.At)
	}
	real := func(p result.FisherPoint) result.Matrix { return p.Godambe }
	ratio, subject, point := extreme(r, real, func(p result.FisherPoint) result.Matrix { return p.Surrogate })
	if point == nil {
		return []string{"The surrogate has no information in some direction."}
	}
	sentences = append(sentences, surrogateVerdict(2*distuv.UnitNormal.CDF(halfWidth(level)/ratio)-1, level, subject)+where(point))
	ratio, subject, point = extreme(r, func(p result.FisherPoint) result.Matrix { return p.ExactLower }, real)
	switch {
	case point == nil:
	case ratio > 0.98 && point.Exact != nil:
		sentences = append(sentences, "The exact likelihood would give intervals of about the same length as the calibrated ones.")
	case ratio <= 0.98:
		bound := "about"
		if point.Exact == nil {
			bound = "at least"
		}
		sentences = append(sentences, fmt.Sprintf("The exact likelihood would give intervals%s %s %.0f%% shorter than the calibrated ones%s", subject, bound, 100*(1-ratio), where(point)))
	}
	return sentences
}
