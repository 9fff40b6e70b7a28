package conjugate

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/mathext"
)

const (
	// finestCut is the size, relative to a typical jump, below which jumps are drawn together. Under a
	// beta process those hold a share of about finestCut²/2 of the variance.
	finestCut = 1.0 / 1024
	// maxProposals is the most single jumps that a draw should try. A heavier prior gets a coarser cut.
	maxProposals = 1000
)

// piece is a stretch of time over which jumps of size s come at the rate w·s^(a−2)·(1 − s)^(b−1) ds.
type piece struct {
	span       int
	logW, a, b float64
}

// newPiece returns a stretch over which the base rises by that much, for the prior's a and b.
func newPiece(span int, rise, a, b, atRisk float64) piece {
	return piece{span, math.Log(rise) - mathext.Lbeta(a, b), a, b + atRisk}
}

// moment returns the expected sum of the jumps below a size, each to a power.
func (p piece) moment(power, size float64) float64 {
	a := p.a + power - 1
	return math.Exp(p.logW+mathext.Lbeta(a, p.b)) * mathext.RegIncBeta(a, p.b, size)
}

// sizes returns the cut between the small jumps and the middling, and that between those and the large.
func (p piece) sizes(cut float64) (small, large float64) {
	small = min(cut/p.b, 1)
	return small, max(small, min(1/p.b, 0.5))
}

// ceiling bounds (1 − s)^(b−1) up to the size given.
func (p piece) ceiling(size float64) float64 {
	if p.b >= 1 {
		return 1
	}
	return 1 / (1 - size)
}

// rates returns the expected numbers of proposals for middling jumps and for large ones.
func (p piece) rates(cut float64) (middling, large float64) {
	from, to := p.sizes(cut)
	if width := math.Log(to / from); width > 0 {
		if p.a != 1 {
			width = -math.Expm1((1-p.a)*width) / (p.a - 1)
		}
		middling = math.Exp(p.logW+(p.a-1)*math.Log(to)) * width * p.ceiling(to)
	}
	if to < 1 {
		large = math.Exp(p.logW+mathext.Lbeta(p.a, p.b)) / to
	}
	return middling, large
}

// middling proposes a jump with a density in proportion to s^(a−2). It returns 0 for one that is rejected.
func (p piece) middling(random source, cut float64) float64 {
	from, to := p.sizes(cut)
	width, u := math.Log(to/from), random.Float64()
	s := to * math.Exp(-u*width)
	if p.a != 1 {
		s = to * math.Exp(math.Log1p(u*math.Expm1((1-p.a)*width))/(p.a-1))
	}
	if random.Float64()*p.ceiling(to) > math.Exp((p.b-1)*math.Log1p(-s)) {
		return 0
	}
	return s
}

// large proposes a jump from Beta(a, b). It returns 0 for one that is rejected.
func (p piece) large(random source, cut float64) float64 {
	_, least := p.sizes(cut)
	s := -math.Expm1(random.logBetaComplement(p.a, p.b))
	if s <= least || random.Float64()*s > least {
		return 0
	}
	return s
}

// drift is the part of a hazard that jumps at random times. Jumps above a cut are drawn singly, by thinning
// a Poisson process. The infinitely many below it are summed, span by span, as a gamma variate with their
// mean and variance.
type drift struct {
	pieces []piece
	cut    float64
	// accrued holds the running total of the pieces' rates, two for each.
	accrued        []float64
	mean, variance []float64 // of the small jumps, by span
}

func newDrift(pieces []piece, spans int) drift {
	d := drift{pieces: pieces, cut: finestCut, mean: make([]float64, spans), variance: make([]float64, spans)}
	for d.accrue() > maxProposals {
		d.cut *= 4
	}
	for _, p := range pieces {
		small, _ := p.sizes(d.cut)
		d.mean[p.span] += p.moment(1, small)
		d.variance[p.span] += p.moment(2, small)
	}
	return d
}

// accrue tabulates the rates at the present cut, and returns their total.
func (d *drift) accrue() (total float64) {
	d.accrued = d.accrued[:0]
	for _, p := range d.pieces {
		middling, large := p.rates(d.cut)
		d.accrued = append(d.accrued, total+middling, total+middling+large)
		total += middling + large
	}
	return total
}

// draw sets, for each span, the sum of the jumps s and that of log(1 − s).
func (d *drift) draw(random source, sums, logs []float64) {
	for span, mean := range d.mean {
		sums[span] = mean
		if scale := d.variance[span] / mean; scale > 0 {
			sums[span] = scale * random.gamma(mean/scale)
		}
		logs[span] = -sums[span] - d.variance[span]/2
	}
	for clock := random.ExpFloat64(); ; clock += random.ExpFloat64() {
		i, _ := slices.BinarySearch(d.accrued, clock)
		if i == len(d.accrued) {
			return
		}
		p, propose := d.pieces[i/2], piece.middling
		if i%2 == 1 {
			propose = piece.large
		}
		s := propose(p, random, d.cut)
		sums[p.span] += s
		logs[p.span] += math.Log1p(-s)
	}
}
