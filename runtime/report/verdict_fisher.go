package report

import (
	"fmt"
	"math"
	"slices"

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

// negligible is the change in an interval's length that is not worth reporting.
const negligible = 0.02

// FisherVerdict says in plain sentences what the surrogate costs, or an unknown function, where that is most.
func FisherVerdict(r *result.Fisher) []string {
	const level = 0.95
	if r.Points[0].Efficient != nil {
		return []string{efficiencyVerdict(r)}
	}
	ratio, subject, point := extreme(r, godambeOf, func(p result.FisherPoint) result.Matrix { return p.Surrogate })
	switch {
	case point == nil && r.Points[0].Godambe == nil:
		return []string{"The surrogate cannot be calibrated here; use the exact likelihood."}
	case point == nil:
		return []string{"The surrogate has no information in some direction."}
	}
	coverage := 2*distuv.UnitNormal.CDF(halfWidth(level)/ratio) - 1
	return append([]string{surrogateVerdict(coverage, level, subject) + widestAt(r, point)}, exactVerdict(r)...)
}

func godambeOf(p result.FisherPoint) result.Matrix { return p.Godambe }

// widestAt ends a sentence about the point of a sweep at which a gap is widest.
func widestAt(r *result.Fisher, p *result.FisherPoint) string {
	if len(r.Points) == 1 {
		return "."
	}
	return fmt.Sprintf(" (at %s, where the gap is widest).", slices.DeleteFunc(slices.Clone(p.At), func(s result.Setting) bool { return !s.Swept }))
}

func exactVerdict(r *result.Fisher) []string {
	ratio, subject, point := extreme(r, func(p result.FisherPoint) result.Matrix {
		if p.Exact != nil {
			return p.Exact
		}
		return p.ExactLower
	}, godambeOf)
	switch {
	case point == nil:
		return nil
	case ratio <= 1-negligible:
		bound, percent := "about", math.Round(100*(1-ratio))
		if point.Exact == nil {
			bound, percent = "at least", math.Floor(100*(1-ratio))
		}
		return []string{fmt.Sprintf("The exact likelihood would give intervals%s %s %.0f%% shorter than the calibrated ones%s", subject, bound, min(percent, 99), widestAt(r, point))}
	case slices.ContainsFunc(r.Points, func(p result.FisherPoint) bool { return p.Exact == nil }):
		return []string{"The exact likelihood was not seen to give shorter intervals than the calibrated ones, but only a lower bound on its information is known."}
	}
	return []string{"The exact likelihood would give intervals of about the same length as the calibrated ones."}
}

func efficiencyVerdict(r *result.Fisher) string {
	const lost = 30 // times longer
	ratio, subject, point := extreme(r, func(p result.FisherPoint) result.Matrix { return p.Efficient }, func(p result.FisherPoint) result.Matrix { return p.Ordinary })
	switch {
	case point == nil || ratio > lost:
		return "In some direction the data cannot tell the parameters from a change in the unknown functions, or hold no information at all."
	case ratio < 1+negligible:
		return "Not knowing the functions costs nothing: the efficient information equals the ordinary one."
	}
	return fmt.Sprintf("Not knowing the functions makes the intervals%s about %.0f%% longer%s", subject, 100*(ratio-1), widestAt(r, point))
}
