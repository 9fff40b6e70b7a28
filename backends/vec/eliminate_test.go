package vec

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
)

// denseElimination factors an n×n matrix whose triangles begin at own and other, by columns.
func denseElimination(e *Elimination, n int, own, other []int, scalings ...Scaling) {
	start := func(j int) int { return j*n - j*(j-1)/2 }
	spare := len(own) * start(n)
	for j := range n {
		block := j &^ (Tile - 1)
		for h, scaling := range scalings {
			for i := j; j == block && i < n; i += Tile {
				var targets [Tile][Tile]uint32
				for t := range Tile * Tile {
					row, column, target := i+t%Tile, j+t/Tile, spare
					if column <= row && row < n {
						target = own[h] + start(column) + row - column
					}
					targets[t/Tile][t%Tile] = uint32(target)
				}
				e.Update(Panel{own[h] + i, other[h] + j, n - 1, j}, &targets)
			}
			at := start(block) + j - block
			e.Finish(Panel{own[h] + at, other[h] + at, n - block - 1, j - block}, n-j, scaling)
		}
	}
}

func TestEliminationSolvesDenseSystems(t *testing.T) {
	onEachPath(t, func(t *testing.T) {
		r := rand.New(rand.NewPCG(5, 6))
		for trial := range 200 {
			n, cols, symmetric := 1+r.IntN(11), 1+r.IntN(20), trial%2 == 0
			size, upper := n*(n+1)/2, 0
			var steps Elimination
			if symmetric {
				denseElimination(&steps, n, []int{0}, []int{0}, ByRoot)
			} else {
				upper = size
				denseElimination(&steps, n, []int{0, size}, []int{size, 0}, ByPivot, ByOne)
			}
			entries, want, x := reals(r, (upper+size+Tile)*cols), reals(r, n*cols), make([]float64, n*cols)
			var columns [][]int32
			for j, at := 0, 0; j < n; j++ {
				var rows []int32
				for i := j; i < n; i, at = i+1, at+1 {
					rows = append(rows, int32(i))
					for c := range cols {
						if i == j {
							entries[at*cols+c], entries[(upper+at)*cols+c] = float64(20+c), float64(20+c)
						} else {
							x[j*cols+c] += entries[(upper+at)*cols+c] * want[i*cols+c]
						}
						x[i*cols+c] += entries[at*cols+c] * want[j*cols+c]
					}
				}
				columns = append(columns, rows)
			}
			steps.Run(entries, cols, 0)
			triangle := NewTriangle(columns)
			triangle.Solve(x, Operand{entries, cols, 1}, cols)
			triangle.SolveTransposed(x, Operand{entries[upper*cols:], cols, 1}, cols)
			if !slices.EqualFunc(x, want, func(a, b float64) bool { return math.Abs(a-b) < 1e-13 }) {
				t.Fatalf("n = %d, %d columns, symmetric = %v: got %v, want %v", n, cols, symmetric, x, want)
			}
		}
	})
}

// On small whole numbers all paths are exact, zeros in x are common, and so the results are equal.
func TestTrianglesAndTransfersMatchThePortableVersions(t *testing.T) {
	run := func(seed uint64) []float64 {
		r := rand.New(rand.NewPCG(seed, 7))
		n, cols, count := 1+r.IntN(9), 1+r.IntN(20), 0
		var columns [][]int32
		var transfer Transfer
		order := r.Perm(n)
		for j := range order {
			var rows []int32
			for i, row := range order[j:] {
				if i == 0 || r.IntN(2) == 0 {
					rows = append(rows, int32(row))
					transfer.Append(row, count)
					count++
				}
			}
			columns = append(columns, rows)
		}
		x, entries := integers(r, n*cols), anyView(r, integers, count, cols)
		clear(x[:r.IntN(n)*cols])
		triangle := NewTriangle(columns)
		triangle.Solve(x, entries, cols)
		transfer.Add(x, entries, 2, cols)
		triangle.SolveTransposed(x, entries, cols)
		return x
	}
	var want [][]float64
	onEachPath(t, func(t *testing.T) {
		for seed := range 300 {
			if got := run(uint64(seed)); active == portable {
				want = append(want, got)
			} else if !slices.Equal(got, want[seed]) {
				t.Fatalf("seed %d: got %v, want %v", seed, got, want[seed])
			}
		}
	})
}
