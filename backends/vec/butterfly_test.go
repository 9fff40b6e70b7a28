package vec

import (
	"math"
	"math/cmplx"
	"math/rand/v2"
	"slices"
	"testing"

	"gonum.org/v1/gonum/floats"
)

func TestButterflies(t *testing.T) {
	const rows = 11
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(1, 2))
		for range 100 {
			cols, steps := anySize(r), make([]Butterfly, r.IntN(4))
			got := append(reals(r, rows*cols), sentinels(8)...)
			want := slices.Clone(got)
			for i := range steps {
				steps[i].Angle = r.Float64()
				from, to := r.Perm(rows), r.Perm(rows)
				for j := range 8 {
					steps[i].From[j/2][j%2], steps[i].To[j/2][j%2] = int32(from[j]), int32(to[j])
				}
				before := slices.Clone(want)
				for at := range 4 * cols {
					q, c, sum := at/cols, at%cols, 0i
					for j := range 4 {
						z := complex(before[from[2*j]*cols+c], before[from[2*j+1]*cols+c])
						sum += z * cmplx.Rect(1, -float64(j)*(steps[i].Angle+float64(q)*math.Pi/2))
					}
					want[to[2*q]*cols+c], want[to[2*q+1]*cols+c] = real(sum), imag(sum)
				}
			}
			if NewButterflies(steps).Apply(got, cols); !floats.EqualApprox(got, want, 1e-12) {
				t.Fatalf("%v on %d columns: got %v, want %v", steps, cols, got, want)
			}
		}
	})
}
