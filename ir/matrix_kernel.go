package ir

import (
	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/vec"
)

// substitute overwrites x with L⁻¹·x or L⁻ᵀ·x. The factor is stored by columns, and sum is a workspace
// of one row.
func substitute(x, factor, sum []float64, n int, shared, transpose bool) {
	w := len(sum)
	if w == 1 {
		substituteOne(x[:n], factor, transpose)
		return
	}
	depth, step := w, 1
	if shared {
		depth, step = 1, 0
	}
	for k := range n {
		// Row i of the system has count entries beside its diagonal, which pair with known.
		i, count, entries, known := k, k, vec.Operand{Data: factor[k*depth:], Row: n * depth, Col: step}, x
		if transpose {
			i = n - 1 - k
			entries, known = vec.Operand{Data: factor[(i*n+i+1)*depth:], Row: depth, Col: step}, x[(i+1)*w:]
		}
		diagonal, row := factor[(i*n+i)*depth:], x[i*w:][:w]
		vec.SumProducts(sum, entries, vec.Dense(known, w), count, w)
		vec.Binary(vec.Sub, row, vec.Dense(row, 0), vec.Dense(sum, 0), 1, w)
		vec.Binary(vec.Div, row, vec.Dense(row, 0), vec.Operand{Data: diagonal, Col: step}, 1, w)
	}
}

// panel is the number of rows that substituteShared takes at a time.
const panel = 12

// substituteShared is substitute for one large factor and many lanes. All but a narrow band of the work is
// matrix products. sums is a workspace of a panel's rows.
func substituteShared(x, factor, sums []float64, n int, transpose bool) {
	w := len(sums) / panel
	// subtract takes from some rows what the count solved rows from known on contribute to them.
	subtract := func(first, rows, known, count int) {
		if count == 0 {
			return
		}
		entries := vec.Operand{Data: factor[known*n+first:], Row: 1, Col: n}
		if transpose {
			entries = vec.Operand{Data: factor[first*n+known:], Row: n, Col: 1}
		}
		vec.Gemm(sums, w, entries, x[known*w:], w, rows, w, count)
		vec.Binary(vec.Sub, x[first*w:], vec.Dense(x[first*w:], 0), vec.Dense(sums, 0), 1, rows*w)
	}
	for done := 0; done < n; done += panel {
		rows := min(panel, n-done)
		first, known := done, 0
		if transpose {
			first, known = n-done-rows, n-done
		}
		subtract(first, rows, known, done)
		for k := range rows {
			i, known := first+k, first
			if transpose {
				i, known = first+rows-1-k, first+rows-k
			}
			subtract(i, 1, known, k)
			vec.Binary(vec.Div, x[i*w:], vec.Dense(x[i*w:], 0), vec.Operand{Data: factor[i*n+i:]}, 1, w)
		}
	}
}

// substituteOne is substitute for one lane. It runs down the factor's columns, which are contiguous.
func substituteOne(x, factor []float64, transpose bool) {
	n := len(x)
	for i := range n {
		if transpose {
			i = n - 1 - i
		}
		column := factor[i*n+i : (i+1)*n]
		if transpose {
			x[i] = (x[i] - floats.Dot(column[1:], x[i+1:])) / column[0]
		} else {
			x[i] /= column[0]
			floats.AddScaled(x[i+1:], -x[i], column[1:])
		}
	}
}

// solveKernel copies the last argument and substitutes it through the one before, once for each pass.
func (s square) solveKernel(lanes Lanes, transposes ...bool) Kernel {
	sums, last := make([]float64, panel*lanes.Count), len(lanes.Shared)-1
	large := lanes.Shared[last-1] && lanes.Count > 1 && s.row.Len > 2*panel
	return func(out []float64, args [][]float64) error {
		if lanes.Shared[last] {
			vec.Copy(out, vec.Operand{Data: args[last], Row: 1}, s.row.Len, lanes.Count)
		} else {
			copy(out, args[last])
		}
		for _, transpose := range transposes {
			if large {
				substituteShared(out, args[last-1], sums, s.row.Len, transpose)
			} else {
				substitute(out, args[last-1], sums[:lanes.Count], s.row.Len, lanes.Shared[last-1], transpose)
			}
		}
		return nil
	}
}
