package summary

import (
	"cmp"
	"math"
	"slices"
	"sync/atomic"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mathext"
)

// pooled holds the draws of all chains, sorted once.
type pooled struct {
	values []float64 // half-chains of equal length, then the draws left over
	half   int       // draws in a half-chain
	halves int
	sorted []entry
}

// entry is a value and its place in pooled.values.
type entry struct {
	value float64
	place int
}

// pool splits and sorts the chains. It fails if they are empty or hold a NaN.
func pool(chains [][]float64) (*pooled, bool) {
	total, shortest := 0, math.MaxInt
	for _, chain := range chains {
		total, shortest = total+len(chain), min(shortest, len(chain))
	}
	if total == 0 {
		return nil, false
	}
	p := &pooled{values: make([]float64, 0, total), half: shortest / 2, halves: 2 * len(chains)}
	for _, chain := range chains {
		p.values = append(append(p.values, chain[:p.half]...), chain[len(chain)-p.half:]...)
	}
	for _, chain := range chains {
		p.values = append(p.values, chain[p.half:len(chain)-p.half]...)
	}
	if floats.HasNaN(p.values) {
		return nil, false
	}
	p.sorted = sortEntries(p.values)
	return p, true
}

// sortEntries deals the values into as many equal bins as there are values and
// sorts each bin, which takes linear time unless the tails are very heavy.
func sortEntries(values []float64) []entry {
	const crowded = 12
	n, low := len(values), floats.Min(values)
	perUnit := float64(n-1) / (floats.Max(values) - low)
	bin := func(v float64) int {
		if b := (v - low) * perUnit; b < float64(n) {
			return int(b)
		}
		return n - 1
	}
	if !(perUnit > 0) || math.IsInf(perUnit, 0) {
		perUnit = math.NaN() // one bin
	}
	next := make([]int, n+1)
	for _, v := range values {
		next[bin(v)+1]++
	}
	for b := range n {
		next[b+1] += next[b]
	}
	sorted := make([]entry, n)
	for i, v := range values {
		b := bin(v)
		sorted[next[b]] = entry{v, i}
		next[b]++
	}
	start := 0
	for _, end := range next[:n] {
		if end-start > crowded {
			slices.SortFunc(sorted[start:end], func(a, b entry) int { return cmp.Compare(a.value, b.value) })
		}
		start = end
	}
	// No entry is now more than a few places from its own.
	for i, e := range sorted {
		for ; i > 0 && sorted[i-1].value > e.value; i-- {
			sorted[i] = sorted[i-1]
		}
		sorted[i] = e
	}
	return sorted
}

func (p *pooled) split() []float64 { return p.values[:p.half*p.halves] }

func (p *pooled) constant() bool { return p.sorted[0].value == p.sorted[len(p.sorted)-1].value }

func (p *pooled) quantile(probability float64) float64 {
	below, above, fraction := quantilePlace(len(p.sorted), probability)
	return between(p.sorted[below].value, p.sorted[above].value, fraction)
}

// mixing returns the bulk ESS, and the larger of the R̂s of the ranks and of the folded ranks.
func (p *pooled) mixing() (essBulk, rHat float64) {
	n := len(p.split())
	order := p.sorted
	if n < len(order) {
		order = slices.DeleteFunc(slices.Clone(order), func(e entry) bool { return e.place >= n })
	}
	scores := make([]float64, n)
	bulk := centre(normalScores(scores, order), p.half)
	essBulk, rHat = bulk.ess(), bulk.rHat()
	return essBulk, max(rHat, centre(normalScores(scores, fold(order)), p.half).rHat())
}

// quantileESS is the effective sample size of the indicator of a lower tail.
func (p *pooled) quantileESS(probability float64) float64 {
	cut := p.quantile(probability)
	below := make([]float64, len(p.split()))
	for _, e := range p.sorted {
		if e.value > cut {
			break
		}
		if e.place < len(below) {
			below[e.place] = 1
		}
	}
	return centre(below, p.half).ess()
}

// fold orders an even number of sorted entries by distance from their median, by merging the two sides.
func fold(sorted []entry) []entry {
	left, right := len(sorted)/2-1, len(sorted)/2
	median := (sorted[left].value + sorted[right].value) / 2
	folded := make([]entry, len(sorted))
	for i := range folded {
		if right == len(sorted) || left >= 0 && median-sorted[left].value <= sorted[right].value-median {
			folded[i] = entry{median - sorted[left].value, sorted[left].place}
			left--
		} else {
			folded[i] = entry{sorted[right].value - median, sorted[right].place}
			right++
		}
	}
	return folded
}

// normalScores writes each entry's normal score at its place in dst. Ties share their mean rank.
func normalScores(dst []float64, sorted []entry) []float64 {
	table := scoreTable(len(sorted))
	for first := 0; first < len(sorted); {
		last := first
		for last+1 < len(sorted) && sorted[last+1].value == sorted[first].value {
			last++
		}
		for _, e := range sorted[first : last+1] {
			dst[e.place] = table[first+last]
		}
		first = last + 1
	}
	return dst
}

// lastScoreTable serves the next quantity, which nearly always has as many draws.
var lastScoreTable atomic.Pointer[[]float64]

// scoreTable returns Φ⁻¹((r − 3/8)/(n + 1/4)) for the ranks r = 1, 1½, 2, …, n.
func scoreTable(n int) []float64 {
	if last := lastScoreTable.Load(); last != nil && len(*last) == 2*n-1 {
		return *last
	}
	table := make([]float64, 2*n-1)
	for i := range n {
		score := mathext.NormalQuantile((1 + float64(i)/2 - 0.375) / (float64(n) + 0.25))
		table[len(table)-1-i], table[i] = -score, score
	}
	lastScoreTable.Store(&table)
	return table
}
