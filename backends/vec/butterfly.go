package vec

import "math"

// Butterfly is one radix-4 step of a fast Fourier transform, on rows. It reads four complex values z,
// and writes Σ_r z[r]·exp(−i·r·(Angle + q·π/2)) for q = 0…3.
type Butterfly struct {
	From, To [4][2]int32 // the rows of the real and imaginary parts
	Angle    float64
}

// Butterflies is a list of steps. It is immutable.
type Butterflies struct {
	steps []butterflyStep
	rows  int
}

// butterflyStep is laid out as the assembly reads it.
type butterflyStep struct {
	from, to [4][2]int32
	twiddles [3]struct{ cos, sin float64 }
}

// NewButterflies returns the steps, ready to run. It panics if a row is negative.
func NewButterflies(steps []Butterfly) *Butterflies {
	b := &Butterflies{steps: make([]butterflyStep, len(steps))}
	for i, step := range steps {
		s := &b.steps[i]
		s.from, s.to = step.From, step.To
		for r := range s.twiddles {
			s.twiddles[r].sin, s.twiddles[r].cos = math.Sincos(float64(r+1) * step.Angle)
		}
		for _, rows := range append(step.From[:], step.To[:]...) {
			require(min(rows[0], rows[1]) >= 0)
			b.rows = max(b.rows, int(rows[0])+1, int(rows[1])+1)
		}
	}
	return b
}

// Apply runs the steps in order, in place, on dense rows of cols values. Each step reads all its rows
// before it writes any.
func (b *Butterflies) Apply(data []float64, cols int) {
	if len(b.steps) == 0 || cols == 0 {
		return
	}
	require(within(data, cols, 1, b.rows, cols))
	if active != portable {
		butterfliesSIMD(&data[0], &b.steps[0].from[0][0], len(b.steps), cols)
		return
	}
	for i := range b.steps {
		for c := range cols {
			b.steps[i].apply(data[c:], cols)
		}
	}
}

func (s *butterflyStep) apply(column []float64, stride int) {
	var z [4]complex128
	for r, rows := range s.from {
		if z[r] = complex(column[int(rows[0])*stride], column[int(rows[1])*stride]); r > 0 {
			z[r] *= complex(s.twiddles[r-1].cos, -s.twiddles[r-1].sin)
		}
	}
	even, odd, near, far := z[0]+z[2], z[1]+z[3], z[0]-z[2], z[1]-z[3]
	turned := complex(imag(far), -real(far))
	for q, v := range [4]complex128{even + odd, near + turned, even - odd, near - turned} {
		column[int(s.to[q][0])*stride], column[int(s.to[q][1])*stride] = real(v), imag(v)
	}
}
