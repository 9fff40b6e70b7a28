package sampler

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
)

const (
	maxSheetEvaluations = 40000
	shapeLevels         = 8
)

// slice is the conditional distribution of the second coordinate at one value of the first.
type slice struct {
	*table
	peaks []seed
	shape [shapeLevels]float64 // quantiles, in standard deviations from the mean
}

// sheet is one mode's share of a density of (x, y), as the marginal of x and slices
// in y. Each slice finds its own place and width, so ridges may curve and funnels narrow.
// Between two slices, the conditional is a mixture of both, moved and stretched
// to a mean and a standard deviation that are interpolated to high order.
type sheet struct {
	chart    *chart
	line     line // the log marginal of x
	marginal *table

	x, mean, logSD []float64 // of the slices that are not empty, by rising x
	slices         []*slice
	gaps           []sheetGap // for each gap of line that has mass
}

// sheetGap interpolates between two slices.
type sheetGap struct {
	first       int
	mean, logSD stencil
}

// traceSheet resolves chart k's share of the target.
func traceSheet(ctx context.Context, t Target, a atlas, k int) (*sheet, error) {
	s := &sheet{chart: a[k]}
	s.line.otherDoubt = s.doubt
	pass, evaluations := 0, 0
	err := s.line.resolve([]seed{{a[k].mean[0], a[k].factor.entries[0]}}, func(nodes []float64) ([]float64, error) {
		pass++
		label := fmt.Sprintf("integrating mode %d, pass %d", k+1, pass)
		results, err := t.each(ctx, label, len(nodes), func(i int, e *evaluator) []float64 {
			return traceSlice(e, a, k, nodes[i], s.seedsAt(nodes[i]))
		})
		if err != nil {
			return nil, err
		}
		logMasses := make([]float64, len(nodes))
		for i, r := range results {
			n := len(r) / 2
			if evaluations += n; n == 0 || evaluations > maxSheetEvaluations {
				return nil, errUnresolved
			}
			if logMasses[i], err = s.add(nodes[i], &line{x: r[:n], f: r[n:]}); err != nil {
				return nil, err
			}
		}
		return logMasses, nil
	})
	if err != nil {
		return nil, err
	}
	if s.line.empty() {
		return nil, errUnresolved
	}
	if s.marginal, err = tabulate(&s.line, 8); err != nil {
		return nil, err
	}
	s.gaps = make([]sheetGap, len(s.line.x)-1)
	for _, c := range s.marginal.cells {
		first, _ := slices.BinarySearch(s.x, s.line.x[c.gap])
		s.gaps[c.gap] = s.gapAfter(first)
	}
	return s, nil
}

// traceSlice returns the nodes and then the values of chart k's share at x, or nothing if it cannot be resolved.
func traceSlice(e *evaluator, a atlas, k int, x float64, seeds []seed) []float64 {
	at, work, shares := []float64{x, 0}, make([]float64, 2), make([]float64, len(a))
	l, err := traceLine(e, seeds, func(y float64) float64 {
		at[1] = y
		value := e.at(at, nil)
		if len(a) > 1 && value > negInf {
			a.logMixture(shares, at, work)
			value += shares[k]
		}
		return value
	})
	if errors.Is(err, errUnresolved) {
		return []float64{}
	}
	return slices.Concat(l.x, l.f)
}

// add records the slice at x, and returns its log mass.
func (s *sheet) add(x float64, l *line) (float64, error) {
	if l.empty() {
		return negInf, nil
	}
	t, err := tabulate(l, 8)
	if err != nil {
		return 0, err
	}
	added := &slice{table: t, peaks: l.peaks(t.sd)}
	for level := range added.shape {
		y, _, _ := t.quantile((float64(level) + 0.5) / shapeLevels)
		added.shape[level] = (y - t.mean) / t.sd
	}
	if i, found := slices.BinarySearch(s.x, x); !found {
		s.x, s.slices = slices.Insert(s.x, i, x), slices.Insert(s.slices, i, added)
		s.mean, s.logSD = slices.Insert(s.mean, i, t.mean), slices.Insert(s.logSD, i, math.Log(t.sd))
	}
	return t.logMass, nil
}

