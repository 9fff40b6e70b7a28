package sampler

import (
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/stat/distuv"
)

// walker is one Markov chain. Each of its moves leaves the target invariant.
type walker struct {
	*nuts
	atlas       atlas
	here        point
	hasGradient bool
	masses      []float64 // the charts' probabilities as proposals

	proposal, z, shares []float64
	// logProposal is the density of the leaps at the point leapt, which saves finding it again.
	leapt       []float64
	logProposal float64
}

func newWalker(e *evaluator, a atlas, start []float64, rng *rand.Rand) *walker {
	w := &walker{nuts: newNUTS(e, len(start), rng), atlas: a, shares: make([]float64, len(a))}
	allocate(len(start), &w.here.x, &w.here.grad, &w.proposal, &w.z)
	for _, c := range a {
		w.masses = append(w.masses, c.logMass)
	}
	normalise(w.masses)
	copy(w.here.x, start)
	w.here.value, w.hasGradient = w.at(w.here.x, w.here.grad), true
	return w
}

// logShare is the log of chart k's share of x.
func (w *walker) logShare(k int, x []float64) float64 {
	if len(w.atlas) == 1 {
		return 0
	}
	w.atlas.logMixture(w.shares, x, w.work)
	return w.shares[k]
}

// chooseChart draws a chart by its share of the present point, and returns the log of that share.
func (w *walker) chooseChart() (k int, logShare float64) {
	if len(w.atlas) == 1 {
		return 0, 0
	}
	w.atlas.logMixture(w.shares, w.here.x, w.work)
	normalise(w.shares)
	k, _ = pick(w.shares, w.rng.Float64())
	return k, math.Log(w.shares[k])
}

// trajectory is a Hamiltonian transition: (*nuts).move or (*nuts).stride.
type trajectory func(n *nuts, from point, c *chart, step float64)

// glide follows a trajectory in a nearby chart, with its step multiplied by stretch.
// The choice of chart depends on the start, which a Metropolis test on its share corrects.
func (w *walker) glide(follow trajectory, stretch float64) {
	if !w.hasGradient && w.at(w.here.x, w.here.grad) == negInf {
		w.last.leapfrogs, w.last.divergent = 0, false
		return
	}
	w.hasGradient = true
	k, logShare := w.chooseChart()
	follow(w.nuts, w.here, w.atlas[k], stretch*w.atlas[k].step)
	if chosen := &w.whole.chosen; w.accepts(w.logShare(k, chosen.x) - logShare) {
		w.here, chosen.point = chosen.point, w.here
	}
}

// leap proposes an independent draw from the mixture of Student ts, and returns its chance of acceptance.
func (w *walker) leap() float64 {
	k, _ := pick(w.masses, w.rng.Float64())
	c := w.atlas[k]
	radius := c.spread * math.Sqrt(c.freedom()/distuv.ChiSquared{K: c.freedom(), Src: w.rng}.Rand())
	for i := range w.z {
		w.z[i] = radius * w.rng.NormFloat64()
	}
	logJacobian := c.place(w.proposal, w.z, w.slopes, w.rates)
	if !slices.Equal(w.leapt, w.here.x) {
		w.leapt, w.logProposal = append(w.leapt[:0], w.here.x...), w.atlas.logMixture(w.shares, w.here.x, w.work)
	}
	proposed := c.logMass + c.logStudent(w.z) - logJacobian
	if len(w.atlas) > 1 {
		proposed = w.atlas.logMixture(w.shares, w.proposal, w.work)
	}
	chance := w.consider(w.logProposal - proposed)
	if !slices.Equal(w.leapt, w.here.x) {
		w.leapt, w.logProposal = append(w.leapt[:0], w.here.x...), proposed
	}
	return chance
}

// hop proposes the point with the same coordinates, or their opposite, in another mode's chart.
// Unlike a leap it needs the modes only to resemble each other, not a Student t.
func (w *walker) hop() {
	from, logShare := w.chooseChart()
	to := (from + 1 + w.rng.IntN(len(w.atlas)-1)) % len(w.atlas)
	logJacobian := -w.atlas[from].locate(w.z, w.here.x)
	floats.Scale(float64(2*w.rng.IntN(2)-1), w.z)
	logJacobian += w.atlas[to].place(w.proposal, w.z, w.slopes, w.rates)
	w.consider(logJacobian + w.logShare(to, w.proposal) - logShare)
}

// consider moves to the proposal by the Metropolis–Hastings rule, and returns the chance of that.
func (w *walker) consider(logCorrection float64) float64 {
	value := w.at(w.proposal, nil)
	logRatio := value - w.here.value + logCorrection
	if math.IsNaN(logRatio) {
		return 0
	}
	if w.accepts(logRatio) {
		w.here.x, w.proposal = w.proposal, w.here.x
		w.here.value, w.hasGradient = value, false
	}
	return math.Exp(min(logRatio, 0))
}
