package vec

// SumProducts sets dst[c] = Σ_r a(r,c)·b(r,c). dst must not overlap a or b.
func SumProducts(dst []float64, a, b Operand, rows, cols int) {
	if !startProduct(dst, 0, 1, cols, rows) {
		return
	}
	require(a.covers(rows, cols) && b.covers(rows, cols))
	if active != portable {
		sumProductsSIMD(&dst[0], &a.Data[0], a.Row, a.Col, &b.Data[0], b.Row, b.Col, rows, cols)
		return
	}
	clear(dst[:cols])
	for r := range rows {
		for c := range cols {
			dst[c] += a.at(r, c) * b.at(r, c)
		}
	}
}

// Scan runs a first-order recurrence over dense rows of cols values:
// dst[0] = src[0] and dst[r] = src[r] + factor(r)·dst[r-1]. If reverse, it runs
// the transpose from the last row up: dst[r] = src[r] + factor(r+1)·dst[r+1].
// dst and src may be the same slice.
func Scan(dst, src []float64, factor Operand, rows, cols int, reverse bool) {
	if rows == 0 || cols == 0 {
		return
	}
	require(within(dst, cols, 1, rows, cols) && rows*cols <= len(src))
	if rows == 1 {
		copy(dst, src[:cols])
		return
	}
	require(factor.covers(rows, cols))
	start, firstFactor, step := 0, 1, 1
	if reverse {
		start, firstFactor, step = (rows-1)*cols, rows-1, -1
	}
	if active != portable {
		scanSIMD(&dst[start], &src[start], step*cols, &factor.Data[firstFactor*factor.Row], step*factor.Row, factor.Col, rows-1, cols)
		return
	}
	copy(dst[start:], src[start:][:cols])
	for i := range rows - 1 {
		next := start + step*cols
		for c := range cols {
			dst[next+c] = src[next+c] + factor.at(firstFactor+i*step, c)*dst[start+c]
		}
		start = next
	}
}
