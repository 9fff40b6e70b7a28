package series

import (
	"math"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/memory"
	"github.com/hbm-lang/hbm/backends/vec"
)

// envelope is a symmetric matrix that holds each row from its first entry to the diagonal. Elimination fills in nothing
// outside of that.
type envelope struct {
	// Entry (i, j) lies at values[start[i]+j], and the rows that reach into column k are below[ends[k]:ends[k+1]].
	start, ends, below []int
	// slots is the second part of the [layout].
	slots   strided
	entries int

	values, pivots, column []float64
}

func newEnvelope(n, entries int) *envelope {
	return &envelope{start: make([]int, n), ends: make([]int, n+2), entries: entries, pivots: make([]float64, n-1), column: make([]float64, n)}
}

// shape makes room for a [layout].
func (e *envelope) shape(layout strided) error {
	if e.slots = (strided{layout.data[len(e.start)*layout.stride:], layout.stride}); e.fits(layout) {
		return nil
	}
	// Each count lies two further on than its column, and moves down as it is summed and then filled.
	counts, held := e.ends[2:], 0
	clear(e.ends)
	for i := range e.start {
		left := int(*layout.at(i))
		e.start[i], held = held+left-i, held+left+1
		counts[i-left]++
	}
	for k, reaching := 0, 0; k < len(counts); k++ {
		reaching += counts[k] - 1
		counts[k] = e.ends[k+1] + reaching
	}
	if held > cap(e.values) {
		if err := memory.Reserve(16 * float64(held)); err != nil {
			return err
		}
		e.values, e.below = make([]float64, held), make([]int, held)
	}
	for i := range e.start {
		for k := i - int(*layout.at(i)); k < i; k++ {
			e.below[e.ends[k+1]] = i
			e.ends[k+1]++
		}
	}
	e.values = e.values[:held]
	return nil
}

// fits reports whether the rows already reach as far as the layout says.
func (e *envelope) fits(layout strided) bool {
	held := 0
	for i, start := range e.start {
		if held += int(*layout.at(i)) + 1; start+i != held-1 {
			return false
		}
	}
	return held == len(e.values)
}

// eliminate returns the last pivot plus the logarithms of the sizes of the others, and how many of those are negative.
func (e *envelope) eliminate(entries strided) (total float64, negative int) {
	values, start := e.values, e.start
	clear(values)
	for entry := range e.entries {
		if slot := int(math.Abs(*e.slots.at(entry))); slot > 0 {
			values[slot-1] += *entries.at(entry)
		}
	}
	for k := range e.pivots {
		pivot, rows := values[start[k]+k], e.below[e.ends[k]:e.ends[k+1]]
		if e.pivots[k] = math.Abs(pivot); pivot < 0 {
			negative++
		}
		inverse, column := 1/pivot, e.column[:len(rows)]
		for a, i := range rows {
			row := start[i]
			column[a] = values[row+k]
			factor := column[a] * inverse
			for b, j := range rows[:a+1] {
				values[row+j] -= factor * column[b]
			}
			values[row+k] = factor
		}
		values[start[k]+k] = inverse
	}
	vec.Unary(vec.Log, e.pivots, e.pivots)
	return floats.Sum(e.pivots) + values[len(values)-1], negative
}

// differentiate follows eliminate, and gives the derivative of its total in each entry. The recurrence is that for the
// entries of an inverse in Takahashi, Fagan and Chen, "Formation of a sparse bus impedance matrix and its application
// to short circuit study".
func (e *envelope) differentiate(slopes strided) {
	values, start := e.values, e.start
	values[len(values)-1] = 1
	for k := len(e.pivots) - 1; k >= 0; k-- {
		rows := e.below[e.ends[k]:e.ends[k+1]]
		factors, diagonal := e.column[:len(rows)], values[start[k]+k]
		for a, i := range rows {
			factors[a] = values[start[i]+k]
		}
		for a, i := range rows {
			sum := 0.0
			for b, j := range rows {
				sum += values[start[max(i, j)]+min(i, j)] * factors[b]
			}
			values[start[i]+k], diagonal = -sum, diagonal+sum*factors[a]
		}
		values[start[k]+k] = diagonal
	}
	for entry := range e.entries {
		switch slot := int(*e.slots.at(entry)); {
		case slot > 0:
			*slopes.at(entry) = values[slot-1]
		case slot < 0:
			*slopes.at(entry) = 2 * values[-slot-1]
		default:
			*slopes.at(entry) = 0
		}
	}
}