func (s *sheet) gapAfter(first int) sheetGap {
	sd := max(s.slices[first].sd, s.slices[first+1].sd)
	tolerance := max(sd, math.Abs(s.mean[first+1]-s.mean[first]))
	return sheetGap{first, interpolant(s.x, s.mean, first, tolerance), interpolant(s.x, s.logSD, first, 1)}
}

// seedsAt predicts the peaks of the slice at x from the nearest slices, or at first from the Laplace approximation.
func (s *sheet) seedsAt(x float64) []seed {
	if len(s.x) < 2 {
		l := s.chart.factor.dense()
		return []seed{{s.chart.mean[1] + l.At(1, 0)/l.At(0, 0)*(x-s.chart.mean[0]), l.At(1, 1)}}
	}
	next, _ := slices.BinarySearch(s.x, x)
	g := s.gapAfter(min(max(next-1, 0), len(s.x)-2))
	if next == 0 || next == len(s.x) { // high orders extrapolate badly
		g.mean.size, g.logSD.size = min(g.mean.size, 3), 2
	}
	near := g.first
	if x-s.x[near] > s.x[near+1]-x {
		near++
	}
	from := s.slices[near]
	mean, stretch := g.mean.at(x), math.Exp(clamp(g.logSD.at(x)-s.logSD[near], -5, 5))
	if len(from.peaks) == 0 {
		return []seed{{mean, stretch * from.sd}}
	}
	seeds := make([]seed, len(from.peaks))
	for i, p := range from.peaks {
		seeds[i] = seed{mean + stretch*(p.centre-from.mean), stretch * p.scale}
	}
	return seeds
}

// doubt estimates the error of the conditionals within a gap of the marginal, in standard deviations.
func (s *sheet) doubt(gap int) float64 {
	i, _ := slices.BinarySearch(s.x, s.line.x[gap])
	left, right := s.slices[i], s.slices[i+1]
	mean, logSD, middle := newStencil(s.x, s.mean, i), newStencil(s.x, s.logSD, i), (s.x[i]+s.x[i+1])/2
	change := floats.Distance(left.shape[:], right.shape[:], 1) / shapeLevels
	// Mixing the two shapes is right to first order in their difference.
	return mean.doubt(middle)/math.Sqrt(left.sd*right.sd) + logSD.doubt(middle) + change*(0.03+2*change)
}

// conditional is the distribution of y at one x.
type conditional struct {
	slices   [2]*slice
	weights  [2]float64
	mean, sd float64
}

func (s *sheet) conditional(x float64, gap int) conditional {
	g := &s.gaps[gap]
	w := clamp((x-s.x[g.first])/(s.x[g.first+1]-s.x[g.first]), 0, 1)
	return conditional{[2]*slice(s.slices[g.first:]), [2]float64{1 - w, w}, g.mean.at(x), math.Exp(g.logSD.at(x))}
}

// carry moves a point of one of the two slices to its place in the conditional.
func (c *conditional) carry(from *slice, y float64) float64 {
	return c.mean + c.sd*(y-from.mean)/from.sd
}

func (c *conditional) density(y float64) float64 {
	sum := 0.0
	for i, s := range c.slices {
		sum += c.weights[i] * s.density(s.mean+s.sd*(y-c.mean)/c.sd) * s.sd / c.sd
	}
	return sum
}

// density returns the sheet's normalised density.
func (s *sheet) density(x, y float64) float64 {
	marginal := s.marginal.density(x)
	next, _ := slices.BinarySearch(s.line.x, x)
	if marginal == 0 || next == 0 || next > len(s.gaps) || s.gaps[next-1].mean.size == 0 {
		return 0
	}
	c := s.conditional(x, next-1)
	return marginal * c.density(y)
}
