package fisher

import (
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// run returns the sums of C and of b over a span.
func (p *projection) run(span simulate.Span) ([]float64, error) {
	span.From, span.To = span.From+p.offset, span.To+p.offset
	m, memory := p.machine(), borrowArena()
	defer m.Release()
	defer memory.release()
	n, width := p.features.count, min(chunk, span.To-span.From)
	t := &tally{p, p.features.newSheet(memory, width), make([]float64, (n+len(p.theta))*n),
		memory.take(p.rows * width), memory.take(p.frame.rank * width), slices.Repeat(one, width), memory.take(max(band, len(p.theta)) * n)}
	_, failure := p.bank.Feed(m, span)
	for from := span.From; from < span.To; from += width {
		for pass := range p.passes() {
			if p.reusable {
				p.bank.Stream.Fork(span.Replicate + pass*simulate.Replicates).Feed(m)
			}
			if err := collect(m, t.block, from, from+width); err != nil {
				return nil, err
			}
			t.add()
		}
	}
	if err := failure(); err != nil || ir.Finite(t.totals...) {
		return t.totals, err
	}
	return nil, p.trace(span)
}

// tally holds the arrays of one job of a projection.
type tally struct {
	*projection
	sheet                   *sheet
	totals                  []float64
	block, y, ones, scratch []float64
}

// add adds the block of draws to the totals.
func (t *tally) add() {
	s, n, d, entries := t.sheet, t.features.count, len(t.theta), len(t.frame.mean)
	slopes, rest := t.totals[n*n:], t.block[entries*s.width:]
	t.standardise(t.y, t.block[:entries*s.width])
	copy(s.raw, t.y)
	t.features.evaluate(s)
	addGram(t.totals, s.values, t.scratch, n)
	if t.scored {
		vec.Dots(t.scratch, n, rest, s.width, s.values, s.width, d, n, s.width)
		floats.Add(slopes, t.scratch[:d*n])
		rest = rest[d*s.width:]
	}
	below, above := t.scratch[:n], t.scratch[n:2*n]
	t.sum(below)
	for k := 0; k < d && t.sides > 0; k++ {
		if t.sumShifted(above, rest, k); t.sides == 2 {
			t.sumShifted(below, rest, d+k)
		}
		floats.Sub(above, below)
		floats.AddScaled(slopes[k*n:][:n], 1/(t.up[k]+t.down[k]), above)
	}
}

// sum sets dst to the sum of each feature over the sheet.
func (t *tally) sum(dst []float64) {
	vec.Dots(dst, len(dst), t.ones, len(t.ones), t.sheet.values, len(t.ones), 1, len(dst), len(t.ones))
}

// sumShifted is sum for the draws moved by one of the shifts.
func (t *tally) sumShifted(dst, shifts []float64, k int) {
	entries := len(t.frame.mean)
	size := entries * t.sheet.width
	moved := multiply(t.sheet.raw, t.frame.whiten, shifts[k*size:][:size], entries)
	apply(vec.Add, moved, moved, t.y)
	t.features.evaluate(t.sheet)
	t.sum(dst)
}
