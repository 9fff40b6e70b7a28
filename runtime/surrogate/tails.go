package surrogate

import (
	"context"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

const (
	// tiltDraws is the fewest draws that a tilt is learnt from.
	tiltDraws = 2048
	// greatestPull bounds a draw's squared score, over the mean, while a tilt is learnt.
	greatestPull = 30
	// farShare is the most of J that may come from draws of next to no weight.
	farShare = 0.02
	// sharedCost is the cost of a stored draw past which values of θ gain more by sharing it than by a tilt.
	sharedCost = 3e4
)

// tilted returns the scoring on draws that are widened where the squared score is large. It returns nil if the
// plain draws suffice, or no such direction shows.
func (s scoring) tilted(ctx context.Context) (*scoring, error) {
	j, _, ratio := s.measure(s.first)
	if !(ratio > 1) {
		return nil, nil
	}
	tilted, found := s, false
	tilted.tallies = nil
	for _, t := range s.tallies {
		own := *t
		tilt, err := t.learnTilt(ctx, emphasis(j))
		if tilt != nil {
			found, err = true, own.drawFrom(t.bank.Tilted(tilt))
		} else {
			own.sums = t.sums.Clone()
		}
		if err != nil {
			return nil, err
		}
		tilted.tallies = append(tilted.tallies, &own)
	}
	if !found {
		return nil, nil
	}
	return &tilted, nil
}

// emphasis returns a factor for each entry of the squared score, such that their sum has a mean of 1. The entries
// whose means are least accurate count most.
func emphasis(j simulate.Jackknife) []float64 {
	d, errs := Side(j.Value), j.Error()
	factors, total := make([]float64, d), 0.0
	for k := range factors {
		if variance := j.Value[k*(d+1)]; variance > 0 {
			relative := errs[k*(d+1)] / variance
			factors[k], total = relative*relative/variance, total+relative*relative
		}
	}
	floats.Scale(1/total, factors)
	return factors
}

// learnTilt goes over the first draws again, and weighs each by its squared score.
func (t *scoreTally) learnTilt(ctx context.Context, emphasis []float64) (*simulate.Tilt, error) {
	if t.bank.Stores() && t.Engine.Revisits && simulate.Cost(t.bank.Features.Nodes...) > sharedCost {
		return nil, nil
	}
	dims, byCase := t.bank.Stream.Dims(), t.ByCase(t.index, simulate.All)
	var sums simulate.Sums // of the weights, their squares, and the weighted products of the coordinates
	spans := simulate.Spans(0, min(max(t.draws, tiltDraws), 4*tiltDraws), t.cost, 0)
	err := sums.Add(ctx, t.Engine.Pool, "tails of the score", spans, func(span simulate.Span) ([]float64, error) {
		totals, products := make([]float64, 2+dims*dims), make([]float64, dims*dims)
		_, err := t.run(span, simulate.All, byCase, func(scores, coordinates, weights []float64) {
			width := len(weights)
			pulls, pulled := make([]float64, width), make([]float64, len(coordinates))
			for at, score := range scores {
				pulls[at%width] = min(pulls[at%width]+emphasis[at/width]*score*score, greatestPull)
			}
			vec.Binary(vec.Mul, pulled, vec.Dense(coordinates, width), vec.Dense(pulls, 0), dims, width)
			vec.Dots(products, dims, pulled, width, coordinates, width, dims, dims, width)
			totals[0], totals[1] = totals[0]+floats.Sum(pulls), totals[1]+floats.Dot(pulls, pulls)
			floats.Add(totals[2:], products)
		})
		return totals, err
	})
	if err != nil {
		return nil, err
	}
	totals := sums.Without(simulate.All)
	floats.Scale(1/totals[0], totals[2:])
	return simulate.NewTilt(totals[2:], dims, totals[0]*totals[0]/totals[1]), nil
}

// reachesFarEnough reports whether little of J comes from draws of next to no weight. Otherwise much may lie
// beyond them, and J may be infinite.
func (s scoring) reachesFarEnough() bool {
	d := len(s.tallies[0].theta)
	total := make([]float64, d*d+d)
	for _, t := range s.tallies {
		t.average(total, t.sums.Without(simulate.All))
	}
	for k, far := range total[d*d:] {
		if far > farShare*total[k*(d+1)] {
			return false
		}
	}
	return true
}
